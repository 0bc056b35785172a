"""The screen of a session: bytes in, a grid of text out."""

import re
from collections.abc import Sequence

from ttyhelm.api.errors import BadRequest
from ttyhelm.terminal.cells import Cell
from ttyhelm.terminal.ghostty import Ghostty
from ttyhelm.terminal.highlights import highlighted
from ttyhelm.terminal.repaint import repaint

MAX_SIDE = 2000

_MOUSE_MODES = (9, 1000, 1002, 1003)

# Viewers are xterm-like, so a program must not learn of what only Ghostty can do.
_GHOSTTY_ONLY_REPLY = re.compile(
    rb"""\x1b(?: \[\?\d+u               # kitty keyboard
               | \[48;[\d;]+t           # in-band resize
               | \[\?999;\dn            # visibility
               | \](?:21|5522);         # kitty colours and clipboard
               | P1\+r66756C6C6B6264    # the terminfo capability "fullkbd"
               | _ )                    # kitty graphics, glyphs""",
    re.VERBOSE,
)
_GHOSTTY_ONLY_MODE = re.compile(rb"(\x1b\[\?(?:2027|2031|2033|2048|5522));\d\$y")


class Screen:
    """A terminal without a display. Use it from one thread."""

    def __init__(self, cols: int, rows: int, *, scrollback_rows: int = 10_000) -> None:
        _check_size(cols, rows)
        self._scrollback_rows = scrollback_rows
        self._terminal = Ghostty.create(cols, rows)
        self._terminal.limit_scrollback(_scrollback_bytes(cols, rows, scrollback_rows))

    def feed(self, data: bytes) -> bytes:
        """Take a program's output, and return the answers to any queries in it."""
        replies = self._terminal.write(data)
        return b"".join(map(_as_xterm, replies)) if replies else b""

    def resize(self, cols: int, rows: int) -> None:
        _check_size(cols, rows)
        # Reflow needs room for the old rows and the new.
        widest = max(cols, self.size[0])
        self._terminal.limit_scrollback(_scrollback_bytes(widest, rows, self._scrollback_rows))
        self._terminal.resize(cols, rows)

    @property
    def size(self) -> tuple[int, int]:
        """Columns and rows."""
        return self._terminal.size

    @property
    def cursor(self) -> tuple[int, int]:
        """Column and row, from zero."""
        return self._terminal.cursor

    @property
    def alt_screen(self) -> bool:
        return self._terminal.alt_screen

    @property
    def title(self) -> str:
        return self._terminal.title

    @property
    def application_cursor(self) -> bool:
        return self._terminal.mode(1)

    @property
    def bracketed_paste(self) -> bool:
        return self._terminal.mode(2004)

    def lines(self) -> list[str]:
        """The text of each row, without trailing blanks."""
        return self._rows(0, self.size[1])

    def cells(self, row: int) -> list[Cell]:
        return self._terminal.cells(row)

    def highlighted(self, *, at_prompt: bool = False) -> list[str]:
        """The texts that stand out, in the screen's order. At a shell's prompt, coloured letters do not."""
        return highlighted(self._terminal, by_letters=not at_prompt)

    def click(self, cell: Sequence[int]) -> bytes:
        """What tells the program of a click on a column and row, in the mouse mode that it has asked for."""
        cols, rows = self.size
        if not (len(cell) == 2 and 0 <= cell[0] < cols and 0 <= cell[1] < rows):
            hint = f"give a column from 0 to {cols - 1} and a row from 0 to {rows - 1}"
            raise BadRequest(f"{list(cell[:3])} is not on the screen", hint)
        if report := self._terminal.click(*cell):
            return report
        if any(map(self._terminal.mode, _MOUSE_MODES)):
            raise BadRequest("the program's mouse mode cannot name a cell that far out", "use keys instead")
        raise BadRequest("the program has not turned the mouse on, so nothing was sent", "use keys instead")

    def history(self) -> list[str]:
        """The rows that have scrolled off the top, oldest first. The alternate screen has none."""
        count = min(self._terminal.scrollback_rows, self._scrollback_rows)
        return self._rows(-count, count) if count else []

    def before_cursor(self) -> str:
        """The cursor's row up to where the next character will go, with trailing blanks."""
        x, y = self.cursor
        width = x + 1 if self._terminal.wrap_pending else x
        if not width:
            return ""
        return self._terminal.text((0, y), (width - 1, y)) + " " * self._terminal.blanks_before(width, y)

    def repaint(self, *, history: bool = False) -> bytes:
        """Bytes that bring a freshly reset terminal of this size to this state.

        They end with any unfinished sequence or character, so the stream can go on from any byte.
        """
        return repaint(self._terminal, self._scrollback_rows if history else 0)

    def compact(self) -> None:
        """Give memory back by compressing the scrollback. Worth calling when output has stopped."""
        self._terminal.compress()

    def close(self) -> None:
        self._terminal.close()

    def _rows(self, first: int, count: int) -> list[str]:
        text = self._terminal.text((0, first), (self.size[0] - 1, first + count - 1))
        rows = [row.rstrip(" ") for row in text.split("\n")]
        return rows + [""] * (count - len(rows))


def _check_size(cols: int, rows: int) -> None:
    if not (1 <= cols <= MAX_SIDE and 1 <= rows <= MAX_SIDE):
        raise BadRequest(f"a screen cannot be {cols}x{rows}", f"use 1 to {MAX_SIDE} columns and rows")


def _scrollback_bytes(cols: int, rows: int, scrollback_rows: int) -> int:
    """Enough for that many rows. Ghostty counts the screen too, and drops rows a page at a time."""
    row_bytes, page_bytes = 9 * cols + 64, 1 << 19
    return (rows + scrollback_rows) * row_bytes + page_bytes if scrollback_rows else 0


def _as_xterm(reply: bytes) -> bytes:
    if _GHOSTTY_ONLY_REPLY.match(reply):
        return b""
    if mode := _GHOSTTY_ONLY_MODE.match(reply):
        return mode[1] + b";0$y"  # not recognised
    return reply.replace(b">|libghostty", b">|ttyhelm")
