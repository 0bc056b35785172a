"""A pane's turns, kept on disk while it lives so that the next daemon can go on with them."""

import logging
from pathlib import Path
from typing import Literal

import msgspec

from ttyhelm.journal.storage import replace_private

log = logging.getLogger(__name__)


class Turn(msgspec.Struct, kw_only=True):
    """One message to a member, and what came of it. It is stored, so a new field needs a default."""

    format: int = 1
    number: int
    message: str
    as_command: bool
    offset: int  # how much output had come when it was typed
    before: list[str]  # the screen above the composer then
    top: int  # and how many rows had scrolled off
    submitted: bool = False
    worked: bool = False
    shared: bool = False  # a human typed during it
    cancelled: bool = False
    finished: bool = False
    failure: str | None = None  # why it failed
    reply: str = ""
    reply_source: Literal["hook", "screen"] | None = None
    incomplete: bool = False


class TurnBook:
    """A pane's turns in order, each saved in a file of its own."""

    def __init__(self, directory: Path) -> None:
        self._directory = directory
        stored = (msgspec.json.decode(path.read_bytes(), type=Turn) for path in directory.glob("*.turn"))
        self.turns = sorted(stored, key=lambda turn: turn.number)

    @property
    def last(self) -> Turn | None:
        return self.turns[-1] if self.turns else None

    @property
    def open(self) -> Turn | None:
        return turn if (turn := self.last) and turn.submitted and not turn.finished else None

    def find(self, number: int) -> Turn | None:
        return next((turn for turn in self.turns if turn.number == number), None)

    def save(self, turn: Turn) -> None:
        if not self.last or turn.number > self.last.number:
            self.turns.append(turn)
        try:
            replace_private(self._directory / f"{turn.number}.turn", msgspec.json.encode(turn))
        except OSError as error:  # the turn goes on; only a restart would lose it
            log.warning("turn %s was not saved in %s: %s", turn.number, self._directory, error)
