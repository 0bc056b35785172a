"""Starting and finding sessions."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from ttyhelm.api.requests import ListSessions, StartSession, TransportChoice
from ttyhelm.api.results import Status
from ttyhelm.client.link import Client
from ttyhelm.client.session import Session
from ttyhelm.client.types import FilePath


def start(
    target: str | None = None,
    *,
    name: str | None = None,
    site: str | None = None,
    like: str | None = None,
    transport: TransportChoice | None = None,
    headless: bool = False,
    program: Sequence[str] | None = None,
    cwd: FilePath | None = None,
    env: Mapping[str, str] | None = None,
    cols: int | None = None,
    rows: int | None = None,
    encoding: str | None = None,
    record: bool = True,
    durable: bool | None = None,
    policy: str | None = None,
) -> Session:
    """Starts a session on a target, or finds it live under that name.

    With no target, a remote session that dropped is connected again, and a new name is local.
    A `with` block stops the session that it started, but not one that it found, which somebody may be using.
    `env` replaces the environment.
    """
    client = Client(policy=policy)
    request = StartSession(
        session=name or os.environ.get("WT_SESSION") or None,
        target=target,
        site=site,
        like=like,
        transport=transport,
        headless=headless,
        program=list(program) if program else None,
        cwd=str(client.directory / Path(cwd or "").expanduser()),
        env=dict(os.environ if env is None else env),
        cols=cols,
        rows=rows,
        encoding=encoding,
        record=record,
        durable=durable,
    )
    status = client.call(request)
    return Session(client, status.name, owned=not status.reused)


def session(name: str | None = None) -> Session:
    """An existing session, which is left running. With no name: $WT_SESSION, else the workspace's own."""
    found = Session(Client(), name or os.environ.get("WT_SESSION") or None)
    if found.name:
        found.status()
    return found


def sessions(*, ended: bool = False) -> list[Status]:
    return Client().call(ListSessions(ended=ended))
