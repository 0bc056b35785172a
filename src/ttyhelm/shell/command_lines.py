"""A command as the lines that the shell reads from the terminal, past its line editor.

Each of the user's lines is typed as it is, so a site's audit and filter see it as they would a person's.
What a terminal would act on or cut goes in a following line that starts with `__wt+`, for `printf %b`.
The shell runs nothing unless the number of lines and their size are what the wrapper announced.
"""

import re
from typing import NamedTuple

from ttyhelm.api.advice import step
from ttyhelm.api.errors import Denied
from ttyhelm.charsets import encode_exactly
from ttyhelm.plain import plain

OVER = " __wt_over"  # starts the last line, which is harmless at a prompt too
FENCE = f"{OVER} <<"
LINE_BYTES = 900  # macOS takes 1,024 bytes in a line, and so does ash's editor

_MORE = "__wt+"
_FENCED_LINES = re.compile(rb".{1,940}\r|[^\r]*\r", re.DOTALL)  # with a fence, as much as macOS holds
# Control keys, bytes that are no text, ssh's escape character, and what the reader would take for our own.
_UNTYPEABLE = re.compile(r"[\x00-\x08\x0a-\x1f\x7f-\x9f\udc80-\udcff]|^~(?!/)|_(?=_wt[+]|_wt_over)")
_ESCAPED = re.compile(rf"\\|{_UNTYPEABLE.pattern}")
_ESCAPED_PIECE = re.compile(r"(?:\\0...|.){1,170}")
_SAID_LINES = 8


class CommandLines(NamedTuple):
    """The lines to type, and the encoding in which the shell gets them."""

    lines: list[str]
    encoding: str = "utf-8"
    command: str = ""

    @classmethod
    def of(cls, command: str, encoding: str = "utf-8") -> "CommandLines":
        encode_exactly(command, encoding)
        lines = command.rstrip("\n").split("\n")
        return cls([piece for line in lines for piece in _pieces(line, encoding)], encoding, command)

    def typed(self, serial: int = 0, *, fenced_run: str = "") -> bytes:
        """The last line names the run, so that one which an earlier reader left behind ends nothing.

        A fence is a line that our reader skips. At any shell's prompt it makes the rest a here-document, and
        prints the wrapper's refusal. It comes first and then every 1,000 bytes, as a relay may die anywhere.
        """
        keys = "\r".join([*self.lines, f"{OVER} {serial}", ""]).encode()
        if not fenced_run:
            return keys
        fence = f"{FENCE}\\{OVER}\\ {serial};echo $?.{fenced_run} #\r".encode()
        return fence + fence.join(_FENCED_LINES.findall(keys))

    @property
    def size(self) -> str:
        """`LINES.BYTES`, without the line ends."""
        return f"{len(self.lines)}.{len(''.join(self.lines).encode(self.encoding))}"

    def refusal(self, output: bytes, what: str = "the command") -> Denied:
        """The error for lines that did not all arrive. All output but their echo is the site's words."""
        echoes = {line.strip() for line in self.lines} | {""}
        shown = (
            re.sub(rf"\^[CEU]|{OVER.strip()} (\d+|<<.*)", "", line).strip()
            for line in plain(output).split("\n")
        )
        if said := [line for line in shown if line not in echoes][:_SAID_LINES]:
            return Denied(
                f"the site refused {what}, so nothing ran: {' '.join(said)}", "ask whoever runs the site"
            )
        cause = f"{what} was dropped or changed on its way to the shell, so nothing ran"
        return Denied(cause, "a filter of the site's may forbid it; look with " + step("snapshot"))


def octal(data: bytes) -> str:
    """The bytes as escapes for `printf %b`."""
    return "".join(f"\\0{byte:03o}" for byte in data)


def _pieces(line: str, encoding: str) -> list[str]:
    head = line[: LINE_BYTES if line.isascii() else LINE_BYTES // 4]
    if found := _UNTYPEABLE.search(line, 0, len(head) + len(OVER)):
        head = head[: found.start()]
    if head == line:
        return [line]
    rest = _ESCAPED.sub(lambda each: octal(each[0].encode(encoding, "surrogateescape")), line[len(head) :])
    if encoding != "utf-8":  # `printf` would take a character's second byte for the start of an escape
        rest = "".join(octal(data) if b"\\" in (data := each.encode(encoding))[1:] else each for each in rest)
    return [head, *(_MORE + piece for piece in _ESCAPED_PIECE.findall(rest))]
