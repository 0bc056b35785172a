"""What the daemon can have the holder do. Each order names a stream."""

from __future__ import annotations

import json
import os
import signal
import subprocess
import time
from contextlib import suppress
from typing import Any

from ttyhelm.transports.holder.channels import Command, Joined, Surroundings, Terminal, Tunnel
from ttyhelm.transports.holder.link import Link
from ttyhelm.transports.holder.shell import Shell
from ttyhelm.transports.holder.streams import Control

_MAX_STREAMS = 400  # `select` takes no descriptor above 1023
_GRACE_S = 2.0
_PLACES_KEPT = 64


class Origin:
    """The shell that the holder was typed into. A session's own is started in the same way."""

    def __init__(self, program: bytes, argv: list[bytes], place: Surroundings, modes: list[Any]) -> None:
        self.program = program
        self.argv = argv
        self.place = place
        self.modes = modes


class Orders(Control):
    """One daemon's control stream, and the streams that it opens."""

    def __init__(self, link: Link, origin: Origin, wake: int) -> None:
        super().__init__()
        self.link = link
        self.origin = origin
        self.wake = wake
        self.is_over = False
        self.hung_up: list[tuple[subprocess.Popen[bytes], float]] = []  # each is killed at its time
        self._lingering: set[int] = set()
        self._places: dict[str, Surroundings] = {}

    def arrived(self) -> None:
        for order in self.messages():
            number = order["stream"]
            try:
                getattr(self, "do_" + order.pop("do"))(**order)
            except (OSError, LookupError) as error:
                failed = self._add(Joined(number), is_needed=True)
                failed.finish(b"!" + str(error).encode(errors="replace"))

    def channels(self) -> list[Joined]:
        return [each for each in self.link.streams.values() if isinstance(each, Joined)]

    def reap(self, now: float) -> None:
        if not (self._lingering or self.hung_up):
            return
        lingering, self._lingering = self._lingering, set()
        for stream in lingering:
            self.do_close(stream)
        self.hung_up = [each for each in self.hung_up if each[0].poll() is None]
        for process, deadline in self.hung_up:
            if now > deadline:
                with suppress(OSError):
                    os.killpg(process.pid, signal.SIGKILL)

    def do_shell(self, stream: int, argv: list[str], cols: int, rows: int) -> None:
        origin = self.origin
        shell = Shell(stream, origin.place)
        self._add(shell)
        stdio = shell.open(origin.modes, cols, rows)
        shell.spawn(_as_bytes(argv) or origin.argv, origin.place, stdio, b"" if argv else origin.program)

    def do_resume(self, stream: int, cols: int, rows: int) -> None:
        shell = self.link.streams.get(stream)
        if isinstance(shell, Shell):
            shell.forget_reports()
            shell.resize(cols, rows)
        else:
            self.say(stream=stream, gone=True)

    def do_resize(self, stream: int, cols: int, rows: int) -> None:
        terminal = self.link.streams.get(stream)
        if isinstance(terminal, Terminal):
            terminal.resize(cols, rows)

    def do_discard(self, stream: int, before: int) -> None:
        """Drops input that waits for the program, so that a Ctrl-C gets through."""
        channel = self.link.streams.get(stream)
        if channel:
            channel.take(max(before - channel.received + len(channel.inbox), 0))

    def do_locate(self, stream: int, shell: int, jobs_own: list[str]) -> None:
        """Ends the stream with where that shell is, and the stamp by which a command is started there."""
        found = self.link.streams[shell]
        if not isinstance(found, Shell):
            raise LookupError("the shell has gone")
        of_job = found.variables_of_job()
        place, stamp = found.surroundings(of_job, _as_bytes(jobs_own))
        self._places.pop(stamp, None)
        self._places[stamp] = place
        if len(self._places) > _PLACES_KEPT:
            del self._places[next(iter(self._places))]
        answer = [place.directory.decode("latin-1"), stamp, bool(of_job)]
        self._add(Joined(stream)).finish(json.dumps(answer).encode())

    def do_command(self, stream: int, command: str, stamp: str) -> None:
        """As with ssh, the user's own shell runs it."""
        place, channel = self._places[stamp], Command(stream)
        self._add(channel)
        argv = [place.environment.get(b"SHELL") or b"sh", b"-c", command.encode("latin-1")]
        channel.start(argv, place, self._add(Joined(stream + 1)))

    def do_terminal(self, stream: int, argv: list[str], stamp: str, cols: int, rows: int) -> None:
        place, channel = self._places[stamp], Terminal(stream)
        self._add(channel)
        channel.spawn(_as_bytes(argv), place, channel.open(self.origin.modes, cols, rows))

    def do_tunnel(self, stream: int, host: str, port: int) -> None:
        channel = Tunnel(stream)
        self._add(channel)
        channel.start(host, port, self.wake)

    def do_close(self, stream: int) -> None:
        channel = self.link.streams.get(stream)
        if isinstance(channel, Tunnel) and channel.is_flushing:
            self._lingering.add(stream)
        elif isinstance(channel, Joined):
            del self.link.streams[stream]
            channel.close()
            if channel.process:
                self.hung_up.append((channel.process, time.monotonic() + _GRACE_S))

    def do_quit(self, stream: int) -> None:
        self.is_over = True

    def _add(self, channel: Joined, *, is_needed: bool = False) -> Joined:
        if len(self.link.streams) >= _MAX_STREAMS and not is_needed:
            raise OSError("too many channels are open")
        self.link.add(channel)
        return channel


def _as_bytes(words: list[str]) -> list[bytes]:
    return [word.encode("latin-1") for word in words]
