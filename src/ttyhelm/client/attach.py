"""Makes the caller's own terminal a session's."""

import os
import select
import signal
import socket
import sys
import termios
import tty
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from ttyhelm.api import wire
from ttyhelm.api.errors import BadRequest
from ttyhelm.api.requests import Attach
from ttyhelm.api.results import Detached
from ttyhelm.client.link import Client, Exchange, Link, Listener
from ttyhelm.modes import RESET_MODES

STDIN, STDOUT = 0, 1
_ENDING_SIGNALS = (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM)


class Escape:
    """A filter for ssh's escapes: at the start of a line, `~.` detaches and `~~` types one tilde."""

    def __init__(self) -> None:
        self._line_start = True
        self._tilde = False
        self.detach = False

    def feed(self, keys: bytes) -> bytes:
        passed = bytearray()
        for key in keys:
            if self._tilde and key == ord("."):
                self.detach = True
                break
            if self._tilde:
                passed += b"~" if key == ord("~") else bytes([ord("~"), key])
                self._tilde = False
            elif self._line_start and key == ord("~"):
                self._tilde = True
            else:
                passed.append(key)
            self._line_start = key in b"\r\n\x03"
        return bytes(passed)


class _Display(Listener):
    """A listener that draws the session's output on the person's terminal."""

    def data(self, data: bytes) -> None:
        sys.stdout.buffer.write(data)
        sys.stdout.buffer.flush()


def attach(
    client: Client, name: str | None, *, read_only: bool = False, until_login: bool = False
) -> Detached:
    if not (os.isatty(STDIN) and os.isatty(STDOUT)):
        raise BadRequest(
            "attaching needs a terminal", "without one, use `wt snapshot`, `wt send` and `wt keys`"
        )
    cols, rows = os.get_terminal_size(STDOUT)
    request = Attach(session=name, cols=cols, rows=rows, read_only=read_only, until_login=until_login)
    with caught_signals() as signals, client.exchange(request, _Display()) as exchange, raw_terminal():
        _relay(exchange, signals, read_only)
        return request.parse_result(exchange.finish())


def _relay(exchange: Exchange, signals: socket.socket, read_only: bool) -> None:
    link, escape = exchange.link, Escape()
    while not exchange.answered and not escape.detach:
        ready, _, _ = select.select([link.socket.fileno(), signals.fileno(), STDIN], [], [])
        if link.socket.fileno() in ready:
            link.receive()
            exchange.take_frames()
        if signals.fileno() in ready:
            pass_on_signals(signals, link, STDOUT)
        if STDIN in ready:
            keys = b""
            with suppress(OSError):
                keys = os.read(STDIN, 65536)
            if passed := escape.feed(keys):
                link.send(wire.frame(wire.DATA, passed))
            escape.detach |= not keys or (read_only and b"\x03" in keys)
    link.send(wire.message(detach=True))


def pass_on_signals(signals: socket.socket, link: Link, terminal: int) -> None:
    """Exits at a signal that ends us, and else tells the daemon the terminal's size."""
    if ending := set(signals.recv(64)) & set(_ENDING_SIGNALS):
        raise SystemExit(128 + ending.pop())
    link.send(wire.message(resize=list(os.get_terminal_size(terminal))))


@contextmanager
def raw_terminal(*, resets: bool = True) -> Iterator[None]:
    before = termios.tcgetattr(STDIN)
    tty.setraw(STDIN, termios.TCSANOW)
    try:
        yield
    finally:
        with suppress(OSError, termios.error):  # the terminal itself may be what went away
            if resets:
                os.write(STDOUT, RESET_MODES + b"\r\n")
            termios.tcsetattr(STDIN, termios.TCSADRAIN, before)


@contextmanager
def caught_signals() -> Iterator[socket.socket]:
    """A socket on which the numbers of signals arrive, so that none can skip restoring the terminal."""
    ours, wakeup = socket.socketpair()
    wakeup.setblocking(False)
    handlers = {
        number: signal.signal(number, lambda *_: None) for number in (*_ENDING_SIGNALS, signal.SIGWINCH)
    }
    previous = signal.set_wakeup_fd(wakeup.fileno())
    with ours, wakeup:
        try:
            yield ours
        finally:
            signal.set_wakeup_fd(previous)
            for number, handler in handlers.items():
                signal.signal(number, handler)
