"""Keeps the echo of a line that we typed off the screen, and says what to show in its place."""

import re

_KEPT_BYTES = 8192
_MODE_CHANGE = re.compile(rb"\x1b\[\?[\d;]+[hl]|\x1b[=>]")
_WRAPPER = re.compile(rb" __wt s[0-9a-f]+\.")
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_MAX_SHOWN_CHARACTERS = 4000


class EchoSuppressor:
    """A buffer for what the terminal prints between one of our own lines and the marker that answers it."""

    def __init__(self) -> None:
        self._head = b""
        self.tail = b""

    def absorb(self, data: bytes) -> None:
        """Holds some output back. The middle of a long echo is dropped: it is only the command again."""
        recent = self.tail + data
        if len(recent) > _KEPT_BYTES and not self._head:
            self._head = recent[:_KEPT_BYTES]
        self.tail = recent[-_KEPT_BYTES:]

    @property
    def saw_crlf(self) -> bool:
        """Whether the terminal turned the last LF into CRLF. One is printed just before a start marker."""
        return self.tail.rpartition(b"\n")[0][-1:] in (b"", b"\r")

    def as_it_came(self) -> bytes:
        return self._head + self.tail

    def as_command(self, command: str) -> bytes:
        """What a person would have seen had they typed the plain command."""
        late_prompt, *found = _WRAPPER.split(self.as_it_came(), maxsplit=1)
        shown = command.rstrip("\n")
        if len(shown) > _MAX_SHOWN_CHARACTERS:
            shown = shown[:_MAX_SHOWN_CHARACTERS] + "…"
        shown = _CONTROL.sub(lambda control: repr(control[0])[1:-1], shown).replace("\n", "\r\n")
        before = late_prompt.replace(b"\a", b"") if found else b""
        return before + self._mode_changes() + shown.encode(errors="replace") + b"\r\n"

    def as_nothing(self) -> bytes:
        """Clears the prompt's line, for the next prompt to take."""
        return self._mode_changes() + b"\r\x1b[K"

    def _mode_changes(self) -> bytes:
        # A line editor switches bracketed paste and the keypad off as it takes a line.
        last_of_each = dict.fromkeys(reversed(_MODE_CHANGE.findall(self.as_it_came())))
        return b"".join(reversed(last_of_each))
