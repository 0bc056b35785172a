"""The permit that a session calls just before it types: it lets a request through, refuses or holds it."""

import secrets
import time
from typing import Any

from ttyhelm.api import interaction, requests
from ttyhelm.api.advice import step
from ttyhelm.api.errors import Busy, Denied, ShellChanged
from ttyhelm.api.jobs import StartJob
from ttyhelm.api.record import Request
from ttyhelm.journal.events import Judged, storable
from ttyhelm.live.change_signal import deadline_in
from ttyhelm.live.scheduler import ContextNeeded
from ttyhelm.policy.permissions import NoSafeGrant
from ttyhelm.policy.places import DirectoryNeeded
from ttyhelm.service.approvals import Approval
from ttyhelm.service.call import Call
from ttyhelm.service.grants import Offer
from ttyhelm.service.subjects.subject import PolicySubject, subject_of
from ttyhelm.shell.exports import names_used

_KEYS = (requests.SendText, requests.SendKeys, interaction.Advance)
NEED_NO_CLIENT = (requests.RunCommand, StartJob, *_KEYS)


class Held(Exception):
    """A permit's signal that the request must wait for this approval."""

    def __init__(self, approval: Approval) -> None:
        self.approval = approval


class NotAtShellYet(Exception):
    """A permit's signal to wait for the prompt. What was just entered, such as `cd`, is no program."""


class PolicyPermit:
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
            raise ContextNeeded(names_used(getattr(self._request, "command", ""))) from None
        if subject and subject.session and isinstance(self._request, requests.RunCommand | StartJob):
            self._call.services.grants.follow(subject.session)
        if subject and subject.verdict.decision == "deny":
            self._record(subject, "refused", caller.id)
            why = f"policy forbids {quoted(subject.verdict.part, subject.text)}: {subject.verdict.reason}"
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
            raise stale_error()
        if not asks:
            return None
        if found and found.state == "approved":
            return self._use(found, asks)
        if asks.lasting and not found and not self.has_waited:
            raise NotAtShellYet
        try:
            offer, no_offer = asks.offer(), ""
        except NoSafeGrant as why:
            offer, no_offer = None, storable(str(why))
        if offer and (grant := self._use_grants(offer, asks, found)):
            return grant
        raise Held(found or self._hold(asks, offer, no_offer))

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
        if approval.session_id is None and subject.session:  # the session that it was held in has gone
            self._record(subject, "approved", approval.decided_by, approval.id)
        self._approvals.advance(approval, "running", self._call.caller)
        self.used = approval
        return approval.id

    def _hold(self, subject: PolicySubject, offer: Offer | None, no_offer: str) -> Approval:
        session, request, now = subject.session, self._request, time.time()
        text, reason, context = storable(subject.text), storable(subject.verdict.reason), subject.context()
        # It goes in the reason, so that both the caller and whoever approves learn of an earlier run.
        if session and not subject.lasting and (earlier := self._approvals.earlier_use(session, text)):
            reason += f", and it may have run already, under approval {earlier} (see `wt log`)"
        can_start = isinstance(request, NEED_NO_CLIENT) and not subject.lasting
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
            is_keys=can_start and isinstance(request, _KEYS),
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
        event = Judged(outcome, storable(subject.text), storable(subject.verdict.reason), by, approval, "")
        if subject.session:
            subject.session.console.record(event)
        else:
            self._approvals.record_sessionless(event, subject.host, self._call.caller)


async def read_directory(call: Call, request: Any) -> None:
    with call.session(request) as session:
        await session.scheduler.read_directory(call.caller, deadline_in(requests.DEFAULT_TIMEOUT_S))


def stale_error() -> ShellChanged:
    return ShellChanged("the terminal has changed since the request was held, so nothing ran", "ask again")


def quoted(part: str | None, text: str) -> str:
    return f"`{part or text[:120]}`"
