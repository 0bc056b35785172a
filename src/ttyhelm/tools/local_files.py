"""Files in the workspace, under the same boundary as commands."""

import re
from functools import partial
from typing import Annotated

from msgspec import Meta

from ttyhelm.api.errors import BadRequest, NotFound, TooLarge
from ttyhelm.sandbox import files
from ttyhelm.sandbox.boundary import Boundary
from ttyhelm.sandbox.output import is_binary
from ttyhelm.tools.context import Context
from ttyhelm.tools.files import Local
from ttyhelm.tools.tool import MAX_TEXT, Effect, Result, tool

_SNIFFED_BYTES = 8192
_MAX_FILE_MB = 16

Lines = Annotated[str, Meta(description="A:B, counted from 1, with both ends. Either may be left out.")]


class Text(Result):
    content: str
    lines: int
    truncated: bool


class Written(Result):
    path: str
    bytes: int
    replaced: int | None = None


def boundary_of(context: Context) -> Boundary:
    return Boundary(context.workspace, context.client.home)


@tool(Effect.READS, idempotent=True, open_world=False)
def file_read(context: Context, path: Local, lines: Lines = ":") -> Text:
    """Read a text file of the workspace. A long one comes in parts, and `next` says how to go on."""
    first, last = _range(lines)
    content, count, number, hint = b"", 0, 1, None
    with files.reading(boundary_of(context), path) as file:
        if is_binary(file.read(_SNIFFED_BYTES)):
            raise BadRequest(f"{path!r} is not text", "look at it with file, strings or od")
        file.seek(0)
        for piece in iter(partial(file.readline, MAX_TEXT + 1), b""):
            if number < first:
                number += piece.endswith(b"\n")
            elif last and first + count > last:
                break
            elif len(content) + len(piece) <= MAX_TEXT:
                content, count = content + piece, count + 1
            elif count:
                hint = f"there is more: ask again with lines='{first + count}:{last or ''}'"
                break
            else:
                content, count = piece[:MAX_TEXT], 1
                hint = f"this line is cut short: `cut -b` gives the rest, and lines='{first + 1}:' the next"
                break
    return Text(content.decode(errors="replace"), count, truncated=hint is not None, next=hint)


@tool(Effect.ANYTHING, idempotent=True, open_world=False)
def file_write(context: Context, path: Local, content: str) -> Written:
    """Create a file in the workspace, with its directories, or replace all of one. For a small change use
    file_edit."""
    boundary, data = boundary_of(context), _encoded(content)
    place = files.writable(boundary, path)
    files.replace(boundary, place, data)
    return Written(str(place.relative_to(boundary.workspace)), len(data))


@tool(Effect.ANYTHING, open_world=False)
def file_edit(
    context: Context,
    path: Local,
    old: Annotated[str, Meta(min_length=1, description="Exactly as it is in the file, with its spaces.")],
    new: str,
    replace_all: bool = False,
) -> Written:
    """Replace a piece of text in a file of the workspace. `old` must be there exactly once, unless you pass
    `replace_all`."""
    boundary, sought = boundary_of(context), _encoded(old)
    place = files.writable(boundary, path)
    with files.reading(boundary, path) as file:
        before = file.read((_MAX_FILE_MB << 20) + 1)
    if len(before) > _MAX_FILE_MB << 20:
        raise TooLarge(f"{path!r} has more than {_MAX_FILE_MB} MB", "change it with a command")
    if sought not in before:
        endings = ", whose lines end in \\r\\n" if b"\r\n" in before else ""
        raise NotFound(f"`old` is not in {path!r}{endings}", "read the file, and copy the text exactly")
    if not replace_all and before.find(sought) != before.rfind(sought):
        hint = "include the lines around it, or pass `replace_all`"
        raise BadRequest(f"`old` is in {path!r} more than once", hint)
    after = before.replace(sought, _encoded(new))
    files.replace(boundary, place, after)
    return Written(str(place.relative_to(boundary.workspace)), len(after), before.count(sought))


def _range(lines: str) -> tuple[int, int | None]:
    if found := re.fullmatch(
        r"([1-9]\d{0,11})?:([1-9]\d{0,11})?", lines if ":" in lines else f"{lines}:{lines}"
    ):
        first, last = int(found[1] or 1), int(found[2]) if found[2] else None
        if last is None or first <= last:
            return first, last
    raise BadRequest(
        f"{lines[:40]!r} is no range of lines", "give A:B, counted from 1, as in '20:40' or '20:'"
    )


def _encoded(text: str) -> bytes:
    try:
        return text.encode()
    except UnicodeError:
        raise BadRequest("the text has half of a surrogate pair", "send whole characters") from None


TOOLS = [file_read, file_write, file_edit]
