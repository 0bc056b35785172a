"""Keeps a command from changing a file outside the workspace through a hard link to it.

No mount tells a file's names apart, so a file that has a name outside must be read-only, or stop being that
file. Installed packages, which uv and pnpm link from their caches by the thousand, get copies: their
directories must stay writable, and nobody relies on those links. Any other link may be meant, and stays.
"""

import os
import secrets
import shutil
import stat
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ttyhelm.sandbox.boundary import Boundary
from ttyhelm.sandbox.repositories import LIBRARIES, find_linked

LARGEST_COPY = 64 << 20
MOST_MOUNTS = 64  # each makes the start of a command slower


class Separation(NamedTuple):
    read_only: list[Path]  # files that are still shared, or directories that hold them
    copied: int


class _Shared(NamedTuple):
    names: list[str]  # in the workspace
    facts: os.stat_result


def separate(boundary: Boundary, protected: Iterable[Path], tick: Callable[[], None]) -> Separation:
    """No other command may be writing meanwhile. `tick` is called between copies, and may raise to cancel."""
    linked, unlisted = find_linked(boundary)
    if not (linked or unlisted):
        return Separation([], 0)
    safe = tuple(f"{each}/" for each in protected)
    shared = [each for each in _shared(linked) if not all(f"{name}/".startswith(safe) for name in each.names)]
    start = len(str(boundary.workspace))

    def is_package_file(name: str) -> bool:
        return not LIBRARIES.isdisjoint(name[start:].split("/")) and not f"{name}/".startswith(safe)

    room = shutil.disk_usage(boundary.workspace).free // 2
    wanted = [
        each
        for each in shared
        if each.facts.st_size <= LARGEST_COPY and all(map(is_package_file, each.names))
    ]
    copied: set[str] = set()
    for each in wanted if sum(each.facts.st_size for each in wanted) < room else ():
        tick()
        with suppress(OSError):
            _replace_by_copy(each)
            copied.update(each.names)
    kept = {name for each in shared for name in each.names} - copied
    kept |= {each for each in unlisted if not f"{each}/".startswith(safe)}
    return Separation(_folded(kept), len(copied))


def _shared(linked: Iterable[str]) -> list[_Shared]:
    """The files that have more names than these."""
    names, facts = defaultdict(list), {}
    for name in linked:
        with suppress(OSError):
            if stat.S_ISREG((found := os.lstat(name)).st_mode):
                names[found.st_dev, found.st_ino].append(name)
                facts[found.st_dev, found.st_ino] = found
    return [_Shared(names[key], each) for key, each in facts.items() if each.st_nlink > len(names[key])]


def _replace_by_copy(file: _Shared) -> None:
    """Its names in the workspace stay links to each other. Its time is kept, since caches go by that."""
    first, *others = map(Path, file.names)
    for path in first, *others:
        draft = path.with_name(f".ttyhelm-{secrets.token_hex(6)}")
        try:
            if path == first:
                shutil.copyfile(path, draft)
                os.chown(draft, file.facts.st_uid, file.facts.st_gid)
                shutil.copystat(path, draft)
            else:
                draft.hardlink_to(first)
            draft.replace(path)
        except BaseException:
            draft.unlink(missing_ok=True)
            raise


def _folded(paths: set[str]) -> list[Path]:
    """At most MOST_MOUNTS paths that cover these. The fullest of the deepest directories go first."""
    while len(paths) > MOST_MOUNTS:
        depth = max(each.count("/") for each in paths)
        deepest = {each: each.rpartition("/")[0] for each in paths if each.count("/") == depth}
        excess, folded = len(paths) - MOST_MOUNTS, set()
        for parent, count in Counter(deepest.values()).most_common():
            if excess > 0:
                folded.add(parent)
                excess -= count - 1
        paths = {each for each in paths if deepest.get(each) not in folded} | folded
    return sorted(map(Path, paths))
