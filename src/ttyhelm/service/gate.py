"""The one place where policy is asked: a request is let through, refused, or held until a person has spoken.

A request that types gets a permit, which the session calls just before it writes. If the permit holds the
request, the handler is left, with its place in the queue, and is called again once the person has approved.
"""

import asyncio
import secrets
import time
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from typing import Any

from ttyhelm.api import interaction, requests, viewers
from ttyhelm.api.advice import step
from ttyhelm.api.approvals import ApprovalInfo, Approve, Deny
from ttyhelm.api.errors import Busy, Denied, Error, NeedsApproval, NotFound, ShellChanged
from ttyhelm.api.files import Download, Upload
from ttyhelm.api.grants import ApproveAlways, OfferGrant, Revoke
from ttyhelm.api.jobs import StartJob
from ttyhelm.api.record import Request
from ttyhelm.journal.events import Judged, storable
from ttyhelm.live.change_signal import deadline_in
from ttyhelm.live.operations import Run
from ttyhelm.live.scheduler import ContextNeeded
from ttyhelm.live.session import Session
from ttyhelm.policy.permissions import NoSafeGrant
from ttyhelm.policy.places import DirectoryNeeded
from ttyhelm.service.approvals import Approval, info_of
from ttyhelm.service.call import HANDLERS, Call, Handle, NoChannel, handler
from ttyhelm.service.cancellation import CancelOnInterrupt
from ttyhelm.service.grants import Offer
from ttyhelm.service.subjects import DestinationNeeded, PolicySubject, subject_of, variables_in
from ttyhelm.service.verbs import files, jobs, runs, steps
from ttyhelm.service.verbs.grants import grant_for
from ttyhelm.service.verdicts import VerdictNeeded

_TYPING = (
    requests.RunCommand, requests.PipeCommand, StartJob, interaction.StartInteraction, Upload, Download,
    requests.SendText, requests.SendKeys, interaction.Advance, interaction.StepCommand, interaction.StepSend,
)  # fmt: skip
_NEED_NO_CLIENT = (requests.RunCommand, StartJob, requests.SendText, requests.SendKeys, interaction.Advance)
_FOR_HUMANS = (Approve, ApproveAlways, OfferGrant, Deny, requests.Attach, viewers.TakeKeyboard)
_NOT_FOR_THE_RESTRICTED = (viewers.HandBack, viewers.ServePage, Revoke)
_WAITING_FIELDS = (
    "session",
    "timeout",
    "until_input",
    "batch",
)  # requests may differ in these and be the same
_RELAXED_HINT = (
    'On a host of their own, the user can let changes through with `policy = "relaxed"` in its site,'
    " or with `--policy relaxed`"
)
_STILL_WATCHED_S = 1.0
_PROMPT_RETURNS_S = 0.5


class _Held(Exception):
    """A permit's signal that the request must wait for this approval."""

    def __init__(self, approval: Approval) -> None:
        self.approval = approval


class _NotAtShellYet(Exception):
    """A permit's signal to wait for the prompt. What was just entered, such as `cd`, is no program."""


