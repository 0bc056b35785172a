"""Jobs, and the kind of them that is a command. Other kinds add themselves to KINDS."""

from functools import partial
from typing import Any, Protocol

from ttyhelm.api.errors import NotFound
from ttyhelm.api.jobs import AnnounceJobs, JobInfo, JobState, KillJob, ListJobs, ReadJob, StartJob
from ttyhelm.live.ending import end_program, may_be_left
from ttyhelm.live.following import Follower
from ttyhelm.live.pulse import deadline_in
from ttyhelm.live.session import Session
from ttyhelm.service.call import Call, handler
from ttyhelm.service.jobs import Job
from ttyhelm.service.verbs.runs import starting


class Kind(Protocol):
    def describe(self, job: Job, session: Session) -> JobInfo: ...

    async def read(self, call: Call, job: Job, session: Session, deadline: float) -> JobInfo:
        """Sends the job's output to the caller, until the job ends or the deadline passes."""

    async def kill(self, call: Call, job: Job, session: Session) -> None: ...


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


class Command:
    def describe(self, job: Job, session: Session) -> JobInfo:
        run = session.console.book.find(job.number)
        flags = {"incomplete": run.incomplete, "redacted": run.redacted, "human_typed": run.human_typed}
        if run.killed:
            reason = (
                "some of it may be left: look with `jobs` and `ps`" if may_be_left(session, run) else None
            )
            return job_info(job, "killed", reason=reason, **flags)
        if run.error:
            return job_info(job, "lost", reason=run.error.message, **flags)
        return job_info(job, "done" if run.finished else "running", exit_code=run.exit_code, **flags)

    async def read(self, call: Call, job: Job, session: Session, deadline: float) -> JobInfo:
        run = session.console.book.find(job.number)
        outcome = await Follower(
            session.console, run, partial(call.channel.send_output, run), deadline
        ).follow(0)
        info = self.describe(job, session) if outcome.state == "done" else job_info(job, "running")
        info.incomplete, info.redacted = outcome.incomplete, outcome.redacted
        info.human_typed = outcome.human_typed
        return info

    async def kill(self, call: Call, job: Job, session: Session) -> None:
        # With no subshell around it, the shell would go on with the command after a Ctrl-Z.
        politely = session.header.framing == "verbatim"
        await end_program(session, session.console.book.find(job.number), call.caller, politely=politely)


KINDS: dict[str, Kind] = {"command": Command()}


@handler
async def start(call: Call, request: StartJob) -> JobInfo:
    with call.session(request) as session:
        async with starting(call, session, request.command, adopt=request.adopt_shell, mode="job") as run:
            session.console.book.disown(run)  # `wt job` reports it
            job = call.services.jobs.add("command", call.caller, session.header, run.number, request.command)
        return Command().describe(job, session)


@handler
async def list_all(call: Call, request: ListJobs) -> list[JobInfo]:
    return [_describe(call, job) for job in call.services.jobs.of(call.caller)]


@handler
async def announce(call: Call, request: AnnounceJobs) -> list[JobInfo]:
    news = (job for job in call.services.jobs.of(call.caller) if not job.announced)
    return [info for job in news if (info := _told(call, job, _describe(call, job))).state != "running"]


@handler
async def read(call: Call, request: ReadJob) -> JobInfo:
    job = call.services.jobs.find(request.job, call.caller)
    deadline = 0 if request.wait is None else deadline_in(request.wait)
    with call.registry.find_exactly(job.session, job.session_id) as session:
        return _told(call, job, await KINDS[job.kind].read(call, job, session, deadline))


@handler
async def kill(call: Call, request: KillJob) -> JobInfo:
    job = call.services.jobs.find(request.job, call.caller)
    return _told(call, job, await call.services.chores.see_through(_kill(call, job)))


async def _kill(call: Call, job: Job) -> JobInfo:
    kind = KINDS[job.kind]
    with call.registry.find_exactly(job.session, job.session_id) as session:
        if kind.describe(job, session).state == "running":
            await kind.kill(call, job, session)
        return kind.describe(job, session)


def _describe(call: Call, job: Job) -> JobInfo:
    try:
        with call.registry.find_exactly(job.session, job.session_id) as session:
            return KINDS[job.kind].describe(job, session)
    except NotFound as error:
        return job_info(job, "lost", reason=error.message)


def _told(call: Call, job: Job, info: JobInfo) -> JobInfo:
    if info.state != "running":
        job.announced = True
        call.services.jobs.save()
    return info
