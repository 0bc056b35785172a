"""The names of remote sessions, by workspace.

Such a name must not go local unasked, nor may a run that names no session in its workspace.
"""

from pathlib import Path

import msgspec

from ttyhelm.api.advice import step
from ttyhelm.api.errors import BadConfig
from ttyhelm.journal.storage import replace_private


class Stored(msgspec.Struct):
    """The contents of the file of remote names."""

    format: int = 1
    workspaces: dict[str, list[str]] = {}
    stopped: set[str] = set()  # they no longer hold a workspace back, and outlast their journals
    taken: set[str] = set()  # of those, an agent's default sessions that somebody else stopped


class RemoteRecord:
    """The names that remote sessions have had, kept on disk so that none turns local by accident."""

    def __init__(self, path: Path) -> None:
        self._path = path

    def names(self, workspace: str) -> list[str]:
        return self._load().workspaces.get(workspace, [])

    def all_names(self) -> set[str]:
        return {name for names in self._load().workspaces.values() for name in names}

    def was_stopped(self, name: str) -> bool:
        return name in self._load().stopped

    def was_taken(self, name: str) -> bool:
        return name in self._load().taken

    def add(self, workspace: str, name: str) -> None:
        stored = self._load()
        if name not in (names := stored.workspaces.setdefault(workspace, [])):
            names.append(name)
            stored.stopped.discard(name)
            stored.taken.discard(name)
            replace_private(self._path, msgspec.json.encode(stored))

    def mark_stopped(self, name: str, *, taken: bool) -> None:
        if name in self.all_names():
            self._remove(name, stopped=True, taken=taken)

    def forget(self, name: str) -> None:
        if name in self.all_names() or self.was_stopped(name):
            self._remove(name, stopped=False)

    def _remove(self, name: str, *, stopped: bool, taken: bool = False) -> None:
        stored = self._load()
        kept = {place: [each for each in names if each != name] for place, names in stored.workspaces.items()}
        stored.workspaces = {place: names for place, names in kept.items() if names}
        stored.stopped = stored.stopped | {name} if stopped else stored.stopped - {name}
        stored.taken = stored.taken | {name} if taken else stored.taken - {name}
        replace_private(self._path, msgspec.json.encode(stored))

    def _load(self) -> Stored:
        try:
            return msgspec.json.decode(self._path.read_bytes(), type=Stored)
        except FileNotFoundError:
            return Stored()
        except msgspec.DecodeError:
            raise BadConfig(
                f"{self._path} is damaged", "delete it, and name sessions with " + step("option_session")
            ) from None
