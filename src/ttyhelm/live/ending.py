"""Ends the program that a run started, with only the keyboard to do it with, and keeps the shell."""

import re
import time
from dataclasses import replace

from ttyhelm.api.errors import Busy
from ttyhelm.live.pulse import deadline_in
from ttyhelm.live.run import Run
from ttyhelm.live.session import CTRL_C, Session
from ttyhelm.policy.caller import Caller
from ttyhelm.shell.appearance import is_prompt, is_shell_prompt
from ttyhelm.shell.prompts import CONFIRMATION

_CTRL_D, _CTRL_G, _CTRL_Z, _ESCAPE, _QUIT = b"\x04", b"\x07", b"\x1a", b"\x1b", b"\x1c"
_REACTION_S = 1.0
_SETTLED_S = 0.15
_TURN_S = _TIDY_S = 10.0
_JOB_NUMBER = re.compile(rb"\[(\d+)\] *\+")
_ENDING_LABEL = "(end the stopped program)"
_END_JOB = "kill -TERM {0}; kill -CONT {0}; sleep 0.3; kill -KILL {0} 2>/dev/null; sleep 0.1; stty sane"
_END_CURRENT_JOB = "kill -KILL %+; sleep 0.1; stty sane"
_RESET_SCREEN = r"printf '\033[?1049l\033[?1l\033[?25h\033[m'"


async def end_program(session: Session, run: Run, caller: Caller, *, politely: bool = True) -> None:
    """Ctrl-C is the polite start, but after a program that catches it the shell goes on with the command."""

    def is_latest() -> bool:
        return not session.console.ending and session.console.book.last_number == run.number

    if not is_latest():
        return
    async with session.runner.turn(deadline_in(_TURN_S)):  # or a command could come before the tidying
        run.being_ended = True
        try:
            await _get_shell_back(session, run, caller, politely)
            if is_latest():
                await _tidy(session, run, caller)
        finally:
            run.being_ended = False


def was_tidied(session: Session, run: Run) -> bool:
    """Not if the daemon died, or a human took the keyboard, just after the Ctrl-Z."""
    book = session.console.book
    return book.last_number >= run.number + 2 and book.find(run.number + 2).command == _ENDING_LABEL


async def _get_shell_back(session: Session, run: Run, caller: Caller, politely: bool) -> None:
    """Each key goes only once the last has had its effect, or the shell could get it."""
    console, screen = session.console, session.console.screen

    async def press(keys: bytes) -> None:
        if not run.finished:
            session.press(caller, keys)
            give_up = time.monotonic() + _REACTION_S
            await console.pulse.until(lambda: run.finished or console.has_responded(), give_up)
            while not run.finished and console.quiet_for < _SETTLED_S and time.monotonic() < give_up:
                await console.pulse.wait(time.monotonic() + _SETTLED_S)

    if not screen.alt_screen:
        if not politely:
            await press(_CTRL_Z)
        await press(CTRL_C)
        if is_prompt(screen.before_cursor()) and not is_shell_prompt(screen.before_cursor()):
            await press(_CTRL_D)
        if CONFIRMATION.search(screen.before_cursor()):
            await press(b"y\r")
        await console.pulse.until(lambda: run.finished, time.monotonic() + _REACTION_S)
    else:
        await press(_ESCAPE)  # out of vim's insert mode, and then out of what Emacs makes of that
        await press(_CTRL_G)
    await press(_CTRL_Z)
    await press(_QUIT)
    if not run.finished and console.transport.foreground_group() != run.identity.group:
        console.transport.kill_foreground()
    if not await console.pulse.until(lambda: run.finished, time.monotonic() + _REACTION_S):
        raise Busy("the program does not react to the keyboard", "`wt session stop` ends everything")


async def _tidy(session: Session, run: Run, caller: Caller) -> None:
    console, deadline = session.console, deadline_in(_TIDY_S)

    async def output_of(command: str, label: str) -> bytes:
        aside = await session.start_run(command, replace(caller, approved_for=None), deadline, label=label)
        await console.pulse.until(lambda: aside.finished, deadline)
        return console.journal.output.read(aside.start, aside.end)[1] if aside.start and aside.end else b""

    steps = [_RESET_SCREEN] * console.screen.alt_screen
    if run.is_stopped:
        # Once it goes on or ends, %+ is another job: one of the user's. dash has no jobs in $(...).
        found = _JOB_NUMBER.search(await output_of("jobs %+", "(find the stopped program)"))
        steps.insert(0, _END_JOB.format(f"%{int(found[1])}") if found else _END_CURRENT_JOB)
    if steps:
        await output_of("; ".join(steps), _ENDING_LABEL)
