"""Which paths are in a model's reach: the workspace, but for our own state."""

import os
import pwd
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from ttyhelm.api.errors import BadRequest, Denied
from ttyhelm.paths import Home, folders_record

_TAKE_NO_PATHS = {"echo", "printf", "tr", "basename", "dirname"}
_DEVICES = {Path("/dev", name) for name in ("null", "zero", "random", "urandom")}
_MAX_LINKS = 40


def check_workspace(workspace: Path) -> None:
    """Refuses `/`, the home directory, and all between them."""
    place = real(workspace)
    if any(each.is_relative_to(place) for each in (Path("/"), *home_directories())):
        raise Denied(
            f"{place} cannot be a workspace: the whole of your home directory would be writable",
            "start from a project's directory, whose git root is below your home directory or outside it",
        )


def home_directories() -> set[Path]:
    homes = {real(Path.home())}
    with suppress(KeyError):  # a container may run as a user without a name
        homes.add(real(Path(pwd.getpwuid(os.getuid()).pw_dir)))
    return homes


def real(path: Path) -> Path:
    """Unlike Path.resolve, it takes a loop of links."""
    return Path(os.path.realpath(path))


def route(path: Path, resolved: Path = Path("/")) -> list[Path]:
    """Each link on the way along a path, then where it ends. The way to `resolved` is known to have none."""
    links: list[Path] = []
    place, ahead, known = "/", list(path.absolute().parts), list(resolved.parts)
    if ahead[: len(known)] == known:
        place, ahead = str(resolved), ahead[len(known) :]
    while ahead:
        step = os.path.normpath(os.path.join(place, ahead.pop(0)))  # noqa: PTH118
        if len(links) < _MAX_LINKS and (target := target_of(step)):
            links.append(Path(step))
            ahead[:0] = target.parts
        else:
            place = step
    return [*links, path if place == str(path) else Path(place)]


def target_of(path: str | Path) -> Path | None:
    try:
        return Path(os.readlink(path))  # noqa: PTH115
    except OSError:
        return None


def is_within(path: Path, place: Path) -> bool:
    """For what is refused, so case is ignored, as macOS does."""
    return f"{path}/".casefold().startswith(f"{place}/".casefold())


def check_text(text: str) -> None:
    with suppress(UnicodeError):
        if b"\0" not in os.fsencode(text):
            return
    raise BadRequest(f"{text[:80]!r} has a NUL or a broken character", "leave that out")


class Boundary:
    def __init__(self, workspace: Path, home: Home, readable: Sequence[str] = ()) -> None:
        check_workspace(workspace)
        self.workspace = real(workspace)
        self.home = home
        # Logins, journals, sockets, and the record that leads an MCP server to its policy.
        kept = [home.state, home.runtime, *filter(Path.exists, [folders_record().parent])]
        self.private = outermost(list(map(real, kept)))
        if any(is_within(self.workspace, each) for each in self.private):
            raise Denied(f"{self.workspace} is in ttyhelm's own state", "start from a project's directory")
        granted = [*(real(Path(each).expanduser()) for each in readable), *_git_directories(self.workspace)]
        self.readable = [each for each in granted if not each.is_relative_to(self.workspace)]

    def inside(self, text: str, directory: Path | None = None) -> Path:
        """Where a path leads, if that is in reach."""
        check_text(text)
        path = _resolve(text, directory or self.workspace)
        if not path.is_relative_to(self.workspace):
            hint = f"give a path under {self.workspace}"
            raise Denied(f"path boundary: {text!r} leads outside the workspace", hint)
        if any(is_within(path, each) for each in self.private):
            raise Denied(f"path boundary: {text!r} is in ttyhelm's own state", "leave it alone")
        return path

    def check_arguments(self, argv: Sequence[str], directory: Path, readable: Sequence[Path]) -> list[Path]:
        """The paths in the workspace that the arguments may name.

        Only a program knows which of its arguments are paths. This guesses, and the sandbox is sure.
        """
        named = []
        for text in (each for word in argv[1:] if argv[0] not in _TAKE_NO_PATHS for each in _paths_in(word)):
            path = _resolve(text, directory)
            is_pattern = text.startswith("/") and not os.path.lexists(Path(*path.parts[:2]))  # /api/v1
            if not (is_pattern or path in _DEVICES or any(map(path.is_relative_to, readable))):
                named.append(self.inside(text, directory))
            if argv[0] == "git" and ":" in text:  # HEAD:.env
                named += (real(each / text.rpartition(":")[2]) for each in (self.workspace, directory))
        return named


def _resolve(text: str, directory: Path) -> Path:
    """Nothing expands `~`, but whoever writes it means the home directory."""
    return real(Path.home() / text[2:] if text.partition("/")[0] == "~" else directory / text)


def outermost(paths: Sequence[Path]) -> list[Path]:
    kept: list[Path] = []
    for path in sorted(paths, key=lambda each: each.parts):  # what is under a path comes right after it
        if not kept or path.parts[: len(kept[-1].parts)] != kept[-1].parts:
            kept.append(path)
    return kept


def _paths_in(word: str) -> Iterator[str]:
    yield word
    if attached := re.fullmatch(r"(?:-*[\w-]+=|-[a-zA-Z]+)([/.~].+)", word, re.S):  # --file=X, if=X, -fX
        yield attached[1]


def _git_directories(workspace: Path) -> list[Path]:
    """Those of a linked worktree or a submodule lie elsewhere, and `git status` needs them."""
    found: list[Path] = []
    with suppress(OSError, ValueError):
        found.append(real(workspace / (workspace / ".git").read_text().removeprefix("gitdir:").strip()))
        found.append(real(found[0] / (found[0] / "commondir").read_text().strip()))
    return [each for each in found if ".git" in each.parts or each.suffix == ".git"]
