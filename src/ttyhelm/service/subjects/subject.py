"""What a request would do, with the verdict on it, and what an approval of it is bound to."""

import hashlib
import os
import pwd
from collections.abc import Callable
from dataclasses import dataclass
from functools import singledispatch
from typing import Any

from ttyhelm.api.record import Request
from ttyhelm.live.scheduler import ContextNeeded
from ttyhelm.live.session import Session
from ttyhelm.policy.permissions import NoSafeGrant, Permission
from ttyhelm.policy.policy import Verdict
from ttyhelm.service.call import Call
from ttyhelm.service.grants import Offer, offer_for, sandbox_offer
from ttyhelm.shell.exports import UNKNOWN_NAMES, UNLISTED, names_used
from ttyhelm.shell.framing import context_key


@dataclass(frozen=True)
class PolicySubject:
    """What a request would do, with policy's verdict on it, and what an approval of it would be bound to."""

    text: str
    verdict: Verdict
    host: str
    session: Session | None = None
    details: tuple[Any, ...] = ()  # what else tells it from another request with that text
    is_command: bool = False  # the scheduler types it, and so can first ask the shell about its state
    lasting: bool = False  # an approval holds for as long as the context does, not just once
    moment: tuple[Any, ...] = ()  # if it is no command: an approval goes stale when this changes
    shown: tuple[tuple[str, str], ...] = ()  # labelled facts that a person needs besides the text
    known_directory: str | None = None  # where it acts, if no shell of ours can be asked
    is_elsewhere: bool = False  # it may act beyond the known shell, so its user and directory are not known
    needs: Callable[[], tuple[Permission, ...]] | None = None  # what a grant would have to give
    policies: tuple[str, ...] = ()  # and under which policies
    no_grant: str = "only commands and transfers that policy alone holds can be granted"  # without `needs`
    in_sandbox: tuple[Permission, str] | None = None  # what may be granted there, and its workspace

    def offer(self) -> Offer:
        """What a grant must give for it not to ask. Raises NoSafeGrant, or ContextNeeded."""
        if self.in_sandbox:
            return sandbox_offer(*self.in_sandbox, self.user or "", self.host)
        if not (self.session and self.needs):
            raise NoSafeGrant(self.no_grant)
        return offer_for(self.session, self.needs, self.policies, self.text)

    @property
    def user(self) -> str | None:
        """Whom it would run as, if that is known."""
        if self.is_elsewhere:
            return None
        if self.session and (context := self.session.state.context):
            return context.user or None
        if not self.known_directory:
            return None
        try:
            return pwd.getpwuid(os.geteuid()).pw_name
        except KeyError:
            return str(os.geteuid())

    @property
    def outlives_session(self) -> bool:
        """Whether an approval must last beyond this session.

        `wsh` opens a session for each call, so the request that is sent again comes in a new one. Only a
        shell in which nothing has been run is like that next one.
        """
        if not (session := self.session):
            return False
        return session.header.transient and session.header.remote and not session.state.changes

    @property
    def directory(self) -> str | None:
        """The shell's real directory, if it has just been asked."""
        if self.is_elsewhere:
            return None
        return (self.session and self.session.surroundings.directory) or self.known_directory

    @property
    def key(self) -> str:
        """The request's identity. It is the same wherever the shell has gone meanwhile."""
        where: object = None
        if self.session:
            header = self.session.header
            where = (
                (header.target_identity, header.site, header.program) if self.outlives_session else header.id
            )
        return _digest(self.text, self.details, where)

    def context(self) -> str:
        """What an approval is bound to.

        Changes when the request could come to mean something else. It may raise ContextNeeded.
        """
        if not self.session:
            return ""
        state = self.session.state
        if not (self.is_command and state.context):  # any command since may have changed anything
            return _digest(state.context and state.context.shell, state.commands, self.moment)
        variables = names_used(self.text)
        if not (stamp := self.session.surroundings.stamp(context_key(variables))):
            raise ContextNeeded(variables)
        if self.outlives_session:
            return _digest(state.context.user, self.session.surroundings.directory)
        is_unlisted = UNKNOWN_NAMES in variables or stamp.endswith(UNLISTED)  # any change may bear on it
        return _digest(state.context.shell, stamp, *[state.changes] * is_unlisted)


@singledispatch
def subject_of(request: Request[Any], call: Call) -> PolicySubject | None:
    """What policy should judge about a request. None if it only reads, or no policy governs it."""
    return None


def _digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()
