"""Lends a session's stream to one holder, past the screen, the viewers and the journal."""

import hashlib
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from ttyhelm.api.errors import Unreachable
from ttyhelm.journal.events import Returned, Withheld, storable
from ttyhelm.live.pulse import deadline_in
from ttyhelm.live.run import Run
from ttyhelm.live.session import CTRL_C, Session
from ttyhelm.policy.caller import Caller

_PAUSE, _RESUME = b"\x13", b"\x11"  # we never stop reading, but the far terminal can stop writing
_PAUSE_AT_BYTES = 8 * 1024 * 1024
_ABORT_TRIES, _ABORT_TRY_S = 5, 1.0
_MAX_UNREAD_BYTES = 32 * 1024 * 1024


class Tally:
    def __init__(self) -> None:
        self.size = 0
        self.digest = hashlib.sha256()

    def add(self, data: bytes) -> None:
        self.size += len(data)
        self.digest.update(data)


class Loan:
    """Runs commands whose input and output belong to the holder alone."""

    def __init__(self, session: Session, caller: Caller, label: str) -> None:
        self._session = session
        self._console = session.console
        self._caller = caller
        self._label = label
        self._unread = bytearray()
        self._overrun = self._paused = self._checks_data = False
        self.run: Run | None = None
        self.tallies = {"in": Tally(), "out": Tally()}

    async def start(self, command: str, deadline: float, *, checks_data: bool = False) -> Run:
        """Returns once the command has begun, so that nothing written after can be taken for a command.

        With `checks_data`, the holder notices a loss by itself, and a gap in the stream is no error.
        """
        self._checks_data = checks_data
        self._unread.clear()
        self._overrun = self._paused = False
        run = self.run = await self._session.start_run(command, self._caller, deadline, label=self._label)
        self._session.runner.reader.borrower = self._take
        if not await self._console.pulse.until(lambda: run.start is not None or run.finished, deadline):
            raise Unreachable("the shell did not start the command in time", "look with `wt snapshot`")
        if run.error:
            raise run.error
        return run

    async def read(self, deadline: float) -> bytes:
        """What has come since the last read, as the terminal sent it; nothing once the command has ended."""
        run = self.run
        assert run

        def has_gap() -> bool:
            return run.incomplete and not self._checks_data

        if not await self._console.pulse.until(lambda: self._unread or run.finished or has_gap(), deadline):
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
        """Queues it all at once: the holder bounds what it has in flight."""
        if self.run and not self.run.finished:
            self.tallies["in"].add(data)
            self._session.runner.reader.prompt.disturbed = True  # some of it may be left unread
            self._console.write(data)

    def record_status(self, status: int) -> None:
        """That of what the command carried, which is what the log should show."""
        assert self.run
        self._console.book.note(Returned(self.run.number, status))

    def discard_backlog(self) -> None:
        self._console.transport.discard_backlog()

    def interrupt(self) -> None:
        """Ctrl-C is the last thing sent, and makes the terminal drop the input that it still holds."""
        if self.run and not self.run.finished:
            self._session.runner.reader.prompt.disturbed = True
            self.discard_backlog()
            self._console.write(_RESUME * self._paused + CTRL_C)

    async def abort(self) -> None:
        if (run := self.run) and not run.finished:
            self._overrun = True
            for _ in range(_ABORT_TRIES):  # a shell misses a Ctrl-C that comes just as it reads, or forks
                self.interrupt()
                if await self._console.pulse.until(lambda: run.finished, deadline_in(_ABORT_TRY_S)):
                    return

    def _take(self, data: bytes) -> None:
        self.tallies["out"].add(data)
        self._overrun |= len(self._unread) > _MAX_UNREAD_BYTES
        if not self._overrun:
            self._unread += data
            if len(self._unread) > _PAUSE_AT_BYTES and not self._paused:
                self._paused = True
                self._console.write(_PAUSE)


@asynccontextmanager
async def borrow(session: Session, caller: Caller, label: str, deadline: float) -> AsyncIterator[Loan]:
    """The journal records only the size and hash of what passed each way."""
    async with session.runner.turn(deadline):
        loan = Loan(session, caller, label)
        session.lent_for = label
        try:
            yield loan
        finally:
            try:
                await loan.abort()
            finally:
                session.lent_for = session.runner.reader.borrower = None
                for direction, tally in loan.tallies.items():
                    if tally.size:
                        session.journal.note(
                            Withheld(storable(label), direction, tally.size, tally.digest.hexdigest())
                        )
