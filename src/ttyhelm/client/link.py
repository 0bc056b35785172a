"""A connection to the daemon."""

import errno
import select
import socket
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from ttyhelm.api import wire
from ttyhelm.api.advice import Advice
from ttyhelm.api.errors import DaemonLost, Error, NotFound, Unreachable
from ttyhelm.api.record import Request, Result
from ttyhelm.api.requests import Claim
from ttyhelm.paths import Home, current_directory, current_umask, record_folders, workspace_of
from ttyhelm.version import VERSION

_FIRST_BYTES = 32 * 1024  # most answers are short, and room for more is mapped and unmapped for each read
_LAST_LOOK_S = 0.01
_FURTHER_BYTES = 512 * 1024

OnNotice = Callable[[Advice], None]


def out_of_reach(action: str, error: OSError) -> Unreachable:
    """The error for a step towards the daemon that the system refused."""
    hint = "see `ulimit -n`, and that WT_HOME is a directory of yours on a disk with room"
    if error.errno in (errno.EPERM, errno.EACCES, errno.EROFS):
        hint = (
            "if this runs in a sandbox, such as Codex's, ask the user to allow it outside, or to add the MCP "
            "server (`codex mcp add ttyhelm -- wt mcp`); otherwise set WT_HOME to a directory of your own"
        )
    return Unreachable(f"cannot {action}: {error.strerror or error}", hint)


def time_left(timeout: float | None, began: float) -> float | None:
    """The timeout for a request that is sent again. It is never 0, which would mean none."""
    return timeout and max(_LAST_LOOK_S, timeout - (time.monotonic() - began))


Size = tuple[int, int]  # a terminal's columns and rows


class Link:
    """One connection to the daemon's socket, which sends and receives frames."""

    def __init__(self, connection: socket.socket) -> None:
        self.socket = connection
        self._unread = bytearray()
        self._arrivals = select.poll()
        self._arrivals.register(connection, select.POLLIN)

    @classmethod
    def connect(cls, path: Path) -> "Link | None":
        """Connects to the daemon's socket. Returns None if nothing listens there."""
        try:
            link = cls(socket.socket(socket.AF_UNIX))
            link.socket.connect(str(path))
        except (FileNotFoundError, NotADirectoryError, ConnectionRefusedError):
            return None
        except OSError as error:
            raise out_of_reach(f"connect to the daemon at {path}", error) from None
        return link

    def send(self, frame: bytes) -> None:
        try:
            self.socket.sendall(frame)
        except ConnectionError:
            pass  # the next receive says why
        except PermissionError as error:
            raise out_of_reach("write to the daemon", error) from None

    def receive(self, deadline: float | None = None) -> None:
        """Waits for more bytes. Raises TimeoutError at the deadline, which is on the monotonic clock."""
        wait_ms = None if deadline is None else max(0, deadline - time.monotonic()) * 1000
        # In `recv`, the daemon would also have to wake us as it reads our request.
        if not self._arrivals.poll(wait_ms):
            raise TimeoutError
        try:
            data = self.socket.recv(_FURTHER_BYTES if self._unread else _FIRST_BYTES)
        except ConnectionError:
            data = b""
        if not data:
            hint = "check what took effect before you repeat it; local and ssh sessions live on"
            raise DaemonLost("the daemon went away", hint)
        self._unread += data

    def next_frame(self) -> tuple[bytes, bytes] | None:
        """The kind and payload of the next frame that has been received whole."""
        if len(self._unread) >= wire.HEADER.size:
            kind, length = wire.HEADER.unpack_from(self._unread)
            if len(self._unread) >= (end := wire.HEADER.size + length):
                payload = bytes(memoryview(self._unread)[wire.HEADER.size : end])
                del self._unread[:end]
                return kind, payload
        return None

    def is_open(self) -> bool:
        """Whether an idle link is still open. On one, the daemon has nothing to say but that it has gone."""
        return not self._arrivals.poll(0)

    def __del__(self) -> None:
        self.socket.close()


class Listener:
    """A receiver of the bytes that the daemon sends before the result. This one drops them."""

    def data(self, data: bytes) -> None: ...

    def output(self, run: str, offset: int, output: bytes, size: Size, crlf: bool) -> None:
        """Takes a run's bytes as the terminal got them. With `crlf`, it was turning LF into CRLF."""

    def lead_in(self, earlier: bytes, size: Size) -> None:
        """Takes the last of the output that this caller was given by earlier requests."""

    def due(self) -> float | None:
        """When it wants `wake` called if nothing comes, on the monotonic clock."""
        return None

    def wake(self) -> None: ...


