"""One rule, and whether a command meets it.

A rule that holds a command back matches generously: a flag may be bundled or abbreviated, and a subcommand
stand anywhere. A rule that allows one matches only what it is sure of.
"""

import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from typing import Literal

import regex

from ttyhelm.config import Table
from ttyhelm.policy.commands import ASSIGN, Command, Word
from ttyhelm.policy.effects import Kind
from ttyhelm.policy.places import Place, as_written, is_within, may_be_within, normal, resolve, spellings

Decision = Literal["allow", "ask", "deny"]
Names = str | list[str]

_SEARCH_S = 0.1


class Rule(Table, kw_only=True):
    """All conditions that are given must hold, and of a list any one entry."""

    decision: Decision
    reason: str
    policy: Names = []  # that it belongs to; none is all
    site: Names = []
    effect: Kind | list[Kind] = []
    program: Names = []  # a name, or with a slash in it a path
    subcommand: Names = []
    flags: Names = []
    args: str | None = None  # a regular expression, sought in each argument
    path: Names = []
    outside_workspace: bool = False  # `path` passes over what is in the workspace, where that is known
    if_unknown: bool = False  # an argument that is only known when it runs counts as any of `flags`
    unless_flags: Names = []
    only_flags: list[str] | None = None  # one that ends in = takes a value
    leading_flags: list[str] = []  # likewise, that may stand before the subcommand
    operands: str | None = None  # a regular expression for all of them, one to a line
    wraps: bool = False  # only where it runs another command, which is judged by itself
    match: list[str] = []
    not_match: list[str] = []

    def meets(self, command: Command, kind: Kind, place: Place) -> bool:
        """The paths come last, so that the shell's directory is asked for only if all else holds."""
        if self.effect and kind not in ([self.effect] if isinstance(self.effect, str) else self.effect):
            return False
        if (self.site and place.site not in listed(self.site)) or (self.wraps and not command.wraps):
            return False
        sure = self.decision == "allow"
        return (
            self._has_arguments(command.args, sure)
            and any(_is_program(command, each, place, sure) for each in listed(self.program) or ["*"])
            and (not self.path or self._has_path(command, place, sure))
        )

    def _has_arguments(self, args: Sequence[Word], sure: bool) -> bool:
        if self.subcommand and not self._has_subcommand(args, sure):
            return False
        if self.flags and not _has_flag(args, listed(self.flags), or_unknown=self.if_unknown):
            return False
        if self.unless_flags and _has_flag(args, listed(self.unless_flags), or_unknown=sure):
            return False
        if self.args is not None and not any(_search(self.args, word.text, not sure) for word in args):
            return False
        if self.only_flags is None and self.operands is None:
            return True
        operands = _operands(args, self.only_flags and [*self.only_flags, *self.leading_flags])
        if operands is None or self.operands is None:
            return operands is not None
        lines = "\n".join(each.replace("\n", "\0") for each in operands)
        return _search(rf"\A(?:{self.operands})\Z", lines, not sure)

    def _has_subcommand(self, args: Sequence[Word], sure: bool) -> bool:
        wanted = [each.split() for each in listed(self.subcommand)]
        if sure:
            words = [word.text for word in _after_flags(args, self.leading_flags)]
            return any(words[: len(each)] == each for each in wanted)
        plain = []
        while args := _after_flags(args, self.leading_flags):
            plain += [word for word in args[:1] if not word.text.startswith("-")]
            args = args[1:]
        if plain and plain[0].may_be_anything:
            return True
        return any(_in_order(each, iter(word.text for word in plain)) for each in wanted)

    def _has_path(self, command: Command, place: Place, sure: bool) -> bool:
        words = [
            word._replace(text=re.sub(r"^-*[\w-]+=", "", word.text))
            for word in command.args
            if command.program != ASSIGN and (not word.text.startswith("-") or "=" in word.text)
        ]
        if self.outside_workspace and (workspace := place.workspace):
            words = [word for word in words if not _is_at(word, command, f"{workspace}/**", place, True)]
        inside = (
            any(_is_at(word, command, each, place, sure) for each in listed(self.path)) for word in words
        )
        return bool(words) and all(inside) if sure else any(inside)


