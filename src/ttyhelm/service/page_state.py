"""What the page shows besides terminals: named parts, each a set of items by key.

To add a part, decorate a function with `@part`, and call `PageState.changed` when its items may differ.
Parts are also read again shortly after any session's output.
"""

import asyncio
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ttyhelm.service.call import Call

Part = Callable[["Call"], Mapping[str, Any]]
PARTS: dict[str, Part] = {}


def part(function: Part) -> Part:
    """The part has the function's name. It returns new objects each time, so that changes can be seen."""
    PARTS[function.__name__] = function
    return function


class PageState:
    """Wakes the open pages when what they show may have changed."""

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
