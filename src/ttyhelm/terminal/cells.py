"""What a cell of the grid holds, and the sequences that give a terminal's pen the same look."""

from typing import NamedTuple

Rgb = tuple[int, int, int]
Color = int | Rgb | None  # a palette index, a direct colour, or the default

_FLAG_CODES = {
    "bold": "1",
    "faint": "2",
    "italic": "3",
    "blink": "5",
    "inverse": "7",
    "invisible": "8",
    "strikethrough": "9",
    "overline": "53",
}


class Style(NamedTuple):
    flags: tuple[str, ...] = ()
    underline: int = 0  # none, single, double, curly, dotted, dashed
    foreground: Color = None
    background: Color = None
    underline_color: Color = None

    def sgr(self) -> str:
        codes = ["0", *(_FLAG_CODES[flag] for flag in self.flags)]
        if self.underline:
            codes.append("4" if self.underline == 1 else f"4:{self.underline}")
        for base, color in ((30, self.foreground), (40, self.background), (50, self.underline_color)):
            if color is not None:
                codes.append(_color_code(base, color))
        return f"\x1b[{';'.join(codes)}m"


class Cell(NamedTuple):
    text: str  # empty if nothing was written here
    style: Style
    link: str = ""
    wide: bool = False
    spacer: bool = False  # a wide character's right half, or the last column when one did not fit

    @property
    def blank(self) -> bool:
        return not self.text and not self.spacer

    @property
    def shown(self) -> str:
        return " " if self.blank or "invisible" in self.style.flags else self.text


def _color_code(base: int, color: int | Rgb) -> str:
    if isinstance(color, tuple):
        return "{};2;{};{};{}".format(base + 8, *color)
    if color >= 16 or base == 50:
        return f"{base + 8};5;{color}"
    return str(base + color if color < 8 else base + 60 + color - 8)
