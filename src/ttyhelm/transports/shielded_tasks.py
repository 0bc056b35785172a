"""Work that must finish even if whoever asked for it goes away."""

import asyncio
import logging
from collections.abc import Coroutine
from typing import Any, TypeVar

from ttyhelm.api.errors import Error

Outcome = TypeVar("Outcome")

log = logging.getLogger(__name__)


class ShieldedTasks:
    """A set of tasks that their callers cannot cancel, and that a shutdown waits for."""

    def __init__(self) -> None:
        self._tasks: set[asyncio.Task[Any]] = set()

    def run(self, work: Coroutine[Any, Any, Outcome]) -> asyncio.Future[Outcome]:
        """Starts the work. Cancelling what this returns does not cancel it."""
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._ended)
        return asyncio.shield(task)

    async def finish(self, timeout: float | None = None) -> None:
        """Waits for all of them, and cancels those that take longer."""
        if self._tasks:
            _, late = await asyncio.wait(self._tasks, timeout=timeout)
            for task in late:
                task.cancel()

    def _ended(self, task: asyncio.Task[Any]) -> None:
        self._tasks.discard(task)
        error = None if task.cancelled() else task.exception()
        if error and not isinstance(error, Error):  # those are for the caller, who may be gone
            log.error("a task failed", exc_info=error)
