"""The daemon's end of the conversation with the keeper."""

import asyncio
import json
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


class Kept(NamedTuple):
    id: str
    pid: int
    tty: str
    master: int
    exited: asyncio.Future[int | None]  # None if the keeper died, and the status with it


class KeeperLink:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._socket: socket.socket | None = None
        self._unread = b""
        self._descriptors: deque[int] = deque()
        self._asked: deque[tuple[str, asyncio.Future[Kept]]] = deque()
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

    def close(self) -> None:
        """The keeper leaves too, unless it has programs to keep."""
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
        return True

    def _start_keeper(self) -> None:
        self._path.unlink(missing_ok=True)
        with socket.socket(socket.AF_UNIX) as listener:
            listener.bind(str(self._path))
            listener.listen()
            command = [sys.executable, "-I", "-S", keeper.__file__, str(listener.fileno())]
            subprocess.run(command, pass_fds=[listener.fileno()], start_new_session=True, check=True)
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

    def _give_back(self, key: str, master: int) -> None:
        os.close(master)
        self.release(key)

    def _send(self, **order: Any) -> None:
        if link := self._socket:
            try:
                link.sendall(json.dumps(order).encode() + b"\n")
            except OSError:  # answers go by their order, so nothing may follow half a line
                with suppress(OSError):
                    link.shutdown(socket.SHUT_WR)

    def _read(self, link: socket.socket) -> None:
        try:
            data, descriptors, _, _ = socket.recv_fds(link, 65536, 16)
        except ConnectionError:
            data, descriptors = b"", []
        self._descriptors += descriptors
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
        key, answer = self._asked.popleft()
        if "error" in said:
            _fail(answer, f"cannot start the program: {said['error']}", "check its name and path")
        elif not self._descriptors:  # the kernel drops one that we have no room for
            self.release(key)
            _fail(answer, "the daemon has too many files open", "stop some sessions")
        elif answer.cancelled():
            self._give_back(key, self._descriptors.popleft())
        else:
            exited = self._exits[key] = asyncio.get_running_loop().create_future()
            answer.set_result(Kept(key, said["pid"], said["tty"], self._descriptors.popleft(), exited))

    def _lose(self, link: socket.socket) -> None:
        asyncio.get_running_loop().remove_reader(link)
        link.close()
        self._socket, self._unread = None, b""
        while self._asked:
            _fail(self._asked.popleft()[1], "the keeper process died", "try again")
        while self._exits:
            self._exits.popitem()[1].set_result(None)


def _fail(answer: asyncio.Future[Kept], message: str, hint: str) -> None:
    if not answer.cancelled():  # whoever asked may have gone
        answer.set_exception(Unreachable(message, hint))
