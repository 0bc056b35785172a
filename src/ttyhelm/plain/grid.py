"""Rows with a cursor in them: where a terminal puts text, and what an edit within one row does."""

from itertools import pairwise

from ttyhelm.plain.row import Row

MOVE_LIMIT = 4096


class Grid:
    """Grows downwards as text wraps. After text that fills a row, `x` is `cols` until more text comes."""

    def __init__(self, cols: int) -> None:
        self.cols = cols
        self.rows = [Row()]
        self.x = self.y = 0
        self.wrote_here = False  # since the cursor came to this row

    @property
    def row(self) -> Row:
        return self.rows[self.y]

    def go_to(self, y: int) -> None:
        """Moves to that row, and adds rows as far as it."""
        self.rows += [Row() for _ in range(y + 1 - len(self.rows))]
        self.x, self.y, self.wrote_here = min(self.x, self.cols - 1), y, False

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
        if text.isascii() and "\t" not in text:
            start = 0
            while start < len(text):
                end = start + (self.cols - self.x if self.x < self.cols else self.cols)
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
        row, column, count = self.row, min(self.x, self.cols - 1), number or 1
        match code:
            case "D":
                self.x = max(column - count, 0)
            case "C" | "a":
                self.x = min(column + count, self.cols - 1, max(len(row.cells), MOVE_LIMIT))
            case "G" | "`":
                self.x = min(count, self.cols) - 1
            case "K" if number == 1:
                row.erase(0, column + 1)
            case "K":
                row.erase(0 if number else self.x)
                if self.y and not (row.cells or self.wrote_here):
                    self.rows[self.y - 1].wraps = False
            case "X":
                row.erase(column, column + count)
            case "P":
                row.replace(column, column + count, [])
            case "@" if column < len(row.cells):
                row.replace(column, column, [" "] * count)
                row.replace(self.cols, len(row.cells), [])
            case "b":
                self.write("".join(row.cells[max(self.x - 2, 0) : self.x])[-1:] * count)

    def _put(self, cells: list[str]) -> None:
        if self.x and self.x + len(cells) > self.cols:
            self.row.erase(self.x)  # a wide character leaves the last column empty
            self.row.wraps = True
            self.go_to(self.y + 1)
            self.x = 0
        self.row.put(self.x, cells)
        self.x += len(cells)
        self.wrote_here = True

    def _tab(self) -> None:
        width = min(8 - self.x % 8, self.cols - 1 - self.x)  # a tab stops at the last column
        if self.x < len(self.row.cells):
            self.x += max(width, 0)
        elif width > 0 or not self.row.attach(self.x, "\t"):
            self._put(["\t"] + [""] * (width - 1))
