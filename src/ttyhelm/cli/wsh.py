"""`wsh`: any target, with the habits of ssh."""

import os
import shutil
from contextlib import suppress
from typing import NoReturn

import click

from ttyhelm.api.errors import Error, SessionEnded, StorageFailed
from ttyhelm.api.requests import GetStatus, StartSession, StopSession, TransportChoice
from ttyhelm.cli.connecting import client, start_transient
from ttyhelm.cli.options import (
    ProgramCommand,
    headless_option,
    parse_and_run,
    policy_option,
    site_option,
    transport_option,
)
from ttyhelm.cli.printing import exit_after, notify
from ttyhelm.client.attach import attach
from ttyhelm.client.link import Client
from ttyhelm.client.piping import pipe
from ttyhelm.version import VERSION


@click.command(cls=ProgramCommand, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(VERSION, message="ttyhelm %(version)s")
@click.option(
    "-s", "--session", "name", metavar="NAME", help="Name the session, or use the live one of that name."
)
@site_option
@transport_option
@headless_option
@policy_option
@click.argument("words", metavar="TARGET [-- COMMAND...]", nargs=-1)
def wsh(
    name: str | None,
    site: str | None,
    transport: TransportChoice | None,
    headless: bool,
    policy: str | None,
    words: tuple[str, ...],
    program: list[str],
) -> int:
    """Open a shell on TARGET, or run COMMAND there with its stdin, stdout, stderr and status as ours.

    TARGET is a web terminal's address, a site, a host behind a site, or an ssh://, docker:// or k8s:// one.

    \b
    Example:
      tar c logs | wsh db1 -- tar x -C /tmp
    """
    if not words and not name:
        raise click.UsageError("give a TARGET")
    command = " ".join([*words[1:], *program])
    caller = client(policy, quiet=not os.isatty(2))  # a captured stderr is the command's alone
    cols, rows = shutil.get_terminal_size((100, 30))
    request = StartSession(
        session=name,
        target=words[0] if words else None,
        site=site,
        transport=transport,
        headless=headless,
        cwd=str(caller.directory),
        env=dict(os.environ),
        cols=min(max(cols, 2), 1000),
        rows=min(rows, 1000),
    )
    status = start_transient(caller, request) if words else caller.call(GetStatus(session=name))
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
        if status.transient and words:
            with suppress(Error):
                caller.call(StopSession(session=status.name))


def _interact(caller: Client, name: str) -> int:
    left = attach(caller, name)
    if left.session_ended and not left.orderly:
        raise SessionEnded(f"the session has ended: {left.reason}", "connect again")
    notify("connection closed" if left.session_ended else "detached")
    return left.exit_code or 0


def main() -> NoReturn:
    exit_after(lambda: parse_and_run(wsh))
