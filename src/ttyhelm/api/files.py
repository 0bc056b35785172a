"""Requests and results about files.

During a transfer the two sides alternate in DATA frames, each a `note` or a `block`:

    Upload    daemon: kept, digest, algorithm, umask    what an earlier try left on the far side
              client: offset, then blocks, then its digests, or at any time `abandon`
              daemon: stored, for each block
    Download  daemon: entries, algorithm      client: kept
              daemon: offset, digest          client: offset, which is 0 if its digest differs
              daemon: blocks, then digest     client: sha256, once the files are in place
"""

import json
import re
from typing import Any, Literal

from ttyhelm.api.advice import Advice, step
from ttyhelm.api.errors import BadRequest, ChecksumMismatch, Denied, Error, Exists, NotFound, StorageFailed
from ttyhelm.api.record import Record, as_json
from ttyhelm.api.requests import SessionRequest

BLOCK_BYTES = 1024 * 1024
BLOCKS_IN_FLIGHT = 4
GLOB = re.compile(r"[*?[]")

Algorithm = Literal["sha256", "md5"]
FileType = Literal["file", "directory", "symlink", "other"]


class FileEntry(Record):
    """One file or directory on the far side."""

    name: str
    type: FileType
    size: int
    mode: int  # the permission bits
    modified_at: int


class Transfer(Record):
    """The result of an upload or a download.

    With several files, `bytes` and `sha256` are those of their contents, one after another.
    """

    path: str  # where it is now
    files: int
    bytes: int
    sha256: str
    verified: bool
    checked_with: Algorithm  # MD5 only where the far side has no tool for SHA-256
    carrier: str  # "terminal", or the file API that carried all of it
    resumed_from: int
    grew: bool = False  # a source has more by now, and the copy has what was there at the start


class ListFiles(SessionRequest[list[FileEntry]]):
    """Lists a directory on the far side."""

    path: str = "."


class Match(Record):
    """One path that a glob stands for."""

    path: str


class MatchFiles(SessionRequest[list[Match]]):
    """Expands globs on the far side. A download then names real paths, which policy can judge."""

    patterns: list[str]


class Upload(SessionRequest[Transfer]):
    """Copies files to the far side.

    One file travels as it is, and anything more as a tar archive. Each name starts with its source's.
    """

    remote: str
    files: list[str]
    directories: list[str]
    size: int  # of what travels
    mode: int  # of a lone file, as is the time
    modified_at: int
    force: bool = False
    preserve: bool = False
    digest: str | None = None  # of all the sources; only an upload that needs approval pays for it
    sources: list[tuple[str, str, int]] | None = None  # with the digest: a name, its real path, and bytes


class Download(SessionRequest[Transfer]):
    """Copies files from the far side. Their contents travel one after another."""

    remotes: list[str]
    recursive: bool = False


def note(**fields: Any) -> bytes:
    return b"n" + json.dumps(fields, default=as_json).encode()


def block(data: bytes) -> bytes:
    return b"b" + data


def parse(payload: bytes) -> Any:
    """A note's fields, or a block's bytes."""
    return json.loads(payload[1:]) if payload.startswith(b"n") else payload[1:]


# What can go wrong with a file, in the same words for either side.

_CAUSES: list[tuple[tuple[str, ...], type[Error], str | Advice]] = [
    (("No such file", "Not a directory"), NotFound, "check the path"),
    (("Permission denied", "not permitted", "Read-only"), Denied, "check its permissions"),
    (("No space", "uota exceeded", "too large", "size limit"), StorageFailed, "free some space"),
    (("File exists",), Exists, "pass " + step("option_force") + " to replace it"),
]


def failure(message: str) -> Error:
    """The error for a message that holds the system's words for the cause."""
    for words, kind, hint in _CAUSES:
        if any(each in message for each in words):
            return kind(message, hint)
    return BadRequest(message, "check the path")


def changed(name: str) -> Error:
    hint = "nothing was replaced; copy it to a file that stays still, and transfer that"
    return ChecksumMismatch(f"{name} changed during the transfer", hint)


def not_regular(name: str) -> Error:
    message = f"{name} is a FIFO, a device, a socket or a broken link, not a regular file"
    return BadRequest(message, "leave it out, or copy its data to a file first")


def needs_recursive(name: str) -> Error:
    return BadRequest(f"{name} is a directory", "pass " + step("option_recursive") + " to copy it")


def check_not_contents(path: str) -> None:
    """Refuses `DIR/.`, which for scp and cp means the contents. We would copy the directory itself."""
    if path.rstrip("/").endswith("/."):
        raise BadRequest(f"{path} names a directory's contents", "name the directory, or the things in it")


def misnamed(name: str, why: str = "is outside the destination") -> Error:
    message = f"the far side named {name!r}, which {why}"
    return Denied(message, "nothing was written; do not trust that machine")


def same_name(name: str) -> Error:
    return BadRequest(f"two sources are named {name}", "copy them one at a time")