class _Permit:
    """Policy's word on one request, about its terminal as it is at the moment of the call."""

    def __init__(self, call: Call, request: Request[Any], granted: Approval | None = None) -> None:
        self._call = call
        self._request = request
        self._approvals = call.services.approvals
        self.granted = granted  # the approval that it comes back with
        self.used: Approval | None = None
        self.has_waited = False
        self.batch = request.batch if isinstance(request, requests.RunCommand) and not granted else None

    def __call__(self) -> str | None:
        approval_id = self._judge()
        self.leave_batch()
        return approval_id

    def leave_batch(self) -> None:
        """Tells the other sessions of a command that they need not wait for this one's verdict."""
        if self.batch and isinstance(self._request, requests.RunCommand):
            self._approvals.batches.arrive(self.batch, self._call.name(self._request))
            self.batch = None

    def _judge(self) -> str | None:
        caller, granted = self._call.caller, self.granted
        try:
            subject = subject_of(self._request, self._call)
        except DirectoryNeeded:  # with the variables that an approval is bound to, one round trip serves both
            raise ContextNeeded(variables_in(getattr(self._request, "command", ""))) from None
        if subject and subject.verdict.decision == "deny":
            self._record(subject, "refused", caller.id)
            why = f"policy forbids {_named(subject.verdict.part, subject.text)}: {subject.verdict.reason}"
            raise Denied(why, "do it another way, or ask the user")
        asks = subject if subject and subject.verdict.decision == "ask" else None
        found = self._approvals.find(caller, asks.key) if asks else None
        if found and asks and found.state != "denied" and found.context != asks.context():
            self._approvals.advance(found, "stale", caller)
            found = None
        if granted and not granted.lasting and granted is not found:
            if granted.state == "running":
                raise Busy("the same request from another client has used the approval", "see " + step("log"))
            self._approvals.advance(granted, "stale", caller)
            raise ShellChanged(
                "the terminal has changed since the request was held, so nothing ran", "ask again"
            )
        if not asks:
            return None
        if found and found.state == "approved":
            return self._use(found, asks)
        if asks.lasting and not found and not self.has_waited:
            raise _NotAtShellYet
        try:
            offer, no_offer = asks.offer(), ""
        except NoSafeGrant as why:
            offer, no_offer = None, storable(str(why))
        if offer and (grant := self._use_grants(offer, asks, found)):
            return grant
        raise _Held(found or self._hold(asks, offer, no_offer))

    def _use_grants(self, wanted: Offer, subject: PolicySubject, found: Approval | None) -> str | None:
        """The id of a grant that lets it through. A person's denial of this very request comes first."""
        if found and (found.state == "denied" or self._approvals.waiters[found.key]):
            return None
        if not (grants := self._call.services.grants.covering(wanted)):
            return None
        if found:  # approving it later would run it a second time
            self._approvals.advance(found, "withdrawn", self._call.caller)
        for grant in grants:
            self._record(subject, "granted", grant.granted_by, grant.id)
        return grants[0].id

    def _use(self, approval: Approval, subject: PolicySubject) -> str:
        if approval.session_id is None:  # the session that it was held in, if any, has gone
            self._record(subject, "approved", approval.decided_by, approval.id)
        self._approvals.advance(approval, "running", self._call.caller)
        self.used = approval
        return approval.id

    def _hold(self, subject: PolicySubject, offer: Offer | None, no_offer: str) -> Approval:
        session, request, now = subject.session, self._request, time.time()
        text, reason, context = storable(subject.text), storable(subject.verdict.reason), subject.context()
        # It goes in the reason, so that both the caller and whoever approves learn of an earlier run.
        if session and not subject.lasting and (earlier := session.ledger.earlier_approval(text)):
            reason += f", and it may have run already, under approval {earlier} (see `wt log`)"
        can_start = isinstance(request, _NEED_NO_CLIENT) and not subject.lasting
        approval = Approval(
            id=secrets.token_hex(4),
            state="held",
            subject=subject.key,
            context=context,
            text=text,
            reason=reason,
            host=subject.host,
            cwd=subject.directory,
            caller=self._call.caller,
            session=session.header.name if session else None,
            session_id=session.header.id if session and not subject.outlives_session else None,
            run=session.state.run.serial if session and session.state.run and subject.lasting else None,
            lasting=subject.lasting,
            request=(type(request).__name__, request.as_dict()) if can_start else None,
            names_relaxed=subject.verdict.relaxed_allows
            and not any(
                each.names_relaxed for each in self._approvals.current() if each.host == subject.host
            ),
            user=subject.user,
            effect=subject.verdict.effect,
            parts=tuple(
                (storable(each.text), each.effect, storable(each.reason)) for each in subject.verdict.parts
            ),
            details=tuple((label, storable(value)) for label, value in subject.shown),
            offer=offer,
            no_offer=no_offer,
            held_at=now,
            expires_at=now + self._call.registry.settings.last_good.approval_expiry,
        )
        self._approvals.hold(approval, self.batch)
        return approval

    def _record(self, subject: PolicySubject, outcome: str, by: str, approval: str | None = None) -> None:
        if subject.session:
            text, reason = storable(subject.text), storable(subject.verdict.reason)
            subject.session.console.record(Judged(outcome, text, reason, by, approval, ""))


async def guarded(call: Call, request: Request[Any], handle: Handle) -> Any:
    """Calls a request's handler, as far as policy lets it."""
    _check_standing(call, request)
    permit = _Permit(call, request)
    try:
        return await _through(permit, call, request, handle)
    finally:
        permit.leave_batch()


async def _through(permit: _Permit, call: Call, request: Any, handle: Handle) -> Any:
    approvals = call.services.approvals
    if isinstance(request, _NEED_NO_CLIENT) and (started := await _started_for(call, request)):
        permit.leave_batch()
        return await _collect(call, request, *started)
    while True:
        try:
            if not isinstance(request, _TYPING):
                permit()
            result = await handle(Call(call.caller, call.channel, call.services, permit), request)
        except VerdictNeeded as needed:
            with CancelOnInterrupt(call.channel, Busy, "interrupted before anything was typed"):
                await call.verdicts.work_out(needed.question)
        except _NotAtShellYet:
            permit.has_waited = True
            await _await_shell(call, request)
        except (ContextNeeded, DirectoryNeeded):
            await _read_directory(call, request)
        except DestinationNeeded:
            call.destinations[request.remote] = await files.find_destination(call, request)
        except _Held as held:
            call.destinations.clear()  # a link may lead elsewhere by the time that a person has decided
            if batch := permit.batch:
                permit.leave_batch()
                await approvals.batches.gathered(batch)
            await _await_decision(call, request, held.approval)
            permit.granted = held.approval
        else:
            if permit.used:
                approvals.mark_collected(permit.used)
            return result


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
    permitted = replace(unattended, permit=_Permit(unattended, request, approval))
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
                await _read_directory(unattended, request)

    starting = call.services.approvals.starting
    starting[approval.key] = call.services.shielded.run(start())
    starting[approval.key].add_done_callback(lambda _: starting.pop(approval.key))
    # Its error is for whoever approved. If they have gone, asyncio would log it as a fault of ours.
    starting[approval.key].add_done_callback(lambda start: start.cancelled() or start.exception())
    return asyncio.shield(starting[approval.key])


