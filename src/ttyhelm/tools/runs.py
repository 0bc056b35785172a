"""Running a command, answering it, and waiting for it."""

from typing import Annotated, Literal

from msgspec import Meta

from ttyhelm.api.errors import BadRequest, NotFound
from ttyhelm.api.interaction import Advance
from ttyhelm.api.requests import RunCommand, TakeSnapshot, WaitDone
from ttyhelm.api.results import RunOutcome, RunResult, RunState, caveats
from ttyhelm.patterns import compile_pattern
from ttyhelm.policy.caller import name_behind
from ttyhelm.tools.budget import DEFAULT_OUTPUT, MaxOutput
from ttyhelm.tools.context import Context
from ttyhelm.tools.excerpt import CUT, Excerpt
from ttyhelm.tools.jobs import JobStatus, read_job
from ttyhelm.tools.screen import screen_text
from ttyhelm.tools.tool import (
    MAX_LINE,
    WAIT_S,
    Effect,
    Pattern,
    Result,
    SessionName,
    Timeout,
    brief,
    joined,
    tool,
)

_NOTABLE_S = 1.0
_SERVER = "For a server: run it as a job, and return when this regex matches"


class Ran(Result, kw_only=True):
    truncated: bool = False
    run: int | None = None
    session: str | None = None
    state: Literal[RunState, "no_command"]  # the last is for a terminal in which no run of ours goes on
    exit_code: int | None = None
    matched: bool | None = None
    line: str | None = None
    output: str = ""
    screen: str | None = None
    highlighted: list[str] = []
    incomplete: bool = False
    session_ended: bool = False
    asks_secret: bool = False
    inferred: bool = False
    redacted: bool = False
    human_typed: bool = False
    replaced: bool = False
    redrawn: bool = False
    duration_s: float | None = None
    host: str | None = None
    user: str | None = None


@tool(Effect.ANYTHING)
def terminal_run(
    context: Context,
    command: str,
    wait_for: Annotated[str | None, Meta(description=_SERVER)] = None,
    session: SessionName = None,
    timeout: Timeout = WAIT_S,
    max_output: MaxOutput = DEFAULT_OUTPUT,
    until_input: Annotated[bool, Meta(description="Default true")] = True,
    adopt_shell: Annotated[bool, Meta(description="Run in the open ssh or sudo -i")] = False,
    run_in_background: bool = False,
) -> Ran | JobStatus:
    """Run a command in a shell that keeps its directory and variables."""
    terminal = context.session(session)
    if wait_for is not None:
        compile_pattern(wait_for)  # a bad one must not leave a server running
        job = terminal.run_background(command, adopt_shell=adopt_shell)
        return read_job(context, job.job, timeout, wait_for, max_output)
    if run_in_background:
        job = terminal.run_background(command, adopt_shell=adopt_shell)
        return JobStatus(job=job.job, state="running", next=context.once("job_output gives its result"))
    request = RunCommand(
        session=session, command=command, timeout=timeout, until_input=until_input, adopt_shell=adopt_shell
    )
    return _ran(context, session, terminal.collect(request, Excerpt(max_output, context.show_output)))


@tool(Effect.ANYTHING)
def terminal_send(
    context: Context,
    text: str = "",
    enter: bool = False,
    keys: Annotated[list[str] | None, Meta(description="After the text: C-c, M-x, Up")] = None,
    click: Annotated[list[int] | None, Meta(description="[col, row] from 0")] = None,
    wait_for: Pattern = None,
    session: SessionName = None,
    timeout: Timeout = 10.0,
    max_output: MaxOutput = DEFAULT_OUTPUT,
) -> Ran:
    """Type into the running program (gdb, a REPL, an editor), and get its answer."""
    if not (text or enter or keys or click):
        raise BadRequest("there is nothing to send", "give `text`, `enter`, `keys` or `click`")
    request = Advance(
        session=session, text=text, enter=enter, keys=keys, click=click, wait_for=wait_for, timeout=timeout
    )
    return _advance(context, request, max_output)


