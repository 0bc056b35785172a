"""The options and help of `wsh`."""

import click

from ttyhelm.api.requests import TransportChoice
from ttyhelm.cli.options import (
    ProgramCommand,
    headless_option,
    policy_option,
    site_option,
    transport_option,
)
from ttyhelm.cli.wsh.connection import connect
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
    return connect(
        words[0] if words else None,
        [*words[1:], *program],
        name=name,
        site=site,
        transport=transport,
        headless=headless,
        policy=policy,
    )
