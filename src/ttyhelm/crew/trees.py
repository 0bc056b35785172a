"""Records a checkout's files as git trees, and compares two of them.

The index is a copy and new objects go into a directory of ours, so the repository is only read, and a
member's own git commands never meet a lock.
"""

import hashlib
import os
import shutil
import stat
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ttyhelm.api.errors import TooLarge
from ttyhelm.crew.git import Checkout

MAX_DIFF_BYTES = 2 << 20
MAX_FILE_BYTES = 2 << 20
MAX_UNCOMMITTED = 10_000


class Patch(NamedTuple):
    """A unified diff, and whether it was cut at `MAX_DIFF_BYTES`."""

    data: bytes
    truncated: bool


class Trees:
    """The states of one checkout, kept in `directory`."""

    def __init__(self, checkout: Checkout, directory: Path) -> None:
        self._checkout, self._directory = checkout, directory

    def record(self) -> str:
        """The id of a tree with all files that git does not ignore, as they are now."""
        git, root = self._checkout, Path(self._checkout.root)
        (self._directory / "info").mkdir(mode=0o700, parents=True, exist_ok=True)
        if not (alternates := self._directory / "info/alternates").exists():
            alternates.write_bytes(bytes(git.common_dir / "objects") + b"\n")
        with tempfile.TemporaryDirectory(dir=self._directory) as scratch:
            env = self._env | {"GIT_INDEX_FILE": f"{scratch}/index"}
            with suppress(FileNotFoundError):  # with its time, by which git knows which entries to distrust
                shutil.copy2(Path(git.git_dir, "index"), env["GIT_INDEX_FILE"])
            listed = git.run("ls-files", "-z", "--modified", "--others", "--exclude-standard", env=env)
            names = sorted({*listed.split(b"\0")} - {b""})
            if len(names) > MAX_UNCOMMITTED:
                message = f"more than {MAX_UNCOMMITTED} files are neither staged nor ignored"
                raise TooLarge(message, "add what is generated to .gitignore")
            stand_ins = {name: text for name in names if (text := _stand_in(root / os.fsdecode(name)))}
            if copied := b"".join(name + b"\0" for name in names if name not in stand_ins):
                git.run(
                    "update-index", "--add", "--remove", "--replace", "-z", "--stdin", stdin=copied, env=env
                )
            if stand_ins:
                self._add_texts(stand_ins, scratch, env)
            if (root / ".gitmodules").exists():
                self._mark_submodules(env)
            return git.ask("write-tree", "--missing-ok", env=env)

    def changed(
        self, before: str, after: str, paths: Sequence[str] = (), without: Sequence[str] = ()
    ) -> list[str]:
        """The files that differ, from the checkout's root. A renamed one is there under both names."""
        if before == after:
            return []
        line = ["diff-tree", "-r", "-z", "--name-only", "--no-renames", before, after]
        names = self._checkout.run(*line, *_specs(paths, without), env=self._env).split(b"\0")
        return [name.decode(errors="backslashreplace") for name in names if name]

    def patch(self, before: str, after: str, paths: Sequence[str] = (), without: Sequence[str] = ()) -> Patch:
        with tempfile.TemporaryFile(dir=self._directory) as output:
            line = ["diff-tree", "-r", "--patch", "--find-renames", before, after]
            self._checkout.run(*line, *_specs(paths, without), stdout=output, env=self._env)
            output.seek(0)
            data = output.read(MAX_DIFF_BYTES + 1)
        is_cut = len(data) > MAX_DIFF_BYTES
        return Patch(data[: data.rfind(b"\n", 0, MAX_DIFF_BYTES) + 1] if is_cut else data, is_cut)

    @property
    def _env(self) -> dict[str, str]:
        return {"GIT_OBJECT_DIRECTORY": str(self._directory)}

    def _mark_submodules(self, env: dict[str, str]) -> None:
        """Gives a submodule with uncommitted changes the id of its files' tree, not of its commit."""
        git = self._checkout
        for entry in git.run("ls-files", "-z", "--stage", env=env).split(b"\0"):
            if not entry.startswith(b"160000 "):
                continue
            name = os.fsdecode(entry.partition(b"\t")[2])
            inner = Checkout.around(Path(git.root, name), git.env)
            # Git runs programs that a repository's config names, and a member may have written any other's.
            if inner and Path(inner.git_dir).is_relative_to(Path(git.git_dir, "modules")):
                tree = Trees(inner, self._directory / hashlib.sha256(os.fsencode(name)).hexdigest()).record()
                if tree != inner.find("rev-parse", "HEAD^{tree}"):
                    git.run("update-index", "--cacheinfo", "160000", tree, name, env=env)

    def _add_texts(self, texts: dict[bytes, bytes], scratch: str, env: dict[str, str]) -> None:
        files = [Path(scratch, str(number)) for number in range(len(texts))]
        for file, text in zip(files, texts.values(), strict=True):
            file.write_bytes(text)
        line = ["hash-object", "-w", "--no-filters", "--stdin-paths"]
        blobs = self._checkout.run(*line, stdin=b"\n".join(map(bytes, files)), env=env).split()
        entries = b"".join(b"100644 %s\t%s\0" % each for each in zip(blobs, texts, strict=True))
        self._checkout.run("update-index", "-z", "--index-info", stdin=entries, env=env)


def _specs(paths: Sequence[str], without: Sequence[str]) -> list[str]:
    return [
        "--",
        *(f":(literal){each}" for each in paths),
        *(f":(literal,exclude){each}" for each in without),
    ]


def _stand_in(path: Path) -> bytes | None:
    """What is recorded for a file that is large or unreadable. Its NUL makes it binary to git."""
    with suppress(OSError):
        found = path.lstat()
        if stat.S_ISREG(found.st_mode) and (found.st_size > MAX_FILE_BYTES or not os.access(path, os.R_OK)):
            return b"\0%d %d" % (found.st_size, found.st_mtime_ns)
    return None
