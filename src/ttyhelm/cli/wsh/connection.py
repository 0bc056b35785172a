"""A shell on a target, or one command there with its streams as ours."""

import os
import shutil
from contextlib import suppress

from ttyhelm.api.errors import Error, SessionEnded, StorageFailed
from ttyhelm.api.requests import GetStatus, StartSession, StopSession, TransportChoice
from ttyhelm.cli.connection import client, start_transient
from ttyhelm.cli.output import notify
from ttyhelm.client.attach import attach
from ttyhelm.client.link import Client
from ttyhelm.client.pipe import pipe


def connect(
    target: str | None,
    words: list[str],
    *,
    name: str | None = None,
    site: str | None = None,
    transport: TransportChoice | None = None,
    headless: bool = False,
    policy: str | None = None,
) -> int:
    """With no target, `name` is that of a live session. Gives the status to exit with."""
    command = " ".join(words)
    caller = client(policy, quiet=not os.isatty(2))  # a captured stderr is the command's alone
    cols, rows = shutil.get_terminal_size((100, 30))
    request = StartSession(
        session=name,
        target=target,
        site=site,
        transport=transport,
        headless=headless,
        cwd=str(caller.directory),
        env=dict(os.environ),
        cols=min(max(cols, 2), 1000),
        rows=min(rows, 1000),
    )
    status = caller.call(GetStatus(session=name)) if target is None else start_transient(caller, request)
    try:
        if not command and os.isatty(0) and os.isatty(1):
            return _interact(caller, status.name)
        if status.state == "login_pending" and os.isatty(0) and os.isatty(1):
            attach(caller, status.name, until_login=True)
        return pipe(caller, status.name, command or 'exec "${SHELL:-sh}"')
    except OSError as error:
        raise StorageFailed(
            f"cannot use stdin or stdout: {error.strerror}", "check the redirection"
        ) from None
    finally:
        if status.transient and target is not None:
            with suppress(Error):
                caller.call(StopSession(session=status.name))


def _interact(caller: Client, name: str) -> int:
    left = attach(caller, name)
    if left.session_ended and not left.orderly:
        raise SessionEnded(f"the session has ended: {left.reason}", "connect again")
    notify("connection closed" if left.session_ended else "detached")
    return left.exit_code or 0
