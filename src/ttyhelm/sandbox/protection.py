"""What stays read-only inside the workspace, because something outside the sandbox would run or obey it."""

import fcntl
import os
import re
import stat
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from itertools import count, takewhile
from pathlib import Path

from ttyhelm.api.errors import Busy
from ttyhelm.sandbox.boundary import Boundary, is_within, outermost, real, route, target_of
from ttyhelm.sandbox.janitor import janitor
from ttyhelm.sandbox.repositories import (
    ANYWHERE,
    GIT_READS,
    MAKE_A_REPOSITORY,
    find_repositories,
    is_bare_repository,
)

AT_THE_ROOT = {
    *(".gitconfig", ".gitmodules", ".githooks", ".husky", ".pre-commit-config.yaml"),
    *(".bashrc", ".bash_profile", ".bash_login", ".bash_logout", ".profile", ".envrc"),
    *(".zshrc", ".zshenv", ".zprofile", ".zlogin", ".ripgreprc", ".gdbinit"),
    *(".vscode", ".idea", ".devcontainer", ".mcp.json", ".claude", ".codex", ".gemini", ".cursor", ".agents"),
}
_GIT_POINTERS = re.compile(r'(?im)^\s*(hooksPath|fsmonitor|path)\s*=\s*"?([^"\n#;]*[^"\s#;])')
_OUR_CODE = Path(__file__).parent.parent

Inode = tuple[int, int]


class Protection:
    """The protected paths of a workspace as it is now."""

    def __init__(self, boundary: Boundary) -> None:
        self._boundary = boundary
        self._workspace = workspace = boundary.workspace
        self._paths: set[Path] = set()
        self._shared: set[Inode] = set()
        home = Path.home()
        for name in ANYWHERE | AT_THE_ROOT:
            self._protect(workspace / name)
            if os.path.lexists(f"{home}/{name}"):  # it may be a link into a repository of dotfiles
                self._protect(home / name)
        for name in "config.toml", "policy.toml":
            self._protect(boundary.home.config / name)
        for path in find_repositories(boundary):
            self._protect(path)
        for path in boundary.home.config, boundary.home.state, Path(sys.prefix), _OUR_CODE:
            self._protect(path, look_inside=False)
        if self._shared:
            self._paths.update(path for path in files_under(workspace) if inode_of(path) in self._shared)
        self.paths = outermost([*self._paths])
        self._links = {path: target for path in self.paths if (target := target_of(path))}
        self._absent = {path for path in self.paths if not os.path.lexists(path)}

    def add(self, paths: Iterable[Path]) -> None:
        """Makes these read-only too. They must exist, and be no links."""
        self.paths = outermost([*self.paths, *paths])

    def covers(self, path: Path) -> bool:
        names = {name.casefold() for name in path.relative_to(self._workspace).parts}
        is_listed = any(is_within(path, each) for each in self.paths)
        return is_listed or bool(names & ANYWHERE) or _would_make_a_repository(path)

    def present(self) -> list[Path]:
        """What a mount can cover: no link, and nothing that is absent."""
        return [path for path in self.paths if path not in self._links and path not in self._absent]

    def parents(self) -> list[Path]:
        """Renaming one of these would carry a protected path off, and free its name."""
        above = {each for path in (*self.paths, *self._boundary.private) for each in self._way_to(path)}
        return sorted(filter(os.path.isdir, above))

    def restore(self) -> list[str]:
        """Undoes what no mount can prevent. It only renames: a person may have made the file meanwhile."""
        made = {self._first_link_in(path) for path in self._absent}
        marks = (path for path in find_repositories(self._boundary) if path.name not in GIT_READS)
        made |= {path for path in marks if self._paths.isdisjoint([path, *path.parents])}
        changed = {path for path, target in self._links.items() if target_of(path) != target}
        said = [self._set_aside(path) for path in outermost([*made, *changed]) if os.path.lexists(path)]
        for path in changed:
            path.symlink_to(self._links[path])
            said.append(
                f"sandbox: the link {path.relative_to(self._workspace)} is read-only, and was put back"
            )
        return said

    def _protect(self, path: Path, *, look_inside: bool = True) -> None:
        *links, end = route(path, self._workspace)
        self._paths.update(filter(self._is_inside, links))
        if end in self._paths:
            return
        is_inside = self._is_inside(end)
        if is_inside:
            self._paths.add(end)
        with suppress(OSError):
            found = end.lstat()
            if stat.S_ISREG(found.st_mode) and found.st_nlink > 1:
                self._shared.add((found.st_dev, found.st_ino))
            elif stat.S_ISDIR(found.st_mode) and is_inside and look_inside:
                for each in _ways_out(end):
                    self._protect(each)

    def _is_inside(self, path: Path) -> bool:
        return str(path).startswith(f"{self._workspace}/")

    def _way_to(self, path: Path) -> list[Path]:
        """The directories between the workspace and a path, from the top."""
        is_deep = len(path.parts) > len(self._workspace.parts) + 1
        return [*takewhile(self._is_inside, path.parents)][::-1] if is_deep else []

    def _first_link_in(self, path: Path) -> Path:
        """A new link on the way to a path could lead the renaming out of the workspace."""
        return next(filter(target_of, self._way_to(path)), path)

    def _set_aside(self, path: Path) -> str:
        names = (path.with_name(f"{path.name}.blocked{number or ''}") for number in count())
        free = next(each for each in names if not os.path.lexists(each))
        name = path.relative_to(self._workspace)
        try:
            if not os.access(path.parent, os.W_OK | os.X_OK):
                path.parent.chmod(path.parent.stat().st_mode | stat.S_IRWXU)
            path.rename(free)
        except OSError as error:
            return f"sandbox: {name} may not be made, and could not be renamed ({error.strerror}): remove it"
        return f"sandbox: {name} may not be made, so it was renamed to {free.name}"


