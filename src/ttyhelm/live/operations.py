"""What callers ask of a terminal, each with an id and one life cycle. No I/O."""

import time
from collections import deque
from typing import NamedTuple

import msgspec

from ttyhelm.api.errors import Error, StatusUnknown, StorageFailed
from ttyhelm.api.results import CallerKind, HumanCommand, LogEntry, OperationState, RunKind
from ttyhelm.journal import events
from ttyhelm.journal.events import EVERYONE, Event
from ttyhelm.journal.journal import Header
from ttyhelm.live.state import RAW_KINDS, ShellContext

# The states that can follow each one. The others are final.
LIFE_CYCLE: dict[OperationState, set[OperationState]] = {
    "held": {"approved", "denied", "withdrawn", "stale"},
    "approved": {"running", "denied", "stale"},
    "submitting": {"running", "withdrawn"},  # a crew member has yet to take the message
    "running": {"cancelling", "done", "failed", "killed", "lost"},
    "cancelling": {"running", "done", "killed", "lost"},
}

_RECENT_RUNS = 16
_UNCOLLECTED_RUNS = 1000
_HUMAN_COMMANDS = 50


class Pauses(NamedTuple):
    """How often a program that asks nothing has been reported as waiting since the last input."""

    input_offset: int
    reports: int
    offset: int  # at the last of them


class Operation(msgspec.Struct, kw_only=True, eq=False):
    """Something that a caller asked for, from its hold or its start to its end."""

    id: str
    state: OperationState

    def advance(self, state: OperationState) -> bool:
        """Moves on if the life cycle allows it, and says whether it did."""
        if is_allowed := state in LIFE_CYCLE.get(self.state, ()):
            self.state = state
        return is_allowed


class Run(Operation, kw_only=True, eq=False):
    """An operation that is a command line in the session's shell."""

    serial: int  # in its own journal
    number: int  # among all the sessions that have had its name
    kind: RunKind
    command: str
    context: ShellContext
    caller: CallerKind
    caller_id: str
    reader: str  # whose result it is
    approval: str | None
    typed_at: float
    typed_tick: float  # the same moment by the monotonic clock
    typed_offset: int
    start: int | None = None  # its output is the journal's from `start` to `end`
    end: int | None = None
    crlf: bool = True
    sizes: dict[int, tuple[int, int]]  # the terminal's columns and rows, from each offset on
    took_s: float | None = None
    exit_code: int | None = None
    error: Error | None = None  # why it ended without a status
    failure: str | None = None  # why the transfer that it carried failed
    session_ended: bool = False
    incomplete: bool = False
    human_typed: bool = False
    redacted: bool = False
    unguarded: bool = False  # the shell would go on with it if its program were stopped
    cancelled_from: int | None = None  # the offset at which its kill began
    may_be_left: bool = False  # it was killed, but perhaps not all of it
    moved_to: str | None = None  # for a launch: the id of the run that is its job
    is_moving: bool = False  # this daemon is yet to start that run
    pauses: Pauses | None = None
    positions: dict[str, int] = {}  # how far each reader has been given its output
    told: set[str] = set()  # the readers who know how it ended

    @property
    def finished(self) -> bool:
        """Whether the shell is done with it. A kill may still be tidying up."""
        return self.took_s is not None

    @property
    def duration_s(self) -> float:
        return round(time.monotonic() - self.typed_tick if self.took_s is None else self.took_s, 4)

    def lasted_until(self, moment: float) -> bool:
        """Whether it had not ended before that time."""
        return self.typed_at + self.duration_s >= moment

    def position(self, reader: str) -> int:
        """The offset up to which that reader has been given the output."""
        return max(self.positions.get(reader, 0), self.positions.get(EVERYONE, 0))

    def size_before(self, offset: int) -> tuple[int, int]:
        """The size of the terminal that the output just before that offset was written to."""
        return self.sizes[max((since for since in self.sizes if since < offset), default=self.typed_offset)]

    def belongs_to(self, reader: str) -> bool:
        return self.reader in (reader, EVERYONE)

    @property
    def is_uncollected(self) -> bool:
        """Whether its caller left it running, and has not been told how it ended."""
        is_told = self.told if self.reader == EVERYONE else self.told & {self.reader, EVERYONE}
        return self.kind == "run" and not is_told

    def log_entry(self, session: str) -> LogEntry:
        return LogEntry(
            id=self.id,
            session=session,
            run=self.number,
            kind=self.kind,
            command=self.command,
            started_at=self.typed_at,
            caller=self.caller,
            caller_id=self.caller_id,
            host=self.context.host,
            user=self.context.user,
            state="running" if self.state == "cancelling" else self.state,
            exit_code=None if self.state == "killed" else self.exit_code,
            duration_s=self.duration_s if self.finished else None,
            reason=self.error.message if self.error else self.failure,
            approval=self.approval,
        )


