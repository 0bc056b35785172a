"""Types in two steps: a line at the prompt and then, once the shell says that it is reading, the rest."""

import asyncio
import re

from ttyhelm.api.errors import Denied
from ttyhelm.journal import events
from ttyhelm.live.console import Console
from ttyhelm.shell.command_lines import FENCE, CommandLines
from ttyhelm.shell.framing import KILL_LINE
from ttyhelm.shell.input_line import CTRL_C

_HEARD_BYTES = 256 * 1024
_LAST_LINE_BYTES = 64
_LAST_LINE = re.compile(rb" __wt_(?!over <<|over\\)")  # its start, and not a fence


class Courier:
    """The holder of the lines that the shell has yet to ask for.

    Keys that are pressed meanwhile wait behind them, or the shell would read them as a part of the command.
    """

    def __init__(self, console: Console) -> None:
        self._console = console
        self._awaited: str | None = None  # the id in the marker that asks for the lines
        self._lines = CommandLines([])
        self._heard: bytes | None = None  # since the lines were typed
        self._last_heard = b""
        self._calling_off: asyncio.Task[None] | None = None
        self.has_fenced = False  # the last lines that it typed
        self.is_in_pieces = False  # those had more than one fence
        self.is_read_bare = False  # the shell does not set the terminal's modes for these lines

    def expect(self, marker_id: str, lines: CommandLines, *, is_read_bare: bool = False) -> None:
        """Call it right after the line at the prompt has been typed."""
        self.is_read_bare, self.is_in_pieces = is_read_bare, False
        self._awaited, self._lines, self._heard, self._last_heard = marker_id, lines, None, b""
        self._console.hold_keys()

    def end_line(self) -> None:
        """Ends the line at the prompt again, for a terminal that was left raw, where Enter does not."""
        if self._awaited:
            self._console.write(b"\n", first=True)

    def awaits(self, marker_id: str) -> bool:
        return marker_id == self._awaited

    @property
    def has_heard_echo(self) -> bool:
        """Whether the terminal has shown the last line, so that none is still on its way."""
        return bool(_LAST_LINE.search(self._last_heard))

    def deliver(self, serial: int) -> bytes:
        """Types the lines, and gives the keys. If an adopted shell goes, the outer one finds them fenced."""
        self.has_fenced = bool(serial) and not self._console.state.in_own_shell
        keys = self._lines.typed(serial, fenced_run=self.has_fenced * (self._awaited or ""))
        self._awaited, self._heard = None, b""
        self.is_in_pieces = self.has_fenced and keys.find(FENCE.encode(), 1) > 0
        if self.is_in_pieces and (context := self._console.state.context) and context.behind_relay:
            self._console.transport.pace(FENCE.encode())
        self._console.release_keys(keys)
        return keys

    def withdraw(self) -> None:
        """Keeps the lines back for good."""
        if self._awaited:
            self._awaited = None
            self._console.release_keys()

    def call_off(self, serial: int = 0) -> None:
        """Types only the last line, so that a shell which waits for more gives up and runs nothing.

        One more space spoils it, as what a person has typed meanwhile may have just the command's size.
        While a person's half line stands it types nothing, and the watchdog tries again.
        """
        if not self._awaited and self._would_join():
            return
        clearing = KILL_LINE * bool(self._awaited)  # half the wrapper may lie there
        keys = clearing + b" " + CommandLines([]).typed(serial)
        self._awaited = None
        self._console.record(events.CalledOff())
        self._console.release_keys(keys)

    def call_off_greeting(self) -> None:
        """The shell reads one line and runs it, so a line that somebody enters serves as well as ours."""
        console, state = self._console, self._console.state

        async def after_half_line() -> None:
            as_it_was = state.entries, state.phase
            await console.changed.until(lambda: console.ending or not self._would_join())
            if not console.ending and (state.entries, state.phase) == as_it_was:
                self.call_off_greeting()

        if self._would_join():
            self._calling_off = asyncio.create_task(after_half_line())
        elif not state.typed_ahead:
            self.call_off()

    def recall(self) -> None:
        """Stops what it can of lines on their way to a shell that has gone: another would run them."""
        run = self._console.state.run
        if run and run.sent and not run.begun and not self._console.ending:
            self._console.transport.discard_input()
            self._console.record(events.CalledOff())
            self._console.write(CTRL_C.encode())

    def hear(self, output: bytes) -> None:
        if self._heard is not None:
            self._heard += output[: _HEARD_BYTES - len(self._heard)]
            self._last_heard = (self._last_heard + output)[-_LAST_LINE_BYTES:]

    def refusal(self, what: str = "the command") -> Denied:
        return self._lines.refusal(self._heard or b"", what)

    def _would_join(self) -> bool:
        return self._console.state.line.owner == "human"
