"""A command's options and operands, and the forms that they may have.

A form is a few words, such as `stash list|show` or `push -f|--force`:

    a|b*      the next operand is one of these globs
    **        any number of operands
    $         there is no further operand
    -x|--ex   one of these options is given; `?` among them stands for a word that is only known when it runs
    -x=a|b    it is given with one of these values; with `!=`, with another
    ...       the program runs another command, which is judged by itself

A form that makes a command harmless must surely be there. One that makes it worse need only be possible:
an option may be abbreviated, and what follows an option that we do not know may be that option's value.
"""

import re
from collections.abc import Collection, Sequence
from fnmatch import fnmatchcase
from functools import cache
from itertools import takewhile
from typing import NamedTuple

from ttyhelm.policy.commands import Word


class Option(NamedTuple):
    name: str
    value: Word | None
    doubtful: bool  # it may be the value of the option before it


class Operand(NamedTuple):
    word: Word
    doubtful: bool


class Syntax(NamedTuple):
    """How a program reads its arguments."""

    valued: Collection[str]
    attached: Collection[str]
    switches: Collection[str]
    bundles: bool  # `-ab` is `-a -b`
    permutes: bool  # options may follow operands

    def knows(self, name: str) -> bool:
        return name in self.valued or name in self.switches or name[1:].isdigit()


class Arguments:
    """The words after a program's name, as getopt would read them."""

    def __init__(self, words: Sequence[Word], syntax: Syntax) -> None:
        self.syntax = syntax
        self.options: list[Option] = []
        self.operands: list[Operand] = []
        self.unsure: Word | None = None  # one that could turn into any option
        pending, doubtful = list(reversed(words)), False
        while pending:
            word = pending.pop()
            if word.text == "--" and not doubtful:
                break
            if word.text.startswith("-") and word.text != "-":
                doubtful = self._add_option(word, pending, doubtful)
                continue
            self.operands.append(Operand(word, doubtful))
            self.unsure = self.unsure or (word if word.may_be_anything else None)
            if not syntax.permutes and not doubtful:
                break
            doubtful = False
        self.operands += [Operand(word, False) for word in reversed(pending)]

    def _add_option(self, word: Word, pending: list[Word], doubtful: bool) -> bool:
        """Tells whether the next word is in doubt."""
        syntax, text = self.syntax, word.text
        if text.startswith("--") or not syntax.bundles or syntax.knows(text):
            name, equals, rest = text.partition("=")
            attached = rest if equals else None
        else:
            while len(text) > 2 and text[:2] not in syntax.valued and text[:2] not in syntax.attached:
                self.options.append(Option(text[:2], None, doubtful))
                doubtful, text = doubtful or not syntax.knows(text[:2]), "-" + text[2:]
            name, attached = text[:2], text[2:] or None
        value = None if attached is None else word._replace(text=attached)
        if value is None and name in syntax.valued and pending:
            value = pending[-1]
            if re.match(r"-\D", value.text):  # to another subcommand, such as `git diff -C`, it is a switch
                self.options.append(Option(name, value, doubtful))
                return True
            pending.pop()
        if word.splits or (value and value.splits) or not (word.known or (value and syntax.knows(name))):
            self.unsure = self.unsure or (word if not word.known else value)
        self.options.append(Option(name, value, doubtful))
        return value is None and not syntax.knows(name)

    @property
    def words(self) -> list[Word]:
        return [operand.word for operand in self.operands]

    def given(self, *names: str) -> list[Option]:
        """Those that may be one of these, of which a long one can be abbreviated."""
        return [
            option
            for option in self.options
            if any(fnmatchcase(option.name, name) or self._abbreviates(option.name, name) for name in names)
        ]

    def values(self, *names: str) -> list[Word]:
        return [option.value for option in self.given(*names) if option.value]

    def _abbreviates(self, given: str, name: str) -> bool:
        if not self.syntax.bundles and given == f"-{name}":  # openssl and terraform take both
            return True
        return (
            given.startswith("--")
            and len(given) > 2
            and name.startswith(given)
            and not self.syntax.knows(given)
        )


