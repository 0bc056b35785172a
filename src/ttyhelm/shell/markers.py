"""Finds the helpers' markers in a terminal's output.

A marker is `ESC ] 7770 ; TOKEN ; KIND ; FIELDS BEL`, which terminals ignore. The token is random for each
session, so output that only looks like a marker stays output. It has no newline: a shell would write it in
two parts, and a background job could print between them.
"""

import re
from typing import NamedTuple

OPENING = b"\x1b]7770;"
_MAX_BODY = 1200

_KINDS = (
    r"hello;\w*",  # why the shell has no helpers yet
    r"locale;\w*",  # whether it splits UTF-8 as we do
    r"reading;\w+\.\d+",  # run, whose lines the shell now reads from the terminal
    r"refused;\w+\.\d+;\w+",  # run, and why it was not started
    r"ready;\w+;\d+;[^;\a\x1b]*;[^;\a\x1b]*(?:;goes_on)?",  # shell, its pid, user, host; see Greeted
    r"start;\w+\.\d+(?:;\r?\n)?",  # run; a shell that 0.1.0 greeted adds a newline
    r"end;\w+\.\d+;\d+",  # run, status
    r"prompt;\w+;\d+(?:;\d+;\d+)?",  # shell, last status and, since 0.1.0, its last run and a count
    r"hooks;\w+;\d+;\d+;\d+",  # the same, before the user's prompt hooks; `prompt` follows them
    r"exit;\w+;\d+",  # shell, status
    r"detour(?:;\w+\.\d+)?",  # the run's output goes through a pipe, and may come after the end marker
    r"abandoned;x\w*\.\d+;\d+(?:;sure)?",  # run, and the status that a shell with no hooks was left with
    r"unguarded",  # the shell would go on with this command if its program were stopped
    r"context;\w+;[\w.]+;[^\a\x1b]*",  # which state, a stamp that changes with it, the real directory
    r"moved",  # from a shell that 0.1.0 greeted, and of no use
    r"line",  # the shell has taken a line and is about to run it
)
_BODY = re.compile(f"({'|'.join(_KINDS)})\a".encode())


class Marker(NamedTuple):
    """One message from our helpers in the shell."""

    kind: str
    fields: list[str]


class MarkerScanner:
    """A splitter of a stream into output and markers, with the same result however the stream was cut."""

    def __init__(self, token: str) -> None:
        self._opening = OPENING + f"{token};".encode()
        # After `stty olcuc`. Those two have names that cannot be put back, so the shell resets it first.
        self._capitals = re.compile(re.escape(self._opening.upper()) + rb"(?!READY|CONTEXT)([^a-z\a\x1b]+\a)")
        self.held = b""  # what may yet turn out to be a marker

    def feed(self, data: bytes) -> list[bytes | Marker]:
        if data and not self.held and b"\x1b" not in data:
            return [data]
        output, *candidates = self._capitals.sub(self._lowered, self.held + data).split(self._opening)
        pieces: list[bytes | Marker] = []
        for rest in candidates:
            if output:
                pieces.append(output)
            if body := _BODY.match(rest, 0, _MAX_BODY):
                kind, *fields = body[1].decode(errors="replace").split(";")
                pieces.append(Marker(kind, fields))
                output = rest[body.end() :]
            else:
                output = self._opening + rest
        self.held = output and self._unfinished_marker(output)
        if output := output.removesuffix(self.held):
            pieces.append(output)
        return pieces

    def as_output(self, marker: Marker) -> bytes:
        return self._opening + ";".join([marker.kind, *marker.fields]).encode() + b"\a"

    def _lowered(self, found: re.Match[bytes]) -> bytes:
        return found[0].lower() if _BODY.match(found[1].lower(), 0, _MAX_BODY) else found[0]

    def _unfinished_marker(self, output: bytes) -> bytes:
        _, escape, rest = output[1 - len(self._opening) - _MAX_BODY :].rpartition(b"\x1b")
        tail = escape + rest
        may_open = self._opening.startswith(tail[: len(self._opening)].lower())
        return tail if may_open and b"\a" not in tail else b""
