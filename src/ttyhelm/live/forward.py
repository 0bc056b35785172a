"""A port of this machine whose connections go on from the far side."""

import asyncio
import os
import socket
import struct
from contextlib import closing, suppress

from ttyhelm.api.advice import Notify
from ttyhelm.api.errors import BadRequest, Error, Unreachable
from ttyhelm.api.forwards import Route
from ttyhelm.journal.events import RunEnded, Withheld
from ttyhelm.live.operations import Run
from ttyhelm.live.scheduler import Order
from ttyhelm.live.session import Session
from ttyhelm.transports.channels import Channel, Channels

_READ_BYTES = 256 * 1024


class Forwarder:
    """One listening port. The journal has it as a run, with how much passed each way."""

    _server: asyncio.Server

    def __init__(self, session: Session, channels: Channels, route: Route, notify: Notify) -> None:
        self.route = route
        self._session = session
        self._channels = channels
        self._notify = notify
        self._run: Run | None = None
        self._connections: set[asyncio.Task[None]] = set()
        self._sizes = {"in": 0, "out": 0}

    async def bind(self) -> None:
        """Takes the port, and accepts nothing yet."""
        host, port = "0.0.0.0" if self.route.bind == "*" else self.route.bind.strip("[]"), self.route.port
        try:
            self._server = await asyncio.start_server(
                self._accept, host, port, limit=_READ_BYTES, start_serving=False
            )
        except (OSError, UnicodeError) as error:
            raise self._cannot_listen(error) from None
        self.route = self.route._replace(port=self._server.sockets[0].getsockname()[1])

    async def serve(self, order: Order, approval: str | None) -> None:
        context = self._session.state.context
        order = order._replace(command=f"wsh -L {self.route}")
        self._run = self._session.scheduler.open_run(
            context.shell if context else "", order, approval, beside=True
        )
        try:
            await self._server.start_serving()
        except OSError as error:
            raise self._cannot_listen(error) from None
        self._session.console.changed.notify()

    def close(self) -> None:
        self._server.close()
        for connection in self._connections:
            connection.cancel()
        if (run := self._run) and not run.finished:
            console = self._session.console
            console.record(RunEnded(run.serial, 0, beside=True))
            for direction, size in self._sizes.items():
                console.record(Withheld(run.command, direction, size))
            console.changed.notify()

    def _cannot_listen(self, error: Exception) -> Error:
        number = getattr(error, "errno", None) or 0
        cause = os.strerror(number) if number > 0 else error
        return BadRequest(
            f"cannot listen on {self.route.bind}:{self.route.port}: {cause}", "choose another port"
        )

    def _accept(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._connections.add(connection := asyncio.create_task(self._carry(reader, writer)))
        connection.add_done_callback(self._connections.discard)

    async def _carry(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        """A connection that fails at one end is reset at this one, so that it cannot pass for complete."""
        host, port = self.route.host, self.route.host_port
        with closing(self._channels.tunnel(host.strip("[]"), port)) as channel, closing(writer):
            halves = [
                asyncio.create_task(self._send(reader, channel)),
                asyncio.create_task(self._receive(channel, writer)),
            ]
            try:
                await asyncio.gather(*halves)
            except BaseException as error:
                _reset(writer)
                if isinstance(error, Error):
                    self._notify(f"the connection to {host}:{port} failed: {error.message}")
                elif not isinstance(error, OSError | RuntimeError):  # uvloop's, for a socket that has closed
                    raise
            finally:
                for half in halves:
                    half.cancel()

    async def _send(self, reader: asyncio.StreamReader, channel: Channel) -> None:
        while data := await reader.read(_READ_BYTES):
            self._sizes["in"] += len(data)
            channel.write(data)
            await channel.drain()
        channel.finish()
        await channel.drain(fully=True)

    async def _receive(self, channel: Channel, writer: asyncio.StreamWriter) -> None:
        while data := await channel.read():
            self._sizes["out"] += len(data)
            writer.write(data)
            await writer.drain()
        if channel.outcome:
            raise Unreachable(channel.outcome)
        writer.write_eof()


def _reset(writer: asyncio.StreamWriter) -> None:
    with suppress(OSError, AttributeError):
        writer.get_extra_info("socket").setsockopt(
            socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0)
        )
    writer.transport.abort()
