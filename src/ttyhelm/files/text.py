"""Reads lines of a text file on the far side, and changes it there. Only the bytes that differ are sent."""

import asyncio
import posixpath
import secrets
from typing import NamedTuple

import pybase64

from ttyhelm.api.errors import BadRequest, ChecksumMismatch, Error, Exists, TooLarge
from ttyhelm.api.files import failure, not_regular
from ttyhelm.api.text_files import MAX_TEXT_BYTES, ChangeText, ReadText, TextLines
from ttyhelm.charsets import encode_exactly
from ttyhelm.diffs import shared_ends
from ttyhelm.edits import check_characters, check_rewrite, replace_text
from ttyhelm.files.far_side import FarSide, not_understood, time_to_read
from ttyhelm.files.frames import checksum, path_word
from ttyhelm.files.listing import check_path, parse_record
from ttyhelm.shell.framing import script

_COUNTED_BYTES = 64 * 1024 * 1024
_SKIPPING_S = 270.0  # to pass over the lines before those that are wanted


class Change(NamedTuple):
    """What a request would make of a file, as that is now."""

    path: str  # absolute, with links resolved
    before: str
    after: str
    digest: str | None  # of the file, which is None if there is none yet


class Preview(NamedTuple):
    """A change and its diff, for policy and a person to judge."""

    change: Change
    diff: list[str]


def check_change(request: ChangeText) -> None:
    check_path(request.path)
    if request.old == "":
        raise BadRequest("`old` is empty", "give the text to replace, with enough round it to be unique")
    check_characters(request.new)
    if len(request.new.encode()) > MAX_TEXT_BYTES:
        raise _too_large("the new text")


async def read_lines(far: FarSide, request: ReadText) -> TextLines:
    path, lines = await _view(far, request)
    if lines is None:
        raise _missing(path)
    return lines


async def plan_change(far: FarSide, request: ChangeText, *, is_secret: bool = False) -> Change:
    """Raises if the change would lose something that the caller has not seen.

    A secret file must have been read for any change, since a diff or a miss would tell what it holds.
    """
    path, found = await _view(far, ReadText(path=request.path, limit=MAX_TEXT_BYTES))
    encode_exactly(request.new, far.encoding)
    if found is None:
        if request.old is not None:
            raise _missing(path)
        return Change(path, "", request.new, None)
    if found.digest is None or found.is_cut:
        raise _too_large(path)
    if {request.seen.get(path, found.digest), _digest(far, found.content)} != {found.digest}:
        raise _changed_since(path)
    if found.content and path not in request.seen and (is_secret or request.old is None):
        raise Exists(f"{path} exists, and you have not read it", "nothing was written; read it first")
    if request.old is None:
        check_rewrite(path, found.content, request.new, far.encoding)
        return Change(path, found.content, request.new, found.digest)
    after, _ = replace_text(found.content, request.old, request.new)
    return Change(path, found.content, after, found.digest)


async def apply_change(far: FarSide, change: Change) -> bytes:
    """Returns what the file now holds. The far side checks that, and that nobody else has changed it."""
    before, after = (text.encode(far.encoding, "surrogateescape") for text in (change.before, change.after))
    head, tail = await asyncio.to_thread(shared_ends, before, after)
    middle = pybase64.b64encode_as_string(after[head : len(after) - tail])
    part = posixpath.join(posixpath.dirname(change.path), f"ttyhelm-{secrets.token_hex(6)}.part")
    digests = change.digest or "", checksum(far.algorithm, after)
    words = change.path, part, *digests, head, len(before) - tail + 1, middle
    work_s = time_to_read(4 * len(before) + 2 * len(after))
    verdict = await far.ask(f"write {change.path}", "splice", *words, work_s=work_s, first=_verbs())
    if verdict == "changed\n":
        raise _changed_since(change.path)
    if verdict != "done\n":
        message = f"the far side's disk does not hold what was sent for {change.path}"
        raise ChecksumMismatch(message, "nothing was replaced; check that disk, and try again")
    return after


async def _view(far: FarSide, request: ReadText) -> tuple[str, TextLines | None]:
    """The real path, and the lines if there is such a file."""
    far.require("chmod", "head", "mkdir", "mv", "readlink", "rm", "tail")
    count = request.last - request.first + 1 if request.last else ""
    limits = MAX_TEXT_BYTES, _COUNTED_BYTES, request.limit + 1, request.from_end or f"+{request.first}", count
    answer = await far.ask(
        f"read {request.path}",
        "view",
        path_word(request.path),
        *limits,
        work_s=_SKIPPING_S,
        first=_verbs(),
    )
    path, record, *rest = answer.split("\0", 4)
    path = "/" + path.lstrip("/")
    if record and (kind := parse_record(record).type) != "file":
        hint = "name a file in it"
        raise BadRequest(f"{request.path} is a directory", hint) if kind == "directory" else not_regular(path)
    if {"", ".", ".."} & set(path.split("/")[1:]):
        raise _missing(request.path)
    if not record:
        return path, None
    if len(rest) != 3:
        raise not_understood()
    digest, total, content = rest
    if "\0" in content:
        raise BadRequest(f"{path} is not {far.encoding} text", "download it, or look at it with a command")
    return path, TextLines(
        path=path,
        content=content,
        is_cut=len(content.encode(far.encoding, "surrogateescape")) > request.limit,
        total_lines=int(total) if total.strip().isdecimal() else None,
        digest=digest.partition(" ")[0] or None,
    )


def _verbs() -> str:
    return script("text", __package__)


def _digest(far: FarSide, text: str) -> str:
    return checksum(far.algorithm, text.encode(far.encoding, "surrogateescape"))


def _missing(path: str) -> Error:
    return failure(f"cannot read {path} on the far side: No such file")


def _changed_since(path: str) -> Error:
    return ChecksumMismatch(f"{path} has changed since it was read", "nothing was written; read it again")


def _too_large(what: str) -> Error:
    return TooLarge(f"{what} has over {MAX_TEXT_BYTES >> 20} MB", "change it with a command, or upload it")
