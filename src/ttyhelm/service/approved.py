"""Approving a held request. That starts it if its caller did not wait, who collects the result later."""

import asyncio
from collections.abc import Awaitable
from contextlib import suppress
from typing import Any

from ttyhelm.api import interaction, requests
from ttyhelm.api.advice import step
from ttyhelm.api.approvals import ApprovalInfo, Approve, RecheckApproval
from ttyhelm.api.errors import Error, HeldByHuman, NotFound
from ttyhelm.api.grants import ApproveAlways
from ttyhelm.api.record import Request
from ttyhelm.live.change_signal import deadline_in
from ttyhelm.live.keyboard import IDLE_S
from ttyhelm.live.operations import Run
from ttyhelm.live.scheduler import ContextNeeded
from ttyhelm.live.session import Session
from ttyhelm.policy.places import DirectoryNeeded
from ttyhelm.service.approvals import Approval, info_of
from ttyhelm.service.call import HANDLERS, Call, NoChannel, handler
from ttyhelm.service.permit import PolicyPermit, read_directory, stale_error
from ttyhelm.service.subjects.subject import subject_of
from ttyhelm.service.verbs import jobs, runs, steps
from ttyhelm.service.verbs.grants import grant_for
from ttyhelm.service.verdicts import VerdictNeeded
from ttyhelm.shell.exports import names_used

_STARTS_WITHIN_S = 3.0
_RECHECK_STEPS = 4  # a verdict and a question to the shell, and each once more
# Two requests may differ in these and be the same.
_WAITING_FIELDS = ("session", "timeout", "until_input", "batch")


@handler
async def approve(call: Call, request: Approve) -> ApprovalInfo:
    approvals = call.services.approvals
    for approval in approvals.find_held(request.id):
        await _clear_keyboard(call, approval)
    members = approvals.find_held(request.id)
    for approval in members:
        approvals.advance(approval, "approved", call.caller)
    starts: dict[str | None, Awaitable[Any]] = {}
    for each in members:
        if approvals.waiters[each.key]:
            starts[each.session] = _see_started(call, each)
        elif each.request:
            starts[each.session] = _start(call, each, *each.request)
    failed: dict[str | None, Error] = {}
    for name, outcome in zip(
        starts, await asyncio.gather(*starts.values(), return_exceptions=True), strict=True
    ):
        if isinstance(outcome, Error):
            failed[name] = outcome
        elif isinstance(outcome, BaseException):
            raise outcome
    if failed:
        raise _not_started(members, failed)
    return info_of(members)


def _not_started(members: list[Approval], failed: dict[str | None, Error]) -> Error:
    """Says why, by session, and whether the approval still stands."""
    error = next(iter(failed.values()))
    message, advice = error.message, error.advice
    if len(members) > 1:
        causes = "; ".join(f"{name}: {each.message}" for name, each in failed.items())
        went_ahead = ", ".join(str(each.session) for each in members if each.session not in failed)
        message = f"it went ahead in {went_ahead or 'no session'}, and not in {causes}"
    if any(each.state == "approved" for each in members if each.session in failed):
        message += ". It stays approved, and starts when its caller sends it again"
        advice = "to take the approval back, run " + step("deny", id=members[0].id)
    return type(error)(message, advice)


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


@handler
async def recheck(call: Call, request: RecheckApproval) -> None:
    approvals = call.services.approvals
    for approval in approvals.find_held(request.id):
        with suppress(Error):  # the shell cannot be asked now
            if await _has_moved(call, approval) and approval.state == "held":
                approvals.advance(approval, "stale", call.caller)
                approvals.mark_failed(approval, stale_error())


async def _has_moved(call: Call, approval: Approval) -> bool:
    """Whether the request would now run in another context than the one that the person is shown."""
    if not (approval.request and (session := call.services.approvals.session_of(approval))):
        return False
    verb, fields = approval.request
    request = HANDLERS[verb][0](**fields | {"session": approval.session})
    asker = Call(approval.caller, NoChannel(), call.services)
    for _ in range(_RECHECK_STEPS):
        try:
            subject = subject_of(request, asker)
            return subject is not None and subject.context() != approval.context
        except VerdictNeeded as needed:
            await asker.verdicts.work_out(needed.question)
        except (ContextNeeded, DirectoryNeeded):
            deadline, variables = deadline_in(_STARTS_WITHIN_S), names_used(approval.text)
            await session.scheduler.read_directory(approval.caller, deadline, variables)
    return False


async def _clear_keyboard(call: Call, approval: Approval) -> None:
    """Raises, with the request still held, if a person's hold would keep it from being typed."""
    if approval.caller.kind != "agent" or not (session := call.services.approvals.session_of(approval)):
        return
    keyboard = session.keyboard
    keyboard.stopped_typing(call.caller.id)
    await session.console.changed.until(lambda: keyboard.hold != "typing", deadline_in(IDLE_S + 1))
    if keyboard.hold:
        cure = "enter or clear the half-typed line" if keyboard.has_half_line else "hand it back"
        message = f"a person holds the keyboard of {approval.session}, so nothing was approved"
        raise HeldByHuman(message, f"{cure}, and approve again")


async def _see_started(call: Call, approval: Approval) -> None:
    """Raises what keeps a waiting caller from starting. One that has to queue is not waited for."""
    approvals = call.services.approvals
    await approvals.changed.until(
        lambda: approval.state == "running" or approval.key in approvals.errors, deadline_in(_STARTS_WITHIN_S)
    )
    if error := approvals.errors.get(approval.key):
        raise type(error)(error.message, error.advice)


def _start(call: Call, approval: Approval, verb: str, fields: dict[str, Any]) -> asyncio.Future[Any]:
    """Starts a request whose caller did not wait. If that fails, the approval stands unless it is stale.

    It is no coroutine, so that nobody can see the request approved and not yet starting.
    """
    kind, handle = HANDLERS[verb]
    request = kind(**fields | {"session": approval.session})
    unattended = Call(approval.caller, NoChannel(), call.services)
    permitted = unattended.with_permit(PolicyPermit(unattended, request, approval))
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

    async def start_or_note_failure() -> Any:
        try:
            return await start()
        except Error as error:
            call.services.approvals.mark_failed(approval, error)
            raise

    starting = call.services.approvals.starting
    starting[approval.key] = call.services.shielded.run(start_or_note_failure())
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
                job = call.services.jobs.of_run(session.header.id, run.serial)
                terminal, run = await call.runs.behind(session, run)
                await runs.begun(terminal, run, deadline=0)
                result = jobs.command_info(job, terminal, run)
    except Error:
        call.services.approvals.mark_collected(approval)
        raise
    call.services.approvals.mark_collected(approval)
    return result
