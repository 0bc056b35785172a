"""Takes the shell back from a program that holds it, mostly with only the keyboard to do it with."""

import re
import time

from ttyhelm.api.advice import step
from ttyhelm.api.errors import Busy, Error
from ttyhelm.journal import events
from ttyhelm.live.change_signal import deadline_in
from ttyhelm.live.operations import Run
from ttyhelm.live.scheduler import Order, no_verdict
from ttyhelm.live.session import CTRL_C, Session
from ttyhelm.policy.caller import Caller
from ttyhelm.shell.framing import one_line_script, quoted
from ttyhelm.shell.prompts import prompt_kind

_CTRL_D, _CTRL_G, _CTRL_Z, _ESCAPE, _QUIT = b"\x04", b"\x07", b"\x1a", b"\x1b", b"\x1c"
_REACTION_S = 1.0
_SETTLED_S = 0.15
_TIDY_S = 10.0
_TAIL_BYTES = 4096
_QUITS = 3
_STOPPED_STATUSES = range(128 + 17, 128 + 21)  # by SIGSTOP or SIGTSTP, on macOS and on Linux
_STOPPED_REPORT = re.compile(rb"\[\d+\] *\+ +Stopped|zsh: suspended")
_JOB_AND_LEADER = re.compile(rb"\[(\d+)\] *\+ +(\d+)")
_RESET_SCREEN = r"printf '\033[?1049l\033[?1l\033[?25h\033[m'"


async def kill(session: Session, run: Run | None, caller: Caller, *, politely: bool = False) -> None:
    """Ends a run's program, or with no run whatever was started by hand, and keeps the shell.

    `politely` starts with Ctrl-C, so that a debugger can end in good order. But after a program that catches
    it the shell goes on with the line, whereas Ctrl-Z makes our helpers abandon the rest.
    """
    async with session.scheduler.killing:
        if session.console.ending or (run and not _is_latest(session, run)):
            return
        # With no helpers in the shell, it is only Ctrl-C that abandons the line.
        await _Kill(session, run, caller).carry_out(politely or session.header.framing == "verbatim")


async def resume_kill(session: Session, run: Run) -> None:
    """Finishes a kill that the last daemon had begun, unless the command has ended by itself."""
    if run.finished and (run.exit_code or 0) < 128:
        session.console.record(events.Cancelling(run.serial, given_up=True))
    elif _is_latest(session, run):
        await kill(session, run, Caller("agent", events.OURSELVES, session.header.workspace))
    else:
        session.console.record(events.Killed(run.serial, clean=False))
    session.console.changed.notify()


def _is_latest(session: Session, run: Run) -> bool:
    """Whether the run is still the shell's latest command.

    Otherwise the shell's current job, and what is on the screen, may be somebody else's.
    """
    later = (each for each in session.runs.recent() if each.serial > run.serial)
    is_followed = session.state.lines_since_run or any(each.kind != "internal" for each in later)
    return not run.finished or (run.state != "killed" and not is_followed)


