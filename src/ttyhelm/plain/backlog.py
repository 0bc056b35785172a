"""The text above the grid, which is kept as strings so that output that only scrolls stays fast."""

from itertools import accumulate


class Backlog:
    def __init__(self) -> None:
        self.settled: list[str] = []  # pieces of the text that can no longer change
        self.lines: list[str] = []  # those after it, which the cursor can still reach

    def add_lines(self, text: str, keep: int) -> None:
        """Adds whole lines, and settles all but the last `keep`."""
        *older, _ = lines = text.rsplit("\n", keep + 1)
        if len(lines) > keep + 1:
            self.settle_lines()
            self.settled += [older.pop(0), "\n"]
        self.lines += older
        self.settle_lines(keep)

    def settle_lines(self, keep: int = 0) -> None:
        if (count := len(self.lines) - keep) > 0:
            self.settled += ["\n".join(self.lines[:count]), "\n"]
            del self.lines[:count]

    def take_settled(self, room: int) -> str:
        """Lines that fill the screen's `room`, in characters, put those before them out of reach."""
        lengths = accumulate(map(len, reversed(self.lines)))
        self.settle_lines(1 + sum(length <= room for length in lengths))
        settled, self.settled = "".join(self.settled), []
        return settled
