"""The line discipline that each run finds. Other settings of the terminal are the user's to keep."""

import sys
import termios
from typing import Any

# For each field of `tcgetattr`: the flags to have on, and those to have off.
_FLAGS = {
    0: (["icrnl"], ["inlcr", "igncr", "istrip"]),
    1: (["opost", "onlcr"], []),
    3: (["icanon", "echo", "isig"], []),
}
_CONTROL_KEYS = {"intr": "C", "quit": "\\", "susp": "Z", "erase": "?", "kill": "U"}

STTY_WORDS = " ".join(
    [
        *(word for on, off in _FLAGS.values() for word in (*on, *(f"-{each}" for each in off))),
        "tabs",
        *(f"{name} '^{key}'" for name, key in _CONTROL_KEYS.items()),
    ]
)

_MASKS = {
    field: [sum(getattr(termios, name.upper()) for name in names) for names in on_and_off]
    for field, on_and_off in _FLAGS.items()
}
_FOLDS_CAPITALS = getattr(termios, "IUCLC", 0)  # it would change a command, and macOS has no such flag
_CHANGES_OUTPUT = getattr(termios, "OLCUC", 0) | termios.OCRNL | termios.ONOCR | termios.TABDLY
_LEAVES_EDITING = 0o200000 if sys.platform == "linux" else 0  # EXTPROC, with which Enter ends no line
_CODES = {getattr(termios, f"V{name.upper()}"): bytes([ord(key) ^ 64]) for name, key in _CONTROL_KEYS.items()}


def in_line_mode(found: list[Any]) -> list[Any]:
    """What `__wt_sane_modes` would make of the attributes that `tcgetattr` gave."""
    modes: list[Any] = [*found[:6], list(found[6])]
    for field, (on, off) in _MASKS.items():
        modes[field] = found[field] & ~off | on
    modes[0] &= ~_FOLDS_CAPITALS
    modes[1] &= ~_CHANGES_OUTPUT
    modes[3] &= ~_LEAVES_EDITING
    for index, code in _CODES.items():
        modes[6][index] = code
    return modes
