"""Standing permissions, which a person gives so that a command stops asking."""

from typing import Literal

from ttyhelm.api.approvals import ApprovalInfo
from ttyhelm.api.record import Record, Request

Scope = Literal["session", "site"]


class GrantInfo(Record):
    """A grant, or the offer of one. It has the id of the request that it came from."""

    id: str
    rules: list[str]
    scope: Scope
    scopes: list[Scope]  # all that it could have
    where: str  # the scope in words, with the user, the host and the policy
    expires_at: float


class OfferGrant(Request[GrantInfo]):
    """Tells what `ApproveAlways` would grant for a held request, or why it would not. It changes nothing."""

    id: str
    scope: Scope | None = None  # the narrowest that is of use
    seconds: float = 3600.0


class ApproveAlways(Request[ApprovalInfo]):
    """Approves a held request, and saves the grant that was offered for it."""

    id: str
    scope: Scope
    expires_at: float


class ListGrants(Request[list[GrantInfo]]):
    """Lists the grants that are in force."""


class Revoke(Request[GrantInfo]):
    """Ends a grant."""

    id: str