def leading_options(args: Sequence[Word], valued: Sequence[str]) -> tuple[list[tuple[str, Word]], list[Word]]:
    """The options before a command or a subcommand, each with its value, and the words after them."""
    options: list[tuple[str, Word]] = []
    rest = list(args)
    while rest and rest[0].text.startswith("-") and (word := rest.pop(0)).text != "--":
        if word.text.startswith("--"):
            name, has_value, value = word.text.partition("=")
            name = next((each for each in valued if each.startswith(name)), name)
        else:
            letters = "".join(takewhile(lambda letter: f"-{letter}" not in valued, word.text[1:]))
            options += [(f"-{letter}", word) for letter in letters]
            name = "-" + word.text[1 + len(letters) :][:1]
            has_value = value = word.text[2 + len(letters) :]
        if name != "-":
            takes_next = name in valued and not has_value and rest
            options.append((name, rest.pop(0) if takes_next else Word(value, word.known)))
    return options, rest


class _Wanted(NamedTuple):
    names: list[str]
    values: list[str]
    negated: bool

    def fits(self, option: Option, *, if_unknown: bool) -> bool:
        if not self.values:
            return True
        if option.value and not option.value.known:
            return if_unknown
        return _is_one_of(option.value.text if option.value else "", self.values) != self.negated


class Form(NamedTuple):
    """One shape of a command's arguments. The head of this module gives the notation."""

    operands: list[list[str]]
    options: list[_Wanted]
    wraps: bool

    def surely_fits(self, arguments: Arguments, wraps: bool) -> bool:
        for wanted in self.options:
            found = [option for option in arguments.options if option.name in wanted.names]
            if all(option.doubtful for option in found):
                return False
            for option in found:  # the last one may count, as in `--dry-run --dry-run=false`
                is_switch = not wanted.values and option.name not in arguments.syntax.valued
                if not wanted.fits(option, if_unknown=False) or (is_switch and _turns_off(option)):
                    return False
        return (wraps or not self.wraps) and _surely(self.operands, arguments.operands)

    def may_fit(self, arguments: Arguments, *, with_unsure: bool = False) -> bool:
        """`with_unsure` lets a word that is only known when it runs be any option."""
        return all(
            (arguments.unsure and (with_unsure or "?" in wanted.names))
            or any(wanted.fits(option, if_unknown=True) for option in arguments.given(*wanted.names))
            for wanted in self.options
        ) and _possibly(self.operands, arguments.operands, with_unsure)


@cache
def forms(text: str) -> list[Form]:
    """Forms are parted by commas. A line may end after a bar."""
    return [_form(each.split()) for each in re.sub(r"\|\s+", "|", text).split(",") if each.strip()]


def _form(words: list[str]) -> Form:
    options = []
    for word in (word for word in words if word.startswith("-")):
        names, _, values = word.partition("=")
        options.append(
            _Wanted(names.rstrip("!").split("|"), values.split("|") if values else [], names[-1] == "!")
        )
    operands = [word.split("|") for word in words if not word.startswith("-") and word != "..."]
    return Form(operands, options, "..." in words)


def _turns_off(option: Option) -> bool:
    return option.value is not None and option.value.text.lower() != "true"


def _is_one_of(text: str, globs: Sequence[str]) -> bool:
    return any(fnmatchcase(text, glob) for glob in globs)


def _surely(wanted: Sequence[list[str]], operands: Sequence[Operand]) -> bool:
    if not wanted or wanted[0] == ["$"]:
        return not wanted or not operands
    if wanted[0] == ["**"]:
        plain = next(
            (index for index, each in enumerate(operands) if each.doubtful or not each.word.known), None
        )
        return any(_surely(wanted[1:], operands[skip:]) for skip in range(len(operands[:plain]) + 1))
    if not operands or operands[0].doubtful:
        return False
    word = operands[0].word
    is_one_word = word.known or (
        wanted[0] == ["*"] and not word.splits and not re.search(r"[*?\[]", word.text)
    )
    return is_one_word and _is_one_of(word.text, wanted[0]) and _surely(wanted[1:], operands[1:])


def _possibly(wanted: Sequence[list[str]], operands: Sequence[Operand], with_unsure: bool) -> bool:
    if not wanted or wanted[0] == ["$"]:
        return not wanted or all(each.doubtful for each in operands)
    anywhere = wanted[0] == ["**"]
    if anywhere and not (wanted := wanted[1:]):
        return True
    for index, (word, doubtful) in enumerate(operands):
        could_be = word.may_be_anything and (with_unsure or not (anywhere or doubtful))
        if (could_be or _is_one_of(word.text, wanted[0])) and _possibly(
            wanted[1:], operands[index + 1 :], with_unsure
        ):
            return True
        if not (doubtful or anywhere):
            break
    return False
