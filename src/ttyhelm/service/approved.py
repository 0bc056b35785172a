"""Approving a held request. That starts it if its caller did not wait, who collects the result later."""

import asyncio
from contextlib import suppress
from dataclasses import replace
from typing import Any

from ttyhelm.api import interaction, requests
from ttyhelm.api.approvals import ApprovalInfo, Approve
from ttyhelm.api.errors import Error, NotFound
from ttyhelm.api.grants import ApproveAlways
from ttyhelm.api.record import Request
from ttyhelm.live.change_signal import deadline_in
from ttyhelm.live.operations import Run
from ttyhelm.live.scheduler import ContextNeeded
from ttyhelm.live.session import Session
from ttyhelm.service.approvals import Approval, info_of
from ttyhelm.service.call import HANDLERS, Call, NoChannel, handler
from ttyhelm.service.permit import PolicyPermit, read_directory
from ttyhelm.service.verbs import jobs, runs, steps
from ttyhelm.service.verbs.grants import grant_for
from ttyhelm.service.verdicts import VerdictNeeded

# Two requests may differ in these and be the same.
_WAITING_FIELDS = ("session", "timeout", "until_input", "batch")


@handler
async def approve(call: Call, request: Approve) -> ApprovalInfo:
    approvals = call.services.approvals
    members = approvals.find_held(request.id)
    for approval in members:
        approvals.advance(approval, "approved", call.caller)
    starts = {
        each.session: _start(call, each, *each.request)
        for each in members
        if each.request and not approvals.waiters[each.key]
    }
    failed: dict[str | None, Error] = {}
    for name, outcome in zip(
        starts, await asyncio.gather(*starts.values(), return_exceptions=True), strict=True
    ):
        if isinstance(outcome, Error) and len(members) > 1:
            failed[name] = outcome
        elif isinstance(outcome, BaseException):
            raise outcome
    if failed:
        error = next(iter(failed.values()))
        causes = "; ".join(f"{name}: {each.message}" for name, each in failed.items())
        went_ahead = ", ".join(str(each.session) for each in members if each.session not in failed)
        message = f"it went ahead in {went_ahead or 'no session'}, and not in {causes}"
        raise type(error)(message, error.advice)
    return info_of(members)


@handler
async def approve_always(call: Call, request: ApproveAlways) -> ApprovalInfo:
    grant = grant_for(call, request.id, request.scope, request.expires_at)
    call.services.grants.add(grant)
    try:
        return await approve(call, Approve(id=request.id))
    except Error:  # the person is told that it failed, so nothing may stand
        with suppress(NotFound):
            call.services.grants.remove(grant.id)
        raise


def _start(call: Call, approval: Approval, verb: str, fields: dict[str, Any]) -> asyncio.Future[Any]:
    """Starts a request whose caller did not wait. If that fails, the approval stands unless it is stale.

    It is no coroutine, so that nobody can see the request approved and not yet starting.
    """
    kind, handle = HANDLERS[verb]
    request = kind(**fields | {"session": approval.session})
    unattended = Call(approval.caller, NoChannel(), call.services)
    permitted = replace(unattended, permit=PolicyPermit(unattended, request, approval))
    if isinstance(request, requests.RunCommand):
        handle = runs.start_unattended
    elif isinstance(request, interaction.Advance):
        handle = steps.type_unattended

    async def start() -> Any:
        while True:
            try:
                return await handle(permitted, request)
            except VerdictNeeded as needed:
                await unattended.verdicts.work_out(needed.question)
            except ContextNeeded:
                await read_directory(unattended, request)

    starting = call.services.approvals.starting
    starting[approval.key] = call.services.shielded.run(start())
    starting[approval.key].add_done_callback(lambda _: starting.pop(approval.key))
    # Its error is for whoever approved. If they have gone, asyncio would log it as a fault of ours.
    starting[approval.key].add_done_callback(lambda start: start.cancelled() or start.exception())
    return asyncio.shield(starting[approval.key])


async def started_for(call: Call, request: Any) -> tuple[Approval, Session, Run | None] | None:
    """The approval under which this same request was started, if nothing has been typed since.

    It goes by the request, and not by its subject: what it started has changed how it would be judged.
    """
    approvals = call.services.approvals
    for approval in approvals.open_for(call.caller):
        if (
            approval.request
            and approval.session == call.name(request)
            and _is_same(approval.request, request)
        ):
            if starting := approvals.starting.get(approval.key):
                await asyncio.wait([starting])
            if approval.state == "running" and (session := approvals.session_of(approval)):
                last = session.runs.last
                run = last if last and last.approval == approval.id else None
                if session.state.last_approval == approval.id and not (
                    run and call.caller.reader in run.told
                ):
                    return approval, session, run
                approvals.mark_collected(approval)
    return None


def _is_same(stored: tuple[str, dict[str, Any]], request: Request[Any]) -> bool:
    ignored = dict.fromkeys(_WAITING_FIELDS)
    return stored[0] == type(request).__name__ and stored[1] | ignored == request.as_dict() | ignored


async def collect(call: Call, request: Any, approval: Approval, session: Session, run: Run | None) -> Any:
    """Gives the result of a request that was started when it was approved. One that dies can come again."""
    call.channel.notify("it was started when it was approved, and this is the result of that one run")
    result: Any = None
    try:
        with session:
            if isinstance(request, requests.RunCommand) and run:
                result = await runs.follow(
                    call, session, run, 0, deadline_in(request.timeout), until_input=request.until_input
                )
            elif isinstance(request, interaction.Advance):
                result = await steps.advance(call, request, already_typed=True)
            elif run:
                result = jobs.command_info(
                    call.services.jobs.of_run(session.header.id, run.serial),
                    *await call.runs.behind(session, run),
                )
    except Error:
        call.services.approvals.mark_collected(approval)
        raise
    call.services.approvals.mark_collected(approval)
    return result
