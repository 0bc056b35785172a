"""Runs a command as ssh would, with no terminal and its streams apart, over a raw stream."""

import time
from collections.abc import Awaitable, Callable

from ttyhelm.api.advice import step
from ttyhelm.api.errors import Unreachable
from ttyhelm.live.change_signal import deadline_in
from ttyhelm.live.command_stream import CommandStream
from ttyhelm.plain import plain
from ttyhelm.shell import pipes
from ttyhelm.shell.prompts import QUESTIONS, prompt_kind

FAILED = 255  # as the client exits
_UNANSWERED_S = 3.0
_OVERTAKEN_S = 1.5  # a question goes straight to the terminal, ahead of output that was written before it


async def start_command(stream: CommandStream, command: str, script: str) -> bytes:
    """Has the far side run the command by a script, once the site has seen it. Returns the first output."""
    lines = pipes.lines_for(command, script, stream.encoding)
    await stream.start(pipes.command_line(command, lines))
    said, asked, _ = await read_to_cue(stream)
    if not asked:
        hint = "the far side needs sh, stty, dd, cat and base64"
        raise Unreachable(f"the command did not start: {plain(said).strip()}", hint)
    stream.write(lines.typed())
    said, has_passed, data = await read_to_cue(stream)
    if not has_passed:
        stream.record_status(FAILED)
        raise lines.refusal(said)
    return data


async def read_to_cue(stream: CommandStream, heard: bytes = b"") -> tuple[bytes, bytes, bytes]:
    """The output before the next cue, the cue unless the command ended first, and what came after."""
    while pipes.CUE not in heard and (data := await stream.read(deadline_in(None))):
        heard += data
    return heard.partition(pipes.CUE)


class ExecChannel:
    """One command's stdin, stdout, stderr and status.

    `emit` takes "o" or "e" and some output, or "+" and nothing when there is room for one more input.
    """

    def __init__(self, stream: CommandStream, emit: Callable[[str, bytes], Awaitable[None]]) -> None:
        self._stream = stream
        self._emit = emit
        self._takes_input = False
        self._reader = pipes.FrameReader()
        self._noisy_at: float | None = None  # None once the command has gone on to print more

    def give(self, data: bytes) -> None:
        """Sends the command some input. Empty input ends its stdin."""
        if self._takes_input:
            self._takes_input = bool(data)
            self._stream.write(pipes.batch(data) if data else pipes.END_OF_INPUT)

    async def run(self, command: str) -> int:
        data = await start_command(self._stream, command, pipes.piping_script())
        status, open_streams, began = None, {"o", "e"}, False
        while data := data or await self._read():
            for kind, number, payload in self._frames_in(data):
                if kind == "r":
                    began, self._takes_input = True, True
                if kind in "ra":
                    await self._emit("+", b"")
                elif kind == "x":
                    status = number
                    self._stream.record_status(status)
                elif payload:
                    await self._emit(kind, payload)
                else:
                    open_streams.discard(kind)
                if began and status is not None:
                    self.give(b"")
            data = b""
        if status is None or open_streams:
            self._stream.record_status(FAILED)
            raise pipes.damaged()
        return status

    def _frames_in(self, data: bytes) -> list[pipes.Frame]:
        noise_size, now = self._reader.noise_size, time.monotonic()
        frames = self._reader.feed(data)
        if self._reader.noise_size > noise_size:
            self._noisy_at = now
        elif self._noisy_at and now > self._noisy_at + _OVERTAKEN_S and any(each.data for each in frames):
            self._noisy_at = None
        return frames

    async def _read(self) -> bytes:
        """The next output. With neither setsid nor perl there, a command can still ask at the terminal."""
        line = plain(self._reader.noise).rpartition("\n")[2] if self._noisy_at else ""
        try:
            return await self._stream.read(
                deadline_in(_UNANSWERED_S if prompt_kind(line) in QUESTIONS else None)
            )
        except TimeoutError:
            hint = "it has none to answer on: use `wsh -t`, or " + step("run_until_input")
            raise Unreachable(f"the command asked {line!r} at the terminal", hint) from None
