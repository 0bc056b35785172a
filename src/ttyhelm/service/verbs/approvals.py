"""Explaining verdicts, and listing and denying held requests. Approving is in `service/approved.py`."""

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
from ttyhelm.policy.places import Place
from ttyhelm.service.approvals import info_of
from ttyhelm.service.call import Call, handler
from ttyhelm.service.page_parts import part
from ttyhelm.service.subjects.judging import place_of


@handler
async def check(call: Call, request: CheckPolicy) -> Judgement:
    name, place, workspaces = call.caller.policy, Place(workspace=request.cwd), [call.caller.workspace]
    if request.session is not None:
        with call.session(request) as session:
            name, place = name or session.policy, place_of(session, between_commands=True)
            workspaces.append(session.header.workspace)
    if request.cwd is not None:
        place = place._replace(directory=request.cwd, can_ask=False, is_lost=False)
    policy = load_policy(name or "guarded", call.registry.home.config, *workspaces)
    verdict = await asyncio.to_thread(policy.judge, request.command, place)
    return Judgement(
        decision=verdict.decision,
        reason=verdict.reason,
        part=verdict.part,
        policy=policy.name,
        effect=verdict.effect,
    )


@handler
async def list_all(call: Call, request: ListApprovals) -> list[ApprovalInfo]:
    caller, held = call.caller, map(info_of, call.services.approvals.listed().values())
    return [each for each in held if not caller.is_restricted or each.workspace == caller.workspace]


@handler
async def deny(call: Call, request: Deny) -> ApprovalInfo:
    members = call.services.approvals.find_deniable(request.id)
    for approval in members:
        call.services.approvals.advance(approval, "denied", call.caller, request.note)
    return info_of(members)


@handler
async def ask(call: Call, request: AskApproval) -> None:
    """Does nothing: the gate lets the request through only once it is approved."""


@part
def approvals(call: Call) -> dict[str, Any]:
    return {key: info_of(members) for key, members in call.services.approvals.listed().items()}


@part
def failed_approvals(call: Call) -> dict[str, Any]:
    """The requests that a person approved, or was about to, and that did not start."""
    return {
        each.key: info_of([each]).as_dict() | {"id": each.key, "failure": each.failure}
        for each in call.services.approvals.current()
        if each.failure
    }
