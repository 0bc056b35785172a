"""A command's stdin, stdout, stderr and status, kept apart and exact on a terminal that carries only text.

The far side sends frames, `<KIND NUMBER : BASE64>`: `o` and `e` are numbered pieces of stdout and stderr,
each ending with an empty one; `r` is ready, `a` has taken a batch of input, `b` found one damaged, and `x`
is the status. Anything between frames, such as a broadcast message, is noise.

A command that is given the terminal has no frames: its output lies between a cue, and a cue with a key and
the status.
"""

import binascii
import re
from typing import NamedTuple

from ttyhelm.api.errors import Unreachable
from ttyhelm.charsets import read_bytewise
from ttyhelm.shell.command_lines import CommandLines
from ttyhelm.shell.framing import one_line_script, quoted

CUE = b"\x1e"  # before and after the far side reads the command's lines; no echo holds one
END_OF_INPUT = b".\x04"  # no whole line, which a question at the terminal could take for its answer
_LINE = 1000  # macOS takes 1,024 bytes in a line
_FRAME = re.compile(rb"<([oerabx])(\d+):([A-Za-z0-9+/=]*)>")
_UNFINISHED_FRAME = re.compile(rb"<(?:[oerabx]\d*(?::[A-Za-z0-9+/=]*)?)?\Z")
_NOISE_BYTES = 512
_NEEDLESS_SPACE = re.compile(r"(?<=[;|)]) |(?<=&&) | (?=[|]|&&)")


class Frame(NamedTuple):
    """One numbered piece of what a piped command sends back."""

    kind: str
    number: int
    data: bytes


def piping_script() -> str:
    return _NEEDLESS_SPACE.sub("", one_line_script("pipe"))


def terminal_script(key: str) -> str:
    return f"k={key}; {one_line_script('pipe_terminal')}"


def end_of_keys(key: str) -> bytes:
    """What tells the far side that no more keys will come. At a prompt it would do nothing."""
    return f"\n : {key}\n".encode()


def lines_for(command: str, script: str, encoding: str = "utf-8") -> CommandLines:
    """What the far side reads at its first cue: the script that carries the streams, and the command."""
    own = CommandLines.of(command, encoding)
    return own._replace(lines=["__wt+" + script, *own.lines])


def command_line(command: str, lines: CommandLines) -> str:
    """The line that runs a piped command. As with ssh, the user's own shell runs it."""
    if wide := next((each for each in set(command) if read_bytewise(each, lines.encoding)), None):
        # That shell may be another than the session's, and find a `|` within the character.
        complaint = f"$0 does not read {lines.encoding}, so the command did not run"
        command = f"(c='{wide}'; [ ${{#c}} = 1 ]) || {{ echo \"{complaint}\" >&2; exit 255; }}\n{command}"
    return f"sh -c '{one_line_script('pipe_loader')}' \"${{SHELL:-sh}}\" {quoted(command)} {lines.size}"


def batch(data: bytes) -> bytes:
    """Some of the command's input, as it is typed: its length, lines of base64, and Ctrl-D."""
    text = binascii.b2a_base64(data, newline=False)
    lines = b"\n".join(text[start : start + _LINE] for start in range(0, len(text), _LINE))
    return b"+%d\n%b\n\x04" % (len(lines), lines)


def damaged() -> Unreachable:
    return Unreachable("data was lost or damaged in the terminal", "the command may have run in part")


class FrameReader:
    """A parser that picks a piped command's frames out of the terminal's output, and counts the noise."""

    def __init__(self) -> None:
        self._unread = b""
        self._expected = {"o": 0, "e": 0}
        self.noise = b""  # the last of it
        self.noise_size = 0  # of all of it

    def feed(self, data: bytes) -> list[Frame]:
        data, frames, position = self._unread + data, [], 0
        for found in _FRAME.finditer(data):
            self._add_noise(data[position : found.start()])
            position = found.end()
            frames.append(self._checked(found[1].decode(), int(found[2]), found[3]))
        unfinished = _UNFINISHED_FRAME.search(data, position)
        cut = unfinished.start() if unfinished else len(data)
        self._add_noise(data[position:cut])
        self._unread = data[cut:]
        return frames

    def _add_noise(self, data: bytes) -> None:
        self.noise = (self.noise + data)[-_NOISE_BYTES:]
        self.noise_size += len(data)

    def _checked(self, kind: str, number: int, text: bytes) -> Frame:
        if kind == "b" or self._expected.get(kind, number) != number:
            raise damaged()
        if kind in self._expected:
            self._expected[kind] += 1
        try:
            return Frame(kind, number, binascii.a2b_base64(text, strict_mode=True))
        except binascii.Error:
            raise damaged() from None


class TerminalReader:
    """A parser that tells the output of a command on the terminal from the mark that ends it."""

    def __init__(self, key: str) -> None:
        self._mark = CUE + key.encode()
        self._unread = b""
        self.status: int | None = None

    def feed(self, data: bytes) -> bytes:
        data = self._unread + data
        if (cut := data.find(self._mark)) >= 0:
            if len(digits := data[cut + len(self._mark) :][:3]) == 3:
                if not digits.isdigit():
                    raise damaged()
                self.status = int(digits)
        elif (cut := data.rfind(CUE)) < 0 or not self._mark.startswith(data[cut:]):
            cut = len(data)
        self._unread = data[cut:]
        return data[:cut]
