"""Joins this process's stdin, stdout and stderr to a command in a session."""

import os
import select
import signal
import socket
from contextlib import ExitStack, suppress

from ttyhelm.api import wire
from ttyhelm.api.requests import PipeCommand
from ttyhelm.client.attach import STDIN, caught_signals, pass_on_signals, raw_terminal
from ttyhelm.client.link import Client, Listener

_STREAMS = {b"o": 1, b"e": 2}
_BATCH_BYTES = 384 * 1024


class _Streams(Listener):
    """A listener that writes a piped command's stdout and stderr to ours, and counts its calls for input."""

    room = 0  # for this many more reads of stdin

    def data(self, data: bytes) -> None:
        kind, output = data[:1], data[1:]
        self.room += kind == b"+"
        while output:
            select.select([], [_STREAMS[kind]], [])  # another process may have made it non-blocking
            output = output[os.write(_STREAMS[kind], output) :]


class _Captured(Listener):
    """A listener that keeps a piped command's stdout."""

    stdout = b""

    def data(self, data: bytes) -> None:
        self.stdout += data[1:] if data.startswith(b"o") else b""


def _read_batch() -> bytes:
    """Reads as much of stdin as is there, since each batch costs a round trip."""
    data = more = os.read(STDIN, _BATCH_BYTES)
    while (
        more
        and len(data) < _BATCH_BYTES
        and not os.isatty(STDIN)
        and select.select([STDIN], [], [], 0.001)[0]
    ):
        data += (more := os.read(STDIN, _BATCH_BYTES - len(data)))
    return data


def pipe(client: Client, request: PipeCommand, *, has_input: bool = True) -> int:
    """Runs a command with our stdin, stdout and stderr, and returns its status."""
    streams, is_open, takes_keys = _Streams(), True, request.terminal and has_input and os.isatty(STDIN)
    with client.exchange(request, streams) as exchange, suppress(BrokenPipeError), ExitStack() as keyboard:
        daemon, signals = exchange.link.socket, None
        while not exchange.answered:
            if takes_keys and streams.room and not signals:  # until it starts, Ctrl-C is for us
                signals = keyboard.enter_context(caught_signals())
                keyboard.enter_context(raw_terminal(resets=False))
                signal.raise_signal(signal.SIGWINCH)
            wants_input = is_open and streams.room
            sources: list[socket.socket | int] = [daemon, signals] if signals else [daemon]
            if wants_input and not has_input:
                ready: list[socket.socket | int] = [STDIN]
            else:
                ready, _, _ = select.select([*sources, STDIN] if wants_input else sources, [], [])
            if STDIN in ready:
                is_open = bool(data := _read_batch() if has_input else b"")
                streams.room -= 1
                exchange.link.send(wire.frame(wire.DATA, data))
            if signals and signals in ready:
                pass_on_signals(signals, exchange.link, STDIN)
            if daemon in ready:
                exchange.link.receive()
                exchange.take_frames()
        return request.parse_result(exchange.answer).exit_code
    return 128 + signal.SIGPIPE


def output_of(client: Client, name: str, command: str) -> bytes:
    """The stdout of a command that reads no input."""
    client.call(PipeCommand(session=name, command=command), captured := _Captured())
    return captured.stdout
