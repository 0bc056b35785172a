"""The end of the output, where the cursor can still go. What scrolls out of it is settled."""

import re
from itertools import accumulate

from ttyhelm.plain.grid import MOVE_LIMIT, Grid
from ttyhelm.plain.row import CLUSTER_LIMIT, Row

LINE_LIMIT = 1 << 20  # characters; a longer line is settled in parts


class Window:
    """The last `height` rows. With a height of 0, a line settles as soon as the cursor leaves it.

    While output only scrolls, lines are kept as strings, and the grid has just the cursor's line.
    Where on the screen the output began is unknown, so a move to a numbered row never lands on earlier
    text: the first one starts a new page below it, and later ones redraw that page until it scrolls.
    A page that is cleared is dropped only if the next one is a new frame of it.
    """

    def __init__(self, cols: int, height: int) -> None:
        self.height = height
        self._settled: list[str] = []
        self._above: list[str] = []  # finished lines that are not laid out
        self._grid = Grid(cols)
        self._unplaced: list[str] = []  # written at the cursor, and not laid out
        self._room = LINE_LIMIT
        self._newlines_to_scroll = 0  # until every row that a vertical move has seen is out of reach
        self._is_page = False  # the grid's first row is the screen's
        self._cleared = ""  # the page before this one
        self._saved: tuple[Row, int] | None = None
        self._just_saved = False
        self._status: dict[int, Row] = {}  # drawn on a numbered row between a save and a restore, as apt does
        self._left: tuple[Grid, int] | None = None  # while the cursor is in such a row: whence, and which
        self._returned = False  # a CR has just ended text that wrapped
        self._overwrites_line = False  # text has followed that CR

    @property
    def only_scrolls(self) -> bool:
        return not (self._newlines_to_scroll or self._left)

    @property
    def _text_grid(self) -> Grid:
        """The grid of the output itself, also while the cursor is in a status row."""
        return self._left[0] if self._left else self._grid

    def resize(self, cols: int, height: int) -> None:
        self._grid.cols, self.height = cols, height

    def take_settled(self) -> str:
        # Lines so long that they fill the screen put those before them out of reach.
        room = self._grid.cols * self.height * CLUSTER_LIMIT
        lengths = accumulate(map(len, reversed(self._above)))
        self._settle_above(1 + sum(length <= room for length in lengths))
        settled, self._settled = "".join(self._settled), []
        return settled

    def take_reach(self) -> int | None:
        """How many lines above the cursor's a move has gone since this was last asked. None: no move."""
        grid = self._text_grid
        top = next((y for y, row in enumerate(grid.rows) if row.revisited), None)
        for row in grid.rows:
            row.revisited = False
        return None if top is None else sum(not row.wraps for row in grid.rows[top : grid.y])

    def text(self) -> tuple[str, str]:
        """What is not settled: the lines above the cursor's, and the rest."""
        above, rest = self._visible_text()
        return self._cleared_unless_redrawn() + above, rest

    def _visible_text(self) -> tuple[str, str]:
        above = "\n".join([*self._above, ""])
        if self._is_bare():
            self._unplaced = ["".join(self._unplaced)]
            rest = self._unplaced[0]
        else:
            self._place()
            grid = self._text_grid
            (first, last), rows = grid.line_span(), grid.rows
            last = next((y for y in range(len(rows) - 1, last, -1) if rows[y].text().strip()), last)
            above += "".join(row.line() for row in rows[:first])
            rest = "".join(row.line() for row in rows[first:last]) + rows[last].text()
            rest += "\n" * (rows[last].ended and bool(rows[last].text().strip()))
        for _, row in sorted(self._status.items()):
            if row.text().strip():
                rest += "\n" * (rest[-1:] not in ("", "\n")) + row.line()
        return above, rest

    def add_lines(self, text: str) -> None:
        """Takes whole lines with no edits, at the start of a line of output that only scrolls."""
        *older, _ = lines = text.rsplit("\n", self.height + 1)
        if len(lines) > self.height + 1:
            self._settle_above(0)
            self._settled += [older.pop(0), "\n"]
        self._above += older
        self._settle_above(self.height)

    def write(self, text: str) -> None:
        if text and self._returned:
            self._return_to_line_start()
        self._just_saved &= not text
        while len(text) > self._room:
            self._unplaced.append(text[: self._room])
            text, self._room = text[self._room :], LINE_LIMIT
            if self._is_bare():
                self._settle_above(0)
                self._settled += self._unplaced
                self._unplaced = []
            else:
                self._place()
                self._scroll()
        if text:
            self._unplaced.append(text)
            self._room -= len(text)

    def newline(self) -> None:
        self._leave_status_row()
        if self._is_bare():
            self._above.append("".join(self._unplaced))
            self._unplaced = []
        else:
            self._place()
            grid = self._grid
            if self._overwrites_line:
                grid.go_to(grid.line_span()[1])
            grid.row.ended = True
            grid.row.wraps &= not grid.wrote_here
            if grid.y + 1 == len(grid.rows):
                self._newlines_to_scroll = max(self._newlines_to_scroll - 1, 0)
            if self.only_scrolls and grid.has_hollow_line():
                self._lay_out()  # as a string, it would lose its count of rows
            grid.go_to(grid.y + 1)
            grid.x = 0
            if self.only_scrolls:
                self._settle_cleared()
                self._above += "".join(row.line() for row in grid.rows[: grid.y]).split("\n")[:-1]
                self._grid, self._is_page = Grid(grid.cols), False
            else:
                self._scroll()
        self._settle_above(self.height)
        self._room = LINE_LIMIT
        self._just_saved = self._returned = self._overwrites_line = False

    def edit(self, sequence: str) -> None:
        """Acts on a CR, a backspace, or a sequence that moves the cursor or erases."""
        self._place()
        self._room = LINE_LIMIT
        if not self._left and (not self.only_scrolls or self._grid.y * self._grid.cols > LINE_LIMIT):
            self._scroll()
        code, number, second = _parse(sequence)
        grid = self._grid
        if sequence == "\r":
            is_continued = grid.y > 0 and grid.rows[grid.y - 1].wraps
            # A line editor wraps by printing one space and a CR.
            self._returned |= bool(self.height) and is_continued and grid.wrote_here and grid.x > 1
        elif code != "K":
            self._returned = False
        if code in "CDGKPX@`ab":
            if code == "K" and number != 1 and self._overwrites_line:
                self._erase_rows(grid.y + 1, grid.line_span()[1] + 1)
            grid.edit(code, number)
        elif code == "J" and not number:
            if self._is_page and not (grid.y or grid.x or self._left):  # how some terminals are cleared
                self._remember_page()
            grid.edit("K", 0)
            self._erase_rows(grid.y + 1, len(grid.rows))
        elif code == "s":
            self._save()
        elif code == "u" and self._restore():
            pass
        elif self.height:
            self._overwrites_line = False
            self._move(code, number, second)
        elif code != "J":
            self._start_afresh()

    def _move(self, code: str, number: int, second: int) -> None:
        count = number or 1
        if code in "Hfd":
            column = self._grid.x if code == "d" else max(second - 1, 0)
            self._go_to_numbered_row(min(count, self.height) - 1)
            self._grid.x = min(column, self._grid.cols - 1)
            return
        if code == "u":
            return
        self._leave_status_row()
        self._lay_out()
        grid = self._grid
        match code:
            case "A" | "F":
                missing = min(count - grid.y, self.height - len(grid.rows))
                if missing > 0 and not self._is_page:
                    grid.rows[:0] = [Row(is_padding=True) for _ in range(missing)]
                    grid.y += missing
                self._go_to(max(grid.y - count, 0))
            case "B" | "E" | "e":
                self._go_to(min(grid.y + count, self.height - 1))
            case "\n":
                column = min(grid.x, grid.cols - 1)
                self.newline()
                self._grid.x = 0 if number else column
            case "L":
                grid.rows[grid.y : grid.y] = [Row() for _ in range(min(count, self.height))]
                while len(grid.rows) > max(self.height, grid.y + 1) and not grid.rows[-1].cells:
                    grid.rows.pop()
            case "M":
                kept = len(grid.rows)
                del grid.rows[grid.y : grid.y + count]
                grid.rows += [Row() for _ in range(kept - len(grid.rows))]
            case "J" | "c" if number == 2 or code == "c":
                if not self._is_page:  # clearing the screen does not unsay what was printed before the page
                    self._start_page()
                self._remember_page()
                self._erase_rows(0, len(self._grid.rows))
                self._go_to(0)
        if code in "EFLMc":
            self._grid.x = 0

    def _go_to(self, y: int) -> None:
        self._grid.go_to(y)
        self._grid.row.revisited = True

    def _go_to_numbered_row(self, y: int) -> None:
        if self._left or (self._just_saved and not self._is_page):
            self._left = self._left[0] if self._left else self._grid, y
            self._grid = Grid(self._grid.cols)
            self._grid.rows = [self._status.setdefault(y, Row())]
            return
        self._lay_out()
        if not self._is_page:
            self._start_page()
            self._grid.rows = [Row(is_padding=True) for _ in range(y + 1)]
        self._go_to(y)

    def _leave_status_row(self) -> None:
        """What goes on to another row was no status line, but the start of a page."""
        if self._left:
            self._place()
            drawn, (self._grid, y), self._left = self._grid, self._left, None
            del self._status[y]
            self._start_page()
            drawn.rows[:0] = [Row(is_padding=True) for _ in range(y)]
            self._grid, drawn.y = drawn, drawn.y + y

    def _save(self) -> None:
        if not self._left:
            self._lay_out()
            self._saved, self._just_saved = (self._grid.row, self._grid.x), True

    def _restore(self) -> bool:
        """Goes back to the saved place, if it is within reach."""
        if self._left:
            drawn, (self._grid, y), self._left = self._grid, self._left, None
            self._status[y].cells = [cell for row in drawn.rows for cell in row.cells][:LINE_LIMIT]
        if not self._saved or self._saved[0] not in self._grid.rows:
            return False
        if self._saved[0] is not self._grid.row:
            self._lay_out()
            self._overwrites_line = False
            self._go_to(self._grid.rows.index(self._saved[0]))
        self._grid.x, self._just_saved = self._saved[1], False
        return True

    def _return_to_line_start(self) -> None:
        """A bar that is wider than the terminal is meant to be overwritten whole, not in its last row."""
        grid, self._returned, self._overwrites_line = self._grid, False, True
        first = grid.line_span()[0]
        if not grid.row.cells:
            self._erase_rows(first, grid.y)
        grid.go_to(first)

    def _erase_rows(self, start: int, end: int) -> None:
        for row in self._grid.rows[start:end]:
            row.erase(0)
        if self.only_scrolls and start > self._grid.y:
            del self._grid.rows[start:]

    def _start_page(self) -> None:
        self._start_afresh()
        self._is_page, self._newlines_to_scroll = True, self.height

    def _remember_page(self) -> None:
        """Holds the page that is about to be cleared, until the next one shows whether it was a frame."""
        if page := self._page_text():
            self._settle_cleared()
            self._cleared = page + "\n"

    def _settle_cleared(self) -> None:
        self._settled.append(self._cleared_unless_redrawn())
        self._cleared = ""

    def _cleared_unless_redrawn(self) -> str:
        return "" if not self._cleared or _is_new_frame(self._cleared, self._page_text()) else self._cleared

    def _page_text(self) -> str:
        grid = self._text_grid
        return "".join(row.line() for row in grid.rows).rstrip()

    def _start_afresh(self) -> None:
        status, self._status = self._status, {}
        above, rest = self.text()
        self._settled += [above, rest.removesuffix("\n") + "\n" if rest.strip() else ""]
        self._above, self._unplaced, self._grid, self._status = [], [], Grid(self._grid.cols), status
        self._cleared = ""

    def _is_bare(self) -> bool:
        """Whether the cursor's line is just the unplaced text."""
        grid = self._grid
        return self.only_scrolls and len(grid.rows) == 1 and not (grid.x or grid.rows[0].cells)

    def _place(self) -> None:
        if self._unplaced:
            self._grid.write("".join(self._unplaced))
            self._unplaced = []

    def _lay_out(self) -> None:
        """Makes rows of all that the cursor can reach."""
        if not self.height:
            return
        grid, self._newlines_to_scroll = self._grid, self.height
        while self._above and len(grid.rows) < self.height:
            line = Grid(grid.cols)
            line.write(self._above.pop())
            line.row.ended = True
            grid.rows[:0] = line.rows
            grid.y += len(line.rows)
        self._scroll()

    def _scroll(self) -> None:
        self._settle_above(0)
        grid = self._grid
        if (count := min(len(grid.rows) - max(self.height, 1), grid.y)) > 0:
            self._settle_cleared()
            self._settled += [row.line() for row in grid.rows[:count]]
            del grid.rows[:count]
            grid.y -= count
            self._is_page = False

    def _settle_above(self, keep: int) -> None:
        if (count := len(self._above) - keep) > 0:
            self._settled += ["\n".join(self._above[:count]), "\n"]
            del self._above[:count]


def _is_new_frame(old: str, new: str) -> bool:
    """Whether the new page has all the words of the old one, whatever their numbers."""
    old_words, new_words = (set(re.findall(r"\w+", re.sub(r"\d+", "0", page))) for page in (old, new))
    return bool(new) and old_words <= new_words


# What is no CSI sequence, as the one that does the same. "\n" is a line feed, and "c" a reset.
_AS_CSI = {
    "\r": ("G", 1, 0),
    "\b": ("D", 1, 0),
    "\x1b7": ("s", 0, 0),
    "\x1b8": ("u", 0, 0),
    "\x1bD": ("\n", 0, 0),
    "\x1bE": ("\n", 1, 0),
    "\x1bM": ("A", 1, 0),
    "\x1bc": ("c", 0, 0),
}


def _parse(sequence: str) -> tuple[str, int, int]:
    """An edit's last character, and its first two parameters."""
    if known := _AS_CSI.get(sequence):
        return known
    first, second, *_ = (
        min(int(each), MOVE_LIMIT) if each.isdigit() else 0 for each in (sequence[2:-1] + ";").split(";")
    )
    return sequence[-1], first, second
