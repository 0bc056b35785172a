"""What the model has read and changed, so that it overwrites nothing unseen and a turn can be undone."""

import hashlib
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ttyhelm.api.errors import Error, NotFound, TooLarge
from ttyhelm.diffs import unified_diff
from ttyhelm.sandbox import files
from ttyhelm.sandbox.boundary import Boundary

_MAX_FILE_MB = 16


class Change(NamedTuple):
    before: bytes | None  # None if there was no such file
    after: bytes


class Edits:
    """Those of one conversation, for as long as its process lives."""

    def __init__(self) -> None:
        self.unshown: list[list[str]] = []  # diffs
        self._read: dict[Path, tuple[bytes, int | None]] = {}  # a digest, and the first line not yet seen
        self._turns: list[dict[Path | str, Change | None]] = [{}]  # a session's file has only its name

    def begin_turn(self) -> None:
        if self._turns[-1]:
            self._turns.append({})

    def note_read(self, path: Path, content: bytes, first: int, following: int | None) -> None:
        """The model has seen the lines from `first` until before `following`, or until the end."""
        digest, unseen = self._read.get(path, (b"", 1))
        unseen = unseen if digest == _digest(content) else 1
        if unseen and first <= unseen:
            self._read[path] = _digest(content), following and max(following, unseen)

    def knows(self, path: Path, content: bytes | None) -> bool:
        return not content or self._read.get(path) == (_digest(content), None)

    def write(self, boundary: Boundary, path: Path, change: Change) -> None:
        files.replace(boundary, path, change.after)
        if self.knows(path, change.before):
            self.note_read(path, change.after, 1, None)
        turn = self._turns[-1]
        # If a command or a person changed it in between, an undo goes back no further than that.
        earlier = turn.get(path)
        turn[path] = (
            change._replace(before=earlier.before) if earlier and earlier.after == change.before else change
        )
        self.unshown.append(unified_diff(*((each or b"").decode(errors="replace") for each in change)))

    def note_on_session(self, session: str, path: str, old: str, new: str) -> None:
        """Only the text that the model gave is at hand, so that is shown, and nothing can be restored."""
        self._turns[-1][f"{path} on {session}"] = None
        self.unshown.append([row for row in unified_diff(old, new) if row[0] in " +-"])

    def undo(self, boundary: Boundary) -> list[str]:
        """Takes back the latest turn that made edits, and says what became of each file."""
        self._turns = [turn for turn in self._turns if turn]
        turn = self._turns.pop() if self._turns else {}
        self._turns.append({})
        return [
            _undo(boundary, Path(path), change)
            if change
            else f"kept {path}: only the workspace can be restored"
            for path, change in turn.items()
        ]


def content_of(boundary: Boundary, path: Path) -> bytes | None:
    """None if there is no such file."""
    name = str(path.relative_to(boundary.workspace))
    with suppress(NotFound), files.reading(boundary, name) as file:
        if len(content := file.read((_MAX_FILE_MB << 20) + 1)) > _MAX_FILE_MB << 20:
            raise TooLarge(f"{name!r} has more than {_MAX_FILE_MB} MB", "use a command for it")
        return content
    return None


def _undo(boundary: Boundary, path: Path, change: Change) -> str:
    name = path.relative_to(boundary.workspace)
    try:
        if content_of(boundary, path) != change.after:
            return f"kept {name}, which has changed since"
        if change.before is None:
            files.remove(boundary, path)
            return f"removed {name}"
        files.replace(boundary, path, change.before)
    except Error as error:
        return f"kept {name}: {error.message}"
    return f"restored {name}"


def _digest(content: bytes) -> bytes:
    return hashlib.sha256(content).digest()
