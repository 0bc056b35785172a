"""Gives a member a branch and a checkout of its own, and removes them only if that loses nothing."""

from collections.abc import Mapping
from contextlib import suppress
from itertools import count
from pathlib import Path

import msgspec

from ttyhelm.api.errors import BadRequest, Error, Exists
from ttyhelm.crew.git import Checkout

_FOLDER = ".worktrees"
_BRANCHES = "ttyhelm/"
_CHECKOUT_S = 600.0


class Worktree(msgspec.Struct, frozen=True):
    """A member's own checkout, and what it was made from."""

    path: str
    branch: str
    source: Checkout
    base_commit: str
    base_branch: str | None  # in full, as refs/heads/main

    @classmethod
    def plan(cls, source: Checkout, name: str) -> "Worktree":
        """Names one that starts at the source's HEAD. An earlier member's work keeps its own names."""
        branches = source.ask(
            "for-each-ref", "--format=%(refname:lstrip=2)", f"refs/heads/{_BRANCHES}"
        ).split()
        if not (commit := source.find("rev-parse", "--verify", "HEAD^{commit}")):
            raise BadRequest(f"{source.root} has no commit for a worktree to start from", "make one first")
        common = source.common_dir
        folder = (common.parent if common.name == ".git" else Path(source.root)) / _FOLDER
        names = (name if number == 1 else f"{name}-{number}" for number in count(1))
        name = next(
            each for each in names if _BRANCHES + each not in branches and not (folder / each).exists()
        )
        return cls(str(folder / name), _BRANCHES + name, source, commit, source.find("symbolic-ref", "HEAD"))

    def create(self, env: Mapping[str, str]) -> None:
        """Checks it out, on its branch if that is still there. A filter such as git-lfs needs `env`."""
        (folder := Path(self.path).parent).mkdir(exist_ok=True)
        with suppress(FileExistsError), (folder / ".gitignore").open("x") as rules:
            rules.write("*\n")
        line = ["-b", self.branch, self.path, self.base_commit]
        if self._tip():
            line = [self.path, self.branch]
        usable = {
            name: value for name, value in env.items() if name != "PATH" and not name.startswith("GIT_")
        }
        self.source.run("worktree", "add", "--quiet", *line, env=usable, timeout=_CHECKOUT_S)

    def restored(self, source: Checkout, env: Mapping[str, str]) -> "Worktree":
        """The same worktree for a member that comes back. If all of it was removed, it starts from HEAD."""
        if Path(self.path).exists():
            found = Checkout.around(Path(self.path), env)
            if not found or found.root != self.path:
                raise Exists(f"{self.path} is no longer a worktree", "move it away, and resume again")
            return self
        again = msgspec.structs.replace(self, source=source)
        if not again._tip():
            again = msgspec.structs.replace(Worktree.plan(source, "any"), path=self.path, branch=self.branch)
        source.find("worktree", "remove", self.path)  # git's own note of one that was deleted by hand
        again.create(env)
        return again

    def fork_point(self, checkout: Checkout) -> str:
        """Where its work parts from the base branch, which it may have merged or been rebased on since."""
        line = ["merge-base", "HEAD", self.base_commit]
        return (self.base_branch and checkout.find(*line, self.base_branch)) or self.base_commit

    def remove(self, checkout: Checkout) -> str | None:
        """Removes it with its branch, or else gives the reason for which it stays."""
        try:
            tip = checkout.ask("rev-parse", "HEAD")
            if reason := self._holds_work(checkout, tip):
                return reason
            self.source.run("worktree", "remove", self.path, timeout=_CHECKOUT_S)  # git checks once more
        except Error as error:
            return error.message
        self.source.find("update-ref", "-d", f"refs/heads/{self.branch}", tip)  # unless it has moved
        return None

    def _tip(self) -> str | None:
        return self.source.find("rev-parse", "--verify", f"refs/heads/{self.branch}")

    def _holds_work(self, checkout: Checkout, tip: str) -> str | None:
        if checkout.find("symbolic-ref", "HEAD") != f"refs/heads/{self.branch}":
            return "it is no longer on that branch"
        line = ["status", "--porcelain", "--ignored", "--untracked-files=normal", "--ignore-submodules=dirty"]
        rows = checkout.run(*line).decode(errors="backslashreplace").splitlines()
        if not all(row.startswith("!!") for row in rows):
            return "it has uncommitted changes"
        merged = [self.base_commit, f"--exclude={_BRANCHES}*", "--branches"]
        if checkout.ask("rev-list", "--max-count=1", tip, "--not", *merged):
            return "it has commits that are not merged"
        if rows:
            return f"it has ignored files, such as {rows[0][3:]}"
        tags = {row[:1] for row in checkout.run("ls-files", "-v", "-z").split(b"\0")}
        return "it has files that git was told not to look at" if tags - {b"H", b""} else None
