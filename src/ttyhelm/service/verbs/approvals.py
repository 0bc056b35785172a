"""Explaining verdicts, and listing and denying held requests. The gate approves them, as that starts them."""

import asyncio
from typing import Any

from ttyhelm.api.approvals import (
    ApprovalInfo,
    AskApproval,
    CheckPolicy,
    Deny,
    Judgement,
    ListApprovals,
)
from ttyhelm.policy.files import load_policy
from ttyhelm.service.call import Call, handler
from ttyhelm.service.page_parts import part


@handler
async def check(call: Call, request: CheckPolicy) -> Judgement:
    name, site = call.caller.policy, None
    if request.session is not None:
        with call.session(request) as session:
            name, site = name or session.policy, session.header.site
    policy = load_policy(name or "guarded", call.registry.home.config, call.caller.workspace)
    cwd = None if request.session else request.cwd
    verdict = await asyncio.to_thread(policy.judge, request.command, site=site, cwd=cwd)
    return Judgement(decision=verdict.decision, reason=verdict.reason, part=verdict.part, policy=policy.name)


@handler
async def list_all(call: Call, request: ListApprovals) -> list[ApprovalInfo]:
    caller, held = call.caller, call.services.approvals.held()
    return [
        each.info() for each in held if not caller.is_restricted or each.caller.workspace == caller.workspace
    ]


@handler
async def deny(call: Call, request: Deny) -> ApprovalInfo:
    approval = call.services.approvals.find_held(request.id)
    call.services.approvals.advance(approval, "denied", call.caller, request.note)
    return approval.info()


@handler
async def ask(call: Call, request: AskApproval) -> None:
    """Does nothing: the gate lets the request through only once it is approved."""


@part
def approvals(call: Call) -> dict[str, Any]:
    return {each.id: each.info() for each in call.services.approvals.held()}