class RunBook:
    """The runs that a journal's events add up to.

    Unless it is to `keep_all`, it forgets old runs that nobody can be waiting for.
    """

    def __init__(self, header: Header, *, keep_all: bool = False) -> None:
        self._header = header
        self._keep_all = keep_all
        self.size = header.cols, header.rows
        self.by_serial: dict[int, Run] = {}
        self.current: Run | None = None  # entered and not finished
        self.beside: dict[int, Run] = {}  # going on in channels
        self.last_serial = 0  # of a run that was typed
        self.next_serial = 1
        self.last: Run | None = None  # that a caller asked for, and whose output is in the journal
        self._last_of: dict[str, Run] = {}  # by reader
        self._launches: dict[str, int] = {}  # of each terminal's latest job, by that terminal's id
        self._by_hand: deque[Run] = deque(maxlen=_HUMAN_COMMANDS)
        self._told: dict[str, int] = {}  # of the commands by hand, by reader

    def last_of(self, reader: str) -> Run | None:
        return self._last_of.get(reader) or self._last_of.get(EVERYONE)

    def recent(self) -> list[Run]:
        serials = sorted(
            {*range(self.next_serial - _RECENT_RUNS, self.next_serial), self.last_serial, *self.beside}
        )
        return [self.by_serial[serial] for serial in serials if serial in self.by_serial]

    def awaited(self, reader: str) -> Run | None:
        """The run that a wait with no number means: first of all, one that the caller left behind."""
        going = self.current if self.current and self.current.kind != "internal" else None
        if going and going.belongs_to(reader):
            return going
        left = (run for run in reversed(self.by_serial.values()) if run.is_uncollected)
        return next((run for run in left if run.belongs_to(reader)), going)

    def human_commands(self, reader: str) -> list[HumanCommand]:
        """What people have run at the prompt since that reader was last told."""
        told = self._told.get(reader, 0)
        return [
            HumanCommand(run=run.number, command=run.command, state=run.state, exit_code=run.exit_code)
            for run in self._by_hand
            if run.serial > told
        ]

    def release_launch(self, terminal: str) -> None:
        """Lets the launch of that terminal's latest job be forgotten, as the job is over."""
        if launch := self.by_serial.get(self._launches.pop(terminal, 0)):
            self._forget_if_old(launch)

    def apply(self, event: Event, context: ShellContext | None) -> None:
        current = self.current
        match event:
            case events.RunTyped():
                self._open(event, context)
            case events.RunBegan() if current:
                current.start, current.crlf = event.offset, event.crlf
            case events.RunEnded(beside=True):
                if run := self.beside.pop(event.run, None):
                    run.start = event.offset  # no part of the journal is known to be its output
                    run.incomplete |= run.kind == "by_hand"
                    self._close(run, event)
                    self._forget_if_old(run)
            case events.RunEnded() if current:
                self._close(current, event)
            case events.Delivered() if run := self.by_serial.get(event.run):
                run.positions[event.reader] = max(run.position(event.reader), event.upto)
                if event.final:
                    run.told.add(event.reader)
                    self._forget_if_old(run)
            case events.Cancelling() if run := self.by_serial.get(event.run):
                if event.lost:  # any status is only that of its stop
                    run.exit_code, run.error = None, StatusUnknown(event.lost, "check whether it still runs")
                as_it_was: OperationState = "lost" if run.error else "done" if run.finished else "running"
                run.advance(as_it_was if event.given_up else "cancelling")
                run.cancelled_from = None if event.given_up else run.cancelled_from or event.offset
            case events.Killed() if run := self.by_serial.get(event.run):
                run.advance("killed")
                run.may_be_left = not event.clean
            case events.Returned() if run := self.by_serial.get(event.run):
                run.exit_code, run.failure = event.exit_code, event.reason
            case events.JobMoved() if run := self.by_serial.get(event.run):
                run.moved_to, terminal = event.to, event.to.partition(".")[0]
                self.release_launch(terminal)  # a terminal has one job at a time
                self._launches[terminal] = run.serial
            case events.Told():
                self._told[event.reader] = event.run
            case events.Resized():
                self.size = event.cols, event.rows
                if current:
                    current.sizes[event.offset] = self.size
            case events.Gap() if current:
                current.incomplete = True
            case events.Unguarded() if current:
                current.unguarded = True
            case events.Masked() if current:
                current.redacted = True
            case events.HumanTyped() if current:
                current.human_typed = True

    def _open(self, event: events.RunTyped, context: ShellContext | None) -> None:
        if not event.beside and (lost := self.current):  # a full disk or a cut file took its end
            error = StorageFailed("the journal has lost this command's status", "check what it did")
            self._close(lost, events.RunEnded(lost.serial, error=error.with_steps(), offset=event.offset))
            lost.incomplete, lost.told = True, {EVERYONE}
        run = self.by_serial[event.run] = Run(
            id=f"{self._header.id}.{event.run}",
            state="running",
            serial=event.run,
            number=(self._header.runs_before or 0) + event.run,
            kind=event.real_kind,
            command=event.command,
            context=context or ShellContext(event.shell),
            caller=event.caller,
            caller_id=event.caller_id,
            reader=event.reader,
            approval=event.approval,
            typed_at=event.at,
            typed_tick=time.monotonic() - max(0, time.time() - event.at),
            typed_offset=event.offset,
            sizes={event.offset: self.size},
        )
        self.next_serial = event.run + 1
        if event.beside:
            self.beside[event.run] = run
        else:
            self.current, self.last_serial = run, event.run
        if run.kind == "by_hand":
            self._by_hand.append(run)
        elif run.kind not in (*RAW_KINDS, "forward", "internal"):
            self.last = self._last_of[run.reader] = run
        if old := self.by_serial.get(event.run - _RECENT_RUNS):
            self._forget_if_old(old)
        if len(self.by_serial) > _UNCOLLECTED_RUNS and not self._keep_all:
            del self.by_serial[next(iter(self.by_serial))]

    def _close(self, run: Run, event: events.RunEnded) -> None:
        self.current = None if run is self.current else self.current
        run.end, run.took_s = event.offset, event.duration_s or max(0, event.at - run.typed_at)
        run.exit_code = event.exit_code if run.exit_code is None else run.exit_code
        run.session_ended = event.session_ended
        if run.kind == "launch":  # its own status must never pass for the job's
            run.exit_code, run.told = None, {EVERYONE}
        run.error = Error.from_dict(event.error) if event.error else None
        if run.start is None and not run.error:  # it ran, but where its output starts was not seen
            run.start, run.incomplete = run.typed_offset, True
        if run.state != "cancelling":
            run.advance("killed" if event.killed else "lost" if run.error else "done")

    def _forget_if_old(self, run: Run) -> None:
        is_old = run.finished and self.last_serial != run.serial < self.next_serial - _RECENT_RUNS
        # A launch is the link to its job, which may run for much longer.
        is_link = run.moved_to and run.serial in self._launches.values()
        if is_old and not (run.is_uncollected or is_link or self._keep_all):
            self.by_serial.pop(run.serial, None)
