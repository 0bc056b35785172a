"""Where a session meets its terminal: the one place that writes to it, and the way of each byte out of it."""

import asyncio
import logging
import time
from collections.abc import Callable

from ttyhelm.api.advice import Advice, step
from ttyhelm.api.errors import BadRequest, LoginRequired, SessionEnded, Unreachable
from ttyhelm.charsets import Transcoder
from ttyhelm.journal.bookmark import ResumePoint
from ttyhelm.journal.events import Closed, Connected, Disconnected, Event, Gap, Masked, Resized, storable
from ttyhelm.journal.journal import Ending, Header, Journal
from ttyhelm.journal.output import Checkpoint
from ttyhelm.live.change_signal import ChangeSignal
from ttyhelm.live.ledger import Ledger
from ttyhelm.live.secrets import SecretMask
from ttyhelm.live.veil import Veil
from ttyhelm.modes import LEAVE_ALT_SCREEN
from ttyhelm.plain import PlainText
from ttyhelm.shell.input_line import CTRL_C
from ttyhelm.shell.prompts import QUESTIONS, prompt_kind
from ttyhelm.terminal import zmodem
from ttyhelm.terminal.screen import Screen
from ttyhelm.transports.base import Transport

MAX_SIZE = 1000
_SHOWN_BYTES = 64 * 1024
_MAX_UNREAD_ANSWERS = 64 * 1024
_SECRET_HOLD_S = 1.0

log = logging.getLogger(__name__)


def check_size(cols: int, rows: int) -> None:
    if not (2 <= cols <= MAX_SIZE and 1 <= rows <= MAX_SIZE):
        hint = f"give 2 to {MAX_SIZE} columns and 1 to {MAX_SIZE} rows"
        raise BadRequest(f"a terminal cannot be {cols}x{rows}", hint)


def durable_hint(header: Header) -> Advice:
    """What to add to the hint about a session that has ended, if it was by a dropped connection."""
    has_dropped = header.ending and header.ending.dropped and header.remote and not header.durable
    if has_dropped and header.framing == "exact":
        return "; with " + step("option_durable") + ", a session outlives its connection"
    return Advice()


