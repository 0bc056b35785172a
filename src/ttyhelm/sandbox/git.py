"""Lets git work in a repository that tracks a secret file, without printing what the file holds."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from ttyhelm.sandbox.base import Launch
from ttyhelm.sandbox.boundary import real

# Given `--no-index` or a path outside, `git diff` reads any file. The others print a binary file too.
_MAY_PRINT_ANY_FILE = re.compile(r"--(no-i|te|bi).*|-[A-Za-z]*a.*|/.*|(.*/)?\.\.(/.*)?", re.S)


@contextmanager
def discreet(launch: Launch) -> Iterator[Launch]:
    """If it runs git, that takes the hidden files for binary, and so do their earlier versions."""
    if launch.argv[0] != "git" or not launch.hidden:
        yield launch
        return
    with TemporaryDirectory(prefix="ttyhelm-git-") as name:
        (config := real(Path(name))).joinpath("git").mkdir()
        (config / "git/attributes").write_bytes(b"".join(each + b" -diff\n" for each in _patterns(launch)))
        toolchains = replace(
            launch.toolchains,
            readable=[*launch.toolchains.readable, config],
            variables=launch.toolchains.variables | {"XDG_CONFIG_HOME": str(config)},
        )
        # To compare a file, git must open it, and it gives up if it cannot.
        yield replace(launch, toolchains=toolchains, hidden=[] if _only_compares(launch) else launch.hidden)


def _patterns(launch: Launch) -> Iterator[bytes]:
    """Each hidden file, from the top of each repository that it is in."""
    for path in launch.hidden:
        for top in path.parents:
            if top.is_relative_to(launch.boundary.workspace) and os.path.lexists(top / ".git"):
                yield b"/" + re.sub(rb"[^\w./-]", b"?", bytes(path.relative_to(top)))


def _only_compares(launch: Launch) -> bool:
    verb, *args = [each for each in launch.argv[1:] if each != "--no-pager"] or [""]
    is_safe = not launch.writes and not any(map(_MAY_PRINT_ANY_FILE.fullmatch, args))
    return verb in ("diff", "status") and is_safe and (launch.boundary.workspace / ".git").exists()
