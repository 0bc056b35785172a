"""Reads the commands and events of some journals into one timeline. It is too slow for the event loop."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from ttyhelm.api.timeline import EventKind, Timeline, TimelineEvent
from ttyhelm.journal import events
from ttyhelm.journal.events import OURSELVES, Event
from ttyhelm.journal.journal import Header, Journal
from ttyhelm.live.ledger import Ledger
from ttyhelm.live.operations import Run
from ttyhelm.live.state import ShellContext

_TYPED_CHARACTERS = 4000
_KEY_NAMES = {"": "(Enter)", "\x03": "(Ctrl-C)", "\x04": "(Ctrl-D)", "\x1a": "(Ctrl-Z)", "\x1b": "(Escape)"}


class Incident(NamedTuple):
    """A timeline, and what is needed to show its output."""

    timeline: Timeline
    runs: dict[str, tuple[Journal, Run]]  # by id
    journals: list[Journal]  # those that have a part in it


def read_incident(journals: list[Journal], since: float) -> Incident:
    """Reads what has happened since a time. A command that began earlier counts if it was still running.

    Every launch is listed, since its job may be such a command. The caller puts that job in its place.
    """
    incident = Incident(Timeline(commands=[], events=[]), {}, [])
    for journal in journals:
        if not journal.was_written_since(since) and journal.header.ending:
            continue
        if _is_self_test(journal.header):
            continue
        ledger = Ledger(journal.header, keep_all=True)
        happened = [each for each in _events(journal, ledger) if each.at >= since]
        runs = [
            run
            for run in ledger.runs.by_serial.values()
            if run.kind == "launch" or (run.kind != "internal" and run.lasted_until(since))
        ]
        incident.timeline.events += happened
        incident.timeline.commands += (run.log_entry(journal.header.name) for run in runs)
        incident.runs.update((run.id, (journal, run)) for run in runs)
        incident.journals.extend([journal] * bool(runs or happened))
    incident.timeline.commands.sort(key=lambda run: run.started_at)
    incident.timeline.events = _once_each(sorted(incident.timeline.events, key=lambda event: event.at))
    return incident


def _is_self_test(header: Header) -> bool:
    """Whether it is the shell that `wt doctor` tried. The sessions of `wsh` and `wcp` are recorded."""
    return header.transient and not (header.record or header.remote)


def _events(journal: Journal, ledger: Ledger) -> Iterator[TimelineEvent]:
    header, context = journal.header, ShellContext("")

    def entry(at: float, kind: EventKind, outcome: str, text: str, **rest: Any) -> TimelineEvent:
        where: dict[str, Any] = {
            "session": header.name,
            "host": context.host or header.target,
            "user": context.user,
        }
        return TimelineEvent(at=at, kind=kind, outcome=outcome, text=text, **where, **rest)

    is_away = False
    for event in journal.events():
        if isinstance(event, events.Connected | events.Disconnected):
            was_away, is_away = is_away, isinstance(event, events.Disconnected)
            if was_away == is_away:  # the first connection, or a new daemon's
                continue
        told = _told(event, ledger)
        ledger.apply(event)
        context = ledger.shell.context or context
        if told:
            yield entry(event.at, *told[:3], **told[3])
    if (ending := header.ending) and (ending.dropped or not header.transient):
        yield entry(ending.at, "ended", "session ended", ending.reason)


def _told(event: Event, ledger: Ledger) -> tuple[EventKind, str, str, dict[str, Any]] | None:
    """What the timeline says of an event, given the state just before it."""
    match event:
        case events.Judged():
            note = event.reason if event.outcome in ("held", "refused") else event.note
            return (
                "decision",
                event.outcome,
                event.text,
                {"by": event.by, "approval": event.approval, "note": note},
            )
        case events.Withheld() if event.sha256:
            outcome = "file sent" if event.direction == "in" else "file fetched"
            return (
                "file",
                outcome,
                event.label.removeprefix("file "),
                {"bytes": event.size, "sha256": event.sha256},
            )
        case events.Input() if event.caller != OURSELVES:
            text = event.text[:_TYPED_CHARACTERS].removesuffix("\r").replace("\r", "\n")
            return (
                "typed",
                "typed",
                _KEY_NAMES.get(text, text),
                {"by": event.caller, "approval": event.approval},
            )
        case events.Secret():
            return "typed", "typed", "(a secret)", {"by": event.caller}
        case events.Asked():
            return "ask", "asked a person", event.message, {}
        case events.HandedBack() if event.note or ledger.open_asks():
            return "hand_back", "handed back", event.note, {"by": "person"}
        case events.Gap():
            return "gap", "output lost", event.reason, {}
        case events.Disconnected():
            return "connection", "disconnected", event.reason, {}
        case events.Connected():
            return "connection", "reconnected", "the same shell is back", {}
    return None


def _once_each(happened: list[TimelineEvent]) -> list[TimelineEvent]:
    """An approval for `wsh` is in the journal of the session that asked, and of the one that used it."""
    seen, kept = set(), []
    for event in happened:
        key = event.approval, event.host
        if event.outcome != "approved" or key not in seen:
            kept.append(event)
        if event.outcome == "approved":
            seen.add(key)
    return kept
