"""The signal that what the page shows has changed."""

import asyncio
import time
from collections.abc import Iterator
from contextlib import contextmanager

_RETURNS_WITHIN_S = 15.0


class PageState:
    """A signal that wakes the open pages when what they show may have changed."""

    def __init__(self) -> None:
        self._followers: set[asyncio.Event] = set()
        self._expected_until = 0.0

    @property
    def watched(self) -> bool:
        """Whether a page is open, or was a moment ago: it may be reloading, or changing networks."""
        return bool(self._followers) or time.monotonic() < self._expected_until

    def changed(self) -> None:
        for stale in self._followers:
            stale.set()

    @contextmanager
    def follow(self) -> Iterator[asyncio.Event]:
        self._followers.add(stale := asyncio.Event())
        try:
            yield stale
        finally:
            self._followers.remove(stale)
            self._expected_until = time.monotonic() + _RETURNS_WITHIN_S
