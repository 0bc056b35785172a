"""A policy: a decision for each effect, and rules on top."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from ttyhelm.api.approvals import Effect
from ttyhelm.policy.catalog import find_program
from ttyhelm.policy.classify import classify, prints_secret, with_listers
from ttyhelm.policy.commands import READ, Command, Unknowable
from ttyhelm.policy.effects import PRINTS_SECRET, Finding, Kind, worst_effect
from ttyhelm.policy.places import Place
from ttyhelm.policy.rules import Decision, Rule
from ttyhelm.policy.syntax import commands_in
from ttyhelm.policy.wrappers import all_commands

_STRICTNESS = {"allow": 0, "ask": 1, "deny": 2}
_SHOWN_CHARACTERS = 120
_NOWHERE = Place()


class Part(NamedTuple):
    """A command within a line that is not allowed."""

    command: Command | None  # with its words; None if what will run cannot be told
    text: str
    effect: Effect
    decision: Decision
    reason: str
    by_default: bool = False  # no rule matched, so an `allow` rule would let it through


class Verdict(NamedTuple):
    """A policy's word on a whole line."""

    decision: Decision
    reason: str
    part: str | None = None  # the start of the command that decided
    effect: Effect = "unknown"  # the worst in the line
    parts: tuple[Part, ...] = ()  # all that ask or are denied
    relaxed_allows: bool = False  # it asks only because `guarded` does, of a change


def strictest(verdicts: Iterable[Verdict]) -> Verdict:
    """Joins verdicts. Of those with the strictest decision, one with the worst effect gives the reason."""
    if not (found := list(verdicts)):
        return Verdict("allow", "it runs nothing", effect="read")
    decision = max((each.decision for each in found), key=_STRICTNESS.__getitem__)
    deciding = [each for each in found if each.decision == decision]
    gravest = worst_effect(each.effect for each in deciding)
    return next(each for each in deciding if each.effect == gravest)._replace(
        effect=worst_effect(each.effect for each in found),
        parts=tuple(dict.fromkeys(part for each in found for part in each.parts)),
        relaxed_allows=all(each.relaxed_allows for each in deciding),
    )


class Policy:
    """Judges lines, by its rules where one matches and else by its table."""

    def __init__(
        self, name: str, table: Mapping[Kind, Decision], rules: Sequence[Rule], *, names_unknown: bool
    ) -> None:
        self.name = name
        self.is_open = {*table.values(), *(rule.decision for rule in rules)} == {"allow"}
        self._table = table
        self._rules = rules
        self._names_unknown = names_unknown

    def judge(self, line: str, place: Place = _NOWHERE) -> Verdict:
        """Raises DirectoryNeeded if the verdict depends on a directory that `place` can still ask for."""
        return strictest(self._verdicts(commands_in(line, piped=place.piped), place))

    def judge_argv(
        self, argv: Sequence[str], place: Place = _NOWHERE, *, default: Decision | None = None
    ) -> Verdict:
        """For a program that is started with no shell, or an act of ours that is named like one."""
        return strictest(self._verdicts([Command.of(argv)], place, default))

    def objections(self, line: str, place: Place = _NOWHERE) -> Verdict:
        """For text that may not be shell at all: only what a rule names counts against it."""
        return strictest(each for each in self._verdicts(commands_in(line), place, "allow") if each.part)

    def allows(self, finding: Finding) -> bool:
        """Whether this may be done inside a program, where there is no command for a rule to name.

        What is unknown could be what any rule holds back, so a mere default does not allow it.
        """
        if finding.kind == "unknown" and not (self.is_open or self._names_unknown):
            return False
        return self._verdict(Command.of([""]), finding, _NOWHERE, None).decision == "allow"

    def _verdicts(
        self, found: Iterable[Command | Unknowable], place: Place, default: Decision | None = None
    ) -> Iterator[Verdict]:
        for command in with_listers([inner for each in found for inner in all_commands(each)]):
            if isinstance(command, Command):
                yield self._of_command(command, place, default)
            elif self.is_open:
                yield Verdict("allow", f"{self.name} allows every command")
            else:  # it could be what any rule holds back
                decision: Decision = "deny" if (default or self._table["unknown"]) == "deny" else "ask"
                yield Verdict(
                    decision, command.why, parts=(Part(None, "", "unknown", decision, command.why),)
                )

    def _of_command(self, command: Command, place: Place, default: Decision | None) -> Verdict:
        """What is allowed in an unknown directory must be allowed in any. If it is not, it asks."""
        verdict = self._by_effect(command, place, place, default)
        is_placed = not place.is_lost and all(each.known for each in command.directories)
        # With a `default`, the words may be no command at all, or one of ours.
        if verdict.decision != "allow" or is_placed or (default and not find_program(command.program)):
            return verdict
        anywhere = place._replace(anywhere=True)
        worst = self._by_effect(
            command, anywhere if place.is_lost and not default else place, anywhere, default
        )
        if worst.decision == "allow":
            return verdict
        reason = f"its directory is not known, and in some it is held ({worst.reason}); give absolute paths"
        part = Part(None, str(command), verdict.effect, "ask", reason)
        return verdict._replace(decision="ask", reason=reason, parts=(part,), relaxed_allows=False)

    def _by_effect(
        self, command: Command, place: Place, for_rules: Place, default: Decision | None
    ) -> Verdict:
        verdict = self._verdict(command, classify(command, place), for_rules, default)
        is_allowed_change = verdict.decision == "allow" and verdict.effect in ("change", "unknown")
        if is_allowed_change and prints_secret(command, place):
            return strictest([verdict, self._verdict(command, PRINTS_SECRET, for_rules, default)])
        return verdict

    def _verdict(self, command: Command, finding: Finding, place: Place, default: Decision | None) -> Verdict:
        met = [rule for rule in self._rules if rule.meets(command, finding.kind, place)]
        decision, reason = default or self._table[finding.kind], finding.reason
        if met:
            rule = max(met, key=lambda rule: _STRICTNESS[rule.decision])
            decision, reason = rule.decision, rule.reason or reason
        elif command.program == READ and finding.kind == "read":  # the program that is fed is what counts
            decision = "allow"
        elif decision == "deny" or (decision == "ask" and finding.kind in ("read", "state", "scratch")):
            reason = f"no rule of {self.name} allows it"
        text = str(command)
        parts = (
            () if decision == "allow" else (Part(command, text, finding.effect, decision, reason, not met),)
        )
        relaxes = self.name == "guarded" and not met and finding.kind in ("change", "unknown")
        return Verdict(decision, reason, text[:_SHOWN_CHARACTERS], finding.effect, parts, relaxes)
