"""Gives a session's terminal to one request as a raw stream, past the screen, the viewers and the journal."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from typing import Literal

from ttyhelm.api.advice import Notify, step
from ttyhelm.api.errors import Unreachable
from ttyhelm.live.change_signal import deadline_in
from ttyhelm.live.command_stream import CommandStream
from ttyhelm.live.scheduler import Order, Permit
from ttyhelm.live.session import Session
from ttyhelm.live.side_stream import SideStream, channels_for
from ttyhelm.policy.caller import Caller
from ttyhelm.shell.input_line import CTRL_C

_PAUSE, _RESUME = b"\x13", b"\x11"  # we never stop reading, but the far terminal can stop writing
_PAUSE_AT_BYTES = 8 * 1024 * 1024
_ABORT_TRIES, _ABORT_TRY_S = 5, 1.0
_MAX_UNREAD_BYTES = 32 * 1024 * 1024


class RawStream(CommandStream):
    """A command that has the session's own terminal."""

    def __init__(self, session: Session, order: Order) -> None:
        super().__init__(session, order)
        self._unread = bytearray()
        self._overrun = self._paused = False

    @property
    def _has_terminal(self) -> bool:
        """Whether what is written would reach the command, for all that we know."""
        return bool(self.run and not self.run.finished and not self._session.reader.spill)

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
        if self._has_terminal:
            self.sizes["in"] += len(data)
            self._console.write(data)

    async def drain(self) -> None:
        await self._console.transport.drain()

    def resize(self, cols: int, rows: int) -> None:
        self._console.resize(cols, rows)

    def discard_backlog(self) -> None:
        self._console.transport.discard_backlog()

    def interrupt(self) -> None:
        if self._has_terminal:
            self.discard_backlog()
            self._session.scheduler.press(_RESUME.decode() * self._paused + CTRL_C)

    async def abort(self) -> None:
        if (run := self.run) and not run.finished:
            self._overrun = True
            for _ in range(_ABORT_TRIES):  # a shell misses a Ctrl-C that comes just as it reads, or forks
                self.interrupt()
                if await self._console.changed.until(lambda: run.finished, deadline_in(_ABORT_TRY_S)):
                    return
                if run.kind == "pipe" and self._has_terminal:  # as it reads its lines, Ctrl-C is mere data
                    self._session.reader.courier.call_off()
            await self._console.changed.until(lambda: not self._session.reader.spill)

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
    notify: Notify = lambda _: None,
) -> AsyncIterator[CommandStream]:
    """Opens a stream beside the terminal, or else queues for that. The journal gets only how much passed."""
    order = Order("", caller, permit, deadline, kind, label, notify=notify)
    async with AsyncExitStack() as stack:
        if channels := await channels_for(session, order):
            side = SideStream(session, order, channels)
            stack.callback(side.record_sizes)
            stack.callback(side.close)
            yield side
        else:
            await stack.enter_async_context(session.scheduler.slot(deadline))
            stream = RawStream(session, order)
            stack.callback(stream.record_sizes)
            stack.callback(setattr, session.reader, "raw_sink", None)
            stack.push_async_callback(stream.abort)
            yield stream
