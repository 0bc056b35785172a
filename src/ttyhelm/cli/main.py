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

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if not ctx.resilient_parsing and not self.get_command(ctx, args[0]):
            near = self._nearest(ctx, args[0])
            guess = f" (did you mean {' or '.join(f'`wt {each}`' for each in near)}?)" if near else ""
            raise click.UsageError(f"there is no command {args[0]!r}{guess}", ctx)
        return super().resolve_command(ctx, args)

    def _nearest(self, ctx: click.Context, word: str) -> list[str]:
        """The commands that end in that word, as `session start` does, or else one spelled like it."""
        from difflib import get_close_matches

        names = self.list_commands(ctx)
        groups = [name for name in names if word in getattr(self.get_command(ctx, name), "commands", ())]
        return [f"{group} {word}" for group in groups] or get_close_matches(word, names, n=1, cutoff=0.7)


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
