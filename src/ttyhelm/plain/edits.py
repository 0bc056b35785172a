"""Reads an edit: a CR, a backspace, or a sequence that the filter has let through."""

from ttyhelm.plain.grid import MOVE_LIMIT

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
_ALIASES = {"j": "D", "k": "A"}


def parse(sequence: str) -> tuple[str, int, int]:
    """An edit's last character, and its first two parameters."""
    if known := _AS_CSI.get(sequence):
        return known
    first, second, *_ = (
        min(int(each), MOVE_LIMIT) if each.isdigit() else 0 for each in (sequence[2:-1] + ";").split(";")
    )
    return _ALIASES.get(sequence[-1], sequence[-1]), first, second


def mode_names(sequence: str) -> list[str]:
    """The modes that a sequence turns on or off, as "4" or "?7"."""
    private = "?" * ("?" in sequence)
    return [private + each for each in sequence[2:-1].lstrip("?").split(";")]
