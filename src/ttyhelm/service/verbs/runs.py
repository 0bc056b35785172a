"""Running commands, and collecting what they left."""

import socket
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from functools import partial
from typing import Any

from ttyhelm.api.errors import Busy, Error
from ttyhelm.api.requests import DEFAULT_TIMEOUT_S, Interrupt, PipeCommand, ReadOutput, RunCommand, WaitDone
from ttyhelm.api.results import Exited, Interrupted, RunOutcome
from ttyhelm.live.following import Follower
from ttyhelm.live.loan import borrow
from ttyhelm.live.piping import Pipeline
from ttyhelm.live.pulse import deadline_in
from ttyhelm.live.run import Run
from ttyhelm.live.runner import check_command
from ttyhelm.live.session import INTERRUPT_S, Session
from ttyhelm.service.call import Call, handler
from ttyhelm.service.starting import other_host
from ttyhelm.service.withdrawing import Withdrawable
from ttyhelm.shell.framing import Mode

_UNATTENDED_QUEUE_S = 30.0


@handler
async def run_command(call: Call, request: RunCommand) -> RunOutcome:
    check_command(request.command)
    deadline = deadline_in(request.timeout)
    until_typed = Withdrawable(call.channel, Busy, "interrupted before the command was typed")
    with call.session(request) as session, until_typed:
        async with session.runner.turn(deadline):
            run = await session.start_run(request.command, call.caller, deadline, adopt=request.adopt_shell)
            if request.adopt_shell:
                _note_if_remote(call, session, run)
            return await _follow(call, session, run, 0, deadline, until_input=request.until_input)


@handler
async def wait_done(call: Call, request: WaitDone) -> RunOutcome:
    with call.session(request, ended_too=True) as session:
        book = session.console.book
        run = book.awaited() if request.run is None else book.find(request.run)
        if request.run is None and run.finished and run is not book.find(None):
            call.channel.notify(
                f"this is run {run.number}, which nobody had collected; later ones are in `wt log`"
            )
        offset = run.delivered if request.offset is None else request.offset
        return await _follow(
            call, session, run, offset, deadline_in(request.timeout), until_input=request.until_input
        )


@handler
async def read_output(call: Call, request: ReadOutput) -> RunOutcome:
    with call.session(request, ended_too=True) as session:
        run = session.console.book.find(request.run)
        emit = partial(call.channel.send_output, run)
        return await Follower(session.console, run, emit, deadline=0).follow(0)


@handler
async def pipe_command(call: Call, request: PipeCommand) -> Exited:
    check_command(request.command)
    deadline = deadline_in(DEFAULT_TIMEOUT_S)
    with call.session(request) as session:
        async with borrow(session, call.caller, f"wsh -- {request.command}", deadline) as loan:
            pipeline = Pipeline(loan, lambda kind, data: call.channel.send_data(kind.encode() + data))
            call.channel.listen(lambda sent: pipeline.give(sent) if isinstance(sent, bytes) else None)
            return Exited(exit_code=await pipeline.run(request.command, deadline))


@handler
async def interrupt(call: Call, request: Interrupt) -> Interrupted:
    with call.session(request) as session:
        return await session.interrupt(call.caller)


@asynccontextmanager
async def starting(
    call: Call, session: Session, command: str, *, adopt: bool = False, mode: Mode | None = None
) -> AsyncIterator[Run]:
    """The block runs as soon as the command is typed, and is left once it has begun."""
    check_command(command)
    deadline = deadline_in(_UNATTENDED_QUEUE_S)
    async with session.runner.turn(deadline):
        run = await session.start_run(command, call.caller, deadline, adopt=adopt, mode=mode)
        yield run
        await session.console.pulse.until(lambda: run.start is not None or run.finished, deadline)
    if run.error and run.start is None:
        raise run.error
    if adopt:
        _note_if_remote(call, session, run)


async def start_unattended(
    call: Call, session: Session, command: str, *, adopt: bool = False, mode: Mode | None = None
) -> Run:
    async with starting(call, session, command, adopt=adopt, mode=mode) as run:
        return run


def _note_if_remote(call: Call, session: Session, run: Run) -> None:
    if run.identity.host != socket.gethostname() or other_host(session):
        call.registry.remotes.add(session.header.workspace, session.header.name)


async def _follow(
    call: Call, session: Session, run: Run, offset: int, deadline: float, *, until_input: bool
) -> RunOutcome:
    follower = Follower(session.console, run, partial(call.channel.send_output, run), deadline)

    def on_interrupt(_: bytes | dict[str, Any]) -> None:
        follower.deadline = min(follower.deadline, time.monotonic() + INTERRUPT_S)
        if not run.finished:
            with suppress(Error):
                session.press_ctrl_c(call.caller)
        session.console.pulse.fire()

    call.channel.listen(on_interrupt)
    await call.channel.send_output(run, offset, b"")  # lets the caller resume if the daemon dies
    outcome = await follower.follow(offset, until_input=until_input)
    follower.mark_delivered(outcome)
    if run.error and outcome.state == "done":
        raise type(run.error)(run.error.message, run.error.hint)
    return outcome