class Exchange:
    """One request, and the frames that answer it."""

    def __init__(self, link: Link, listener: Listener, on_notice: OnNotice) -> None:
        self.link = link
        self.listener = listener
        self._on_notice = on_notice
        self.answered = False
        self.answer: Any = None

    def take_frames(self) -> None:
        while not self.answered and (frame := self.link.next_frame()):
            kind, payload = frame
            if kind in (wire.OUTPUT, wire.LEAD_IN):
                run, offset, cols, rows, crlf = wire.POSITION.unpack_from(payload)
                output = payload[wire.POSITION.size :]
                if kind == wire.OUTPUT:
                    self.listener.output(run.rstrip(b"\0").decode(), offset, output, (cols, rows), crlf)
                else:
                    self.listener.lead_in(output, (cols, rows))
            elif kind == wire.DATA:
                self.listener.data(payload)
            elif "notice" in (said := wire.parse(payload)):
                self._on_notice(Advice.from_fields(said["notice"], said))
            else:
                self.answered = True
                if "error" in said:
                    raise Error.from_dict(said["error"])
                self.answer = said["result"]

    def finish(self, deadline: float | None = None) -> Any:
        self.take_frames()
        while not self.answered:
            due = self.listener.due()
            wakes_first = due is not None and (deadline is None or due < deadline)
            try:
                self.link.receive(due if wakes_first else deadline)
            except TimeoutError:
                if not wakes_first:
                    raise
                self.listener.wake()
            self.take_frames()
        return self.answer


def _log_notice(notice: Advice) -> None:
    import logging  # rarely needed, and slow to import

    logging.getLogger("ttyhelm").info("%s", notice)


class Client:
    """One caller's way to the daemon. Threads may share it: each request has a connection to itself."""

    def __init__(
        self,
        *,
        caller: str = "python",
        directory: Path | None = None,
        has_terminal: bool = False,
        as_ssh: bool = False,
        policy: str | None = None,
        confined_to: list[str] | None = None,
        sandboxed: bool = False,
        waits_for_approval: bool = True,
        on_notice: OnNotice = _log_notice,
    ) -> None:
        self.home = Home.from_environment()
        if confined_to is None:
            record_folders()
        self.directory = directory or current_directory()
        self._on_notice = on_notice
        workspace = str(workspace_of(self.directory))
        self._claim = Claim(
            id=caller,
            workspace=workspace,
            has_terminal=has_terminal,
            as_ssh=as_ssh,
            policy=policy,
            confined_to=confined_to,
            sandboxed=sandboxed,
            waits_for_approval=waits_for_approval,
            umask=current_umask(),
        ).as_dict()
        self._idle: list[Link] = []
        self._exchanges: set[Exchange] = set()

    def call(self, request: Request[Result], listener: Listener | None = None) -> Result:
        with self.exchange(request, listener) as exchange:
            return request.parse_result(exchange.finish())

    def call_through_restart(self, request: Request[Result], *, if_gone: str | None = None) -> Result:
        """Sends a request that is safe to repeat, such as a wait, and repeats it to the next daemon.

        `if_gone` is what to say if that one does not find what the request is about.
        """
        lost: DaemonLost | None = None
        while True:
            began, timeout = time.monotonic(), getattr(request, "timeout", None)
            with self.exchange(request) as exchange:
                try:
                    return request.parse_result(exchange.finish())
                except DaemonLost as error:
                    lost = error
                except NotFound:
                    if lost and if_gone:
                        raise DaemonLost(if_gone, "check what took effect before you repeat it") from None
                    raise
            vars(request)["timeout"] = time_left(timeout, began)

    @contextmanager
    def exchange(self, request: Request[Any], listener: Listener | None = None) -> Iterator[Exchange]:
        exchange = Exchange(self._link(), listener or Listener(), self._on_notice)
        verb = type(request).__name__
        try:
            exchange.link.send(wire.message(version=VERSION, verb=verb, claim=self._claim, fields=request))
            self._exchanges.add(exchange)
            yield exchange
        finally:
            self._exchanges.discard(exchange)
            if exchange.answered:
                self._idle.append(exchange.link)
            else:
                exchange.link.socket.close()  # which cancels the request

    def interrupt_all(self) -> None:
        """Ctrl-C for the runs that other threads wait on."""
        for exchange in list(self._exchanges):
            exchange.link.send(wire.message(interrupt=True))

    def _link(self) -> Link:
        with suppress(IndexError):
            while not (link := self._idle.pop()).is_open():
                pass
            return link
        if fresh := Link.connect(self.home.socket):
            self.home.check_private()
            return fresh
        return _link_to_new_daemon(self.home)


def _link_to_new_daemon(home: Home) -> Link:
    from ttyhelm.client.launcher import start_daemon  # rarely needed, and slow to import

    home.create()
    try:
        start_daemon(home, answers=lambda: Link.connect(home.socket))
    except OSError as error:
        raise out_of_reach(f"start the daemon in {home.state}", error) from None
    if not (link := Link.connect(home.socket)):
        raise DaemonLost("the daemon did not start", f"{home.daemon_log} says why")
    return link
