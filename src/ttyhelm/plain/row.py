"""One row of a terminal, in cells."""

CLUSTER_LIMIT = 32  # characters in one cell


class Row:
    """A wide character or a tab is one cell followed by empty ones."""

    def __init__(self, *, is_padding: bool = False) -> None:
        self.cells: list[str] = []
        self.wraps = False  # its line goes on in the next row
        self.ended = False  # a newline was printed in it
        self.revisited = False  # a move has landed in it
        self.in_doubt = False  # the terminal may have its text in another row
        self.is_padding = is_padding  # the cursor only jumped over it, so while empty it is no line

    def text(self) -> str:
        return "".join(self.cells)

    def line(self) -> str:
        """Its text, with a newline if its line ends here."""
        if self.is_padding and not (self.cells or self.ended):
            return ""
        return self.text() if self.wraps else self.text() + "\n"

    def put(self, column: int, cells: list[str]) -> None:
        self.cells += " " * (column - len(self.cells))
        self.replace(column, column + len(cells), cells)

    def attach(self, column: int, mark: str) -> bool:
        """Adds a character of no width to the one before that column, if there is one."""
        if not 0 < column <= len(self.cells):
            return False
        base = self._start_of(column - 1)
        if len(self.cells[base]) >= CLUSTER_LIMIT:
            return False
        self.cells[base] += mark
        return True

    def erase(self, start: int, end: int | None = None) -> None:
        """With no `end`, the rest of the row goes, and with it the tie to the next."""
        if end is not None and end < len(self.cells):
            self.replace(start, end, [" "] * (end - start))
        else:
            self.replace(start, len(self.cells), [])
            self.wraps &= end is not None

    def replace(self, start: int, end: int, cells: list[str]) -> None:
        if start < len(self.cells):
            self._split(start)
            self._split(end)
        self.cells[start:end] = cells

    def _split(self, column: int) -> None:
        """Turns a wide character or tab that straddles this boundary into spaces."""
        cells = self.cells
        if column < len(cells) and not cells[column]:
            start = self._start_of(column)
            while column < len(cells) and not cells[column]:
                column += 1
            cells[start:column] = " " * (column - start)

    def _start_of(self, column: int) -> int:
        while column and not self.cells[column]:
            column -= 1
        return column
