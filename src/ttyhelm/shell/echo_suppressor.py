"""Keeps the echo of what we typed off the screen, and says what to show in its place.

A background job may print at any point of that echo, even inside a word. So the echo is found piece by piece
and cut out, and all else is shown.
"""

import re
from collections import Counter
from os.path import commonprefix

_HELD_BYTES = 64 * 1024  # besides the echo
_SOUGHT_BYTES = 4096
_COMPARED_LINES = 5000
_TELLING_BYTES = 12  # so much of our text is no chance likeness
_MAX_SHOWN_CHARACTERS = 4000

_MODE = rb"\x1b\[\?[\d;]+[hl]|\x1b[=>]"
_TITLE = rb"\x1b[\]kP_][^\a\x1b]*(?:\a|\x1b\\)?"
_BLANK = rb"%b|\x1b\[[0-?]*[ -/]*[@-~]|\x1b[ -/]*[0-~]|[\0-\t\v- \x7f]" % _TITLE
_MODE_CHANGE = re.compile(_MODE)
_BELL_OR_TITLE = re.compile(rb"\a|%b" % _TITLE)
_UNSEEN = re.compile(rb"%b|\n" % _BLANK)
_TEXT = re.compile(rb"%b|([^\0- \x7f]+)" % _BLANK)
_STRETCH = re.compile(rb"[^\r\n\x08]+?(?:[\r\n\x08]|\x1b\[\d*[A-D]|\Z)")  # between two moves of the cursor
_REDRAW = re.compile(rb"^.*(?:\x08|\x1b\[\d*[B-D])(?:.*(?:%b))?" % _MODE)
_OVERWRITTEN = re.compile(rb"^(?:(?!\x1b\[\d*[A-D]).)*\r(?!\r*\n)")  # zsh does that at the margin
_UP = re.compile(rb"\x1b\[(\d*)A|\x1bM")
# A shell's complaint about one of our lines, and the wrapper's refusal.
_ABOUT_OURS = re.compile(rb"__wt(?:\b|_over|_hello|_last)|__w[cx]\b|\d\.s[0-9a-f]+\.\d+$|^ *\^[~^]*$")
# Under `set -x` or `set -v` the shell prints our own code, in any form.
_TRACE = re.compile(rb"__wc=(?:'' )?\r\n|__wt_(?:mode|key)=[a-z]|\n(?:\{ )?__wt_flags=")
_OUR_NAME = re.compile(rb"_w[clxy]\b|__wt")
_QUOTING = re.compile(rb"\\+(?:004[17]|n)|[\W_]")
_ZSH_PATTERN = re.compile(rb" \(.*\*.*\)$")  # it follows the value, in the trace of a `case`
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


