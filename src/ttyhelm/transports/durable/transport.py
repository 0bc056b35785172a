"""A shell that a holder keeps, as a transport."""

import asyncio
from typing import Any

from ttyhelm.api.errors import Error, Unreachable
from ttyhelm.transports.base import Foreground, Position, Receiver, Traits, Transport
from ttyhelm.transports.durable.beside import Beside
from ttyhelm.transports.durable.channel import discard_unsent
from ttyhelm.transports.durable.connection import Connection, connecting
from ttyhelm.transports.durable.kernel import FarKernel
from ttyhelm.transports.durable.typed_input import TypedInput
from ttyhelm.transports.holder.frames import NAK
from ttyhelm.transports.holder.streams import Stream


class _ShellStream(Stream):
    is_text = is_urgent = True

    def __init__(self, number: int, transport: "DurableTransport") -> None:
        super().__init__(number)
        self._transport = transport
        self._restored: int | None = None  # where the last daemon's input ends, until the holder has spoken

    def restore(self, position: Position, unconfirmed: bytes) -> None:
        self.received, self.limit = position.received, 0
        self.kept = self.confirmed = self.sent = position.typed - len(unconfirmed)
        self._restored = self.furthest = position.typed
        self.outbox += unconfirmed
        self.owe(NAK, now=True)

    def confirm(self, offset: int, limit: int) -> None:
        restored, self._restored = self._restored, None
        if restored is not None and offset > restored:  # the disk lost our place, and new input is no repeat
            self.drop_before(restored)
            self.kept = offset
        super().confirm(offset, limit)
        if restored is not None and offset < self.kept:
            self.go_back()
            self._transport.missed(f"{self.kept - offset} bytes of input were lost with the daemon")

    def arrived(self) -> None:
        self._transport.deliver()

    def skipped(self, size: int) -> None:
        self._transport.deliver()
        self._transport.missed(
            f"{size} bytes were printed while we were away, beyond what the far side keeps"
        )


