"""A pane's turns. Their states go in its journal, and their text in files that last only while it lives."""

import logging
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Literal

import msgspec

from ttyhelm.api.errors import StorageFailed
from ttyhelm.api.results import OperationState
from ttyhelm.journal.events import TurnChanged
from ttyhelm.journal.storage import replace_private
from ttyhelm.live.operations import Operation

TURN_MARK = ".t"  # in a turn's id, between its session's id and its number

log = logging.getLogger(__name__)


class Turn(Operation, kw_only=True, eq=False):
    """An operation that is one message to a member. It is stored, so a new field needs a default."""

    format: int = 1
    number: int
    token: str | None = None  # its sender's, by which the same request is known when it comes again
    message: str
    as_command: bool
    offset: int  # how much output had come when it was typed
    before: list[str]  # the screen above the composer then
    top: int  # and how many rows had scrolled off
    entries: int = 0  # and how many lines had been entered in the pane
    entered: bool = False  # Enter may have been pressed: it is stored first
    worked: bool = False
    shared: bool = False  # a human typed during it
    reason: str | None = None  # why it failed, or was withdrawn
    reply: str = ""
    reply_source: Literal["hook", "screen"] | None = None
    incomplete: bool = False
    began_at: float = 0.0  # the two trees were recorded between these times
    ended_at: float | None = None
    tree_before: str | None = None
    tree_after: str | None = None
    changed_files: list[str] | None = None
    changes_unknown: str | None = None  # why git could not tell

    @property
    def submitted(self) -> bool:
        return self.state not in ("submitting", "withdrawn")

    @property
    def cancelled(self) -> bool:
        return self.state in ("cancelling", "killed")

    @property
    def finished(self) -> bool:
        return self.state in ("done", "failed", "killed")


class TurnBook:
    """A pane's turns in order, each saved in a file of its own. `record` writes to the pane's journal."""

    def __init__(self, directory: Path, session_id: str, record: Callable[[TurnChanged], None]) -> None:
        self._directory = directory
        self._session_id = session_id
        self._record = record
        self.turns = sorted(map(self._load, directory.glob("*.turn")), key=lambda turn: turn.number)

    @property
    def last(self) -> Turn | None:
        return self.turns[-1] if self.turns else None

    @property
    def open(self) -> Turn | None:
        return turn if (turn := self.last) and turn.submitted and not turn.finished else None

    def find(self, number: int) -> Turn | None:
        return next((turn for turn in self.turns if turn.number == number), None)

    def sent_with(self, token: str | None) -> Turn | None:
        return next((turn for turn in self.turns if token and turn.token == token), None)

    def begin(self, **fields: Any) -> Turn:
        """Adds a turn that is about to be typed. One that a crash would lose could be submitted twice."""
        number = self.last.number + 1 if self.last else 1
        turn = Turn(id=self._id(number), state="submitting", number=number, **fields)
        self.save(turn, required=True)
        self.turns.append(turn)
        self._journal(turn)
        return turn

    def advance(self, turn: Turn, state: OperationState, reason: str | None = None) -> None:
        if turn.advance(state):
            turn.reason = reason
            self.save(turn)
            self._journal(turn)

    def save(self, turn: Turn, *, required: bool = False) -> None:
        try:
            replace_private(self._directory / f"{turn.number}.turn", msgspec.json.encode(turn))
        except OSError as error:
            if required:
                message = f"the message could not be stored, so it was not submitted: {error.strerror}"
                raise StorageFailed(message, "free some space") from None
            log.warning("turn %s was not saved in %s: %s", turn.number, self._directory, error)

    def catch_up(self, journalled: Mapping[int, TurnChanged]) -> None:
        """Journals the states that only the files have, after a crash or from 0.1.0."""
        for turn in self.turns:
            if turn.number not in journalled or journalled[turn.number].state != turn.state:
                self._journal(turn)

    def _journal(self, turn: Turn) -> None:
        # What follows a colon may be the member's own words, which must go when its output does.
        self._record(TurnChanged(turn.number, turn.state, turn.reason and turn.reason.partition(": ")[0]))

    def _id(self, number: int) -> str:
        return f"{self._session_id}{TURN_MARK}{number}"

    def _load(self, path: Path) -> Turn:
        fields = msgspec.json.decode(path.read_bytes())
        if "state" not in fields:
            fields |= {"state": _state_in_0_1(fields), "reason": fields.get("failure")}
        return msgspec.convert(fields | {"id": self._id(fields["number"])}, Turn)


def _state_in_0_1(flags: dict[str, Any]) -> OperationState:
    if not flags["submitted"]:
        return "withdrawn"
    if flags["cancelled"]:
        return "killed" if flags["finished"] else "cancelling"
    return "failed" if flags.get("failure") else "done" if flags["finished"] else "running"
