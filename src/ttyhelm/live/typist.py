"""Types a line at a shell's prompt with its echo kept back, and hears the answer to a line of our own."""

import math
import time
from collections.abc import Callable

from ttyhelm.api.advice import step
from ttyhelm.api.errors import Busy, Error, Unreachable
from ttyhelm.journal import events
from ttyhelm.live import readiness
from ttyhelm.live.console import Console
from ttyhelm.live.foreground import View
from ttyhelm.live.shell_reader import ShellReader
from ttyhelm.live.state import Phase
from ttyhelm.shell import framing, verbatim
from ttyhelm.shell.command_lines import CommandLines
from ttyhelm.shell.markers import Marker

_SILENCE_S = 4.0
SLOW_SHELL_S = 15.0
_ECHO_S = 1.5
_FAIR_CHANCE_S = 0.5  # with less time than this, silence says nothing about the terminal
_LOOK_AGAIN_S = 0.25


class Typist:
    """Types the scheduler's lines. Whether a line may be typed has been decided before."""

    def __init__(self, console: Console, reader: ShellReader) -> None:
        self._console = console
        self._reader = reader
        self._state = console.state
        self.answered_at = 0.0  # when a line of our own last showed that a shell is there

    def type(self, line: bytes, verbatim_echo: verbatim.Echo | None = None, *, clearing: bytes) -> None:
        self._console.answered = False
        self._console.forget_secrets()
        self._reader.suppress_echo(line, verbatim_echo)
        self._console.write(clearing + line)

    def clearing(self) -> bytes:
        """The keys that clear whatever may lie unread. Ask before the line is recorded."""
        console = self._console
        may_be_unread = self._state.typed_since_run or console.answered
        return framing.KILL_LINE * (may_be_unread or console.transport.traits.answers_queries)

    async def ask(
        self, line: bytes, give_up_at: Callable[[], float], then: tuple[str, CommandLines] | None = None
    ) -> Marker:
        """Types a line of our own, and `then` the lines that it reads. Gives the marker that answers."""
        reader, clearing, typed_at = self._reader, self.clearing(), time.monotonic()
        self._console.record(events.Greeting(then[0].partition(".")[0] if then else ""))
        self.type(line, clearing=clearing)
        try:
            if then:
                reader.courier.expect(*then)
            await self._await_answer(give_up_at, then[0] if then else None)
        finally:
            reader.courier.withdraw()
            # All since our line has been kept back, so the screen is still the one that it was typed at.
            shown = "" if reader.answer else readiness.last_shown(View(self._console))
            reader.release_echo()
            if not reader.answer:
                self.stop_asking()
        if not reader.answer:
            raise self._unanswered(typed_at, shown)
        self.answered_at = time.monotonic()
        return reader.answer

    def stop_asking(self) -> None:
        """Call it after the answer `hello`, which does not end the asking by itself."""
        if self._state.phase is Phase.GREETING:
            self._console.record(events.Unanswered(may_be_lost=not self._reader.answer))

    async def _await_answer(self, give_up_at: Callable[[], float], marker_id: str | None) -> None:
        """`marker_id` is in the marker with which the shell asks for more lines, if it is to."""
        console, reader, began = self._console, self._reader, time.monotonic()
        # A status line, such as tmux's, may never let it fall silent.
        limit = began + _SILENCE_S if console.screen.alt_screen else math.inf
        echo_due = began + _ECHO_S if marker_id else math.inf
        while not reader.answer and self._state.phase is Phase.GREETING:
            now, is_shell = time.monotonic(), not marker_id or not reader.courier.awaits(marker_id)
            if marker_id and is_shell:
                self.answered_at = now
            give_up = min(limit, give_up_at())
            if now >= give_up or console.quiet_for > (SLOW_SHELL_S if is_shell else _SILENCE_S):
                return
            if now >= echo_due:
                echo_due = math.inf
                if not console.has_responded():
                    reader.courier.end_line()
            await console.changed.wait(min(give_up, now + _LOOK_AGAIN_S))
            console.check_live()

    def _unanswered(self, typed_at: float, shown: str) -> Error:
        console = self._console
        if self.answered_at > typed_at or time.monotonic() < typed_at + _FAIR_CHANCE_S:
            cause = "the shell was not ready in time, so the command did not run"
            is_shell = self.answered_at > typed_at
            return Busy(cause + ("" if is_shell else readiness.may_have_answered(shown)), "try it again")
        if not console.has_responded():
            hint = "it may be read-only: ttyd, for one, takes input only when started with -W (--writable)"
            return Unreachable("the terminal ignores what is typed", hint)
        if console.screen.alt_screen:
            return readiness.in_multiplexer()
        needs = "commands need a Unix shell, with no tmux in between"
        look = "look with " + step("snapshot") + "; " + needs
        cause = "no shell answered at this terminal, so the command did not run"
        return Busy(cause + readiness.may_have_answered(shown), look)
