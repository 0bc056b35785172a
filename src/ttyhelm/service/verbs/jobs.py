"""Jobs, and the kind of them that is a command. Other kinds add themselves to KINDS."""

from functools import partial
from typing import Any, Protocol

from ttyhelm.api.errors import NotFound
from ttyhelm.api.jobs import AnnounceJobs, JobInfo, JobState, KillJob, ListJobs, ReadJob, StartJob
from ttyhelm.live.change_signal import deadline_in
from ttyhelm.live.kill import kill
from ttyhelm.live.operations import Run
from ttyhelm.live.run_output import RunOutput
from ttyhelm.live.session import Session
from ttyhelm.service.call import Call, handler
from ttyhelm.service.jobs import Job
from ttyhelm.service.verbs.runs import starting

_MAY_BE_LEFT = "some of it may be left: look with `jobs` and `ps`"


class Kind(Protocol):
    """What can be done with one kind of job."""

    async def describe(self, call: Call, job: Job) -> JobInfo: ...

    async def read(self, call: Call, job: Job, deadline: float) -> JobInfo:
        """Sends the job's output to the caller, until the job ends or the deadline passes."""

    async def kill(self, call: Call, job: Job) -> None: ...


def job_info(job: Job, state: JobState, **rest: Any) -> JobInfo:
    return JobInfo(
        job=job.id,
        kind=job.kind,
        session=job.session,
        command=job.command,
        started_at=job.started_at,
        state=state,
        **rest,
    )


def command_info(job: Job, run: Run) -> JobInfo:
    flags = {"incomplete": run.incomplete, "redacted": run.redacted, "human_typed": run.human_typed}
    if run.state == "killed" or (run.state == "cancelling" and run.session_ended):
        return job_info(job, "killed", reason=_MAY_BE_LEFT if run.may_be_left else None, **flags)
    if run.state == "lost" and run.error:
        return job_info(job, "lost", reason=run.error.message, **flags)
    if run.state == "done":
        return job_info(job, "done", exit_code=run.exit_code, **flags)
    return job_info(job, "running", **flags)


async def run_of(call: Call, job: Job) -> tuple[Session, Run]:
    return await call.runs.by_id(f"{job.session_id}.{job.number}")


class CommandJob:
    """The kind of job that is a run."""

    async def describe(self, call: Call, job: Job) -> JobInfo:
        if job.result:
            return JobInfo(**job.result)
        try:
            info = command_info(job, (await run_of(call, job))[1])
        except NotFound:
            return job_info(job, "lost", reason=f"the journal of its session {job.session!r} has been pruned")
        job.result = None if info.state == "running" else info.as_dict()
        return info

    async def read(self, call: Call, job: Job, deadline: float) -> JobInfo:
        session, run = await run_of(call, job)
        with session:
            output = RunOutput(session.console, run, partial(call.channel.send_output, run), deadline)
            outcome = await output.follow(0)
            await session.console.changed.until(
                lambda: run.state != "cancelling" or run.session_ended, deadline
            )
        info = command_info(job, run) if outcome.state == "done" else job_info(job, "running")
        info.incomplete, info.redacted, info.human_typed = (
            outcome.incomplete,
            outcome.redacted,
            outcome.human_typed,
        )
        return info

    async def kill(self, call: Call, job: Job) -> None:
        session, run = await run_of(call, job)
        with session:
            await kill(session, run, call.caller)


KINDS: dict[str, Kind] = {"command": CommandJob()}


@handler
async def start(call: Call, request: StartJob) -> JobInfo:
    with call.session(request) as session:
        async with starting(call, session, request.command, "job", adopt=request.adopt_shell) as run:
            job = call.services.jobs.add("command", call.caller, session.header, run.serial, request.command)
        return command_info(job, run)


@handler
async def list_all(call: Call, request: ListJobs) -> list[JobInfo]:
    return [await KINDS[job.kind].describe(call, job) for job in call.services.jobs.of(call.caller)]


@handler
async def announce(call: Call, request: AnnounceJobs) -> list[JobInfo]:
    untold = [job for job in call.services.jobs.of(call.caller) if not job.announced]
    described = [(job, await KINDS[job.kind].describe(call, job)) for job in untold]
    return _mark_announced(call, [(job, info) for job, info in described if not job.announced])


@handler
async def read(call: Call, request: ReadJob) -> JobInfo:
    job = call.services.jobs.find(request.job, call.caller)
    info = await KINDS[job.kind].read(call, job, 0 if request.wait is None else deadline_in(request.wait))
    _mark_announced(call, [(job, info)])
    return info


@handler
async def kill_job(call: Call, request: KillJob) -> JobInfo:
    job = call.services.jobs.find(request.job, call.caller)
    kind = KINDS[job.kind]
    if (await kind.describe(call, job)).state == "running":
        await call.services.shielded.run(kind.kill(call, job))
    _mark_announced(call, [(job, info := await kind.describe(call, job))])
    return info


def _mark_announced(call: Call, described: list[tuple[Job, JobInfo]]) -> list[JobInfo]:
    """Marks the jobs that have ended as told to their owner, and returns them."""
    ended = [(job, info) for job, info in described if info.state != "running"]
    for job, _ in ended:
        job.announced |= job.owner == call.caller.owner
    if ended:
        call.services.jobs.save()
    return [info for _, info in ended]
