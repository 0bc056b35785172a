"""Reading and changing a text file on a session's host."""

import asyncio
import hashlib

from ttyhelm.api.errors import BadRequest
from ttyhelm.api.text_files import MAX_TEXT_BYTES, ChangeText, ReadText, TextChanged, TextLines
from ttyhelm.diffs import unified_diff
from ttyhelm.files import text
from ttyhelm.files.frames import checksum
from ttyhelm.files.listing import check_path
from ttyhelm.journal.events import Withheld, storable
from ttyhelm.live.scheduler import no_verdict
from ttyhelm.service.call import Call, handler


@handler
async def read_text(call: Call, request: ReadText) -> TextLines:
    check_path(request.path)
    is_range = 1 <= request.first <= (request.last or request.first) and request.from_end >= 0
    if not (is_range and 0 < request.limit <= MAX_TEXT_BYTES):
        raise BadRequest("those lines or that limit cannot be read", "count lines from 1, and ask for less")
    with call.session(request) as session:
        async with call.far_side(session, f"read {request.path}") as far:
            return await text.read_lines(far, request)


@handler
async def change_text(call: Call, request: ChangeText) -> TextChanged:
    text.check_change(request)
    with call.session(request) as session:
        async with call.far_side(session, f"edit {request.path}") as far:
            # What was judged is what is done, even if a link leads elsewhere by now.
            judged = call.previews.get(request.path)
            change = judged.change if judged else await text.plan_change(far, request)
            written = await text.apply_change(far, change)
        sha256 = hashlib.sha256(written).hexdigest()
        session.console.record(Withheld(storable(f"file {change.path}"), "in", len(written), sha256))
    digest = checksum(far.algorithm, written)
    return TextChanged(path=change.path, bytes=len(written), digest=digest, created=change.digest is None)


async def preview(call: Call, request: ChangeText, *, is_secret: bool) -> text.Preview:
    """Works out what a change would do, for policy and a person to judge. It only reads."""
    with call.session(request) as session:
        async with call.far_side(session, f"read {request.path}", no_verdict) as far:
            change = await text.plan_change(far, request, is_secret=is_secret)
    return text.Preview(change, await asyncio.to_thread(unified_diff, change.before, change.after))
