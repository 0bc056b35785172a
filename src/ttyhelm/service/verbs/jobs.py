"""Jobs, and the kind of them that is a command. Other kinds add themselves to KINDS."""

import asyncio
from contextlib import AsyncExitStack, suppress
from functools import partial
from typing import Any, Protocol

import regex

from ttyhelm.api.errors import NotFound, SessionEnded
from ttyhelm.api.jobs import AnnounceJobs, JobInfo, JobState, KillJob, ListJobs, ReadJob, StartJob
from ttyhelm.live.change_signal import deadline_in
from ttyhelm.live.foreground import asks_for_password
from ttyhelm.live.kill import kill
from ttyhelm.live.operations import Run
from ttyhelm.live.pauses import question, waits_for_input
from ttyhelm.live.run_output import RunOutput
from ttyhelm.live.scheduler import check_command
from ttyhelm.live.session import Session
from ttyhelm.live.waits import find_text
from ttyhelm.patterns import compile_pattern
from ttyhelm.service.call import Call, handler
from ttyhelm.service.job_terminals import JobLaunch, holds_shell, obstacle
from ttyhelm.service.jobs import Job
from ttyhelm.service.run_finder import RunFinder
from ttyhelm.service.verbs.runs import UNATTENDED_QUEUE_S, begun, deliver, starting

_LOOK_AGAIN_S = 0.2
_LAST_WORDS_S = 0.15  # for the rest of a banner, or for a server that dies just after it
_MAY_BE_LEFT = "some of it may be left: look with `jobs` and `ps`"


class Kind(Protocol):
    """What can be done with one kind of job."""

    async def describe(self, call: Call, job: Job) -> JobInfo: ...

    async def read(self, call: Call, job: Job, request: ReadJob, deadline: float) -> JobInfo:
        """Sends the job's output to the caller, until the job ends or the waiting does."""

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


def command_info(job: Job, session: Session, run: Run) -> JobInfo:
    info = job_info(job, "running", run=job.run, terminal=session.header.name)
    info.incomplete, info.redacted, info.human_typed = run.incomplete, run.redacted, run.human_typed
    if run.state == "killed":
        info.state, info.reason = "killed", _MAY_BE_LEFT if run.may_be_left else None
    elif run.state == "lost" and run.error:
        info.state, info.reason = "lost", run.error.message
    elif run.state == "done":
        info.state, info.exit_code = "done", run.exit_code
    elif waits_for_input(session, run):
        _ask(info, session)
    return info


def _ask(info: JobInfo, session: Session) -> None:
    view = session.view()
    info.waiting, info.question, info.asks_secret = True, question(view), asks_for_password(view)


async def run_of(call: Call, job: Job) -> tuple[Session, Run]:
    """The job's run and its session, which may have ended while the job was on its way."""
    session, run = await call.runs.by_id(job.run_id)
    if session.is_retired:
        return await RunFinder(call.registry, call.caller).by_id(job.run_id)
    return session, run


class CommandJob:
    """The kind of job that is a run."""

    async def describe(self, call: Call, job: Job) -> JobInfo:
        if job.result:
            return JobInfo(**job.result)
        try:
            found = await call.runs.exactly(job.run_id)
            info = command_info(job, *await call.runs.behind(*found, wait=False))
        except NotFound:
            return job_info(job, "lost", reason=f"the journal of its session {job.session!r} has been pruned")
        job.result = None if info.state == "running" else info.as_dict()
        return info

    async def read(self, call: Call, job: Job, request: ReadJob, deadline: float) -> JobInfo:
        pattern = None if request.wait_for is None else compile_pattern(request.wait_for)
        session, run = await run_of(call, job)
        if run.serial != session.runs.last_serial:  # it is over, and its terminal has moved on
            pattern = None
        with session:
            line = await _await_line(call, session, run, pattern, deadline) if pattern else None
            deadline = min(deadline, deadline_in(_LAST_WORDS_S)) if pattern else deadline
            output = RunOutput(session.console, run, partial(call.channel.send_output, run), deadline)
            if request.new:
                offset = run.position(call.caller.reader)
                outcome = await deliver(call, session, run, output, offset, until_input=request.until_input)
            else:
                outcome = await output.follow(0, until_input=request.until_input)
            await session.console.changed.until(lambda: run.state != "cancelling", deadline)
            info = command_info(job, session, run)
            if outcome.state != "done":  # it may have ended since, but its last output has not been given
                info.state, info.exit_code, info.reason = "running", None, None
            if outcome.state == "waiting_input":
                _ask(info, session)
        info.incomplete, info.matched, info.line = outcome.incomplete, pattern and line is not None, line
        return info

    async def kill(self, call: Call, job: Job) -> None:
        session, run = await run_of(call, job)
        with session:
            await kill(session, run, call.caller)
            if run.state == "lost" and run.error:  # as while it was on its way to a terminal
                raise type(run.error)(run.error.message, run.error.advice)


