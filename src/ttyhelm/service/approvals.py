"""Requests that are held for a human, and what the human said. They live only as long as the daemon."""

import asyncio
import secrets
import time
from collections.abc import Callable, Coroutine
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

from ttyhelm.api.approvals import ApprovalInfo
from ttyhelm.api.errors import NotFound, TooLarge
from ttyhelm.api.record import Request
from ttyhelm.journal.events import Judged, storable
from ttyhelm.policy.caller import Caller

if TYPE_CHECKING:
    from ttyhelm.service.acts import Act

_MAX_HELD = 200


@dataclass(eq=False)
class Approval:
    request: Request[Any]
    act: "Act"
    caller: Caller
    expires_at: float
    start: Callable[["Approval"], Coroutine[Any, Any, None]]  # once approved, if nobody waits for it
    id: str = field(default_factory=lambda: secrets.token_hex(4))
    held_at: float = field(default_factory=time.time)
    state: Literal["held", "approved", "denied"] = "held"
    note: str = ""
    decided_by: Caller | None = None
    decided: asyncio.Event = field(default_factory=asyncio.Event)
    waiters: int = 0
    result: asyncio.Future[Any] | None = None  # of having been started, for its caller to collect
    last_input: float | None = None  # the session's, once that start is complete

    def is_for(self, caller: Caller, act: "Act") -> bool:
        ours = self.act
        is_same = (act.text, act.bound_to, act.place) == (ours.text, ours.bound_to, ours.place)
        return is_same and self.belongs_to(caller) and not self.result

    def belongs_to(self, caller: Caller) -> bool:
        return (caller.workspace, caller.owner) == (self.caller.workspace, self.caller.owner)

    def info(self) -> ApprovalInfo:
        return ApprovalInfo(
            id=self.id,
            state=self.state,
            text=storable(self.act.text),
            reason=self.act.verdict.reason,
            session=self.act.session.header.name if self.act.session else None,
            host=self.act.host,
            caller=self.caller.id,
            workspace=self.caller.workspace,
            held_at=self.held_at,
            expires_at=self.expires_at,
            note=self.note,
            started=self.result is not None,
        )


class Approvals:
    def __init__(self, on_change: Callable[[], None]) -> None:
        self._on_change = on_change
        self._all: list[Approval] = []

    def current(self) -> list[Approval]:
        self._all = [each for each in self._all if _still_counts(each)]
        return self._all

    def held(self) -> list[Approval]:
        return [each for each in self.current() if each.state == "held"]

    def find(self, caller: Caller, act: "Act") -> Approval | None:
        return next((each for each in self.current() if each.is_for(caller, act)), None)

    def find_started(self, caller: Caller, request: Request[Any], session: str) -> Approval | None:
        """By the request, not the act: what it started has changed how it would be judged."""

        def is_it(each: Approval) -> bool:
            is_there = each.act.session is not None and each.act.session.header.name == session
            return is_there and each.belongs_to(caller) and _gist(each.request) == _gist(request)

        return next((each for each in self.current() if each.result and is_it(each)), None)

    def stands(self, caller: Caller, act: "Act") -> bool:
        found = self.find(caller, act)
        return found is not None and found.state == "approved"

    def hold(self, approval: Approval) -> Approval:
        if len(self.held()) >= _MAX_HELD:
            raise TooLarge(f"{_MAX_HELD} requests already wait for approval", "`wt approvals` lists them")
        self._all.append(approval)
        asyncio.get_running_loop().call_later(approval.expires_at - time.time(), self._on_change)
        record(approval.act, approval.caller, "held", approval.id)
        self._on_change()
        return approval

    def take_held(self, approval_id: str) -> Approval:
        for approval in self.held():
            if approval.id == approval_id:
                return approval
        message = (
            f"nothing waits under {approval_id!r}: it was decided, has expired, or its session has ended"
        )
        raise NotFound(message, "`wt approvals` lists what does")

    def decide(
        self, approval: Approval, state: Literal["approved", "denied"], by: Caller, note: str = ""
    ) -> None:
        approval.state, approval.note, approval.decided_by = state, note, by
        record(approval.act, by, state, approval.id, note)
        approval.decided.set()
        self._on_change()

    def remove(self, approval: Approval) -> None:
        self._all = [each for each in self._all if each is not approval]
        self._on_change()


def record(act: "Act", caller: Caller, outcome: str, approval: str | None = None, note: str = "") -> None:
    if act.session and not act.session.console.ending:
        text, reason = storable(act.text), storable(act.verdict.reason)
        act.session.journal.note(Judged(outcome, text, reason, caller.id, approval, storable(note)))


def _gist(request: Request[Any]) -> tuple[type, dict[str, Any]]:
    return type(request), request.as_dict() | dict.fromkeys(("session", "timeout", "until_input"))


def _still_counts(approval: Approval) -> bool:
    session, run = approval.act.session, approval.act.run
    is_gone = session and session.console.ending and not approval.act.outlives_session
    if is_gone or (run and run.finished and not approval.waiters):
        return False
    return time.time() < approval.expires_at or (approval.act.lasting and approval.state == "approved")
