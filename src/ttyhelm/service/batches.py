"""Gathers the requests of one command on several sessions, so that those which are held share an approval.

Nobody sees the approval while it gathers, and nothing joins it afterwards. So a person's decision never
covers a host that they were not shown.
"""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, field

Batch = tuple[str, int]  # a token, and how many sessions have a request with it

_STRAGGLER_S = 5.0  # a session that is busy for longer gets an approval of its own
_MAX_BATCHES = 1000


@dataclass
class _Gathering:
    """An approval that more requests may still join."""

    id: str
    text: str
    timer: asyncio.TimerHandle
    members: int = 0
    closed: asyncio.Event = field(default_factory=asyncio.Event)


class Batches:
    """The batches that still have a session to hear from."""

    def __init__(self, on_closed: Callable[[str], None]) -> None:
        self._on_closed = on_closed
        self._arrived: dict[Batch, set[str]] = {}  # the names of the sessions
        self._gathering: dict[Batch, _Gathering] = {}

    def join(self, batch: Batch, text: str, own_id: str) -> tuple[str, int]:
        """The id that a newly held request is to have, and its number among those that share it."""
        gathering = self._gathering.get(batch)
        if gathering and gathering.text != text:  # a person is shown one text
            return own_id, 0
        timer = asyncio.get_running_loop().call_later(_STRAGGLER_S, self._close, batch)
        if not gathering:
            self._gathering[batch] = _Gathering(own_id, text, timer)
            return own_id, 0
        gathering.timer.cancel()
        gathering.timer, gathering.members = timer, gathering.members + 1
        return gathering.id, gathering.members

    def arrive(self, batch: Batch, session: str) -> None:
        """Notes that a session's request has been held, let through or refused."""
        arrived = self._arrived.setdefault(batch, set())
        arrived.add(session)
        if len(arrived) >= batch[1]:
            del self._arrived[batch]
            self._close(batch)
        elif len(self._arrived) > _MAX_BATCHES:  # of clients that died half way
            del self._arrived[next(iter(self._arrived))]

    def is_gathering(self, approval_id: str) -> bool:
        return any(each.id == approval_id for each in self._gathering.values())

    async def gathered(self, batch: Batch) -> None:
        if gathering := self._gathering.get(batch):
            await gathering.closed.wait()

    def _close(self, batch: Batch) -> None:
        if gathering := self._gathering.pop(batch, None):
            gathering.timer.cancel()
            gathering.closed.set()
            self._on_closed(gathering.id)
