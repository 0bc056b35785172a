"""The daemon's end of a stream that runs beside a shell."""

import asyncio
from typing import Any

from ttyhelm.api.errors import Unreachable
from ttyhelm.transports.durable.connection import Connection
from ttyhelm.transports.holder.streams import Stream

_AHEAD_BYTES = 1024 * 1024


def discard_unsent(connection: Connection, stream: Stream) -> None:
    """Drops what has never left, and has the holder drop what the program has not read."""
    del stream.outbox[max(stream.furthest - stream.kept, 0) :]
    connection.order("discard", stream.number, before=stream.written)


class HolderChannel(Stream):
    """A `Channel` that a holder provides. It ends with this daemon."""

    def __init__(self, connection: Connection, number: int) -> None:
        super().__init__(number)
        self._connection = connection
        self._changed = asyncio.Event()
        self._is_closed = False
        connection.link.add(self)
        connection.users[number] = self

    @property
    def outcome(self) -> str:
        return (self.peer_ending or b"").decode(errors="replace")

    async def read(self) -> bytes:
        while not self.inbox and self.peer_ending is None:
            await self._wait()
        if not self.inbox and self.outcome.startswith("!"):
            raise Unreachable(f"the far side could not start it: {self.outcome[1:]}", "check the cause there")
        self._connection.flush()
        return self.take()

    def write(self, data: bytes) -> None:
        if self.ending is None:
            self.outbox += data
            self._connection.flush()

    async def drain(self, *, fully: bool = False) -> None:
        while (
            not self.is_settled
            if fully
            else len(self.outbox) > self._connection.link.window.size + _AHEAD_BYTES
        ):
            await self._wait()

    def finish(self, ending: bytes = b"") -> None:
        super().finish(ending)
        self._connection.flush()

    def discard_backlog(self) -> None:
        discard_unsent(self._connection, self)

    def resize(self, cols: int, rows: int) -> None:
        self._connection.order("resize", self.number, cols=cols, rows=rows)

    def close(self) -> None:
        if not self._is_closed:
            self._is_closed = True
            self._connection.forget(self.number)
            self._connection.order("close", self.number)
            self._changed.set()

    def arrived(self) -> None:
        self._changed.set()

    def connection_changed(self) -> None:
        self._changed.set()

    def reported(self, facts: dict[str, Any]) -> None: ...

    async def _wait(self) -> None:
        if failure := self._connection.failure:
            raise Unreachable(f"the session has ended: {failure.message}", "check what was done")
        if self._is_closed:
            raise Unreachable("the session has ended", "check what was done")
        self._changed.clear()
        await self._changed.wait()
