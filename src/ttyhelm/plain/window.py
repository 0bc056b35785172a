"""The end of the output, where the cursor can still go. What scrolls out of it is settled."""

import re

from ttyhelm.plain.backlog import Backlog
from ttyhelm.plain.cleared import ClearedPage
from ttyhelm.plain.edits import mode_names, parse
from ttyhelm.plain.grid import MOVE_LIMIT, Grid
from ttyhelm.plain.modes import Modes
from ttyhelm.plain.row import CLUSTER_LIMIT
from ttyhelm.plain.sequences import SCREEN_SWITCHES
from ttyhelm.plain.status import Status

LINE_LIMIT = 1 << 20  # characters; a longer line is settled in parts
# A line is skewed if it follows text and then only VTs. An empty one that ends in LF does not count.
_THROUGH_LAST_SKEWED_LINE = r"(?s).*[^\n\v]\v+(?:[^\n\v]+[\n\v]|\v)"


class Window:
    """The last `height` rows. With a height of 0, a line settles as soon as the cursor leaves it.

    While output only scrolls, lines are kept as strings, and the grid has just the cursor's line.
    Where on the screen the output began is unknown, so a move to a numbered row never lands on earlier
    text: the first one starts a new page below it, and later ones redraw that page until all of it scrolls.
    A status that scrolls or is cleared becomes the page.

    A line feed with no CR keeps the column. While output only scrolls, the next line is not indented for it,
    but is skewed: a terminal has it in other columns, and perhaps more rows, so nothing may overwrite it.
    """

    def __init__(self, cols: int, height: int, modes: Modes | None = None) -> None:
        self.height = height
        self.modes = modes or Modes()
        self._backlog = Backlog()
        self._cleared = ClearedPage()
        self._status = Status()
        self._grid = Grid(cols, self.modes)  # the one that the cursor is in
        self._unplaced: list[str] = []  # written at the cursor, and not laid out
        self._room = LINE_LIMIT
        self._newlines_to_scroll = 0  # until every row that a vertical move has seen is out of reach
        self._just_saved = False
        self._adrift = False  # the cursor is on no known row, so text must overwrite none
        self._astray = False  # since then, it may be on either side of the region's edges
        self._skewed = False  # a terminal has the cursor in another column
        self._returned = False  # a CR has just ended text that wrapped
        self._returns = 0  # CRs in this line
        self._overwrites_line = False  # text has followed that CR

    @property
    def only_scrolls(self) -> bool:
        return not self._newlines_to_scroll

    @property
    def _text_grid(self) -> Grid:
        """The grid whose lines are being printed. The status may never be left, so its lines count."""
        grid, left = self._grid, self._status.left
        return left if left and not any(row.ended for row in grid.rows[: grid.y]) else grid

    def resize(self, cols: int, height: int) -> None:
        if height != self.height:
            self.height, self.modes.region, self._status.under_region = height, None, MOVE_LIMIT
        for grid in filter(None, (self._grid, self._status.left, self._status.page)):
            grid.cols, grid.page_height = cols, height if grid.is_page else 0

    def take_settled(self) -> str:
        return self._backlog.take_settled(self._grid.cols * self.height * CLUSTER_LIMIT)

    def take_reach(self) -> int | None:
        """How many lines above the cursor's a move has gone since this was last asked. None: no move."""
        return self._text_grid.take_reach()

    def text(self) -> tuple[str, str]:
        """What is not settled: the lines above the cursor's, and the rest."""
        above, rest = self._output_text()
        if self._status.left and self._text_grid is self._grid:
            lines, status = self._grid.split_text()
            return above + _as_lines(rest) + lines, status
        if status := self._status.text():
            rest += "\n" * (rest[-1:] not in ("", "\n")) + status
        return above, rest

    def _output_text(self) -> tuple[str, str]:
        """The same, without the status."""
        if self._is_bare():
            self._unplaced = ["".join(self._unplaced)]
            above, rest = "", self._unplaced[0]
        else:
            self._place()
            above, rest = (self._status.left or self._grid).split_text()
        return self._cleared.text(self._grid) + "\n".join([*self._backlog.lines, above]), rest

    def add_lines(self, text: str) -> None:
        """Takes whole lines with no edits, at the start of a line of output that only scrolls.

        Each ends in LF for a newline, or in VT for a line feed with no CR.
        """
        if self._skewed or "\v" in text:
            lead = "x\v" if self._skewed else ""  # stands for the line that skewed the cursor
            text = lead + text
            self._skewed = bool(text.rpartition("\n")[2].strip("\v"))
            doubted = re.match(_THROUGH_LAST_SKEWED_LINE, text)
            end = doubted.end() if doubted else len(lead)
            text = text.replace("\v", "\n")
            if doubted:
                self._backlog.add_lines(text[len(lead) : end], 0)
            text = text[end:]
        self._backlog.add_lines(text, self.height)

    def end_line(self, end: str) -> None:
        """Acts on the LF or VT that ends a line."""
        if end == "\n":
            self._newline()
        else:
            self._line_feed()

    def write(self, text: str) -> None:
        if text and self._adrift:
            self._start_afresh()
        if text and self._returned:
            self._return_to_line_start()
        self._just_saved &= not text
        while len(text) > self._room:
            self._unplaced.append(text[: self._room])
            text, self._room = text[self._room :], LINE_LIMIT
            if self._is_bare():
                self._backlog.settle_lines()
                self._backlog.settled += self._unplaced
                self._unplaced = []
            else:
                self._place()
                self._scroll()
        if text:
            self._unplaced.append(text)
            self._room -= len(text)

    def _newline(self) -> None:
        if self._adrift:
            self._start_afresh()
        if self._skewed:
            self._unskew()
        if self._is_bare():
            self._backlog.lines.append("".join(self._unplaced))
            self._unplaced, self._grid = [], Grid(self._grid.cols, self.modes)
        else:
            self._place()
            if not self.only_scrolls and len(self._grid.rows) > self.height:
                self._scroll()  # as a CR would have, had it come in a piece of its own
            grid = self._grid
            if self._overwrites_line:
                grid.go_to(grid.line_span()[1])
            if not grid.is_stuck:
                grid.doubt_overhang(len(grid.row.cells))  # a CR may have come first
            grid.row.ended = True
            grid.row.wraps &= not grid.wrote_here
            if grid.y + 1 == len(grid.rows) and not (self._status.left or grid.region):
                self._newlines_to_scroll = max(self._newlines_to_scroll - 1, 0)
            if self.only_scrolls and grid.has_hollow_line():
                self._lay_out()  # as a string, it would lose its count of rows
            if grid.is_stuck:
                grid.x, self._adrift = 0, True  # a terminal would print all further lines over this one
            else:
                grid.go_to_next_row()
            if self.only_scrolls:
                self._settle_scrolled_off()
                self._settle_cleared()
                self._backlog.lines += "".join(row.line() for row in grid.rows[: grid.y]).split("\n")[:-1]
                if any(row.in_doubt for row in grid.rows[-self.height :]):
                    self._backlog.settle_lines()  # as strings, they could be overwritten
                self._grid = Grid(grid.cols, self.modes)
            else:
                self._scroll()
        self._backlog.settle_lines(self.height)
        self._room = LINE_LIMIT
        self._just_saved = self._returned = self._overwrites_line = False
        self._status.has_moved, self._returns = True, 0

    def edit(self, sequence: str) -> None:
        """Acts on a CR, a backspace, or a sequence that moves the cursor, erases, scrolls or sets a mode."""
        self._place()
        self._room = LINE_LIMIT
        if not self.only_scrolls or self._grid.scrolled_off or self._grid.y * self._grid.cols > LINE_LIMIT:
            self._scroll()
        code, number, second = parse(sequence)
        if self._skewed and code not in "G`" and sequence != "\x1b[K":
            self._doubt_all()  # from another column, it reaches other text
        if self._skewed and code in "G`HfEFc":
            self._unskew()
        self.modes.is_unfollowed |= code == "?" or (sequence[-1] in "G`ae" and self.modes.shifts_rows)
        if code == "?":
            return None
        if code in "hlp":
            return self._set_modes(sequence)
        if code == "r":
            return self._set_region(number or 1, min(second or self.height, self.height))
        if self._adrift and code not in "Hfdsu":
            self._start_afresh()
        if code == "c":
            self._set_modes(sequence)
        grid = self._grid
        if sequence not in ("\r", "\x1b[K") and code not in "Hfdu":
            grid.doubt_overhang(grid.x)
        if sequence == "\r":
            is_continued = grid.y > 0 and grid.rows[grid.y - 1].wraps
            self._returns += not self._returned
            # A line editor wraps by printing one space and a CR.
            self._returned |= bool(self.height) and is_continued and grid.wrote_here and grid.x > 1
        elif code != "K":
            self._returned = False
        if code in "CDGIKPXZ@`ab":
            if code == "K" and number != 1 and self._overwrites_line:
                self._erase_rows(grid.y + 1, grid.line_span()[1] + 1)
            grid.edit(code, number)
        elif code == "J" and not number:
            self._erase_below()
        elif code == "s":
            self._save()
        elif code == "u" and self._restore():
            pass
        elif self.height:
            self._overwrites_line, self._returns = False, 0
            self._move(code, number, second)
        elif code != "J":
            self._start_afresh()
        return None

    def _line_feed(self) -> None:
        """Moves down a row, and keeps the column or becomes skewed."""
        self._place()
        column, was_skewed = self._grid.x, self._skewed
        self._newline()
        if not (self.only_scrolls or self._adrift):
            self._grid.x, self._skewed = min(column, self._grid.cols - 1), was_skewed
        elif column or was_skewed:
            self._skewed = True
            if was_skewed:
                self._backlog.settle_lines()

    def _unskew(self) -> None:
        """Notes that the cursor goes to a known column. What it wrote meanwhile stays in doubt."""
        self._place()
        if self._grid.row.cells:
            self._doubt_all()
        self._skewed = False

    def _doubt_all(self) -> None:
        self._backlog.settle_lines()
        self._grid.doubt()

    def _set_modes(self, sequence: str) -> None:
        """Acts on a sequence that sets modes, or resets them all."""
        is_reset, is_on = sequence[-1] in "pc", sequence[-1] == "h"
        names = [] if is_reset else mode_names(sequence)
        if (is_reset or "?7" in names) and self.modes.wraps != (is_reset or is_on):
            self._lay_out()  # lines have as many rows as when they were printed
        if sequence[-1] == "p":
            self.modes.reset_softly()
        elif is_reset:
            self.modes.reset()
        for name in names:
            self.modes.switch(name, is_on)
        if not is_reset and re.fullmatch(SCREEN_SWITCHES, sequence):
            if self.height:
                self._adrift = True  # the full screen has moved the cursor
            else:
                self._start_afresh()
        elif self.height and "?6" in names:
            if self.modes.region or self._grid.is_page:
                self._go_to_numbered_row(1, 0)
            else:
                self._grid.x, self._adrift = 0, True

    def _set_region(self, first: int, last: int) -> None:
        if first < last:
            self.modes.region = None if (first, last) == (1, self.height) else range(first - 1, last)
            self._astray = False
            if self.modes.region:
                self._status.under_region = last
            self._go_to_numbered_row(1, 0)

    def _move(self, code: str, number: int, second: int) -> None:
        count = number or 1
        if code in "Hfd":
            return self._go_to_numbered_row(count, self._grid.x if code == "d" else max(second - 1, 0))
        if code == "u":
            self._adrift = self._skewed = True  # the saved place is out of reach
            return None
        self._lay_out()
        grid = self._grid
        if self._status.left and (code in "LMT" or (code == "^" and grid.y == (grid.region or [0])[0])):
            self._start_page()  # the output moves as well, and by how much is unknown
        unplaced = None if grid.is_page or code == "\n" else self.modes.region
        if unplaced and (self._astray or code in "LMST" or count >= len(unplaced)):
            grid.doubt()  # an edge of the region may be in the way
        match code:
            case "\n" if number:
                self._newline()
            case "\n":
                self._line_feed()
            case "S":
                self._status.has_moved = True
                grid.scroll_under_cursor(min(count, self.height))
                self._scroll()
            case "J" if number == 2:
                self._clear()
            case "J" if number == 22:  # the screen goes to the scrollback
                self._start_afresh()
            case "c":
                self._go_to_numbered_row(1, 0)
                self._clear()
                self._grid.saved = None
            case _:
                grid.move(code, count, self.height)
        return None

    def _go_to_numbered_row(self, number: int, column: int) -> None:
        self._lay_out()
        if not self._grid.is_page and self._just_saved:
            self._grid = self._status.enter(self._grid, self.height)
        elif not self._grid.is_page:
            self._start_page()
        grid, y = self._grid, self.modes.row_numbered(number, self.height)
        if self._status.left or not any(row.cells or row.ended for row in grid.rows):
            grid.pad(y + 1)
        grid.visit(y)
        grid.x = min(column, grid.cols - 1)
        self._adrift = self._returned = self._overwrites_line = False

    def _save(self) -> None:
        if self._status.left:  # the way back is lost
            self._start_page()
        self._lay_out()
        self.modes.save()
        self._grid.save(is_known=not (self._adrift or self._skewed))
        self._just_saved = True

    def _restore(self) -> bool:
        """Goes back to the saved place, if it is within reach."""
        self.modes.restore()
        if output := self._status.leave():
            self._grid, self._overwrites_line = output, False
        grid, self._just_saved = self._grid, False
        if not grid.saved:
            return False
        if self.height:
            grid.doubt_saved_place()
        if grid.saved[1] != grid.y:
            self._lay_out()
            self._overwrites_line = False
            grid.visit(min(grid.saved[1], self.height - 1) if self.height else grid.saved[1])
        grid.x, self._adrift = grid.saved[0], False
        return True

    def _clear(self) -> None:
        """Clears the screen under a cursor that stays where it is."""
        column = self._grid.x
        if self._status.left:
            self._start_page()
        elif not (self._grid.is_page or self._grid.began_clear):  # it does not unsay earlier output
            self._start_afresh()
        grid = self._grid
        self._backlog.settled.append(self._cleared.hold(grid))
        grid.clear()
        grid.x, self._newlines_to_scroll = column, self.height
        grid.visit(grid.y)

    def _erase_below(self) -> None:
        if self._grid.is_page and not (self._grid.y or self._grid.x):  # how some terminals are cleared
            self._clear()
            return
        if self._status.page and not self._status.left:
            self._lay_out()
            self._status.erase_below(self._grid.y, self.height)
        self._grid.edit("K", 0)
        self._erase_rows(self._grid.y + 1, len(self._grid.rows))

    def _return_to_line_start(self) -> None:
        """A bar that is wider than the terminal is meant to be overwritten whole, not in its last row."""
        grid, self._returned, self._overwrites_line = self._grid, False, True
        first, last = grid.line_span()
        # The terminal gives each frame more rows, so a count of rows no longer leads to the same line.
        self._backlog.settle_lines()
        if not (self._status.left or grid.region):
            grid.page_height = 0
        is_bar = self._returns > 1  # its text was itself printed after a CR
        grid.doubt(first if is_bar else last + 1)
        if not (is_bar and grid.row.cells):
            self._erase_rows(first, grid.y)
        grid.go_to(first)
        self._scroll()

    def _erase_rows(self, start: int, end: int) -> None:
        self._grid.erase_rows(start, end)
        if self.only_scrolls and start > self._grid.y:
            del self._grid.rows[start:]

    def _start_page(self) -> None:
        """Settles the output so far. The page begins with the status, which is on the same screen."""
        self._place()
        self._grid, is_adrift = self._status.left or self._grid, self._adrift
        page = self._status.take_page()
        self._start_afresh()
        self._grid = page or Grid(self._grid.cols, self.modes, self.height)
        self._adrift, self._newlines_to_scroll = is_adrift, self.height

    def _start_afresh(self) -> None:
        if self._status.left:
            self._start_page()
        above, rest = self._output_text()
        self._backlog.settled += [above, _as_lines(rest)]
        self._backlog.lines, self._unplaced, self._grid = [], [], Grid(self._grid.cols, self.modes)
        self._cleared, self._adrift, self._astray = ClearedPage(), False, True

    def _is_bare(self) -> bool:
        """Whether the cursor's line is just the unplaced text."""
        grid = self._grid
        return (
            self.only_scrolls and len(grid.rows) == 1 and not (grid.x or grid.row.cells or grid.scrolled_off)
        )

    def _place(self) -> None:
        if self._unplaced:
            self._grid.write("".join(self._unplaced))
            self._unplaced = []

    def _lay_out(self) -> None:
        """Makes rows of all that the cursor can reach."""
        if not self.height:
            return
        grid, self._newlines_to_scroll = self._grid, self.height
        while self._backlog.lines and len(grid.rows) < self.height:
            line = Grid(grid.cols, self.modes)
            line.write(self._backlog.lines.pop())
            line.row.ended = True
            grid.prepend(line.rows)
        self._scroll()

    def _scroll(self) -> None:
        self._backlog.settle_lines()
        grid = self._grid
        if self._status.left:
            if not grid.scrolled_off and grid.y < self.height:
                return
            self._start_page()
        self._settle_scrolled_off()
        if (count := min(len(grid.rows) - max(self.height, 1), grid.y)) > 0:
            self._settle_cleared()
            self._backlog.settled += grid.take_rows(count)

    def _settle_scrolled_off(self) -> None:
        if self._grid.scrolled_off:
            self._settle_cleared()
            self._backlog.settled += self._grid.scrolled_off
            self._grid.scrolled_off = []

    def _settle_cleared(self) -> None:
        self._backlog.settled.append(self._cleared.take(self._grid))


def _as_lines(text: str) -> str:
    return text.removesuffix("\n") + "\n" if text.strip() else ""
