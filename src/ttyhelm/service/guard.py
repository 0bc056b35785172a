"""Policy at the dispatcher: a request is let through, refused, or held until a human has spoken."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any

from ttyhelm.api import requests, watching
from ttyhelm.api.approvals import Approve, Deny
from ttyhelm.api.errors import Denied, Error, NeedsApproval
from ttyhelm.api.jobs import StartJob
from ttyhelm.api.record import Request
from ttyhelm.journal.events import Judged, storable
from ttyhelm.live.run import Run
from ttyhelm.live.session import moved_since_approval
from ttyhelm.service.acts import Act, act_of
from ttyhelm.service.approvals import Approval, record
from ttyhelm.service.call import Call, NoChannel
from ttyhelm.service.verbs.runs import start_unattended, wait_done
from ttyhelm.service.withdrawing import Withdrawable

Handle = Callable[[Call, Any], Awaitable[Any]]

_FOR_HUMANS = (Approve, Deny, requests.Attach, watching.TakeKeyboard)
_NOT_FOR_THE_RESTRICTED = (watching.HandBack, watching.ServePage)
_NEED_NO_CALLER = (requests.RunCommand, StartJob, requests.SendText, requests.SendKeys)
_STILL_WATCHED_S = 1.0


async def guarded(call: Call, request: Request[Any], handle: Handle) -> Any:
    _check_standing(call, request)
    approvals = call.services.approvals
    used = None
    if isinstance(request, _NEED_NO_CALLER) and approvals.current():
        used = approvals.find_started(call.caller, request, call.name(request))
    if used:
        if _is_news(used):
            return await _collect(call, request, used)
        approvals.remove(used)
    act = await act_of(request, call)
    if not act or act.verdict.decision == "allow":
        return await handle(call, request)
    if act.verdict.decision == "deny":
        record(act, call.caller, "refused")
        raise Denied(
            f"policy forbids {_named(act)}: {act.verdict.reason}", "do it another way, or ask the user"
        )

    approval = approvals.find(call.caller, act) or _hold(call, request, _with_history(act, used), handle)
    await _await_decision(call, request, approval)
    if not act.lasting or approval.state == "denied":
        if approval.result or approval not in approvals.current():  # another like it has used it
            return await guarded(call, request, handle)
        approvals.remove(approval)
    if approval.state == "denied":
        note = f": {approval.note}" if approval.note else ""
        raise Denied(f"a human denied {_named(act)}{note}", "do not try it again in another form")
    if act.lasting:  # it opens the program to typing, but each line has its own verdict
        return await guarded(call, request, handle)
    await _check_unchanged(call, request, approval)
    if act.session is not approval.act.session:  # the one that it was held in has gone
        record(act, approval.decided_by or call.caller, "approved", approval.id)
    return await handle(_bound(call, act), request)


def _bound(call: Call, act: Act) -> Call:
    """The command may yet have to queue, behind one that changes the directory."""
    return replace(call, caller=replace(call.caller, approved_for=act.place))


def _with_history(act: Act, used: Approval | None) -> Act:
    """It goes in the reason, so that both the caller and whoever approves learn of an earlier run."""
    earlier = used.id if used else None
    if act.session and not act.lasting and not used:  # the journal outlasts an approval, and a daemon
        judged = (each for each in act.session.journal.events() if isinstance(each, Judged))
        approved = [each for each in judged if (each.outcome, each.text) == ("approved", storable(act.text))]
        earlier = approved[-1].approval if approved else None
    if not earlier:
        return act
    reason = f"{act.verdict.reason}, and it may have run already, under approval {earlier} (see `wt log`)"
    return replace(act, verdict=act.verdict._replace(reason=reason))


def _is_news(approval: Approval) -> bool:
    """Whether nothing has been typed since it started, and nobody has been told how it ended."""
    session, started = approval.act.session, approval.result
    if not session or not started or approval.last_input is None:
        return True
    is_told = isinstance(run := started.result(), Run) and run.reported
    return approval.last_input == session.console.last_input and not is_told


def _check_standing(call: Call, request: Request[Any]) -> None:
    caller = call.caller
    only_watches = isinstance(request, requests.Attach) and request.read_only
    if isinstance(request, _FOR_HUMANS) and caller.kind != "human" and not only_watches:
        raise Denied("only a person may do that", "they use a terminal of their own, or the page of `wt ui`")
    if not caller.is_restricted:
        return
    if isinstance(request, _NOT_FOR_THE_RESTRICTED):
        raise Denied("that is not allowed from inside an agent's session", "use a terminal of your own")
    if caller.policy and isinstance(request, requests.StartSession):
        raise Denied("a policy cannot be chosen from inside an agent's session", "leave out --policy")


def _hold(call: Call, request: Request[Any], act: Act, handle: Handle) -> Approval:
    unattended = replace(_bound(call, act), channel=NoChannel())

    async def start(approval: Approval) -> None:
        if act.session and act.session.console.ending:
            return  # its caller comes again, with a new one
        await _check_unchanged(unattended, request, approval)
        if approval not in call.services.approvals.current():
            return  # its caller came back meanwhile, and has used it
        if act.session and isinstance(request, _NEED_NO_CALLER) and not act.lasting:
            approval.result = asyncio.ensure_future(begin())
            try:
                await approval.result
            except BaseException:
                approval.result = None  # the approval stands, for when the caller tries again
                raise
            approval.last_input = act.session.console.last_input

    async def begin() -> Any:
        if act.session and isinstance(request, requests.RunCommand):
            return await start_unattended(unattended, act.session, request.command, adopt=request.adopt_shell)
        return await handle(unattended, request)

    expires_at = time.time() + call.registry.settings.last_good.approval_expiry
    return call.services.approvals.hold(Approval(request, act, call.caller, expires_at, start))


async def _await_decision(call: Call, request: Request[Any], approval: Approval) -> None:
    """Waits only while somebody has the page open. A caller who gives up withdraws the request."""
    patience = getattr(request, "timeout", requests.DEFAULT_TIMEOUT_S)
    give_up = min(approval.expires_at, time.time() + patience) if patience else approval.expires_at
    if approval.state == "held" and call.caller.waits_for_approval and call.services.board.watched:
        call.channel.notify(f"waiting for approval {approval.id}: {approval.act.verdict.reason}")
        approval.waiters += 1
        try:
            with Withdrawable(call.channel, Denied, "the request was withdrawn"):
                while approval.state == "held" and call.services.board.watched and time.time() < give_up:
                    with suppress(TimeoutError):
                        async with asyncio.timeout(min(_STILL_WATCHED_S, give_up - time.time())):
                            await approval.decided.wait()
        except (Denied, asyncio.CancelledError):
            call.services.approvals.remove(approval)
            record(approval.act, call.caller, "withdrawn", approval.id)
            raise
        finally:
            approval.waiters -= 1
    if approval.state == "held":
        act = approval.act
        hint = f"a human runs `wt approve {approval.id}`; then send the same request again for its result"
        if act.session and act.session.header.transient and not act.outlives_session:
            hint = "the request ends with this session: send it again while a human has `wt ui` open"
        raise NeedsApproval(
            f"{_named(act)} needs approval {approval.id}: {act.verdict.reason}", hint, approval.id
        )


async def _check_unchanged(call: Call, request: Request[Any], approval: Approval) -> None:
    now = await act_of(request, call)
    if (
        now
        and not approval.act.lasting
        and (not approval.is_for(call.caller, now) or now.verdict.decision == "deny")
    ):
        call.services.approvals.remove(approval)
        raise moved_since_approval()


async def _collect(call: Call, request: Request[Any], approval: Approval) -> Any:
    """A caller that dies on the way can come again."""
    try:
        result = await _result_of(call, request, approval)
    except Error:
        call.services.approvals.remove(approval)
        raise
    call.services.approvals.remove(approval)
    return result


async def _result_of(call: Call, request: Request[Any], approval: Approval) -> Any:
    assert approval.result
    result = await asyncio.shield(approval.result)
    call.channel.notify("it was started when it was approved, and this is the result of that one run")
    if not isinstance(request, requests.RunCommand):
        return result
    rest = requests.WaitDone(
        session=request.session,
        run=result.number,
        offset=0,
        timeout=request.timeout,
        until_input=request.until_input,
    )
    return await wait_done(call, rest)


def _named(act: Act) -> str:
    return f"`{act.verdict.part or act.text[:120]}`"
