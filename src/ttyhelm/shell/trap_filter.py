"""Drops the text of our traps. Under `set -v` bash prints it before any of it could turn that off."""

import re

_TRAP = re.compile(
    rb'\{ \(?__wt_\w+ "\$[?_]"[ "$\w:)&]*; \} (?:19>&1 )?2>/dev/null'
    rb" >&(?:2|\$\(\(__wt_.*?, 2\)\))(?:; |\r?\n)"
)
_LONGEST = 400
_UNFINISHED = re.compile(rb"\{ \(?__wt_[^\n]*\Z")


class TrapFilter:
    """A filter for output that comes in pieces: a terminal often passes a line's end on by itself."""

    def __init__(self) -> None:
        self._held = b""

    def feed(self, output: bytes) -> bytes:
        output = self.release() + output
        # A search for one byte is many times faster than one for several, and most output has no brace.
        if b"{" not in output or b"__wt_" not in output:
            return output
        output = _TRAP.sub(b"", output)
        if found := _UNFINISHED.search(output, max(0, len(output) - _LONGEST)):
            self._held = found[0]
        return output.removesuffix(self._held)

    def release(self) -> bytes:
        """What was held back as the start of a trap."""
        held, self._held = self._held, b""
        return held
