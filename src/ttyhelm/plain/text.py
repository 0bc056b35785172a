"""Renders a stream of output as plain text."""

import re
from itertools import groupby

from ttyhelm.plain.sequences import EDITS, SequenceFilter
from ttyhelm.plain.window import LINE_LIMIT, Window

_UNKNOWN_ROWS = 100
_FED_LINES = r"\v((?:[^\r\n\x08\x1b]*\v)?)"  # a line feed with no CR, and the unedited lines that end in one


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
        for index, part in enumerate(_split_at_line_feeds(text)):
            if index % 2:
                self.window.feed_lines(part.replace("\v", "\n"))
            else:
                self._add_text(part)
        return self.window.take_settled()

    def _add_text(self, text: str) -> None:
        window, start, last = self.window, 0, text.rfind("\n") + 1
        while start < last and not (start and window.only_scrolls):
            end = text.index("\n", start)
            self._add_line(text[start:end])
            start = end + 1
        if start < last:
            self._add_lines(text[start:last])
        self._add(text[last:])

    def _add_lines(self, text: str) -> None:
        # grep and gcc erase to the end of the line after each colour, where there is nothing to erase.
        unerased = text.replace("\x1b[K", "") if "\x1b" in text else text
        if not _moves_cursor(unerased):
            return self.window.add_lines(unerased)
        lines = zip(text[:-1].split("\n"), unerased[:-1].split("\n"), strict=True)
        for moves, group in groupby(lines, key=lambda line: _moves_cursor(line[1])):
            for line, bare in group:
                if moves or not self.window.only_scrolls:
                    self._add_line(line)
                else:
                    self.window.add_lines("\n".join([bare, *(bare for _, bare in group), ""]))
        return None

    def _add_line(self, text: str) -> None:
        self._add(text.rstrip("\r"))
        self.window.newline()

    def _add(self, text: str) -> None:
        if not _moves_cursor(text):
            return self.window.write(text)
        for index, part in enumerate(re.split(EDITS, text)):
            if index % 2:
                self.window.edit(part)
            elif part:
                self.window.write(part)
        return None


def _split_at_line_feeds(text: str) -> list[str]:
    """Every other part is what `_FED_LINES` captures."""
    if "\v" not in text:
        return [text]
    if "\n" in text or _moves_cursor(text):
        return re.split(_FED_LINES, text)
    first, last = text.index("\v"), text.rindex("\v")  # a flood is too much for the pattern
    return [text[:first], text[first + 1 : last + 1], text[last + 1 :]]


def _moves_cursor(text: str) -> bool:
    return "\r" in text or "\x1b" in text or "\b" in text
