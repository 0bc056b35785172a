"""Someone at a session's keyboard, as with `wt attach`."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from ttyhelm.api import wire
from ttyhelm.api.requests import Attach
from ttyhelm.client.link import Client, Exchange, Listener

COLS, ROWS = 160, 30
PATIENCE_S = 60


class _Screen(Listener):
    shown = b""

    def data(self, data: bytes) -> None:
        self.shown += data


class Window:
    """An attached terminal."""

    def __init__(self, exchange: Exchange, screen: _Screen) -> None:
        self._exchange = exchange
        self._screen = screen

    def type(self, keys: str, *, until: str = "") -> None:
        """Types, and waits for that text, or for any output."""
        self._screen.shown = b""
        self._exchange.link.send(wire.frame(wire.DATA, keys.encode()))
        self.wait_for(until)

    def wait_for(self, text: str) -> None:
        """For a word, which a line editor may have broken at the margin."""
        deadline = time.monotonic() + PATIENCE_S
        while not self._screen.shown or text.encode() not in b"".join(self._screen.shown.split()):
            self._exchange.link.receive(deadline)
            self._exchange.take_frames()

    def detach(self) -> None:
        self._exchange.link.send(wire.message(detach=True))
        self._exchange.finish(time.monotonic() + PATIENCE_S)


@contextmanager
def attached(person: Client, session: str, *, read_only: bool = False) -> Iterator[Window]:
    """Without `detach`, it leaves with no word, as a closed window does."""
    screen = _Screen()
    with person.exchange(Attach(session=session, cols=COLS, rows=ROWS, read_only=read_only), screen) as link:
        window = Window(link, screen)
        window.wait_for("")
        yield window
