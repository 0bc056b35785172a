"""Finds the texts that stand out on a screen by their background or, with `choices.py`, by their letters.

A dialog has a background too, but it is only what its choice stands out from. So the commonest background of
the screen is set aside, and then that of each patch that is left, for as long as a patch is like a panel:
several rows of one background, with something else on them.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import NamedTuple

from ttyhelm.terminal.cells import Cell, Color
from ttyhelm.terminal.choices import marked_labels
from ttyhelm.terminal.ghostty import Ghostty

Background = Color | str

_TEXT_COLOR = "the default foreground"
_DEEPEST_PANEL = 4


class Strip(NamedTuple):
    """The cells of one row that lie side by side on one background."""

    y: int
    start: int
    end: int
    background: Background
    is_reversed: bool
    text: str


def highlighted(terminal: Ghostty, *, by_letters: bool) -> list[str]:
    cols, height = terminal.size
    if not any(map(terminal.is_styled, range(height))):
        return []
    # Reading each cell of a large, plain screen would be slow. Blanks have a background without a style.
    rows = {
        y: terminal.cells(y)
        for y in range(height)
        if terminal.is_styled(y) or any(_background(terminal.cell(x, y)) is not None for x in (0, cols - 1))
    }
    strips = [strip for y in range(height) for strip in _strips(terminal, y, rows.get(y))]
    texts = {(each.y, each.start): each.text for each in marked_labels(terminal, rows)} if by_letters else {}
    previous = None
    for strip in sorted(_standing_out(strips, _DEEPEST_PANEL), key=lambda each: (each.y, each.start)):
        # Coloured words in reverse video each have their own background, yet are one choice.
        goes_on = previous and (previous.y, previous.end) == (strip.y, strip.start)
        if previous and goes_on and previous.is_reversed and strip.is_reversed:
            strip = previous._replace(end=strip.end, text=previous.text + strip.text)
        texts[strip.y, strip.start], previous = strip.text, strip
    return [text.strip() for _, text in sorted(texts.items()) if any(map(_is_legible, text))]


def _strips(terminal: Ghostty, y: int, row: list[Cell] | None) -> Iterator[Strip]:
    if row is None:
        cols = terminal.size[0]
        yield Strip(y, 0, cols, None, False, terminal.text((0, y), (cols - 1, y)))
        return
    start = 0
    for background, group in groupby(row, _background):
        cells = list(group)
        text = "".join(each.shown for each in cells)
        yield Strip(y, start, start + len(cells), background, "inverse" in cells[0].style.flags, text)
        start += len(cells)


def _background(cell: Cell) -> Background:
    if "inverse" not in cell.style.flags:
        return cell.style.background
    return _TEXT_COLOR if cell.style.foreground is None else cell.style.foreground


def _standing_out(strips: list[Strip], depth: int) -> Iterator[Strip]:
    """Those that stand out from the commonest background among them."""
    ground = _commonest(strips)
    around = _outer([each for each in strips if each.background == ground])
    for patch in _patches([each for each in strips if each not in around]):
        panel = _commonest(patch)
        is_mixed = any(each.background != panel for each in patch)
        if depth and (is_mixed or panel is None) and _full_rows(patch, panel) > 1:
            yield from _standing_out(patch, depth - 1)
        else:
            yield from patch


def _outer(strips: list[Strip]) -> set[Strip]:
    """Leaves out the islands. A choice in a dialog may have the very colour that lies round the dialog."""
    top, bottom = min(each.y for each in strips), max(each.y for each in strips)
    left, right = min(each.start for each in strips), max(each.end for each in strips)
    return {
        strip
        for patch in _patches(strips)
        if any(each.y in (top, bottom) or each.start == left or each.end == right for each in patch)
        for strip in patch
    }


def _commonest(strips: Iterable[Strip]) -> Background:
    cells: Counter[Background] = Counter()
    for strip in strips:
        cells[strip.background] += strip.end - strip.start
    return cells.most_common(1)[0][0]


def _full_rows(strips: list[Strip], background: Background) -> int:
    """In how many rows it is at least half as wide as in its widest."""
    widths: Counter[int] = Counter()
    for strip in strips:
        widths[strip.y] += (strip.end - strip.start) * (strip.background == background)
    widest = max(widths.values())
    return sum(2 * width >= widest for width in widths.values())


def _patches(strips: list[Strip]) -> Iterator[list[Strip]]:
    """The groups of strips that touch."""
    covering: defaultdict[int, dict[int, Strip]] = defaultdict(dict)
    for strip in strips:
        covering[strip.y].update(dict.fromkeys(range(strip.start, strip.end), strip))
    left = set(strips)
    for first in strips:
        if first not in left:
            continue
        left.remove(first)
        patch = [first]
        for strip in patch:
            near = {covering[strip.y].get(strip.start - 1), covering[strip.y].get(strip.end)}
            for y in (strip.y - 1, strip.y + 1):
                near.update(map(covering[y].get, range(strip.start, strip.end)))
            patch += (joined := left.intersection(near))
            left.difference_update(joined)
        yield patch


def _is_legible(character: str) -> bool:
    """Blanks, borders and scroll bars say nothing."""
    return not character.isspace() and not "\u2500" <= character <= "\u259f"
