"""A snapshot of a pane, and where its composer is: the place in which a message is written."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from ttyhelm.crew.roster import Member
from ttyhelm.terminal.cells import Cell
from ttyhelm.terminal.screen import Screen

PROMPT = r"^[ │┃]*(?:(?:[\w.@~/:()\[\]-]*|\w+ )(?:>{1,3}|[❯›»$λ])|(?i:you|user|prompt|input|message):)(?: |$)"

_AT_PROMPT = re.compile(PROMPT + r"(?P<draft>.*)\Z", re.MULTILINE)
_BOXED_PROMPT = re.compile(r"^[ ╭┌]*─{3,}[╮┐]?\n[ │┃]*[>❯›](?P<draft>.*?)[│┃]?\n[ ╰└]*─{3,}", re.MULTILINE)
_BOX_ROWS = 6  # a box, and a footer under it
_LAYOUT = re.compile(r"[\s`*─-▟]+")
_TAIL = 24


@dataclass(frozen=True)
class PaneSnapshot:
    """A pane's text, cursor and title at one moment."""

    lines: list[str]
    row: int  # of the cursor
    before_cursor: str
    title: str = ""
    cells: Callable[[int], list[Cell]] = lambda row: []  # costly, and rarely needed

    @classmethod
    def of(cls, screen: Screen) -> "PaneSnapshot":
        return cls(screen.lines(), screen.cursor[1], screen.before_cursor(), screen.title, screen.cells)

    @property
    def text(self) -> str:
        return "\n".join(self.lines).rstrip()

    @property
    def upto_cursor(self) -> str:
        return "\n".join([*self.lines[: self.row], self.before_cursor])


class Composer(NamedTuple):
    """A member's input box: the row where it starts, and the text that is in it."""

    row: int
    draft: str


def find_composer(member: Member, snapshot: PaneSnapshot) -> Composer | None:
    """Finds the composer. Reading only up to the cursor tells a draft from a hint like "Ask anything"."""
    pattern = re.compile(member.composer, re.MULTILINE) if member.composer else _AT_PROMPT
    found = pattern.search(snapshot.upto_cursor)
    if not found and not member.composer:  # some programs draw their own cursor
        boxes = _BOXED_PROMPT.finditer(text := snapshot.text)
        found = next((box for box in boxes if text.count("\n", box.start()) < _BOX_ROWS), None)
    if not found:
        return None
    draft = found.groupdict().get("draft") or ""
    return Composer(found.string.count("\n", 0, found.start()), draft if squeeze(draft) else "")


def shows_draft(member: Member, snapshot: PaneSnapshot, message: str) -> bool:
    if composer := find_composer(member, snapshot):
        return bool(composer.draft)
    # With no rule, the composer's later rows are known only by what they end with.
    ends_with_message = squeeze(snapshot.upto_cursor).endswith(squeeze(message)[-_TAIL:])
    return not member.composer and bool(squeeze(snapshot.before_cursor)) and ends_with_message


def squeeze(text: str) -> str:
    """What is left of a text however it is wrapped, boxed or styled."""
    return _LAYOUT.sub("", text)
