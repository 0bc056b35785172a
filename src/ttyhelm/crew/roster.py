"""Who can be seated: the built-in members, with the user's settings laid over them."""

import os
import re
import shutil
import tomllib
from collections.abc import Sequence
from fnmatch import fnmatchcase
from functools import cache
from importlib.resources import files
from typing import Any

import msgspec

from ttyhelm.api.crew import MemberInfo
from ttyhelm.config import CrewSettings, Hook, MemberSettings, StateRule

_CREDENTIAL_NAME = re.compile(
    r"SECRET|PASS(WORD|WD|PHRASE)|CREDENTIAL|COOKIE|APIKEY|TOKEN(?![A-Z])|(^|_)(KEYS?|AUTH|PASS|PAT|DSN|JWT)(_|$)|_PWD$",
    re.IGNORECASE,
)
_CREDENTIAL_VALUE = re.compile(r"://[^/\s@]*:[^/\s@]+@|-----BEGIN [A-Z ]*PRIVATE KEY")
_HARMLESS = ["GIT_CONFIG_KEY_*"]  # git refuses to run without them
_OF_THE_CALLER = {"CLAUDECODE", "WT_SESSION"}  # a member would take itself for a part of its lead


class Member(msgspec.Struct, kw_only=True):
    """A coding CLI: how to start it and how to read its screen. The defaults suit one with no rules."""

    id: str
    label: str
    command: str
    args: list[str] = []
    accent: str = "#8b949e"
    enabled: bool = True
    pass_env: list[str] = []
    rules: list[StateRule] = []
    composer: str = ""
    echo: str = ""
    noise: str = ""
    error: str = ""
    buttons: str = ""
    cancel: Sequence[str] = ("Escape",)
    enter_delay: float = 0.7
    quiet: float = 2.0
    hook: Hook | None = None
    resume: list[str] = []  # with {conversation}
    resume_last: list[str] = []  # for the directory's latest, where no hook has told the id
    resumed: str = ""

    def find(self, path: str) -> str | None:
        return shutil.which(os.path.expanduser(self.command), path=path)  # noqa: PTH111  (Path drops "./")

    def info(self, path: str) -> MemberInfo:
        reason = None
        if not self.find(path):
            reason = f"{self.command} is not {'a program' if '/' in self.command else 'on the host PATH'}"
        return MemberInfo(
            member=self.id, label=self.label, accent=self.accent, available=not reason, reason=reason
        )

    def environment(self, callers: dict[str, str]) -> dict[str, str]:
        def is_withheld(name: str) -> bool:
            if any(fnmatchcase(name, pattern) for pattern in self.pass_env + _HARMLESS):
                return False
            return bool(_CREDENTIAL_NAME.search(name) or _CREDENTIAL_VALUE.search(callers[name]))

        return {name: callers[name] for name in callers.keys() - _OF_THE_CALLER if not is_withheld(name)}


def roster(settings: CrewSettings) -> dict[str, Member]:
    """Disabled members too: a pane outlives its member's entry."""
    merged: dict[str, dict[str, Any]] = {}
    for entry in [*_built_in(), *settings.agents]:
        given = {key: value for key, value in msgspec.structs.asdict(entry).items() if value is not None}
        merged.setdefault(entry.id, {"label": entry.id, "command": entry.id}).update(given)
    return {name: Member(**fields) for name, fields in merged.items()}


@cache
def _built_in() -> list[MemberSettings]:
    text = files(__package__).joinpath("roster.toml").read_text(encoding="utf-8")
    return msgspec.convert(tomllib.loads(text), CrewSettings).agents
