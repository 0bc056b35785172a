"""Starting, listing and stopping sessions."""

import asyncio
from contextlib import suppress

from ttyhelm.api.advice import step
from ttyhelm.api.errors import BadRequest
from ttyhelm.api.requests import FindSession, GetStatus, ListSessions, StartSession, StopSession
from ttyhelm.api.results import Status
from ttyhelm.live.connect import wait_connected
from ttyhelm.live.session import Session
from ttyhelm.live.status import status_of
from ttyhelm.policy.caller import Caller
from ttyhelm.service.call import Call, handler
from ttyhelm.service.names import is_named, session_name
from ttyhelm.service.wanted import STOPPED, describe
from ttyhelm.transports.targets import parse_target

_STILL_RUNNING = (
    "the far side cannot be reached, so its shell may still run: it is stopped when this daemon gets through,"
    " or else when `durable_expiry` is up"
)


@handler
async def start(call: Call, request: StartSession) -> Status:
    call.services.workspaces.remember(call.caller, request.env)
    session, how = await call.services.starter.start(request, call.caller, call.channel.notify)
    is_new = how != "reused"
    if is_new and request.transient:
        session.approved_forwards = request.forwards or []
        call.channel.when_closed(lambda: call.registry.stop_soon(session, "its client went away"))
    with session:
        if (
            is_new
            and session.header.remote
            and (session.console.transport.pid or session.console.transport.connecting)
        ):
            await wait_connected(session, call.channel.notify)
        status = status_of(session)
        if how == "reconnected":
            call.channel.notify(f"reconnected {status.name} to {describe(session.header)}, in a new shell")
        status.transient &= is_new  # only the client that started it may end it
        status.reused = not is_new
        return status


@handler
async def list_all(call: Call, request: ListSessions) -> list[Status]:
    if request.pattern is not None:
        return call.registry.matching(request.pattern, call.caller)
    return await call.registry.statuses(call.caller, ended=request.ended)


@handler
async def find(call: Call, request: FindSession) -> list[Status]:
    """Refuses a name that could mean two machines."""
    registry, name = call.registry, request.name
    if name not in registry.live and name not in registry.remotes.names(call.caller.workspace):
        return []
    settings = registry.settings.last_good
    with await registry.find_last(name, call.caller) as session:
        header, is_same = session.header, False
        with suppress(BadRequest):
            is_same = registry.targets.identity(parse_target(name, settings)) == header.target_identity
        if header.ending:  # it has dropped, and a host of its name may be another machine
            if is_same or name in settings.sites:
                return []
            raise registry.ended(name, call.caller)
        if (name in settings.sites and header.site != name) or (name == "local" and header.remote):
            what = "this machine" if name == "local" else "a site"
            message = f"{name!r} is both a session and {what}, and the session is on {describe(header)}"
            raise BadRequest(message, "stop that session, or use " + step("option_session"))
        return [status_of(session)]


@handler
async def status(call: Call, request: GetStatus) -> Status:
    with await call.any_session(request) as session:
        return status_of(session)


@handler
async def stop(call: Call, request: StopSession) -> Status:
    with await call.any_session(request) as session:
        ending = [session, *call.registry.job_terminals(session)]
        for each in ending:  # a script must be able to clean up after a person who has merely typed
            if not each.console.ending and (call.caller.is_restricted or each.keyboard.hold == "pinned"):
                each.keyboard.admit(call.caller.kind)
        if not session.header.transient:  # it had the name only for the time being
            call.registry.remotes.mark_stopped(session.header.name, taken=_is_taken(session, call.caller))
        if cause := await call.services.shielded.run(_stop_all(call, ending)):
            call.channel.notify(f"what the session started may still run in the container: {cause}")
        if session.console.transport.outage:
            call.channel.notify(_STILL_RUNNING)
        return status_of(session)


def _is_taken(session: Session, by: Caller) -> bool:
    """Whether it is an agent's default session, and somebody else is stopping it."""
    is_its_agent = by.kind == "agent" and session_name(None, by) == session.header.name
    return session.agent_driven and not (is_named(session.header) or is_its_agent)


async def _stop_all(call: Call, sessions: list[Session]) -> str | None:
    """Gives why something may be left, if so."""
    causes = await asyncio.gather(*(call.registry.stop(each, STOPPED) for each in sessions))
    return next(filter(None, causes), None)
