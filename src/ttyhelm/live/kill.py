"""Takes the shell back from a program that holds it, and lets it run nothing more of the line.

A local shell is sent SIGINT, which abandons the line, and its job SIGSTOP. Any other has only the keyboard:
Ctrl-Z or Ctrl-\\, after which our helpers' traps abandon the line. The shell then ends the stopped job.
"""

import asyncio
import re
import time
from collections.abc import Awaitable, Callable

from ttyhelm.api.advice import step
from ttyhelm.api.errors import Busy, Error, Unreachable
from ttyhelm.journal import events
from ttyhelm.live.change_signal import deadline_in
from ttyhelm.live.operations import Run
from ttyhelm.live.program_end import LOOK_FOR_IT, MAY_RUN_ON, STOPPED_STATUSES
from ttyhelm.live.session import CTRL_C, Session
from ttyhelm.live.state import Phase
from ttyhelm.policy.caller import Caller
from ttyhelm.shell.framing import one_line_script, quoted
from ttyhelm.shell.input_line import CTRL_D
from ttyhelm.shell.prompts import prompt_kind
from ttyhelm.shell.sequels import has_condition, has_sequel

_CTRL_G, _CTRL_Z, _ESCAPE, _QUIT = b"\x07", b"\x1a", b"\x1b", b"\x1c"
_REACTION_S = 1.0
_SIGNAL_S = 2.0
_SETTLED_S = 0.15
_TIDY_S = 10.0
_TRIES = 3
_JOB_AND_LEADER = re.compile(rb"\[\d+\] *\+ +(\d+)")
_RUNNING_JOB = re.compile(rb"\[\d+\] *\+ +\d+ +[Rr]unning")
_ZSH_JOB = re.compile(rb"suspended:\+:(\d+)=")
# dash has no jobs in $(...). Only $jobstates names the process in which zsh would go on with the line.
_LIST_JOB = 'jobs -l %+; [ -z "${ZSH_VERSION-}" ] || echo "${jobstates[@]}"'


async def kill(session: Session, run: Run | None, caller: Caller, *, politely: bool = False) -> bool:
    """Ends a run's program, or with no run whatever was started by hand, and keeps the shell.

    Says whether the rest of the line may have run even so, as a program can answer a key by exiting.
    `politely` starts with Ctrl-C, so that a debugger can end in good order, and ends the program even where
    the rest of its line may then run. It raises if the shell goes before the program is known to have.
    """
    console = session.console
    if console.ending:
        return False
    end = session.watch_end(run)
    async with session.scheduler.killing:
        if not (run and run.state == "cancelling"):
            await _await_connection(session)
        if (
            console.ending
            or (run and not _is_latest(session, run))
            # It may be ending the program of an earlier kill, which would be left running.
            or (run and run.kind == "internal" and await _ends_by_itself(session, run))
        ):
            if not (run and run.state == "killed"):
                end.check()
            return False
        attempt = _Kill(session, run, caller)
        await attempt.carry_out(politely)
        return attempt.rest_may_have_run


async def resume_kill(session: Session, run: Run) -> None:
    """Finishes a kill that the last daemon had begun, unless the command has ended by itself."""
    if run.finished and (run.exit_code or 0) < 128:
        session.console.record(events.Cancelling(run.serial, given_up=True))
    elif _is_latest(session, run):
        await kill(session, run, Caller("agent", events.OURSELVES, session.header.workspace))
    else:
        session.console.record(events.Killed(run.serial, clean=False))
    session.console.changed.notify()


async def _await_connection(session: Session) -> None:
    """Waits out an outage, or raises. Keys would wait too, and stop the program after we have given up."""
    console = session.console
    await console.changed.until(lambda: not console.is_reconnecting, deadline_in(_TIDY_S))
    if console.is_reconnecting and (outage := console.transport.outage):
        message = f"the session is reconnecting, so the program was left running: {outage.message}"
        raise Unreachable(message, outage.advice)


async def _ends_by_itself(session: Session, run: Run) -> bool:
    return await session.console.changed.until(lambda: run.finished, deadline_in(_TIDY_S))


def _is_latest(session: Session, run: Run) -> bool:
    """Whether the run is still the shell's latest command.

    Otherwise the shell's current job, and what is on the screen, may be somebody else's.
    """
    later = (each for each in session.runs.recent() if run.serial < each.serial <= session.runs.last_serial)
    is_followed = session.state.lines_since_run or any(each.kind != "internal" for each in later)
    return not run.finished or (run.state != "killed" and not is_followed)


