"""Opening, listing and closing terminals."""

import os
from typing import Annotated

import msgspec
from msgspec import Meta

from ttyhelm.api.requests import ListSessions, StartSession
from ttyhelm.api.results import CallerKind, Status
from ttyhelm.tools.context import Context
from ttyhelm.tools.tool import Effect, Result, SessionName, brief, tool

_TARGETS = "local, ssh://USER@HOST, docker://NAME, k8s://NAMESPACE/POD, a URL, site or host"
_LOGIN_PENDING = "it asks for a login: ask the user to answer in `wt attach -s {}`, then see terminal_list"


class Opened(Result):
    session: str
    target: str
    transport: str
    state: str


class Listed(msgspec.Struct, omit_defaults=True):
    session: str
    target: str
    state: str
    keyboard: CallerKind
    running: str | None = None


class Sessions(Result):
    sessions: list[Listed]


class Closed(Result):
    session: str
    state: str


@tool(Effect.ADDS, idempotent=True)
def terminal_open(
    context: Context,
    session: SessionName = None,
    target: Annotated[str | None, Meta(description=_TARGETS)] = None,
    site: str | None = None,
    like: Annotated[str | None, Meta(description="Session whose target to use")] = None,
    cwd: Annotated[str, Meta(description="Local only")] = ".",
    cols: int | None = None,
    rows: int | None = None,
    encoding: str | None = None,
    durable: Annotated[bool | None, Meta(description="Outlive a lost connection")] = None,
) -> Opened:
    """Open a shell, or reuse the live one of that name."""
    request = StartSession(
        session=session,
        target=target,
        site=site,
        like=like,
        cwd=str(context.local_path(cwd)),
        env=dict(os.environ),
        cols=cols,
        rows=rows,
        encoding=encoding,
        durable=durable,
    )
    status = context.client.call(request)
    hint = _LOGIN_PENDING.format(status.name) if status.state == "login_pending" else None
    return Opened(status.name, status.target, status.transport, status.state, next=hint)


@tool(Effect.READS, idempotent=True, open_world=False)
def terminal_list(context: Context) -> Sessions:
    """List the live sessions, and what runs in each."""
    return Sessions(list(map(_listed, context.client.call(ListSessions()))))


@tool(Effect.ANYTHING, idempotent=True)
def terminal_close(context: Context, session: SessionName = None) -> Closed:
    """End a session and all that it started."""
    status = context.session(session).stop()
    return Closed(status.name, status.state)


def _listed(status: Status) -> Listed:
    running = status.running and brief(status.running)
    return Listed(status.name, status.target, status.state, status.keyboard, running)


TOOLS = [terminal_open, terminal_list, terminal_close]
