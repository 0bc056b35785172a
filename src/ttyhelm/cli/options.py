"""Reading a command line: the options that commands share, and what a mistake in one prints."""

import os
from itertools import takewhile
from typing import Any

import click
from click.core import ParameterSource

from ttyhelm.api.errors import BadRequest
from ttyhelm.cli.connection import check_no_misplaced_session
from ttyhelm.cli.output import INTERRUPTED, report_error, set_json_wanted
from ttyhelm.cli.words import command_in, split_command

_DOUBTFUL = "ttyhelm.doubtful"  # the words of a command that came with neither -s nor -- before it


def _only_one(ctx: click.Context, _: click.Parameter, names: tuple[str, ...]) -> str | None:
    """click would take the last, and the command would succeed with nothing done in the others."""
    if len(set(names)) > 1 and not ctx.resilient_parsing:
        raise click.UsageError("this command takes one session, so give -s once", ctx)
    return names[0] if names else None


json_option = click.option(
    "--json",
    is_flag=True,
    is_eager=True,
    expose_value=False,
    callback=lambda context, option, value: set_json_wanted(value),
    help="Print one JSON object.",
)
session_option = click.option(
    "-s",
    "--session",
    "name",
    multiple=True,
    callback=_only_one,
    envvar="WT_SESSION",
    metavar="NAME",
    help="Default: $WT_SESSION, else this workspace's.",
)
sessions_option = click.option(
    "-s",
    "--session",
    "sessions",
    multiple=True,
    envvar="WT_SESSION",
    metavar="NAME",
    help="Default: $WT_SESSION, else this workspace's. Give several, or a pattern such as 'web*'.",
)
transport_option = click.option(
    "--transport",
    type=click.Choice(["auto", "direct", "browser"]),
    help="How to reach a web terminal. auto, the default, goes direct where it knows the server.",
)
durable_option = click.option(
    "--durable/--no-durable",
    default=None,
    help="Keep the remote shell through a dropped connection. Default: the site's, or not.",
)
headless_option = click.option(
    "--headless", is_flag=True, help="Show no browser window; needs an earlier sign-in."
)
site_option = click.option("--site", metavar="SITE", help="The site through which a host is reached.")
command_argument = click.argument("words", metavar="[--] COMMAND...", nargs=-1)  # for TakesCommand
policy_option = click.option("--policy", metavar="NAME", help="What agents may do in the session.")


class SplitCommand(click.Command):
    """A verb whose line ends with words of the user's, among which click alone would look for options."""

    def split(self, args: list[str], *, operands: int) -> tuple[list[str], list[str]]:
        options = [each for each in self.params if isinstance(each, click.Option) and not each.is_flag]
        with_value = {name for each in options if not each.count for name in each.opts}
        return split_command(args, with_value.__contains__, operands=operands)


class TakesCommand(SplitCommand):
    """Passes the command as `words`. From its first word on, every word is its own."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        ours, rest = self.split(args, operands=0)
        super().parse_args(ctx, ours)
        is_aimed = ParameterSource.COMMANDLINE in map(ctx.get_parameter_source, ("name", "sessions"))
        ctx.meta[_DOUBTFUL] = [] if is_aimed or rest[:1] == ["--"] else rest
        ctx.params["words"] = (*(ctx.params.get("words") or ()), *command_in(rest))
        if not ctx.params["words"] and not ctx.resilient_parsing:
            raise click.MissingParameter(ctx=ctx, param_hint="COMMAND", param_type="argument")
        return []

    def invoke(self, ctx: click.Context) -> Any:
        check_no_misplaced_session(ctx.meta[_DOUBTFUL])
        return super().invoke(ctx)


class TakesProgram(SplitCommand):
    """Passes the words after `--` as `program`. A target may be left out, so the `--` may not."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        ours, rest = self.split(args, operands=len(args) if "--each" in takewhile("--".__ne__, args) else 1)
        if rest and rest[0] != "--" and not ctx.resilient_parsing:
            raise click.UsageError("give one TARGET at most, or --each, and put -- before a program", ctx)
        super().parse_args(ctx, ours)
        ctx.params["program"] = command_in(rest)
        return []


class TakesText(SplitCommand):
    """The last argument is one word of text. Options may follow it, but `df -h` must not print our help."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        arguments = sum(isinstance(each, click.Argument) for each in self.params)
        _, rest = self.split(args, operands=arguments - 1)
        before_dashes = takewhile("--".__ne__, rest)
        if {*ctx.help_option_names} & {*before_dashes} and not ctx.resilient_parsing:
            raise click.UsageError("the text must be one word: put it in quotes", ctx)
        return super().parse_args(ctx, args)


def with_completion(command: click.Command) -> click.Command:
    if "COMP_WORDS" in os.environ:
        from ttyhelm.cli.completion import complete_names

        complete_names(command)
    return command


def parse_and_run(program: click.Command) -> int:
    try:
        return with_completion(program).main(standalone_mode=False) or 0
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        return error.exit_code
    except click.UsageError as error:
        report_error(BadRequest(error.format_message().rstrip("."), _usage_hint(error)))
        return error.exit_code
    except click.Abort:
        return INTERRUPTED


def _usage_hint(error: click.UsageError) -> str:
    if not (ctx := error.ctx):
        return "see --help"
    see = f"see `{ctx.command_path} --help`"
    takes_session = any("--session" in each.opts for each in ctx.command.params)
    if takes_session and error.message.startswith("Got unexpected extra argument"):
        return f"a session's name goes after -s, or {see}"
    if isinstance(error, click.NoSuchOption) and isinstance(ctx.command, click.Group):
        return f"a command's options go after its name, or {see}"
    return see
