"""A Jupyter terminal. It outlives its socket, so a dropped connection is made again."""

import asyncio
import codecs
import json
import logging
import time
from typing import Any

import aiohttp

from ttyhelm.api.errors import Error, LoginRequired, Unreachable
from ttyhelm.api.results import DirectInfo
from ttyhelm.charsets import NO_TEXT
from ttyhelm.transports.base import Launch, Traits
from ttyhelm.transports.direct.endpoint import NobodyListens, NotUpgraded
from ttyhelm.transports.direct.handover import Access, Handover
from ttyhelm.transports.direct.jupyter_files import JupyterFiles
from ttyhelm.transports.direct.jupyter_hub import ServerStopped
from ttyhelm.transports.direct.jupyter_server import JupyterServer
from ttyhelm.transports.direct.websocket import WebSocketTransport, hang_up
from ttyhelm.transports.replayed import Bookmark, Replayed

RECONNECT_S = 60
NO_SERVER_S = 5  # a server that has stopped took its terminals with it; a tunnel comes back sooner
_FIRST_PAUSE_S, _LONGEST_PAUSE_S = 0.05, 2.0
_REPLACED = "\ufffd".encode()  # what Jupyter makes of bytes that are not UTF-8

log = logging.getLogger(__name__)


class JupyterTransport(WebSocketTransport):
    name = "jupyter"
    traits = Traits(text_only=True, reattachable=True)
    server_awaits_acks = True
    server: JupyterServer

    def __init__(self, server: JupyterServer, terminal: str, handover: Handover, bookmark: Bookmark) -> None:
        super().__init__(server)
        self.terminal = terminal
        self._handover = handover
        self._replayed = Replayed(bookmark)
        self._socket: aiohttp.ClientWebSocketResponse | None = None
        self._size: tuple[int, int] | None = None
        self._decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")
        self._inputs_sent = self._inputs_confirmed = 0
        self._replay_is_next = True
        self._has_ended = False

    @classmethod
    async def open(cls, server: JupyterServer, launch: Launch, handover: Handover) -> "JupyterTransport":
        transport = cls(server, f"ttyhelm_{launch.id}", handover, Bookmark())
        try:
            transport.terminal = await server.create_terminal(transport.terminal)
            handover.save(
                Access(server.endpoint.target.url, server.endpoint.route, base_path=server.base_path)
            )
            transport._socket = await server.connect(transport.terminal)
        except BaseException as error:
            await transport.stop(0)
            if isinstance(error, NotUpgraded):
                raise server.failure(error.reply, "open the terminal's WebSocket") from None
            raise
        transport.resize(launch.cols, launch.rows)
        return transport

    def handle(self) -> dict[str, Any]:
        return {"terminal": self.terminal}

    def describe(self) -> DirectInfo:
        return self.server.describe(self.terminal)

    def file_api(self) -> JupyterFiles:
        return JupyterFiles(self.server)

    async def converse(self) -> None:
        deadline, pause = time.monotonic() + RECONNECT_S, 0.0
        while not self._has_ended:
            try:
                self._socket = self._socket or await self._reconnect(deadline)
            except Error as error:
                self.receiver.closed(f"the connection was lost, and {error}")
                return
            connected = time.monotonic()
            await self.pump(self._socket)
            await hang_up(self._socket)
            if time.monotonic() - connected > _LONGEST_PAUSE_S:  # it held, so patience begins anew
                deadline, pause = time.monotonic() + RECONNECT_S, 0.0
            self._dropped()
            await asyncio.sleep(pause)
            pause = _longer(pause)

    async def send_input(self, socket: aiohttp.ClientWebSocketResponse, data: bytes) -> None:
        if text := self._decoder.decode(data):  # it holds back the first bytes of a character
            self._inputs_sent += 1
            await socket.send_str(json.dumps(["stdin", text], ensure_ascii=False))
            await socket.ping(b"%d" % self._inputs_sent)  # its pong says that the input has arrived

    def discard_backlog(self) -> None:
        super().discard_backlog()
        self._decoder.reset()

    def resize(self, cols: int, rows: int) -> None:
        self._size = cols, rows
        self.order(json.dumps(["set_size", rows, cols]))

    def take(self, message: aiohttp.WSMessage) -> None:
        if message.type is aiohttp.WSMsgType.PONG and message.data.isdigit():
            self._inputs_confirmed = int(message.data)
        elif message.type is aiohttp.WSMsgType.TEXT:
            match json.loads(message.data):
                case ["stdout", str(text)]:
                    self._take_output(text.encode(errors="replace"))
                case ["disconnect", *_]:
                    self._has_ended = True
                    self._handover.delete()
                    self.receiver.closed("the server closed the terminal", orderly=True)

    def suspend(self) -> None:
        self.fall_silent()
        self._handover.close()

    async def release(self) -> None:
        self._handover.delete()
        if self._socket:
            await hang_up(self._socket)
        if not self._has_ended and not await self.server.delete_terminal(self.terminal):
            log.warning("the terminal %s may be left on %s", self.terminal, self.server.endpoint.target)
        await super().release()

    def _take_output(self, data: bytes) -> None:
        if self._replay_is_next:
            self._replay_is_next = False
            data, certain = self._replayed.fresh(data)
            if not certain:
                self.receiver.missed("the server may not have kept all that was printed while we were away")
        else:
            self._replayed.note(data)
        self._handover.mark(self._replayed.bookmark)  # first, as a loss is reported and a repeat is not
        if data:
            self.receiver.received(data.replace(_REPLACED, NO_TEXT))

    def _dropped(self) -> None:
        self._socket, self._replay_is_next = None, True
        if self._inputs_confirmed != self._inputs_sent and not self._has_ended:
            self._inputs_confirmed = self._inputs_sent
            self.discard_backlog()  # the rest of a command, without its start, is another command
            self.receiver.missed("the connection dropped while input was on its way")
        if self._size:
            self.resize(*self._size)

    async def _reconnect(self, deadline: float) -> aiohttp.ClientWebSocketResponse:
        started, pause = time.monotonic(), 0.0
        failure: Error = Unreachable("it dropped again each time that it was made")
        while time.monotonic() < (started + NO_SERVER_S if isinstance(failure, NobodyListens) else deadline):
            await asyncio.sleep(pause)
            pause = _longer(pause)
            try:
                return await self.server.connect(self.terminal)
            except Unreachable as error:
                failure = error
            except NotUpgraded as refusal:
                if refusal.reply.status == 404:
                    self._has_ended = True
                    raise Unreachable("the terminal is gone") from None
                failure = self.server.failure(refusal.reply, "let us back in")
                if isinstance(failure, LoginRequired | ServerStopped):
                    break
        raise failure


def _longer(pause: float) -> float:
    return min(max(2 * pause, _FIRST_PAUSE_S), _LONGEST_PAUSE_S)
