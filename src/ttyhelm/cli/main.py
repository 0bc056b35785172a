"""`wt`."""

from importlib import import_module
from typing import NoReturn

import click

from ttyhelm.cli.options import parse_and_run, with_completion
from ttyhelm.cli.output import exit_after
from ttyhelm.version import VERSION

FAMILIES = {
    "run": ["run"],
    "wait": ["wait", "interrupt"],
    "session": ["session", "status"],
    "screen": ["snapshot", "send", "keys", "click", "resize", "attach"],
    "files": ["ls-files", "upload", "download"],
    "ui": ["ui", "ask-human", "hand-back"],
    "login": ["login", "logout", "direct-info"],
    "interact": ["interact", "interact-script"],
    "crew": ["crew"],
    "job": ["job"],
    "policy": ["policy", "approvals", "approve", "deny"],
    "grants": ["grants", "revoke"],
    "evidence": ["log", "output", "export", "prune"],
    "agent": ["agent"],
    "mcp": ["mcp"],
    "skill": ["skill"],
    "daemon": ["daemon"],
    "doctor": ["doctor"],
    "completion": ["completion"],
}
_FUNCTIONS = {"click": "click_cell"}  # its own name is the library's


class LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [name for names in FAMILIES.values() for name in names]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        for family, names in FAMILIES.items():
            if cmd_name in names:
                command: click.Command = getattr(
                    import_module(f"ttyhelm.cli.{family}"),
                    _FUNCTIONS.get(cmd_name, cmd_name.replace("-", "_")),
                )
                return with_completion(command)
        return None


@click.group(cls=LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(VERSION, message="ttyhelm %(version)s")
def wt() -> None:
    """Real terminals for agents, that humans can watch and take over.

    \b
    Example:
      wt run -- 'cd /tmp && ls'
    """


def main() -> NoReturn:
    exit_after(lambda: parse_and_run(wt))
