"""Offering, listing and revoking grants. Saving one also approves, so it is in `service/approved.py`."""

import time

from ttyhelm.api.advice import step
from ttyhelm.api.errors import Denied
from ttyhelm.api.grants import GrantInfo, ListGrants, OfferGrant, Revoke, Scope
from ttyhelm.service.call import Call, handler
from ttyhelm.service.grants import Grant, check_terms


def grant_for(call: Call, approval_id: str, scope: Scope | None, expires_at: float) -> Grant:
    """The grant that a held request can be given, not yet saved."""
    approval, *others = call.services.approvals.find_held(approval_id)
    if others or not (offer := approval.offer):
        why = "it is for several sessions, and a grant is for one host" if others else approval.no_offer
        hint = "to let it run once, use " + step("approve", id=approval.id)
        raise Denied(f"it cannot be allowed always: {why}", hint)
    check_terms(offer, scope := scope or offer.scopes[0], expires_at)
    return Grant(
        id=approval.id,
        offer=offer,
        scope=scope,
        expires_at=expires_at,
        workspace=approval.caller.workspace,
        granted_by=call.caller.id,
    )


@handler
async def offer(call: Call, request: OfferGrant) -> GrantInfo:
    return grant_for(call, request.id, request.scope, time.time() + request.seconds).info()


@handler
async def list_all(call: Call, request: ListGrants) -> list[GrantInfo]:
    caller, grants = call.caller, call.services.grants.current()
    return [each.info() for each in grants if not caller.is_restricted or each.workspace == caller.workspace]


@handler
async def revoke(call: Call, request: Revoke) -> GrantInfo:
    return call.services.grants.remove(request.id).info()
