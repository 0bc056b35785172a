"""The Skills in reach of the agent, and the tool that loads one."""

import re
from contextlib import suppress
from pathlib import Path

from ttyhelm.api.errors import NotFound
from ttyhelm.policy.credentials import is_secret_file
from ttyhelm.skills import shipped_skills
from ttyhelm.skills.installer import project_folders, user_folders
from ttyhelm.tools.context import Context
from ttyhelm.tools.tool import MAX_TEXT, Effect, Result, brief, tool

_DESCRIPTION = re.compile(r"\A---\n(?:.*\n)*?description:[ \t>|-]*(.*(?:\n[ \t]+.*)*)")


class Skill(Result):
    text: str


@tool(Effect.READS, idempotent=True, open_world=False)
def skill_load(context: Context, name: str) -> Skill:
    """Read one of the Skills that your instructions list. Do so before a task that it fits."""
    skills = find_skills(context.workspace)
    if name not in skills:
        raise NotFound(f"there is no Skill {name!r}", f"there are: {', '.join(skills)}")
    return Skill(skills[name])


def find_skills(workspace: Path) -> dict[str, str]:
    """The text of each, by name. A project's comes before the user's, and the user's before ours."""
    skills = {name: path.read_text(encoding="utf-8") for name, path in shipped_skills().items()}
    for folders, within in (user_folders(), Path("/")), (project_folders(workspace), workspace):
        for path in (path for folder in folders for path in sorted(folder.glob("*/SKILL.md"))):
            if description(text := read_guidance(path, within)):
                skills[path.parent.name] = text
    return skills


def description(skill: str) -> str:
    found = _DESCRIPTION.match(skill)
    return brief(" ".join(found[1].split()), 1024) if found else ""


def read_guidance(path: Path, within: Path) -> str:
    """Empty unless it is a plain file inside `within`: a link in a repository could lead to a key."""
    with suppress(OSError, RuntimeError):
        if (
            path.resolve().is_relative_to(within)
            and path.is_file()
            and not is_secret_file(str(path.resolve()))
        ):
            with path.open(encoding="utf-8-sig", errors="replace") as file:
                return file.read(MAX_TEXT) + ("\n[... the rest is left out ...]" if file.read(1) else "")
    return ""