class _Kill:
    """One attempt to end a program and get the shell back, by ever stronger means."""

    def __init__(self, session: Session, run: Run | None, caller: Caller) -> None:
        self._session = session
        self._console = session.console
        self._run = run
        self._caller = caller
        self._since = session.console.offset

    async def carry_out(self, politely: bool) -> None:
        console, run = self._console, self._run
        cancelled = run if run and (not run.finished or run.state == "cancelling") else None
        if cancelled:
            console.record(events.Cancelling(cancelled.serial))
        try:
            await self._get_shell_back(politely)
            # dash reports a stopped job only with its prompt. Until then, a shell may throw input away.
            await console.changed.until(
                lambda: console.ending or self._session.is_at_prompt(), deadline_in(_REACTION_S)
            )
            clean = await self._tidy()
        except Error:
            if cancelled:
                ended = events.Killed(cancelled.serial, clean=False)
                console.record(ended if cancelled.finished else events.Cancelling(cancelled.serial, True))
            raise
        else:
            if cancelled:
                console.record(events.Killed(cancelled.serial, clean))
        finally:
            console.changed.notify()

    def _is_over(self) -> bool:
        return self._run.finished if self._run else bool(self._console.ending) or self._session.is_at_prompt()

    async def _get_shell_back(self, politely: bool) -> None:
        console, state = self._console, self._session.state
        if console.screen.alt_screen:
            await self._press(_ESCAPE)  # out of vim's insert mode, and then out of what Emacs makes of that
            await self._press(_CTRL_G)
        elif politely:
            await self._ask_to_leave()
        await self._press(_CTRL_Z, then_wait=True)
        if not self._is_over() and console.transport.stop_foreground(state.context and state.context.group):
            await self._await_over()
        for _ in range(_QUITS):  # our helpers tell a program's death by it from `exit 131` by the next one
            await self._press(_QUIT)
        await self._ask_to_leave()
        if not self._is_over():
            raise Busy("the program does not react to the keyboard", step("stop_own") + " ends everything")

    async def _ask_to_leave(self) -> None:
        await self._press(CTRL_C)
        if prompt_kind(self._session.view().line) == "repl":
            await self._press(_CTRL_D)
        if prompt_kind(self._session.view().line) == "confirmation":
            await self._press(b"y\r")
        await self._await_over()

    async def _press(self, keys: bytes, *, then_wait: bool = False) -> None:
        """Presses a key and waits for its effect. Sent any sooner, the next one could reach the shell."""
        console, give_up = self._console, time.monotonic() + _REACTION_S
        if self._is_over():
            return
        self._session.press(self._caller, keys)
        await console.changed.until(
            lambda: self._is_over() or (console.has_responded() and not then_wait), give_up
        )
        while not self._is_over() and console.quiet_for < _SETTLED_S and time.monotonic() < give_up:
            await console.changed.wait(time.monotonic() + _SETTLED_S)

    async def _await_over(self) -> None:
        await self._console.changed.until(self._is_over, deadline_in(_REACTION_S))

    async def _tidy(self) -> bool:
        """Ends a program that was only stopped, and says whether all of it has gone."""
        if self._console.ending:
            return True
        steps = [_RESET_SCREEN] * self._console.screen.alt_screen
        if self._has_stopped():
            # Once it goes on or ends, %+ is another job: one of the user's. dash has no jobs in $(...).
            _, listing = await self._run_own("jobs -l %+", "(find the stopped program)")
            found = _JOB_AND_LEADER.search(listing)
            steps.append(_ending_line(int(found[1]), int(found[2])) if found else "kill -TERM %+")
        return not steps or (await self._run_own("; ".join(steps), "(end the stopped program)"))[0] == 0

    def _has_stopped(self) -> bool:
        """Whether the program was stopped, by its status or the shell's report.

        A list's status may hide it.
        """
        console = self._console
        _, said = console.journal.output.read(max(self._since, console.offset - _TAIL_BYTES), console.offset)
        return bool(self._run and self._run.exit_code in _STOPPED_STATUSES) or bool(
            _STOPPED_REPORT.search(said)
        )

    async def _run_own(self, command: str, label: str) -> tuple[int | None, bytes]:
        console, deadline = self._console, deadline_in(_TIDY_S)
        run = await self._session.start_run(
            Order(command, self._caller, no_verdict, deadline, "internal", label)
        )
        await console.changed.until(lambda: run.finished, deadline)
        output = console.journal.output.read(run.start, run.end)[1] if run.start and run.end else b""
        return run.exit_code, output


def _ending_line(job: int, leader: int) -> str:
    """The command that ends a stopped job and all its processes.

    Only its own `kill` reaches the process in which zsh would go on with the command.
    """
    family, end = (f"sh -c {quoted(one_line_script(name))} sh {leader}" for name in ("family", "end_job"))
    return f'__wj=$({family}); kill -TERM %{job}; {end} "$__wj"'
