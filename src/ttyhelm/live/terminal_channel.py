"""Runs a command as `ssh -t` would, on the terminal itself, over a raw stream."""

import asyncio
import secrets
from collections.abc import Awaitable, Callable

from ttyhelm.live.change_signal import deadline_in
from ttyhelm.live.command_stream import CommandStream
from ttyhelm.live.exec_channel import FAILED, read_to_cue, start_command
from ttyhelm.shell import pipes


class TerminalChannel:
    """One command's keys, output and status. It is used as an `ExecChannel` is, and all output is "o"."""

    def __init__(self, stream: CommandStream, emit: Callable[[str, bytes], Awaitable[None]]) -> None:
        self._stream = stream
        self._emit = emit
        self._keys: asyncio.Queue[bytes] = asyncio.Queue()

    def give(self, data: bytes) -> None:
        """Types some keys. A terminal has no end of input."""
        self._keys.put_nowait(data)

    async def run(self, command: str) -> int:
        reader = pipes.TerminalReader(key := secrets.token_hex(8))
        data = await start_command(self._stream, command, pipes.terminal_script(key))
        _, _, data = await read_to_cue(self._stream, data)
        typing = asyncio.create_task(self._type())
        try:
            while reader.status is None:
                if output := reader.feed(data):
                    await self._emit("o", output)
                if reader.status is None and not (data := await self._stream.read(deadline_in(None))):
                    self._stream.record_status(FAILED)
                    raise pipes.damaged()
        finally:
            typing.cancel()
        self._stream.record_status(reader.status)
        self._stream.write(pipes.end_of_keys(key))
        while await self._stream.read(deadline_in(None)):
            pass
        return reader.status

    async def _type(self) -> None:
        while True:
            await self._emit("+", b"")
            await self._stream.type(await self._keys.get())
