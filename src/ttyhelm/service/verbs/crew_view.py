"""The crew as the page shows it, and leads it."""

from dataclasses import replace
from typing import Any

from ttyhelm.api import crew as api
from ttyhelm.service.call import Call, handler
from ttyhelm.service.page_parts import part
from ttyhelm.service.verbs import crew, crew_seats

_AT_ONCE_S = 0.001  # the page shows the rest as it happens


@part
def rosters(call: Call) -> dict[str, Any]:
    found = {}
    for workspace, surroundings in call.services.workspaces.known.items():
        members = call.services.crew.available(surroundings.env.get("PATH", ""))
        found[workspace] = {"workspace": workspace, "members": members}
    return found


@part
def panes(call: Call) -> dict[str, Any]:
    live = (seat for seat in call.services.crew.seats() if not seat.console.ending)
    return {seat.name: seat.pane(afresh=False).as_dict() | {"screen": ""} for seat in live}


@handler
async def seat(call: Call, request: api.SeatFromPage) -> api.Pane:
    inside, env = _inside(call, request.workspace)
    seating = api.SeatMember(member=request.member, env=env, worktree=request.worktree, timeout=_AT_ONCE_S)
    return await crew_seats.seat_member(inside, seating)


@handler
async def diff(call: Call, request: api.DiffFromPage) -> api.PaneDiff:
    return await crew.diff_of(call.services.crew.find(request.pane, None), [], last_turn=request.last_turn)


@handler
async def broadcast(call: Call, request: api.BroadcastFromPage) -> list[api.TurnResult]:
    inside, _ = _inside(call, request.workspace)
    return await crew.broadcast(inside, api.Broadcast(message=request.message, timeout=_AT_ONCE_S))


def _inside(call: Call, workspace: str) -> tuple[Call, dict[str, str]]:
    env, policy = call.services.workspaces.find(workspace)
    return replace(call, caller=replace(call.caller, workspace=workspace, policy=policy)), env
