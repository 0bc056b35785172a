"""Everything that a session's events add up to. No I/O, but for reading a journal back."""

import hashlib
from dataclasses import dataclass

from ttyhelm.journal import events
from ttyhelm.journal.events import OURSELVES, Event
from ttyhelm.journal.journal import Header, Journal
from ttyhelm.live.operations import Run, RunBook
from ttyhelm.live.state import ShellState


@dataclass
class Ask:
    """A request that a person do something at the keyboard."""

    message: str
    at: float
    expires_at: float | None
    run: Run | None  # that was going on when it was made
    note: str | None = None  # None until they hand back
    lapsed: bool = False  # its run ended before anybody took the keyboard

    @property
    def is_open(self) -> bool:
        return self.note is None and not self.lapsed


class Ledger:
    """A session's state. It changes only by events, so a replay of the journal gives the live one."""

    def __init__(self, header: Header, *, keep_all: bool = False) -> None:
        self.shell = ShellState()
        self.runs = RunBook(header, keep_all=keep_all)
        self.turns: dict[int, events.TurnChanged] = {}  # the latest of each, in a crew member's pane
        self.pins: set[str] = set()  # who has taken the keyboard until they hand it back
        self.asks: dict[str, Ask] = {}
        self.matched: dict[str, int] = {}  # by reader: the output that has satisfied its waits for text
        self.agent_driven = header.started_by == "agent"
        self.last_event: Event | None = None
        self.furthest_offset = 0
        self._unused: dict[str | None, bytes] = {}  # the text of each approval, until it is typed
        self._approvals: dict[bytes, str | None] = {}  # the last that was used, for each text

    @classmethod
    def replay(cls, journal: Journal, *, keep_all: bool = False) -> "Ledger":
        """Rebuilds a session's state from its whole journal. It is too slow for the event loop."""
        ledger = cls(journal.header, keep_all=keep_all)
        for event in journal.events():
            ledger.apply(event)
        return ledger

    def apply(self, event: Event) -> None:
        self.runs.apply(event, self.shell.context)
        self.shell.apply(event)
        self.last_event, self.furthest_offset = event, max(self.furthest_offset, event.offset)
        match event:
            case events.RunTyped() | events.Input() if event.approval in self._unused:
                self._approvals[self._unused.pop(event.approval)] = event.approval
                self.agent_driven = True  # nobody else needs an approval
            case events.RunTyped():
                self.agent_driven |= event.caller == "agent"
            case events.Input() | events.Secret():
                self.agent_driven |= event.caller != OURSELVES
            case events.Pinned():
                self.pins.add(event.by)
            case events.HandedBack():
                self.pins = self.pins - {event.by} if event.by else set()
                for ask_id, ask in self.open_asks().items():
                    if not self.pins and event.ask in (None, ask_id):
                        ask.note = event.note
            case events.Asked():
                run = self.runs.by_serial.get(event.run or 0)
                self.asks[event.ask] = Ask(event.message, event.at, event.expires_at, run)
            case events.RunEnded() if not self.pins:
                for ask in self.open_asks().values():
                    ask.lapsed = bool(ask.run and ask.run.serial == event.run)
            case events.AskWithdrawn():
                self.asks.pop(event.ask, None)
            case events.TurnChanged():
                self.turns[event.turn] = event
            case events.Matched():
                self.matched[event.reader] = event.upto
            case events.Judged(outcome="approved", approval=str(approval)):
                self._unused[approval] = _digest(event.text)

    def open_asks(self) -> dict[str, Ask]:
        return {ask_id: ask for ask_id, ask in self.asks.items() if ask.is_open}

    def earlier_approval(self, text: str) -> str | None:
        """The id under which this text was last typed here."""
        return self._approvals.get(_digest(text))


def _digest(text: str) -> bytes:
    return hashlib.sha256(text.encode()).digest()
