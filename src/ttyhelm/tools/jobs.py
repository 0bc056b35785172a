"""Work that was started in the background."""

from typing import Annotated, Any

import msgspec
from msgspec import Meta

from ttyhelm.api.jobs import JobInfo, JobState
from ttyhelm.api.results import caveats
from ttyhelm.client import jobs
from ttyhelm.tools.context import Context
from ttyhelm.tools.tool import MAX_TEXT, WAIT_S, Effect, Result, Timeout, tool

_LISTED_JOBS = 50


class ListedJob(msgspec.Struct, omit_defaults=True):
    job: str
    session: str
    command: str
    state: JobState
    exit_code: int | None = None


class Jobs(Result):
    jobs: list[ListedJob]
    truncated: bool = False


class JobStatus(Result):
    job: str
    state: JobState
    exit_code: int | None = None
    reason: str | None = None


class JobText(JobStatus):
    output: str = ""
    truncated: bool = False
    incomplete: bool = False
    details: dict[str, Any] | None = None
    replaced: bool | None = None


@tool(Effect.READS, idempotent=True, open_world=False)
def job_list(context: Context) -> Jobs:
    """List your latest background jobs. No need to poll: any result names those that ended, in
    `finished_jobs`."""
    calls = [call.info() for call in list(context.scope.call_jobs.values())]
    found = sorted([*jobs.list_jobs(context.client), *calls], key=lambda job: job.started_at)
    return Jobs(list(map(_listed, found[-_LISTED_JOBS:])), truncated=len(found) > _LISTED_JOBS)


@tool(Effect.READS, idempotent=True)
def job_output(
    context: Context,
    job: str,
    wait: Annotated[bool, Meta(description="Wait for the job to end.")] = False,
    timeout: Timeout = WAIT_S,
) -> JobText:
    """Get a background job's state and all of its output so far."""
    if call := context.scope.call_jobs.get(job):
        call.wait(context.client.limit(timeout) if wait else 0)
        read = call.info()
        call.announced |= read.state != "running" and not context.client.cancelled_at
    else:
        read = jobs.job_output(
            context.client,
            job,
            wait=timeout if wait else None,
            max_output=MAX_TEXT,
            on_output=context.show_output,
        )
    goes_on = ["it goes on: ask again with wait=true, or job_kill"] * (read.state == "running")
    return JobText(
        job=read.job,
        state=read.state,
        exit_code=read.exit_code,
        reason=read.reason,
        output=read.output,
        truncated=read.truncated,
        incomplete=read.incomplete,
        details=read.details,
        replaced=read.replaced or None,
        next="; ".join(goes_on + caveats(read)) or None,
    )


@tool(Effect.ANYTHING, idempotent=True)
def job_kill(context: Context, job: str) -> JobStatus:
    """Stop a background job. Its session stays open, and job_output still has what it printed."""
    if call := context.scope.call_jobs.get(job):
        call.announced = True
        call.kill()
    killed = call.info() if call else jobs.kill_job(context.client, job)
    return JobStatus(killed.job, killed.state, killed.exit_code, killed.reason)


def _listed(info: JobInfo) -> ListedJob:
    return ListedJob(info.job, info.session, info.command, info.state, info.exit_code)


TOOLS = [job_list, job_output, job_kill]
