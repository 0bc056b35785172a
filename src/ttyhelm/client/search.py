"""Numbered lines of a run's output: those that match, or those in a range."""

import math
import re
from collections import deque
from collections.abc import Callable, Iterable

from ttyhelm.api.errors import BadRequest
from ttyhelm.client.output import Output
from ttyhelm.patterns import compile_pattern, search

_RANGE = re.compile(r"\s*(?:-(?P<last>\d{1,9}):?|(?P<one>\d{1,18})|(?P<a>\d{0,18})[:,-](?P<b>\d{0,18}))\s*")


class Search(Output):
    """Gives `emit` each wanted line and its number, as grep -n does: `7:match`, and `8-context`.

    With a `width`, a longer line is cut to that much round its match.
    """

    def __init__(
        self,
        emit: Callable[[int, str], object],
        grep: str | None,
        context: int,
        lines: str | None,
        width: int | None = None,
    ) -> None:
        super().__init__(raw=False, limit=None, on_output=None)
        self._emit = emit
        self._pattern = None if grep is None else compile_pattern(grep)
        self._first, self.last_wanted, from_end = parse_range(":" if lines is None else lines)
        self._last = self.last_wanted or math.inf
        self._ending: deque[str] | None = deque(maxlen=from_end) if from_end else None
        self._context = context
        self._width = width
        self._before: deque[str] = deque(maxlen=min(context, 10**9))
        self._shown_until = 0
        self._unfinished = bytearray()
        self.total_lines = 0
        self.matches = 0

    def keep(self, data: bytes) -> None:
        whole, newline, rest = data.rpartition(b"\n")
        if newline:
            self._take((self._unfinished + whole).decode().split("\n"))
            self._unfinished.clear()
        self._unfinished += rest

    def text(self, where: str) -> tuple[str, int]:
        if self._unfinished:
            self._take([self._unfinished.decode()])
        if self._ending:
            self._look_at(self._ending, self.total_lines - len(self._ending) + 1)
        return "", 0

    def _take(self, lines: list[str]) -> None:
        first, self.total_lines = self.total_lines + 1, self.total_lines + len(lines)
        if self._ending is not None:
            self._ending.extend(lines)
        elif first <= self._last and self.total_lines >= self._first:
            self._look_at(lines, first)

    def _look_at(self, lines: Iterable[str], first: int) -> None:
        for number, line in enumerate(lines, first):
            if not self._first <= number <= self._last:
                continue
            if not self._pattern:
                self._emit(number, f"{number}:{line}\n")
            elif found := search(self._pattern, line):
                for earlier, text in enumerate(self._before, number - len(self._before)):
                    self._show(earlier, "-", text)
                self._before.clear()
                self._show(number, ":", line, found.start())
                self.matches, self._shown_until = self.matches + 1, number + self._context
            elif number <= self._shown_until:
                self._show(number, "-", line)
            else:
                self._before.append(line)

    def _show(self, number: int, sign: str, line: str, column: int = 0) -> None:
        self._emit(number, f"{number}{sign}{around(line, column, self._width or len(line))}\n")


def around(line: str, column: int, width: int) -> str:
    """At most `width` characters of a line, with that column in them, and … where it was cut."""
    start = max(0, min(column - width // 3, len(line) - width))
    return "…" * (start > 0) + line[start : start + width] + "…" * (start + width < len(line))


def parse_range(text: str) -> tuple[int, int | None, int]:
    """The first and last line, and how many to take from the end in their place."""
    if found := _RANGE.fullmatch(text):
        first, last = found["one"] or found["a"], found["one"] or found["b"]
        if int(last or 1) > 0 and int(found["last"] or 1) > 0 and int(first or 1) <= float(last or math.inf):
            return int(first or 1) or 1, int(last) if last else None, int(found["last"] or 0)
    hint = "give FIRST:LAST, counting from 1, such as 100:150 or 100: or, for the last 50, -50:"
    raise BadRequest(f"{text[:80]!r} is not a range of lines", hint)
