"""Seating a crew member, and dismissing it."""

from contextlib import suppress
from pathlib import Path

from ttyhelm.api import crew as api
from ttyhelm.api.advice import step
from ttyhelm.api.errors import BadRequest, Error, NotFound, StorageFailed, TooLarge
from ttyhelm.api.requests import StartSession
from ttyhelm.crew import command_line, seating, waits
from ttyhelm.crew.git import TIMEOUT_S, off_loop
from ttyhelm.crew.placements import Placement
from ttyhelm.crew.replies import HOOKS_VARIABLE
from ttyhelm.crew.roster import Member
from ttyhelm.crew.seat import Seat
from ttyhelm.live.change_signal import deadline_in
from ttyhelm.policy.caller import name_behind
from ttyhelm.service.call import Call, handler
from ttyhelm.service.names import session_name

_LAST_WORDS = 300


@handler
async def seat_member(call: Call, request: api.SeatMember) -> api.Pane:
    members = {name: member for name, member in call.services.crew.roster.items() if member.enabled}
    if not (member := members.get(request.member)):
        raise NotFound(f"the roster has no member {request.member!r}", f"use one of: {', '.join(members)}")
    if not (command := member.find(path := request.env.get("PATH", ""))):
        raise NotFound(str(member.info(path).reason), "install it, or set its `command` in [[crew.agents]]")
    _check_words(call, request)
    seat = await call.services.shielded.run(_seat(call, request, member, command))
    await waits.settle(seat, deadline_in(request.timeout), resuming=request.resume)
    if request.resume and seat.console.ending:
        said = " ".join(seat.snapshot.text.split())[-_LAST_WORDS:]
        raise NotFound(f"{member.id} exited instead of resuming: {said}", "seat it without resuming")
    return seat.pane()


@handler
async def dismiss(call: Call, request: api.DismissPane) -> api.Dismissal:
    seat = call.services.crew.find(request.pane, call.caller.workspace)
    if not seat.console.ending:
        seat.session.keyboard.admit(call.caller.kind)
    return await call.services.shielded.run(_dismiss(call, seat))


def _check_words(call: Call, request: api.SeatMember) -> None:
    if "\0" in "".join(request.args or ()):
        raise BadRequest("an argument holds a NUL", "take it out")
    if request.name is None:
        return
    name = session_name(request.name, call.caller)
    if name.isdecimal() or name.startswith("job-") or name_behind(name) != name:
        raise BadRequest(f"{name!r} would be taken for a run or a job", "choose another name")
    if name in call.registry.remotes.all_names():
        raise BadRequest(f"{name!r} is the name of a remote session", "choose another name")


async def _seat(call: Call, request: api.SeatMember, member: Member, command: str) -> Seat:
    crew, workspace = call.services.crew, call.caller.workspace
    async with crew.seating:
        live = [seat.placement for seat in crew.seats(workspace) if not seat.console.ending]
        if len(live) >= (most := call.registry.settings.last_good.crew.max_panes):
            hint = "end one with " + step("crew_dismiss") + ", or raise crew.max_panes"
            raise TooLarge(f"this workspace has {most} panes", hint)
        earlier = None
        if request.resume:
            earlier = seating.find_earlier(member, request, workspace, crew.placements.all, live)
        name = crew.choose_name(member, request.name, earlier, call.registry.live)
        placement, notices = await off_loop(seating.place, name, request, workspace, earlier)
        for exited in (seat for seat in crew.seats() if seat.placement is earlier):
            await _let_go(call, exited)
        try:
            seat = await _start(call, request, member, command, placement)
        except Error:
            crew.placements.remove(placement)
            await off_loop(crew.placements.drop_trees, placement)
            await _remove_worktree(call, placement)
            raise
        if earlier:
            crew.placements.remove(earlier)
    if earlier and not (earlier.conversation and member.resume):
        notices.append(f"{member.id} resumes the latest conversation that it had in {placement.cwd}")
    for notice in notices:
        call.channel.notify(notice)
    return seat


async def _start(
    call: Call, request: api.SeatMember, member: Member, command: str, placement: Placement
) -> Seat:
    crew, settings = call.services.crew, call.registry.settings.last_good.crew
    if not placement.worktree and (trees := crew.placements.trees(placement)):
        with suppress(Error):  # each turn says why its changes are not known
            placement.first_tree = await off_loop(trees.record)
    try:
        hooks = crew.prepare(placement.name)
        crew.placements.add(placement)
    except OSError as error:
        raise StorageFailed(f"cannot create the pane: {error.strerror}", "free some space") from None
    env = member.environment(request.env)
    start = StartSession(
        session=placement.name,
        target="local",
        program=[command, *command_line.arguments(member, placement, env, resume=request.resume)],
        cwd=placement.cwd,
        env=env | {HOOKS_VARIABLE: str(hooks), "PWD": placement.cwd},
        cols=settings.cols,
        rows=settings.rows,
        record=request.record,
    )
    session, _ = await call.services.starter.start(start, call.caller, call.channel.notify, member=member.id)
    return crew.adopt(session)


async def _dismiss(call: Call, seat: Seat) -> api.Dismissal:
    await call.registry.stop(seat.session, "it was dismissed")
    async with call.services.crew.seating:  # nobody is seated in a worktree that is being removed
        await _let_go(call, seat)
        kept = await _remove_worktree(call, seat.placement)
    return api.Dismissal(**seat.pane().as_dict(), kept=kept)


async def _let_go(call: Call, seat: Seat) -> None:
    """Takes a pane that has ended off the list, once its last turn and that turn's job have ended too."""
    await seat.until(lambda: not seat.book.open, deadline_in(TIMEOUT_S))
    seat.note_conversation()
    call.services.crew.forget(seat)


async def _remove_worktree(call: Call, placement: Placement) -> str | None:
    """Removes a member's own worktree, or else says where it still is, and why."""
    worktree, checkout = placement.worktree, placement.checkout
    if not worktree or not checkout or not Path(worktree.path).exists():
        return None
    places = {seat.name: seat.placement.cwd for seat in call.services.crew.seats()}
    places = {name: session.header.workspace for name, session in call.registry.live.items()} | places
    users = (
        f"{name} works there" for name, place in places.items() if Path(place).is_relative_to(worktree.path)
    )
    reason = next(users, None) or await off_loop(worktree.remove, checkout)
    return reason and f"the worktree {worktree.path} and its branch {worktree.branch} are kept: {reason}"
