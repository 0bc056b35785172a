"""The kernel may know of a prompt before we have read it. Holding up the event loop brings that about."""

import asyncio
import math

import psutil
import pytest

from tests.support.in_process import session_in_process
from tests.support.waiting import wait_until
from ttyhelm.live.change_signal import deadline_in
from ttyhelm.live.interaction import Interaction
from ttyhelm.live.run_output import RunOutput
from ttyhelm.live.scheduler import Order, no_verdict


async def quiet(session, seconds):
    while session.console.quiet_for < seconds:
        await asyncio.sleep(0.02)


def open_unread(gate, session):
    gate.open()
    wait_until(lambda: getattr(session.console.transport.foreground(), "reading", None), "something to read")


async def follow(session, run, deadline=math.inf):
    pieces = []

    async def emit(_, data):
        pieces.append(data)

    outcome = await RunOutput(session.console, run, emit, deadline).follow(0, until_input=True)
    return outcome.state, b"".join(pieces)


@pytest.mark.parametrize(
    ("command", "expected"),
    [("echo over", ("done", b"over\r\n")), ("read -p 'Name? '", ("waiting_input", b"Name? "))],
)
def test_a_run_is_judged_by_all_of_its_output(tmp_path, gate, command, expected):
    async def scenario():
        async with session_in_process(tmp_path, ["bash", "--norc"]) as (session, caller):
            run = await session.start_run(Order(f"{gate}; {command}", caller, no_verdict, math.inf))
            await session.console.changed.until(lambda: run.start is not None)
            await quiet(session, 0.2)
            open_unread(gate, session)
            return await follow(session, run)

    assert asyncio.run(scenario()) == expected


def test_a_program_that_has_died_is_not_taken_to_ask(tmp_path):
    async def scenario():
        async with session_in_process(tmp_path, ["bash", "--norc"]) as (session, caller):
            run = await session.start_run(
                Order("sh -c 'printf \"Status: \"; exec sleep 300'", caller, no_verdict, math.inf)
            )
            await session.console.changed.until(lambda: session.console.screen.before_cursor() == "Status: ")
            shell = psutil.Process(session.console.transport.pid)
            (program,) = shell.children()
            shell.suspend()
            wait_until(lambda: shell.status() == psutil.STATUS_STOPPED, "the shell to stop")
            program.kill()
            wait_until(lambda: program.status() == psutil.STATUS_ZOMBIE, "the program to die")
            await quiet(session, 0.7)
            state, _ = await follow(session, run, deadline_in(0.2))
            shell.resume()
            return state

    assert asyncio.run(scenario()) == "running"


def test_a_shell_that_starts_to_read_while_we_look_is_not_busy(tmp_path):
    async def scenario():
        async with session_in_process(tmp_path, ["bash", "--norc"]) as (session, caller):
            console = session.console
            await console.changed.until(console.screen.before_cursor)
            shell, look = psutil.Process(console.transport.pid), console.transport.foreground
            shell.suspend()
            await quiet(session, 1.1)

            def look_then_resume():
                console.transport.foreground, seen = look, look()
                shell.resume()
                wait_until(lambda: look().reading, "the shell to read")
                return seen

            console.transport.foreground = look_then_resume
            return await follow(
                session, await session.start_run(Order("echo up", caller, no_verdict, math.inf))
            )

    assert asyncio.run(scenario()) == ("done", b"up\r\n")


def test_a_prompt_is_not_learnt_from_half_a_line(tmp_path, gate):
    async def scenario():
        async with session_in_process(tmp_path, ["bash", "--norc"]) as (session, caller):
            command = f"printf loading; {gate}; printf '\\napp> '; head -n 1"
            run = await session.start_run(Order(command, caller, no_verdict, math.inf, "interaction"))
            await session.console.changed.until(lambda: session.console.screen.before_cursor() == "loading")
            await quiet(session, 0.3)
            open_unread(gate, session)
            (start,) = await Interaction(session, run, None).summary()
            return start.plain_output

    assert asyncio.run(scenario()) == "loading\r\napp> "
