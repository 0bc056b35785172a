"""Runs a command as ssh would, with no terminal and its streams apart, over a raw stream."""

import time
from collections.abc import Awaitable, Callable

from ttyhelm.api.advice import step
from ttyhelm.api.errors import Unreachable
from ttyhelm.live.change_signal import deadline_in
from ttyhelm.live.raw_stream import RawStream
from ttyhelm.plain import plain
from ttyhelm.shell import pipes
from ttyhelm.shell.prompts import QUESTIONS, prompt_kind

_FAILED = 255  # as the client exits
_UNANSWERED_S = 3.0
_OVERTAKEN_S = 1.5  # a question goes straight to the terminal, ahead of output that was written before it


class ExecChannel:
    """One command's stdin, stdout, stderr and status.

    `emit` takes "o" or "e" and some output, or "+" and nothing when there is room for one more input.
    """

    def __init__(self, stream: RawStream, emit: Callable[[str, bytes], Awaitable[None]]) -> None:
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
        lines = pipes.lines_for(command, self._stream.encoding)
        await self._stream.start(pipes.command_line(command, lines))
        said, asked, _ = await self._read_to_cue()
        if not asked:
            hint = "the far side needs sh, stty, dd, cat and base64"
            raise Unreachable(f"the command did not start: {plain(said).strip()}", hint)
        self._stream.write(lines.typed())
        said, has_passed, data = await self._read_to_cue()
        if not has_passed:
            self._stream.record_status(_FAILED)
            raise lines.refusal(said)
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
            self._stream.record_status(_FAILED)
            raise pipes.damaged()
        return status

    async def _read_to_cue(self) -> tuple[bytes, bytes, bytes]:
        """The output before the next cue, the cue unless the command ended first, and what came after."""
        heard = b""
        while pipes.CUE not in heard and (data := await self._stream.read(deadline_in(None))):
            heard += data
        return heard.partition(pipes.CUE)

    def _frames_in(self, data: bytes) -> list[pipes.Frame]:
        noise_size, now = self._reader.noise_size, time.monotonic()
        frames = self._reader.feed(data)
        if self._reader.noise_size > noise_size:
            self._noisy_at = now
        elif self._noisy_at and now > self._noisy_at + _OVERTAKEN_S and any(each.data for each in frames):
            self._noisy_at = None
        return frames

    async def _read(self) -> bytes:
        line = plain(self._reader.noise).rpartition("\n")[2] if self._noisy_at else ""
        try:
            return await self._stream.read(
                deadline_in(_UNANSWERED_S if prompt_kind(line) in QUESTIONS else None)
            )
        except TimeoutError:
            hint = "it has none to answer on: use `wsh` with no command, or " + step("run_until_input")
            raise Unreachable(f"the command asked {line!r} at the terminal", hint) from None
