"""The daemon's side of a transfer's dialogue."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from typing import Any

from ttyhelm.api import files
from ttyhelm.api.errors import Error, Unreachable
from ttyhelm.files.far_side import AGAIN

_PATIENCE_S = 120.0


class LocalEnd:
    """The client. One that is suspended must not keep the terminal for ever."""

    def __init__(self, send: Callable[[bytes], Awaitable[None]]) -> None:
        self._send = send
        self._unheard: asyncio.Queue[bytes] = asyncio.Queue()

    def take(self, sent: bytes | dict[str, Any]) -> None:
        if isinstance(sent, bytes):
            self._unheard.put_nowait(sent)

    async def say(self, **fields: Any) -> None:
        async with _patiently(0):
            await self._send(files.note(**fields))

    async def send(self, data: bytes) -> None:
        if not self._unheard.empty():  # a client that is taking blocks speaks only to give up
            await self.hear()
        async with _patiently(0):
            await self._send(files.block(data))

    async def hear(self, work_s: float = 0) -> Any:
        async with _patiently(work_s):
            heard = files.parse(await self._unheard.get())
        if isinstance(heard, dict) and "abandon" in heard:
            raise Error.from_dict(heard["abandon"])
        return heard


@asynccontextmanager
async def _patiently(work_s: float) -> AsyncIterator[None]:
    try:
        async with asyncio.timeout(_PATIENCE_S + work_s):
            yield
    except TimeoutError:
        raise Unreachable("the local end of the transfer stopped answering", AGAIN) from None
