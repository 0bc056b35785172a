"""Finds a menu's choice that only the colour or weight of its letters marks.

Much other text has colours too. So this looks for a list: labels that are lined up in a column or a row,
each written with one pen, of which one has another pen than the rest.
"""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby, pairwise
from typing import NamedTuple

from ttyhelm.terminal.cells import Cell, Color, Style
from ttyhelm.terminal.ghostty import Ghostty

# Borders, wide gaps and ` / ` part labels, and so does the end of a question.
_LABEL = re.compile(r"(?:[^\s\u2500-\u259f|/]|(?<=\S)/|/(?=\S)|(?<=[^\s?]) (?=\S))+")
_BUTTON = re.compile(r"\W{0,2}(?<!# )(?<!// )\w[\w' ]{0,20}\W{0,2}")
_CURSOR_SHOWN_MODE = 25
_ROWS_BELOW = 3  # for help and a prompt, under a menu that is printed like any other output
_MOST_MIXED = 2
_MOST_MARKED = 3
_DIM, _PLAIN = 0, 1
_COLORS = ("black", "red", "green", "yellow", "blue", "magenta", "cyan", "white")
_WHITE, _GREYS = 7, (8, *range(232, 249))  # in the palette


class Label(NamedTuple):
    y: int
    start: int
    end: int
    text: str
    indent: int  # where its first word starts, after any pointer or bullet
    pen: Style | None  # None if its letters have several


def marked_labels(terminal: Ghostty, rows: Mapping[int, Sequence[Cell]]) -> list[Label]:
    """`rows` has the cells of at least each row with a style."""
    cols, height = terminal.size
    lines = terminal.text((0, 0), (cols - 1, height - 1)).rstrip().split("\n")
    labels = [label for y, line in enumerate(lines) for label in _labels(y, line, rows.get(y))]
    is_code = sum(label.pen is None for label in labels) > _MOST_MIXED
    if is_code and terminal.alt_screen and terminal.mode(_CURSOR_SHOWN_MODE):  # an editor or a pager
        return []
    written = [y for y, line in enumerate(lines) if _LABEL.search(line)]
    lowest = 0 if terminal.alt_screen else min(written[-1 - _ROWS_BELOW :], default=0)
    items = [label for label in labels if not label.text.endswith(("?", ":"))]
    lists = [each for each in (*_columns(items, written), *_button_rows(items)) if each[-1].y >= lowest]
    choices = list(filter(None, map(_choice, lists)))
    marked = {label for each in choices for label in each}
    # One item may have a name and a description. More make a table, such as that of ls.
    is_table = len(choices) > 2 or (len(choices) == 2 and len({label.y for label in marked}) > 1)
    return [] if len(marked) > _MOST_MARKED or (is_table and not terminal.alt_screen) else list(marked)


def _labels(y: int, line: str, cells: Sequence[Cell] | None) -> Iterator[Label]:
    if cells:  # one character for each cell, so that a place in the line is a column
        line = "".join("_" if cell.spacer else cell.shown[0] for cell in cells)
    for found in _LABEL.finditer(line):
        start, end = found.span()
        if not (letters := [x for x in range(start, end) if line[x].isalpha()]):
            continue
        text, pens = found[0], Counter({Style(): 1})
        if cells:
            text, pens = (
                "".join(each.shown for each in cells[start:end]),
                Counter(cells[x].style for x in letters),
            )
        pen, count = pens.most_common(1)[0]
        has_one_pen = pens.total() - count <= 1  # a shortcut's letter may have its own
        indent = next(x for x in range(start, end) if line[x].isalnum())
        yield Label(y, start, end, text.strip(), indent, pen if has_one_pen else None)


def _columns(labels: list[Label], written: list[int]) -> Iterator[list[Label]]:
    """Labels under one another, flush left or centred, with at most one blank row between."""
    row_above = {y: above for above, y in pairwise(written) if y - above <= 2}
    left = set(labels)
    for is_centred in False, True:
        columns: list[list[Label]] = []
        ends: dict[tuple[int | None, int], list[Label]] = {}  # by the row and the place of the last label
        for label in filter(left.__contains__, labels):
            place = label.start + label.end if is_centred else label.indent
            near = (place, place - 1, place + 1) if is_centred else (place,)
            column = next(filter(None, (ends.get((row_above.get(label.y), x)) for x in near)), [])
            columns += [] if column else [column]
            column.append(label)
            ends[label.y, place] = column
        yield from columns
        left = {column[0] for column in columns if len(column) == 1}


def _button_rows(labels: list[Label]) -> Iterator[list[Label]]:
    for _, row in groupby(labels, lambda label: label.y):
        buttons = list(row)
        if all(_BUTTON.fullmatch(label.text) for label in buttons):
            yield buttons


def _choice(items: list[Label]) -> list[Label]:
    """The chosen item. If it cannot be told from a title or another item, each comes with its look."""
    places = [n for n, item in enumerate(items) if item.pen]
    items = items[places[0] : places[-1] + 1] if places else []
    pens = [item.pen for item in items if item.pen]
    if len(pens) < len(items) or len({(pen.background, "inverse" in pen.flags) for pen in pens}) != 1:
        return []  # it is no list, or a background marks the choice
    has_pointer = len({item.start for item in items}) > 1 and len({item.indent for item in items}) == 1
    odd, dim = _odd_ones(pens), [n for n, pen in enumerate(pens) if _emphasis(pen) == _DIM]
    if not has_pointer and len(dim) > bool(odd):  # the choice may be as plain as the output above the menu
        odd = sorted({*odd, *_beside(dim, len(pens))})
    if len(odd) == 1:
        return [items[odd[0]]]
    return [items[n]._replace(text=f"{items[n].text} ({_look(pens[n])})") for n in odd]


def _odd_ones(pens: list[Style]) -> list[int]:
    """The places of those that differ from the usual pen. A dim one is help, or cannot be chosen."""
    counts = Counter(pens)
    usual = max(counts, key=lambda pen: (counts[pen], -_emphasis(pen)))
    odd = [n for n, pen in enumerate(pens) if pen != usual and _emphasis(pen) > _DIM]
    if len(odd) == 1 and counts[usual] <= 2 and pens[0] == usual:
        if _emphasis(pens[odd[0]]) < _emphasis(usual):  # a title has the pen of the choice
            return [n for n, pen in enumerate(pens) if pen == usual]
        if _emphasis(pens[odd[0]]) == _emphasis(usual) and len(pens) == 2:
            return [0, 1]
    return odd


def _beside(dim: list[int], count: int) -> list[int]:
    """The places between the dim items, or else those next to them."""
    between = [n for n in range(dim[0], dim[-1]) if n not in dim]
    return between or [n for n in (dim[0] - 1, dim[-1] + 1) if 0 <= n < count]


def _look(pen: Style) -> str:
    color = pen.foreground
    if isinstance(color, tuple):
        name = "#{:02x}{:02x}{:02x}".format(*color)
    elif color is not None:
        name = "bright " * (color >= 8) + _COLORS[color % 8] if color < 16 else f"colour {color}"
    else:
        name = ""
    return " ".join([*pen.flags, *["underlined"] * bool(pen.underline), name]).strip() or "plain"


def _emphasis(pen: Style) -> int:
    if "faint" in pen.flags or _is_grey(pen.foreground):
        return _DIM
    is_colored = pen.foreground not in (None, _WHITE)
    return _PLAIN + is_colored + bool(pen.flags or pen.underline)


def _is_grey(color: Color) -> bool:
    if isinstance(color, tuple):
        return max(color) - min(color) < 24 and max(color) < 176
    return color in _GREYS
