"""What a command line shows of its use of the shell's variables, and its effect on them."""

import re

from ttyhelm.policy.catalog import find_program

_QUOTED = re.compile(r"""\\.|'[^']*'|"(?>(?:\\.|[^"\\])*)"|\$\([^()]*\)""", re.DOTALL)
_SEPARATOR = re.compile(r"[;&|\n()]")
_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)\+?=")
_KEYWORDS = ("if", "then", "elif", "else", "while", "until", "do", "{", "!", "time")
_SYNTAX = ("for", "case", "done", "fi", "esac", "}", "[", "[[")
_EXPORTING = ("export", "declare", "typeset", "unset", "source", ".", "eval", "conda", "module", "deactivate")
_READ_CHARACTERS = 16 * 1024
_NAME = re.compile(r"\b[A-Za-z_]\w*", re.ASCII)
_VARIABLE = re.compile(r"\$[#=^~]?([A-Za-z_]\w*)", re.ASCII)
# As in ${list[i]} and $((n + 1)).
_WITH_BARE_NAMES = re.compile(r"\$\{[^}]{0,200}|\(\((?>(?:[^()]|\([^()]*+\)){0,200})")
_IMPLIED = {"OLDPWD": re.compile(r"\bcd +-(?![\w-])|~-"), "__wt_newest_job": re.compile(r"\$!|\$\{!\}")}
_EVER_CHANGING = re.compile(r"_|S?RANDOM|SECONDS|LINENO|EPOCH\w+|BASHPID|BASH_\w+|HISTCMD|PIPESTATUS|__w\w*")
_NAMES_CHARACTERS = 800  # they are typed on one line, and ash takes 1,024
_INDIRECT = re.compile(r"\$\{(?:!\w++(?!\[[@*]\])|\([@\w]{0,20}[Pe])")
# Unlike `_simple_commands`, this looks into quotes, which may hold a $(...). It gives `$` for an expansion.
_COMMAND_WORD = re.compile(
    rf"(?:^|[;&|\n()`{{!]|\b(?:{'|'.join(filter(str.isalpha, _KEYWORDS))}|command|builtin|noglob)\s"
    r"""|(?<![\w-])\w++\+?=(?>(?:"[^"]{0,200}+"|'[^']{0,200}+'|\S){0,200})\s)"""
    r"""(?=[ \t]*+[\\"']?(\$|\.(?=[ \t])|[A-Za-z_][\w.:+-]*+(?![=/])))""",
    re.ASCII,
)
_RUN_UNSEEN_CODE = {"eval", "source", ".", "$"}
UNKNOWN_NAMES = "__wt_unknown"  # stands for those that the line does not show, or that are too many
UNLISTED = "x"  # ends a stamp from `context.sh` if the shell finds that the line reaches such names


def may_export(line: str) -> bool:
    """Whether it may change what the shell itself gives to later programs."""
    return len(line) > _READ_CHARACTERS or any(map(_acts_on_shell, _simple_commands(line)))


def may_call_function(line: str) -> bool:
    """Whether it runs a name that is no known program. A function or an alias could export anything."""
    names = filter(None, dict.fromkeys(map(_program, _simple_commands(line))))
    # A number is the 1 of 2>&1.
    return not all("/" in name or name.isdigit() or name in _SYNTAX or find_program(name) for name in names)


def names_used(line: str) -> set[str]:
    """For `context.sh`: its variables, and as `f:NAME` its programs, which may be functions or aliases."""
    if len(line) > _READ_CHARACTERS:
        return {UNKNOWN_NAMES}
    names = set(_VARIABLE.findall(line))
    names.update(name for inner in _WITH_BARE_NAMES.findall(line) for name in _NAME.findall(inner))
    names = {name for name in names if not _EVER_CHANGING.fullmatch(name)}
    names.update(name for name, use in _IMPLIED.items() if use.search(line))
    programs = set(_COMMAND_WORD.findall(line)).difference(_KEYWORDS, _SYNTAX)
    names.update(f"f:{name}" for name in programs - _RUN_UNSEEN_CODE)
    if programs & _RUN_UNSEEN_CODE or _INDIRECT.search(line):
        names.add(UNKNOWN_NAMES)
    return names if len(" ".join(names)) <= _NAMES_CHARACTERS else {UNKNOWN_NAMES}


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
