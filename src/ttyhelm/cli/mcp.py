"""`wt mcp`."""

import os
from pathlib import Path

import click

from ttyhelm.cli.output import notify
from ttyhelm.paths import current_directory, workspace_of


@click.command(short_help="Serve the tools to an MCP client, over stdio.")
@click.option(
    "--workspace",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    metavar="DIR",
    help="Default: the git root of the current directory, else that directory.",
)
@click.option(
    "-s", "--session", "names", multiple=True, metavar="NAME", help="Also this session of another workspace."
)
def mcp(workspace: Path | None, names: tuple[str, ...]) -> None:
    """Serve the terminal, file and job tools over stdio.

    They see only the workspace's sessions and the named ones, and local files only inside the workspace.

    \b
    Example:
      claude mcp add --scope user ttyhelm -- wt mcp
    """
    import asyncio

    from ttyhelm.mcp.server import serve  # a second of imports, which `wt --help` must not pay
    from ttyhelm.tools.context import Scope

    if os.isatty(0):
        notify("waiting for an MCP client on stdin; your coding agent runs this, as `wt mcp --help` shows")
    asyncio.run(serve(Scope("mcp", workspace or workspace_of(current_directory()), names)))
