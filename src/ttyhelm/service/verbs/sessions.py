"""Starting, listing and stopping sessions."""

from ttyhelm.api.requests import GetStatus, ListSessions, StartSession, StopSession
from ttyhelm.api.results import Status
from ttyhelm.live.connect import wait_connected
from ttyhelm.service.call import Call, handler
from ttyhelm.service.starter import STOPPED, describe


@handler
async def start(call: Call, request: StartSession) -> Status:
    call.services.workspaces.remember(call.caller, request.env, replace=False)
    session, how = await call.services.starter.start(request, call.caller, call.channel.notify)
    is_new = how != "reused"
    if is_new and request.transient:
        call.channel.when_closed(lambda: call.registry.stop_soon(session, "its client went away"))
    with session:
        if is_new and session.header.remote and session.console.transport.pid:
            await wait_connected(session, call.channel.notify)
        status = session.status()
        if how == "reconnected":
            call.channel.notify(f"reconnected {status.name} to {describe(session.header)}, in a new shell")
        status.transient &= is_new  # only the client that started it may end it
        return status


@handler
async def list_all(call: Call, request: ListSessions) -> list[Status]:
    return await call.registry.statuses(call.caller, ended=request.ended)


@handler
async def status(call: Call, request: GetStatus) -> Status:
    with await call.any_session(request) as session:
        return session.status()


@handler
async def stop(call: Call, request: StopSession) -> Status:
    with await call.any_session(request) as session:
        # A script must be able to clean up after a person who has merely typed.
        if not session.console.ending and (call.caller.is_restricted or session.keyboard.hold == "pinned"):
            session.keyboard.admit(call.caller.kind)
        if not session.header.transient:  # it had the name only for the time being
            call.registry.remotes.mark_stopped(session.header.name)
        await call.registry.stop(session, STOPPED)
        return session.status()
