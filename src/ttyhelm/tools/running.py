"""Running a command, answering it, and waiting for it."""

from collections.abc import Callable
from contextlib import suppress
from typing import Annotated, Literal

from msgspec import Meta

from ttyhelm.api.errors import BadRequest, SessionEnded
from ttyhelm.api.requests import SendText, TakeSnapshot
from ttyhelm.api.results import RunResult, RunState, WaitResult, caveats
from ttyhelm.client.session import Session
from ttyhelm.tools.context import Context
from ttyhelm.tools.screen import screen_text
from ttyhelm.tools.tool import MAX_TEXT, WAIT_S, Effect, Result, SessionName, Timeout, tool

_SETTLED_S = 0.3
_GLANCE_S = 1.0  # long enough to tell a prompt on a remote host from a pause
_AT_ONCE_S = 0.001

AdoptShell = Annotated[bool, Meta(description="What runs now (ssh, sudo -i) is a shell: run there.")]
UntilInput = Annotated[bool, Meta(description="Return early if the command waits for the keyboard.")]
Pattern = Annotated[str | None, Meta(description="A regular expression, in what came since the last input.")]


class Ran(Result):
    session: str
    state: Literal[RunState, "no_command"]  # the last is for a terminal in which no run of ours goes on
    exit_code: int | None
    output: str
    truncated: bool
    incomplete: bool
    session_ended: bool
    duration_s: float | None = None
    host: str | None = None
    user: str | None = None
    screen: str | None = None
    matched: bool | None = None
    job: str | None = None


@tool(Effect.ANYTHING)
def terminal_run(
    context: Context,
    command: str,
    session: SessionName = None,
    timeout: Timeout = WAIT_S,
    until_input: UntilInput = True,
    adopt_shell: AdoptShell = False,
    run_in_background: Annotated[bool, Meta(description="Return a job's id at once.")] = False,
) -> Ran:
    """Run a command in the session's shell, which keeps its directory and variables, and get its output and
    exit code. If `state` is `waiting_input` (gdb, a question), go on with terminal_send; if `running`, with
    terminal_wait. Of a long output you get the head and the tail."""
    terminal = context.session(session)
    if run_in_background:
        job = terminal.run_background(command, adopt_shell=adopt_shell)
        hint = "job_output gives its result; until it ends, other commands need another session"
        return Ran(job.session, "running", None, "", False, False, False, job=job.job, next=hint)
    result = terminal.run(
        command,
        timeout=timeout,
        until_input=until_input,
        adopt_shell=adopt_shell,
        max_output=MAX_TEXT,
        on_output=context.show_output,
    )
    return _ran(context, result)


@tool(Effect.ANYTHING)
def terminal_send(
    context: Context,
    session: SessionName = None,
    text: str = "",
    enter: Annotated[bool, Meta(description="Press Enter after the text.")] = False,
    keys: Annotated[
        list[str] | None, Meta(description="Pressed last: C-c, M-x, Enter, Up, Escape, q.")
    ] = None,
    wait_for: Pattern = None,
    timeout: Timeout = 10.0,
) -> Ran:
    """Type into the program that is running, such as text="bt", enter=true for gdb, or keys=["C-c"] to
    interrupt. Waits until it wants input again, or for `wait_for`, and returns the new output, or the
    screen of a full-screen program. For shell commands use terminal_run."""
    if not (text or enter or keys):
        raise BadRequest("there is nothing to send", "give `text`, `enter` or `keys`")
    terminal = context.session(session)
    # All is checked first: an error must not hide that some of it was typed.
    if wait_for is not None:
        terminal.wait_text(wait_for, timeout=_AT_ONCE_S)
    run = _run_in_progress(terminal)
    context.client.call(SendText(session=session, text=text, enter=enter, keys=keys))
    if wait_for is not None:
        return _after(context, terminal, run, lambda: terminal.wait_text(wait_for, timeout=timeout))
    if run is None:
        return _after(context, terminal, run, lambda: terminal.wait_quiet(_SETTLED_S, timeout=timeout))
    return _rest(context, terminal, run, timeout)


@tool(Effect.READS)
def terminal_wait(
    context: Context,
    session: SessionName = None,
    text: Pattern = None,
    quiet: Annotated[float, Meta(ge=0, description="Wait for this many seconds without output.")] = 0,
    timeout: Timeout = WAIT_S,
    until_input: UntilInput = True,
) -> Ran:
    """Wait for the command that was left running, and get the rest of its output and its exit code. With
    `text` or `quiet`, wait for that instead; `matched` says whether it came."""
    if text is not None and quiet:
        raise BadRequest("`text` and `quiet` were both given", "give one of them")
    terminal = context.session(session)
    if text is None and not quiet:
        return _rest(context, terminal, None, timeout, until_input=until_input)
    run = _run_in_progress(terminal)
    if text is None:
        return _after(context, terminal, run, lambda: terminal.wait_quiet(quiet, timeout=timeout))
    return _after(context, terminal, run, lambda: terminal.wait_text(text, timeout=timeout))


def _run_in_progress(terminal: Session) -> int | None:
    if terminal.status().running is None:  # spares the reading of the log
        return None
    return next((entry.run for entry in terminal.log()[-1:] if entry.state == "running"), None)


def _after(context: Context, terminal: Session, run: int | None, wait: Callable[[], WaitResult]) -> Ran:
    """Where things stand once a wait is over."""
    matched = False
    with suppress(SessionEnded):  # the result says so, with its last words
        matched = wait().matched
    if run is None:
        status = terminal.status()
        screen = screen_text(context.client.call(TakeSnapshot(session=status.name, ended_too=True)).lines)
        ran = Ran(status.name, "no_command", None, "", False, False, status.state == "ended", screen=screen)
        ran.next = "no terminal_run goes on here; terminal_wait with no condition gives the last one's status"
    else:
        ran = _rest(context, terminal, run, _GLANCE_S)
    ran.matched = matched
    return ran


def _rest(
    context: Context, terminal: Session, run: int | None, timeout: float, *, until_input: bool = True
) -> Ran:
    result = terminal.wait_done(
        run, timeout=timeout, until_input=until_input, max_output=MAX_TEXT, on_output=context.show_output
    )
    return _ran(context, result)


def _ran(context: Context, result: RunResult) -> Ran:
    ran = Ran(
        result.session,
        result.state,
        result.exit_code,
        result.output,
        result.truncated,
        result.incomplete,
        result.session_ended,
        duration_s=round(result.duration_s, 3),
        host=result.host,
        user=result.user,
        next="; ".join(_remarks(result)) or None,
    )
    if result.state != "done":
        snapshot = context.client.call(TakeSnapshot(session=result.session, ended_too=True))
        if snapshot.alt_screen:  # its output is only drawing
            ran.output, ran.screen = "", screen_text(snapshot.lines)
            ran.next = f"{ran.next}; a full-screen program is open, so you get `screen` in place of `output`"
    return ran


def _remarks(result: RunResult) -> list[str]:
    waits = "seems to wait" if result.inferred else "waits"
    possible = {
        "it goes on: terminal_wait gives the rest, terminal_send with keys=['C-c'] stops it": (
            result.state == "running"
        ),
        f"it {waits} for input: answer with terminal_send": result.state == "waiting_input",
        "the middle of the output was left out: narrow it with grep, head or tail": result.truncated,
        "the session has ended": result.session_ended,
    }
    return [remark for remark, holds in possible.items() if holds] + caveats(result)


TOOLS = [terminal_run, terminal_send, terminal_wait]