class Console:
    """A terminal with its screen and its journal. Output goes to `on_output`, which hands it on to `show`."""

    def __init__(
        self, journal: Journal, ledger: Ledger, screen: Screen | Callable[[], Screen], transport: Transport
    ) -> None:
        self.journal = journal
        self.ledger = ledger
        self.state = ledger.shell
        self.runs = ledger.runs
        self._screen = screen
        self.transport = transport
        self.transcoder = Transcoder(journal.header.encoding)
        self.changed = ChangeSignal()
        self.mask = SecretMask(lambda: self.record(Masked()))
        self.last_output = self.last_input = time.monotonic()
        self.last_run_end = self.last_prompt = 0.0
        self.prompt_drawn = True  # the marker comes first, the prompt's text and line editor a moment later
        self.answered = False  # a query was answered, and the answer may still lie unread
        self.on_output: Callable[[bytes], None] = self.show
        self.on_replaced: Callable[[], None] = lambda: None
        self.on_human_typed: Callable[[bytes], None] = lambda _: None
        self.on_secrets: Callable[[], None] = lambda: None
        self.unfinished_marker: Callable[[], bytes] = lambda: b""
        self.on_end: list[Callable[[Ending], object]] = []
        self._mask_timer: asyncio.TimerHandle | None = None
        self._veil: Veil | None = None
        self._held_keys: list[bytes] | None = None
        self._was_away: bool | None = None  # None until the transport first says
        self._back_at = 0.0

    @property
    def screen(self) -> Screen:
        """The emulated screen.

        An ended session's is rebuilt on first use, as that is slow and seldom needed.
        """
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
        """Silence says nothing while the terminal is out of reach."""
        if self.transport.outage:
            return 0.0
        return time.monotonic() - max(self.last_output, self.last_input, self._back_at)

    @property
    def login_pending(self) -> bool:
        """Whether a remote asks for a password, a code or a host key before any of its shells was used."""
        if self.ending or not self.journal.header.remote or self.state.context or self.runs.last_serial:
            return False
        if self.transport.connecting:  # a step may be about to answer
            return self.transport.login_pending
        kind = prompt_kind(line := self.screen.before_cursor())
        asks = kind in ("password", "login") or "(yes/no" in line
        asks = asks or (kind in QUESTIONS and self.transport.login_pending)
        return asks and not self.screen.alt_screen

    def shown(self, start: int, end: int, then: bytes = b"") -> str:
        """The text of the output between two offsets, or of its last 64 KB, with `then` printed after it."""
        _, output = self.journal.output.read(max(start, end - _SHOWN_BYTES), end)
        text = PlainText(cols=self.screen.size[0])
        return text.feed(output.replace(LEAVE_ALT_SCREEN, b"") + then) + text.pending  # it would end the line

    def tail(self, size: int, since: int = 0) -> bytes:
        """The last bytes of the output: `size` at most, and none from before the offset `since`."""
        return self.journal.output.read(max(since, self.offset - size), self.offset)[1]

    def has_responded(self) -> bool:
        return self.last_output > self.last_input

    def check_live(self) -> None:
        if self.ending:
            message = f"session {self.journal.header.name!r} has ended: {self.ending.reason}"
            hint = "start it again with " + step("restart", session=self.journal.header.name)
            raise SessionEnded(message, hint + durable_hint(self.journal.header))

    @property
    def is_reconnecting(self) -> bool:
        return not self.ending and bool(self.transport.outage) and not self.transport.connecting

    async def await_connection(self, deadline: float) -> None:
        """Waits while the session is reconnecting. Raises if that takes too long, or needs a person."""
        while self.is_reconnecting and (outage := self.transport.outage):
            needs_person = isinstance(outage, LoginRequired)
            if needs_person or time.monotonic() >= deadline:
                message = (
                    f"session {self.journal.header.name!r} is reconnecting, so nothing ran: {outage.message}"
                )
                raise (LoginRequired if needs_person else Unreachable)(message, outage.advice)
            await self.changed.wait(deadline)
        self.check_live()

    def received(self, data: bytes) -> None:
        if self.ending:
            return
        self.last_output = time.monotonic()
        self.journal.begin_piece()
        try:
            self.on_output(self.transcoder.from_terminal(data))
        except Exception as error:  # it must cost this session, not hang its callers or touch others
            log.exception("%s: output could not be handled", self.journal.header.name)
            self.closed(f"its output could not be handled: {error}")
        self.journal.end_piece()
        self.keep_place()
        self.changed.notify()

    def keep_place(self) -> None:
        """Notes how far the journal has got in a terminal that can be resumed."""
        if not self.journal.in_piece and not self.ending and (position := self.transport.position):
            held = self.unfinished_marker(), self.transcoder.unfinished
            self.journal.commit(ResumePoint(*position, *held, is_whole=not self.mask.held))

    def connection_changed(self) -> None:
        outage = self.transport.outage
        was_away, self._was_away = self._was_away, bool(outage)
        if was_away is not None and was_away != self._was_away and not self.ending:
            self.record(Disconnected(storable(outage.message)) if outage else Connected())
        if was_away:
            self._back_at = time.monotonic()
        self.changed.notify()

    def closed(self, reason: str, exit_code: int | None = None, *, orderly: bool = False) -> None:
        self.end(Ending(time.time(), reason, exit_code, orderly, dropped=not orderly))

    def end(self, ending: Ending) -> None:
        if not self.ending:
            self.journal.header.ending = ending
            self.record(Closed())
            for listener in self.on_end:
                listener(ending)
            self.changed.notify()

    def missed(self, reason: str) -> None:
        if not self.ending:
            self.record(Gap(reason))
            self.changed.notify()

    def replaced(self, reason: str) -> None:
        if not self.ending:
            self.missed(reason)
            self.on_replaced()
            self.changed.notify()

    def human_typed(self, keys: bytes) -> None:
        if not self.ending:
            self.last_input = time.monotonic()
            self.on_human_typed(keys)

    def resized(self, cols: int, rows: int) -> None:
        if not self.ending and (cols, rows) != self.screen.size:
            self.record(Resized(cols, rows))
            self.screen.resize(cols, rows)
            self.changed.notify()

    def show(self, data: bytes, *, answer: bool = True) -> None:
        """Puts output in the journal and on the screen."""
        if self.mask.secrets:
            data = self._masked(data)
        if self._veil:
            data = self._veil.feed(data)
        if not data:
            return
        self.journal.append(data, self._checkpoint)
        answers = self.screen.feed(data)
        ours_to_answer = answer and not self.transport.traits.answers_queries
        if answers and ours_to_answer and self.transport.backlog < _MAX_UNREAD_ANSWERS:
            self.write(answers, is_answer=True)

    def write(self, data: bytes, *, is_answer: bool = False, first: bool = False) -> None:
        """Sends input, or the answer to a program's query. It is UTF-8 that the `transcoder` can convert.

        With `first`, it passes the keys that are kept back.
        """
        if is_answer:
            self.answered = True
        else:
            self.last_input = time.monotonic()
            if self._veil:
                self._veil.saw_keys(data)
        if data == CTRL_C.encode() and self._is_in_zmodem():
            data = zmodem.CANCEL + data
        if first or self._held_keys is None:
            self.transport.write(self.transcoder.to_terminal(data))
            self.keep_place()
        else:
            self._held_keys.append(data)

    def hold_keys(self) -> None:
        """Keeps back all that is written from now on."""
        self._held_keys = []

    def release_keys(self, first: bytes = b"") -> None:
        """Sends `first`, and then what was kept back."""
        held, self._held_keys = self._held_keys or [], None
        for data in [] if self.ending else filter(None, [first, *held]):
            self.write(data)

    def record(self, event: Event, *, required: bool = False) -> None:
        """Journals an event, and applies it. A `required` one raises OSError if the disk refuses it."""
        (self.journal.record if required else self.journal.note)(event)
        self.ledger.apply(event)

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
            self.changed.notify()

    def hide(self, secrets: list[bytes]) -> None:
        """Masks these in the output, until the next command."""
        self.mask.secrets += secrets
        self.on_secrets()

    def veil(self, secret: bytes) -> None:
        """Call it before a secret is typed, or a part of one, in case its program ends with it unread."""
        if not self._veil or self._veil.is_lifted or self._veil.has_ended():
            self._veil = Veil(self.end_of_program())
        self._veil.expect(secret)

    def end_of_program(self) -> Callable[[], bool]:
        """Gives a test of whether what runs now has ended. For a line that is no run, a prompt tells."""
        run, prompt_offset = self.runs.current, self.state.prompt_offset
        return lambda: run.finished if run else self.state.prompt_offset != prompt_offset

    def forget_secrets(self) -> None:
        self._veil = None
        if self.mask.secrets:
            self.release_masked()
            self.mask.secrets.clear()
            self.on_secrets()

    def close(self) -> None:
        self.journal.close()
        if isinstance(self._screen, Screen):
            self._screen.close()

    def _is_in_zmodem(self) -> bool:
        return zmodem.awaits_partner(self.tail(zmodem.TAIL_BYTES)) and not self.screen.alt_screen

    def _masked(self, data: bytes) -> bytes:
        data = self.mask.feed(data)
        if self._mask_timer:
            self._mask_timer.cancel()
        if self.mask.held:
            self._mask_timer = asyncio.get_running_loop().call_later(_SECRET_HOLD_S, self.release_masked)
        return data

    def _checkpoint(self) -> Checkpoint:
        return Checkpoint(*self.screen.size, self.screen.repaint())
