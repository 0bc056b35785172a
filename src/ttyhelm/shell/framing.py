"""The lines that we type at a shell's prompt. Each starts with a space, which keeps it out of the history.

A line editor's plug-ins pair brackets and quotes, and may hold Enter back if more input follows. So each of
these is one short line with no bracket and no quote. All else is typed once the shell has answered `reading`,
and the shell reads it from the terminal itself.

A backslash in a command's name keeps the user's alias out. It stands before a letter that fish has no escape
for.
"""

import hashlib
import re
from collections.abc import Collection
from functools import cache
from importlib.resources import files
from typing import Literal

from ttyhelm.shell import locales
from ttyhelm.shell.command_lines import LINE_BYTES, OVER, CommandLines, octal
from ttyhelm.shell.line_mode import STTY_WORDS

# A job runs in a subshell, so that all of it can be killed. Input that is left unread is thrown away after
# a program that was driven, and after a command that had the raw stream and failed.
Mode = Literal["run", "job", "driven", "lent"]

DIALECTS = ("bash", "zsh", "sh")
KILL_LINE = b"\x05\x15"  # to the end of the line, then erase it all

_QUOTES = re.compile("'+")
_REFUSAL = re.compile(rb"\d\.(s[0-9a-f]+\.\d+)\r?\n")
_SCRIPT_ESCAPES = str.maketrans({"'": r"\0047", "!": r"\0041", "\\": r"\\", "\n": r"\n"})
_SCRIPT_PIECE = re.compile(rf"(?:.{{1,{LINE_BYTES - 100}}}(?<=[ n])|.{{1,{LINE_BYTES - 100}}})")
_WIDE_CHARACTER = "中"  # no other multibyte encoding reads its UTF-8 as one character, or as three


def hello(token: str, shell: str, *, keep_status: bool = False) -> bytes:
    """Has a POSIX shell read the `helpers`. fish and csh fail at the assignment, and answer `hello;other`.

    Neither has a `$?`, so `keep_status` is only for a shell that we know.
    """
    reading, other = _mark(token, f"reading;{shell}.0"), _mark(token, "hello;other")
    modes = r"icrnl icanon erase \^\? kill \^U"  # an erase key such as `#` would cut into the helpers
    line = rf"\stty {modes};eval __wc=&&{reading}&&rea\d -r __wc||{other};eval $__wc;: __wt_hello"
    return _own_line(line, keep_status)


def ask_locale(token: str, *, keep_status: bool) -> bytes:
    """Has any shell answer `locale;fit` if it splits UTF-8 as we do. It needs no helpers."""
    return _own_line(f"{_mark(token, f'locale;{locales.PROBE_FORMAT}')} {locales.PROBE_WORDS}", keep_status)


def leave_shell(token: str) -> bytes:
    """The line that replaces fish, csh or ksh with bash or sh."""
    return (
        rf" {_mark(token, 'hello;left')};exec sh -c command\ -v\ bash\&\&exec\ bash\|\|exec\ sh".encode()
        + b"\r"
    )


def helpers(
    token: str, shell: str, replacing: str = "", *, in_reach: bool = False, own: int | None = None
) -> CommandLines:
    """The lines that define the helpers and give the shell its id. It must be the one they are `replacing`.

    Each line is a statement, so that none does harm if a site's filter breaks the reading off. A shell that
    is `in_reach` of our signals needs fewer traps, and one whose pid is the session's `own` no `stty`.
    """
    lines = [rf'while IFS= \read -r __wl && [ "$__wl" != "{OVER} 0" ]; do eval "$__wl"; done']
    for name, text in _programs().items():
        for index, piece in enumerate(_SCRIPT_PIECE.findall(text)):
            lines.append(f" __wt_{name}={f'$__wt_{name}' * bool(index)}'{piece}'")
    sizes = " ".join(f"{each}.{len(_programs()['common'] + _programs()[each])}" for each in DIALECTS)
    lines.append(" " + one_line_script("hello"))
    settings = f"__wt_new={shell} __wt_old={replacing} __wt_guarding={'' if in_reach else 'yes'}"
    lines.append(f" __wt_token={token} {settings} __wt_own={own or ''} __wt_sizes='{sizes}'")
    return CommandLines([*lines, " " + one_line_script("load")])


