"""Handing work to other coding agents."""

from typing import Annotated

import msgspec
from msgspec import Meta

from ttyhelm.api.crew import Evidence, Pane, State, TurnResult
from ttyhelm.client.crew import Crew
from ttyhelm.config import CrewSettings
from ttyhelm.tools.budget import LEFT_OUT
from ttyhelm.tools.context import Context
from ttyhelm.tools.screen import screen_text
from ttyhelm.tools.tool import MAX_TEXT, WAIT_S, Effect, Result, Timeout, Tool, joined, tool

AsCommand = Annotated[bool, Meta(description="Allow a leading / or !")]

_LISTED_FILES = 50
_FAILED = "the turn failed, and its work may be half done: check before you send the task again"
_NEXT = {
    "working": "it is still working: crew_peek later, with wait=true for the reply",
    "blocked": "a dialog is open: crew_answer picks an option; if unsure, ask the user",
    "unknown": "it shows no composer, and may be in a dialog: read `screen`",
    "exited": "it has exited: crew_dismiss removes the pane",
}


class ListedMember(msgspec.Struct, omit_defaults=True):
    agent: str
    available: bool
    reason: str | None = None


class ListedPane(msgspec.Struct, omit_defaults=True):
    pane: str
    agent: str
    state: State
    branch: str | None = None


class Roster(Result):
    members: list[ListedMember]
    panes: list[ListedPane]


class Seen(Result):
    pane: str
    state: State
    evidence: Evidence
    screen: str | None = None
    question: str | None = None
    options: list[str] | None = None


class Seated(Seen, kw_only=True):
    cwd: str
    branch: str | None = None


class Replied(Seen, kw_only=True):
    id: str | None = None
    submitted: bool
    reply: str = ""
    failed: bool = False
    reason: str | None = None
    reply_source: str | None = None
    incomplete: bool = False
    changed_files: list[str] = []
    job: str | None = None


class Diff(Result):
    changed_files: list[str]
    diff: str
    truncated: bool = False


class Dismissed(Result):
    pane: str
    state: State
    kept: str | None = None


@tool(Effect.READS, idempotent=True, open_world=False)
def crew_list(context: Context) -> Roster:
    """List the coding agents that can be seated, and their panes."""
    crew = Crew(context.client)
    return Roster(
        [ListedMember(each.member, each.available, each.reason) for each in crew.members()],
        [ListedPane(each.pane, each.member, each.state, each.branch) for each in crew.panes()],
    )


@tool(Effect.ADDS)
def crew_seat(
    context: Context,
    agent: str,
    worktree: bool = False,
    cwd: str | None = None,
    name: str | None = None,
    args: list[str] | None = None,
    resume: bool = False,
) -> Seated:
    """Start a coding agent (claude, codex) in a pane. One that edits needs a worktree."""
    pane = Crew(context.client).seat(
        agent, worktree=worktree, cwd=cwd, name=name, args=args or (), resume=resume, timeout=WAIT_S
    )
    return Seated(**msgspec.structs.asdict(_seen(context, pane)), cwd=pane.cwd, branch=pane.branch)


@tool(Effect.ANYTHING)
def crew_send(
    context: Context,
    pane: str,
    message: str,
    run_in_background: bool = False,
    as_command: AsCommand = False,
    timeout: Timeout = WAIT_S,
) -> Replied:
    """Give a pane a task and get its reply. It cannot see your conversation."""
    crew = Crew(context.client)
    return replied(
        context,
        crew.send(pane, message, background=run_in_background, as_command=as_command, timeout=timeout),
    )


@tool(Effect.ANYTHING)
def crew_answer(context: Context, pane: str, option: str, timeout: Timeout = WAIT_S) -> Replied:
    """Pick one of a blocked pane's `options`."""
    return replied(context, Crew(context.client).answer(pane, option, timeout=timeout))


@tool(Effect.READS, idempotent=True)
def crew_peek(
    context: Context,
    pane: str,
    wait: bool = False,
    timeout: Timeout = WAIT_S,
) -> Replied:
    """See a pane's state, reply and screen."""
    turn = Crew(context.client).peek(pane, wait=timeout if wait else None)
    return replied(context, turn, with_screen=not wait)


@tool(Effect.READS, idempotent=True)
def crew_diff(context: Context, pane: str, path: str | None = None) -> Diff:
    """See what a pane's agent has changed."""
    found = Crew(context.client).diff(pane, *filter(None, [path]))
    context.notices += found.notices
    is_cut = found.truncated or len(found.diff) > MAX_TEXT
    hint = f"the diff is cut: give a `path`, or read the files in {found.cwd}" if is_cut else None
    return Diff(first_files(context, found.changed_files), found.diff[:MAX_TEXT], is_cut, next=hint)


@tool(Effect.ANYTHING, idempotent=True)
def crew_dismiss(context: Context, pane: str) -> Dismissed:
    """End a pane's agent and all that it started."""
    ended = Crew(context.client).dismiss(pane)
    return Dismissed(ended.pane, ended.state, ended.kept)


def first_files(context: Context, files: list[str]) -> list[str]:
    if len(files) > _LISTED_FILES:
        context.notices.append(f"changed_files has the first {_LISTED_FILES} of {len(files)}")
    return files[:_LISTED_FILES]


def _seen(context: Context, pane: Pane, *, with_screen: bool = False) -> Seen:
    """The screen goes with it only where the state alone does not say enough."""
    with_screen |= pane.state not in ("idle", "working")
    screen = screen_text(pane.screen.split("\n")) if with_screen else None
    hint = context.once(_NEXT.get(pane.state))
    return Seen(pane.pane, pane.state, pane.evidence, screen, pane.question, pane.options or None, next=hint)


def replied(context: Context, turn: TurnResult, *, with_screen: bool = False) -> Replied:
    with_screen |= turn.state == "idle" and not turn.reply
    reply, half = turn.reply, MAX_TEXT // 2
    if is_cut := len(reply) > MAX_TEXT:
        reply = reply[:half] + LEFT_OUT + reply[-half:]
    result = Replied(
        **msgspec.structs.asdict(_seen(context, turn, with_screen=with_screen)),
        id=turn.id,
        submitted=turn.submitted,
        reply=reply,
        failed=turn.failed,
        reason=turn.reason,
        reply_source=turn.reply_source,
        incomplete=turn.incomplete or is_cut,
        changed_files=first_files(context, turn.changed_files or []),
        job=turn.job,
    )
    context.notices += turn.notices or []
    if turn.job:
        result.next = context.once("job_output gives the reply")
    if turn.turn_state == "withdrawn":
        result.next = joined("the last message was not submitted", result.next)
    if turn.failed:
        result.next = joined(_FAILED, result.next)
    return result


def _foreground_only() -> Tool:
    def send(
        context: Context, pane: str, message: str, as_command: AsCommand = False, timeout: Timeout = WAIT_S
    ) -> Result:
        return crew_send.function(context, pane, message, as_command=as_command, timeout=timeout)

    send.__name__, send.__doc__ = crew_send.name, crew_send.description
    return tool(crew_send.effect)(send)


def tools(settings: CrewSettings) -> list[Tool]:
    send = crew_send if settings.background else _foreground_only()
    offered = [crew_list, crew_seat, send, crew_answer, crew_peek, crew_diff, crew_dismiss]
    return offered if settings.tools else []
