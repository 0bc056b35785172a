"""Coding agents seated in panes, and the turns that they take."""

from typing import Literal

from ttyhelm.api.record import Record, Request, Result
from ttyhelm.api.results import OperationState

State = Literal["idle", "working", "blocked", "unknown", "exited"]
Evidence = Literal["escape", "hook", "title", "screen", "quiet", "process"]

SEAT_TIMEOUT_S = 60.0
TURN_TIMEOUT_S = 600.0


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
    job: str | None = None
    error: dict[str, str] | None = None  # in a broadcast, why this pane did not get the message


class PaneRequest(Request[Result]):
    """A request about one pane."""

    pane: str


class ListMembers(Request[list[MemberInfo]]):
    """Lists the roster."""

    path: str  # the caller's PATH


class ListPanes(Request[list[Pane]]):
    """Lists the panes of the caller's workspace."""


class SeatMember(Request[Pane]):
    """Starts a member in a new pane, and waits for its screen to settle."""

    member: str
    env: dict[str, str]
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


class DismissPane(PaneRequest[Pane]):
    """Ends a member, and removes its pane."""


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


class BroadcastFromPage(Request[list[TurnResult]]):
    """Broadcasts for the person at the page."""

    workspace: str
    message: str
