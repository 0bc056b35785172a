"""The lines that we type into a shell. Each starts with a space, which keeps it out of the history."""

import hashlib
import re
from collections.abc import Collection
from functools import cache
from importlib.resources import files
from typing import Literal

# A job runs in a subshell, so that all of it can be killed. Input that is left unread is thrown away after
# a program that was driven, and after a command that had the raw stream and failed. The helpers in running
# shells know these words, so they cannot change.
Mode = Literal["job", "driven", "lent"]

DIALECTS = ("bash", "zsh", "sh")
KILL_LINE = b"\x05\x15"  # to the end of the line, then erase it all

# Ends a hello on a terminal that a killed program left raw, where Enter no longer ends a line.
END_RAW_HELLO = b";stty sane\n"

# ash silently cuts a line near 1,024 bytes, and a terminal in line mode near 4,096.
_PIECE_BYTES = 600
_SLICE = 64 * 1024  # a thread lets no other run during one call
_ESCAPED_PIECE = re.compile(r"(?:\\0...|\\.|[^\\]){1,%d}" % (_PIECE_BYTES // 5))  # noqa: UP031
_PLAIN = re.compile(r"[ -~]*")
_QUOTES = re.compile("'+")
_REFUSAL = re.compile(rb"\d(s[0-9a-f]+\.\d+)\r?\n")

# Only printable ASCII is typed: a line editor acts on the rest, or garbles it in the wrong locale.
_ESCAPES = {byte: f"\\0{byte:03o}" for byte in range(256) if not 32 <= byte < 127 or chr(byte) in "'!"}
_ESCAPES |= {ord("\\"): r"\\", ord("\n"): r"\n", ord("\t"): r"\t"}


def hello(token: str) -> bytes:
    """Asks which shell this is. fish cannot parse the first part, and so answers with no name."""
    probe = one_line_script("hello")
    answer = rf"""printf '\033]7770;{token};hello;%s\007' "$__wt_kind";: """
    return f" eval '{probe}' 2>/dev/null;{answer}\r".encode()


def leave_fish(token: str) -> bytes:
    """The line that replaces fish with bash or sh.

    The marker says that fish has stopped reading, so that what we type next reaches its successor.
    """
    return (
        rf" printf '\033]7770;{token};hello;\007'; command -q bash; and exec bash; or exec sh".encode()
        + b"\r"
    )


def install(token: str, shell: str, dialect: str, *, in_reach: bool = False) -> bytes:
    """Defines the helpers, and gives the shell its id. One `in_reach` of signals needs fewer traps."""
    program = "\n".join(
        [
            f"__wt_token={token} __wt_shell={shell} __wt_guarding={'' if in_reach else 'yes'}",
            script("common"),
            script(dialect),
            "__wt_hook",
            '__wt_mark "ready;$__wt_shell;$$;$(id -un 2>/dev/null);$(uname -n 2>/dev/null)"',
        ]
    )
    return f' __wc=$(printf %b {_escaped_words(program)});eval "$__wc"\r'.encode()


def command_words(command: str) -> str:
    """A command as the arguments of our helper. For one of megabytes, that takes a while."""
    if (
        len(command) < _PIECE_BYTES
        and _PLAIN.fullmatch(command)
        and len(words := quoted(command)) <= _PIECE_BYTES
    ):
        return words
    return f"'' {_escaped_words(command)}"


def wrap(run: str, command: str, mode: Mode | None = None, *, words: str | None = None) -> bytes:
    """Runs a command, if this is the shell that `run` (SHELL.NUMBER) names. Any other prints a refusal.

    `words` are its `command_words`, if the caller has them ready.
    """
    words = words or command_words(command)
    setting = f" __wt_next={mode};" if mode else ""
    return f'{setting} __wt {run} {words}||echo "$?"{run};eval "$__wx"\r'.encode()


def context_key(variables: Collection[str]) -> str:
    """Names the part of a shell's state that `ask_context` looks at."""
    return "k" + hashlib.sha256(" ".join(sorted(variables)).encode()).hexdigest()[:8]


def ask_context(variables: Collection[str], stamp: str) -> bytes:
    """Asks for the real directory, and for a stamp that changes with it, the environment or the variables.

    The shell does the comparing, so that no value, which may be a secret, passes through the terminal.
    """
    settings = f"__wt_key={context_key(variables)} __wt_stamp={stamp} __wt_names='{' '.join(variables)}'"
    words = _escaped_words(f"{settings}\n{script('context')}")
    return f' __wt_status=$?;eval "$(command printf %b {words})"\r'.encode()


def is_refusal(output: bytes, run: str) -> bool:
    """Whether the output shows that another shell refused the run.

    Looks for a status next to the run's id, which the echo of the typed line never has.
    """
    return run.encode() in _REFUSAL.findall(output)


def quoted(text: str) -> str:
    # A run of quotes is escaped as one: zsh's RC_QUOTES gives '' a meaning of its own.
    return "'" + _QUOTES.sub(lambda quotes: "'" + r"\'" * len(quotes[0]) + "'", text) + "'"


def _escaped_words(text: str) -> str:
    """Arguments for `printf %b`, each on a short line of its own."""
    raw = text.encode(errors="surrogateescape").decode("latin-1")
    escaped = "".join(raw[at : at + _SLICE].translate(_ESCAPES) for at in range(0, len(raw), _SLICE))
    lines = [""]
    for piece in (found[0] for found in _ESCAPED_PIECE.finditer(escaped)):
        if len(lines[-1]) + len(piece) > _PIECE_BYTES:
            lines.append("")
        lines[-1] += piece
    return " \\\r".join(f"'{line}'" for line in lines)


def one_line_script(name: str, package: str = __package__) -> str:
    return script(name, package).replace("\n", " ")


@cache
def script(name: str, package: str = __package__) -> str:
    """Reads a script from a package's `scripts`, less the comments and indentation, which need no typing."""
    lines = files(package).joinpath("scripts", f"{name}.sh").read_text().splitlines()
    return "\n".join(line for line in map(str.strip, lines) if line and not line.startswith("#"))
