"""The end of the output, where the cursor can still go. What scrolls out of it is settled."""

import re
from itertools import accumulate

from ttyhelm.plain.grid import MOVE_LIMIT, Grid
from ttyhelm.plain.modes import Modes
from ttyhelm.plain.row import CLUSTER_LIMIT, Row
from ttyhelm.plain.sequences import SCREEN_SWITCHES

LINE_LIMIT = 1 << 20  # characters; a longer line is settled in parts


class Window:
    """The last `height` rows. With a height of 0, a line settles as soon as the cursor leaves it.

    While output only scrolls, lines are kept as strings, and the grid has just the cursor's line.
    Where on the screen the output began is unknown, so a move to a numbered row never lands on earlier
    text: the first one starts a new page below it, and later ones redraw that page until all of it scrolls.
    A page that is cleared is dropped only if the next one is a new frame of it.

    What is drawn on numbered rows between a save and a restore, as apt's bar is, goes on a page of its
    own, the status, and the output goes on above it. If that scrolls or is cleared, it becomes the page.
    """

    def __init__(self, cols: int, height: int, modes: Modes | None = None) -> None:
        self.height = height
        self.modes = modes or Modes()
        self._settled: list[str] = []
        self._above: list[str] = []  # finished lines that are not laid out
        self._grid = Grid(cols, self.modes)  # the one that the cursor is in
        self._unplaced: list[str] = []  # written at the cursor, and not laid out
        self._room = LINE_LIMIT
        self._newlines_to_scroll = 0  # until every row that a vertical move has seen is out of reach
        self._cleared = ""  # the page before this one
        self._just_saved = False
        self._status: Grid | None = None
        self._left: Grid | None = None  # the output's grid, while the cursor is in the status
        self._under_region = MOVE_LIMIT  # the first row under the latest region, even if that is gone
        self._adrift = False  # the cursor is on no known row, so text must overwrite none
        self._astray = False  # since then, it may be on either side of the region's edges
        self._status_has_moved = False  # the output may have scrolled it since it was drawn
        self._returned = False  # a CR has just ended text that wrapped
        self._returns = 0  # CRs in this line
        self._overwrites_line = False  # text has followed that CR

    @property
    def only_scrolls(self) -> bool:
        return not self._newlines_to_scroll

    @property
    def _text_grid(self) -> Grid:
        """The grid whose lines are being printed. The status may never be left, so its lines count."""
        grid = self._grid
        return self._left if self._left and not any(row.ended for row in grid.rows[: grid.y]) else grid

    def resize(self, cols: int, height: int) -> None:
        if height != self.height:
            self.height, self.modes.region, self._under_region = height, None, MOVE_LIMIT
        for grid in filter(None, (self._grid, self._left, self._status)):
            grid.cols, grid.page_height = cols, height if grid.is_page else 0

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
        return None if top is None else sum(row.line().endswith("\n") for row in grid.rows[top : grid.y])

    def text(self) -> tuple[str, str]:
        """What is not settled: the lines above the cursor's, and the rest."""
        above, rest = self._output_text()
        if self._left and self._text_grid is self._grid:
            lines, status = self._grid.split_text()
            return above + _as_lines(rest) + lines, status
        if status := self._status_text():
            rest += "\n" * (rest[-1:] not in ("", "\n")) + status
        return above, rest

    def _output_text(self) -> tuple[str, str]:
        """The same, without the status."""
        if self._is_bare():
            self._unplaced = ["".join(self._unplaced)]
            above, rest = "", self._unplaced[0]
        else:
            self._place()
            above, rest = (self._left or self._grid).split_text()
        return self._cleared_unless_redrawn() + "\n".join([*self._above, above]), rest

    def _status_text(self) -> str:
        lines = _page_text(self._status).split("\n") if self._status else []
        return "".join(line + "\n" for line in lines if line.strip())

    def add_lines(self, text: str) -> None:
        """Takes whole lines with no edits, at the start of a line of output that only scrolls."""
        *older, _ = lines = text.rsplit("\n", self.height + 1)
        if len(lines) > self.height + 1:
            self._settle_above(0)
            self._settled += [older.pop(0), "\n"]
        self._above += older
        self._settle_above(self.height)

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
        if self._adrift:
            self._start_afresh()
        if self._is_bare():
            self._above.append("".join(self._unplaced))
            self._unplaced, self._grid = [], Grid(self._grid.cols, self.modes)
        else:
            self._place()
            grid = self._grid
            if self._overwrites_line:
                grid.go_to(grid.line_span()[1])
            if not grid.is_stuck:
                grid.doubt_overhang()
            grid.row.ended = True
            grid.row.wraps &= not grid.wrote_here
            if grid.y + 1 == len(grid.rows) and not (self._left or grid.region):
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
                self._above += "".join(row.line() for row in grid.rows[: grid.y]).split("\n")[:-1]
                self._grid = Grid(grid.cols, self.modes)
            else:
                self._scroll()
        self._settle_above(self.height)
        self._room = LINE_LIMIT
        self._just_saved = self._returned = self._overwrites_line = False
        self._status_has_moved, self._returns = True, 0

    def edit(self, sequence: str) -> None:
        """Acts on a CR, a backspace, or a sequence that moves the cursor, erases, scrolls or sets a mode."""
        self._place()
        self._room = LINE_LIMIT
        if not self.only_scrolls or self._grid.y * self._grid.cols > LINE_LIMIT:
            self._scroll()
        code, number, second = _parse(sequence)
        # In origin mode, Ghostty takes these to another row than xterm does.
        is_shifted = self.modes.counts_from_region and self.modes.region and self.modes.region.start
        self.modes.is_unfollowed |= code == "?" or bool(is_shifted and sequence[-1] in "G`ae")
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
            grid.doubt_overhang()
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

    def _set_modes(self, sequence: str) -> None:
        """Acts on a sequence that sets modes, or resets them all."""
        is_reset, is_on = sequence[-1] in "pc", sequence[-1] == "h"
        private = "?" * ("?" in sequence)
        names = [] if is_reset else [private + each for each in sequence[2:-1].lstrip("?").split(";")]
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
                self._under_region = last
            self._go_to_numbered_row(1, 0)

    def _move(self, code: str, number: int, second: int) -> None:
        count = number or 1
        if code in "Hfd":
            return self._go_to_numbered_row(count, self._grid.x if code == "d" else max(second - 1, 0))
        if code == "u":
            self._adrift = True  # the saved place is out of reach
            return None
        self._lay_out()
        grid = self._grid
        region = grid.region or range(self.height)
        if self._left and (code in "LMT" or (code == "^" and grid.y == region.start)):
            self._start_page()  # the output moves as well, and by how much is unknown
        unplaced = None if grid.is_page or code == "\n" else self.modes.region
        if unplaced and (self._astray or code in "LMST" or count >= len(unplaced)):
            grid.doubt()  # an edge of the region may be in the way
        match code:
            case "^" if grid.y == region.start and (grid.is_page or len(grid.rows) >= self.height):
                grid.insert_rows(region, 1)
            case "A" | "F" | "^":
                missing = min(count - grid.y, self.height - len(grid.rows))
                if missing > 0 and not grid.is_page:
                    grid.doubt()  # the top of the screen may have stopped the cursor
                    grid.prepend([Row(is_padding=True) for _ in range(missing)])
                self._go_to(max(grid.y - count, region.start if grid.y >= region.start else 0))
            case "B" | "E" | "e":
                y = min(
                    grid.y + count, region[-1] if grid.y < region.stop and code != "e" else self.height - 1
                )
                if y >= len(grid.rows) and not grid.is_page:
                    grid.doubt()
                self._go_to(y)
            case "\n":
                column = min(grid.x, grid.cols - 1)
                self.newline()
                self._grid.x = 0 if number else column
            case "L" if grid.y in region:
                grid.insert_rows(range(grid.y, region.stop), count)
            case "M" if grid.y in region:
                grid.delete_rows(range(grid.y, region.stop if grid.is_page else len(grid.rows)), count)
            case "S":
                self._scroll_up(region, min(count, self.height))
            case "T":
                grid.insert_rows(region, count)
            case "J" if number == 2:
                self._clear()
            case "J" if number == 22:  # the screen goes to the scrollback
                self._start_afresh()
            case "c":
                self._go_to_numbered_row(1, 0)
                self._clear()
                self._grid.saved = None
        if code in "EFc" or (code in "LM" and grid.y in region):
            self._grid.x = 0
        return None

    def _go_to(self, y: int) -> None:
        self._grid.go_to(y)
        self._grid.row.revisited = True

    def _go_to_numbered_row(self, number: int, column: int) -> None:
        self._lay_out()
        if not self._grid.is_page and self._just_saved:
            self._status = self._status or Grid(self._grid.cols, self.modes, self.height)
            self._left, self._grid = self._grid, self._status
            self._grid.holds_status = True
        elif not self._grid.is_page:
            self._start_page()
        grid, y = self._grid, self.modes.row_numbered(number, self.height)
        if self._left or not any(row.cells or row.ended for row in grid.rows):
            grid.pad(y + 1)
        self._go_to(y)
        grid.x = min(column, grid.cols - 1)
        self._adrift = self._returned = self._overwrites_line = False

    def _scroll_up(self, region: range, count: int) -> None:
        """Moves the text up under a cursor that stays where it is."""
        grid, self._status_has_moved = self._grid, True
        if not grid.is_page:  # its first rows may be the screen's, and leave
            region = range(len(grid.rows))
            grid.row.is_padding |= count > grid.y
        grid.scroll_up(region, count)
        self._scroll()

    def _save(self) -> None:
        if self._left:  # the way back is lost
            self._start_page()
        self._lay_out()
        self.modes.save()
        self._grid.saved = None if self._adrift else (self._grid.x, self._grid.y)
        self._grid.saved_in_doubt, self._just_saved = False, True

    def _restore(self) -> bool:
        """Goes back to the saved place, if it is within reach."""
        self.modes.restore()
        if self._left:
            self._grid, self._left, self._overwrites_line = self._left, None, False
            self._status_has_moved = False
        grid, self._just_saved = self._grid, False
        if not grid.saved:
            return False
        if grid.saved_in_doubt and self.height:
            grid.doubt()
            grid.saved_in_doubt = False
        if grid.saved[1] != grid.y:
            self._lay_out()
            self._overwrites_line = False
            self._go_to(min(grid.saved[1], self.height - 1) if self.height else grid.saved[1])
        grid.x, self._adrift = grid.saved[0], False
        return True

    def _clear(self) -> None:
        """Clears the screen under a cursor that stays where it is."""
        column = self._grid.x
        if self._left:
            self._start_page()
        elif not (self._grid.is_page or self._grid.began_clear):  # it does not unsay earlier output
            self._start_afresh()
        self._remember_page()
        grid = self._grid
        grid.clear()
        grid.x, grid.began_clear, self._newlines_to_scroll = column, True, self.height
        self._go_to(grid.y)

    def _erase_below(self) -> None:
        if self._grid.is_page and not (self._grid.y or self._grid.x):  # how some terminals are cleared
            self._clear()
            return
        if self._status and not self._left:
            self._lay_out()
            # The cursor may be further down than it seems, so the upper half counts as above it.
            below = min(self._under_region, max(self._grid.y, self.height // 2))
            for row in self._status.rows[below:]:
                row.erase(0)
        self._grid.edit("K", 0)
        self._erase_rows(self._grid.y + 1, len(self._grid.rows))

    def _return_to_line_start(self) -> None:
        """A bar that is wider than the terminal is meant to be overwritten whole, not in its last row."""
        grid, self._returned, self._overwrites_line = self._grid, False, True
        first, last = grid.line_span()
        # The terminal gives each frame more rows, so a count of rows no longer leads to the same line.
        self._settle_above(0)
        if not (self._left or grid.region):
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
        page = self._status if self._left or self._status_text() else None
        if page and not self._left and self._status_has_moved:
            page.doubt(self._under_region)
        self._grid, self._status, self._left = self._left or self._grid, None, None
        is_adrift = self._adrift
        self._start_afresh()
        self._grid = page or Grid(self._grid.cols, self.modes, self.height)
        self._grid.holds_status, self._adrift, self._newlines_to_scroll = False, is_adrift, self.height

    def _remember_page(self) -> None:
        """Holds the page that is about to be cleared, until the next one shows whether it was a frame."""
        grid = self._grid
        if page := _page_text(grid).rstrip():
            self._settle_cleared()
            if grid.has_scrolled:  # no frame, but the end of a log
                self._settled.append(page + "\n")
            else:
                self._cleared = page + "\n"
        grid.has_scrolled = False

    def _settle_cleared(self) -> None:
        self._settled.append(self._cleared_unless_redrawn())
        self._cleared = ""

    def _cleared_unless_redrawn(self) -> str:
        if self._cleared and _is_new_frame(self._cleared, _page_text(self._grid).rstrip()):
            return ""
        return self._cleared

    def _start_afresh(self) -> None:
        if self._left:
            self._start_page()
        above, rest = self._output_text()
        self._settled += [above, _as_lines(rest)]
        self._above, self._unplaced, self._grid = [], [], Grid(self._grid.cols, self.modes)
        self._cleared, self._adrift, self._astray = "", False, True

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
            line = Grid(grid.cols, self.modes)
            line.write(self._above.pop())
            line.row.ended = True
            grid.prepend(line.rows)
        self._scroll()

    def _scroll(self) -> None:
        self._settle_above(0)
        grid = self._grid
        if self._left:
            if not grid.scrolled_off and grid.y < self.height:
                return
            self._start_page()
        self._settle_scrolled_off()
        if (count := min(len(grid.rows) - max(self.height, 1), grid.y)) > 0:
            self._settle_cleared()
            self._settled += [row.line() for row in grid.rows[:count]]
            del grid.rows[:count]
            grid.y -= count
            grid.page_height, grid.began_clear, grid.saved_in_doubt = 0, False, True

    def _settle_scrolled_off(self) -> None:
        if self._grid.scrolled_off:
            self._settle_cleared()
            self._settled += self._grid.scrolled_off
            self._grid.scrolled_off = []

    def _settle_above(self, keep: int) -> None:
        if (count := len(self._above) - keep) > 0:
            self._settled += ["\n".join(self._above[:count]), "\n"]
            del self._above[:count]


def _page_text(grid: Grid) -> str:
    return "".join([*grid.scrolled_off, *(row.line() for row in grid.rows)])


def _as_lines(text: str) -> str:
    return text.removesuffix("\n") + "\n" if text.strip() else ""


def _is_new_frame(old: str, new: str) -> bool:
    """Whether the new page has all the words of the old one, whatever their numbers."""
    old_words, new_words = (set(re.findall(r"\w+", re.sub(r"\d+", "0", page))) for page in (old, new))
    return bool(new) and old_words <= new_words


# What is no CSI sequence, as the one that does the same. "\n" is a line feed, "^" one upwards, "c" a reset,
# and "?" one whose effect is not followed.
_AS_CSI = {
    "\r": ("G", 1, 0),
    "\b": ("D", 1, 0),
    "\x1b7": ("s", 0, 0),
    "\x1b8": ("u", 0, 0),
    "\x1bD": ("\n", 0, 0),
    "\x1bE": ("\n", 1, 0),
    "\x1bM": ("^", 1, 0),
    "\x1bc": ("c", 0, 0),
    "\x1b[?1048h": ("s", 0, 0),
    "\x1b[?1048l": ("u", 0, 0),
    **dict.fromkeys(("\x1bV", "\x1b#8", "\x1b[?6r", "\x1b[?7r"), ("?", 0, 0)),
}


def _parse(sequence: str) -> tuple[str, int, int]:
    """An edit's last character, and its first two parameters."""
    if known := _AS_CSI.get(sequence):
        return known
    first, second, *_ = (
        min(int(each), MOVE_LIMIT) if each.isdigit() else 0 for each in (sequence[2:-1] + ";").split(";")
    )
    return {"j": "D", "k": "A"}.get(sequence[-1], sequence[-1]), first, second