def _is_program(command: Command, pattern: str, place: Place, sure: bool) -> bool:
    if "/" not in pattern:
        return fnmatchcase(command.program, pattern) and (command.is_system_program or not sure)
    name, pattern = command.words[0], normal(pattern)
    if not fnmatchcase(command.program, pattern.rpartition("/")[2]):
        return False
    if "/" not in name.text:  # PATH may well lead there
        return not sure
    is_relative = not pattern.startswith(("/", "~"))
    return _is_at(name, command, f"**/{pattern}" if is_relative and not sure else pattern, place, sure)


def _is_at(word: Word, command: Command, pattern: str, place: Place, sure: bool) -> bool:
    """A relative pattern is held against the word as it is given, and any other against the real path."""
    if not pattern.startswith(("/", "~", "**")):
        is_given = is_within(normal(word.text), pattern)
        if sure:
            return is_given and word.known
        return is_given or any(is_within(normal(path.text), pattern) for path in as_written(word, command))
    if sure:
        paths = [word] if pattern.startswith("**") else resolve(word, command, place)
        return all(path.known and is_within(normal(path.text), pattern) for path in paths)
    paths = resolve(word, command, place)
    if (
        place.anywhere
        and not word.text.startswith(("$", "`"))
        and any(may_be_within(each, pattern) for each in paths)
    ):
        return True
    return any(is_within(text, pattern) for path in paths for text in spellings(path, place))


def listed(names: Names) -> list[str]:
    return [names] if isinstance(names, str) else names


def _in_order(wanted: list[str], words: Iterator[str]) -> bool:
    return all(each in words for each in wanted)


def _has_flag(args: Sequence[Word], flags: list[str], *, or_unknown: bool) -> bool:
    for word in args:
        if word.text == "--":
            break
        if (or_unknown and word.may_be_anything) or any(_spells(word.text, flag) for flag in flags):
            return True
    return False


def _spells(text: str, flag: str) -> bool:
    if flag.startswith("--"):
        name = text.partition("=")[0]
        return len(name) > 2 and flag.startswith(name)
    if len(flag) == 2:
        return text.startswith("-") and not text.startswith("--") and flag[1] in text
    return text == flag


def _after_flags(args: Sequence[Word], allowed: list[str]) -> Sequence[Word]:
    while args and (length := _flag_length(args[0].text, allowed)):
        args = args[length:]
    return args


def _flag_length(text: str, allowed: list[str]) -> int:
    """How many words an allowed flag takes up, with its value; 0 for anything else."""
    if text in allowed or ("=" in text and text.partition("=")[0] + "=" in allowed):
        return 1
    if text + "=" in allowed:
        return 2
    if not re.match("-[^-]", text):
        return 0
    for index, letter in enumerate(text[1:], 2):
        if f"-{letter}=" in allowed:
            return 1 if text[index:] else 2
        if f"-{letter}" not in allowed:
            return 0
    return 1


def _operands(args: Sequence[Word], allowed: list[str] | None) -> list[str] | None:
    """None if there is a flag that is not allowed, or a word that could be one."""
    operands: list[str] = []
    while args := _after_flags(args, allowed or []):
        word, args = args[0], args[1:]
        if word.text == "--":
            return operands + [each.text for each in args]
        if word.may_be_anything or (allowed is not None and word.text.startswith("-") and word.text != "-"):
            return None
        if not word.text.startswith("-") or word.text == "-":
            operands.append(word.text)
    return operands


def _search(pattern: str, text: str, on_timeout: bool) -> bool:
    try:
        return bool(regex.search(pattern, text, timeout=_SEARCH_S))
    except TimeoutError:
        return on_timeout
