"""A transport whose writes wait in a queue for a task that sends them."""

import asyncio

from ttyhelm.transports.base import Transport


class QueuedTransport(Transport):
    """The sending task waits for `_has_work`, takes from `_unsent`, and sets `_sent` once that is empty."""

    def __init__(self) -> None:
        self._takes_input = True  # while it is false, writes are dropped
        self._unsent = bytearray()
        self._has_work = asyncio.Event()
        self._sent = asyncio.Event()
        self._sent.set()

    def write(self, data: bytes) -> None:
        if self._takes_input:
            self._unsent += data
            self._sent.clear()
            self._has_work.set()

    @property
    def backlog(self) -> int:
        return len(self._unsent)

    def discard_backlog(self) -> None:
        self._unsent.clear()
        self._sent.set()

    async def drain(self) -> None:
        await self._sent.wait()

    def _refuse_input(self) -> None:
        """Drops what is queued and what is written later, which was meant for a terminal that has gone."""
        self._takes_input = False
        self.discard_backlog()
