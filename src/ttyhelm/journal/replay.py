"""Plays a journal back: into a screen, or as an asciinema recording."""

import codecs
import json
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from typing import Literal, NamedTuple

from ttyhelm.journal.events import Event, Gap, Prompted, Resized, RunTyped, Withheld
from ttyhelm.journal.journal import Journal
from ttyhelm.journal.output import Checkpoint
from ttyhelm.modes import RESET_MODES
from ttyhelm.terminal.queries import QueryFilter
from ttyhelm.terminal.screen import Screen

_PAUSE_S = 2  # days may lie between two sessions of one name
_PROMPT_BYTES = 8192
_BYTES_PER_ROW = 200  # a checkpoint has no scrollback, so enough output must be played again to fill it
_MARKER_CHARACTERS = 200


class Frame(NamedTuple):
    """One moment of a recording. `by_hand` is a person's command, and `prompt` is where they began it."""

    at: float
    kind: Literal["output", "resize", "command", "by_hand", "remark", "prompt"]
    text: str


Edit = Callable[[Iterable[Frame]], Iterable[Frame]]


def rebuild_screen(journal: Journal, scrollback_rows: int) -> Screen:
    """The screen as it last stood, from the last segments alone. Queries were answered when they were new."""
    segments = journal.output.last_segments(scrollback_rows * _BYTES_PER_ROW)
    opening = _opening(journal, segments)
    screen = Screen(opening.cols, opening.rows, scrollback_rows=scrollback_rows)
    screen.feed(opening.repaint)
    for _, item in _timeline(journal, segments):
        if isinstance(item, bytes):
            screen.feed(item)
        elif isinstance(item, Resized):
            screen.resize(item.cols, item.rows)
    return screen


def line_before(journal: Journal, offset: int, size: tuple[int, int]) -> str:
    """The text that stood left of the cursor when the output had reached that offset."""
    with closing(Screen(*size, scrollback_rows=0)) as screen:
        screen.feed(journal.output.read(max(0, offset - _PROMPT_BYTES), offset)[1])
        return screen.before_cursor()


def cast_lines(journals: Sequence[Journal], start: float = 0, edit: Edit = iter) -> Iterator[str]:
    """An asciicast v2 file of sessions, one after another, with a marker at each command.

    What was printed before `start` is left out.
    """
    header, opening = journals[0].header, _opening(journals[0], journals[0].output.segments)
    yield json.dumps(
        {
            "version": 2,
            "width": opening.cols,
            "height": opening.rows,
            "timestamp": int(header.started_at),
            "started_at": header.started_at,  # ours: `timestamp` is too coarse to find a run by
            "title": f"{header.name} ({header.target})",
            "env": {"TERM": "xterm-256color"},
        }
        | ({"idle_time_limit": _PAUSE_S} if journals[1:] else {})
    )
    elapsed = 0.0
    for journal in journals:
        frames = _frames(journal, is_first=journal is journals[0])
        for at, kind, text in edit(each for each in frames if each.at >= start or each.kind == "resize"):
            elapsed = round(max(elapsed, at - header.started_at), 4)  # the clock may have been set back
            if kind in ("command", "by_hand"):
                yield json.dumps([elapsed, "m", text[:_MARKER_CHARACTERS]])
            elif kind != "prompt":
                yield json.dumps([elapsed, {"output": "o", "resize": "r", "remark": "m"}[kind], text])


def _frames(journal: Journal, *, is_first: bool) -> Iterator[Frame]:
    segments, began = list(journal.output.segments), journal.header.started_at
    opening = _opening(journal, segments)
    decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")
    queries = QueryFilter()  # the player's terminal would type its answers at the viewer's prompt
    if not is_first:
        yield Frame(began, "remark", f"the session was started again ({journal.header.target})")
        yield Frame(began, "output", RESET_MODES.decode() + "\r\n")
        yield Frame(began, "resize", f"{opening.cols}x{opening.rows}")
    if segments and segments[0]:
        yield Frame(began, "remark", f"the first {segments[0]} bytes of output were dropped")
        yield Frame(began, "output", decoder.decode(opening.repaint))
    for at, item in _timeline(journal, segments):
        match item:
            case bytes():
                yield Frame(at, "output", decoder.decode(queries.feed(item)))
            case Resized():
                yield Frame(at, "resize", f"{item.cols}x{item.rows}")
            case Prompted():
                yield Frame(at, "prompt", "")
            case RunTyped() if item.real_kind != "internal":
                yield Frame(at, "by_hand" if item.real_kind == "by_hand" else "command", item.command)
            case Gap():
                yield Frame(at, "remark", f"output may be missing: {item.reason}")
            case Withheld():
                yield Frame(at, "remark", f"{item.label}: {item.size} bytes withheld")


def _opening(journal: Journal, segments: list[int]) -> Checkpoint:
    stored = journal.output.checkpoint(segments[0]) if segments else None
    return stored or Checkpoint(journal.header.cols, journal.header.rows, b"")


def _timeline(journal: Journal, segments: list[int]) -> Iterator[tuple[float, bytes | Event]]:
    """Output and events in the order that they happened."""
    first = segments[0] if segments else 0
    events = deque(event for event in journal.events() if event.offset >= first)
    for segment in segments:
        for at, offset, data in journal.output.timed(segment):
            while events and events[0].offset < offset + len(data):
                event = events.popleft()
                if (cut := event.offset - offset) > 0:
                    yield at, data[:cut]
                    offset, data = event.offset, data[cut:]
                yield event.at, event
            yield at, data
    for event in events:
        yield event.at, event