class EchoSuppressor:
    """A buffer for what the terminal prints between one of our own lines and the marker that answers it."""

    def __init__(self, line: bytes) -> None:
        self._line = line
        self._read_lines = b""
        self._read_from: int | None = None  # where in `_held` their echo can start
        self._held = bytearray()
        self._was_traced = False
        self.has_flooded = False
        self.tail = b""

    def expect_lines(self, keys: bytes) -> None:
        """Takes the lines that the shell reads past its line editor, as they are typed."""
        self._read_lines, self._read_from = keys.replace(b"\r", b"\r\n"), len(self._held)

    def absorb(self, data: bytes) -> bytes:
        """Holds some output back. In a flood it gives all back, to be shown as it came."""
        self._held += data
        self.tail = (self.tail + data)[-64:]
        if len(self._held) < _HELD_BYTES + 2 * len(self._read_lines):
            return b""
        self._was_traced, self.has_flooded = self._is_traced, True
        flood, self._read_from = self.as_it_came(), self._read_from and 0
        self._held.clear()
        if self._was_traced:
            return b"".join(row + b"\r\n" for row in _without_trace(self._read_lines, _rows(flood)))
        return flood

    @property
    def saw_crlf(self) -> bool:
        """Whether the terminal turned the last LF into CRLF. One is printed just before a start marker."""
        return (self._held or self.tail).rpartition(b"\n")[0][-1:] in (b"", b"\r")

    def take_output(self) -> bytes:
        """Gives up what came after the echo, for a command whose start marker was lost.

        The end of the echo may have been lost with it, and is then made good.
        """
        start, echo = self._read_from or 0, self._read_lines
        since = self.as_it_came()[start:]
        before, last_line, output = since.partition(b"".join(echo.splitlines(keepends=True)[-1:]) or b"\n")
        if not last_line:
            output = since[len(commonprefix([since, echo])) :]  # noqa: RUF071
        self._held[start:] = before + last_line if last_line else echo
        return output.lstrip(b" ")  # the shell prints blanks to flush the echo

    def as_it_came(self) -> bytes:
        return bytes(self._held)

    def as_command(self, command: str) -> bytes:
        """What a person would have seen had they typed the plain command."""
        shown = command.rstrip("\n")
        if len(shown) > _MAX_SHOWN_CHARACTERS:
            shown = shown[:_MAX_SHOWN_CHARACTERS] + "…"
        shown = _CONTROL.sub(lambda control: repr(control[0])[1:-1], shown).replace("\n", "\r\n")
        return self._round(shown.encode(errors="replace") + b"\r\n")

    def as_nothing(self) -> bytes:
        """Clears the prompt's line, for the next prompt to take."""
        return self._round(b"\r\x1b[K")

    @property
    def _is_traced(self) -> bool:
        return self._was_traced or bool(_TRACE.search(self._held))

    def _round(self, ours: bytes) -> bytes:
        """`ours` in place of the echo, between what came before it and what others have printed since."""
        held = self.as_it_came()
        at_prompt = held[: self._read_from]
        before, others = _without_echo(self._line, at_prompt)
        others += _without_lines(self._read_lines, held[len(at_prompt) :])
        others = _without_trace(self._read_lines, others) if others and self._is_traced else others
        # A line editor switches bracketed paste and the keypad off as it takes a line.
        last_of_each = dict.fromkeys(reversed(_MODE_CHANGE.findall(held)))
        before = _BELL_OR_TITLE.sub(b"", _less_false_start(self._line, before))
        above = [row for row in before.splitlines(keepends=True) if not _ABOUT_OURS.search(_seen(row))]
        below = [row + b"\r\n" for row in others if not _ABOUT_OURS.search(row)]
        return b"".join([*above, *reversed(last_of_each), ours, *below])


def _without_echo(typed: bytes, output: bytes) -> tuple[bytes, list[bytes]]:
    """What came before a line's echo, such as the end of the prompt, and the rows of others after that."""
    text = _seen(typed)
    if _seen(output) == text:
        return output[: max(output.find(typed[:2]), 0)], []
    # Typed before the line editor was up, it is echoed by the terminal, and again after the prompt.
    early, echo, late = output.partition(typed + b"\n")
    if echo and not _UP.search(late) and _spans_of(text, late):
        output = early + late
    if len(text) < _TELLING_BYTES // 2 or not (echoes := _echoes_of(text, output)):
        return b"", [row for row in _rows(output) if not _is_part_of(text, _seen(row))]
    others, end = [], echoes[0][0][0]
    for spans in echoes:
        for index, (start, next_end) in enumerate(spans):
            gap, end = output[end:start], next_end
            others += _rows(_less_redraws(gap if index else gap[: gap.rfind(b"\n") + 1]))  # less the prompt
    before = output[: echoes[0][0][0]].removesuffix(b" " * typed.startswith(b" "))
    return before, others + _rows(_less_redraws(output[end:]))


def _less_false_start(typed: bytes, before: bytes) -> bytes:
    """To tell of a job, zsh leaves a line half drawn, and then begins it again."""
    if (start := before.rfind(typed[:4])) < 0 or b"\n" not in before[start:]:
        return before
    return before[:start] + before[start + len(commonprefix([before[start:], typed])) :]  # noqa: RUF071


def _without_lines(echo: bytes, output: bytes) -> list[bytes]:
    """The rows of others, among the lines that the terminal itself echoes."""
    if output.startswith(echo):
        return _rows(output[len(echo) :])
    if echo.count(b"\n") > _COMPARED_LINES:
        return []  # to go through them would hold the event loop
    if len(echo) > _SOUGHT_BYTES or not _spans_of(_seen(echo), output):  # then it goes by whole lines
        due, left = Counter(b"".join(line.split()) for line in echo.split(b"\n")), []
        for row in output.split(b"\n"):
            if due[line := b"".join(row.split())]:
                due[line] -= 1
            else:
                left.append(row)
        echo, output = b"".join(due.elements()), b"\n".join(left)
    if len(echo) > _HELD_BYTES:
        return []  # the terminal has garbled so much of a huge command that nothing can be told apart
    before, others = _without_echo(echo, output)
    return _rows(before) + others


