"""The settings of a terminal that decide where text lands."""


class Modes:
    """Shared by all the grids of one output, as they outlast any line or page."""

    def __init__(self) -> None:
        self.is_unfollowed = False  # at some time, the terminal may have had other settings than these
        self.reset()

    def reset_softly(self) -> None:
        """Resets as xterm does. Ghostty ignores the request, so any change puts the two at odds."""
        self.is_unfollowed |= bool(not self.wraps or self.inserts or self.region or self.counts_from_region)
        self.reset()

    def reset(self) -> None:
        self.wraps = True
        self.inserts = False
        self.region: range | None = None  # the rows that scroll, unless all do
        self.counts_from_region = False  # "origin mode": row 1 is the region's first
        self._saved_counts_from_region = False

    @property
    def shifts_rows(self) -> bool:
        """Whether row 1 is not the screen's first. In Ghostty, a move to a column then changes rows too."""
        return bool(self.counts_from_region and self.region and self.region.start)

    def switch(self, name: str, is_on: bool) -> None:
        """Sets the mode that a sequence names as "4" or "?7". Most names are of no concern."""
        match name:
            case "4":
                self.inserts = is_on
            case "?6":
                self.counts_from_region = is_on
            case "?7":
                self.wraps = is_on
            case "?40" | "?45" | "?69" | "?1045":
                self.is_unfollowed |= is_on

    def save(self) -> None:
        """Keeps what a terminal saves along with the cursor."""
        self._saved_counts_from_region = self.counts_from_region

    def restore(self) -> None:
        self.counts_from_region = self._saved_counts_from_region

    def row_numbered(self, number: int, height: int) -> int:
        """The row of the screen, from 0, that a move to that number lands on."""
        rows = self.region if self.region and self.counts_from_region else range(height)
        return rows[min(number, len(rows)) - 1]
