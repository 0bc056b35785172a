"""What is on the far side."""

import asyncio
import posixpath
import re
import stat
from fnmatch import fnmatchcase
from typing import NamedTuple

from ttyhelm.api.errors import BadRequest
from ttyhelm.api.files import (
    FileEntry,
    FileType,
    check_not_contents,
    misnamed,
    needs_recursive,
    not_regular,
    same_name,
)
from ttyhelm.files.far_side import PER_FILE_S, FarSide, not_understood
from ttyhelm.files.frames import path_word

_SEARCH_S = 270.0
# No name holds two slashes, so they can end one that holds anything else.
_RECORD = re.compile(r"([0-9a-fA-F]{1,6}) (\d{1,18}) (-?\d{1,11}) ([^\0]+)")
# fnmatch reads an escaped character and a class otherwise than a shell does. Each matches one byte.
_ONE_BYTE = re.compile(rb"\\.|\[[!^]?\]?(?:\[:\w+:\]|[^]])*\]", re.DOTALL)
_TYPES: dict[int, FileType] = {stat.S_IFREG: "file", stat.S_IFDIR: "directory", stat.S_IFLNK: "symlink"}


class Found(NamedTuple):
    path: str  # absolute
    entry: FileEntry  # named from its source on


def check_path(path: str) -> None:
    if "\0" in path:
        raise BadRequest(f"{path!r} is not a path", "leave out the NUL")


def parse_records(text: str) -> list[FileEntry]:
    entries = []
    for record in text.split("//\n")[:-1]:
        if not (found := _RECORD.fullmatch(record)):
            raise not_understood()
        mode, size, modified_at = int(found[1], 16), int(found[2]), int(found[3])
        kind = _TYPES.get(stat.S_IFMT(mode), "other")
        entries.append(
            FileEntry(name=found[4], type=kind, size=size, mode=stat.S_IMODE(mode), modified_at=modified_at)
        )
    return entries


def parse_record(text: str) -> FileEntry:
    if not (entries := parse_records(text)):
        raise not_understood()
    return entries[0]


async def list_files(far: FarSide, path: str) -> list[FileEntry]:
    far.require("find")
    records = await far.ask(f"list {path}", "list", path_word(path), work_s=_SEARCH_S)
    return await asyncio.to_thread(_listing, records)


def _listing(records: str) -> list[FileEntry]:
    entries = parse_records(records)
    for entry in entries:
        entry.name = posixpath.basename(entry.name)
    return sorted(entries, key=lambda entry: entry.name)


async def match(far: FarSide, pattern: str) -> list[str]:
    """The paths that a glob stands for. One that is a file's own name, or matches none, stands for itself."""
    answer = await far.ask(f"read {pattern}", "match", path_word(pattern), work_s=_SEARCH_S)
    return await asyncio.to_thread(_matches, answer, pattern, far.encoding) or [pattern]


def _matches(answer: str, pattern: str, encoding: str) -> list[str]:
    """A match's name becomes that of a local file, so one that the glob could not have given is refused."""
    last = posixpath.basename(pattern.rstrip("/"))
    wanted, paths = _ONE_BYTE.sub(b"?", last.encode(encoding, "surrogateescape")), []
    for path in answer.split("\0")[:-1]:
        if (name := posixpath.basename(path.rstrip("/"))) in (".", ".."):
            continue
        is_hidden = name.startswith(".") and not last.startswith((".", "\\."))
        if is_hidden or not fnmatchcase(name.encode(encoding, "surrogateescape"), wanted):
            raise misnamed(name, f"{pattern} does not match")
        paths.append(path if path.startswith("./~") else path.removeprefix("./"))
    return paths


async def survey(far: FarSide, sources: list[str], *, recursive: bool) -> list[Found]:
    """Each directory comes before what it holds. Links are followed, as scp does."""
    is_lone = len(sources) == 1
    answer = await far.ask(
        f"read {sources[0] if is_lone else 'a file'}",
        "survey",
        *map(path_word, sources),
        work_s=PER_FILE_S * len(sources),
        in_full=not is_lone,
    )
    records, *directories = answer.split("\0")
    if not len(entries := parse_records(records)) == len(directories) == len(sources):
        raise not_understood()
    found: dict[str, list[Found]] = {}
    directory = ""
    for source, entry, parent in zip(sources, entries, directories, strict=True):
        check_not_contents(source)
        if entry.type != "directory":
            directory, entry.name = parent or directory, posixpath.basename(source)
            tree = _tree(directory, entry.name, entry, "")
        elif recursive:
            tree = await _walk(far, source, entry)
        else:
            raise needs_recursive(source)
        if found.setdefault(tree[0].entry.name, tree) is not tree:
            raise same_name(tree[0].entry.name)
    return [each for tree in found.values() for each in tree]


async def _walk(far: FarSide, source: str, top: FileEntry) -> list[Found]:
    far.require("find")
    answer = await far.ask(f"read {source}", "walk", path_word(source), work_s=_SEARCH_S, in_full=True)
    directory, _, records = answer.partition("\0")
    top.name, name = ".", posixpath.basename(source.rstrip("/"))
    if name in ("", ".", "..") or (name.startswith("~") and name == source.rstrip("/")):
        name = posixpath.basename(directory) or "root"
    return await asyncio.to_thread(_tree, directory, name, top, records)


def _tree(directory: str, name: str, top: FileEntry, records: str) -> list[Found]:
    inner = [each for each in parse_records(records) if each.name != "."]
    entries = [top, *sorted(inner, key=lambda entry: entry.name.split("/"))]
    found: list[Found] = []
    for entry in entries:
        relative = entry.name.removeprefix("./")
        if found and {"", ".", ".."} & {*relative.split("/")}:
            raise misnamed(entry.name)
        entry.name = f"{name}/{relative}" if found else name
        found.append(Found(f"{directory.rstrip('/')}/{relative}", entry))
        if entry.type not in ("file", "directory"):
            raise not_regular(found[-1].path)
    return found
