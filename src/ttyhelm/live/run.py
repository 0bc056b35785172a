"""One command's course, and the book of them that a journal's events add up to."""

import time
from dataclasses import dataclass
from typing import NamedTuple

from ttyhelm.api.errors import Error, NotFound, StorageFailed
from ttyhelm.api.results import CallerKind, LogEntry
from ttyhelm.journal import events
from ttyhelm.journal.events import Event
from ttyhelm.journal.journal import Journal

_REMEMBERED_RUNS = 16


class Identity(NamedTuple):
    shell: str
    user: str
    host: str
    group: int | None = None
    is_program: bool = False


@dataclass(kw_only=True)
class Run:
    number: int
    command: str
    identity: Identity
    caller: CallerKind
    caller_id: str
    typed_at: float
    typed_tick: float  # the same moment by the monotonic clock
    lent: bool = False
    start: int | None = None  # its output is the journal's from `start` to `end`
    end: int | None = None
    crlf: bool = True
    took_s: float | None = None
    exit_code: int | None = None
    error: Error | None = None  # why it ended without a status
    session_ended: bool = False
    delivered: int = 0
    reported: bool = False  # a caller has been told how it ended
    incomplete: bool = False
    human_typed: bool = False
    redacted: bool = False
    aside: bool = False  # ours, or a loan's: never what a caller means by the last run
    being_ended: bool = False
    killed: bool = False  # it ended while we were ending it

    @property
    def id(self) -> str:
        return f"{self.identity.shell}.{self.number}"

    @property
    def finished(self) -> bool:
        return self.took_s is not None

    @property
    def duration_s(self) -> float:
        return round(time.monotonic() - self.typed_tick if self.took_s is None else self.took_s, 4)

    def log_entry(self, session: str) -> LogEntry:
        return LogEntry(
            session=session,
            run=self.number,
            command=self.command,
            started_at=self.typed_at,
            caller=self.caller,
            caller_id=self.caller_id,
            host=self.identity.host,
            user=self.identity.user,
            state="lost" if self.error else "done" if self.finished else "running",
            exit_code=self.exit_code,
            duration_s=self.duration_s if self.finished else None,
            reason=self.error.message if self.error else None,
        )


class RunBook:
    """Changes only by events, so that a new daemon that reads them again knows what the last one knew."""

    def __init__(self, journal: Journal, *, keep_all: bool = False) -> None:
        self._journal = journal
        self._keep_all = keep_all
        self.runs: dict[int, Run] = {}
        self.identity: Identity | None = None
        self.current: Run | None = None  # typed and not finished
        self.last_number = 0
        self._last_asked_for = 0
        self.moves = 0  # to another shell or directory, where the same command means something else
        for event in journal.events():
            self._apply(event)

    def record(self, event: Event) -> None:
        """Raises OSError, and changes nothing, if the journal cannot take it."""
        self._journal.record(event)
        self._apply(event)

    def note(self, event: Event) -> None:
        self._journal.note(event)
        self._apply(event)

    def disown(self, run: Run) -> None:
        """Marks a run as one that `wait --done` need not report."""
        self.note(events.Delivered(run.number, run.delivered, final=True))

    def find(self, number: int | None) -> Run:
        """With no number, the last run."""
        number = self._last_asked_for if number is None else number
        found = self.runs.get(number) or RunBook(self._journal, keep_all=True).runs.get(number)
        if not found:
            which = f"no run {number}" if number else "run no command yet"
            raise NotFound(f"session {self._journal.header.name!r} has {which}", "`wt log` lists its runs")
        return found

    def awaited(self) -> Run:
        """The run that `wait --done` means: the latest whose end nobody has been told."""
        untold = (run for run in reversed(self.runs.values()) if not run.reported)
        going = self.current if self.current and (self.current.lent or not self.current.aside) else None
        return going or next(untold, None) or self.find(None)

    def _apply(self, event: Event) -> None:
        match event:
            case events.RunTyped():
                self._open(event)
            case events.RunBegan() if self.current:
                self.current.start = self.current.delivered = event.offset
                self.current.crlf = event.crlf
            case events.RunEnded() if self.current:
                run, self.current = self.current, None
                run.end, run.took_s = event.offset, event.duration_s or max(0, event.at - run.typed_at)
                run.exit_code = event.exit_code if run.exit_code is None else run.exit_code
                run.session_ended = event.session_ended
                run.killed = event.killed
                run.error = Error.from_dict(event.error) if event.error else None
            case events.Returned() if event.run in self.runs:
                self.runs[event.run].exit_code = event.exit_code
            case events.Delivered() if event.run in self.runs:
                run = self.runs[event.run]
                run.delivered = max(run.delivered, event.upto)
                run.reported |= event.final
            case events.Greeted():
                self.moves += self.identity is not None
                self.identity = Identity(event.shell, event.user, event.host, event.group, event.is_program)
            case events.Gap() if self.current:
                self.current.incomplete = True
            case events.Masked() if self.current:
                self.current.redacted = True
            case events.HumanTyped() if self.current:
                self.current.human_typed = True

    def _open(self, event: events.RunTyped) -> None:
        if lost := self.current:  # a full disk or a cut file took its end
            lost.end, lost.took_s, lost.reported, lost.incomplete = event.offset, 0, True, True
            lost.error = StorageFailed("the journal has lost this command's status", "check what it did")
        self.last_number, aside = event.run, event.aside or event.lent
        if not aside:
            self._last_asked_for = event.run
        self.current = self.runs[event.run] = Run(
            number=event.run,
            command=event.command,
            identity=self.identity or Identity(event.shell, "", ""),
            caller=event.caller,
            caller_id=event.caller_id,
            lent=event.lent,
            aside=aside,
            reported=aside,  # `wait --done` is not about this one
            typed_at=event.at,
            typed_tick=time.monotonic() - max(0, time.time() - event.at),
        )
        if len(self.runs) > _REMEMBERED_RUNS and not self._keep_all:
            del self.runs[next(iter(self.runs))]
