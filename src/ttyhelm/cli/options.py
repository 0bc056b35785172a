"""Reading a command line: the options that commands share, and what a mistake in one prints."""

import os

import click

from ttyhelm.api.errors import BadRequest
from ttyhelm.cli.printing import INTERRUPTED, report_error, set_json_wanted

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
    envvar="WT_SESSION",
    metavar="NAME",
    help="Default: $WT_SESSION, else this workspace's.",
)
transport_option = click.option(
    "--transport",
    type=click.Choice(["auto", "direct", "browser"]),
    help="How to reach a web terminal. auto, the default, goes direct where it knows the server.",
)
headless_option = click.option(
    "--headless", is_flag=True, help="Show no browser window; needs an earlier sign-in."
)
site_option = click.option("--site", metavar="SITE", help="The site through which a host is reached.")
policy_option = click.option("--policy", metavar="NAME", help="What agents may do in the session.")


class ProgramCommand(click.Command):
    """Passes the words after `--` as `program`. click alone would forget where the `--` stood."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        cut = args.index("--") if "--" in args else len(args)
        rest = super().parse_args(ctx, args[:cut])
        ctx.params["program"] = args[cut + 1 :]
        return rest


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
        hint = f"see `{error.ctx.command_path} --help`" if error.ctx else "see --help"
        report_error(BadRequest(error.format_message().rstrip("."), hint))
        return error.exit_code
    except click.Abort:
        return INTERRUPTED
