"""One client's connection: frames in, frames out, and one request at a time."""

import asyncio
import errno
import logging
import os
from collections import deque
from collections.abc import Awaitable, Callable
from typing import Any, cast

from ttyhelm.api import wire
from ttyhelm.api.advice import Advice
from ttyhelm.api.errors import BadRequest, Error, StorageFailed, TooLarge
from ttyhelm.daemon.peers import Peer
from ttyhelm.live.operations import Run

log = logging.getLogger(__name__)

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_SHORT_LIST = 200  # a longer one is encoded off the event loop

Sent = bytes | dict[str, Any]


class Connection(asyncio.Protocol):
    """One client on the socket. It serves one request at a time, and is that request's channel."""

    def __init__(
        self, answer: Callable[["Connection", dict[str, Any]], Awaitable[Any]], everyone: set["Connection"]
    ) -> None:
        self._answer = answer
        self._everyone = everyone
        self._loop = asyncio.get_running_loop()
        self._unread = bytearray()
        self._writable = asyncio.Event()
        self._writable.set()
        self._listener: Callable[[Sent], None] | None = None
        self._unheard: deque[Sent] = deque()
        self._on_closed: list[Callable[[], None]] = []
        self.task: asyncio.Task[None] | None = None

    # What a handler may do

    def notify(self, notice: str | Advice) -> None:
        self._write(wire.message(notice=str(notice), **Advice.of(notice).as_fields()))

    async def send_data(self, data: bytes) -> None:
        await self._send(wire.frame(wire.DATA, data))

    async def send_output(self, run: Run, offset: int, output: bytes, kind: bytes = wire.OUTPUT) -> None:
        position = wire.POSITION.pack(run.id.encode(), offset, *run.size_before(offset), run.crlf)
        await self._send(wire.frame(kind, position, output))

    def listen(self, listener: Callable[[Sent], None]) -> None:
        self._listener = listener
        while self._unheard:
            listener(self._unheard.popleft())

    def when_closed(self, action: Callable[[], None]) -> None:
        self._on_closed.append(action)

    def close(self) -> None:
        if self.task:
            self.task.cancel()
        self._transport.close()

    # What asyncio calls

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)
        self._socket = transport.get_extra_info("socket")
        self.peer = Peer(self._socket)
        self._everyone.add(self)

    def connection_lost(self, exc: Exception | None) -> None:
        self._everyone.discard(self)
        self.close()  # a command that is still queued must never be typed for a caller who has left
        for action in self._on_closed:
            action()

    def pause_writing(self) -> None:
        self._writable.clear()

    def resume_writing(self) -> None:
        self._writable.set()

    def data_received(self, data: bytes) -> None:
        self._unread += data
        while len(self._unread) >= wire.HEADER.size:
            kind, length = wire.HEADER.unpack_from(self._unread)
            if length > wire.MAX_FRAME_BYTES:
                self._write(wire.message(error=TooLarge("the request is too large", "send less at once")))
                return self.close()
            if len(self._unread) < (end := wire.HEADER.size + length):
                break
            payload = bytes(self._unread[wire.HEADER.size : end])
            del self._unread[:end]
            try:
                sent = wire.parse(payload) if kind == wire.MESSAGE else payload
            except (ValueError, RecursionError):
                self._write(wire.message(error=BadRequest("the request is not JSON", "use ttyhelm's client")))
                return self.close()
            self._take(sent)
        return None

    def _take(self, sent: Sent) -> None:
        if self._listener:
            self._listener(sent)
        elif self.task:
            self._unheard.append(sent)
        elif isinstance(sent, dict) and "verb" in sent:  # else it was meant for a request that just ended
            self.task = self._loop.create_task(self._serve(sent))

    def _has_client_left(self) -> bool:
        """Asks the kernel: a daemon that has fallen behind reads a request before the end that follows it."""
        try:
            os.write(self._socket.fileno(), b"")
        except OSError as error:
            return not isinstance(error, BlockingIOError)
        return False

    async def _serve(self, envelope: dict[str, Any]) -> None:
        if self._has_client_left():
            return
        try:
            result = await self._answer(self, envelope)
            is_long = isinstance(result, list) and len(result) > _SHORT_LIST
            reply = (
                await asyncio.to_thread(wire.message, result=result)
                if is_long
                else wire.message(result=result)
            )
        except Error as error:
            reply = wire.message(error=error.with_steps())
        except Exception as error:
            log.exception("%s failed", envelope["verb"])
            is_storage = isinstance(error, OSError) and (error.filename or error.errno in _NO_ROOM)
            kind = StorageFailed if is_storage else Error
            reply = wire.message(error=kind(f"the daemon failed: {error}", "daemon.log has the details"))
        self.task = self._listener = None
        self._unheard.clear()
        self._write(reply)

    async def _send(self, frame: bytes) -> None:
        self._write(frame)
        await self._writable.wait()

    def _write(self, frame: bytes) -> None:
        if not self._transport.is_closing():
            self._transport.write(frame)
