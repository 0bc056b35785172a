"""`wt skill`."""

from pathlib import Path

import click

from ttyhelm.cli.options import json_option
from ttyhelm.cli.output import remark, report, table
from ttyhelm.paths import current_directory, workspace_of
from ttyhelm.skills.installer import install_skills, project_folders, user_folders


@click.group(short_help="Install the Skills for coding agents.")
def skill() -> None:
    """Skills teach an agent to use ttyhelm, and to look into a GPU hang or a core dump.

    \b
    Example:
      wt skill install
    """


@skill.command()
@click.option("--project", is_flag=True, help="Into this workspace, instead of your home directory.")
@click.option(
    "--dir", "folder", type=click.Path(file_okay=False, path_type=Path), metavar="DIR", help="Into DIR only."
)
@json_option
def install(project: bool, folder: Path | None) -> None:
    """Put the Skills where Claude Code, Codex, Gemini CLI and opencode look.

    Run it again after an upgrade: it updates its own copies, and keeps any that you have edited.

    \b
    Example:
      wt skill install --project
    """
    if project and folder:
        raise click.UsageError("give one of --project and --dir")
    usual = project_folders(workspace_of(current_directory())) if project else user_folders()
    copies = install_skills([folder] if folder else usual)
    report({"skills": copies}, table([[copy.state, copy.path] for copy in copies]))
    if any(copy.state == "kept" for copy in copies):
        remark("those that were kept have your edits; to get our text, move them away and install again")
