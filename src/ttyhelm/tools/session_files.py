"""Reading and changing text files where they are, on a session's host."""

import re

from ttyhelm.api.text_files import ChangeText, ReadText
from ttyhelm.client.search import parse_range
from ttyhelm.tools.budget import MOST_OUTPUT, rest_from, size, start_of
from ttyhelm.tools.context import Context
from ttyhelm.tools.tool import Effect, LineRange, Result, SessionName, tool

_REMEMBERED_FILES = 2000
_STRAY_BYTE = re.compile("[\udc80-\udcff]")


class Text(Result, kw_only=True):
    truncated: bool = False
    total_lines: int | None = None
    content: str
    replaced: bool = False  # bytes that are no text became U+FFFD


class Written(Result):
    path: str
    bytes: int
    verified: bool
    created: bool = False


@tool(Effect.READS, idempotent=True)
def file_read(context: Context, path: str, lines: LineRange = None, session: SessionName = None) -> Text:
    """Read a text file on the session's host."""
    first, last, from_end = parse_range(lines or ":")
    context.shell(session)
    read = context.client.call(
        ReadText(session=session, path=path, first=first, last=last, from_end=from_end, limit=MOST_OUTPUT)
    )
    _remember(context, session, read.path, read.digest)
    whole = _STRAY_BYTE.sub("\N{REPLACEMENT CHARACTER}", read.content)
    text = Text(content=whole, total_lines=read.total_lines, replaced=whole != read.content)
    if read.is_cut or size(whole) > MOST_OUTPUT:
        fits = start_of(whole, MOST_OUTPUT)
        text.content, text.truncated = fits[: fits.rfind("\n") + 1] or fits, True
        if from_end:
            first = max(read.total_lines - from_end + 1, 1) if read.total_lines else 0
        text.next = how_to_go_on(first, text.content.count("\n"), last)
    return text


@tool(Effect.ANYTHING, idempotent=True)
def file_write(context: Context, path: str, content: str, session: SessionName = None) -> Written:
    """Create a file on the session's host, or replace one that you have read."""
    return change(context, session, path, None, content)


@tool(Effect.ANYTHING)
def file_edit(context: Context, path: str, old: str, new: str, session: SessionName = None) -> Written:
    """Replace the one `old` in a file on the session's host."""
    return change(context, session, path, old, new)


def change(context: Context, session: str | None, path: str, old: str | None, new: str) -> Written:
    """With no `old`, `new` is the whole file."""
    context.shell(session)
    seen = context.scope.files_seen[session]
    done = context.client.call(ChangeText(session=session, path=path, old=old, new=new, seen=seen))
    if old is None or done.path in seen:  # an edit alone shows nothing of the rest
        _remember(context, session, done.path, done.digest)
    return Written(done.path, done.bytes, verified=True, created=done.created)


def _remember(context: Context, session: str | None, path: str, digest: str | None) -> None:
    seen = context.scope.files_seen[session]
    seen.pop(path, None)
    if digest:
        seen[path] = digest
    if len(seen) > _REMEMBERED_FILES:
        del seen[next(iter(seen))]


def how_to_go_on(first: int, count: int, last: int | None) -> str:
    """After `count` whole lines from line `first` on, which is 0 if its number is not known."""
    if not first:
        return "this is only the start of those lines: ask for fewer"
    if not count:
        return f"this line is cut short: `cut -b` gives the rest, and lines='{first + 1}:' the next"
    return rest_from(first + count, last)


TOOLS = [file_read, file_write, file_edit]
