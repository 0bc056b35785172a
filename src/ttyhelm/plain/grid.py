"""Rows with a cursor in them: where a terminal puts text, and what an edit or a scroll does to them."""

from itertools import pairwise

from ttyhelm.plain.modes import Modes
from ttyhelm.plain.row import Row

MOVE_LIMIT = 4096
_OVERHANG_LIMIT = 1 << 14  # about as many cells as a row that does not wrap can have


class Grid:
    """Grows downwards as text wraps. After text that fills a row, `x` is `cols` until more text comes.

    A page is a grid whose first row is the screen's. Only there can a scroll region be placed.
    Where text does not wrap, a terminal cuts it off, but a row here keeps it as an overhang.
    Rows that are in doubt are never overwritten: they scroll off first.
    """

    def __init__(self, cols: int, modes: Modes, page_height: int = 0) -> None:
        self.cols = cols
        self.modes = modes
        self.page_height = page_height  # 0: it is no page
        self.rows = [Row(is_padding=bool(page_height))]
        self.x = self.y = 0
        self.saved: tuple[int, int] | None = None  # x and y: a place on the screen, which text scrolls past
        self._saved_in_doubt = False
        self._room_under_saved = 0  # rows that the screen is known to have there
        self._unsure_rows = 0  # how many of the last rows may lie past the screen's bottom
        self._frame_rows = 0  # the most rows under a saved place that a restore has doubted
        self.wrote_here = False  # since the cursor came to this row
        self.holds_status = False
        self.has_scrolled = False
        self.began_clear = False  # it holds all that is on the screen, even if it is no page
        self.scrolled_off: list[str] = []  # for the owner to take
        self._last_written = ""

    @property
    def row(self) -> Row:
        return self.rows[self.y]

    @property
    def is_page(self) -> bool:
        return bool(self.page_height)

    @property
    def region(self) -> range | None:
        return self.modes.region if self.page_height else None

    @property
    def is_stuck(self) -> bool:
        """Whether the cursor is in the last row and under the region, where a line feed does nothing."""
        return self.y + 1 == self.page_height and self.y not in (self.region or [self.y])

    def go_to(self, y: int) -> None:
        """Moves to that row, and adds rows as far as it."""
        self.rows += [Row() for _ in range(y + 1 - len(self.rows))]
        self.x, self.y, self.wrote_here = min(self.x, self.cols - 1), y, False

    def visit(self, y: int) -> None:
        """The same, for a move that the program asks for."""
        self.go_to(y)
        self.row.revisited = True

    def take_reach(self) -> int | None:
        """How many lines above the cursor's a visit has gone since this was last asked. None: no visit."""
        top = next((y for y, row in enumerate(self.rows) if row.revisited), None)
        for row in self.rows:
            row.revisited = False
        return None if top is None else sum(row.line().endswith("\n") for row in self.rows[top : self.y])

    def go_to_next_row(self) -> None:
        """Moves to the start of the row below, or makes one by scrolling the region."""
        if self.page_height and (region := self.region) and self.y == region[-1]:
            self.scroll_up(region, 1)
            self.go_to(self.y)
        else:
            self.go_to(self.y + 1)
            self._unsure_rows = min(self._unsure_rows, len(self.rows) - 1 - self.y)
        self.x = 0

    def pad(self, length: int) -> None:
        self.rows += [Row(is_padding=True) for _ in range(length - len(self.rows))]

    def prepend(self, rows: list[Row]) -> None:
        """Adds rows that were on the screen all along."""
        self.rows[:0] = rows
        self.y += len(rows)
        if self.saved:
            self.saved = self.saved[0], self.saved[1] + len(rows)

    def doubt(self, end: int | None = None) -> None:
        """Notes that the text so far, or that above row `end`, may not be where it seems to the cursor."""
        self._saved_in_doubt = True
        for row in self.rows[:end]:
            row.in_doubt = bool(row.cells)

    def save(self, *, is_known: bool) -> None:
        self.saved, self._saved_in_doubt = (self.x, self.y) if is_known else None, False
        self._room_under_saved = max(len(self.rows) - self._unsure_rows - 1 - self.y, 0)

    def doubt_saved_place(self) -> None:
        """Doubts the rows if the screen may have scrolled them past that place, to make room for more.

        A later frame that is no taller is taken to fit, or a display would leave all its frames.
        """
        if not self.saved:
            return
        under = len(self.rows) - 1 - self.saved[1]
        unsure = 0 if self.is_page or under <= self._frame_rows else max(under - self._room_under_saved, 0)
        if unsure > self._unsure_rows:
            self._saved_in_doubt, self._frame_rows = True, under
        if self._saved_in_doubt:
            self.doubt()
        self._saved_in_doubt, self._unsure_rows = False, unsure

    def doubt_overhang(self, width: int) -> None:
        """Doubts the rows if a terminal has wrapped text of that width, which overhangs here."""
        if width > self.cols and self.is_page and self.modes.wraps:
            self.doubt()

    def erase_rows(self, start: int, end: int) -> None:
        self._rescue(start, end)
        for row in self.rows[start:end]:
            row.erase(0)

    def clear(self) -> None:
        self.rows, self.has_scrolled, self.began_clear = [], False, True
        self.pad(self.y + 1)

    def take_rows(self, count: int) -> list[str]:
        """Removes the first rows, and returns their text. What is left is no page."""
        lines = [row.line() for row in self.rows[:count]]
        del self.rows[:count]
        self.y -= count
        self.page_height, self.began_clear, self._saved_in_doubt = 0, False, True
        return lines

    def scroll_under_cursor(self, count: int) -> None:
        """Moves the text up. Even if this is no page, its first rows may be the screen's, and leave."""
        self.row.is_padding |= not self.is_page and count > self.y
        self.scroll_up(self.region or range(self.page_height or len(self.rows)), count)

    def scroll_up(self, span: range, count: int) -> None:
        """Moves the text of those rows up. What leaves them is kept, wherever they start, as in tmux."""
        self.pad(span.stop)
        top, end = span.start, min(span.start + count, span.stop)
        # Rows that stay above the span must not come between the parts of a line.
        whole = end
        while top and whole < self.y and self.rows[whole - 1].wraps:
            whole += 1
        if self.rows[whole - 1].wraps:
            whole = end
        self.scrolled_off += [row.line() for row in self.rows[top:whole]]
        self.rows[top:whole] = [Row(is_padding=True) for _ in range(top, whole)]
        self.delete_rows(span, count)
        self.has_scrolled = True

    def delete_rows(self, span: range, count: int) -> None:
        """Drops the first of those rows, and moves the others up."""
        self.pad(span.stop)
        self._rescue(span.start, span.start + count)
        kept = self.rows[span.start : span.stop][count:]
        self._replace_rows(span, kept + [Row(is_padding=True) for _ in range(len(span) - len(kept))])

    def insert_rows(self, span: range, count: int) -> None:
        """Moves the text of those rows down. What leaves them is gone, as on any terminal."""
        self._rescue(max(span.start, span.stop - count), span.stop)
        known = len(self.rows)
        rows = [Row() for _ in range(min(count, len(span)))] + self.rows[span.start : span.stop]
        self._replace_rows(span, rows[: len(span)])
        while not self.is_page and len(self.rows) > known and not self.rows[-1].cells:
            self.rows.pop()  # the screen may have no room for it
        self._unsure_rows += 0 if self.is_page else max(len(self.rows) - known, 0)
        self.rows[min(span.stop, len(self.rows)) - 1].wraps = False

    def text(self) -> str:
        return "".join([*self.scrolled_off, *(row.line() for row in self.rows)])

    def split_text(self) -> tuple[str, str]:
        """The lines above the cursor's, and the rest."""
        (first, last), rows = self.line_span(), self.rows
        last = next((y for y in range(len(rows) - 1, last, -1) if rows[y].text().strip()), last)
        above = "".join([*self.scrolled_off, *(row.line() for row in rows[:first])])
        rest = "".join(row.line() for row in rows[first:last]) + rows[last].text()
        return above, rest + "\n" * (rows[last].ended and bool(rows[last].text().strip()))

    def line_span(self) -> tuple[int, int]:
        """The first and the last row of the cursor's line."""
        first = last = self.y
        while first and self.rows[first - 1].wraps:
            first -= 1
        while last + 1 < len(self.rows) and self.rows[last].wraps:
            last += 1
        return first, last

    def has_hollow_line(self) -> bool:
        """Whether erasing has left a line with more rows than its text would fill."""
        return any(
            row.wraps and (len(row.cells) + (below.cells[1:2] == [""]) < self.cols or not below.cells)
            for row, below in pairwise(self.rows)
        )

    def write(self, text: str) -> None:
        """Lays out text that has no control character but tabs."""
        self._last_written = text.rstrip("\t")[-1:] or self._last_written
        if text.isascii() and "\t" not in text:
            start = 0
            while start < len(text):
                end = start + (self.cols - self.x % self.cols)
                self._put(list(text[start:end]))
                start = end
            return
        from unicodedata import category, east_asian_width

        for character in text:
            if character == "\t":
                self._tab()
            elif category(character) in ("Mn", "Me", "Cf") and self.row.attach(self.x, character):
                continue
            else:
                self._put([character, ""] if east_asian_width(character) in "WF" else [character])

    def edit(self, code: str, number: int) -> None:
        """Acts on the CSI sequence with that last character and first parameter."""
        if self.row.in_doubt and code in "KXP@":
            self._rescue(self.y, self.y + 1)
        row, column, count = self.row, min(self.x, self.cols - 1), number or 1
        match code:
            case "I":
                self.x = min((column // 8 + count) * 8, self.cols - 1)
            case "Z":
                self.x = max((column + 7) // 8 - count, 0) * 8
            case "D":
                self.x = max(column - count, 0)
            case "C" | "a":
                self.x = min(column + count, self.cols - 1, max(len(row.cells), MOVE_LIMIT))
            case "G" | "`":
                self.x = min(count, self.cols) - 1
            case "K" if number == 1:
                row.erase(0, column + 1)
            case "K" if number <= 2:
                row.erase(0 if number else self.x)
                if self.y and not (row.cells or self.wrote_here):
                    self.rows[self.y - 1].wraps = False
            case "X":
                row.erase(column, column + count)
            case "P":
                row.replace(column, column + count, [])
            case "@" if column < len(row.cells):
                self._make_room(column, count)
            case "b":
                self.write(self._last_written * count)

    def move(self, code: str, count: int, height: int) -> None:
        """Acts on an edit that moves the cursor or the rows up or down, on a screen of that height."""
        region = self.region or range(height)
        if code in "LM" and self.y not in region:
            return
        match code:
            case "^" if self.y == region.start and (self.is_page or len(self.rows) >= height):
                self.insert_rows(region, 1)
            case "A" | "F" | "^":
                missing = min(count - self.y, height - len(self.rows))
                if missing > 0 and not self.is_page:
                    self.doubt()  # the top of the screen may have stopped the cursor
                    self.prepend([Row(is_padding=True) for _ in range(missing)])
                elif count > self.y and self._unsure_rows:
                    self.doubt()  # or it may not have
                self.visit(max(self.y - count, region.start if self.y >= region.start else 0))
            case "B" | "E" | "e":
                last = region[-1] if self.y < region.stop and code != "e" else height - 1
                y = min(self.y + count, last)
                if y >= len(self.rows) - self._unsure_rows and not self.is_page:
                    self.doubt()  # so may the bottom
                self.visit(y)
            case "L":
                self.insert_rows(range(self.y, region.stop), count)
            case "M":
                self.delete_rows(range(self.y, region.stop if self.is_page else len(self.rows)), count)
            case "T":
                self.insert_rows(region, count)
        if code in "EFLM":
            self.x = 0

    def _rescue(self, start: int, end: int) -> None:
        """Scrolls off all the rows in doubt, if one of them is among these, which are about to change."""
        if any(row.in_doubt for row in self.rows[start:end]):
            doubted = [y for y, row in enumerate(self.rows) if row.in_doubt]
            span = slice(doubted[0], doubted[-1] + 1)
            self.rows[doubted[-1]].wraps = False
            self.scrolled_off += [row.line() for row in self.rows[span]]
            self.rows[span] = [Row(is_padding=True) for _ in self.rows[span]]

    def _replace_rows(self, span: range, rows: list[Row]) -> None:
        self.rows[span.start : span.stop], self.wrote_here = rows, False
        if span.start:
            self.rows[span.start - 1].wraps = False

    def _put(self, cells: list[str]) -> None:
        end = self.x + len(cells)
        if self.rows[self.y].in_doubt and self.x < len(self.row.cells):
            self._rescue(self.y, self.y + 1)
        if end >= self.cols and self._overhangs() and self.x // self.cols <= _OVERHANG_LIMIT // self.cols:
            self.row.replace(end, len(self.row.cells), [])  # an older overhang is no part of this text
        elif self.x and end > self.cols:
            self.row.erase(self.x)  # a wide character leaves the last column empty
            self.row.wraps = True
            self.go_to_next_row()
            if self.row.in_doubt:
                self._rescue(self.y, self.y + 1)
        if self.modes.inserts and self.x < len(self.row.cells):
            self._make_room(self.x, len(cells))
        self.row.put(self.x, cells)
        self.x += len(cells)
        self.wrote_here = True

    def _overhangs(self) -> bool:
        """Whether text stays in the cursor's row. A status in the last row is not meant to scroll."""
        is_last_status = self.holds_status and self.y + 1 == self.page_height
        return not self.modes.wraps or is_last_status or self.is_stuck

    def _make_room(self, column: int, count: int) -> None:
        """Shifts the rest of the row to the right, and over the edge."""
        self.row.replace(column, column, [" "] * count)
        self.row.replace(self.cols, len(self.row.cells), [])

    def _tab(self) -> None:
        width = min(8 - self.x % 8, self.cols - 1 - self.x)  # a tab stops at the last column
        if self.x < len(self.row.cells):
            self.x += max(width, 0)
        elif width > 0 or not self.row.attach(self.x, "\t"):
            self._put(["\t"] + [""] * (width - 1))
