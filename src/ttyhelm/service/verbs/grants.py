"""Offering, listing and revoking grants. Saving one also approves, so it is in `service/approved.py`."""

import time
from typing import Any

from ttyhelm.api.advice import step
from ttyhelm.api.errors import Denied
from ttyhelm.api.grants import GrantInfo, ListGrants, OfferGrant, Revoke, Scope
from ttyhelm.service.call import Call, handler
from ttyhelm.service.grants import Grant, check_terms, shared_scopes
from ttyhelm.service.page_parts import part


def grant_for(call: Call, approval_id: str, scope: Scope | None, expires_at: float) -> Grant:
    """The grant that a held request can be given, not yet saved."""
    members = sorted(call.services.approvals.find_held(approval_id), key=lambda each: each.session or "")
    approval, offers = members[0], tuple(each.offer for each in members if each.offer)
    refusals = [
        f"in {each.session}, " * (len(members) > 1) + each.no_offer for each in members if not each.offer
    ]
    if refusals or not (scopes := shared_scopes(offers)):
        why = refusals[0] if refusals else "no one scope suits all of its sessions"
        hint = "to let it run once, use " + step("approve", id=approval.id)
        raise Denied(f"it cannot be allowed always: {why}", hint)
    check_terms(scopes, scope := scope or scopes[0], expires_at)
    return Grant(
        id=approval.id,
        offers=offers,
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
    revoked = call.services.grants.remove(request.id)
    call.services.page.changed()
    return revoked.info()


@part
def grants(call: Call) -> dict[str, Any]:
    return {each.id: each.info() for each in call.services.grants.current()}