def _without_trace(typed: bytes, rows: list[bytes]) -> list[bytes]:
    """The rows of others, among those that `set -x` or `set -v` prints for our code.

    Each traced command begins as PS4 does. A value of several lines goes on with lines that we typed.
    """
    if len(typed) > _HELD_BYTES:
        return []  # to go through them would hold the event loop
    starts = Counter(_seen(row)[:1] for row in rows if _OUR_NAME.search(row))
    ps4 = b"".join(start for start, _ in starts.most_common(1))
    lines = [_QUOTING.sub(b"", line) for line in re.split(rb"\n|\\n", typed)]
    text, whole_lines = b"".join(lines), {b"", *lines}

    def is_ours(row: bytes) -> bool:
        if _OUR_NAME.search(row) or _seen(row)[:1] in (b"+", ps4):
            return True
        if row.endswith(b"'") and row.strip() in typed:  # the trace broke into the echo of a helper's line
            return True
        letters = _QUOTING.sub(b"", _ZSH_PATTERN.sub(b"", row))
        return letters in whole_lines or _is_part_of(text, letters)

    return [row for row in rows if not is_ours(row)]


def _echoes_of(text: bytes, output: bytes, offset: int = 0) -> list[list[tuple[int, int]]]:
    """The spans of each showing of a text. A line editor may draw it again, in colours."""
    if not (spans := _spans_of(text, output)):
        return []
    start, end = spans[0][0], spans[-1][1]
    found = [(first + offset, last + offset) for first, last in spans]
    return [*_echoes_of(text, output[:start], offset), found, *_echoes_of(text, output[end:], offset + end)]


def _spans_of(text: bytes, output: bytes) -> list[tuple[int, int]]:
    """Where the output last has all of a text, in pieces. Blanks do not count.

    A short piece counts only where the cursor has just been moved, as it is after another program's line.
    """
    spans: list[tuple[int, int, int]] = []  # each with where it ends in the text
    missing = len(text) if len(text) <= min(len(output), _SOUGHT_BYTES) else 0
    for stretch in reversed(list(_STRETCH.finditer(output)) if missing else []):
        offsets = [at for each in _TEXT.finditer(output, *stretch.span()) for at in range(*each.span(1))]
        seen = bytes(map(output.__getitem__, offsets))
        while missing and (end := _end_of_piece(text[:missing], seen)):
            size = len(commonprefix([seen[:end][::-1], text[:missing][::-1]]))  # noqa: RUF071
            start, text_end, missing = end - size, missing, missing - size
            # What was taken for the next piece was another's, if that piece stands right here.
            while spans and seen.startswith(text[text_end : spans[-1][2]], end):
                end, text_end = end + spans[-1][2] - text_end, spans.pop()[2]
            spans.append((offsets[start], offsets[end - 1] + 1, text_end))
            seen = seen[:start]
        if not missing:
            return [span[:2] for span in reversed(spans)]
    return []


def _end_of_piece(text: bytes, seen: bytes) -> int:
    """Where the end of the text stands in a stretch of output, or 0."""
    tail = text[-_TELLING_BYTES:]
    if (start := seen.rfind(tail)) >= 0:
        return start + len(tail)
    return next((size for size in range(len(tail), 0, -1) if seen.startswith(tail[-size:])), 0)


def _less_redraws(gap: bytes) -> bytes:
    """What follows a piece of echo, less what a line editor drew by moving the cursor."""
    rows, above = [], 0
    for row in _OVERWRITTEN.sub(b"", gap).split(b"\n"):
        above += sum(int(count or 1) for count in _UP.findall(row))
        rows.append(b"" if above else _REDRAW.sub(b"", row, count=1))
        above = max(above - 1, 0)
    return b"\n".join(rows)


def _rows(output: bytes) -> list[bytes]:
    """The rows, less the blank ones at each end: those come of our own Enter."""
    if not _seen(output):
        return []
    rows = [row.rstrip(b"\r") for row in _MODE_CHANGE.sub(b"", _BELL_OR_TITLE.sub(b"", output)).split(b"\n")]
    with_text = [index for index, row in enumerate(rows) if _seen(row)]
    return rows[with_text[0] : with_text[-1] + 1] if with_text else []


def _is_part_of(text: bytes, row: bytes) -> bool:
    return len(row) >= _TELLING_BYTES and (row[:_TELLING_BYTES] in text or row[-_TELLING_BYTES:] in text)


def _seen(output: bytes) -> bytes:
    return _UNSEEN.sub(b"", output)
