"""What is on the far side."""

import asyncio
import posixpath
import re
import stat
from typing import NamedTuple

from ttyhelm.api.errors import BadRequest
from ttyhelm.api.files import FileEntry, FileType, check_not_contents, needs_recursive, not_regular
from ttyhelm.files.far_side import FarSide, not_understood
from ttyhelm.files.frames import path_word

_SEARCH_S = 270.0
# No name holds two slashes, so they can end one that holds anything else.
_RECORD = re.compile(r"([0-9a-fA-F]{1,6}) (\d{1,18}) (-?\d{1,11}) ([^\0]+)")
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


async def survey(far: FarSide, source: str, *, recursive: bool) -> list[Found]:
    """Each directory comes before what it holds. Links are followed, as scp does."""
    doing, word = f"read {source}", path_word(source)
    directory, _, records = (await far.ask(doing, "survey", word)).partition("\0")
    if len(entries := parse_records(records)) != 1:
        raise not_understood()
    check_not_contents(source)
    name = posixpath.basename(source.rstrip("/"))
    if entries[0].type == "directory":
        if not recursive:
            raise needs_recursive(source)
        far.require("find")
        if name in ("", ".", "..") or (name.startswith("~") and name == source.rstrip("/")):
            name = posixpath.basename(directory) or "root"
        answer = await far.ask(doing, "survey", word, "deep", work_s=_SEARCH_S, in_full=True)
        return await asyncio.to_thread(_tree, directory, name, entries[0], answer.partition("\0")[2])
    return _tree(directory, name, entries[0], "")


def _tree(directory: str, name: str, top: FileEntry, records: str) -> list[Found]:
    inner = [each for each in parse_records(records) if each.name != "."]
    entries = [top, *sorted(inner, key=lambda entry: entry.name.split("/"))]
    found: list[Found] = []
    for entry in entries:
        relative = entry.name.removeprefix("./")
        entry.name = f"{name}/{relative}" if found else name
        found.append(Found(f"{directory.rstrip('/')}/{relative}", entry))
        if entry.type not in ("file", "directory"):
            raise not_regular(found[-1].path)
    return found
