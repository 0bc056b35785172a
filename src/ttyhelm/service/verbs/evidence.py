"""Reading and pruning journals."""

import asyncio
from itertools import islice
from typing import Any

from ttyhelm.api.advice import step
from ttyhelm.api.errors import NotFound
from ttyhelm.api.requests import ExportCast, ListRuns, Prune, SessionRequest
from ttyhelm.api.results import LogEntry, Pruned
from ttyhelm.journal.journal import Journal
from ttyhelm.journal.replay import cast_lines
from ttyhelm.live.ledger import Ledger
from ttyhelm.service.call import Call, handler

_LINES_AT_ONCE = 16


@handler
async def list_runs(call: Call, request: ListRuns) -> list[LogEntry]:
    name = call.name(request)
    journals = await call.registry.journals(name, call.caller)

    def read() -> list[tuple[LogEntry, bool]]:
        books = [Ledger.replay(each, keep_all=True).runs for each in journals]
        runs = {run.id: run for book in books for run in book.by_serial.values() if run.kind != "internal"}
        # A job that ran in this very session has a line of its own.
        return [
            (run.log_entry(name), run.kind == "launch") for run in runs.values() if run.moved_to not in runs
        ]

    entries = await asyncio.to_thread(read)
    return [await _of_job(call, entry) if is_launch else entry for entry, is_launch in entries]


async def _of_job(call: Call, launch: LogEntry) -> LogEntry:
    """A job's line, under the number that it has in the session that started it."""
    try:
        _, job = await call.runs.behind(*await call.runs.exactly(launch.id), wait=False)
        entry = job.log_entry(launch.session)
    except NotFound as error:
        entry = launch
        entry.state, entry.reason = "lost", error.message
    entry.id, entry.run, entry.kind = launch.id, launch.run, "job"
    return entry


async def recorded_journals(call: Call, request: SessionRequest[Any]) -> list[Journal]:
    """The journals of the sessions that have had a name, if their output is still there."""
    journals = await call.registry.journals(call.name(request), call.caller)
    if not (recorded := [each for each in journals if each.header.record or not each.header.ending]):
        message = "the session's output was deleted, as it ran with --no-record"
        raise NotFound(message, step("log") + " has its commands")
    return recorded


@handler
async def export_cast(call: Call, request: ExportCast) -> None:
    *earlier, last = await recorded_journals(call, request)
    since = request.since or 0
    lines = cast_lines(
        [*(each for each in earlier if not each.header.ending or each.header.ending.at >= since), last]
    )
    while batch := await asyncio.to_thread(
        lambda: "".join(line + "\n" for line in islice(lines, _LINES_AT_ONCE))
    ):
        await call.channel.send_data(batch.encode())


@handler
async def prune(call: Call, request: Prune) -> Pruned:
    return await call.registry.prune(everything=request.everything)