def _check_standing(call: Call, request: Request[Any]) -> None:
    caller = call.caller
    only_watches = isinstance(request, requests.Attach) and request.read_only
    if isinstance(request, _FOR_HUMANS) and caller.kind != "human" and not only_watches:
        raise Denied(
            "only a person may do that",
            "they use a terminal of their own, or the page of " + step("open_page"),
        )
    if not caller.is_restricted:
        return
    if isinstance(request, _NOT_FOR_THE_RESTRICTED):
        raise Denied("that is not allowed from inside an agent's session", "use a terminal of your own")
    if caller.policy and isinstance(request, requests.StartSession):
        raise Denied("a policy cannot be chosen from inside an agent's session", "leave out --policy")
    if caller.is_tool and isinstance(request, _TYPING) and _types(request):
        session = call.registry.live.get(call.name(request))
        if (
            session
            and session.header.member
            and caller.reaches(session.header.name, session.header.workspace)
        ):
            raise Denied(f"{session.header.name} is a crew member's pane", "use crew_send or crew_answer")


def _types(request: Request[Any]) -> bool:
    return not isinstance(request, interaction.Advance) or bool(request.text or request.enter or request.keys)


async def _read_directory(call: Call, request: Any) -> None:
    with call.session(request) as session:
        await session.scheduler.read_directory(call.caller, deadline_in(requests.DEFAULT_TIMEOUT_S))


async def _await_shell(call: Call, request: Any) -> None:
    with call.session(request) as session:
        give_up = time.monotonic() + _PROMPT_RETURNS_S
        await session.console.changed.until(lambda: session.input_line(session.view()).at_shell, give_up)


async def _await_decision(call: Call, request: Request[Any], approval: Approval) -> None:
    """Waits for a person's decision, while somebody has the page open. Raises unless they approve."""
    approvals, page = call.services.approvals, call.services.page
    patience = getattr(request, "timeout", requests.DEFAULT_TIMEOUT_S)
    give_up = min(approval.expires_at, time.time() + patience) if patience else approval.expires_at
    if approval.state == "held" and call.caller.waits_for_approval and page.watched:
        call.channel.notify(f"waiting for approval {approval.id}: {approval.reason}")
        approvals.waiters[approval.key] += 1
        try:
            with CancelOnInterrupt(call.channel, Denied, "the request was withdrawn"):
                while approval.state == "held" and page.watched and time.time() < give_up:
                    await approvals.changed.wait(
                        time.monotonic() + min(_STILL_WATCHED_S, give_up - time.time())
                    )
        except (Denied, asyncio.CancelledError):
            if approvals.waiters[approval.key] == 1 and not call.services.stopping.is_set():
                approvals.advance(approval, "withdrawn", call.caller)
            raise
        finally:
            approvals.waiters -= Counter([approval.key])
    named = _named(None, approval.text)
    if approval.state == "denied":
        approvals.mark_collected(approval)
        note = f": {approval.note}" if approval.note else ""
        raise Denied(f"a human denied {named}{note}", "do not try it again in another form")
    if approval.state == "held":
        approve = step("approve", id=approval.id)
        hint = "a human runs " + approve + "; then send the same request again for its result"
        if (session := approvals.session_of(approval)) and session.header.transient and approval.session_id:
            ui = step("open_page")
            hint = "the request ends with this session: send it again while a human has " + ui + " open"
        if approval.names_relaxed:
            hint += f". {_RELAXED_HINT}"
        raise NeedsApproval(f"{named} needs approval {approval.id}: {approval.reason}", hint, approval.id)


async def _started_for(call: Call, request: Any) -> tuple[Approval, Session, Run | None] | None:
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


async def _collect(call: Call, request: Any, approval: Approval, session: Session, run: Run | None) -> Any:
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
                result = jobs.command_info(call.services.jobs.of_run(session.header.id, run.serial), run)
    except Error:
        call.services.approvals.mark_collected(approval)
        raise
    call.services.approvals.mark_collected(approval)
    return result


def _named(part: str | None, text: str) -> str:
    return f"`{part or text[:120]}`"
