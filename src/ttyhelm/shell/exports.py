"""What a command line shows of its use of the shell's variables, and its effect on them."""

import re

from ttyhelm.policy.catalog import find_program

_QUOTED = re.compile(r"""\\.|'[^']*'|"(?>(?:\\.|[^"\\])*)"|\$\([^()]*\)|\$\{[^{}]*\}|`[^`]*`""", re.DOTALL)
_QUOTE = re.compile(r"""[\\'"]""")
_REDIRECTION = re.compile(r"(?<!\d)\d*+[<>]++&?[ \t]*[^\s;&|()`]*")
_SEPARATOR = re.compile(r"[;&|\n()`]")
_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)\+?=")
_KEYWORDS = ("if", "then", "elif", "else", "while", "until", "do", "{", "!", "time")
_PREFIXES = ("command", "builtin", "noglob")
_RUN_UNSEEN_CODE = ("eval", "source", ".")
_SYNTAX = ("for", "case", "done", "fi", "esac", "}", "[", "[[")
_EXPORTING = ("export", "declare", "typeset", "unset", "conda", "module", "deactivate", *_RUN_UNSEEN_CODE)
_READ_CHARACTERS = 16 * 1024
_NAME = re.compile(r"\b[A-Za-z_]\w*", re.ASCII)
_VARIABLE = re.compile(r"\$[#=^~]?([A-Za-z_]\w*)", re.ASCII)
# As in ${list[i]} and $((n + 1)).
_WITH_BARE_NAMES = re.compile(r"\$\{[^}]{0,200}|\(\((?>(?:[^()]|\([^()]*+\)){0,200})")
_IMPLIED = {"OLDPWD": re.compile(r"\bcd +-(?![\w-])|~-"), "__wt_newest_job": re.compile(r"\$!|\$\{!\}")}
_EVER_CHANGING = re.compile(r"_|S?RANDOM|SECONDS|LINENO|EPOCH\w+|BASHPID|BASH_\w+|HISTCMD|PIPESTATUS|__w\w*")
_FUNCTION_NAME = re.compile(r"[A-Za-z_][\w.:-]{0,40}", re.ASCII)
_NAMES_CHARACTERS = 800  # they are typed on one line, and ash takes 1,024
_INDIRECT = re.compile(r"\$\{(?:!\w++(?!\[[@*]\])|\([@\w]{0,20}[Pe])")
UNKNOWN_NAMES = "__wt_unknown"  # stands for those that the line does not show, or that are too many
UNLISTED = "x"  # ends a stamp from `context.sh` if the shell finds that the line reaches such names


def may_export(line: str) -> bool:
    """Whether it may change what the shell itself gives to later programs."""
    return len(line) > _READ_CHARACTERS or any(map(_acts_on_shell, _simple_commands(line)))


def may_call_function(line: str) -> bool:
    """Whether it runs a name that is no known program. A function or an alias could export anything."""
    return not all("/" in name or find_program(name) for name in _programs(_simple_commands(line)))


def names_used(line: str) -> set[str]:
    """For `context.sh`: its variables, and as `f:NAME` its programs, which may be functions or aliases."""
    if len(line) > _READ_CHARACTERS:
        return {UNKNOWN_NAMES}
    names = set(_VARIABLE.findall(line))
    names.update(name for inner in _WITH_BARE_NAMES.findall(line) for name in _NAME.findall(inner))
    names = {name for name in names if not _EVER_CHANGING.fullmatch(name)}
    names.update(name for name, use in _IMPLIED.items() if use.search(line))
    programs = _programs(_simple_commands(line))
    has_computed_program = any(name.startswith("$") and "/" not in name for name in programs)
    programs |= _programs(_split(_QUOTE.sub("", line)))  # quotes may hold a $(...)
    names.update(f"f:{name}" for name in programs if _FUNCTION_NAME.fullmatch(name))
    if has_computed_program or programs.intersection(_RUN_UNSEEN_CODE) or _INDIRECT.search(line):
        names.add(UNKNOWN_NAMES)
    return names if len(" ".join(names)) <= _NAMES_CHARACTERS else {UNKNOWN_NAMES}


def given_to_programs(line: str) -> set[str]:
    """The variables that it sets for one program alone, as in `NAME=x make` and `env NAME=x make`."""
    commands = (words for words in _simple_commands(line) if not _acts_on_shell(words))
    return {found[1] for words in commands for found in map(_ASSIGNMENT.match, words[:-1]) if found}


def _simple_commands(line: str) -> list[list[str]]:
    """The words of each, with a `$` in place of what is quoted or expanded."""
    return _split(_QUOTED.sub("$", line[:_READ_CHARACTERS]))


def _split(text: str) -> list[list[str]]:
    commands = (each.split() for each in _SEPARATOR.split(_REDIRECTION.sub(" ", text)))
    return list(filter(None, ([word for word in words if word not in _KEYWORDS] for words in commands)))


def _acts_on_shell(words: list[str]) -> bool:
    return _program(words) in (None, *_EXPORTING)


def _programs(commands: list[list[str]]) -> set[str]:
    return {name for name in map(_program, commands) if name and name not in _SYNTAX}


def _program(words: list[str]) -> str | None:
    rest = (word for word in words if word not in _PREFIXES and not word.startswith("-"))
    return next((word for word in rest if not _ASSIGNMENT.match(word)), None)
