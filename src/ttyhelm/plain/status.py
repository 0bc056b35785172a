"""What is drawn on numbered rows between a save and a restore of the cursor, as apt's bar is."""

from ttyhelm.plain.grid import MOVE_LIMIT, Grid


class Status:
    """A page of its own, above which the output goes on, as neither knows where the other's rows are."""

    def __init__(self) -> None:
        self.page: Grid | None = None
        self.left: Grid | None = None  # the output's grid, while the cursor is in the status
        self.under_region = MOVE_LIMIT  # the first row under the latest region, even if that is gone
        self.has_moved = False  # the output may have scrolled it since it was drawn

    def enter(self, output: Grid, height: int) -> Grid:
        """Takes the cursor from the output's grid, and returns the one that it is now in."""
        self.page = self.page or Grid(output.cols, output.modes, height)
        self.left, self.page.holds_status = output, True
        return self.page

    def leave(self) -> Grid | None:
        """Returns the output's grid, if the cursor was in the status."""
        output, self.left = self.left, None
        self.has_moved &= not output
        return output

    def text(self) -> str:
        lines = self.page.text().split("\n") if self.page else []
        return "".join(line + "\n" for line in lines if line.strip())

    def erase_below(self, y: int, height: int) -> None:
        """Erases what is under that row of the output."""
        # The cursor may be further down than it seems, so the upper half counts as above it.
        first = min(self.under_region, max(y, height // 2))
        for row in self.page.rows[first:] if self.page else []:
            row.erase(0)

    def take_page(self) -> Grid | None:
        """Ends the status, and returns its page for the output to go on in, unless it is unused."""
        page = self.page if self.left or self.text() else None
        if page:
            page.holds_status = False
            if self.has_moved and not self.left:
                page.doubt(self.under_region)
        self.page = self.left = None
        return page
