"""The signal that what the page shows has changed."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager


class PageState:
    """A signal that wakes the open pages when what they show may have changed."""

    def __init__(self) -> None:
        self._followers: set[asyncio.Event] = set()

    @property
    def watched(self) -> bool:
        return bool(self._followers)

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
