"""Gives a session's terminal to one holder as a raw stream, past the screen, the viewers and the journal."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Literal

from ttyhelm.api.advice import step
from ttyhelm.api.errors import Unreachable
from ttyhelm.journal.events import Returned, Withheld, storable
from ttyhelm.live.change_signal import deadline_in
from ttyhelm.live.operations import Run
from ttyhelm.live.scheduler import Order, Permit
from ttyhelm.live.session import Session
from ttyhelm.policy.caller import Caller
from ttyhelm.shell.input_line import CTRL_C

_PAUSE, _RESUME = b"\x13", b"\x11"  # we never stop reading, but the far terminal can stop writing
_PAUSE_AT_BYTES = 8 * 1024 * 1024
_ABORT_TRIES, _ABORT_TRY_S = 5, 1.0
_MAX_UNREAD_BYTES = 32 * 1024 * 1024


class RawStream:
    """A running command whose input and output belong to one holder alone."""

    def __init__(self, session: Session, order: Order) -> None:
        self._session = session
        self._console = session.console
        self._order = order
        self._unread = bytearray()
        self._overrun = self._paused = False
        self.run: Run | None = None
        self.encoding = session.header.encoding  # of the command and of what is written; payloads are base64
        self.sizes = {"in": 0, "out": 0}

    async def start(self, command: str) -> None:
        """Types the command and waits for it to begin, so that no later bytes are taken for a command."""
        run = self.run = await self._session.start_run(self._order._replace(command=command))
        self._session.reader.raw_sink = self._take
        if not await self._console.changed.until(
            lambda: run.start is not None or run.finished, self._order.deadline
        ):
            raise Unreachable("the shell did not start the command in time", "look with " + step("snapshot"))
        if run.error:
            raise run.error

    async def read(self, deadline: float) -> bytes:
        """What has come since the last read, as the terminal sent it; nothing once the command has ended."""
        run = self.run
        assert run

        def has_gap() -> bool:
            return run.incomplete and run.kind == "pipe"  # a transfer notices a loss by itself

        if not await self._console.changed.until(lambda: self._unread or run.finished or has_gap(), deadline):
            raise TimeoutError
        if has_gap():
            raise Unreachable("the connection dropped, and data may have been lost", "try again")
        if self._overrun:
            raise Unreachable("the far side sent far more than was asked for", "try again")
        data, self._unread = bytes(self._unread), bytearray()
        if self._paused:
            self._paused = False
            self._console.write(_RESUME)
        if not data and run.error:
            raise run.error
        return data

    def write(self, data: bytes) -> None:
        """Sends bytes to the command. All are queued at once, so the holder must bound what is in flight."""
        if self.run and not self.run.finished:
            self.sizes["in"] += len(data)
            self._console.write(data)

    async def type(self, keys: bytes) -> None:
        """Sends keys, which may end within a character, and waits until there is room for more."""
        self.write(self._console.transcoder.typeable(keys))
        await self._console.transport.drain()

    def record_status(self, status: int) -> None:
        """Records the status of what the command carried, which is what the log should show."""
        assert self.run
        self._console.record(Returned(self.run.serial, status))

    def discard_backlog(self) -> None:
        self._console.transport.discard_backlog()

    def interrupt(self) -> None:
        """Interrupts the command.

        Ctrl-C is the last thing sent, and makes the terminal drop the input that it still holds.
        """
        if self.run and not self.run.finished:
            self.discard_backlog()
            self._session.scheduler.press(_RESUME.decode() * self._paused + CTRL_C)

    async def abort(self) -> None:
        if (run := self.run) and not run.finished:
            self._overrun = True
            for _ in range(_ABORT_TRIES):  # a shell misses a Ctrl-C that comes just as it reads, or forks
                self.interrupt()
                if await self._console.changed.until(lambda: run.finished, deadline_in(_ABORT_TRY_S)):
                    return
                if run.kind == "pipe":  # while it reads the command's lines, Ctrl-C is mere data
                    self._session.reader.courier.call_off()

    def _take(self, data: bytes) -> None:
        self.sizes["out"] += len(data)
        self._overrun |= len(self._unread) > _MAX_UNREAD_BYTES
        if not self._overrun:
            self._unread += data
            if len(self._unread) > _PAUSE_AT_BYTES and not self._paused:
                self._paused = True
                self._console.write(_PAUSE)


@asynccontextmanager
async def open_raw(
    session: Session,
    caller: Caller,
    permit: Permit,
    kind: Literal["pipe", "transfer"],
    label: str,
    deadline: float,
) -> AsyncIterator[RawStream]:
    """Queues, then opens a raw stream. The journal records only how much passed each way."""
    async with session.scheduler.slot(deadline):
        stream = RawStream(session, Order("", caller, permit, deadline, kind, label))
        try:
            yield stream
        finally:
            try:
                await stream.abort()
            finally:
                session.reader.raw_sink = None
                for direction, size in stream.sizes.items():
                    if size:
                        session.console.record(Withheld(storable(label), direction, size))
