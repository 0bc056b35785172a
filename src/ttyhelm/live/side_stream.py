"""A command on a channel of its own, beside whatever holds a durable session's terminal."""

import asyncio
import math
import time
from contextlib import suppress

from ttyhelm.api.errors import Busy, StatusUnknown
from ttyhelm.charsets import Transcoder, encode_exactly
from ttyhelm.journal.events import RunEnded
from ttyhelm.live.change_signal import deadline_in
from ttyhelm.live.command_stream import CommandStream
from ttyhelm.live.console import check_size
from ttyhelm.live.scheduler import Order, no_verdict
from ttyhelm.live.session import CTRL_C, Session
from ttyhelm.live.state import RAW_KINDS, Phase, Surroundings
from ttyhelm.shell.exports import given_to_programs, may_call_function, may_export
from ttyhelm.transports.channels import Channel, Channels, Location

_FREE = (Phase.UNKNOWN, Phase.PROMPT_DUE, Phase.AT_PROMPT)
_HANDOVER_S = 10.0
_LOOKS, _LOOK_AGAIN_S = 10, 0.03
_HANDOVER_LABEL = "# ttyhelm reads this shell's directory and variables, for a command beside it"


async def channels_for(session: Session, order: Order) -> Channels | None:
    """The session's channels, unless a command in one would run elsewhere than one that is typed."""
    if not (channels := session.console.transport.channels):
        return None
    await session.console.await_connection(order.deadline)
    session.keyboard.admit(order.caller.kind)
    async with session.handing_over:
        is_ready = _is_own_shell(session, channels) and await _hand_over(session, channels, order)
    return channels if is_ready and _is_own_shell(session, channels) else None


def _is_own_shell(session: Session, channels: Channels) -> bool:
    state = session.state
    is_adopted = state.context and (not state.context.is_program or state.phase is Phase.DISCONNECTED)
    return not is_adopted and not session.console.transport.connecting and channels.has_own_shell


async def _hand_over(session: Session, channels: Channels, order: Order) -> bool:
    """Has a shell that is free, and may have changed, give the holder its variables. False if it failed."""
    state, deadline = session.state, deadline_in(_HANDOVER_S)
    if state.phase in _FREE and not state.run and state.commands != session.handed_over_after:
        with suppress(Busy):
            async with session.scheduler.slot(0):
                command = channels.handover_command()
                own = Order(command, order.caller, no_verdict, deadline, "internal", _HANDOVER_LABEL)
                run, commands = await session.start_run(own), state.commands
                await session.console.changed.until(lambda: run.finished, order.deadline)
            if run.exit_code != 0:
                return False
            session.handed_over_after, session.handover_serial = commands, run.serial
    return True


class SideStream(CommandStream):
    """It has the shell's directory and exported variables, and a terminal or pipes of its own."""

    _channel: Channel

    def __init__(self, session: Session, order: Order, channels: Channels) -> None:
        super().__init__(session, order)
        self._channels = channels
        self._transcoder = Transcoder(self.encoding)
        self._opened: list[Channel] = []
        self._status: int | None = None

    async def start(self, command: str) -> None:
        # As in an interactive shell, Ctrl-C ends one program of the line and not the line.
        line = encode_exactly(f"trap : INT; {command}", self.encoding)
        self._channel = self._channels.terminal(line, await self._admit(), self._console.screen.size)
        self._opened = [self._channel]

    async def start_piped(self, command: str) -> tuple[Channel, Channel]:
        """Starts the command with no terminal. Gives its stdin and stdout, and its stderr."""
        line = encode_exactly(command, self.encoding)
        self._channel, errors = self._channels.command(line, await self._admit())
        self._opened = [self._channel, errors]
        return self._channel, errors

    async def read(self, deadline: float) -> bytes:
        while True:
            try:
                async with asyncio.timeout(None if deadline == math.inf else deadline - time.monotonic()):
                    data = await self._channel.read()
                break
            except TimeoutError:
                if not self._console.is_reconnecting:
                    raise
                await self._console.changed.until(lambda: not self._console.is_reconnecting)
                deadline = deadline_in(_HANDOVER_S)
        self.sizes["out"] += len(data)
        if not data:
            self.take_status()
        return self._transcoder.from_terminal(data) or (data and await self.read(deadline))

    def write(self, data: bytes) -> None:
        self.sizes["in"] += len(data)
        self._channel.write(self._transcoder.to_terminal(data))

    async def drain(self) -> None:
        await self._channel.drain()

    def discard_backlog(self) -> None:
        self._channel.discard_backlog()

    def resize(self, cols: int, rows: int) -> None:
        check_size(cols, rows)
        if self._opened:
            self._channel.resize(cols, rows)

    def interrupt(self) -> None:
        self.discard_backlog()
        self._channel.write(CTRL_C)

    def take_status(self) -> int:
        """Call it once the output has ended."""
        status = int(self._channel.outcome)
        self._status = status if status >= 0 else 128 - status
        return self._status

    def close(self) -> None:
        for channel in self._opened:
            channel.close()
        if self.run:
            has_status = self._status is not None or self.run.exit_code is not None
            lost = StatusUnknown("it was hung up on before it ended", "check what it did")
            error = None if has_status else lost.with_steps()
            self._console.record(RunEnded(self.run.serial, self._status, error=error, beside=True))
            self._console.changed.notify()

    async def _admit(self) -> Location:
        """Has policy judge the request at the place where it will run, and journals it."""
        session, state = self._session, self._session.state
        place = await self._locate()
        self._console.check_live()
        session.keyboard.admit(self._order.caller.kind)
        approval = self._judge_at(place)
        shell = state.context.shell if state.context else ""
        self.run = session.scheduler.open_run(shell, self._order, approval, beside=True)
        self._console.changed.notify()
        return place

    async def _locate(self) -> Location:
        """Refuses a command that would get old variables, which might aim it at another cluster."""
        session = self._session
        current = session.runs.current
        jobs_own = given_to_programs(current.command) if current else set()
        for _ in range(_LOOKS):  # a loop may be between two programs
            place = await self._channels.locate(jobs_own)
            if self._order.kind != "pipe" or not self._is_outdated(place, jobs_own):
                return place
            await asyncio.sleep(_LOOK_AGAIN_S)
        cause = "the shell's variables may have changed, and cannot be read while it is busy, so nothing ran"
        raise Busy(cause, "wait for its command to end, or use another session")

    def _is_outdated(self, place: Location, jobs_own: set[str]) -> bool:
        """Whether a variable that must come from the last hand-over may have changed since."""
        runs, since = self._session.runs, self._session.handover_serial
        later = [run for run in runs.by_serial.values() if run.serial > since]
        lines = [run.command for run in later if run.kind not in (*RAW_KINDS, "internal", "forward")]
        if not place.is_current:
            has_forgotten = len(later) < runs.next_serial - 1 - since
            return has_forgotten or any(may_export(line) or may_call_function(line) for line in lines)
        return any(
            name in line and may_export(line) and name not in given_to_programs(line)
            for line in lines
            for name in jobs_own
        )

    def _judge_at(self, place: Location) -> str | None:
        """The shell may be at work and move on, so what the holder saw stands for this one verdict only."""
        session, state = self._session, self._session.state
        directory = place.directory.decode(self.encoding, "replace") if state.context else None
        # A shell that is free is asked, if a grant needs its environment.
        is_busy = state.environment is None and state.commands != session.handed_over_after
        environment = place.stamp if is_busy else state.environment
        session.seen_by_holder = Surroundings(directory, environment, lambda _: place.stamp)
        try:
            return self._order.permit()
        finally:
            session.seen_by_holder = None
