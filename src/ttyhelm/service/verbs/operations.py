"""Waiting for any of several operations, of whatever kind."""

import time
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Literal

from ttyhelm.api.advice import step
from ttyhelm.api.errors import BadRequest, NotFound
from ttyhelm.api.requests import WaitOperations
from ttyhelm.api.results import OperationInfo, OperationState
from ttyhelm.crew.seat import Seat
from ttyhelm.crew.turns import TURN_MARK
from ttyhelm.crew.waits import is_stuck
from ttyhelm.live.change_signal import deadline_in
from ttyhelm.live.foreground import SETTLED_S
from ttyhelm.live.operations import Run
from ttyhelm.live.pauses import waits_for_input
from ttyhelm.live.session import Session
from ttyhelm.service.approvals import Approval
from ttyhelm.service.call import Call, handler
from ttyhelm.service.run_finder import is_number
from ttyhelm.service.verbs.crew import turn_info, turn_job_info
from ttyhelm.service.verbs.jobs import run_of

Look = Callable[[], Awaitable[OperationInfo]]

_GOING_ON = ("held", "submitting", "running", "cancelling")


@handler
async def wait(call: Call, request: WaitOperations) -> OperationInfo:
    """Waits for the first of some operations to end or to need someone.

    It takes no output, so that `wt wait --done` and `wt job output` still give all of it.
    """
    if not request.ids:
        raise BadRequest(
            "there is nothing to wait for", "give the id of a run, a turn, a job or a held request"
        )
    deadline = deadline_in(request.timeout)
    looks = [await _look_for(call, request, each) for each in request.ids]
    while True:
        infos = [await look() for look in looks]
        if news := next((info for info in infos if info.state not in _GOING_ON), None):
            return news
        if time.monotonic() >= deadline:
            return infos[0]
        # A program makes no sound as it starts to wait for input, so only looking again can tell.
        await call.services.approvals.changed.wait(min(deadline, time.monotonic() + SETTLED_S))


async def _look_for(call: Call, request: WaitOperations, wanted: str) -> Look:
    caller = call.caller
    members = [each for each in call.services.approvals.current() if each.id == wanted]
    if members and (not caller.is_restricted or members[0].belongs_to(caller)):
        return partial(_of_approvals, call, members)
    if wanted.startswith("job-"):
        job = call.services.jobs.find(wanted, caller)
        return (
            partial(_of_run, wanted, *await run_of(call, job))
            if job.kind == "command"
            else partial(turn_job_info, call, job)
        )
    if is_number(wanted):
        return partial(_of_run, wanted, *await call.runs.by_number(call.name(request), int(wanted)))
    if seat := next(
        (each for each in call.services.crew.seats(caller.workspace) if each.name == wanted), None
    ):
        return partial(_of_pane, call, seat)
    if TURN_MARK in wanted:
        return partial(turn_info, call, wanted)
    if "." in wanted:
        return partial(_of_run, wanted, *await call.runs.by_id(wanted))
    run = "a run's number or id from " + step("log")
    hint = "give " + run + ", a job from " + step("job_list") + ", a pane, or one of " + step("approvals")
    raise NotFound(f"there is no operation {wanted[:80]!r}, or it has expired", hint)


async def _of_run(wanted: str, session: Session, run: Run) -> OperationInfo:
    entry = run.log_entry(session.header.name)
    state: OperationState | Literal["waiting_input"] = entry.state
    if waits_for_input(session, run):
        state = "waiting_input"
    elif state == "running" and session.header.ending:
        state = "lost"
    return OperationInfo(
        id=wanted,
        kind=run.kind,
        session=entry.session,
        command=entry.command,
        state=state,
        exit_code=entry.exit_code if entry.state == "done" else None,
        run=entry.run,
        reason=entry.reason,
    )


async def _of_pane(call: Call, seat: Seat) -> OperationInfo:
    """A pane stands for its latest turn, and for work or a dialog that came of no message of ours."""
    turn, state = seat.latest_turn(), seat.pane().state
    info = OperationInfo(
        id="", kind="", session=seat.name, command="", state="lost" if state == "exited" else "done"
    )
    if turn:
        info = await turn_info(call, turn.id)
    if is_stuck(seat):
        info.state, info.reason = "blocked", f"a dialog may be open in {seat.name}"
    elif state == "working" and info.state not in _GOING_ON:
        info.state, info.reason = "running", None
    info.id, info.kind = seat.name, "pane"
    return info


async def _of_approvals(call: Call, members: list[Approval]) -> OperationInfo:
    """Of several sessions, one that needs someone, else one that goes on, else one that failed."""
    return max(
        [await _of_approval(call, each) for each in members],
        key=lambda info: (
            info.state == "waiting_input",
            info.state in _GOING_ON,
            (info.state, info.exit_code) != ("done", 0),
        ),
    )


async def _of_approval(call: Call, approval: Approval) -> OperationInfo:
    """Where a held request stands. One that was started stands for its run."""
    approvals = call.services.approvals
    info = OperationInfo(
        id=approval.id, kind="request", session=approval.session, command=approval.text, state=approval.state
    )
    is_moot = approvals.is_void(approval) or approval not in approvals.current()
    if approval.state == "running" and approval.is_keys:
        info.state, info.reason = "done", "the keys were typed, and have no status of their own"
    elif approval.state == "running":
        if approval.session_id and (found := await call.runs.by_approval(approval.session_id, approval.id)):
            return await _of_run(approval.id, *found)
        info.state, info.reason = "approved", "it has been used, and has no status of its own"
    elif approval.state == "approved" and (
        approval.key in approvals.starting or approvals.waiters[approval.key]
    ):
        info.state = "running"
    elif approval.state in ("held", "approved") and is_moot:
        info.state, info.reason = "stale", "it has expired, or its session has ended"
    else:
        info.reason = "send the same request again" if approval.state == "approved" else approval.note or None
    return info
