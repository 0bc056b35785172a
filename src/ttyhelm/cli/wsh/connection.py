"""A shell on a target, or one command there with its streams as ours."""

import os
import shutil

from ttyhelm.api.errors import BadRequest, SessionEnded, StorageFailed
from ttyhelm.api.requests import PipeCommand, StartSession, TransportChoice
from ttyhelm.cli.connection import client
from ttyhelm.cli.machine import reach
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
    user: str | None = None,
    no_input: bool = False,
    terminal: int = 0,
    durable: bool | None = None,
    forwards: tuple[str, ...] = (),
    only_forward: bool = False,
) -> int:
    """With no target, `name` is that of a live session. Gives the status to exit with."""
    caller = client(policy, as_ssh=True) if only_forward else ssh_client(policy)
    request = start_request(caller, target)
    request.session, request.site, request.transport, request.headless = name, site, transport, headless
    request.durable = durable
    reached = reach(caller, request, user)
    if forwards:
        from ttyhelm.cli.wsh.forwards import reach_with_forwards  # most calls need not pay for it

        reached = reach_with_forwards(caller, request, user, forwards, only=only_forward)
    with reached as status:
        if durable and not status.durable:
            raise BadRequest(f"session {status.name!r} is live, and not durable", "stop it, and try again")
        return use(caller, status.name, " ".join(words), no_input=no_input, terminal=terminal)


def ssh_client(policy: str | None = None, *, quiet: bool = False) -> Client:
    return client(policy, quiet=quiet or not os.isatty(2), as_ssh=True)  # a captured stderr is the command's


def start_request(caller: Client, target: str | None) -> StartSession:
    cols, rows = shutil.get_terminal_size((100, 30))
    return StartSession(
        target=target,
        cwd=str(caller.directory),
        env=dict(os.environ),
        cols=min(max(cols, 2), 1000),
        rows=min(rows, 1000),
    )


def use(caller: Client, name: str, command: str, *, no_input: bool, terminal: int) -> int:
    """Runs the command, or else a shell. `terminal` counts the `-t` options, and is -1 to refuse one."""
    has_keys = os.isatty(0) and not no_input
    if not command and terminal >= 0 and has_keys and os.isatty(1):
        return _interact(caller, name)
    if terminal == 1 and not has_keys:
        notify("the command gets no terminal, as stdin is none; -tt forces one")
    request = PipeCommand(
        session=name,
        command=command or 'exec "${SHELL:-sh}"',
        terminal=terminal > 1 or (terminal == 1 and has_keys),
    )
    try:
        return pipe(caller, request, has_input=not no_input)
    except OSError as error:
        raise StorageFailed(
            f"cannot use stdin or stdout: {error.strerror}", "check the redirection"
        ) from None


def _interact(caller: Client, name: str) -> int:
    left = attach(caller, name)
    if left.session_ended and not left.orderly:
        raise SessionEnded(f"the session has ended: {left.reason}", "connect again")
    notify("connection closed" if left.session_ended else "detached")
    return left.exit_code or 0
