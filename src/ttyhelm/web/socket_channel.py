"""A WebSocket as the channel of one request."""

import asyncio
import json
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from aiohttp import WSMsgType, web

from ttyhelm.api.advice import Advice
from ttyhelm.service.call import NoChannel

_WINDOW_BYTES = 64 * 1024


class SocketChannel(NoChannel):
    """A browser takes in all that it is sent, however slowly it draws. So it says what it has drawn."""

    def __init__(self, socket: web.WebSocketResponse) -> None:
        self._socket = socket
        self._listener: Callable[[bytes | dict[str, Any]], None] = lambda _: None
        self._undrawn = 0
        self._drew = asyncio.Event()
        self._notices: asyncio.Queue[str] = asyncio.Queue()

    def notify(self, notice: str | Advice) -> None:
        if self._notices.empty():  # a browser that does not read must not fill our memory
            self._notices.put_nowait(str(notice))

    async def send_notices(self) -> None:
        with suppress(ConnectionError):
            while True:
                await self._socket.send_json({"notice": await self._notices.get()})

    async def send_data(self, data: bytes) -> None:
        self._undrawn += len(data)
        await self._socket.send_bytes(data)
        while self._undrawn > _WINDOW_BYTES:
            self._drew.clear()
            await self._drew.wait()

    def listen(self, listener: Callable[[bytes | dict[str, Any]], None]) -> None:
        self._listener = listener

    async def receive(self) -> None:
        """Until the browser leaves, or says something that our page never would."""
        async for message in self._socket:
            if message.type is WSMsgType.BINARY:
                self._listener(message.data)
                continue
            match parse(message.data):
                case {"drawn": int(count)}:
                    self._undrawn -= count
                    self._drew.set()
                case {"resume": True} as said:
                    self._listener(said)
                case _:
                    return


def parse(text: object) -> Any:
    try:
        return json.loads(text) if isinstance(text, str) else None
    except (ValueError, RecursionError):
        return None
