"""Runs a command as ssh would, on pipes that a holder provides."""

import asyncio
from collections.abc import Awaitable, Callable

from ttyhelm.live.side_stream import SideStream
from ttyhelm.transports.channels import Channel

_INPUTS_AHEAD = 2


class PipedChannel:
    """One command's stdin, stdout, stderr and status. It is used as an `ExecChannel` is."""

    def __init__(self, stream: SideStream, emit: Callable[[str, bytes], Awaitable[None]]) -> None:
        self._stream = stream
        self._emit = emit
        self._input: asyncio.Queue[bytes] = asyncio.Queue()

    def give(self, data: bytes) -> None:
        """Sends the command some input. Empty input ends its stdin."""
        self._input.put_nowait(data)

    async def run(self, command: str) -> int:
        channel, errors = await self._stream.start_piped(command)
        feeding, *copying = map(
            asyncio.create_task, (self._feed(channel), self._copy(channel, "o"), self._copy(errors, "e"))
        )
        try:
            await asyncio.gather(*copying)
        finally:
            for task in feeding, *copying:
                task.cancel()
            await asyncio.gather(feeding, *copying, return_exceptions=True)
        return self._stream.take_status()

    async def _feed(self, channel: Channel) -> None:
        for _ in range(_INPUTS_AHEAD):
            await self._emit("+", b"")
        while data := await self._input.get():
            self._stream.sizes["in"] += len(data)
            channel.write(data)
            await channel.drain()
            await self._emit("+", b"")
        channel.finish()

    async def _copy(self, channel: Channel, kind: str) -> None:
        while data := await channel.read():
            self._stream.sizes["out"] += len(data)
            await self._emit(kind, data)
