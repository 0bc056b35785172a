"""Coding agents seated in panes, and the turns that they take."""

from collections.abc import Collection, Mapping
from typing import Any, Literal

from ttyhelm.api.record import Record, Request, Result
from ttyhelm.api.results import OperationState

State = Literal["idle", "working", "blocked", "unknown", "exited"]
Evidence = Literal["escape", "hook", "title", "screen", "quiet", "process"]

SEAT_TIMEOUT_S = 60.0
TURN_TIMEOUT_S = 600.0

_NAMED_FILES = 8


class MemberInfo(Record):
    """A member of the roster, and whether it can be seated."""

    member: str
    label: str
    accent: str
    available: bool
    reason: str | None = None  # why it cannot be seated


class Pane(Record):
    """A seated member, with its state and screen."""

    pane: str  # also the name of its session
    member: str
    label: str
    accent: str
    workspace: str
    cwd: str = ""
    branch: str | None = None  # of a worktree of its own
    state: State
    evidence: Evidence  # what decided the state
    screen: str
    question: str | None = None  # these three are an open dialog's
    options: list[str] | None = None
    highlighted: str | None = None


class TurnResult(Pane):
    """A pane, and where its latest turn stands."""

    id: str | None = None  # the turn's, for `wt wait`
    turn_state: OperationState | None = None  # `withdrawn` if the member did not take the message
    submitted: bool
    finished: bool = False  # the turn is over, and `reply` is all there will be
    cancelled: bool = False
    failed: bool = False  # the member reported an error, or ended before the turn did
    reason: str | None = None  # why it failed, or was not submitted
    reply: str = ""
    reply_source: Literal["hook", "screen"] | None = None
    incomplete: bool = False  # a part of the reply may be missing
    changed_files: list[str] | None = None  # from the checkout's root; None if unfinished, or not known
    notices: list[str] | None = None  # about those files, such as that another member changed one too
    job: str | None = None
    error: dict[str, str] | None = None  # in a broadcast, why this pane did not get the message


def change_remarks(turn: Mapping[str, Any]) -> list[str]:
    """What to tell a person of a turn's changes, from its result's fields or its job's details."""
    files = turn.get("changed_files")
    return ([f"{turn['pane']} changed {name_files(files)}"] if files else []) + (turn.get("notices") or [])


def name_files(names: Collection[str]) -> str:
    more = f" and {len(names) - _NAMED_FILES} more" if len(names) > _NAMED_FILES else ""
    return ", ".join(sorted(names)[:_NAMED_FILES]) + more


class Dismissal(Pane):
    """A pane that has been ended, and what became of its worktree."""

    kept: str | None = None  # where the worktree still is, and why


class PaneDiff(Record):
    """What a member has changed."""

    pane: str
    cwd: str
    branch: str | None = None
    changed_files: list[str]  # all of them, even if the diff is cut
    diff: str  # as `git diff` prints it
    truncated: bool = False
    notices: list[str]


class PaneRequest(Request[Result]):
    """A request about one pane."""

    pane: str


class ListMembers(Request[list[MemberInfo]]):
    """Lists the roster."""

    path: str  # the caller's PATH


class ListPanes(Request[list[Pane]]):
    """Lists the panes of the caller's workspace, and of the other worktrees of its repository."""


class SeatMember(Request[Pane]):
    """Starts a member in a new pane, and waits for its screen to settle."""

    member: str
    env: dict[str, str]
    cwd: str | None = None  # absolute; the default is `origin`, or where a resumed member was
    origin: str | None = None  # the checkout that the caller is in, which may not be its workspace
    worktree: bool = False
    name: str | None = None
    args: list[str] | None = None
    resume: bool = False
    record: bool = False
    timeout: float | None = SEAT_TIMEOUT_S


class SendMessage(PaneRequest[TurnResult]):
    """Submits a message once, and waits for the turn."""

    message: str  # an empty one presses Enter, in a dialog too
    as_command: bool = False  # a leading ! or / keeps its meaning, so the member may run it in a shell
    background: bool = False
    timeout: float | None = TURN_TIMEOUT_S
    token: str | None = None  # a request that repeats one submits nothing, and follows that one's turn


class AnswerDialog(PaneRequest[TurnResult]):
    """Picks an option of the open dialog, and waits for the rest of the turn."""

    option: str
    timeout: float | None = TURN_TIMEOUT_S


class PeekPane(PaneRequest[TurnResult]):
    """Reads a pane and its latest turn."""

    wait: float | None = None  # seconds to wait while it works; 0 is for ever, and None not at all


class DiffPane(PaneRequest[PaneDiff]):
    """Reads what a member has changed, committed or not."""

    last_turn: bool = False
    paths: list[str] | None = None  # from the checkout's root


class DismissPane(PaneRequest[Dismissal]):
    """Ends a member, and removes its pane. Its worktree goes only if that loses nothing."""


class Broadcast(Request[list[TurnResult]]):
    """Sends one message to every live pane of the workspace."""

    message: str
    background: bool = False
    timeout: float | None = TURN_TIMEOUT_S
    token: str | None = None


# The page has no directory or environment of its own, so it names a workspace that the daemon knows.


class SeatFromPage(Request[Pane]):
    """Seats a member for the person at the page."""

    workspace: str
    member: str
    worktree: bool = False


class DiffFromPage(Request[PaneDiff]):
    """Reads a member's changes for the person at the page."""

    pane: str
    last_turn: bool = False


class BroadcastFromPage(Request[list[TurnResult]]):
    """Broadcasts for the person at the page."""

    workspace: str
    message: str


class SendFromPage(PaneRequest[TurnResult]):
    """Sends a broadcast again, to one pane that did not get it."""

    workspace: str
    message: str


class DismissFromPage(PaneRequest[Dismissal]):
    """Dismisses a member for the person at the page."""

    workspace: str
