"""A policy: rules, and what holds where none matches."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from ttyhelm.policy.commands import Command, Unknowable
from ttyhelm.policy.rules import Decision, Rule, listed
from ttyhelm.policy.syntax import commands_in
from ttyhelm.policy.wrappers import all_commands

_STRICTNESS = {"allow": 0, "ask": 1, "deny": 2}
_SHOWN_CHARACTERS = 120


class Verdict(NamedTuple):
    decision: Decision
    reason: str
    part: str | None = None  # the command within the line that decided


def strictest(verdicts: Iterable[Verdict]) -> Verdict:
    nothing = Verdict("allow", "it runs nothing")
    return max(verdicts, key=lambda verdict: _STRICTNESS[verdict.decision], default=nothing)


class Policy:
    def __init__(self, name: str, default: Decision, rules: Sequence[Rule]) -> None:
        self.name = name
        self.default = default
        self.is_open = default == "allow" and all(rule.decision == "allow" for rule in rules)
        self._by_program: dict[str, list[Rule]] = {}
        self._for_any_program = []
        for rule in rules:
            programs = listed(rule.program)
            if not programs or any(set(program) & set("*?[") for program in programs):
                self._for_any_program.append(rule)
            else:
                for program in programs:
                    self._by_program.setdefault(program, []).append(rule)

    def judge(self, line: str, *, site: str | None = None, cwd: str | None = None) -> Verdict:
        if self.is_open:
            return Verdict("allow", f"{self.name} allows every command")
        return strictest(self._verdicts(commands_in(line), site, cwd, self.default))

    def judge_argv(
        self,
        argv: Sequence[str],
        *,
        site: str | None = None,
        cwd: str | None = None,
        default: Decision | None = None,
    ) -> Verdict:
        """For a program that is started with no shell, or an action of ours that is named like one."""
        return strictest(self._verdicts([Command.of(argv)], site, cwd, default or self.default))

    def objections(self, line: str, *, site: str | None = None) -> Verdict:
        """For text that may not be shell at all: only what a rule names counts against it."""
        if self.is_open:
            return strictest([])
        named = (
            verdict for verdict in self._verdicts(commands_in(line), site, None, "allow") if verdict.part
        )
        return strictest(named)

    def _verdicts(
        self, found: Iterable[Command | Unknowable], site: str | None, cwd: str | None, default: Decision
    ) -> Iterator[Verdict]:
        for command in (inner for each in found for inner in all_commands(each)):
            if isinstance(command, Unknowable):
                if not self.is_open:
                    yield Verdict("deny" if default == "deny" else "ask", command.why)
                continue
            rules = [*self._by_program.get(command.program, ()), *self._for_any_program]
            met = [
                rule
                for rule in rules
                if (not rule.site or site in listed(rule.site)) and rule.meets(command, cwd)
            ]
            part = str(command)[:_SHOWN_CHARACTERS]
            yield from (Verdict(rule.decision, rule.reason, part) for rule in met)
            if not met:
                finding = "holds it back" if default == "allow" else "allows it"
                yield Verdict(default, f"no rule of {self.name} {finding}", part)
