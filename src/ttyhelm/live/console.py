"""The way of a byte out of a terminal: transport, journal, screen, listeners."""

import asyncio
import logging
import time
from collections.abc import Callable

from ttyhelm.api.errors import BadRequest, SessionEnded
from ttyhelm.journal.events import Gap, Masked, Resized
from ttyhelm.journal.journal import Ending, Journal
from ttyhelm.journal.output import Checkpoint
from ttyhelm.live.pulse import Pulse
from ttyhelm.live.run import RunBook
from ttyhelm.live.secrets import SecretMask
from ttyhelm.shell.appearance import is_login_question, is_question
from ttyhelm.terminal.screen import Screen
from ttyhelm.transports.base import Transport

MAX_SIZE = 1000
_MAX_UNREAD_ANSWERS = 64 * 1024
_SECRET_HOLD_S = 1.0

log = logging.getLogger(__name__)


def check_size(cols: int, rows: int) -> None:
    if not (2 <= cols <= MAX_SIZE and 1 <= rows <= MAX_SIZE):
        hint = f"give 2 to {MAX_SIZE} columns and 1 to {MAX_SIZE} rows"
        raise BadRequest(f"a terminal cannot be {cols}x{rows}", hint)


class Console:
    def __init__(self, journal: Journal, screen: Screen | Callable[[], Screen], transport: Transport) -> None:
        self.journal = journal
        self._screen = screen
        self.transport = transport
        self.pulse = Pulse()
        self.book = RunBook(journal)
        self.mask = SecretMask(lambda: self.book.note(Masked()))
        self.last_output = self.last_input = time.monotonic()
        self.answered = False  # a query was answered, and the answer may still lie unread
        self.on_output: Callable[[bytes], None] = self.show  # the shell's reader steps in here
        self.on_replaced: Callable[[], None] = lambda: None
        self.on_human_typed: Callable[[bytes], None] = lambda _: None
        self.on_end: list[Callable[[Ending], object]] = []
        self._mask_timer: asyncio.TimerHandle | None = None

    @property
    def screen(self) -> Screen:
        """Rebuilding an ended session's takes a while, and most requests never look at it."""
        if not isinstance(self._screen, Screen):
            self._screen = self._screen()
        return self._screen

    @property
    def ending(self) -> Ending | None:
        return self.journal.header.ending

    @property
    def offset(self) -> int:
        return self.journal.output.size

    @property
    def quiet_for(self) -> float:
        return time.monotonic() - max(self.last_output, self.last_input)

    @property
    def login_pending(self) -> bool:
        """A remote asks for a password, a code or a host key before any shell of its has been used."""
        if self.ending or not self.journal.header.remote or self.book.identity or self.book.last_number:
            return False
        line = self.screen.before_cursor()
        asks = is_login_question(line) or (is_question(line) and self.transport.login_pending)
        return asks and not self.screen.alt_screen

    def has_responded(self) -> bool:
        return self.last_output > self.last_input

    def check_live(self) -> None:
        if self.ending:
            message = f"session {self.journal.header.name!r} has ended: {self.ending.reason}"
            raise SessionEnded(
                message, f"start it again with `wt session start -s {self.journal.header.name}`"
            )

    def received(self, data: bytes) -> None:
        if self.ending:
            return
        self.last_output = time.monotonic()
        try:
            self.on_output(data)
        except Exception as error:  # it must cost this session, not hang its callers or touch others
            log.exception("%s: output could not be handled", self.journal.header.name)
            self.closed(f"its output could not be handled: {error}")
        self.pulse.fire()

    def closed(self, reason: str, exit_code: int | None = None, *, orderly: bool = False) -> None:
        if not self.ending:
            self.journal.header.ending = ending = Ending(time.time(), reason, exit_code, orderly)
            for listener in self.on_end:
                listener(ending)
            self.pulse.fire()

    def missed(self, reason: str) -> None:
        if not self.ending:
            self.book.note(Gap(reason))
            self.pulse.fire()

    def replaced(self, reason: str) -> None:
        if not self.ending:
            self.missed(reason)
            self.on_replaced()
            self.pulse.fire()

    def human_typed(self, keys: bytes) -> None:
        if not self.ending:
            self.last_input = time.monotonic()
            self.on_human_typed(keys)

    def resized(self, cols: int, rows: int) -> None:
        if not self.ending and (cols, rows) != self.screen.size:
            self.journal.note(Resized(cols, rows))
            self.screen.resize(cols, rows)
            self.pulse.fire()

    def show(self, data: bytes, *, answer: bool = True) -> None:
        if self.mask.secrets:
            data = self._masked(data)
        if not data:
            return
        self.journal.output.append(data, self._checkpoint)
        answers = self.screen.feed(data)
        ours_to_answer = answer and not self.transport.traits.answers_queries
        if answers and ours_to_answer and self.transport.backlog < _MAX_UNREAD_ANSWERS:
            self.answered = True
            self.transport.write(answers)

    def write(self, data: bytes) -> None:
        self.last_input = time.monotonic()
        self.transport.write(data)

    def resize(self, cols: int, rows: int) -> None:
        check_size(cols, rows)
        if self.transport.traits.sets_size:
            raise BadRequest("this terminal's own page sets its size", "resize the browser window")
        self.transport.resize(cols, rows)
        self.resized(cols, rows)

    def release_masked(self) -> None:
        """Shows what was held back as the possible start of a secret."""
        if held := self.mask.release():
            secrets, self.mask.secrets = self.mask.secrets, []
            self.show(held)
            self.mask.secrets = secrets
            self.pulse.fire()

    def forget_secrets(self) -> None:
        self.release_masked()
        self.mask.secrets.clear()

    def close(self) -> None:
        self.journal.close()
        if isinstance(self._screen, Screen):
            self._screen.close()

    def _masked(self, data: bytes) -> bytes:
        data = self.mask.feed(data)
        if self._mask_timer:
            self._mask_timer.cancel()
        if self.mask.held:
            self._mask_timer = asyncio.get_running_loop().call_later(_SECRET_HOLD_S, self.release_masked)
        return data

    def _checkpoint(self) -> Checkpoint:
        return Checkpoint(*self.screen.size, self.screen.repaint())
