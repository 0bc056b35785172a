"""Lets a caller take back, with Ctrl-C, a request that is still waiting."""

import asyncio
from typing import Any

from ttyhelm.api.errors import Error
from ttyhelm.service.call import Channel


class CancelOnInterrupt:
    """A block that ends with an error once the caller sends anything, unless something else listens."""

    def __init__(self, channel: Channel, error: type[Error], message: str) -> None:
        self._channel = channel
        self._error = error
        self._message = message
        self._task: asyncio.Task[Any] | None = None
        self._withdrawn = False

    def __enter__(self) -> None:
        self._channel.listen(self._withdraw)
        if self._withdrawn:  # it came with the request
            raise self._error(self._message)
        self._task = asyncio.current_task()

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        task, self._task = self._task, None
        # If the task has also been cancelled by another, that comes first.
        if task and self._withdrawn and not task.uncancel() and kind is asyncio.CancelledError:
            raise self._error(self._message) from None

    def _withdraw(self, _: object) -> None:
        if self._task and not self._withdrawn:
            self._task.cancel()
        self._withdrawn = True
