"""The framing for bastions that audit or filter command lines: the command unchanged, then an end marker."""

import re

from ttyhelm.api.errors import BadRequest, TooLarge
from ttyhelm.modes import PASTE_OFF
from ttyhelm.shell.sequels import LITERAL

SHELL = "v"  # with no helpers, shells cannot be told apart
SURE_LINE_BYTES = 900  # ash cuts a longer line without a word
_MAX_LINE_BYTES = 4000

_HISTORY_EXPANSION = re.compile(r"""^\^|(?<![$\[{\\])![^\s=("]""")
_UNFIT = {
    r"""['"\\]""": "an unclosed quote or a trailing backslash",
    r"(^|[\s;&|(])#": "a comment",
    r"(?<!<)<<(?!<)": "a here-document",
    r"(\|&?|&&|[<>(])\s*$": "an unfinished last part",
}
_HINT = 'rewrite it as one plain line, or use framing = "exact"'


def line(token: str, run: str, command: str) -> bytes:
    """The line to type, less its Enter. Refuses what the shell would change, or would swallow the marker."""
    command = command.rstrip("\n")
    bare = LITERAL.sub("x", command)
    unfit = [what for pattern, what in _UNFIT.items() if re.search(pattern, bare)]
    if not command.isprintable():
        unfit.insert(0, "several lines, a tab or a control character")
    if expands_history(command):
        unfit.append("a ! or ^ that the shell would expand from its history")
    if unfit:
        raise BadRequest(f"verbatim framing cannot type a command with {unfit[0]}", _HINT)
    separator = " " if bare.rstrip().endswith((";", "&")) or not bare.strip() else "; "
    separator = " " * command.endswith("!") + separator  # `!;` would be taken from the history
    typed = f"{command}{separator}{_report(token, f'end;{run}')}".encode()
    if len(typed) > _MAX_LINE_BYTES:
        raise TooLarge(f"verbatim framing types at most {_MAX_LINE_BYTES} bytes", _HINT)
    return typed


def expands_history(command: str) -> bool:
    return bool(
        _HISTORY_EXPANSION.search(LITERAL.sub(lambda text: text[0] if text[0][0] == '"' else "x", command))
    )


def ask_status(token: str, serial: int) -> bytes:
    """The line that asks for the status of one that the shell has abandoned, marker and all."""
    return _report(token, f"abandoned;x{SHELL}.{serial}").encode() + b"\r"


def _report(token: str, fields: str) -> str:
    return rf"printf '\033]7770;{token};{fields};%s\007' $?"


class Echo:
    """A search for the end of a line's echo, for want of a start marker.

    Line editors strew an echo with escapes and redraws, so the line's end is sought letter by letter.
    """

    def __init__(self, token: str, *, paste_mode: bool) -> None:
        self._unseen = f"{token};%s\\007'$?".encode()
        self._awaited = [b"\n", PASTE_OFF] if paste_mode else [b"\n"]
        self._recent = b""

    @property
    def whole(self) -> bool:
        return not self._unseen

    def feed(self, data: bytes) -> bytes | None:
        """What follows the echo in `data`, or None if the echo goes on."""
        for index, byte in enumerate(data):
            if self._unseen:
                self._unseen = self._unseen.removeprefix(bytes([byte]))
            elif not self._awaited:  # readline follows its paste switch with a CR
                return data[index + (byte == ord("\r")) :]
            else:
                self._recent = self._recent[-len(PASTE_OFF) :] + bytes([byte])
                self._awaited = [each for each in self._awaited if not self._recent.endswith(each)]
                if not self._awaited and byte == ord("\n"):
                    return data[index + 1 :]
        return None