async def _await_line(
    call: Call, session: Session, run: Run, pattern: regex.Pattern[str], deadline: float
) -> str | None:
    """The first new line that matches. None if the job ends or asks for input first, or the time is up."""
    await asyncio.to_thread(lambda: session.console.screen)  # that of an ended session is replayed
    search = asyncio.create_task(find_text(session, pattern, deadline, run, run.position(call.caller.reader)))
    try:
        while not (await asyncio.wait([search], timeout=_LOOK_AGAIN_S))[0]:
            if waits_for_input(session, run):
                return None
        with suppress(SessionEnded):
            return found.line if (found := search.result()) else None
        return None
    finally:
        search.cancel()


KINDS: dict[str, Kind] = {"command": CommandJob()}


@handler
async def start(call: Call, request: StartJob) -> JobInfo:
    check_command(request.command)
    with call.session(request) as session:
        why = "its shell has just been adopted" if request.adopt_shell else obstacle(session, request.command)
        if why:
            async with starting(call, session, request.command, "job", adopt=request.adopt_shell) as run:
                job = _add(call, session, run)
            call.channel.notify(holds_shell(why, session))
            return command_info(job, session, run)
        deadline = deadline_in(UNATTENDED_QUEUE_S)
        async with AsyncExitStack() as held:
            held.enter_context(session)
            await held.enter_async_context(session.scheduler.slot(deadline))
            launch = JobLaunch(call, session, request.command)
            run = await launch.begin(deadline)
            # From here on, the job starts whether or not its caller stays.
            started = call.services.shielded.run(_see_started(call, launch, session, run, held.pop_all()))
        return await started


async def _see_started(
    call: Call, launch: JobLaunch, session: Session, typed: Run, held: AsyncExitStack
) -> JobInfo:
    async with held:
        with launch.moving(typed):
            job = _add(call, session, typed)
            terminal, run = await launch.finish(typed, held)
        if terminal is session:
            job.number, job.run = run.serial, run.number
            call.services.jobs.save()
        await begun(terminal, run, deadline_in(UNATTENDED_QUEUE_S))
        return command_info(job, terminal, run)


def _add(call: Call, session: Session, run: Run) -> Job:
    return call.services.jobs.add("command", call.caller, session.header, run.serial, run.command, run.number)


@handler
async def list_all(call: Call, request: ListJobs) -> list[JobInfo]:
    return [await KINDS[job.kind].describe(call, job) for job in call.services.jobs.of(call.caller)]


@handler
async def announce(call: Call, request: AnnounceJobs) -> list[JobInfo]:
    untold = [job for job in call.services.jobs.of(call.caller) if not job.announced]
    described = [(job, await KINDS[job.kind].describe(call, job)) for job in untold]
    running = [info for _, info in described if info.state == "running" and request.running_too]
    return _mark_announced(call, [(job, info) for job, info in described if not job.announced]) + running


@handler
async def read(call: Call, request: ReadJob) -> JobInfo:
    job = call.services.jobs.find(request.job, call.caller)
    deadline = 0 if request.wait is None else deadline_in(request.wait)
    info = await KINDS[job.kind].read(call, job, request, deadline)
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
