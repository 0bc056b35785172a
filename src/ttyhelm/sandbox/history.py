"""Finds the secret files that git has stored, in commits or in the index, and keeps what it has learnt."""

import io
import os
import subprocess
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from tempfile import TemporaryFile
from typing import NamedTuple

from ttyhelm.sandbox.base import Launch, Sandbox
from ttyhelm.sandbox.credentials import Version, is_secret, may_be_secret

_TICK_S = 0.05
_FILE_MODES = ("100644", "100755")


class Unreadable(Exception):
    """git failed, so what it has stored is not known."""


class Git(NamedTuple):
    """Asks git about one repository. It runs in the sandbox, since a repository's settings can run code."""

    sandbox: Sandbox
    launch: Launch
    options: Sequence[str]  # those that choose the repository, such as `-C`
    tick: Callable[[], None]  # it may raise, to end the wait

    def run(self, *args: str, given: Iterable[str] = (), end: str = "\n") -> bytes:
        argv = ["git", *self.options, *args]
        launch = replace(self.launch, argv=argv, project_path=(), hidden=(), writes=False, network=False)
        with TemporaryFile() as stdin:
            stdin.writelines(os.fsencode(each + end) for each in given)
            stdin.seek(0)
            with self.sandbox.start(launch, None, stdin) as process:
                while True:
                    try:
                        output, errors = process.communicate(timeout=_TICK_S)
                        break
                    except subprocess.TimeoutExpired:
                        self.tick()
        if process.returncode:
            raise Unreadable(errors.decode(errors="replace").strip().rpartition("\n")[2])
        return output

    def fields(self, *args: str, given: Iterable[str] = (), end: str = "\n") -> list[str]:
        """The output of a command that has `-z`."""
        return os.fsdecode(self.run(*args, given=given, end=end)).split("\0")[:-1]

    def objects(self, names: Iterable[str]) -> dict[str, str]:
        """The type of each object that these names lead to, through any tag, by its id."""

        def resolve(names: Iterable[str]) -> dict[str, str]:
            lines = self.run("cat-file", "--batch-check=%(objectname) %(objecttype)", given=names)
            pairs = (line.rpartition(" ") for line in os.fsdecode(lines).split("\n"))
            return {name: kind for name, _, kind in pairs if kind in ("blob", "tree", "commit", "tag")}

        found = resolve(names) if (names := list(names)) else {}
        tags = [f"{name}^{{}}" for name, kind in found.items() if kind == "tag"]
        return found | (resolve(tags) if tags else {})

    def files_in(self, tree: str) -> Iterator[tuple[str, str]]:
        """The blob and the path of each."""
        for line in self.fields("ls-tree", "-r", "-z", "--full-tree", tree):
            facts, _, path = line.partition("\t")
            yield facts.split()[2], path


@dataclass
class History:
    """What is known of one repository. Each commit is read once."""

    top: Path
    blobs: set[str] = field(default_factory=set)  # all that have had a name
    _commits: set[str] = field(default_factory=set)
    _suspects: set[tuple[str, str]] = field(default_factory=set)  # blob and path
    _texts: dict[str, str] = field(default_factory=dict)

    def secrets(self, git: Git, commits: Iterable[str]) -> set[Version]:
        """Those in the index, and behind any ref, any reflog or these `commits`. `git` runs at the top."""
        reachable = git.run("rev-list", "--all", "--reflog", "--stdin", given=commits).decode().split()
        new = [each for each in reachable if each not in self._commits]
        for mode, blob, path in (*_staged(git), *_introduced(git, new)):
            self.blobs.add(blob)
            if mode in _FILE_MODES and may_be_secret(path):
                self._suspects.add((blob, path))
        self._commits.update(new)
        self._texts |= _texts(git, {blob for blob, _ in self._suspects} - self._texts.keys())
        versions = (
            Version(self.top, Path(path), blob, self._texts.get(blob, f"unfetched {blob}"))
            for blob, path in self._suspects
        )
        return {each for each in versions if each.text.strip() and is_secret(each.name, each.text)}


def _staged(git: Git) -> Iterator[tuple[str, str, str]]:
    for line in git.fields("ls-files", "--stage", "-z"):
        facts, _, path = line.partition("\t")
        mode, blob, _ = facts.split()
        yield mode, blob, path


def _introduced(git: Git, commits: Sequence[str]) -> Iterator[tuple[str, str, str]]:
    """The mode, the blob and the path of each file that a commit has and none of its parents."""
    options = "--stdin", "-r", "-z", "-c", "--raw", "--root", "--no-commit-id", "--no-renames", "--no-abbrev"
    fields = git.fields("diff-tree", *options, given=commits) if commits else []
    for change, path in zip(fields[::2], fields[1::2], strict=True):
        facts = change.split()  # a mode for each parent and for the result, as many blobs, and a status
        yield facts[len(facts) // 2 - 1], facts[-2], path


def _texts(git: Git, blobs: set[str]) -> dict[str, str]:
    """Of those that are there. A partial clone lacks some, and cat-file would die trying to fetch them."""
    options = "--objects", "--missing=allow-any", "--ignore-missing", "--stdin"
    present = git.run("rev-list", *options, given=blobs).decode().split() if blobs else []
    output, texts = io.BytesIO(git.run("cat-file", "--batch", given=present) if present else b""), {}
    while header := output.readline().split():
        texts[header[0].decode()] = output.read(int(header[2]) + 1)[:-1].decode(errors="replace")
    return texts
