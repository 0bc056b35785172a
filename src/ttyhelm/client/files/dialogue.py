"""The client's side of a transfer's dialogue."""

from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from ttyhelm.api import files, wire
from ttyhelm.api.errors import Error
from ttyhelm.api.files import Download, Transfer, Upload
from ttyhelm.client.link import Client, Exchange, Listener


class _Inbox(Listener):
    """A listener that queues the daemon's notes and blocks."""

    def __init__(self) -> None:
        self.unheard: deque[bytes] = deque()

    def data(self, data: bytes) -> None:
        self.unheard.append(data)


class Dialogue:
    """The client's side of one transfer: it sends notes and blocks, and hears the daemon's."""

    def __init__(self, exchange: Exchange, inbox: _Inbox) -> None:
        self._exchange = exchange
        self._inbox = inbox

    @contextmanager
    def abandoning_on_error(self) -> Iterator[None]:
        """Hands our error to the daemon, which logs it, clears up the far side, and makes it the `result`."""
        try:
            yield
        except Error as error:
            if self._exchange.answered:
                raise
            self.say(abandon=error.with_steps())

    def say(self, **fields: Any) -> None:
        self._exchange.link.send(wire.frame(wire.DATA, files.note(**fields)))

    def send(self, data: bytes) -> None:
        self._exchange.link.send(wire.frame(wire.DATA, files.block(data)))

    def hear(self) -> Any:
        """The next note or block. Raises the daemon's error, if that comes instead."""
        while not self._inbox.unheard:
            self._exchange.link.receive()
            self._exchange.take_frames()
        return files.parse(self._inbox.unheard.popleft())

    def result(self) -> Transfer:
        return Transfer(**self._exchange.finish())


@contextmanager
def converse(client: Client, request: Upload | Download) -> Iterator[Dialogue]:
    inbox = _Inbox()
    with client.exchange(request, inbox) as exchange:
        yield Dialogue(exchange, inbox)