@contextmanager
def protecting(boundary: Boundary, notices: list[str]) -> Iterator[Protection]:
    """Protects the workspace for one command, then restores it and adds to `notices` what that took.

    What is read at any moment can't wait until then, so it gets an empty stand-in.
    """
    workspace, stand_ins = boundary.workspace, []
    with _alone_in(workspace) as lock, janitor(lock) as if_killed:
        try:
            for path in *(workspace / name for name in ANYWHERE), real(boundary.home.config):
                if workspace in path.parents:
                    with suppress(OSError):
                        path.mkdir()
                        stand_ins.append(path)
            if_killed(partial(_remove_stand_ins, stand_ins))
            protection = Protection(boundary)
            if_killed(protection.restore)
            try:
                yield protection
            finally:
                notices += protection.restore()
        finally:
            _remove_stand_ins(stand_ins)


def _remove_stand_ins(paths: list[Path]) -> None:
    for path in paths:
        with suppress(OSError):  # a person has put something in it
            path.rmdir()


@contextmanager
def _alone_in(workspace: Path) -> Iterator[int]:
    """A second command could swap a path under this one's mounts, or lose its own with our stand-ins."""
    directory = os.open(workspace, os.O_RDONLY)
    try:
        try:
            fcntl.flock(directory, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise Busy(
                "another command is writing in this workspace", "try again when it has ended"
            ) from None
        yield directory
    finally:
        os.close(directory)


def inode_of(path: Path) -> Inode | None:
    with suppress(OSError):
        found = path.lstat()
        return found.st_dev, found.st_ino
    return None


def is_private_file(boundary: Boundary, found: os.stat_result) -> bool:
    """Whether a file is one of our state's, under another name."""
    inodes = (inode_of(path) for each in boundary.private for path in files_under(each))
    return found.st_nlink > 1 and (found.st_dev, found.st_ino) in inodes


def files_under(top: Path) -> Iterator[Path]:
    return (Path(directory, name) for directory, _, names in os.walk(top) for name in names)


def _entries(directory: Path) -> list[os.DirEntry[str]]:
    with suppress(OSError), os.scandir(directory) as entries:
        return list(entries)
    return []


def _would_make_a_repository(path: Path) -> bool:
    """With this path added, in any directory on the way to it."""
    return any(
        each.name in MAKE_A_REPOSITORY
        and not os.path.lexists(each)
        and is_bare_repository({each.name, *(entry.name for entry in _entries(each.parent))})
        for each in (path, *path.parents)
    )


def _ways_out(directory: Path) -> Iterator[Path]:
    """What a protected directory holds or names, since any of it may be a link to a writable file."""
    if directory.name != ".git":
        # Coding agents keep whole checkouts in `worktrees`.
        yield from (Path(entry) for entry in _entries(directory) if entry.name != "worktrees")
        return
    yield from (directory / name for name in GIT_READS)
    with suppress(OSError, ValueError):
        if (config := directory / "config").is_file():
            for key, value in _GIT_POINTERS.findall(config.read_text(errors="replace")):
                if value not in ("true", "false") and "\0" not in value:
                    yield (directory if key.lower() == "path" else directory.parent) / value
