"""Running commands, and collecting what they left."""

import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from functools import partial
from typing import Any

from ttyhelm.api import wire
from ttyhelm.api.advice import step
from ttyhelm.api.errors import Busy, Error, NotFound
from ttyhelm.api.requests import DEFAULT_TIMEOUT_S, Interrupt, PipeCommand, ReadOutput, RunCommand, WaitDone
from ttyhelm.api.results import Exited, Interrupted, RunKind, RunOutcome
from ttyhelm.live.change_signal import deadline_in
from ttyhelm.live.command_stream import CommandStream
from ttyhelm.live.exec_channel import ExecChannel
from ttyhelm.live.kill import kill
from ttyhelm.live.lead_in import lead_in
from ttyhelm.live.operations import Run
from ttyhelm.live.piped_channel import PipedChannel
from ttyhelm.live.program_end import ProgramEnd
from ttyhelm.live.raw_stream import open_raw
from ttyhelm.live.run_output import RunOutput
from ttyhelm.live.scheduler import Order, check_command
from ttyhelm.live.session import INTERRUPT_S, Session
from ttyhelm.live.side_stream import SideStream
from ttyhelm.live.state import RAW_KINDS
from ttyhelm.live.terminal_channel import TerminalChannel
from ttyhelm.service.call import Call, handler
from ttyhelm.service.cancellation import CancelOnInterrupt
from ttyhelm.service.wanted import other_host

UNATTENDED_QUEUE_S = 30.0


@handler
async def run_command(call: Call, request: RunCommand) -> RunOutcome:
    check_command(request.command)
    deadline = deadline_in(request.timeout)
    until_typed = CancelOnInterrupt(call.channel, Busy, "interrupted before the command was typed")
    with call.session(request) as session, until_typed:
        async with session.scheduler.slot(deadline):
            run = await _type(call, session, request.command, "run", deadline, request.adopt_shell)
            return await follow(call, session, run, 0, deadline, until_input=request.until_input)


@handler
async def wait_done(call: Call, request: WaitDone) -> RunOutcome:
    if request.id is not None:
        session, run = await call.runs.by_id(request.id)
    elif job := call.job(request):
        session, run = await call.runs.by_id(job.run_id)
    elif request.run is not None:
        session, run = await call.runs.by_number(call.name(request), request.run)
    else:
        session = await call.any_session(request)
        session, run = await call.runs.behind(session, _awaited(call, session))
    with session:
        offset = run.position(call.caller.reader) if request.offset is None else request.offset
        return await follow(
            call, session, run, offset, deadline_in(request.timeout), until_input=request.until_input
        )


@handler
async def read_output(call: Call, request: ReadOutput) -> RunOutcome:
    if request.run is not None:
        session, run = await call.runs.by_number(call.name(request), request.run)
    else:
        session = await call.any_session(request)
        session, run = await call.runs.behind(session, _last(session))
    with session:
        if run.kind in RAW_KINDS:
            message = f"run {run.number} carried the data of `wsh` or of a transfer, which is not recorded"
            raise NotFound(message, step("log") + " has its status")
        return await RunOutput(
            session.console, run, partial(call.channel.send_output, run), deadline=0
        ).follow(0)


@handler
async def pipe_command(call: Call, request: PipeCommand) -> Exited:
    check_command(request.command)
    label, deadline = f"wsh -- {request.command}", deadline_in(DEFAULT_TIMEOUT_S)
    notify = call.channel.notify
    with call.session(request) as session:
        async with open_raw(session, call.caller, call.permit, "pipe", label, deadline, notify) as stream:
            channel = _channel_on(
                stream, request, lambda kind, data: call.channel.send_data(kind.encode() + data)
            )

            def take(sent: bytes | dict[str, Any]) -> None:
                if isinstance(sent, bytes):
                    channel.give(sent)
                elif request.terminal and "resize" in sent:
                    with suppress(Error):  # a page sets its own size, and a made-up terminal has none
                        stream.resize(*sent["resize"])

            call.channel.listen(take)
            return Exited(exit_code=await channel.run(request.command))


@handler
async def interrupt(call: Call, request: Interrupt) -> Interrupted:
    with call.session(request) as session:
        look = "; look with " + step("snapshot").about(session.header.name)
        run, is_at_prompt = session.runs.current, session.is_at_prompt()
        is_line_at_risk = session.state.has_human_line_ahead and not is_at_prompt
        if not request.force or is_at_prompt:
            result = await session.interrupt(call.caller)
        else:
            if await call.services.shielded.run(kill(session, run, call.caller)):
                cause = "the program did not stop at once, so more of its command line may have run"
                call.channel.notify(cause + look)
            result = session.report_interrupt(run, call.caller)
        left = session.runs.last_of(call.caller.reader)
        if not run and left and left.is_uncollected and not session.state.sent_lines:  # it was meant for that
            ProgramEnd(session.console, left, is_remote=session.is_remote).check()
        if is_line_at_risk and call.caller.kind == "agent":  # a terminal drops unread input at such a key
            cause = "a person had entered a line meanwhile, which this may have discarded, so tell them"
            call.channel.notify(cause + look)
        return result


