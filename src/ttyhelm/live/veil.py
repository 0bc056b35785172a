"""Hides a half-typed secret from the recording when its program ends and the shell's line editor gets it.

An editor may draw its line in pieces and in colours, where no search would find the secret. But it starts
with the first character, right after the prompt. If that does not come, the program has read the secret.
"""

import re
from collections.abc import Callable

from ttyhelm.plain.sequences import star_out, unfinished_sequence
from ttyhelm.shell.input_line import CTRL_C
from ttyhelm.shell.prompts import SHELL_SIGNS
from ttyhelm.terminal.keys import is_report

ANSWERS = re.compile(rb"[\r\n\x03\x04\x1a]")  # Enter, and the keys with which one gives up

_SIGN = "|".join(map(re.escape, SHELL_SIGNS + ">"))  # as a class, they would match by the byte
# A prompt's sign, or zsh turning bracketed paste on, and then only sequences.
_LINE_START = re.compile(rf"(?:(?:{_SIGN}) |\x1b\[\?2004h)(?:\x1b(?:\[[ -?]*[@-~]|[=78]))*".encode())
_LOOK_BACK = 256


class Veil:
    """A filter that stars out all text, from where the shell begins to draw a secret until the next input."""

    def __init__(self, has_ended: Callable[[], bool]) -> None:
        self.has_ended = has_ended  # the program that asked for the secret
        self._starts: set[bytes] = set()
        self._recent = b""
        self._is_drawn = self._is_line_cancelled = self.is_lifted = False

    def expect(self, secret: bytes) -> None:
        """Takes the secret, or a part of it, before that is typed."""
        self._starts |= {secret.lstrip()[:1]} - {b""}

    def saw_keys(self, keys: bytes) -> None:
        if not self.has_ended():
            self.is_lifted |= bool(ANSWERS.search(keys))
        elif keys == CTRL_C.encode() and self._is_drawn:  # an editor may draw the line again as it leaves it
            self._is_line_cancelled = True
        elif not (self._is_line_cancelled or is_report(keys)):
            self.is_lifted = True

    def feed(self, output: bytes) -> bytes:
        if self.is_lifted or not self.has_ended():
            return output
        if self._is_drawn:
            return self._starred(output)
        seen = self._recent + output
        for found in _LINE_START.finditer(seen):
            if (start := found.end() - len(self._recent)) >= 0 and output[start : start + 1] in self._starts:
                self._is_drawn, self._recent = True, b""
                return output[:start] + self._starred(output[start:])
        self._recent = seen[-_LOOK_BACK:]
        return output

    def _starred(self, output: bytes) -> bytes:
        line, newline, rest = output.partition(b"\n") if self._is_line_cancelled else (output, b"", b"")
        self.is_lifted = bool(newline)
        shown, self._recent = self._recent, unfinished_sequence(self._recent + line)
        return star_out(shown + line)[len(shown) :] + newline + rest