class _Kill:
    """One attempt to end a program and get the shell back, by ever stronger means."""

    def __init__(self, session: Session, run: Run | None, caller: Caller) -> None:
        self._session = session
        self._console = session.console
        self._run = run
        self._caller = caller
        state = session.state
        line = run.command if run else session.scheduler.outer_line() or state.last_line
        self._command = line or ""
        # A shell that does not announce its lines may be at one that was recalled or typed ahead.
        is_known = run or state.announces_lines or state.outer_line or not state.context
        self._is_plain = bool(is_known) and not has_sequel(self._command)
        self._is_verbatim = session.header.framing == "verbatim"
        self._end_stopped: Callable[[], Awaitable[None]] | None = None
        self._commands = session.state.commands
        self.rest_may_have_run = False
        self._end = session.watch_end(run)

    async def carry_out(self, politely: bool) -> None:
        console, run = self._console, self._run
        cancelled = run if run and (not run.finished or run.state == "cancelling") else None
        if cancelled:
            console.record(events.Cancelling(cancelled.serial))
        try:
            await self._get_shell_back(politely)
            # dash reports a stopped job only with its prompt. Until then, a shell may throw input away.
            await self._await_prompt()
            clean = await self._tidy()
            if not run:  # only the prompt tells its caller that it is over
                await self._await_prompt()
        except Error as error:
            doubt = self._end.doubt()
            if console.ending and not doubt:
                return
            if cancelled and cancelled.state == "cancelling":
                console.record(
                    _failure(cancelled, doubt or (error if isinstance(error, Unreachable) else None))
                )
            raise doubt or error from None
        else:
            if cancelled and cancelled.state == "cancelling":  # or else the session's end has settled it
                console.record(events.Killed(cancelled.serial, clean))
            elif cancelled and cancelled.state == "lost":
                self._end.check()
        finally:
            console.changed.notify()

    def _is_over(self) -> bool:
        return self._run.finished if self._run else bool(self._console.ending) or self._session.is_at_prompt()

    async def _get_shell_back(self, politely: bool) -> None:
        transport, state = self._console.transport, self._session.state
        # A signal would pass the command's lines on their way, and the shell would get them at its prompt.
        if not await self._console.changed.until(
            lambda: state.phase is not Phase.TYPED, deadline_in(_REACTION_S)
        ):
            if (await self._session.interrupt(self._caller)).state != "done":
                raise Busy("the command has yet to reach the shell", "look with " + step("snapshot"))
            return
        shell = transport.local_shell(state.context.group if state.context else None)
        is_job = bool(self._run and self._run.kind == "job")
        is_plain = self._is_plain
        if state.context and state.context.goes_on and not is_job:
            is_safe = is_plain and not (self._run and self._run.unguarded)
        else:
            is_safe = bool(shell) or self._is_guarded()
        if not (is_safe or politely or is_job):
            raise _cannot_abandon()
        if not self._console.screen.alt_screen and (
            not is_safe or (is_plain and (politely or self._is_verbatim))
        ):
            await self._ask_to_leave()
        if not (is_safe or politely or self._is_over()):
            raise _cannot_abandon()
        if shell and not self._is_over():
            await self._signal(shell)
        nested_line = (state.typed_since_run and state.last_line) or ""
        has_rest = not (shell or is_job or self._is_over()) and (not is_plain or has_sequel(nested_line))
        await self._press(_CTRL_Z, then_wait=True)
        self.rest_may_have_run = has_rest and not self._was_abandoned()
        await self._suspend_again()
        for _ in range(_TRIES):  # our helpers tell a program's death by it from `exit 131` by the next one
            await self._press(_QUIT)
        # To a program that reads keys for itself, Ctrl-C may mean a plain exit, after which the line goes on.
        if shell or is_plain or politely or b"^Z" in self._end.said():
            await self._ask_to_leave()
        if not self._is_over():
            raise Busy("the program does not react to the keyboard", step("stop_own") + " ends everything")

    def _is_guarded(self) -> bool:
        """Whether Ctrl-Z leaves nothing of the line to run."""
        run, state = self._run, self._session.state
        if run and run.kind != "by_hand" and not self._is_verbatim:
            return not run.unguarded or run.finished
        has_err_trap = state.context is not None and state.announces_lines
        return not has_condition(self._command) if has_err_trap else self._is_plain

    async def _signal(self, shell: int) -> None:
        self._session.admit_keys(self._caller)
        self._end_stopped = await asyncio.to_thread(self._console.transport.stop_foreground, shell)
        await self._console.changed.until(self._is_over, deadline_in(_SIGNAL_S))

    def _was_abandoned(self) -> bool:
        """Whether the line has ended with its program's stop. Our traps pass that status on."""
        if self._run:
            return self._run.exit_code in (128, *STOPPED_STATUSES)
        return self._is_over() and self._end.has_stopped()

    async def _suspend_again(self) -> None:
        if self._console.screen.alt_screen:
            await self._press(_ESCAPE)  # out of vim's insert mode, and then out of what Emacs makes of that
            await self._press(_CTRL_G)
        await self._press(_CTRL_Z, then_wait=True)  # under gdb, the first stops only what it debugs

    async def _ask_to_leave(self) -> None:
        await self._press(CTRL_C)
        if prompt_kind(self._session.view().line) == "repl":
            await self._press(CTRL_D.encode())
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

    async def _await_prompt(self) -> None:
        await self._console.changed.until(
            lambda: self._console.ending or self._session.is_at_prompt(), deadline_in(_REACTION_S)
        )

    async def _tidy(self) -> bool:
        """Ends a program that was only stopped, and says whether all of it has gone."""
        if self._console.ending and self._end_stopped:
            await self._end_stopped()
        self._end.check()
        if self._console.ending:
            return True
        if (line := self._session.state.line).at_shell and line.owner == "agent":
            self._session.scheduler.press(CTRL_C.decode())  # it was begun at the program's prompt
        try:
            is_clean = not self._end.has_stopped() or await self._have_shell_end_it()
        except Error:  # a line that was typed ahead has the shell, or a person has the keyboard
            if not self._end_stopped:
                raise
            is_clean = True
        if self._end_stopped:  # zsh may have lost sight of it
            await self._end_stopped()
        return is_clean

    async def _have_shell_end_it(self) -> bool:
        if self._end_stopped and self._session.state.may_run_unannounced:  # %+ may be that line's by now
            return True
        _, listing = await self._run_own(_LIST_JOB, "(find the stopped program)")
        if self._session.state.commands > self._commands + 1:  # the job that is listed may be a later line's
            return bool(self._end_stopped)
        status, _ = await self._run_own(_ending_line(listing), "(end the stopped program)")
        return status == 0

    async def _run_own(self, command: str, label: str) -> tuple[int | None, bytes]:
        run = await self._session.run_internal(command, label, self._caller, deadline_in(_TIDY_S))
        if run.error:
            raise run.error
        if not run.finished:
            raise Unreachable(f"the shell has stopped answering, {MAY_RUN_ON}", LOOK_FOR_IT)
        output = self._console.journal.output.read(run.start, run.end)[1] if run.start and run.end else b""
        return run.exit_code, output


