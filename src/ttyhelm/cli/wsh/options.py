"""The options and help of `wsh`."""

from typing import Any

import click

from ttyhelm.cli.options import (
    SplitCommand,
    durable_option,
    headless_option,
    policy_option,
    site_option,
    transport_option,
)
from ttyhelm.cli.words import command_in
from ttyhelm.cli.wsh.connection import connect
from ttyhelm.version import VERSION


class _Wsh(SplitCommand):
    """As with ssh, options may stand on either side of the target, and the next word begins the command."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        ours, rest = self.split(args, operands=1)
        if not ctx.resilient_parsing:
            self._check_target(ctx, ours)
        super().parse_args(ctx, ours)
        ctx.params["command"] = command_in(rest)
        return []

    def _check_target(self, ctx: click.Context, ours: list[str]) -> None:
        """In `wsh -s build df -h` and `wsh -s build kill -s HUP 1`, what stands as the target is none."""
        before, after = self.split(ours, operands=0)
        names_session = ("-s", "--session")
        if any(word.startswith(names_session) for word in before) and any(
            word.startswith((*names_session, "--version", *ctx.help_option_names)) for word in after
        ):
            raise click.UsageError(f"{after[0]!r} would be the TARGET: put -- before a command", ctx)


@click.command(cls=_Wsh, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(VERSION, message="ttyhelm %(version)s")
@click.option(
    "-s", "--session", "name", metavar="NAME", help="Name the session, or use the live one of that name."
)
@click.option("-l", "user", metavar="USER", help="Log in as USER, or where that cannot be chosen, check it.")
@click.option("-n", "no_input", is_flag=True, help="Give the command an empty stdin.")
@click.option("-t", "terminal", count=True, help="Give the command a terminal; -tt, even if stdin is none.")
@click.option(
    "-L",
    "forwards",
    metavar="[BIND:]PORT:HOST:PORT",
    multiple=True,
    help="Forward a port; BIND is loopback.",
)
@click.option("-N", "only_forward", is_flag=True, help="Run nothing, and only forward.")
@durable_option
@site_option
@transport_option
@headless_option
@policy_option
@click.argument("target", metavar="TARGET [--] [COMMAND...]", required=False)
def wsh(target: str | None, command: list[str], **options: Any) -> int:
    """Open a shell on TARGET, or run COMMAND there with its stdin, stdout, stderr and status as ours.

    TARGET is [USER@]NAME, where NAME is a live session, else a site, else a host behind a site. Or it is an
    http(s)://, ssh://, docker:// or k8s:// address. From COMMAND's first word on, every word is its own.

    \b
    Example:
      tar c logs | wsh db1 -- tar x -C /tmp
    """
    if target is None and not options["name"] and not options["site"]:
        raise click.UsageError("give a TARGET")
    if options["only_forward"] and (command or not options["forwards"]):
        raise click.UsageError("-N takes -L, and no COMMAND")
    if options["forwards"] and options["durable"] is False:
        raise click.UsageError("-L needs a durable session")
    return connect(target, command, **options)
