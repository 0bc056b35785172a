"""Requests and results about what happened in several sessions."""

from typing import Any, Literal, NamedTuple

from ttyhelm.api.record import Record
from ttyhelm.api.requests import SessionRequest
from ttyhelm.api.results import LogEntry

EventKind = Literal["decision", "file", "typed", "ask", "hand_back", "gap", "connection", "ended"]

MASKING = "What looks like a credential is masked, but a password with nothing to mark it is not found."

_BY_A_PERSON = ("approved", "denied", "granted")
_BY_AN_AGENT = ("typed", "held", "refused")


class TimelineEvent(Record):
    """Something that happened in a session, other than a command."""

    at: float
    session: str
    host: str
    user: str
    kind: EventKind
    outcome: str  # a word or two, such as `approved` or `sent`
    text: str
    by: str = ""
    approval: str | None = None
    note: str = ""
    bytes: int | None = None
    sha256: str | None = None


class Timeline(Record):
    """Commands and other events, each list oldest first."""

    commands: list[LogEntry]
    events: list[TimelineEvent]


class ListTimeline(SessionRequest[Timeline]):
    """Lists what has happened since a time, under one session's name or in all sessions."""

    all: bool = False
    since: float | None = None

    def parse_result(self, answer: Any) -> Timeline:
        return Timeline(
            commands=[LogEntry(**fields) for fields in answer["commands"]],
            events=[TimelineEvent(**fields) for fields in answer["events"]],
        )


class Export(SessionRequest[None]):
    """Streams a record for other people as DATA frames."""

    all: bool = False
    since: float | None = None
    keep_secrets: bool = False


class ExportMarkdown(Export):
    """Streams the timeline, with the commands' output."""


class ExportHtml(Export):
    """Streams one page that plays the sessions back. With `all`, it has the timeline and the output too."""


class Row(NamedTuple):
    """A command or an event, in the words that every form of the timeline shows."""

    at: float
    session: str
    place: str
    by: str
    status: str
    text: str
    remark: str
    run: LogEntry | None


def rows_of(timeline: Timeline) -> list[Row]:
    rows = [*map(_event_row, timeline.events), *map(_command_row, timeline.commands)]
    return sorted(rows, key=lambda row: row.at)


def _command_row(run: LogEntry) -> Row:
    status = run.state if run.exit_code is None else f"exit {run.exit_code}"
    remark = "; ".join(filter(None, [run.approval and f"approval {run.approval}", run.reason]))
    by = "person" if run.kind == "by_hand" else _who(run.caller, run.caller_id)
    return Row(run.started_at, run.session, _place(run.user, run.host), by, status, run.command, remark, run)


def _event_row(event: TimelineEvent) -> Row:
    facts = [
        event.approval and f"approval {event.approval}",
        event.sha256 and f"{event.bytes} bytes, sha256 {event.sha256}",
        event.note,
    ]
    place, remark = _place(event.user, event.host), "; ".join(filter(None, facts))
    kind = "agent" if event.outcome in _BY_AN_AGENT else "human" if event.outcome in _BY_A_PERSON else None
    by = _who(kind, event.by) if kind else event.by
    return Row(event.at, event.session, place, by, event.outcome, event.text, remark, None)


def _who(kind: str, caller_id: str) -> str:
    return f"{'person' if kind == 'human' else kind} ({caller_id})"


def _place(user: str, host: str) -> str:
    return f"{user}@{host}" if user else host
