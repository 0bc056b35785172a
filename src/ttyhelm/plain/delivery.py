"""Giving text to a caller before it is settled: which lines are worth giving, and what is news."""

from ttyhelm.plain.text import PlainText

_STILL_S = 0.3  # longer than most programs take from their first frame to their second
_HIDDEN_STILL_S = 1.5  # a program that hides the cursor is likely to redraw
_REDRAWN_STILL_S = 2.5


class Given:
    """The unsettled text that a caller has. If that changes, it is given again from the changed line on."""

    def __init__(self, text: str = "") -> None:
        self._text = text
        self.corrections = 0

    def copy(self) -> "Given":
        return Given(self._text)

    def settle(self, text: str) -> str:
        """The news in the next piece of settled text."""
        if not self._text:
            return text
        news = self.offer(text)
        self._text = self._text[len(text) :]
        return news

    def offer(self, text: str) -> str:
        """The news in the first part of the unsettled text."""
        given = self._text
        if given.startswith(text):
            return ""
        self._text = text
        if text.startswith(given):
            return text[len(given) :]
        same = next(index for index, (old, new) in enumerate(zip(given, text, strict=False)) if old != new)
        start = text.rfind("\n", 0, same) + 1
        self.corrections += bool(given[start:].strip())
        return text[start:]

    def finish(self, text: str) -> str:
        """The news in the last of the text. Whatever else was given has been erased."""
        news = self.settle(text)
        self.corrections += bool(self._text.strip())
        self._text = ""
        return news


class StillLines:
    """Finds the lines above the cursor that have stood still for long enough to be streamed.

    Nothing tells the first frame of a redraw from lines that will stay, except what happens next.
    """

    def __init__(self) -> None:
        self._lines: list[str] = []
        self._due: list[float] = []  # for each line
        self._count = 0  # of those that were still when last asked

    @property
    def due(self) -> float | None:
        """When the next line will have stood still."""
        return self._due[self._count] if self._count < len(self._due) else None

    def update(self, text: PlainText, settled: str, now: float, corrections: int) -> None:
        """Looks at the text after a feed, which returned `settled`."""
        lines = text.window.text()[0].split("\n")[:-1]
        # The count can stop early, as a flood leaves none of the earlier lines.
        gone = len(settled.split("\n", len(self._lines))) - 1
        old, due = self._lines[gone:], self._due[gone:]
        reach = text.window.take_reach()
        kept = min(len(old), max(len(lines) - (reach or 0), 0))
        kept = next((index for index in range(kept) if old[index] != lines[index]), kept)
        if reach is not None:
            wait = _REDRAWN_STILL_S * 2 ** min(corrections, 8)  # a slow redraw leaves few old frames
        else:
            wait = _HIDDEN_STILL_S if text.filter.cursor_hidden else _STILL_S
        self._lines, self._due = lines, due[:kept] + [now + wait] * (len(lines) - kept)

    def text(self, now: float) -> str:
        self._count = next((index for index, due in enumerate(self._due) if due > now), len(self._due))
        lines = self._lines[: self._count]
        while lines and not lines[-1].strip():  # empty lines may be room for a frame
            lines.pop()
        return "".join(line + "\n" for line in lines)
