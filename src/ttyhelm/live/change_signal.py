"""Wakes whoever waits for something to change, so that nothing has to poll."""

import asyncio
import math
import time
from collections.abc import Callable


def deadline_in(seconds: float | None) -> float:
    """The monotonic time at which a timeout ends. No timeout, or one of 0, never does."""
    return time.monotonic() + seconds if seconds else math.inf


class ChangeSignal:
    """A signal that wakes each task that waits for something to change."""

    def __init__(self) -> None:
        self._waiters: dict[asyncio.Future[None], Callable[[], object] | None] = {}

    def notify(self) -> None:
        for waiter, matters in self._waiters.items():
            if not matters or matters():
                _wake(waiter)

    async def wait(self, deadline: float = math.inf, matters: Callable[[], object] | None = None) -> None:
        """Waits for the next change or the deadline.

        Asking if a change `matters` is far cheaper than waking.
        """
        loop = asyncio.get_running_loop()
        waiter: asyncio.Future[None] = loop.create_future()
        timer = loop.call_later(deadline - time.monotonic(), _wake, waiter) if deadline < math.inf else None
        self._waiters[waiter] = matters
        try:
            await waiter
        finally:
            del self._waiters[waiter]
            if timer:
                timer.cancel()

    async def until(self, condition: Callable[[], object], deadline: float = math.inf) -> bool:
        while not condition():
            if time.monotonic() >= deadline:
                return False
            await self.wait(deadline)
        return True


def _wake(waiter: asyncio.Future[None]) -> None:
    if not waiter.done():
        waiter.set_result(None)
