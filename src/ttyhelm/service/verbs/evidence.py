"""Reading and pruning journals."""

import asyncio
from collections.abc import Iterator
from itertools import islice
from typing import Any

from ttyhelm.api.advice import step
from ttyhelm.api.errors import NotFound
from ttyhelm.api.requests import ExportCast, ListRuns, Prune, SessionRequest
from ttyhelm.api.results import LogEntry, Pruned
from ttyhelm.api.timeline import Export, ExportMarkdown, ListTimeline, Timeline
from ttyhelm.incident.markdown import markdown
from ttyhelm.incident.mask import Mask
from ttyhelm.incident.report import entries_of, learn_credentials
from ttyhelm.incident.timeline import Incident, read_incident
from ttyhelm.journal.journal import Journal
from ttyhelm.journal.replay import cast_lines
from ttyhelm.live.ledger import Ledger
from ttyhelm.service.call import Call, handler

_PIECES_AT_ONCE = 16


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
async def list_timeline(call: Call, request: ListTimeline) -> Timeline:
    return (await incident_of(call, request)).timeline


async def incident_of(call: Call, request: ListTimeline | Export) -> Incident:
    journals = await call.registry.journals(None if request.all else call.name(request), call.caller)
    return await asyncio.to_thread(read_incident, journals, request.since or 0)


async def mask_for(incident: Incident, *, keep_secrets: bool) -> Mask:
    return Mask() if keep_secrets else await asyncio.to_thread(learn_credentials, incident)


@handler
async def export_cast(call: Call, request: ExportCast) -> None:
    *earlier, last = await recorded_journals(call, request)
    since = request.since or request.start
    journals = [*(each for each in earlier if not each.header.ending or each.header.ending.at >= since), last]
    mask = Mask()
    if request.masked:
        whole = await asyncio.to_thread(read_incident, journals, 0)
        mask = await mask_for(whole._replace(journals=journals), keep_secrets=False)
    await send_text(call, (line + "\n" for line in cast_lines(journals, request.start, mask.frames)))


@handler
async def export_markdown(call: Call, request: ExportMarkdown) -> None:
    incident = await incident_of(call, request)
    mask = await mask_for(incident, keep_secrets=request.keep_secrets)
    entries = await asyncio.to_thread(entries_of, incident, mask)
    await send_text(call, markdown(entries, is_masked=not request.keep_secrets))


async def send_text(call: Call, pieces: Iterator[str]) -> None:
    """Makes the pieces in a thread, and streams them."""
    while batch := await asyncio.to_thread(lambda: "".join(islice(pieces, _PIECES_AT_ONCE))):
        await call.channel.send_data(batch.encode())


@handler
async def prune(call: Call, request: Prune) -> Pruned:
    return await call.registry.prune(everything=request.everything)
