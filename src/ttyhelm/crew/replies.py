"""Finds a turn's reply: in what the member's hook wrote, or else on the screen."""

import json
import re
import textwrap
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from ttyhelm.config import Hook
from ttyhelm.crew.roster import Member
from ttyhelm.crew.snapshot import PROMPT, squeeze
from ttyhelm.crew.turns import Turn

HOOKS_VARIABLE = "TTYHELM_HOOKS"

_CONVERSATION = re.compile(r"\w[\w.:-]{0,200}")  # it goes on a command line
_TAIL = 80  # characters enough to tell a message by


class Inbox:
    """The directory in which a member's hook leaves notes of its messages and replies.

    A hook is a line of shell that drops its JSON here, so it works while no daemon runs.
    """

    def __init__(self, directory: Path, hook: Hook | None) -> None:
        self._directory = directory
        self._hook = hook

    def clear(self) -> None:
        for path in self._directory.glob("*"):
            path.unlink(missing_ok=True)

    def heard(self, message: str) -> tuple[bool, str | None]:
        """Whether the member took this very message, and its reply. Codex also reports turns of its own."""
        if not (hook := self._hook):
            return False, None
        notes = self._notes()
        turns = [note.get(hook.turn) for note in notes if _is_about(note.get(hook.message), message)]
        replies = [note.get(hook.reply) for note in notes if note.get(hook.turn) in turns[:1]]
        return bool(turns), next((reply for reply in reversed(replies) if isinstance(reply, str)), None)

    @property
    def has_notes(self) -> bool:
        return any(self._directory.glob("*"))

    def conversation(self, message: str) -> str | None:
        """The member's id for the latest conversation that has this message, or that a person has led.

        Codex makes each title in a conversation of its own, so one note of another message is not enough.
        """
        if not (hook := self._hook) or not hook.conversation:
            return None
        notes = self._notes()
        ids = [note.get(hook.conversation) for note in notes]
        for note, found in reversed(list(zip(notes, ids, strict=True))):
            is_real = ids.count(found) > 1 or _is_about(note.get(hook.message), message)
            if is_real and isinstance(found, str) and _CONVERSATION.fullmatch(found):
                return found
        return None

    def _notes(self) -> list[dict[str, Any]]:
        found = []
        for path in self._directory.glob("*"):
            with suppress(OSError, ValueError):  # it is still being written
                found.append((path.stat().st_mtime_ns, json.loads(path.read_bytes())))
        return [note for _, note in sorted(found, key=lambda each: each[0]) if isinstance(note, dict)]


def _is_about(said: object, message: str) -> bool:
    latest = said[-1] if isinstance(said, list) and said else said
    return isinstance(latest, str) and squeeze(latest) == squeeze(message)


class ScreenReply(NamedTuple):
    text: str
    is_whole: bool  # known to be
    error: str | None = None  # what the member showed in place of an answer


def read_reply(member: Member, turn: Turn, rows: list[str], *, has_scrollback: bool) -> ScreenReply:
    """The reply among the `rows` above the composer."""
    marker = re.compile(member.echo or PROMPT)
    reply, is_whole = _after_message(member, marker, turn, rows, has_scrollback)
    # A human's message may have followed with no pause, and what comes after it is not ours.
    cut = next((number for number, row in enumerate(reply) if turn.shared and marker.match(row)), None)
    return ScreenReply(_tidy(member, reply[:cut]), is_whole and cut is None, _error_in(member, reply[:cut]))


def _error_in(member: Member, rows: list[str]) -> str | None:
    """Looks before the tidying, while the margin still tells the member's own words from the model's."""
    found = re.search(member.error, "\n".join(rows), re.MULTILINE) if member.error else None
    return " ".join((found.groupdict().get("reason") or found[0]).split()) if found else None


def _after_message(
    member: Member, marker: re.Pattern[str], turn: Turn, rows: list[str], has_scrollback: bool
) -> tuple[list[str], bool]:
    message, before = turn.message, turn.before
    if member.echo:
        echoes = (_echo_end(rows, row, marker, message) for row in reversed(range(len(rows))))
        if start := max(next(filter(None, echoes), 0), _cut_echo_end(rows, marker, message)):
            return rows[start:], True
    rows = rows[turn.top :]
    kept = next(
        count for count in range(len(before), -1, -1) if rows[:count] == before[len(before) - count :]
    )
    new, is_anchored = rows[kept:], any(rows[:kept]) or (has_scrollback and not any(before))
    end = next(filter(None, (_echo_end(new, row, marker, message) for row in range(len(new)))), None)
    if not end and is_anchored and new and marker.match(new[0]):  # an echo such as "> [Pasted 120 lines]"
        end = 1
    return new[end:], bool(end) or is_anchored


def _echo_end(rows: list[str], first: int, marker: re.Pattern[str], message: str) -> int | None:
    """The row after the message, if the member shows it from row `first` on."""
    if not marker.match(rows[first]):
        return None
    rest = squeeze(message)
    for row in range(first, len(rows)):
        readings = squeeze(marker.sub("", rows[row], count=1)), squeeze(rows[row])
        if (shown := next((text for text in readings if rest.startswith(text)), None)) is None:
            return None
        if not (rest := rest[len(shown) :]):
            return row + 1
    return None


def _cut_echo_end(rows: list[str], marker: re.Pattern[str], message: str) -> int:
    """The row after the last echo that shows only the end of a long message, else 0."""
    tail, shown, end = squeeze(message)[-_TAIL:], "", 0
    for number, row in enumerate(rows if len(tail) == _TAIL else [], 1):
        shown = shown[-_TAIL:] + squeeze(marker.sub("", row, count=1)) if marker.match(row) else ""
        end = number if shown.endswith(tail) else end
    return end


def _tidy(member: Member, rows: list[str]) -> str:
    text = "\n".join(rows).rstrip()
    if member.noise:  # a bullet gives way to blanks, so that the rows under it stay in line
        text = re.sub(member.noise, _blank, text, flags=re.MULTILINE)
    return textwrap.dedent(text).strip("\n").rstrip()


def _blank(noise: re.Match[str]) -> str:
    return "" if "\n" in noise[0] else " " * len(noise[0])
