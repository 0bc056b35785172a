"""Running a command, answering it, and waiting for it."""

from typing import Annotated, Literal

from msgspec import Meta

from ttyhelm.api.errors import BadRequest, NotFound
from ttyhelm.api.interaction import Advance
from ttyhelm.api.requests import TakeSnapshot
from ttyhelm.api.results import RunOutcome, RunResult, RunState, caveats
from ttyhelm.client.output import Output
from ttyhelm.tools.context import Context
from ttyhelm.tools.screen import screen_text
from ttyhelm.tools.tool import MAX_TEXT, WAIT_S, Effect, Result, SessionName, Timeout, brief, tool

_LINE_CHARACTERS = 2000

AdoptShell = Annotated[bool, Meta(description="What runs now (ssh, sudo -i) is a shell: run there.")]
UntilInput = Annotated[bool, Meta(description="Return early if the command waits for the keyboard.")]
Pattern = Annotated[str | None, Meta(description="A regular expression, in output that you have not had.")]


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
    line: str | None = None
    job: str | None = None
    replaced: bool | None = None
    redrawn: bool | None = None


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
    request = Advance(session=session, text=text, enter=enter, keys=keys, wait_for=wait_for, timeout=timeout)
    return _advance(context, request)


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
    if text is not None or quiet:
        return _advance(context, Advance(session=session, wait_for=text, quiet=quiet, timeout=timeout))
    terminal = context.session(session)
    try:
        result = terminal.wait_done(
            timeout=timeout, until_input=until_input, max_output=MAX_TEXT, on_output=context.show_output
        )
    except NotFound:
        status = terminal.status()
        return _no_command(context, status.name, status.state == "ended")
    return _ran(context, result)


def _advance(context: Context, request: Advance) -> Ran:
    output = Output(raw=False, limit=MAX_TEXT, on_output=context.show_output)
    progress = context.client.call(request, output)
    output.flush()
    if progress.run:
        ran = _ran(context, output.result(RunOutcome(**progress.run)))
    else:
        ran = _no_command(context, progress.session, progress.session_ended)
    ran.matched, ran.line = progress.matched, progress.line and brief(progress.line, _LINE_CHARACTERS)
    return ran


def _no_command(context: Context, session: str, has_ended: bool) -> Ran:
    screen = screen_text(context.client.call(TakeSnapshot(session=session, ended_too=True)).lines)
    hint = "no terminal_run goes on here, and what is typed with terminal_send has no exit code"
    return Ran(session, "no_command", None, "", False, False, has_ended, screen=screen, next=hint)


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
        replaced=result.replaced or None,
        redrawn=result.redrawn or None,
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
        f"it {waits} for input: answer with terminal_send": (
            result.state == "waiting_input" and not result.asks_secret
        ),
        "it asks for a secret: have the user type it, with ask_human": result.asks_secret,
        "the middle of the output was left out: narrow it with grep, head or tail": result.truncated,
        "the session has ended": result.session_ended,
    }
    return result.takeover_remarks + [remark for remark, holds in possible.items() if holds] + caveats(result)


TOOLS = [terminal_run, terminal_send, terminal_wait]
