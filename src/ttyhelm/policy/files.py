"""Policies from their files: ours, the user's, and a project's, which can only tighten."""

import re
from collections.abc import Iterator
from functools import cache, lru_cache
from pathlib import Path
from typing import Annotated, get_args

import regex
from msgspec import Meta

from ttyhelm.api.errors import BadConfig, BadRequest
from ttyhelm.config import Stamp, Table, line_of, load_toml, stamp_of
from ttyhelm.policy.classify import classify
from ttyhelm.policy.commands import Command
from ttyhelm.policy.effects import Kind
from ttyhelm.policy.places import Place
from ttyhelm.policy.policy import Policy
from ttyhelm.policy.rules import Decision, Rule, listed
from ttyhelm.policy.wrappers import nested_commands

BUILT_IN = Path(__file__).with_name("policies.toml")
PROJECT_FILE = ".ttyhelm/policy.toml"


class Definition(Table):
    extends: str | None = None
    default: Decision | None = None
    allows: list[Kind] = []  # whatever the default is
    asks: list[Kind] = []

    def decision_on(self, kind: Kind) -> Decision | None:
        return "ask" if kind in self.asks else "allow" if kind in self.allows else self.default


class PolicyFile(Table):
    version: Annotated[int, Meta(ge=1, le=1)] = 1
    policies: dict[str, Definition] = {}
    rules: list[Rule] = []


def load_policy(name: str, config: Path, *workspaces: str) -> Policy:
    """Files are read again when they change. A broken one raises, and so stops all that it governs."""
    return _assemble(name, *map(stamp_of, _paths(config, *workspaces)))


@lru_cache  # every request comes this way, and making a path costs more than its stat
def _paths(config: Path, *workspaces: str) -> list[str]:
    projects = (Path(each, PROJECT_FILE) for each in dict.fromkeys(workspaces))
    return [str(path) for path in (config / "policy.toml", *projects)]


@lru_cache(maxsize=64)
def _assemble(name: str, user: Stamp | None, *projects: Stamp | None) -> Policy:
    definitions = dict(_built_in().policies)
    own = read_checked(Path(user[0])) if user else PolicyFile()
    for key, definition in own.policies.items():
        before = definitions.get(key, Definition())
        kept = Definition() if definition.default else before  # a new default replaces its exceptions too
        definitions[key] = Definition(
            definition.extends or before.extends,
            definition.default or before.default,
            definition.allows + kept.allows,
            definition.asks + kept.asks,
        )
    if name not in definitions:
        raise BadRequest(f"there is no policy {name!r}", f"use one of: {', '.join(definitions)}")
    rules = list(own.rules)
    if user:
        _check_names(Path(user[0]), own, definitions)
    for path in (Path(stamp[0]) for stamp in projects if stamp):
        _check_names(path, project := read_checked(path), definitions)
        rules += [rule for rule in project.rules if rule.decision != "allow"]
    lineage = _lineage(name, definitions)
    rules += _built_in().rules
    return Policy(
        name,
        _table([definitions[key] for key in lineage]),
        [rule for rule in rules if not rule.policy or {*listed(rule.policy)} & {*lineage}],
        names_unknown=any("unknown" in definitions[key].allows for key in lineage),
    )


def _table(lineage: list[Definition]) -> dict[Kind, Decision]:
    """What holds for each kind of command where no rule matches. The nearest definition has the word."""
    return {
        kind: next(filter(None, (each.decision_on(kind) for each in lineage)), "ask")
        for kind in get_args(Kind)
    }


def _lineage(name: str, definitions: dict[str, Definition]) -> list[str]:
    lineage = [name]
    while (parent := definitions[lineage[-1]].extends) and parent not in lineage:
        lineage.append(parent)
    return lineage


@cache
def _built_in() -> PolicyFile:
    """Its examples are checked by a test, not at each start."""
    return load_toml(BUILT_IN, PolicyFile)


def read_checked(path: Path) -> PolicyFile:
    file = load_toml(path, PolicyFile)
    for index, rule in enumerate(file.rules):
        for problem in _problems(rule):
            raise BadConfig(f"{_place(path, index)}: {problem}", "correct that rule")
    return file


def _problems(rule: Rule) -> Iterator[str]:
    for pattern in rule.args, rule.operands:
        try:
            regex.compile(pattern or "")
        except regex.error as error:
            yield f"{pattern!r} is not a regular expression: {error}"
    for flag in listed(rule.flags) + listed(rule.unless_flags):
        if not flag.startswith("-"):
            yield f"the flag {flag!r} does not start with a dash"
    for program in listed(rule.program):
        if re.search(r"\s", program):
            yield f"the program {program!r} is not one name or path; words after it go in `subcommand`"
    place = Place(site=next(iter(listed(rule.site)), None))
    for examples, expected in (rule.match, True), (rule.not_match, False):
        for example in examples:
            commands = (each for each in nested_commands(example) if isinstance(each, Command))
            if any(rule.meets(each, classify(each, place).kind, place) for each in commands) != expected:
                yield f"the rule {'does not match' if expected else 'matches'} its example {example!r}"


def _check_names(path: Path, file: PolicyFile, definitions: dict[str, Definition]) -> None:
    hint = f"the policies are: {', '.join(definitions)}"
    for key, definition in file.policies.items():
        if definition.extends and definition.extends not in definitions:
            raise BadConfig(f"{path}: {key} extends {definition.extends!r}, which is no policy", hint)
    for index, rule in enumerate(file.rules):
        if unknown := set(listed(rule.policy)) - definitions.keys():
            raise BadConfig(f"{_place(path, index)}: there is no policy {min(unknown)!r}", hint)


def _place(path: Path, index: int) -> str:
    return f"{path}, line {line_of(path.read_text(encoding='utf-8-sig'), ['rules', index])}"
