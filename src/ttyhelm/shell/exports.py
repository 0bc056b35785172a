"""What a command line shows of its effect on exported variables."""

import re

from ttyhelm.policy.catalog import find_program

_QUOTED = re.compile(r"""\\.|'[^']*'|"(?>(?:\\.|[^"\\])*)"|\$\([^()]*\)""", re.DOTALL)
_SEPARATOR = re.compile(r"[;&|\n()]")
_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)\+?=")
_KEYWORDS = ("if", "then", "elif", "else", "while", "until", "do", "{", "!", "time")
_SYNTAX = ("for", "case", "done", "fi", "esac", "}", "[", "[[")
_EXPORTING = ("export", "declare", "typeset", "unset", "source", ".", "eval", "conda", "module", "deactivate")
_READ_CHARACTERS = 16 * 1024


def may_export(line: str) -> bool:
    """Whether it may change what the shell itself gives to later programs."""
    return len(line) > _READ_CHARACTERS or any(map(_acts_on_shell, _simple_commands(line)))


def may_call_function(line: str) -> bool:
    """Whether it runs a name that is no known program. A function or an alias could export anything."""
    return any(
        name and not ("/" in name or name.isdigit() or name in _SYNTAX or find_program(name))  # 1, of 2>&1
        for name in map(_program, _simple_commands(line))
    )


def given_to_programs(line: str) -> set[str]:
    """The variables that it sets for one program alone, as in `NAME=x make` and `env NAME=x make`."""
    commands = (words for words in _simple_commands(line) if not _acts_on_shell(words))
    return {found[1] for words in commands for found in map(_ASSIGNMENT.match, words[:-1]) if found}


def _simple_commands(line: str) -> list[list[str]]:
    commands = (each.split() for each in _SEPARATOR.split(_QUOTED.sub("_", line[:_READ_CHARACTERS])))
    return list(filter(None, ([word for word in words if word not in _KEYWORDS] for words in commands)))


def _acts_on_shell(words: list[str]) -> bool:
    return _program(words) in (None, *_EXPORTING)


def _program(words: list[str]) -> str | None:
    return next((word for word in words if not _ASSIGNMENT.match(word)), None)
