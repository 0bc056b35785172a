"""Where each member was seated, and with what. It outlasts the pane, so that the member can be resumed."""

import json
import logging
import secrets
import shutil
import time
from contextlib import suppress
from pathlib import Path

import msgspec

from ttyhelm.crew.git import Checkout
from ttyhelm.crew.replies import Inbox
from ttyhelm.crew.trees import Trees
from ttyhelm.crew.turns import TurnBook
from ttyhelm.crew.worktrees import Worktree
from ttyhelm.journal.storage import replace_private

_KEPT = 200

log = logging.getLogger(__name__)


class Placement(msgspec.Struct, kw_only=True, eq=False):
    """One seating of a member. It is stored, so a new field needs a default. It holds no message or reply."""

    format: int = 1
    id: str = msgspec.field(default_factory=lambda: secrets.token_hex(6))
    seated_at: float = msgspec.field(default_factory=time.time)
    name: str
    member: str
    repository: str
    cwd: str
    args: list[str] = []
    checkout: Checkout | None = None
    worktree: Worktree | None = None
    first_tree: str | None = None  # the checkout's files as the member found them
    has_talked: bool = False
    conversation: str | None = None  # the member's own id for it


class Placements:
    """All placements, oldest first. Each has a file, and a directory of trees while its pane is listed."""

    def __init__(self, directory: Path) -> None:
        self._directory = directory
        self.all: list[Placement] = []
        for path in directory.glob("*.json"):
            with suppress(OSError, ValueError, msgspec.ValidationError):
                self.all.append(msgspec.convert(json.loads(path.read_bytes()), Placement))
        self.all.sort(key=lambda each: each.seated_at)

    def latest(self, name: str) -> Placement | None:
        return next((each for each in reversed(self.all) if each.name == name), None)

    def add(self, placement: Placement) -> None:
        self._write(placement)
        self.all.append(placement)

    def save(self, placement: Placement) -> None:
        try:
            if placement in self.all:
                self._write(placement)
        except OSError as error:
            log.warning("the placement of %s was not saved: %s", placement.name, error)

    def note_conversation(self, placement: Placement, book: TurnBook, inbox: Inbox) -> None:
        """Keeps what a resume needs from a pane's turns and notes, which go when it ends."""
        found = inbox.conversation(book.last.message if book.last else "") or placement.conversation
        has_talked = placement.has_talked or inbox.has_notes or any(turn.submitted for turn in book.turns)
        if (found, has_talked) != (placement.conversation, placement.has_talked):
            placement.conversation, placement.has_talked = found, has_talked
            self.save(placement)

    def remove(self, placement: Placement) -> None:
        self.all = [each for each in self.all if each is not placement]
        (self._directory / f"{placement.id}.json").unlink(missing_ok=True)

    def trees(self, placement: Placement) -> Trees | None:
        return Trees(placement.checkout, self._directory / placement.id) if placement.checkout else None

    def drop_trees(self, placement: Placement) -> None:
        """Deletes the copies of uncommitted files. It blocks."""
        shutil.rmtree(self._directory / placement.id, ignore_errors=True)

    def prune(self, listed: list[Placement]) -> None:
        """Deletes the trees of all but the `listed` ones, and forgets the oldest."""
        for placement in [each for each in self.all if each not in listed][:-_KEPT]:
            self.remove(placement)
        for directory in self._directory.glob("*"):
            if directory.is_dir() and directory.name not in {each.id for each in listed}:
                shutil.rmtree(directory, ignore_errors=True)

    def _write(self, placement: Placement) -> None:
        self._directory.mkdir(mode=0o700, exist_ok=True)
        text = json.dumps(msgspec.to_builtins(placement))  # msgspec's own refuses a name that is not UTF-8
        replace_private(self._directory / f"{placement.id}.json", text.encode())
