"""What transports over a WebSocket share: ordered writes, steady reading and keep-alive."""

import asyncio
import logging
from abc import abstractmethod
from collections import deque
from contextlib import suppress
from typing import ClassVar

import aiohttp

from ttyhelm.api.results import DirectInfo
from ttyhelm.transports.base import Receiver
from ttyhelm.transports.direct.server import Server
from ttyhelm.transports.queued import QueuedTransport

KEEP_ALIVE_S = 4  # well below any usual limit that a proxy sets on a quiet connection
_MESSAGE_BYTES = 64 * 1024
_CLOSE_S = 2
_ENDS = (aiohttp.WSMsgType.CLOSE, aiohttp.WSMsgType.CLOSING, aiohttp.WSMsgType.CLOSED)

log = logging.getLogger(__name__)


class WebSocketTransport(QueuedTransport):
    server_awaits_acks: ClassVar[bool] = False  # it leaves Nagle's algorithm on: see `_acknowledge`

    def __init__(self, server: Server) -> None:
        super().__init__()
        self.server = server
        self._orders: deque[str] = deque()
        self._owes_ack = False
        self._conversation: asyncio.Task[None] | None = None
        self._releasing: asyncio.Task[None] | None = None

    @abstractmethod
    async def converse(self) -> None:
        """Pumps a socket, or one after another, and tells the receiver when the terminal is gone."""

    @abstractmethod
    async def send_input(self, socket: aiohttp.ClientWebSocketResponse, data: bytes) -> None: ...

    @abstractmethod
    def take(self, message: aiohttp.WSMessage) -> None: ...

    def describe(self) -> DirectInfo:
        return self.server.describe()

    async def release(self) -> None:
        """Runs once, however the terminal ended."""
        await self.server.endpoint.close()

    def start(self, receiver: Receiver) -> None:
        self.receiver = receiver
        self._conversation = asyncio.create_task(self._converse())

    def order(self, message: str) -> None:
        """Queues a message that is not input, such as a new size."""
        self._orders.append(message)
        self._has_work.set()

    async def stop(self, grace: float) -> None:
        self.fall_silent()
        await self._release_once()

    def fall_silent(self) -> None:
        self._refuse_input()
        if self._conversation:
            self._conversation.cancel()

    async def pump(self, socket: aiohttp.ClientWebSocketResponse) -> int | None:
        """Until the socket closes, and gives the code of the server's close frame if there was one.

        aiohttp's `close_code` also depends on whether our answer to that frame could still be sent.
        """
        self._has_work.set()
        writer, pinger = asyncio.create_task(self._write(socket)), asyncio.create_task(_keep_alive(socket))
        try:
            while (message := await socket.receive()).type not in _ENDS:
                if message.type is aiohttp.WSMsgType.PING:
                    with suppress(ConnectionError):  # output may still lie unread
                        await socket.pong(message.data)
                else:
                    self.take(message)
                    self._acknowledge()
        finally:
            writer.cancel()
            pinger.cancel()
        return message.data if message.type is aiohttp.WSMsgType.CLOSE else None

    def _acknowledge(self) -> None:
        """Has a frame sent that only carries TCP's acknowledgement.

        With Nagle's algorithm a server holds its next output back until the last is acknowledged, and a
        kernel with nothing to send puts that off for 40 ms or more. TCP_QUICKACK would help only on Linux,
        and only with no proxy or tunnel on the way.
        """
        if self.server_awaits_acks:
            self._owes_ack = True
            self._has_work.set()

    async def _converse(self) -> None:
        try:
            await self.converse()
        except Exception as error:  # it must end the session, not hang its callers
            log.error("%s: the connection failed with %s", self.name, type(error).__name__)
            self.receiver.closed(f"the connection failed ({type(error).__name__})")
        self._refuse_input()
        await self._release_once()

    async def _write(self, socket: aiohttp.ClientWebSocketResponse) -> None:
        with suppress(ConnectionError, aiohttp.ClientError):  # the reader reports it
            while await self._has_work.wait():
                self._has_work.clear()
                owes_ack, self._owes_ack = self._owes_ack, False
                if owes_ack and not self._orders and not self._unsent:
                    await socket.pong()  # RFC 6455 allows one that nobody asked for, and it gets no answer
                while self._orders or self._unsent:
                    if self._orders:
                        await socket.send_str(self._orders.popleft())
                    else:
                        data = bytes(self._unsent[:_MESSAGE_BYTES])
                        del self._unsent[:_MESSAGE_BYTES]
                        await self.send_input(socket, data)
                self._sent.set()

    async def _release_once(self) -> None:
        self._releasing = self._releasing or asyncio.create_task(self.release())
        await asyncio.shield(self._releasing)


async def _keep_alive(socket: aiohttp.ClientWebSocketResponse) -> None:
    """Keeps bytes moving both ways.

    aiohttp's heartbeat is left to find a dead connection. Made this frequent, it would give up on a slow one.
    """
    with suppress(ConnectionError, aiohttp.ClientError):  # the reader reports it
        while True:
            await asyncio.sleep(KEEP_ALIVE_S)
            await socket.ping()


async def hang_up(socket: aiohttp.ClientWebSocketResponse) -> None:
    with suppress(TimeoutError):
        await asyncio.wait_for(socket.close(), _CLOSE_S)
