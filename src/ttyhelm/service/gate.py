"""The one place where policy is asked: a request is let through, refused, or held until a person has spoken.

A request that types gets a permit, which the session calls just before it writes. If the permit holds the
request, the handler is left, with its place in the queue, and is called again once the person has approved.
"""

import asyncio
import time
from collections import Counter
from contextlib import suppress
from typing import Any

from ttyhelm.api import interaction, requests, viewers
from ttyhelm.api.advice import step
from ttyhelm.api.approvals import Approve, Deny, RecheckApproval
from ttyhelm.api.crew import BroadcastFromPage, DiffFromPage, DismissFromPage, SeatFromPage, SendFromPage
from ttyhelm.api.errors import Busy, Denied, Error, NeedsApproval, SessionEnded, ShellChanged
from ttyhelm.api.files import Download, Upload
from ttyhelm.api.forwards import Forward
from ttyhelm.api.grants import ApproveAlways, OfferGrant, Revoke
from ttyhelm.api.jobs import StartJob
from ttyhelm.api.record import Request
from ttyhelm.api.text_files import ChangeText, ReadText
from ttyhelm.live.scheduler import ContextNeeded
from ttyhelm.policy.places import DirectoryNeeded
from ttyhelm.service.approvals import Approval
from ttyhelm.service.approved import collect, started_for
from ttyhelm.service.call import Call, Handle
from ttyhelm.service.cancellation import CancelOnInterrupt
from ttyhelm.service.names import session_name
from ttyhelm.service.permit import NEED_NO_CLIENT, Held, NotAtShellYet, PolicyPermit, quoted, read_directory
from ttyhelm.service.subjects.contents import ContentsNeeded
from ttyhelm.service.subjects.transfers import DestinationNeeded, PreviewNeeded
from ttyhelm.service.verbs import files, text_files
from ttyhelm.service.verdicts import VerdictNeeded

_TYPING = (
    requests.RunCommand, requests.PipeCommand, StartJob, interaction.StartInteraction, Upload, Download,
    Forward,
    requests.SendText, requests.SendKeys, interaction.Advance, interaction.StepCommand, interaction.StepSend,
    ReadText, ChangeText,
)  # fmt: skip
_FOR_HUMANS = (
    Approve, ApproveAlways, OfferGrant, Deny, RecheckApproval, requests.Attach,
    viewers.TakeKeyboard, viewers.Watch, viewers.OpenSession,
    SeatFromPage, BroadcastFromPage, SendFromPage, DiffFromPage, DismissFromPage,
)  # fmt: skip
_NOT_FOR_THE_RESTRICTED = (viewers.HandBack, viewers.ServePage, Revoke)
_RELAXED_HINT = (
    'On a host of their own, the user can let changes through with `policy = "relaxed"` in its site,'
    " or with `--policy relaxed`"
)
_STILL_WATCHED_S = 1.0
_PROMPT_RETURNS_S = 0.5


async def guarded(call: Call, request: Request[Any], handle: Handle) -> Any:
    """Calls a request's handler, as far as policy lets it."""
    _check_standing(call, request)
    may_start = isinstance(request, requests.RunCommand) and request.session is None
    if may_start and (name := session_name(None, call.caller)) not in call.registry.live:
        # Only at this does a client start one. What was waiting for a session that has ended is not sent on.
        raise call.registry.missing(name, call.caller)
    permit, call.judged_since = PolicyPermit(call, request), time.monotonic()
    try:
        return await _through(permit, call, request, handle)
    except Error as error:
        if permit.granted:
            call.services.approvals.mark_failed(permit.granted, error)
        if isinstance(error, ShellChanged) and isinstance(request, requests.SessionRequest):
            with suppress(Error):
                call.session(request).scheduler.fallback.told(call.caller)
        raise
    finally:
        permit.leave_batch()


