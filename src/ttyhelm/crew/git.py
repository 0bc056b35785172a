"""Runs git in a member's checkout. All of it blocks, so the daemon calls it through `off_loop`."""

import asyncio
import os
import subprocess
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import IO, TypeVar

import msgspec

from ttyhelm.api.errors import StorageFailed
from ttyhelm.paths import workspace_of

Outcome = TypeVar("Outcome")

TIMEOUT_S = 20.0

# They find git and the user's own ignore rules. GIT_DIR and its like would point at another checkout.
_VARIABLES = ("HOME", "PATH", "XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL", "GIT_CONFIG_NOSYSTEM")
# No hook runs, and a split index would leave its shared half in the repository.
_SETTINGS = ("core.hooksPath=/dev/null", "core.fsmonitor=", "core.splitIndex=false", "core.quotePath=false")
_THREADS = ThreadPoolExecutor(thread_name_prefix="git")  # a slow checkout must not take the journals' threads


async def off_loop(work: Callable[..., Outcome], *args: object) -> Outcome:
    try:
        return await asyncio.get_running_loop().run_in_executor(_THREADS, work, *args)
    except OSError as error:
        raise StorageFailed(
            f"{error.filename}: {error.strerror}", "check that it is there, and has room"
        ) from None


class Checkout(msgspec.Struct, frozen=True):
    """A working tree. Its git directory is fixed when it is found, as a member can rewrite a `.git` file."""

    root: str
    git_dir: str
    env: dict[str, str]

    @classmethod
    def around(cls, directory: Path, env: Mapping[str, str]) -> "Checkout | None":
        root = workspace_of(directory)
        if not (git_dir := _git_dir(root)):
            return None
        kept = {name: env[name] for name in _VARIABLES if name in env}
        kept["PATH"] = os.pathsep.join(
            filter(os.path.isabs, [*os.get_exec_path(kept), *os.get_exec_path({})])
        )
        return cls(str(root), str(git_dir), kept)

    @property
    def common_dir(self) -> Path:
        """The git directory that all worktrees of the repository share."""
        return _common_dir(Path(self.git_dir))

    def run(
        self,
        *args: str,
        stdin: bytes = b"",
        stdout: IO[bytes] | int = subprocess.PIPE,
        env: Mapping[str, str] | None = None,
        timeout: float = TIMEOUT_S,
    ) -> bytes:
        line = ["git", "--no-optional-locks", *(word for each in _SETTINGS for word in ("-c", each))]
        if not _is_anothers(self.git_dir):  # git applies safe.directory only to one that it finds itself
            line += [f"--git-dir={self.git_dir}", f"--work-tree={self.root}"]
        hint = f"see `git status` in {self.root}"
        try:
            ended = subprocess.run(
                [*line, *args],
                cwd=self.root,
                env={**self.env, **(env or {})},
                input=stdin,
                stdout=stdout,
                stderr=subprocess.PIPE,
                timeout=timeout,
                check=False,
            )
        except subprocess.TimeoutExpired:
            raise StorageFailed(f"git {args[0]} took more than {timeout:.0f} s", hint) from None
        except OSError as error:
            raise StorageFailed(f"git cannot be run: {error.filename}: {error.strerror}", hint) from None
        if ended.returncode:
            said = " ".join(ended.stderr.decode(errors="replace").split())[-300:]
            raise StorageFailed(f"git {args[0]} failed: {said}", hint)
        return ended.stdout or b""

    def ask(self, *args: str, env: Mapping[str, str] | None = None) -> str:
        return self.run(*args, env=env).decode(errors="surrogateescape").strip()

    def find(self, *args: str) -> str | None:
        """The answer to a question that git fails for if there is none."""
        with suppress(StorageFailed):
            return self.ask(*args)
        return None


def repository_of(workspace: str) -> str:
    """What all worktrees of one repository have in common. Any other directory stands for itself."""
    git_dir = _git_dir(Path(workspace))
    return str(_common_dir(git_dir)) if git_dir else workspace


def _is_anothers(path: str) -> bool:
    with suppress(OSError):
        return Path(path).stat().st_uid != os.geteuid()
    return False


def _git_dir(root: Path) -> Path | None:
    if os.path.isdir(marker := root / ".git"):  # noqa: PTH112  (it never raises)
        return marker.resolve() if _line_of(marker / "HEAD") else None
    if not (named := _line_of(marker).removeprefix("gitdir: ")):
        return None
    git_dir = (root / named).resolve()
    # Anybody can write such a file, so the repository must know the worktree. A submodule has no way back.
    back = _line_of(git_dir / "gitdir")
    is_known = (git_dir / back).resolve() == marker.resolve() if back else git_dir.name != ".git"
    return git_dir if is_known and _line_of(git_dir / "HEAD") else None


def _common_dir(git_dir: Path) -> Path:
    return git_dir.parents[1] if _line_of(git_dir / "commondir") else git_dir


def _line_of(path: Path) -> str:
    with suppress(OSError, ValueError):
        if path.is_file():
            with path.open("rb") as file:
                return os.fsdecode(file.readline(4096).rstrip(b"\r\n").partition(b"\0")[0])
    return ""