@asynccontextmanager
async def starting(
    call: Call, session: Session, command: str, kind: RunKind, *, adopt: bool = False
) -> AsyncIterator[Run]:
    """Starts a command unattended. The block runs once it is typed, and is left once it has begun."""
    check_command(command)
    deadline = deadline_in(UNATTENDED_QUEUE_S)
    async with session.scheduler.slot(deadline):
        run = await _type(call, session, command, kind, deadline, adopt)
        yield run
        await begun(session, run, deadline)


async def begun(session: Session, run: Run, deadline: float) -> None:
    """Waits for a typed command to begin, and raises if it never will."""
    await session.console.changed.until(lambda: run.start is not None or run.finished, deadline)
    if run.error and run.start is None:
        raise run.error


async def start_unattended(call: Call, request: RunCommand) -> None:
    with call.session(request) as session:
        async with starting(call, session, request.command, "run", adopt=request.adopt_shell):
            pass


async def follow(
    call: Call, session: Session, run: Run, offset: int, deadline: float, *, until_input: bool
) -> RunOutcome:
    """Streams a run's output to the caller, and moves that caller's read position."""
    output = RunOutput(session.console, run, partial(call.channel.send_output, run), deadline)

    def on_interrupt(_: bytes | dict[str, Any]) -> None:
        output.deadline = min(output.deadline, time.monotonic() + INTERRUPT_S)
        if not run.finished:
            try:
                session.press_ctrl_c(call.caller)
            except Error as error:
                call.channel.notify(f"the command was not interrupted, as {error.message}")
        session.console.changed.notify()

    call.channel.listen(on_interrupt)
    outcome = await deliver(call, session, run, output, offset, until_input=until_input)
    if run.error and outcome.state == "done":
        raise type(run.error)(run.error.message, run.error.advice)
    outcome.human_commands = session.tell_human_commands(call.caller)
    return outcome


async def deliver(
    call: Call, session: Session, run: Run, output: RunOutput, offset: int, *, until_input: bool
) -> RunOutcome:
    """Streams what comes after `offset`, led in by what came before, and moves the caller's read position."""
    if run.start is not None and offset > run.start:
        earlier = await lead_in(session.console.journal.output, run.start, offset)
        await call.channel.send_output(run, offset, earlier, wire.LEAD_IN)
    await call.channel.send_output(run, offset, b"")  # lets the caller resume if the daemon dies
    outcome = await output.follow(offset, until_input=until_input)
    output.mark_delivered(outcome, call.caller.reader)
    return outcome


def _channel_on(
    stream: CommandStream, request: PipeCommand, emit: Callable[[str, bytes], Awaitable[None]]
) -> TerminalChannel | PipedChannel | ExecChannel:
    if request.terminal:
        return TerminalChannel(stream, emit)
    return PipedChannel(stream, emit) if isinstance(stream, SideStream) else ExecChannel(stream, emit)


async def _type(
    call: Call, session: Session, command: str, kind: RunKind, deadline: float, adopt: bool
) -> Run:
    may_adopt = adopt or session.state.offered_id  # the run finishes an adoption that a crash cut off
    try:
        order = Order(
            command, call.caller, call.permit, deadline, kind, adopt=adopt, notify=call.channel.notify
        )
        return await session.start_run(order)
    finally:  # the shell is adopted even if the command is then held
        if may_adopt and other_host(session):
            call.registry.remotes.add(session.header.workspace, session.header.name)


def _awaited(call: Call, session: Session) -> Run:
    """The run that a wait with no number means. One that is not the caller's last is named to it."""
    own_last, typed_since = session.runs.last_of(call.caller.reader), session.state.lines_since_run
    run = session.runs.awaited(call.caller.reader)
    if not run and typed_since:
        message = "no run is left to wait for, and what was sent as keys has no status"
        raise NotFound(
            message,
            "look with " + step("snapshot") + "; use " + step("run") + " for a command whose status matters",
        )
    run = run or own_last or _last(session)
    if run is not own_last or typed_since:
        is_own = run.belongs_to(call.caller.reader)
        whose = "an earlier one of yours" if is_own else f"started by {run.caller_id}"
        call.channel.notify(f"this is run {run.number}, `{run.command[:80]}`, {whose}; see " + step("log"))
    return run


def _last(session: Session) -> Run:
    if not session.runs.last:
        raise NotFound(
            f"session {session.header.name!r} has run no command yet", step("log") + " lists its runs"
        )
    return session.runs.last
