"""Verdicts, and requests that wait for a human's word."""

from typing import Literal

from ttyhelm.api.record import Record, Request
from ttyhelm.api.requests import SessionRequest
from ttyhelm.api.results import OperationState

Effect = Literal["read", "scratch", "change", "destroy", "unknown"]


class Judgement(Record):
    """What a policy says of a command, and why."""

    decision: Literal["allow", "ask", "deny"]
    reason: str
    part: str | None  # the command within the line that decided
    policy: str
    effect: Effect


class ApprovalInfo(Record):
    """A held request, as a person sees it.

    For a command on several hosts, `session`, `user` and `cwd` are None unless all of `places` agree.
    """

    id: str
    state: OperationState
    text: str
    reason: str
    session: str | None
    host: str
    cwd: str | None
    caller: str
    workspace: str
    held_at: float
    expires_at: float
    note: str
    started: bool  # it was approved with nobody waiting, and has been started
    user: str | None
    effect: Effect
    parts: list[dict[str, str]]  # the `text`, `effect` and `reason` of each command that asked
    places: list[dict[str, str | None]]  # the `host`, `user`, `cwd` and `session` of each
    details: list[dict[str, str]]  # the `label` and `value` of what the text leaves out


class CheckPolicy(SessionRequest[Judgement]):
    """Judges a command: by the caller's policy if it names one, else the session's, else `guarded`."""

    command: str
    cwd: str | None = None


class ListApprovals(Request[list[ApprovalInfo]]):
    """Lists the requests that wait for a person."""


class Approve(Request[ApprovalInfo]):
    """Lets a held request run once."""

    id: str


class RecheckApproval(Request[None]):
    """Makes a held request stale if its shell has changed. Otherwise that is found once it is approved."""

    id: str


class Deny(Request[ApprovalInfo]):
    """Refuses a held request, with a note for its caller."""

    id: str
    note: str = ""


class AskApproval(Request[None]):
    """Asks a person about something that the caller would do by itself. It returns once for each approval."""

    text: str
    reason: str
    cwd: str | None = None  # the workspace
    effect: Effect = "unknown"
    grantable: str | None = None  # the words that a grant would hold, for the caller's sandbox
    any_arguments: bool = False  # it would let others follow those
