"""Verdicts, and requests that wait for a human's word."""

from typing import Literal

from ttyhelm.api.record import Record, Request
from ttyhelm.api.requests import SessionRequest
from ttyhelm.api.results import OperationState


class Judgement(Record):
    decision: Literal["allow", "ask", "deny"]
    reason: str
    part: str | None  # the command within the line that decided
    policy: str


class ApprovalInfo(Record):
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


class CheckPolicy(SessionRequest[Judgement]):
    """By the caller's policy if it names one, else by the session's, else by `guarded`."""

    command: str
    cwd: str | None = None


class ListApprovals(Request[list[ApprovalInfo]]):
    pass


class Approve(Request[ApprovalInfo]):
    id: str


class Deny(Request[ApprovalInfo]):
    id: str
    note: str = ""


class AskApproval(Request[None]):
    """For something that the caller would do by itself. It returns once for each approval of that text."""

    text: str
    reason: str
