"""Finds a workspace's repositories, notable files and hard links: by a walk, then by listing what changed."""

import os
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import suppress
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
LIBRARIES = {"node_modules", "site-packages"}

_one_at_a_time = threading.Lock()


def find_repositories(boundary: Boundary) -> list[Path]:
    """Each of ANYWHERE, and what git would read in a directory that it takes for a bare repository."""
    return [path for each in _refreshed(boundary, _Names) for path in each.found]


def find_notable(boundary: Boundary) -> list[Path]:
    """Each VENV_MARK, and whatever by its name may hold secrets."""
    return [path for each in _refreshed(boundary, _Names) for path in each.notable]


def find_linked(boundary: Boundary) -> tuple[list[str], list[str]]:
    """The files that have or had several names, and the directories in which that cannot be told."""
    directories = _refreshed(boundary, _Links)
    linked = [path for each in directories for path in each.linked]
    return linked, [path for each in directories for path in each.unlisted]


def _refreshed(boundary: Boundary, kind: Callable[[Path, frozenset[str]], "_Survey"]) -> list["_Directory"]:
    with _one_at_a_time:
        private = frozenset(map(str, boundary.private))
        return _survey_of(kind, boundary.workspace, private, os.getpid()).refresh()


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
    watch: int | None = None
    found: list[Path] = field(default_factory=list)
    notable: list[Path] = field(default_factory=list)
    linked: list[str] = field(default_factory=list)
    unlisted: list[str] = field(default_factory=list)
    file_watches: frozenset[int] = frozenset()
    is_followed: bool = False  # all that matters in it is watched; if not, it is listed each time
    has_finds: bool = False
    children: dict[tuple[str, int], "_Directory"] = field(default_factory=dict)  # by path and inode


class _Survey(ABC):
    """The walk. A subclass says what is sought in each directory."""

    def __init__(self, workspace: Path, private: frozenset[str]) -> None:
        self._workspace = workspace
        self._private = private
        self._watches = Watches(workspace)
        self._top = _Directory()
        self._found: list[_Directory] | None = None  # the last answer, if any change to it would be reported

    @abstractmethod
    def _matters(self, name: str) -> bool:
        """Whether its directory is listed again when a file of this name comes or goes."""

    @abstractmethod
    def _examine(self, path: str, directory: _Directory, entries: list[os.DirEntry[str]] | None) -> bool:
        """Notes what is sought, and tells whether there is any. `entries` is None if it cannot be listed."""

    def refresh(self) -> list[_Directory]:
        """The directories that have something which is sought."""
        top, self._top = self._top, _Directory()  # if this is cut short, the changes that it took are lost
        if not (changes := self._watches.take_changes(self._matters)):
            self._watches, top = Watches(self._workspace), _Directory()
        changed, moved = changes or (set(), set())
        if self._watches.add(str(self._workspace)) != top.watch:  # no parent reports that it was replaced
            top = _Directory()
        if top.watch and not changed and self._found is not None:
            self._top = top
            return self._found
        found, pending, is_followed = [], [(str(self._workspace), top)], True
        while pending:
            path, directory = pending.pop()
            has_changed = directory.watch in changed or not changed.isdisjoint(directory.file_watches)
            if has_changed or not directory.is_followed:
                self._list(path, directory, moved)
            is_followed &= directory.is_followed
            if directory.has_finds:
                found.append(directory)
            if directory.children:
                pending += [(path, child) for (path, _), child in directory.children.items()]
        self._top, self._found = top, found if is_followed else None
        return found

    def _list(self, path: str, directory: _Directory, moved: set[int]) -> None:
        # The watch comes first, so that no change falls between it and the listing.
        watch = self._watches.add(path) if directory.watch or self._watches.has_room else None
        # After a move, the children's paths may have led elsewhere as they were listed.
        has_stayed = watch is not None and watch == directory.watch and watch not in moved
        known = directory.children if has_stayed else {}
        try:
            entries = list(os.scandir(path))
        except OSError:
            watch, entries = None, None
        directory.watch, directory.is_followed, directory.children = watch, watch is not None, {}
        for entry in entries or ():
            is_entered = entry.is_dir(follow_symlinks=False) and entry.name.casefold() not in ANYWHERE
            if is_entered and entry.path not in self._private:
                key = entry.path, entry.inode()
                directory.children[key] = known.get(key) or _Directory()
        directory.has_finds = self._examine(path, directory, entries)


class _Names(_Survey):
    def _matters(self, name: str) -> bool:
        return _is_a_sign(name)

    def _examine(self, path: str, directory: _Directory, entries: list[os.DirEntry[str]] | None) -> bool:
        entries = entries or []
        directory.notable = [Path(entry) for entry in entries if _is_notable(entry.name)]
        directory.found = [Path(entry) for entry in entries if entry.name.casefold() in ANYWHERE]
        if is_bare_repository({entry.name for entry in entries}):
            directory.found += [Path(path, name) for name in ("HEAD", *GIT_READS)]
        return bool(directory.found or directory.notable)


class _Links(_Survey):
    """It watches each file too: a directory is not told when one of its files gets a name elsewhere."""

    def _matters(self, name: str) -> bool:
        return True

    def _examine(self, path: str, directory: _Directory, entries: list[os.DirEntry[str]] | None) -> bool:
        watches: set[int | None] = set()
        directory.linked = []
        is_open = entries is not None and os.access(path, os.X_OK)
        directory.unlisted = [] if is_open else [path]
        for entry in (each for each in entries or () if each.is_file(follow_symlinks=False)):
            with suppress(OSError):
                # A linked file needs no watch. Another is looked at again, lest a change fall between.
                if os.lstat(entry).st_nlink > 1:
                    directory.linked.append(entry.path)
                    continue
                watches.add(watch := self._watches.add_file(entry.path))
                if watch is not None and os.lstat(entry).st_nlink > 1:
                    directory.linked.append(entry.path)
        directory.file_watches = frozenset(filter(None, watches))
        directory.is_followed &= None not in watches
        return bool(directory.linked or directory.unlisted)


@lru_cache(maxsize=4)
def _survey_of(
    kind: Callable[[Path, frozenset[str]], _Survey], workspace: Path, private: frozenset[str], pid: int
) -> _Survey:
    """By process too: after a fork, each would take some of the other's events."""
    return kind(workspace, private)