@cache
def helpers_version() -> str:
    """A shell outlives an upgrade of ours, and is then given the new helpers."""
    return hashlib.sha256(repr(_programs()).encode()).hexdigest()[:8]


def wrapper(run: str, command: CommandLines, mode: Mode = "run", *, distrust_modes: bool = False) -> bytes:
    """Has the shell that `run` (SHELL.NUMBER) names read a command and run it. Any other prints a refusal."""
    text, size = "".join(command.lines), command.size
    if is_read_bare(command, distrust_modes=distrust_modes):
        size = size.removeprefix("1.")
    check = _locale_check(text + command.command, command.encoding)
    options = f" {mode}{check}" if check or mode != "run" else ""  # a line editor is slow to take each key
    return f" __wt {run} {size}{options}||echo $?.{run};eval $__wx\r".encode()


def is_read_bare(command: CommandLines, *, distrust_modes: bool) -> bool:
    """Whether the shell reads it with no `stty` and no subshell."""
    return len(command.lines) == 1 and command.lines[0].isascii() and not distrust_modes


def ask_status(token: str, serial: int) -> bytes:
    """Asks a prompt that came with no marker whose it is, and for the last status."""
    return f" {_mark(token, f'abandoned;%s.{serial};%s')} x$__wt_shell $?\r".encode()


def context_key(variables: Collection[str]) -> str:
    """Names the part of a shell's state that `ask_context` looks at."""
    return "k" + hashlib.sha256(" ".join(sorted(variables)).encode()).hexdigest()[:8]


def ask_context(variables: Collection[str], stamp: str) -> bytes:
    """Asks for the real directory, and for a stamp that changes with it, the environment or the variables.

    The shell does the comparing, so that no value, which may be a secret, passes through the terminal.
    """
    return f" __wt_ask {' '.join([context_key(variables), stamp, *variables])};eval $__wx\r".encode()


def is_refusal(output: bytes, run: str) -> bool:
    """Whether the output shows that another shell refused the run.

    Looks for a status next to the run's id, which the echo of the typed line never has.
    """
    return run.encode() in _REFUSAL.findall(output)


def quoted(text: str) -> str:
    # A run of quotes is escaped as one: zsh's RC_QUOTES gives '' a meaning of its own.
    return "'" + _QUOTES.sub(lambda quotes: "'" + r"\'" * len(quotes[0]) + "'", text) + "'"


def one_line_script(name: str, package: str = __package__) -> str:
    return script(name, package).replace("\n", " ")


@cache
def script(name: str, package: str = __package__) -> str:
    """Reads a script from a package's `scripts`, less the comments and indentation, which need no typing."""
    lines = files(package).joinpath("scripts", f"{name}.sh").read_text().splitlines()
    return "\n".join(line for line in map(str.strip, lines) if line and not line.startswith("#"))


def _own_line(line: str, keep_status: bool) -> bytes:
    return (f" __wt_status=$?;{line};__wt_last&&:\r" if keep_status else f" {line}\r").encode()


def _mark(token: str, fields: str) -> str:
    return rf"\printf \\033\\1357770;{token};{fields}\\007".replace(";", r"\;")


def _locale_check(text: str, encoding: str) -> str:
    """A character, and a length besides 1 that the shell may find for it.

    A shell that splits the bytes otherwise than we do would swallow a `|` or a quote, or find one.
    """
    if text.isascii() and r"\02" not in text and r"\03" not in text:
        return ""
    if encoding == "utf-8":
        sample, length = _WIDE_CHARACTER.encode(), 3
    else:
        encoded = (each.encode(encoding, "surrogateescape") for each in set(text) if not each.isascii())
        sample, length = min(encoded, key=min, default=b"x"), 1
        length = length if min(sample) < 128 else len(sample)
    return f" {length} " + octal(sample).replace("\\", r"\\")


@cache
def _programs() -> dict[str, str]:
    """The helpers' text for `printf %b`: what all shells get, and what each dialect adds."""
    shared = "\n".join(map(script, ("common", "pagers", "wrapper"))).replace("@LINE_MODE@", STTY_WORDS)
    common = f"{shared}\n__wt_context={quoted(script('context'))}\n"
    return {
        name: text.translate(_SCRIPT_ESCAPES)
        for name, text in ({"common": common} | {each: script(each) for each in DIALECTS}).items()
    }
