"""One libghostty-vt terminal. Rows count from the top of the screen, and negative rows are scrollback."""

from __future__ import annotations

import weakref
from typing import Any

from ttyhelm.terminal.cells import Cell, Rgb
from ttyhelm.terminal.ghostty.binding import (
    GhosttyError,
    call_out,
    check,
    ffi,
    init_sized,
    lib,
    locate,
    rgb,
    take_buffer,
)
from ttyhelm.terminal.ghostty.mouse import encode_click
from ttyhelm.terminal.ghostty.reader import CellReader
from ttyhelm.terminal.ghostty.snapshot import copy_terminal

Point = tuple[int, int]

_CELL_PIXELS = (8, 16)
_UNFINISHED_LIMIT = 1 << 20
_CANCEL, _IGNORED_STRING = b"\x18", b"\x1b]99999;"
_SHOW_PRIMARY, _SHOW_ALTERNATE = b"\x1b[?47l", b"\x1b[?47h"
_AUTOWRAP_MODE = 7


class Ghostty:
    """One native terminal. Use it from one thread."""

    def __init__(self, handle: Any) -> None:
        self._pointer = handle
        self._free = weakref.finalize(self, lib.ghostty_terminal_free, handle)
        self._stand_in: Ghostty | None = None
        self._replies: list[bytes] = []
        keep = self._replies.append
        self._on_reply = ffi.callback(
            "GhosttyTerminalWritePtyFn", lambda _terminal, _user, data, size: keep(ffi.buffer(data, size)[:])
        )
        self._set("WRITE_PTY", self._on_reply)
        self._set("CONTINUATION_MAX_BYTES", ffi.new("size_t*", _UNFINISHED_LIMIT))

    @classmethod
    def create(cls, cols: int, rows: int) -> Ghostty:
        terminal = cls(
            call_out("GhosttyTerminal", lambda out: lib.ghostty_terminal_new(ffi.NULL, out, cols, rows))
        )
        # Colour queries get no answer until the defaults are set.
        terminal._set("COLOR_FOREGROUND", ffi.new("GhosttyColorRgb*", (255, 255, 255)))
        terminal._set("COLOR_BACKGROUND", ffi.new("GhosttyColorRgb*", (0, 0, 0)))
        terminal._set("SIZE", _report_size)
        terminal._set("KITTY_IMAGE_STORAGE_LIMIT", ffi.new("uint64_t*", 0))
        terminal._set("GLYPH_PROTOCOL", ffi.new("bool*", False))
        return terminal

    def write(self, data: bytes) -> list[bytes]:
        """Interpret `data`, and return the reply to each query in it."""
        lib.ghostty_terminal_vt_write(self._handle, data, len(data))
        replies = self._replies.copy()
        self._replies.clear()
        return replies

    def resize(self, cols: int, rows: int) -> None:
        """Narrowing can cut a wide character on the alternate screen in half, and Ghostty cannot copy
        a terminal in that state. A copy with that screen wiped then stands in, until it is redrawn.
        """
        stand_in = self.copy(history=self.alt_screen)
        stand_in.write(_SHOW_ALTERNATE + b"\x1b#8")  # unlike an erase, this fill spares no protected cell
        stand_in._reflow(cols, rows)
        self._reflow(cols, rows)
        self._stand_in = None
        try:
            Ghostty(copy_terminal(self._handle, history=False)).close()
        except GhosttyError:
            self._stand_in = stand_in
        else:
            stand_in.close()

    def limit_scrollback(self, size: int) -> None:
        """Limit it in bytes: a limit in lines makes scrolling ten times slower."""
        self._set("SCROLLBACK_MAX_BYTES", ffi.new("size_t*", size))

    def compress(self) -> None:
        mode = lib.GHOSTTY_TERMINAL_COMPRESSION_MODE_FULL
        call_out("GhosttyTerminalCompressionResult", lib.ghostty_terminal_compress, self._handle, mode)

    def close(self) -> None:
        self._free()
        if self._stand_in:
            self._stand_in.close()

    @property
    def size(self) -> Point:
        return self._get("COLS", "uint16_t"), self._get("ROWS", "uint16_t")

    @property
    def cursor(self) -> Point:
        return self._get("CURSOR_X", "uint16_t"), self._get("CURSOR_Y", "uint16_t")

    @property
    def wrap_pending(self) -> bool:
        """The cursor is on the character it last wrote, and the next one starts a new row."""
        return bool(self._get("CURSOR_PENDING_WRAP", "bool"))

    @property
    def alt_screen(self) -> bool:
        return bool(self._get("ACTIVE_SCREEN", "int") == lib.GHOSTTY_TERMINAL_SCREEN_ALTERNATE)

    @property
    def scrollback_rows(self) -> int:
        return int(self._get("SCROLLBACK_ROWS", "size_t"))

    @property
    def title(self) -> str:
        title = self._get("TITLE", "GhosttyString")
        return bytes(ffi.buffer(title.ptr, title.len)).decode(errors="replace") if title.len else ""

    def mode(self, number: int) -> bool:
        """Whether a DEC private mode is set."""
        mode = ffi.new("GhosttyTerminalModeConfig*", {"mode": number})
        check(lib.ghostty_terminal_get(self._handle, lib.GHOSTTY_TERMINAL_DATA_MODE, mode), "mode")
        return bool(mode.value)

    def changed_color(self, name: str) -> Rgb | None:
        """The FOREGROUND or BACKGROUND colour, if the program has changed it."""
        now, default = (rgb(self._get(f"COLOR_{name}{end}", "GhosttyColorRgb")) for end in ("", "_DEFAULT"))
        return None if now == default else now

    def changed_palette(self) -> dict[int, Rgb]:
        now, default = (self._get(f"COLOR_PALETTE{end}", "Palette") for end in ("", "_DEFAULT"))
        pairs = enumerate(zip(map(rgb, now.colors), map(rgb, default.colors), strict=True))
        return {index: color for index, (color, original) in pairs if color != original}

    def unfinished(self) -> bytes:
        """The start of the sequence or character that the parser is in."""
        data, size = ffi.new("uint8_t**"), ffi.new("size_t*")
        if lib.ghostty_terminal_continuation_alloc(self._handle, ffi.NULL, data, size):
            # A string too long to keep is too long to have any effect. Swap it for one that can be resumed.
            self.write(_CANCEL + _IGNORED_STRING)
            return _IGNORED_STRING
        return take_buffer(data[0], size[0])

    def text(self, start: Point, end: Point) -> str:
        """The text between two cells, a line for each row, less trailing cells and rows never written."""
        return self._format(self._format_options("PLAIN", start, end))

    def styled_text(self, start: Point, end: Point) -> str:
        """Like `text`, but with SGR sequences, and with wrapped rows joined."""
        options = self._format_options("VT", start, end)
        options.unwrap = True
        return self._format(options)

    def state(self, *parts: str) -> str:
        """The sequences that restore some fields of GhosttyFormatterTerminalExtra or its `screen`."""
        options = self._format_options("VT", (0, 0), (0, 0))
        cell = self._format(options)  # the formatter cannot be asked for no cells at all
        for part in parts:
            setattr(options.extra if hasattr(options.extra, part) else options.extra.screen, part, True)
        both = self._format(options)
        return both.removesuffix(cell) if parts[0] in ("modes", "tabstops") else both.removeprefix(cell)

    def wraps(self, y: int) -> bool:
        """Whether the row's line goes on in the next row."""
        return self._row_has(y, lib.GHOSTTY_ROW_DATA_WRAP)

    def is_styled(self, y: int) -> bool:
        """False if no text in the row has a style. It may stay true after such text has gone."""
        return self._row_has(y, lib.GHOSTTY_ROW_DATA_STYLED)

    def click(self, x: int, y: int) -> bytes:
        return encode_click(self._handle, (x, y), self.size, _CELL_PIXELS)

    def cell(self, x: int, y: int) -> Cell:
        return CellReader(self._ref(0, y)).read(x)

    def cells(self, y: int) -> list[Cell]:
        """A wide character that a resize cut in half reads as a blank."""
        row = list(map(CellReader(self._ref(0, y)).read, range(self.size[0])))
        for x, cell in enumerate(row):
            if cell.wide and not (x + 1 < len(row) and row[x + 1].spacer):
                row[x] = Cell("", cell.style)
        return row

    def blanks_before(self, x: int, y: int) -> int:
        """How many cells in a row, going left from before this one, were never written."""
        reader = CellReader(self._ref(0, y))
        return next((count for count in range(x) if not reader.read(x - 1 - count).blank), x)

    def copy(self, *, history: bool) -> Ghostty:
        """A terminal in the same state, outside any sequence. Scrollback is the costly part."""
        self.unfinished()  # a snapshot needs it to be of a size that can be kept
        try:
            copy = Ghostty(copy_terminal(self._handle, history=history))
        except GhosttyError:
            # Binary output can also leave the parser where no snapshot can be taken. A blank copy
            # costs a repaint only what is not showing.
            copy = self._stand_in.copy(history=history) if self._stand_in else Ghostty.create(*self.size)
            copy.write(_SHOW_ALTERNATE if self.alt_screen else _SHOW_PRIMARY)
        copy.write(_CANCEL)
        return copy

    def _reflow(self, cols: int, rows: int) -> None:
        # With autowrap off, Ghostty would cut the primary screen's lines short too.
        autowrap = self.mode(_AUTOWRAP_MODE)
        self._set("MODE", ffi.new("GhosttyTerminalModeConfig*", (_AUTOWRAP_MODE, True)))
        check(lib.ghostty_terminal_resize(self._handle, cols, rows, *_CELL_PIXELS), "resize")
        self._set("MODE", ffi.new("GhosttyTerminalModeConfig*", (_AUTOWRAP_MODE, autowrap)))

    @property
    def _handle(self) -> Any:
        if not self._free.alive:
            raise ValueError("the screen is closed")
        return self._pointer

    def _set(self, option: str, value: Any) -> None:
        check(
            lib.ghostty_terminal_set(self._handle, getattr(lib, f"GHOSTTY_TERMINAL_OPT_{option}"), value),
            option,
        )

    def _get(self, key: str, ctype: str) -> Any:
        return call_out(
            ctype, lib.ghostty_terminal_get, self._handle, getattr(lib, f"GHOSTTY_TERMINAL_DATA_{key}")
        )

    def _row_has(self, y: int, flag: int) -> bool:
        row = call_out("GhosttyRow", lib.ghostty_grid_ref_row, self._ref(0, y))
        return bool(call_out("bool", lib.ghostty_row_get, row, flag))

    def _ref(self, x: int, y: int) -> Any:
        """A reference to a cell, good until the terminal next changes."""
        point = ffi.new("GhosttyPointS*")
        point.tag = lib.GHOSTTY_POINT_TAG_ACTIVE if y >= 0 else lib.GHOSTTY_POINT_TAG_SCREEN
        point.value.x, point.value.y = x, y if y >= 0 else self.scrollback_rows + y
        ref = ffi.new("GhosttyGridRef*", {"size": ffi.sizeof("GhosttyGridRef")})
        check(locate(self._handle, point[0], ref), "grid_ref")
        return ref

    def _format_options(self, emit: str, start: Point, end: Point) -> Any:
        selection = ffi.new(
            "GhosttySelection*", (ffi.sizeof("GhosttySelection"), self._ref(*start)[0], self._ref(*end)[0])
        )
        options = init_sized("GhosttyFormatterTerminalOptions")
        options.emit = getattr(lib, f"GHOSTTY_FORMATTER_FORMAT_{emit}")
        options.selection = self._selection = selection  # the options alone would not keep it alive
        return options

    def _format(self, options: Any) -> str:
        formatter = call_out(
            "GhosttyFormatter",
            lambda out: lib.ghostty_formatter_terminal_new(ffi.NULL, out, self._handle, options[0]),
        )
        try:
            data, size = ffi.new("uint8_t**"), ffi.new("size_t*")
            check(lib.ghostty_formatter_format_alloc(formatter, ffi.NULL, data, size), "format")
            return take_buffer(data[0], size[0]).decode(errors="replace")
        finally:
            lib.ghostty_formatter_free(formatter)


def _fill_size(handle: Any, _user: Any, size: Any) -> bool:
    size.columns = call_out("uint16_t", lib.ghostty_terminal_get, handle, lib.GHOSTTY_TERMINAL_DATA_COLS)
    size.rows = call_out("uint16_t", lib.ghostty_terminal_get, handle, lib.GHOSTTY_TERMINAL_DATA_ROWS)
    size.cell_width, size.cell_height = _CELL_PIXELS
    return True


_report_size = ffi.callback("GhosttyTerminalSizeFn", _fill_size)
