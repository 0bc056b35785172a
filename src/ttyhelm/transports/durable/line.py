"""One connection to the far side, from its login to the moment when it carries frames."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress

from ttyhelm.api.advice import Notify, step
from ttyhelm.api.errors import Error, SessionEnded, Unreachable
from ttyhelm.shell.prompts import QUESTIONS, is_menu, is_plainly_shell, prompt_kind
from ttyhelm.terminal.keys import encode_text
from ttyhelm.terminal.screen import Screen
from ttyhelm.transports import tmux
from ttyhelm.transports.base import Transport
from ttyhelm.transports.durable.program import Boot

SIZE = 200, 50  # of the outer terminal, which nobody sees
_STEADY_S = 0.02
_ASKS_S = 0.1
_ODD_PROMPT_S = 1.0
_SILENCE_S = 20.0
_AFTER_ANSWER_S = 90.0  # a second factor may be waiting on somebody's phone
_HEARD_BYTES = 64 * 1024


class Line:
    """The receiver of a wrapped transport. It reads that as a terminal, until `on_frames` is set."""

    def __init__(self, carrier: Transport, on_change: Callable[[], None]) -> None:
        self.carrier = carrier
        self.question: str | None = None  # of the login; it stands until a line has been entered
        self.lost: Error | None = None
        self.on_frames: Callable[[bytes], None] | None = None
        self.on_login_output: Callable[[bytes], None] = lambda _: None
        self.heard = b""  # the last of the output, before any frame
        self._on_change = on_change
        self._screen = Screen(*(carrier.initial_size or SIZE), scrollback_rows=0)
        self._news = asyncio.Event()
        self._active_at = time.monotonic()
        self.is_booting = False  # the program has been typed, so a holder may be running
        self._was_answered = False
        self._patience = _SILENCE_S
        carrier.start(self)

    def received(self, data: bytes) -> None:
        if self.on_frames:
            return self.on_frames(data)
        if self.lost:
            return None
        self.heard, self._active_at = (self.heard + data)[-_HEARD_BYTES:], time.monotonic()
        self._was_answered = False
        answers = self._screen.feed(data)
        if not self.is_booting:
            if answers and not self.carrier.traits.answers_queries:
                self.carrier.write(answers)
            self.on_login_output(data)
        return self._news.set()

    def closed(self, reason: str, exit_code: int | None = None, *, orderly: bool = False) -> None:
        if not self.lost:
            says_why = self.on_frames or self.is_booting or self.carrier.connecting
            cause = reason if says_why else self._last_lines() or reason
            self.lost = Unreachable(cause, "check the target and your access")
            self._news.set()

    def replaced(self, reason: str) -> None:
        self.closed(reason)

    def missed(self, reason: str) -> None:
        """Frames that were lost are sent again."""

    def connection_changed(self) -> None: ...

    def resized(self, cols: int, rows: int) -> None: ...

    def human_typed(self, keys: bytes) -> None: ...

    def answer(self, keys: bytes) -> None:
        """Types keys for the login's question."""
        self.carrier.write(keys)
        if b"\r" in keys or b"\n" in keys:
            self.question, self._was_answered = None, True
            self._active_at, self._patience = time.monotonic(), _AFTER_ANSWER_S
            self._on_change()

    async def wait(self, seconds: float) -> None:
        """Waits for output that is no frame, or for `wake`. Raises once the line is lost."""
        if not self.lost:
            with suppress(TimeoutError):
                async with asyncio.timeout(seconds):
                    await self._news.wait()
            self._news.clear()
        if self.lost:
            raise self.lost

    def wake(self) -> None:
        self._news.set()

    async def reach_prompt(self, notify: Notify) -> None:
        """Waits for a shell's prompt. Whatever else asks for input becomes the `question`."""
        screen, may_leave_tmux = self._screen, True
        while True:
            quiet_for, line = time.monotonic() - self._active_at, screen.before_cursor()
            is_open = not self.question and not self._was_answered
            if self.carrier.connecting:
                self._active_at = time.monotonic()  # it keeps its own time
                if is_open and self.carrier.login_pending:
                    self._ask(line)
            elif may_leave_tmux and screen.alt_screen and tmux.started_at(self.heard) is not None:
                may_leave_tmux = False
                await tmux.TmuxClient(screen, self._type, self.wait).step_out()
                notify(tmux.STEPPED_OUT)
                continue
            elif not self._was_answered and is_plainly_shell(line) and not screen.alt_screen:
                if screen.bracketed_paste or quiet_for > _STEADY_S:
                    return
            elif is_open and (prompt_kind(line) in QUESTIONS or is_menu(line)):
                if quiet_for > _ASKS_S:
                    self._ask(line)
            elif is_open and quiet_for > _ODD_PROMPT_S and line.strip() and not screen.alt_screen:
                if screen.bracketed_paste or prompt_kind(line) == "shell":
                    return
                self._ask(line)
            if screen.alt_screen and prompt_kind(line) == "shell" and quiet_for > _ODD_PROMPT_S:
                raise Unreachable("the shell seems to be inside screen or the like", "start it outside")
            if not self.question and quiet_for > self._patience:
                raise self._unexpected("no shell's prompt came")
            await self.wait(_STEADY_S if quiet_for < _ODD_PROMPT_S else _ASKS_S)

    async def attach(self, boot: Boot) -> tuple[str, str]:
        """Types the program at the prompt. Gives the holder's directory, and the Python that runs there."""
        self.is_booting, self.question = True, None
        self._on_change()
        self._type(encode_text(boot.line, bracketed_paste=self._screen.bracketed_paste) + b"\r")
        has_program = False
        while True:
            match boot.last_word(self.heard):
                case ["attached", directory, python]:
                    return directory, python
                case ["ready", *_] if not has_program:
                    has_program = True
                    self._type(boot.program)
                case ["no_python", *_]:
                    hint = "install it there, or leave out " + step("option_durable")
                    raise Unreachable("a durable session needs Python 3.6 or later on the far side", hint)
                case ["gone", *_]:
                    raise SessionEnded("its holder has gone, or the connection now leads to another host")
                case ["failed", cause]:
                    raise Unreachable(f"the holder failed on the far side: {cause}", "check /tmp there")
                case ["damaged", *_]:
                    raise Unreachable("the holder was damaged on its way to the far side", "try again")
            if self.lost or time.monotonic() - self._active_at > _SILENCE_S:
                raise self._unexpected("the holder did not start")
            with suppress(Error):  # its last words may say why
                await self.wait(_ODD_PROMPT_S)

    async def close(self, grace: float, *, keep: bool = False) -> None:
        """With `keep`, a terminal that can outlive the daemon is left for the next one."""
        is_kept = keep and self.carrier.traits.reattachable and self.on_frames and not self.lost
        self.lost, self.on_frames = self.lost or Unreachable("it was closed"), None
        self._screen.close()
        if is_kept:
            self.carrier.suspend()
        else:
            await self.carrier.stop(grace)

    def _type(self, data: bytes) -> None:
        self._active_at = time.monotonic()
        self.carrier.write(data)

    def _ask(self, line: str) -> None:
        self.question = line.strip()
        self._on_change()

    def _last_lines(self) -> str:
        return " ".join([line for line in self._screen.lines() if line][-2:])[-300:]

    def _unexpected(self, what: str) -> Error:
        shown = self._last_lines()
        hint = "see what the terminal does without " + step("option_durable")
        return Unreachable(f"{what}: the terminal shows " + (repr(shown) if shown else "nothing"), hint)
