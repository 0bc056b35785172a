"""The crew as the page shows it, and leads it."""

from dataclasses import replace
from typing import Any

from ttyhelm.api import crew as api
from ttyhelm.api.errors import BadRequest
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
    """Only a member that has exited comes with its screen: the others are watched as sessions."""
    found = {}
    for seat in call.services.crew.seats():
        found[seat.name] = fields = seat.pane(afresh=False).as_dict()
        if ending := seat.console.ending:
            fields |= {"state": "exited", "reason": ending.reason, "exit_code": ending.exit_code}
        else:
            fields["screen"] = ""
    return found


@handler
async def seat(call: Call, request: api.SeatFromPage) -> api.Pane:
    inside = _inside(call, request.workspace)
    env, policy, umask = call.services.workspaces.find(request.workspace)
    seating = api.SeatMember(member=request.member, env=env, worktree=request.worktree, timeout=_AT_ONCE_S)
    return await crew_seats.seat_member(
        replace(inside, caller=replace(inside.caller, policy=policy, umask=umask)), seating
    )


@handler
async def diff(call: Call, request: api.DiffFromPage) -> api.PaneDiff:
    return await crew.diff_of(call.services.crew.find(request.pane, None), [], last_turn=request.last_turn)


@handler
async def broadcast(call: Call, request: api.BroadcastFromPage) -> list[api.TurnResult]:
    inside = _inside(call, request.workspace)
    return await crew.broadcast(inside, api.Broadcast(message=request.message, timeout=_AT_ONCE_S))


@handler
async def send(call: Call, request: api.SendFromPage) -> api.TurnResult:
    if not request.message:
        raise BadRequest("an empty message would press Enter in a dialog", "write some text")
    message = api.SendMessage(pane=request.pane, message=request.message, timeout=_AT_ONCE_S)
    return await crew.send(_inside(call, request.workspace), message)


@handler
async def dismiss(call: Call, request: api.DismissFromPage) -> api.Dismissal:
    return await crew_seats.dismiss(_inside(call, request.workspace), api.DismissPane(pane=request.pane))


def _inside(call: Call, workspace: str) -> Call:
    """The person's call, as if it were made in a workspace."""
    return replace(call, caller=replace(call.caller, workspace=workspace))
