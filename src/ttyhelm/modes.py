"""Puts a person's own terminal back to normal without a full reset, which would wipe its scrollback."""

LEAVE_ALT_SCREEN = b"\x1b[?1049l"
_OFF = (1, 5, 6, 9, 66, 69, 1000, 1002, 1003, 1004, 1005, 1006, 1015, 1016, 2004, 2026)

RESET_MODES = "".join(
    [
        "\x18",  # ends a sequence that was cut short
        "\x1b7" + LEAVE_ALT_SCREEN.decode(),  # it restores the cursor, even if that screen was never entered
        "\x1b7",  # origin mode and the scroll region both send the cursor home
        *(f"\x1b[?{mode}l" for mode in _OFF),
        "\x1b[r\x1b8\x1b[?7h\x1b[?25h\x1b[4l\x1b[20l",
        "\x1b>\x1b(B\x0f\x1b[m\x1b[0 q",  # keypad, character set, colours, cursor shape
        "\x1b[>4m\x1b[=0;1u",  # xterm's and kitty's extended keys
    ]
).encode()

PASTE_OFF = b"\x1b[?2004l"  # a line editor sends it as it takes a line
CLEAR = b"\x1b[H\x1b[2J"
