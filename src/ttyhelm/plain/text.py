"""Renders a stream of output as plain text."""

import re
from itertools import groupby

from ttyhelm.plain.sequences import EDITS, SequenceFilter
from ttyhelm.plain.window import LINE_LIMIT, Window

_UNKNOWN_ROWS = 100
_LINE = r"[^\n\v]*[\n\v]"


def plain(data: bytes, encoding: str = "utf-8") -> str:
    """The text of a whole piece of output."""
    text = PlainText(rows=_UNKNOWN_ROWS, encoding=encoding)
    return text.feed(data) + text.flush()


class PlainText:
    """Renders a stream, with the same result however it is split. Lines are never wrapped.

    It takes the bytes as the terminal got them, where an ordinary line ends in CRLF.
    `cols` and `rows` are the terminal's size, which says where a move lands. With no `rows`, nothing is
    taken back: a line is given once the cursor leaves it, on either screen, as a search for text needs.
    """

    def __init__(self, cols: int | None = None, rows: int = 0, encoding: str = "utf-8") -> None:
        self.filter = SequenceFilter(encoding, keep_alt_screen=not rows)
        self.window = Window(cols or LINE_LIMIT, rows)
        self._cols = cols

    def resize(self, cols: int, rows: int) -> None:
        self._cols = cols
        self.window.resize(cols, rows)

    def feed(self, data: bytes) -> str:
        """Takes more output, and returns the text that can no longer change."""
        return self._render(self.filter.feed(data))

    @property
    def pending(self) -> str:
        """The text that may yet change, as it now reads."""
        return "".join(self.window.text())

    def may_have_hidden_text(self, *, ended: bool) -> bool:
        """Whether text was swallowed or misplaced. Output that has `ended` must have closed all it opened."""
        return self.window.modes.is_unfollowed or self.filter.may_have_swallowed_text(ended=ended)

    def flush(self) -> str:
        """Returns and forgets the pending text, along with any half of a character or sequence."""
        text = self._render(self.filter.feed(b"", final=True)) + self.pending
        self.window = Window(self._cols or LINE_LIMIT, self.window.height, self.window.modes)
        return text

    def _render(self, text: str) -> str:
        if not self.window.height:
            text = text.replace("\v", "\n")
        window, start, last = self.window, 0, max(text.rfind("\n"), text.rfind("\v")) + 1
        for line in re.compile(_LINE).finditer(text, 0, last):
            self._add_line(line[0])
            start = line.end()
            if window.only_scrolls:
                break
        if start < last:
            self._add_lines(text[start:last])
        self._add(text[last:])
        return window.take_settled()

    def _add_lines(self, text: str) -> None:
        # grep and gcc erase to the end of the line after each colour, where there is nothing to erase.
        unerased = text.replace("\x1b[K", "") if "\x1b" in text else text
        if not _moves_cursor(unerased):
            return self.window.add_lines(unerased)
        lines = zip(re.findall(_LINE, text), re.findall(_LINE, unerased), strict=True)
        for moves, group in groupby(lines, key=lambda line: _moves_cursor(line[1])):
            for line, bare in group:
                if moves or not self.window.only_scrolls:
                    self._add_line(line)
                else:
                    self.window.add_lines("".join([bare, *(bare for _, bare in group)]))
        return None

    def _add_line(self, line: str) -> None:
        text, end = line[:-1], line[-1]
        self._add(text.rstrip("\r") if end == "\n" else text)
        self.window.end_line(end)

    def _add(self, text: str) -> None:
        if not _moves_cursor(text):
            return self.window.write(text)
        for index, part in enumerate(re.split(EDITS, text)):
            if index % 2:
                self.window.edit(part)
            elif part:
                self.window.write(part)
        return None


def _moves_cursor(text: str) -> bool:
    return "\r" in text or "\x1b" in text or "\b" in text
