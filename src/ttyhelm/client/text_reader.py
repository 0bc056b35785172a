"""A run's output as plain text for one caller, who may have had some of it, and may want it as it comes."""

import time
from collections.abc import Callable

from ttyhelm.plain import PlainText
from ttyhelm.plain.delivery import Given, StillLines


class TextReader:
    """Returns only settled text, whatever the timing. `stream` also gets lines that stand still."""

    def __init__(
        self, cols: int, rows: int, earlier: bytes = b"", stream: Callable[[bytes], object] | None = None
    ) -> None:
        """`earlier` is output that the caller has had, which what follows may redraw."""
        self.text = PlainText(cols, rows)
        given = self._lead_in(earlier) if earlier else ""
        self.returned, self.streamed = Given(given), Given(given)
        self._stream = stream
        self._still = StillLines()

    @property
    def due(self) -> float | None:
        """When to call `stream_still_lines`, unless more output comes first."""
        return self._still.due

    def feed(self, data: bytes) -> bytes:
        settled = self.text.feed(data)
        returned = self.returned.settle(settled)
        encoded = returned.encode()
        if self._stream:
            news = self.streamed.settle(settled)
            self._send(encoded if news is returned else news.encode())
            self._still.update(self.text, settled, time.monotonic(), self.streamed.corrections)
            self.stream_still_lines()
        return encoded

    def unsettled_lines(self) -> bytes:
        """The lines above the cursor that are yet to be returned, as they now read."""
        return self.returned.copy().offer(self.text.window.text()[0]).encode()

    def stream_still_lines(self) -> None:
        self._send(self.streamed.offer(self._still.text(time.monotonic())).encode())

    def finish(self) -> bytes:
        rest, self._still = self.text.flush(), StillLines()
        if self._stream:
            self._send(self.streamed.finish(rest).encode())
        return self.returned.finish(rest).encode()

    def _lead_in(self, earlier: bytes) -> str:
        """Renders what the caller has had, and gives the part of it that is not settled."""
        self.text.feed(earlier)
        self.text.filter.replaced = False
        self.text.window.take_reach()
        return self.text.pending

    def _send(self, data: bytes) -> None:
        if data and self._stream:
            self._stream(data)
