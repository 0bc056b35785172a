"""The built-in agent's file tools: in the workspace, under the same boundary as commands, or on a session."""

import io
import os
import shlex
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Annotated, BinaryIO

from msgspec import Meta

from ttyhelm.api.approvals import AskApproval
from ttyhelm.api.errors import BadRequest, NotFound, TooLarge
from ttyhelm.client.search import parse_range
from ttyhelm.edits import check_characters, check_rewrite, replace_text
from ttyhelm.sandbox import files
from ttyhelm.sandbox.boundary import Boundary
from ttyhelm.sandbox.credentials import MARKER, Credentials
from ttyhelm.sandbox.output import is_binary
from ttyhelm.tools import session_files
from ttyhelm.tools.context import Context
from ttyhelm.tools.local_edits import Change, Edits, content_of
from ttyhelm.tools.session_files import how_to_go_on
from ttyhelm.tools.tool import MAX_TEXT, Effect, LineRange, Result, Tool, tool

_SNIFFED_BYTES = 8192

Host = Annotated[
    str | None, Meta(description="For a file on that session's host. Without it, the workspace.")
]
Old = Annotated[str, Meta(min_length=1, description="Exactly as it is in the file, with its spaces.")]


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


def disclosure(paths: Sequence[Path], boundary: Boundary) -> str:
    """The reason for which a person is asked."""
    names = ", ".join(os.path.relpath(each, boundary.workspace) for each in paths)
    return f"secrets: the model would get to see {names}"


def file_tools(edits: Edits, credentials: Credentials) -> list[Tool]:
    def ask_if_secret(context: Context, boundary: Boundary, path: Path) -> None:
        if path in credentials.withheld(boundary):
            text = shlex.join(["cat", str(path.relative_to(boundary.workspace))])
            context.client.call(AskApproval(text=text, reason=disclosure([path], boundary), effect="read"))
            credentials.disclose([path])

    def write(boundary: Boundary, path: Path, change: Change, replaced: int | None = None) -> Written:
        _check_markers(change)
        edits.write(boundary, path, change)
        if path in credentials.withheld(boundary):  # the model wrote it, or was let see it
            credentials.disclose([path])
        return Written(str(path.relative_to(boundary.workspace)), len(change.after), replaced)

    def change_on(session: str, context: Context, path: str, old: str | None, new: str) -> Result:
        _check_markers(Change(_encoded(old or ""), _encoded(new)))
        written = session_files.change(context, session, path, old, new)
        edits.note_on_session(session, written.path, old or "", new)
        return written

    @tool(Effect.READS, idempotent=True)
    def file_read(context: Context, path: str, lines: LineRange = None, session: Host = None) -> Result:
        """Read a text file. A long one comes in parts, and `next` says how to go on."""
        if session:
            return session_files.file_read.function(context, path, lines, session)
        boundary, wanted = boundary_of(context), parse_range(lines or ":")
        ask_if_secret(context, boundary, place := boundary.inside(path))
        with suppress(TooLarge):  # such a file can be read in parts, and never replaced
            if (content := content_of(boundary, place)) is not None:
                text, first, following = _part(io.BytesIO(content), path, *wanted)
                edits.note_read(place, content, first, following)
                return text
        with files.reading(boundary, path) as file:
            return _part(file, path, *wanted)[0]

    @tool(Effect.ANYTHING, idempotent=True)
    def file_write(context: Context, path: str, content: str, session: Host = None) -> Result:
        """Create a file, or replace all of one that you have read with file_read. For a small change use
        file_edit."""
        if session:
            return change_on(session, context, path, None, content)
        boundary = boundary_of(context)
        place = files.writable(boundary, path)
        if not edits.knows(place, before := content_of(boundary, place)):
            hint = "read all of it with file_read first, or change a part with file_edit"
            raise BadRequest(f"{path!r} exists, and you have not read it as it is now", hint)
        check_rewrite(path, _decoded(before or b""), content, "utf-8")
        return write(boundary, place, Change(before, _encoded(content)))

    @tool(Effect.ANYTHING)
    def file_edit(
        context: Context, path: str, old: Old, new: str, replace_all: bool = False, session: Host = None
    ) -> Result:
        """Replace a piece of text in a file. `old` must be there exactly once, unless you pass
        `replace_all`."""
        if session and replace_all:
            raise BadRequest("`replace_all` works only in the workspace", "make one call for each place")
        if session:
            return change_on(session, context, path, old, new)
        check_characters(old + new)
        boundary = boundary_of(context)
        place = files.writable(boundary, path)
        ask_if_secret(context, boundary, place)  # a miss tells something too
        if (before := content_of(boundary, place)) is None:
            raise NotFound(f"there is no file {path!r}", "create it with file_write")
        after, count = replace_text(_decoded(before), old, new, everywhere=replace_all)
        return write(boundary, place, Change(before, after.encode(errors="surrogateescape")), count)

    return [file_read, file_write, file_edit]


def _check_markers(change: Change) -> None:
    if change.after.count(MARKER.encode()) > (change.before or b"").count(MARKER.encode()):
        hint = "leave the lines that hold it as they are, and use file_edit for the others"
        raise BadRequest(f"{MARKER} stands for a secret, which writing it would lose", hint)


def _part(
    file: BinaryIO, path: str, first: int, last: int | None, from_end: int
) -> tuple[Text, int, int | None]:
    """With the numbers of its first line, and of the first that it does not give whole, if there is one."""
    if is_binary(file.read(_SNIFFED_BYTES)):
        raise BadRequest(f"{path!r} is not text", "look at it with file, strings or od")
    if from_end:
        file.seek(0)
        first = max(sum(1 for _ in file) - from_end + 1, 1)
    file.seek(0)
    content, count, number, hint, has_ended = b"", 0, 1, None, False
    for piece in iter(partial(file.readline, MAX_TEXT + 1), b""):
        if number < first:
            number += piece.endswith(b"\n")
        elif last and first + count > last:
            break
        elif len(content) + len(piece) <= MAX_TEXT:
            content, count = content + piece, count + 1
        else:
            hint, content = how_to_go_on(first, count, last), content or piece[:MAX_TEXT]
            break
    else:
        has_ended = True
    shown = max(count, 1) if content else 0  # a line that is cut short counts
    text = Text(content.decode(errors="replace"), shown, truncated=hint is not None, next=hint)
    return text, first, None if has_ended else first + count


def _encoded(text: str) -> bytes:
    check_characters(text)
    return text.encode()


def _decoded(content: bytes) -> str:
    return content.decode(errors="surrogateescape")
