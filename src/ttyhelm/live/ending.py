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
from ttyhelm.shell.framing import one_line_script, quoted
from ttyhelm.shell.prompts import CONFIRMATION

_CTRL_D, _CTRL_G, _CTRL_Z, _ESCAPE, _QUIT = b"\x04", b"\x07", b"\x1a", b"\x1b", b"\x1c"
_REACTION_S = 1.0
_SETTLED_S = 0.15
_TURN_S = _TIDY_S = 10.0
_TAIL_BYTES = 4096
_STOPPED_STATUSES = (128 + 18, 128 + 20)  # by SIGTSTP, on macOS and on Linux
_STOPPED_REPORT = re.compile(rb"\[\d+\] *\+ +Stopped|zsh: suspended")
_JOB_AND_LEADER = re.compile(rb"\[(\d+)\] *\+ +(\d+)")
_ENDING_LABEL = "(end the stopped program)"
_RESET_SCREEN = r"printf '\033[?1049l\033[?1l\033[?25h\033[m'"


async def end_program(session: Session, run: Run, caller: Caller, *, politely: bool = True) -> None:
    """Ctrl-C is the polite start, but after a program that catches it the shell goes on with the command."""
    console, reader = session.console, session.runner.reader

    def is_latest() -> bool:
        """Otherwise the shell's current job, and what is on the screen, may be somebody else's."""
        is_untouched = not run.finished or run.killed or console.last_input < reader.run_ended_at
        return is_untouched and not console.ending and console.book.last_number == run.number

    if not is_latest():
        return
    async with session.runner.turn(deadline_in(_TURN_S)):  # or a command could come before the tidying
        run.being_ended, offset = True, console.offset
        try:
            await _get_shell_back(session, run, caller, politely)
            # dash reports a stopped job only with its prompt. Until then, a shell may throw input away.
            await console.pulse.until(lambda: reader.prompt.shell or console.ending, deadline_in(_REACTION_S))
            if is_latest():
                await _tidy(session, caller, stopped=_has_stopped(session, run, offset))
        finally:
            run.being_ended = False


def may_be_left(session: Session, run: Run) -> bool:
    """Of a killed run: the daemon died or a human took the keyboard after the Ctrl-Z, or signals failed."""
    book = session.console.book
    ending = book.find(run.number + 2) if book.last_number >= run.number + 2 else None
    if ending and ending.command == _ENDING_LABEL:
        return ending.finished and ending.exit_code != 0
    return run.exit_code in _STOPPED_STATUSES and not run.being_ended


def _has_stopped(session: Session, run: Run, since: int) -> bool:
    """In a list of commands, the status is that of the last one."""
    console = session.console
    _, said = console.journal.output.read(max(since, console.offset - _TAIL_BYTES), console.offset)
    return run.exit_code in _STOPPED_STATUSES or bool(_STOPPED_REPORT.search(said))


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


async def _tidy(session: Session, caller: Caller, *, stopped: bool) -> None:
    console, deadline = session.console, deadline_in(_TIDY_S)

    async def output_of(command: str, label: str) -> bytes:
        aside = await session.start_run(command, replace(caller, approved_for=None), deadline, label=label)
        await console.pulse.until(lambda: aside.finished, deadline)
        return console.journal.output.read(aside.start, aside.end)[1] if aside.start and aside.end else b""

    steps = [_RESET_SCREEN] * console.screen.alt_screen
    if stopped:
        # Once it goes on or ends, %+ is another job: one of the user's. dash has no jobs in $(...).
        found = _JOB_AND_LEADER.search(await output_of("jobs -l %+", "(find the stopped program)"))
        steps.append(_ending_line(int(found[1]), int(found[2])) if found else "kill -KILL %+")
    if steps:
        await output_of("; ".join(steps), _ENDING_LABEL)


def _ending_line(job: int, leader: int) -> str:
    """Only its own `kill` reaches the process in which zsh would go on with the command."""
    family, end = (f"sh -c {quoted(one_line_script(name))} sh {leader}" for name in ("family", "end_job"))
    return f'__wj=$({family}); kill -TERM %{job}; {end} "$__wj"'
