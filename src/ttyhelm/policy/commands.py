"""A command as far as it can be known before it runs."""

import re
import shlex
from collections.abc import Iterable
from posixpath import basename, dirname
from typing import NamedTuple

WRITE = ">"  # a redirection into a file counts as this program, with the file as its argument
READ = "<"  # one from a file as this one
ASSIGN = "="  # and setting a variable as this one, with the variable's name
SHELLS = {"ash", "bash", "csh", "dash", "fish", "ksh", "mksh", "sh", "tcsh", "zsh"}

# These are taken at their names: an address, a number or a user is no option. Setting one to an option asks.
PLAIN_NAME = re.compile(r"HOME|USER|UID|(?i:(\w+_)?(url|uri|dsn|pids?))")
PLAIN_EXPANSION = re.compile(
    rf"\$([$!]|({PLAIN_NAME.pattern})\b|\{{({PLAIN_NAME.pattern})\}}"
    r"|\((whoami|hostname|uname -r|(pgrep|pidof)(?!.* -(\w*[ald]|-))[^;&|()`\n]*)\))"
)
_OPEN_START = re.compile(r"[`*?\[{<$-]")
_SYSTEM_DIRECTORIES = {
    "", "/bin", "/sbin", "/usr/bin", "/usr/sbin", "/usr/local/bin", "/usr/local/sbin", "/usr/local/cuda/bin",
    "/opt/homebrew/bin", "/opt/rocm/bin", "/snap/bin",
}  # fmt: skip


class Word(NamedTuple):
    """One word of a command."""

    text: str  # unquoted; an expansion stays as it was written
    known: bool = True  # the shell will not expand it
    splits: bool = False  # it holds an unquoted substitution, which may become several words

    @property
    def may_be_anything(self) -> bool:
        """An option, above all."""
        is_open = not self.known and _OPEN_START.match(self.text) and not PLAIN_EXPANSION.match(self.text)
        return self.splits or bool(is_open)


HERE = Word(".")  # the directory in which the line starts
ELSEWHERE = Word("$PWD", known=False)
IN_CONTAINER = Word("$WORKDIR", known=False)


class Command(NamedTuple):
    """A program with its arguments, and what the rest of the line says of its surroundings."""

    words: tuple[Word, ...]
    piped_into: bool = False  # its stdin is not the terminal
    wraps: bool = False  # it runs another, whose words are left out of these
    directories: tuple[Word, ...] = (HERE,)  # where it may run: a `cd` can fail
    given: str | None = None  # the text on its stdin, or the value that is assigned, if the line spells it
    is_filtered: bool = False  # of its output, only a part that names no credentials is shown
    listers: tuple["Command", ...] = ()  # those of its line that may give it the names of files

    @classmethod
    def of(cls, argv: Iterable[str]) -> "Command":
        return cls(tuple(map(Word, argv)))

    @property
    def program(self) -> str:
        return basename(self.words[0].text)

    @property
    def is_system_program(self) -> bool:
        """`./ls` is not ls."""
        return dirname(self.words[0].text) in _SYSTEM_DIRECTORIES

    @property
    def args(self) -> tuple[Word, ...]:
        return self.words[1:]

    def __str__(self) -> str:
        first, *rest = (shlex.quote(word.text) if word.known else word.text for word in self.words)
        name = self.words[0].text
        return " ".join([name if name in (WRITE, READ, ASSIGN) else first, *rest])


class Unknowable(NamedTuple):
    """Something will run, and what it is cannot be told."""

    why: str
