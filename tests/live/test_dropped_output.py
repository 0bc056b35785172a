"""Ctrl-C makes a terminal drop the output that it has yet to pass on, and our markers with it.

That takes a race of microseconds, so these tests drop the bytes themselves.
"""

import asyncio
import math
import re

import pytest

from tests.support.in_process import session_in_process
from ttyhelm.live.run_output import RunOutput
from ttyhelm.live.scheduler import Order, no_verdict

SHELLS = [["busybox", "ash"], ["dash"], ["bash", "--norc"], ["zsh", "-f"]]


async def result(session, run):
    pieces = []

    async def emit(_, data):
        pieces.append(data)

    outcome = await RunOutput(session.console, run, emit, math.inf).follow(0)
    return outcome.exit_code, b"".join(pieces), outcome.incomplete


def drop_once(console, pattern):
    """Cuts the pattern out of the output that follows the shell's request for a command's lines."""
    read, held = console.on_output, bytearray()

    def hold_until_end(data):
        held.extend(data)
        if b";end;" in held:
            console.on_output = read
            read(re.sub(pattern, b"^C", held, count=1, flags=re.DOTALL))

    def await_request(data):
        console.on_output = hold_until_end if b";reading;" in data else await_request
        read(data)

    console.on_output = await_request


@pytest.mark.parametrize("shell", SHELLS, ids=lambda shell: shell[0])
def test_no_echo_passes_for_output_when_the_start_marker_is_dropped(tmp_path, shell):
    async def scenario():
        async with session_in_process(tmp_path, shell) as (session, caller):
            order = Order("echo kept", caller, no_verdict, math.inf)
            await result(session, await session.start_run(order))
            for first_dropped in (rb"\A", rb"(?<=echo k)", rb"(?<=__wt_ov)", rb"\r\n\x1b"):
                run = await session.start_run(order)
                drop_once(session.console, first_dropped + rb".*?;start;[^\a]*\a")
                assert await result(session, run) == (0, b"^Ckept\r\n", True), first_dropped
            assert await result(session, await session.start_run(order)) == (0, b"kept\r\n", False)

    asyncio.run(scenario())


@pytest.mark.parametrize(
    ("on_ctrl_c", "status", "incomplete"), [("exit 0", 0, True), ("exit 130", 130, False)]
)
def test_a_success_right_after_ctrl_c_is_not_given_as_whole(tmp_path, on_ctrl_c, status, incomplete):
    async def scenario():
        async with session_in_process(tmp_path, ["dash"]) as (session, caller):
            command = f"""sh -c 'trap "{on_ctrl_c}" INT; printf up; while :; do sleep 0.05; done'"""
            run = await session.start_run(Order(command, caller, no_verdict, math.inf))
            await session.console.changed.until(lambda: session.console.screen.before_cursor() == "up")
            session.press_ctrl_c(caller)
            return await result(session, run)

    assert asyncio.run(scenario())[::2] == (status, incomplete)
