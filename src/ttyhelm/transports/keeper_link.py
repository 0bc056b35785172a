"""The daemon's end of the conversation with the keeper."""

import asyncio
import json
import logging
import os
import socket
import subprocess
import sys
from collections import deque
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from ttyhelm.api.errors import Unreachable
from ttyhelm.transports import keeper
from ttyhelm.transports.keeper import Stashed

__all__ = ["KeeperLink", "Kept", "Stashed"]

_CLEAR_S = 2.0

log = logging.getLogger(__name__)


class Kept(NamedTuple):
    id: str
    pid: int
    tty: str
    master: int
    exited: asyncio.Future[int | None]  # None if the keeper died, and the status with it


class KeeperLink:
    """Has the keeper hold programs, and a stash of data and descriptors, for the next daemon."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._socket: socket.socket | None = None
        self._unread = b""
        self._descriptors: deque[int | None] = deque()
        self._asked: deque[tuple[str | None, asyncio.Future[Any]]] = deque()  # None: about the stash
        self._listed: list[Stashed] = []  # the answer to a "list", so far
        self._may_stash = True
        self._launcher: list[str] | None = None
        self._exits: dict[str, asyncio.Future[int | None]] = {}

    async def spawn(self, key: str, **program: Any) -> Kept:
        if not self._connect():
            self._start_keeper()
        return await self._ask(do="spawn", id=key, **program)

    async def take(self, key: str) -> Kept:
        """A program that an earlier daemon left with the keeper."""
        if self._connect():
            with suppress(Unreachable):  # this keeper came after the one that had it
                return await self._ask(do="take", id=key)
        raise Unreachable("the process that kept its terminal is gone")

    def keep_only(self, keys: Collection[str]) -> None:
        """Hangs up on programs that a daemon had half started or half stopped when it died."""
        if self._connect():
            self._send(do="release", id="", all_but=list(keys))

    def release(self, key: str) -> None:
        self._exits.pop(key, None)
        self._send(do="release", id=key)

    def stash(self, key: str, data: dict[str, Any], descriptor: int | None = None) -> None:
        """Leaves `data`, and a copy of `descriptor`, for the next daemon, in place of what `key` had.

        It is not kept if the keeper dies, cannot start, or is too old to have a stash.
        """
        if not self._may_stash:
            return
        try:
            if not self._connect():
                self._start_keeper()
        except (OSError, subprocess.SubprocessError) as error:
            log.warning("%s will not outlive this daemon: %s", key, error)
        order = {"do": "release", "id": "", "stash": key, "data": data, "descriptor": descriptor is not None}
        self._send(descriptor, **order)

    def unstash(self, key: str) -> None:
        if self._may_stash and self._connect():
            self._send(do="release", id="", unstash=key)

    async def stashed(self, prefix: str) -> list[Stashed]:
        """What is stashed under keys that start with `prefix`. It stays so; the descriptors are yours."""
        return await self._ask_stash(do="list", prefix=prefix)

    def set_launcher(self, argv: list[str]) -> None:
        """Names the command that starts the next daemon when somebody connects to a stashed socket."""
        self._launcher = argv
        self._send_launcher()

    async def clear_stash(self) -> None:
        """Drops all that is stashed, and stashes no more. On return the keeper has closed its descriptors."""
        self._may_stash = False
        with suppress(TimeoutError):  # a keeper that is stopped obeys when it goes on
            await asyncio.wait_for(self._ask_stash(do="clear"), _CLEAR_S)

    def close(self) -> None:
        """The keeper leaves too, unless it has something to keep."""
        self._may_stash = False
        if self._socket:
            self._lose(self._socket)

    def _connect(self) -> bool:
        if not self._socket:
            link = socket.socket(socket.AF_UNIX)
            try:
                link.connect(str(self._path))
            except (FileNotFoundError, ConnectionRefusedError):
                link.close()
                return False
            self._socket = link
            asyncio.get_running_loop().add_reader(link, self._read, link)
            link.setblocking(True)  # uvloop has just undone this, and an order must go whole
            self._send_launcher()
        return True

    def _send_launcher(self) -> None:
        if self._launcher:
            self._send(do="release", id="", launcher={"argv": self._launcher, "env": dict(os.environ)})

    def _start_keeper(self) -> None:
        self._path.unlink(missing_ok=True)
        with socket.socket(socket.AF_UNIX) as listener:
            listener.bind(str(self._path))
            listener.listen()
            command = [sys.executable, "-I", "-S", keeper.__file__, str(listener.fileno())]
            # Not our stdout: until we serve, it is a pipe whose closing a client waits for.
            subprocess.run(
                command,
                stdout=subprocess.DEVNULL,
                pass_fds=[listener.fileno()],
                start_new_session=True,
                check=True,
            )
            self._connect()

    async def _ask(self, **order: Any) -> Kept:
        answer: asyncio.Future[Kept] = asyncio.get_running_loop().create_future()
        self._asked.append((order["id"], answer))
        self._send(**order)
        try:
            return await answer
        except asyncio.CancelledError:
            if not answer.cancelled() and not answer.exception():  # it came just as the asker went
                self._give_back(order["id"], answer.result().master)
            raise

    async def _ask_stash(self, **order: Any) -> list[Stashed]:
        if not self._connect():
            return []
        answer: asyncio.Future[list[Stashed]] = asyncio.get_running_loop().create_future()
        self._asked.append((None, answer))
        self._send(**order)
        try:
            return await answer
        except Unreachable:
            return []
        except asyncio.CancelledError:
            if not answer.cancelled() and not answer.exception():
                _close(answer.result())
            raise

    def _give_back(self, key: str, master: int) -> None:
        os.close(master)
        self.release(key)

    def _send(self, descriptor: int | None = None, /, **order: Any) -> None:
        if link := self._socket:
            try:
                keeper.send(link, order, descriptor)
            except OSError:  # answers go by their order, so nothing may follow half a line
                with suppress(OSError):
                    link.shutdown(socket.SHUT_WR)

    def _read(self, link: socket.socket) -> None:
        data = keeper.receive(link, self._descriptors)
        *lines, self._unread = (self._unread + data).split(b"\n")
        for line in lines:
            self._hear(json.loads(line))
        if not data:
            self._lose(link)

    def _hear(self, said: dict[str, Any]) -> None:
        if "exited" in said:
            if exited := self._exits.pop(said["exited"], None):
                exited.set_result(said["status"])
            return
        if "stashed" in said:
            descriptor = self._next_descriptor() if said["descriptor"] else None
            if said["descriptor"] and descriptor is None:  # the data is of no use alone
                self.unstash(said["stashed"])
            else:
                self._listed.append(Stashed(said["stashed"], said["data"], descriptor))
            return
        key, answer = self._asked.popleft()
        if key is None:  # an error here is from a keeper that has no stash
            listed, self._listed = self._listed, []
            if answer.cancelled():
                _close(listed)
            else:
                answer.set_result(listed)
        elif "error" in said:
            _fail(answer, f"cannot start the program: {said['error']}", "check its name and path")
        elif (master := self._next_descriptor()) is None:
            self.release(key)
            _fail(answer, "the daemon has too many files open", "stop some sessions")
        elif answer.cancelled():
            self._give_back(key, master)
        else:
            exited = self._exits[key] = asyncio.get_running_loop().create_future()
            answer.set_result(Kept(key, said["pid"], said["tty"], master, exited))

    def _next_descriptor(self) -> int | None:
        """None if the kernel dropped it, as it does one that we have no room for."""
        return self._descriptors.popleft() if self._descriptors else None

    def _lose(self, link: socket.socket) -> None:
        asyncio.get_running_loop().remove_reader(link)
        link.close()
        keeper.close_all(self._descriptors)
        _close(self._listed)
        self._socket, self._unread, self._listed = None, b"", []
        while self._asked:
            _fail(self._asked.popleft()[1], "the keeper process died", "try again")
        while self._exits:
            self._exits.popitem()[1].set_result(None)


def _close(items: list[Stashed]) -> None:
    for item in items:
        item.close()


def _fail(answer: asyncio.Future[Any], message: str, hint: str) -> None:
    if not answer.cancelled():  # whoever asked may have gone
        answer.set_exception(Unreachable(message, hint))
