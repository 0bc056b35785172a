"""The page that was last cleared, which is dropped only if the next one is a new frame of it."""

import re

from ttyhelm.plain.grid import Grid


class ClearedPage:
    """Each method takes the grid that the cursor is in, to compare with."""

    def __init__(self) -> None:
        self._text = ""

    def hold(self, grid: Grid) -> str:
        """Holds a page that is about to be cleared, and returns the text that this settles."""
        page, is_log = grid.text().rstrip(), grid.has_scrolled
        if not page:
            return ""
        settled = self.take(grid)
        if is_log:  # no frame, but the end of a log
            return settled + page + "\n"
        self._text = page + "\n"
        return settled

    def text(self, grid: Grid) -> str:
        """The page, unless the grid has redrawn it."""
        return "" if self._text and _is_new_frame(self._text, grid.text().rstrip()) else self._text

    def take(self, grid: Grid) -> str:
        text, self._text = self.text(grid), ""
        return text


def _is_new_frame(old: str, new: str) -> bool:
    """Whether the new page has all the words of the old one, whatever their numbers."""
    old_words, new_words = (set(re.findall(r"\w+", re.sub(r"\d+", "0", page))) for page in (old, new))
    return bool(new) and old_words <= new_words
