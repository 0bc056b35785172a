"""Joins this process's stdin, stdout and stderr to a command in a session."""

import os
import select
import signal
from contextlib import suppress

from ttyhelm.api import wire
from ttyhelm.api.requests import PipeCommand
from ttyhelm.client.link import Client, Listener

STDIN = 0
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


def pipe(client: Client, name: str, command: str) -> int:
    """Runs a command with our stdin, stdout and stderr, and returns its status."""
    request, streams, has_input = PipeCommand(session=name, command=command), _Streams(), True
    with client.exchange(request, streams) as exchange, suppress(BrokenPipeError):
        daemon = exchange.link.socket.fileno()
        while not exchange.answered:
            ready, _, _ = select.select([daemon, STDIN] if has_input and streams.room else [daemon], [], [])
            if STDIN in ready:
                has_input = bool(data := _read_batch())
                streams.room -= 1
                exchange.link.send(wire.frame(wire.DATA, data))
            if daemon in ready:
                exchange.link.receive()
                exchange.take_frames()
        return request.parse_result(exchange.answer).exit_code
    return 128 + signal.SIGPIPE