async def _through(permit: PolicyPermit, call: Call, request: Any, handle: Handle) -> Any:
    approvals = call.services.approvals
    if isinstance(request, NEED_NO_CLIENT) and (started := await started_for(call, request)):
        permit.leave_batch()
        return await collect(call, request, *started)
    while True:
        try:
            if not isinstance(request, _TYPING):
                permit()
            result = await handle(call.with_permit(permit), request)
        except VerdictNeeded as needed:
            with CancelOnInterrupt(call.channel, Busy, "interrupted before anything was typed"):
                await call.verdicts.work_out(needed.question)
        except NotAtShellYet:
            permit.has_waited = True
            await _await_shell(call, request)
        except (ContextNeeded, DirectoryNeeded):
            await read_directory(call, request)
        except DestinationNeeded:
            call.destinations[request.remote] = await files.find_destination(call, request)
        except ContentsNeeded as needed:
            call.held_files[tuple(request.remotes)] = needed.held or await files.find_held(call, request)
        except PreviewNeeded as needed:
            call.previews[request.path] = await text_files.preview(call, request, is_secret=needed.is_secret)
        except Held as held:
            call.destinations.clear()  # a link may lead elsewhere by the time that a person has decided
            if batch := permit.batch:
                permit.leave_batch()
                await approvals.batches.gathered(batch)
            await _await_decision(call, request, held.approval)
            permit.granted, call.judged_since = held.approval, time.monotonic()
        else:
            if permit.used:
                approvals.mark_collected(permit.used)
                if isinstance(request, requests.StartSession):
                    approvals.record_start(permit.used, result.name)
            return result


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
    return not isinstance(request, interaction.Advance) or request.types


async def _await_shell(call: Call, request: Any) -> None:
    with call.session(request) as session:
        give_up = time.monotonic() + _PROMPT_RETURNS_S
        await session.console.changed.until(lambda: session.input_line(session.view()).at_shell, give_up)


async def _await_decision(call: Call, request: Request[Any], approval: Approval) -> None:
    """Waits for a person's decision, while somebody has the page open. Raises unless they approve."""
    approvals, page = call.services.approvals, call.services.page
    patience = getattr(request, "timeout", requests.DEFAULT_TIMEOUT_S)
    give_up = min(approval.expires_at, time.time() + patience) if patience else approval.expires_at

    def may_be_decided() -> bool:
        is_open = approval.state == "held" and not approvals.is_void(approval)
        return is_open and page.watched and approvals.takes_waiters

    if call.caller.waits_for_approval and may_be_decided():
        call.channel.notify(f"waiting for approval {approval.id}: {approval.reason}")
        approvals.waiters[approval.key] += 1
        try:
            with CancelOnInterrupt(call.channel, Denied, "the request was withdrawn"):
                while may_be_decided() and time.time() < give_up:
                    await approvals.changed.wait(
                        time.monotonic() + min(_STILL_WATCHED_S, give_up - time.time())
                    )
        except (Denied, asyncio.CancelledError):
            if approvals.waiters[approval.key] == 1 and not call.services.stopping.is_set():
                approvals.advance(approval, "withdrawn", call.caller)
            raise
        finally:
            approvals.waiters -= Counter([approval.key])
            approvals.changed.notify()
    named = quoted(None, approval.text)
    if approval.state == "denied":
        approvals.mark_collected(approval)
        note = f": {approval.note}" if approval.note else ""
        raise Denied(f"a human denied {named}{note}", "do not try it again in another form")
    if approval.state == "held" and approvals.is_void(approval):
        raise SessionEnded(f"the session ended while {named} was held, so it did not run", "ask the user")
    if approval.state == "held":
        approve = step("approve", id=approval.id)
        hint = "a human runs " + approve + "; then send the same request again for its result"
        if (session := approvals.session_of(approval)) and session.header.transient and approval.session_id:
            ui = step("open_page")
            hint = "the request ends with this session: send it again while a human has " + ui + " open"
        if approval.names_relaxed:
            hint += f". {_RELAXED_HINT}"
        raise NeedsApproval(f"{named} needs approval {approval.id}: {approval.reason}", hint, approval.id)