def _failure(run: Run, doubt: Error | None) -> events.Event:
    """What a kill that has failed leaves of its run."""
    if not run.finished:
        return events.Cancelling(run.serial, given_up=True)
    if doubt:
        return events.Cancelling(run.serial, given_up=True, lost=doubt.message)
    return events.Killed(run.serial, clean=False)


def _ending_line(listing: bytes) -> str:
    """Ends the job by its pids: once it goes on or ends, %+ is another job, one of the user's."""
    if not (found := _JOB_AND_LEADER.search(listing)) or _RUNNING_JOB.search(listing):
        return "true"  # it has gone, and %+ is already another
    leader = int(found[1])
    family, end = (f"sh -c {quoted(one_line_script(name))} sh {leader}" for name in ("family", "end_job"))
    line = f'{end} "$({family})"'
    if (fork := _ZSH_JOB.search(listing)) and int(fork[1]) != leader:
        # It goes first, as the program's end would wake it. zsh keeps it as a job until it has been listed.
        return f"kill -KILL {int(fork[1])}; {line} && jobs >/dev/null"
    return line


def _cannot_abandon() -> Busy:
    return Busy(
        "this shell would run the rest of the command line if its program were ended, so it was left running",
        step("stop_own") + " ends everything; after " + step("interrupt") + " the rest may run",
    )
