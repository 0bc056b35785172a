"""Reading and pruning journals."""

import asyncio
from collections.abc import Iterator
from itertools import islice
from typing import Any

from msgspec.structs import replace

from ttyhelm.api.advice import step
from ttyhelm.api.errors import NotFound
from ttyhelm.api.requests import ExportCast, ListRuns, Prune, SessionRequest
from ttyhelm.api.results import LogEntry, Pruned
from ttyhelm.api.timeline import Export, ExportMarkdown, ListTimeline, Timeline
from ttyhelm.incident.markdown import markdown
from ttyhelm.incident.mask import Mask
from ttyhelm.incident.report import entries_of, learn_credentials
from ttyhelm.incident.timeline import Incident, read_incident
from ttyhelm.journal.journal import Header, Journal
from ttyhelm.journal.replay import cast_lines
from ttyhelm.live.operations import Run
from ttyhelm.service.call import Call, handler

_PIECES_AT_ONCE = 16


@handler
async def list_runs(call: Call, request: ListRuns) -> list[LogEntry]:
    return (await list_timeline(call, ListTimeline(session=request.session))).commands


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
    """Reads the timeline, with one line for each job: its own if its terminal is there, else its launch's."""
    journals = await call.registry.journals(None if request.all else call.name(request), call.caller)
    since = request.since or 0
    incident = await asyncio.to_thread(read_incident, journals, since)
    launches = [(journal, run) for journal, run in incident.runs.values() if run.kind == "launch"]
    jobs: dict[str, LogEntry] = {}
    for journal, launch in launches:
        del incident.runs[launch.id]
        if launch.moved_to in incident.runs:
            continue
        header, job = await _job_of(call, journal.header, launch)
        if job.lasted_until(since):
            if not (own := next((each for each in incident.journals if each.header.id == header.id), None)):
                incident.journals.append(own := call.registry.archive.open(header))
            incident.runs[job.id], jobs[job.id] = (own, job), job.log_entry(journal.header.name)
    timeline = incident.timeline
    timeline.commands = [jobs.get(each.id, each) for each in timeline.commands if each.id in incident.runs]
    return incident


async def _job_of(call: Call, header: Header, launch: Run) -> tuple[Header, Run]:
    """A launch's job under the launch's id and number, and the session that has its output."""
    try:
        terminal, job = await call.runs.behind(
            *await call.runs.exactly(launch.moved_to or launch.id), wait=False
        )
        header = terminal.header
    except NotFound as error:
        job = replace(launch, state="lost", start=None, error=error)
    return header, replace(job, id=launch.id, number=launch.number, kind="job")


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
