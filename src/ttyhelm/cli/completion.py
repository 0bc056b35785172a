"""`wt completion`, and the names that it completes."""

import os
from collections.abc import Callable, Iterable
from contextlib import suppress

import click
from click.shell_completion import CompletionItem, get_completion_class

from ttyhelm.api.crew import ListMembers, ListPanes
from ttyhelm.api.errors import Error
from ttyhelm.api.requests import ListSessions
from ttyhelm.cli.connection import client
from ttyhelm.client.daemon import daemon_status
from ttyhelm.config import SettingsFile

PROGRAMS = ("wt", "wsh", "wcp")


@click.command(short_help="Print the script for shell completion.")
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def completion(context: click.Context, shell: str) -> None:
    """Print a script that completes commands, and the names of sessions, sites and crew members.

    \b
    Example:
      eval "$(wt completion bash)"
    """
    script = get_completion_class(shell)
    assert script
    for program in PROGRAMS:
        click.echo(script(context.command, {}, program, f"_{program.upper()}_COMPLETE").source())


def complete_names(command: click.Command) -> None:
    """Done only while completing, so that no command pays for these imports."""
    for subcommand in getattr(command, "commands", {}).values():
        complete_names(subcommand)
    for parameter in command.params:
        is_target = (parameter.metavar or "").startswith("TARGET")
        if names := _sites if is_target else _NAMES.get(parameter.name or ""):
            parameter.type = _Names(names)


class _Names(click.types.StringParamType):
    def __init__(self, names: Callable[[], Iterable[str]]) -> None:
        self._names = names

    def shell_complete(
        self, ctx: click.Context, param: click.Parameter, incomplete: str
    ) -> list[CompletionItem]:
        with suppress(Error):  # the command itself will say what is wrong
            return [CompletionItem(name) for name in self._names() if name.startswith(incomplete)]
        return []


def _sessions() -> list[str]:
    return [each.name for each in client().call(ListSessions())] if daemon_status(client()) else []


def _panes() -> list[str]:
    return [each.pane for each in client().call(ListPanes())] if daemon_status(client()) else []


def _members() -> list[str]:
    return [each.member for each in client().call(ListMembers(path=os.environ.get("PATH", "")))]


def _sites() -> list[str]:
    return list(SettingsFile(client().home.config_file).current().sites)


_NAMES: dict[str, Callable[[], Iterable[str]]] = {
    "name": _sessions,
    "sessions": _sessions,
    "like": _sessions,
    "site": _sites,
    "target": _sites,
    "targets": _sites,
    "member": _members,
    "pane": _panes,
}