class DurableTransport(Transport):
    """A dropped connection only delays it: bytes come once and in order, or a gap is reported.

    Until its first connection is made, it shows that one's login and passes keys to it.
    """

    traits = Traits(reattachable=True)
    channels: Beside

    def __init__(self, connection: Connection, number: int, typed_input: TypedInput) -> None:
        self.connection = connection
        self.changed = asyncio.Event()
        self.failure: Error | None = None  # why the shell did not start, or is not there any more
        self._stream = _ShellStream(number, self)
        self._input = typed_input
        self._kernel = FarKernel(self._stream)
        self._receiver: Receiver | None = None
        self._is_over = self._is_left_running = self._shows_login = False
        self.channels = Beside(connection, number, self._kernel)
        connection.shells.add(number)

    def spawn(self, argv: list[str], cols: int, rows: int) -> None:
        self.connecting = True
        self._join()
        words = [each.encode(errors="surrogateescape").decode("latin-1") for each in argv]
        self.connection.order("shell", self._stream.number, argv=words, cols=cols, rows=rows)

    async def resume(self, position: Position, size: tuple[int, int]) -> None:
        self._stream.restore(position, await self._input.restore(position.typed))
        self.initial_size = size

    @property
    def name(self) -> str:  # type: ignore[override]
        return self.connection.dialer.record.carrier

    @property
    def outage(self) -> Error | None:
        if self._is_over and not self._is_left_running:
            return None
        return self.connection.outage or (None if self._kernel.leader else connecting())

    @property
    def position(self) -> Position:
        return Position(self._stream.received - len(self._stream.inbox), self._stream.written)

    @property
    def leader(self) -> int | None:
        return self._kernel.leader

    @property
    def login_pending(self) -> bool:  # type: ignore[override]
        return (line := self.connection.line) is not None and line.question is not None

    def handle(self) -> dict[str, Any]:
        return {"holder": self.connection.dialer.record.id, "stream": self._stream.number}

    def start(self, receiver: Receiver) -> None:
        self._receiver = receiver
        if self.initial_size:
            self._join()
            cols, rows = self.initial_size
            self.connection.order("resume", self._stream.number, cols=cols, rows=rows)
        elif self.connecting and (line := self.connection.line):
            self._shows_login, self.connection.on_login_output = True, receiver.received
            receiver.received(line.heard)
        self.connection_changed()
        self.deliver()

    def write(self, data: bytes) -> None:
        if data and not self._is_over and not (self.connecting and self.answer_login(data)):
            self._input.keep(self._stream.written, data)
            self._stream.outbox += data
            self.connection.flush()

    def secure_input(self) -> None:
        self._input.stash_now()

    def answer_login(self, keys: bytes) -> bool:
        if (line := self.connection.line) and (line.question is not None or self._shows_login):
            # What follows the answer to a later login would reach the outer shell, in another directory.
            line.answer(keys if self.connecting else keys.splitlines(keepends=True)[0])
            return True
        return False

    @property
    def backlog(self) -> int:
        return 0 if self._is_over else len(self._stream.outbox)

    def discard_backlog(self) -> None:
        if not self._is_over:
            discard_unsent(self.connection, self._stream)

    async def drain(self) -> None:
        while self.backlog:
            self.changed.clear()
            await self.changed.wait()

    def resize(self, cols: int, rows: int) -> None:
        self.connection.order("resize", self._stream.number, cols=cols, rows=rows)

    async def stop(self, grace: float) -> None:
        self._end()
        self._is_left_running = not await self.connection.ended()

    def suspend(self) -> None:
        self.secure_input()
        self._leave()
        self.connection.leave_shell(self._stream.number)

    def foreground(self) -> Foreground | None:
        return None if self.outage else self._kernel.foreground()

    def awaits_input(self, foreground: Foreground | None) -> bool | None:
        return foreground.reading if foreground else None

    def foreground_group(self) -> int | None:
        return self._kernel.group

    def hides_input(self) -> bool:
        if self.connecting and (line := self.connection.line):
            return line.carrier.hides_input()
        return self._kernel.hides_input

    # What the connection and the stream call

    def connection_changed(self) -> None:
        if failure := self.connection.failure:
            self._close(failure)
        elif self._receiver:
            self._receiver.connection_changed()
        self.changed.set()

    def reported(self, facts: dict[str, Any]) -> None:
        if facts.get("gone"):
            return self._close(Unreachable("its holder no longer has the shell"))
        self._kernel.facts |= facts
        if "pid" in facts:
            self._finish_login()
        return self.connection_changed()

    def missed(self, reason: str) -> None:
        if self._receiver:
            self._receiver.missed(reason)

    def deliver(self) -> None:
        stream, ending = self._stream, self._stream.peer_ending
        self._input.confirm(stream.confirmed)
        self.changed.set()
        if ending and ending.startswith(b"!"):
            cause = ending[1:].decode(errors="replace")
            return self._close(Unreachable(f"cannot start the program: {cause}", "check its name and path"))
        if not self._receiver or self._is_over:
            return None
        if stream.inbox:
            self._finish_login()
            self._receiver.received(stream.take())
        if ending is not None and not self._is_over:
            self._end()
            if (status := int(ending)) >= 0:
                self._receiver.closed(f"the program exited with status {status}", status, orderly=True)
            else:
                self._receiver.closed(f"the program was killed by signal {-status}")
        return None

    def _join(self) -> None:
        self.connection.link.add(self._stream)
        self.connection.users[self._stream.number] = self

    def _finish_login(self) -> None:
        self.connecting = False
        if self._shows_login and self._receiver:
            self._shows_login, self.connection.on_login_output = False, lambda _: None
            self._receiver.received(b"\x1b[?2004l\r\x1b[K")  # the prompt that the holder was typed at

    def _close(self, failure: Error) -> None:
        self.failure = failure
        self._end()
        if self._receiver:
            self._receiver.closed(failure.message)

    def _end(self) -> None:
        if not self._is_over:
            self._leave()
            self._input.clear()
            self.connection.end_shell(self._stream.number)

    def _leave(self) -> None:
        self._is_over = True
        self.channels.close()
        self.connection.forget(self._stream.number)
        self.changed.set()
