"""The far ends of streams: a shell on its terminal, a command with its pipes, a TCP connection.

Paths, commands and variables are bytes, which JSON carries as Latin-1: the holder's locale may be any.
"""

from __future__ import annotations

import fcntl
import os
import signal
import socket
import struct
import subprocess
import termios
import threading
from contextlib import suppress
from typing import Any

from ttyhelm.transports.holder.inspection import Environment
from ttyhelm.transports.holder.streams import Stream

READ_BYTES = 256 * 1024
_CONNECT_S = 30


def read_available(descriptor: int) -> tuple[bytes, str | None]:
    """What there is, and any end: its error, or "". A terminal hands over only 4 KB at a time."""
    data = bytearray()
    try:
        while len(data) < READ_BYTES:
            piece = os.read(descriptor, READ_BYTES)
            if not piece:
                return bytes(data), ""
            data += piece
            if len(piece) < 1024:
                break
    except BlockingIOError:
        pass
    except OSError as error:
        return bytes(data), str(error.strerror)
    return bytes(data), None


class Surroundings:
    """What a program inherits from the shell that starts it."""

    def __init__(self, directory: bytes, environment: Environment, umask: int) -> None:
        self.directory = directory
        self.environment = environment
        self.umask = umask


class Joined(Stream):
    """A stream that reads one descriptor and writes another. Either may be -1."""

    source = sink = -1
    process: subprocess.Popen[bytes] | None = None

    def read(self) -> None:
        data, ending = read_available(self.source)
        self.outbox += data
        if ending is not None:
            self.source_ended(ending)

    def arrived(self) -> None:
        """Writes what the sink has room for."""
        if self.inbox:
            try:
                self.take(os.write(self.sink, self.inbox[:READ_BYTES]))
            except BlockingIOError:
                pass
            except OSError:  # nothing reads it any more
                self.take()
        if self.peer_ending is not None and not self.inbox and self.sink >= 0:
            self.end_sink()

    def source_ended(self, error: str) -> None:
        os.close(self.source)
        self.source = -1

    def end_sink(self) -> None:
        os.close(self.sink)
        self.sink = -1

    def check(self) -> None:
        """Ends the stream, if what it leads to is over."""
        if self.source < 0:
            self.finish()

    def close(self) -> None:
        for descriptor in (self.source, self.sink):
            if descriptor >= 0:
                os.close(descriptor)
        self.source = self.sink = -1

    def join(self, source: int, sink: int) -> None:
        self.source, self.sink = source, sink
        for descriptor in (source, sink):
            if descriptor >= 0:
                os.set_blocking(descriptor, False)


class Program(Joined):
    """A stream that ends with the status of a process. A negative one is a signal."""

    def spawn(self, argv: list[bytes], place: Surroundings, stdio: list[int], program: bytes = b"") -> None:
        def prepare() -> None:
            os.umask(place.umask)
            if os.isatty(0):
                fcntl.ioctl(0, termios.TIOCSCTTY, 0)

        try:
            self.process = subprocess.Popen(
                argv,
                executable=program or None,
                stdin=stdio[0],
                stdout=stdio[1],
                stderr=stdio[2],
                cwd=place.directory,
                env=place.environment,
                start_new_session=True,
                preexec_fn=prepare,
            )
        except OSError:
            self.close()
            raise
        finally:
            for descriptor in set(stdio):
                os.close(descriptor)

    def check(self) -> None:
        if self.source < 0 and self.process and self.process.poll() is not None:
            self.finish(b"%d" % self.process.returncode)

    def close(self) -> None:
        if self.process and self.process.poll() is None:
            with suppress(OSError):
                os.killpg(self.process.pid, signal.SIGHUP)
        super().close()  # only now, or it could take input that was cut short for the whole


class Command(Program):
    """A command's stdin and stdout. Its stderr is the next stream."""

    def start(self, argv: list[bytes], place: Surroundings, errors: Joined) -> None:
        stdin, stdout, stderr = os.pipe(), os.pipe(), os.pipe()
        self.join(stdout[0], stdin[1])
        errors.join(stderr[0], -1)
        for descriptor in (stdout[0], stdin[1]):
            with suppress(OSError):  # F_SETPIPE_SZ, where there is one: fewer and larger reads
                fcntl.fcntl(descriptor, 1031, READ_BYTES)
        self.spawn(argv, place, [stdin[0], stdout[1], stderr[1]])


class Terminal(Program):
    """A program on a terminal of its own."""

    is_text = True

    def open(self, modes: list[Any], cols: int, rows: int) -> list[int]:
        """Makes the terminal, and gives the descriptors for `spawn`."""
        master, slave = os.openpty()
        self.join(master, os.dup(master))
        self.name = os.ttyname(slave)
        termios.tcsetattr(slave, termios.TCSANOW, modes)
        self.resize(cols, rows)
        return [slave] * 3

    def resize(self, cols: int, rows: int) -> None:
        if self.sink >= 0:
            fcntl.ioctl(self.sink, termios.TIOCSWINSZ, struct.pack("4H", rows, cols, 0, 0))

    def check(self) -> None:
        """A job that outlives the program may keep the terminal open, and write for ever."""
        if self.ending is None and self.process and self.process.poll() is not None:
            for _ in range(16):
                if self.source >= 0:
                    self.read()
            self.close()
            super().check()


class Tunnel(Joined):
    """A TCP connection. Its stream ends with why it failed, or with nothing."""

    _outcome: socket.socket | str | None = None

    @property
    def is_flushing(self) -> bool:
        """Whether both ends have ended, and the far program has yet to read the last of the data."""
        return bool(self.inbox) and self.peer_ending is not None and self.source < 0 <= self.sink

    def start(self, host: str, port: int, wake: int) -> None:
        def connect() -> None:
            try:
                self._outcome = socket.create_connection((host, port), _CONNECT_S)
            except (OSError, ValueError) as error:
                self._outcome = getattr(error, "strerror", None) or str(error)
            with suppress(OSError):
                os.write(wake, b".")

        threading.Thread(target=connect, daemon=True).start()

    def arrived(self) -> None:
        if self.sink >= 0:
            super().arrived()

    def check(self) -> None:
        if isinstance(self._outcome, str):
            self.finish(self._outcome.encode())
        elif self._outcome:
            with self._outcome as connection:
                connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                self.join(os.dup(connection.fileno()), os.dup(connection.fileno()))
            self._outcome = None
            self.arrived()

    def source_ended(self, error: str) -> None:
        super().source_ended(error)
        self.finish(error.encode())

    def end_sink(self) -> None:
        with suppress(OSError), socket.socket(fileno=self.sink) as connection:
            self.sink = -1
            connection.shutdown(socket.SHUT_WR)