@tool(Effect.READS)
def terminal_wait(
    context: Context,
    text: Pattern = None,
    quiet: Annotated[float, Meta(ge=0, description="Seconds of silence")] = 0,
    session: SessionName = None,
    timeout: Timeout = WAIT_S,
    max_output: MaxOutput = DEFAULT_OUTPUT,
    until_input: bool = True,
) -> Ran:
    """Wait for the running command, or for `text` or `quiet`, and get its new output."""
    if text is not None and quiet:
        raise BadRequest("`text` and `quiet` were both given", "give one of them")
    if text is not None or quiet:
        watch = Advance(session=session, wait_for=text, quiet=quiet, timeout=timeout)
        return _advance(context, watch, max_output)
    terminal = context.session(session)
    request = WaitDone(session=session, timeout=timeout, until_input=until_input)
    try:
        result = terminal.collect(request, Excerpt(max_output, context.show_output))
    except NotFound:
        status = terminal.status()
        return _no_command(context, status.name, status.state == "ended")
    return _ran(context, session, result)


def _advance(context: Context, request: Advance, max_output: int) -> Ran:
    output = Excerpt(max_output, context.show_output)
    progress = context.client.call(request, output)
    output.flush()
    if progress.run:
        ran = _ran(context, request.session, output.result(RunOutcome(**progress.run)))
    else:
        ran = _no_command(context, progress.session, progress.session_ended)
    ran.matched, ran.line = progress.matched, progress.line and brief(progress.line, MAX_LINE)
    return ran


def _no_command(context: Context, session: str, has_ended: bool) -> Ran:
    seen = context.client.call(TakeSnapshot(session=session, ended_too=True))
    hint = "no terminal_run goes on here, and what is typed with terminal_send has no exit code"
    return Ran(
        state="no_command",
        session_ended=has_ended,
        screen=screen_text(seen.lines),
        highlighted=seen.highlighted,
        next=context.once(hint),
    )


def _ran(context: Context, named: str | None, result: RunResult) -> Ran:
    scope = context.scope
    ran = Ran(
        state=result.state,
        exit_code=result.exit_code,
        output=result.output,
        truncated=result.truncated,
        incomplete=result.incomplete,
        session_ended=result.session_ended,
        asks_secret=result.asks_secret,
        inferred=result.inferred,
        redacted=result.redacted,
        human_typed=result.human_typed,
        replaced=result.replaced,
        redrawn=result.redrawn,
    )
    is_of_job = name_behind(result.session) != result.session  # its `run` means nothing without its terminal
    if result.truncated if is_of_job else scope.is_news(("session", named), result.session, named):
        ran.session = result.session
    if scope.is_news(("place", result.session), (result.host, result.user), scope.own_place):
        ran.host, ran.user = result.host, result.user
    if result.state == "done" and result.duration_s >= _NOTABLE_S:
        ran.duration_s = round(result.duration_s, 1)
    if result.state != "done":
        snapshot = context.client.call(TakeSnapshot(session=result.session, ended_too=True))
        if snapshot.alt_screen:  # its output is only drawing
            ran.output, ran.truncated, ran.screen = "", False, screen_text(snapshot.lines)
        if snapshot.alt_screen or result.state == "waiting_input":
            ran.highlighted = snapshot.highlighted
    ran.run = result.run if ran.truncated else None
    secret = ["it asks for a secret: have the user type it, with ask_human"] * result.asks_secret
    hints = context.once(*_hints(ran, result), *caveats(result))
    ran.next = joined(*result.takeover_remarks, *secret, hints)
    return ran


def _hints(ran: Ran, result: RunResult) -> list[str]:
    """What its fields mean for the next call."""
    possible = {
        CUT: ran.truncated,
        "it goes on: terminal_wait gives the rest, terminal_send with keys=['C-c'] stops it": (
            ran.state == "running"
        ),
        "it waits for input: answer with terminal_send": ran.state == "waiting_input" and not ran.asks_secret,
        "if that is a shell, terminal_run with adopt_shell runs in it": result.at_shell,
        "a full-screen program is open, so you get `screen` in place of `output`": ran.screen is not None,
    }
    return [hint for hint, holds in possible.items() if holds]


TOOLS = [terminal_run, terminal_send, terminal_wait]
