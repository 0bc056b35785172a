"""Work that was started in the background."""

import time
from typing import Any, Literal

import msgspec

from ttyhelm.api.errors import BadRequest
from ttyhelm.api.jobs import JobInfo, JobOutput, JobState, ReadJob
from ttyhelm.api.requests import TakeSnapshot
from ttyhelm.api.results import OperationState, caveats
from ttyhelm.client import jobs
from ttyhelm.client.crew import Crew
from ttyhelm.tools.budget import DEFAULT_OUTPUT, MaxOutput
from ttyhelm.tools.context import Context
from ttyhelm.tools.crew import Replied, first_files, replied
from ttyhelm.tools.excerpt import CUT, Excerpt
from ttyhelm.tools.job_news import how_to_answer
from ttyhelm.tools.tool import MAX_LINE, WAIT_S, Effect, Pattern, Result, Timeout, brief, joined, tool

_LISTED_JOBS = 50
_LOOK_AGAIN_S = 0.5
_GOING_ON: tuple[OperationState, ...] = ("submitting", "running", "cancelling")

State = Literal[JobState, "waiting_input"]


class ListedJob(msgspec.Struct, omit_defaults=True):
    job: str
    session: str
    command: str
    state: State
    exit_code: int | None = None


class Jobs(Result):
    jobs: list[ListedJob]
    truncated: bool = False


class JobStatus(Result, kw_only=True):
    truncated: bool = False
    run: int | None = None
    session: str | None = None
    job: str | None = None
    state: State
    exit_code: int | None = None
    reason: str | None = None
    matched: bool | None = None
    line: str | None = None
    output: str = ""
    question: str | None = None
    highlighted: list[str] = []
    asks_secret: bool = False
    incomplete: bool = False
    redacted: bool = False
    human_typed: bool = False
    replaced: bool = False
    redrawn: bool = False
    details: dict[str, Any] | None = None


@tool(Effect.READS, idempotent=True, open_world=False)
def job_list(context: Context) -> Jobs:
    """List your jobs. Do not poll: any result names those that ended."""
    calls = [call.info() for call in list(context.scope.call_jobs.values())]
    found = sorted([*jobs.list_jobs(context.client), *calls], key=lambda job: job.started_at)
    return Jobs(list(map(_listed, found[-_LISTED_JOBS:])), truncated=len(found) > _LISTED_JOBS)


@tool(Effect.READS)
def job_output(
    context: Context,
    job: str,
    wait: bool = False,
    wait_for: Pattern = None,
    timeout: Timeout = WAIT_S,
    max_output: MaxOutput = DEFAULT_OUTPUT,
) -> JobStatus:
    """Get a job's state and new output."""
    return read_job(context, job, timeout if wait or wait_for is not None else None, wait_for, max_output)


@tool(Effect.READS)
def job_wait(context: Context, ids: list[str], timeout: Timeout = WAIT_S) -> JobStatus | Replied:
    """Wait for the first of these jobs or panes to end or need input."""
    if not ids:
        raise BadRequest("there is nothing to wait for", "give jobs or panes in `ids`")
    calls = [call for each in ids if (call := context.scope.call_jobs.get(each))]
    others = [each for each in ids if each not in context.scope.call_jobs]
    deadline = time.monotonic() + context.client.limit(timeout)
    while (left := deadline - time.monotonic()) > 0 and not context.was_cancelled:
        if ended := next((call for call in calls if call.info().state != "running"), None):
            return read_job(context, ended.id)
        if not others:
            calls[0].wait(min(left, _LOOK_AGAIN_S))
            continue
        first = context.session(None).wait_any(*others, timeout=min(left, _LOOK_AGAIN_S) if calls else left)
        if first.state in _GOING_ON:
            continue
        if first.kind == "pane":
            return replied(context, Crew(context.client).peek(first.id))
        return read_job(context, first.id)
    return JobStatus(state="running", next=context.once("none has ended or asks for input yet"))


@tool(Effect.ANYTHING, idempotent=True)
def job_kill(context: Context, job: str) -> JobStatus:
    """Stop a job."""
    if call := context.scope.call_jobs.get(job):
        call.announced = True
        call.kill()
    killed = call.info() if call else jobs.kill_job(context.client, job)
    return JobStatus(job=killed.job, state=killed.state, exit_code=killed.exit_code, reason=killed.reason)


def read_job(
    context: Context,
    job: str,
    wait: float | None = None,
    wait_for: str | None = None,
    max_output: int = DEFAULT_OUTPUT,
) -> JobStatus:
    if call := context.scope.call_jobs.get(job):
        call.wait(context.client.limit(wait) if wait else 0)
        read = call.info()
        call.announced |= read.state != "running" and not context.was_cancelled
    else:
        request = ReadJob(job=job, wait=wait, wait_for=wait_for, new=True, until_input=True)
        read = jobs.collect(context.client, request, Excerpt(max_output, context.show_output))
    context.scope.is_news(("question", job), read.question)
    is_searchable = read.truncated and read.run is not None
    return JobStatus(
        truncated=read.truncated,
        run=read.run if is_searchable else None,
        session=read.session if is_searchable else None,
        job=read.job,
        state=_state(read),
        exit_code=read.exit_code,
        reason=read.reason,
        matched=read.matched,
        line=read.line and brief(read.line, MAX_LINE),
        output=read.output,
        question=None if (read.question or "").strip() in read.output else read.question,
        highlighted=_highlighted(context, read),
        asks_secret=read.asks_secret,
        incomplete=read.incomplete,
        redacted=read.redacted,
        human_typed=read.human_typed,
        replaced=read.replaced,
        redrawn=read.redrawn,
        details=_details(context, read) or None,
        next=_next(context, read),
    )


def _details(context: Context, job: JobInfo) -> dict[str, Any]:
    details = {name: value for name, value in (job.details or {}).items() if value is not None}
    context.notices += details.pop("notices", [])
    if files := details.get("changed_files"):
        details["changed_files"] = first_files(context, files)
    return details


def _highlighted(context: Context, job: JobInfo) -> list[str]:
    """The choice in a menu that the job stands at."""
    if not (job.waiting and job.terminal):
        return []
    return context.client.call(TakeSnapshot(session=job.terminal, ended_too=True)).highlighted


def _next(context: Context, read: JobOutput) -> str | None:
    goes_on = "use job_output or job_kill; to type, give the job as `session`"
    return joined(
        how_to_answer(read) if read.waiting else context.once(goes_on) if read.state == "running" else None,
        context.once(CUT if read.truncated and read.run else None, *caveats(read)),
    )


def _state(info: JobInfo) -> State:
    return "waiting_input" if info.waiting else info.state


def _listed(info: JobInfo) -> ListedJob:
    return ListedJob(info.job, info.session, info.command, _state(info), info.exit_code)


TOOLS = [job_list, job_output, job_wait, job_kill]
