"""Finds a workspace's repositories and notable files: by a walk, then by listing only what has changed."""

import os
import threading
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

from ttyhelm.policy.credentials import is_secret_file
from ttyhelm.sandbox.boundary import Boundary
from ttyhelm.sandbox.watches import Watches

ANYWHERE = {".git", ".ttyhelm"}
GIT_READS = ("config", "config.worktree", "hooks")
MAKE_A_REPOSITORY = ("HEAD", "commondir", "objects", "refs")
VENV_MARK = "pyvenv.cfg"

_one_at_a_time = threading.Lock()


def find_repositories(boundary: Boundary) -> list[Path]:
    """Each of ANYWHERE, and what git would read in a directory that it takes for a bare repository."""
    return _refreshed(boundary)[0]


def find_notable(boundary: Boundary) -> list[Path]:
    """Each VENV_MARK, and whatever by its name may hold secrets."""
    return _refreshed(boundary)[1]


def _refreshed(boundary: Boundary) -> tuple[list[Path], list[Path]]:
    with _one_at_a_time:
        return _survey_of(boundary.workspace, frozenset(map(str, boundary.private)), os.getpid()).refresh()


def is_bare_repository(names: set[str]) -> bool:
    return "HEAD" in names and ("commondir" in names or {"objects", "refs"} <= names)


def _is_a_sign(name: str) -> bool:
    return name.casefold() in ANYWHERE or name in MAKE_A_REPOSITORY or _is_notable(name)


@lru_cache(maxsize=4096)
def _is_notable(name: str) -> bool:
    name = name.casefold()
    return name in (VENV_MARK, ".envrc", ".docker") or name.endswith(".pem") or is_secret_file(name)


@dataclass(slots=True)
class _Directory:
    watch: int | None = None  # without one, it is listed each time
    found: list[Path] = field(default_factory=list)
    notable: list[Path] = field(default_factory=list)
    children: dict[tuple[str, int], "_Directory"] = field(default_factory=dict)  # by path and inode


class _Survey:
    def __init__(self, workspace: Path, private: frozenset[str]) -> None:
        self._workspace = workspace
        self._private = private
        self._watches = Watches(workspace)
        self._top = _Directory()

    def refresh(self) -> tuple[list[Path], list[Path]]:
        top, self._top = self._top, _Directory()  # if this is cut short, the changes that it took are lost
        if not (changes := self._watches.take_changes(_is_a_sign)):
            self._watches, top = Watches(self._workspace), _Directory()
        changed, moved = changes or (set(), set())
        if self._watches.add(str(self._workspace)) != top.watch:  # no parent reports that it was replaced
            top = _Directory()
        found, notable, pending = [], [], [(str(self._workspace), top)]
        while pending:
            path, directory = pending.pop()
            if directory.watch is None or directory.watch in changed:
                self._list(path, directory, moved)
            found += directory.found
            notable += directory.notable
            if directory.children:
                pending += [(path, child) for (path, _), child in directory.children.items()]
        self._top = top
        return found, notable

    def _list(self, path: str, directory: _Directory, moved: set[int]) -> None:
        # The watch comes first, so that no change falls between it and the listing.
        watch = self._watches.add(path) if directory.watch or self._watches.has_room else None
        # After a move, the children's paths may have led elsewhere as they were listed.
        has_stayed = watch is not None and watch == directory.watch and watch not in moved
        known = directory.children if has_stayed else {}
        try:
            entries = list(os.scandir(path))
        except OSError:
            watch, entries = None, []
        directory.watch, directory.found, directory.children = watch, [], {}
        directory.notable = [Path(entry) for entry in entries if _is_notable(entry.name)]
        for entry in entries:
            if entry.name.casefold() in ANYWHERE:
                directory.found.append(Path(entry))
            elif entry.is_dir(follow_symlinks=False) and entry.path not in self._private:
                key = entry.path, entry.inode()
                directory.children[key] = known.get(key) or _Directory()
        if is_bare_repository({entry.name for entry in entries}):
            directory.found += [Path(path, name) for name in ("HEAD", *GIT_READS)]


@lru_cache(maxsize=2)
def _survey_of(workspace: Path, private: frozenset[str], pid: int) -> _Survey:
    """By process too: after a fork, each would take some of the other's events."""
    return _Survey(workspace, private)
