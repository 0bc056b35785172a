"""Hides a half-typed secret from the recording when its program ends and the shell's line editor gets it.

An editor may draw its line in pieces and in colours, where no search would find the secret.
"""

import re

from ttyhelm.live.operations import Run
from ttyhelm.plain.sequences import star_out, unfinished_sequence
from ttyhelm.shell.input_line import CTRL_C

ANSWERS = re.compile(rb"[\r\n\x03\x04\x1a]")  # Enter, and the keys with which one gives up


class Veil:
    """A filter that stars out all text, the prompt too, from the end of a run until the next input."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._is_line_cancelled = False
        self._unfinished = b""  # a sequence that the last output ended in
        self.is_lifted = False

    def saw_keys(self, keys: bytes) -> None:
        if not self._run.finished:
            self.is_lifted |= bool(ANSWERS.search(keys))
        elif keys == CTRL_C.encode():  # an editor may draw the line once more as it leaves it
            self._is_line_cancelled = True
        elif not self._is_line_cancelled:
            self.is_lifted = True

    def feed(self, output: bytes) -> bytes:
        if self.is_lifted or not self._run.finished:
            return output
        line, newline, rest = output.partition(b"\n") if self._is_line_cancelled else (output, b"", b"")
        self.is_lifted = bool(newline)
        shown, self._unfinished = self._unfinished, unfinished_sequence(self._unfinished + line)
        return star_out(shown + line)[len(shown) :] + newline + rest
