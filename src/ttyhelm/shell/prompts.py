"""The one table of prompts: what the text left of the cursor says that a program is asking for."""

import re
from functools import lru_cache
from typing import Literal, NamedTuple

PromptKind = Literal["confirmation", "repl", "shell", "pager", "password", "login", "question"]


class Prompt(NamedTuple):
    """A row of the table. `continuation` is a known program's prompt for a statement's further lines."""

    kind: PromptKind
    pattern: str
    continuation: str = ""


SHELL_SIGNS = "$#%❯»λ›"  # that end a prompt. So may `>`, but also a REPL's or a menu's
_NO_PROGRESS = r"^(?!\W*\w+ing\b|.*\d\s?%\s*$).*"  # "Compiling main.c: " and "45% " ask nothing

# The first row that matches decides.
PROMPTS = (
    Prompt("confirmation", r"(?i:[\[(]\s*\[?y(?:es)?\]?\s*(?:/|or|,)\s*\[?no?\b.*[\])]\W*$)"),
    Prompt("repl", r"\((?:cuda-|roc)?gdb\) $", r"^ *>$"),
    Prompt("repl", r"\(lldb\) $", r"^> $"),
    Prompt("repl", r"(?:\(Pdb\+*\)|ipdb>) $", r"^(?:\.\.\.|\(com\)) +$"),
    Prompt("repl", r">>> $", r"^\.\.\. +$"),  # Python
    Prompt("repl", r"sqlite> $", r"^ *(?:\.\.\.|\(x\d+\.*|['\"]\s+\.\.\.)> $"),
    Prompt("repl", r"^[\w.-]+=[*!?]?[#>] $", r"^[\w.-]+[-('\"$*][*!?]?[#>] $"),  # psql
    Prompt("repl", r"^> $", r"^(?:\.\.\.+|\|) $"),  # node
    Prompt("repl", r"^(?:>>>|In \[\d+\]:|\(dlv\)|irb\(.*[>*]|(?:mysql|s?ftp|telnet|debug|MariaDB .*)>)\s?$"),
    Prompt("repl", r"^[\w.-]+:\d+> ?$"),  # redis-cli
    Prompt("repl", r"^PS [/A-Z].*> ?$"),  # PowerShell
    Prompt("repl", r"^(?:[bd]?quote|heredoc|pipe|cmdand|cmdor|for|while|if|then|else|case|function)> $"),
    Prompt("question", r"^\?# $"),  # zsh's `select`
    Prompt("shell", rf"(?i:{_NO_PROGRESS}[{SHELL_SIGNS}>]\s?$)|^➜ .* $"),
    Prompt("pager", r"(?i:--- ?Type <return>|--Type <\w+> for more|--\s?More\s?--)|^\(END\)\s*$|^:$"),
    Prompt(
        "password",
        r"(?i:(?:pass(?:word|phrase|code)|\bpin\b|\botp\b|token|secret|密码|口令"
        r"|(?:verification|security|access|auth\w*|one.time|[2m]fa|sms) code).*[:：]\s*$)",
    ),
    Prompt("login", r"(?i:(?:\bcode\b.*|login|user ?name|option \(\d-\d\)|fingerprint): ?$)"),
    Prompt("question", rf"(?i:(?:press|hit) .*(?:key|enter|return)|{_NO_PROGRESS}\w[^\w\s]*[:：] ?$)"),
    Prompt("question", r"[?？]\s*$"),
)
QUESTIONS: frozenset[PromptKind | None] = frozenset(
    ("confirmation", "pager", "password", "login", "question")
)

# Menus and routers end their prompts with `>` or a bare `#` too, so these need more than the sign.
_PLAINLY_SHELL = re.compile(rf"[{SHELL_SIGNS}] $|^➜ .* $|[@~/].*(?:> |[$#%>])$")
_CHOICES = re.compile(r"(?<=\w )[\[(]\w[\w.-]*(?:/[\w.-]+)+[\])]")  # the slashes of [dev/prod] are no path's
_PHRASE = re.compile(r"[A-Z][a-z]+(?: [A-Za-z']+| [\[(][\w ./|-]*[\])])+ ")
_MENU = re.compile(r"(?i)^[^@~/]*\b(?:opt|option|select|selection|choice|choose|menu|enter|host\])\W")
_MAY_BE_PROMPT = re.compile(rf"(?i:{_NO_PROGRESS}[^\w\s.,…]\s?$)")
_CHOOSING = re.compile(r"^\s*[?◆] +\S|(?i:use (?:the )?arrow.keys|enter to (?:select|confirm|submit))")
_WATCHING = re.compile(r"(?i)(?:waiting|watching) for (?:file )?changes|press \w+ to \w+")
_CHOICE_ROWS = 15

_COMPILED = [(row.kind, re.compile("|".join(filter(None, row[1:])))) for row in PROMPTS]
_LONGEST = 1000  # no terminal is wider, and the patterns are slow on a longer text


def prompt_kind(line: str) -> PromptKind | None:
    """What a line asks for, if the cursor stands at its end."""
    return _kind(line[-_LONGEST:])


def is_prompt(line: str) -> bool:
    """Whether it is a shell's, a debugger's or a REPL's."""
    return prompt_kind(line) in ("shell", "repl")


def is_plainly_shell(line: str) -> bool:
    """Whether the line is a shell's prompt by its looks alone."""
    bare = _CHOICES.sub("", line[-_LONGEST:])
    return prompt_kind(line) == "shell" and bool(_PLAINLY_SHELL.search(bare)) and not is_menu(line)


def is_phrase(line: str) -> bool:
    """Whether it is plain words, perhaps with a default in brackets, and has no prompt's sign."""
    return bool(_PHRASE.fullmatch(line[-_LONGEST:]))


def is_menu(line: str) -> bool:
    return bool(_MENU.search(line[-_LONGEST:]))


def is_choosing(last_rows: list[str]) -> bool:
    """Whether they show a list to choose from, as prompt libraries draw it. The cursor may be anywhere."""
    return any(map(_CHOOSING.search, last_rows[-_CHOICE_ROWS:]))


def is_watching(last_rows: list[str]) -> bool:
    """Whether they end as a watcher's do when it has finished a round."""
    return any(map(_WATCHING.search, last_rows[-2:]))


def may_be_prompt(line: str) -> bool:
    """Whether it ends in a sign, as prompts do and reports of progress do not."""
    return bool(_MAY_BE_PROMPT.search(line[-_LONGEST:]))


def known_prompt(line: str) -> str | None:
    """A pattern for all the prompts of the program that shows this one."""
    rows = (row for row in PROMPTS if row.continuation and re.search(row.pattern, line))
    return next((f"{row.pattern}|{row.continuation}" for row in rows), None)


def learn_prompt(line: str) -> str:
    """A pattern for the prompt of an unknown program. Numbers in a prompt tend to count up."""
    return "^" + re.sub(r"\d+", r"\\d+", re.escape(line)) + "$"


@lru_cache
def _kind(line: str) -> PromptKind | None:
    return next((kind for kind, pattern in _COMPILED if pattern.search(line)), None)
