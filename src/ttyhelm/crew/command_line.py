"""The arguments that start a member: its usual ones, its hooks, the seat's own, and those that resume it."""

import json
import re
import tomllib
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from ttyhelm.crew.placements import Placement
from ttyhelm.crew.roster import Member

_OWN_NOTIFY = "{codex_notify}"
_MODEL = ("-m", "--model")


def arguments(member: Member, placement: Placement, env: Mapping[str, str], *, resume: bool) -> list[str]:
    usual, own, hooks = member.args, placement.args, member.hook.args if member.hook else []
    if _split(own, _MODEL)[0]:  # Codex refuses a second one
        usual = _split(usual, _MODEL)[1]
    if any(_OWN_NOTIFY in each for each in hooks):
        words = "".join(f", {_toml_string(each)}" for each in _codex_notify(usual + own, env))
        hooks = [each.replace(_OWN_NOTIFY, words) for each in hooks]
        own = _split(own, ("-c", "--config"), r"\s*notify\s*=")[1]
    return [*usual, *hooks, *own, *(resume_arguments(member, placement) if resume else ())]


def resume_arguments(member: Member, placement: Placement) -> list[str]:
    if placement.conversation and member.resume:
        return [each.replace("{conversation}", placement.conversation) for each in member.resume]
    return member.resume_last


def _codex_notify(args: list[str], env: Mapping[str, str]) -> list[str]:
    """The user's own `notify`, which ours replaces and so must run. A project's config cannot set one."""
    home = Path(env.get("CODEX_HOME") or Path(env.get("HOME") or Path.home(), ".codex"))
    profiles = [home / f"{each}.config.toml" for each in _split(args, ("-p", "--profile"))[0]]
    layers = []
    for path in Path("/etc/codex/config.toml"), home / "config.toml", *profiles:
        with suppress(OSError, ValueError):
            layers.append(path.read_text(encoding="utf-8-sig"))
    found: object = []
    for text in layers + _split(args, ("-c", "--config"))[0]:
        with suppress(ValueError):  # Codex reports a broken file itself
            found = tomllib.loads(text).get("notify", found)
    return list(map(str, found)) if isinstance(found, list) else []


def _split(args: list[str], option: tuple[str, str], pattern: str = "") -> tuple[list[str], list[str]]:
    """The values of a short and a long option that start with the pattern, and all the other words."""
    values: list[str] = []
    rest: list[str] = []
    words = iter(args)
    for word in words:
        name, equals, value = word.partition("=")
        given = [word, value := next(words, "")] if word in option else [word]
        if (word in option or (equals and name in option)) and re.match(pattern, value):
            values.append(value)
        else:
            rest += given
    return values, rest


def _toml_string(text: str) -> str:
    return json.dumps(text, ensure_ascii=False).replace("\x7f", "\\u007f")
