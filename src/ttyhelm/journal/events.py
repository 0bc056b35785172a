"""What happened in a session besides its output. Stored formats: add fields with defaults, rename none."""

import mmap
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

import msgspec

from ttyhelm.api.results import CallerKind, OperationState, RunKind
from ttyhelm.terminal.screen import MAX_SIDE

Offset = Annotated[int, msgspec.Meta(ge=0, le=2**62)]
Side = Annotated[int, msgspec.Meta(ge=1, le=MAX_SIDE)]
LineEnd = Literal["enter", "interrupt", "none"]

EVERYONE = "*"  # as a reader
OURSELVES = "ttyhelm"  # as a caller


class Event(msgspec.Struct, tag_field="event", tag=str.lower, kw_only=True, omit_defaults=True):
    """Something that happened in a session, with its time and its offset in the output."""

    at: float = msgspec.field(default_factory=time.time)
    offset: Offset = 0  # how much output had come by then


class Input(Event):
    """What an agent typed."""

    caller: str
    text: str
    at_shell: bool = False
    approval: str | None = None


class Secret(Event):
    """That an agent typed a secret, never what."""

    caller: str
    line_end: LineEnd = "enter"


class Masked(Event):
    """A secret came back as output, and was masked."""


class HumanTyped(Event):
    """That a person typed, and what that did to the input line. Never the keys."""

    line_end: LineEnd = "enter"
    half_line: bool = False
    at_shell: bool = False
    erased: bool = False  # the last key was Ctrl-U, so only what is right of the cursor can be left


class LineCleared(Event):
    """The screen shows that the keys which were never entered are no longer on the input line."""


class Pinned(Event):
    """A person took the keyboard until they hand it back. `by` is their page or attached terminal."""

    by: str


class HandedBack(Event):
    """A person gave up the pin that is `by`, or every pin."""

    note: str
    by: str | None = None
    ask: str | None = None  # the one that the note answers; None is all that are open


class Asked(Event):
    """An agent asked a person to do something at the keyboard."""

    ask: str
    message: str
    expires_at: float | None
    run: int | None = None  # that was going on, and that it is therefore about


class AskWithdrawn(Event):
    """An ask was taken away before anybody answered it."""

    ask: str


class Resized(Event):
    """The terminal changed its size."""

    cols: Side
    rows: Side


class Unguarded(Event):
    """The shell would go on with the open run if its program were stopped."""


class Gap(Event):
    """Output may be missing here."""

    reason: str


class Disconnected(Event):
    """A durable session's terminal went out of reach."""

    reason: str


class Connected(Event):
    """A durable session's terminal came within reach, for the first time or again."""


class Withheld(Event):
    """A payload passed through the terminal, and is not in the journal."""

    label: str
    direction: str
    size: int
    sha256: str = ""  # only of a file: that of piped data would confirm a guess at a password


class Greeting(Event):
    """We typed a line of our own that asks the shell about itself."""

    shell: str = ""  # the id that it offers, if any


class Unanswered(Event):
    """No shell answered that line."""

    may_be_lost: bool = False  # no marker came at all, as when the daemon died


class Greeted(Event):
    """A shell took our helpers, and is the one that commands now run in."""

    shell: str
    user: str
    host: str
    group: int | None = None  # the local job that it is, or is behind
    is_program: bool = False  # it is the session's own process, so its exit status is the session's
    behind_relay: bool = False  # it is reached through ssh or the like, whatever its host is called
    helpers: str = ""  # their version
    goes_on: bool = False  # with its line after a program is stopped, whatever our traps or signals do


class HelpersLost(Event):
    """A command took our hooks or functions out of the shell."""


class ContextRead(Event):
    """The shell gave its real directory, and a stamp that changes with the state that `key` names.

    A dot follows in `stamp`, and then one for the exported variables and aliases alone.
    """

    key: str
    stamp: str
    directory: str


class ShellLost(Event):
    """The shell that commands ran in has left the terminal."""

    exit_code: int | None = None


class LineTaken(Event):
    """The shell took a line, and is about to run it."""


class HooksBegan(Event):
    """The shell came to the user's prompt hooks, which may ask a question before its prompt."""


class Prompted(Event):
    """A shell came to its prompt."""

    shell: str
    count: int = 0  # of its prompts so far


class RunTyped(Event):
    """A command line was entered. `run` counts from 1 in each journal."""

    run: int
    shell: str
    command: str
    caller: CallerKind
    caller_id: str
    lent: bool = False
    aside: bool = False
    kind: RunKind | None = None  # 0.1.0 wrote only `lent` and `aside`
    reader: str = EVERYONE  # whose result it is
    approval: str | None = None
    beside: bool = False  # it leaves the shell's state alone: it is on a channel, or logged at its end

    @property
    def real_kind(self) -> RunKind:
        """Its kind, also where 0.1.0 wrote it."""
        if self.kind:
            return self.kind
        if self.lent:
            return "pipe" if self.command.startswith("wsh -- ") else "transfer"
        return "internal" if self.aside else "run"


class JobMoved(Event):
    """The job of this launch was typed, as the run whose id is `to`."""

    run: int
    to: str


class RunSent(Event):
    """The shell asked for the command's lines, and they were typed."""

    run: int


class CalledOff(Event):
    """The line that ends a command's lines was typed again. A shell at its prompt runs it, to no effect."""


class RunBegan(Event):
    """A run's output starts here."""

    run: int
    crlf: bool  # the terminal was turning LF into CRLF
    took_pastes: bool = False  # the line editor had bracketed paste on


class RunEnded(Event):
    """A run ended, with its status or with why it has none."""

    run: int
    exit_code: int | None = None
    session_ended: bool = False
    error: dict[str, Any] | None = None  # why there is no status
    duration_s: float | None = None  # by a clock that nobody sets
    killed: bool = False  # as 0.1.0 wrote it
    beside: bool = False

    def __post_init__(self) -> None:
        if self.error and not all(
            isinstance(self.error.get(key), str) for key in ("code", "message", "hint")
        ):
            raise ValueError("not an error")


class Cancelling(Event):
    """A kill of the run has begun, or with `given_up` has left it as it was."""

    run: int
    given_up: bool = False
    lost: str | None = None  # given up, and why it is unknown whether the program has ended


class Killed(Event):
    """The kill is over."""

    run: int
    clean: bool  # nothing of the command is left


class Returned(Event):
    """The status of the command that a run carried. It stands for the run's own."""

    run: int
    exit_code: int
    reason: str | None = None  # why a transfer failed


class Delivered(Event):
    """A caller was given a run's output up to `upto`, and with `final` its end as well."""

    run: int
    upto: Offset
    final: bool
    reader: str = EVERYONE


class Matched(Event):
    """A caller's wait for text was satisfied by the output up to `upto`."""

    reader: str
    upto: Offset


class Told(Event):
    """A caller was told of the commands that people typed, up to that run."""

    reader: str
    run: int


class Judged(Event):
    """Policy refused or held a request, or a held one was approved, denied, withdrawn or stale.

    If the outcome is `granted`, a grant let it through: `approval` is that grant's id, and `by` who gave it.
    """

    outcome: str
    text: str
    reason: str
    by: str
    approval: str | None
    note: str


class TurnChanged(Event):
    """A crew member's turn came to a state. `turn` counts from 1 in each journal. Never the reply."""

    turn: int
    state: OperationState
    reason: str | None = None


class Suspended(Event):
    """The daemon let go of the terminal in good order, so the next one starts with no gap."""

    held: bytes  # read, but not yet known to be output


class Resumed(Event):
    """The next daemon took the terminal over."""


class Closed(Event):
    """The session ended."""


AnyEvent = (
    Input | Secret | Masked | HumanTyped | LineCleared | Pinned | HandedBack | Asked | AskWithdrawn
    | Resized | Gap | Withheld | Greeting | Unanswered | Greeted | ContextRead | ShellLost | LineTaken
    | HelpersLost | Prompted | RunTyped | RunSent | CalledOff | RunBegan | RunEnded | Cancelling | Killed
    | Returned | Delivered | Matched | Told | Judged | TurnChanged | Suspended | Resumed | Unguarded
    | JobMoved | Disconnected | Connected | HooksBegan | Closed
)  # fmt: skip
Kind = TypeVar("Kind", bound=Event)
_decoder = msgspec.json.Decoder(AnyEvent)


def read_events(path: Path) -> Iterator[Event]:
    if not path.exists():
        return
    # With many small reads, a thread that replays keeps taking the interpreter's lock from the event loop.
    with path.open("rb", buffering=1024 * 1024) as lines:
        for line in lines:
            try:
                yield _decoder.decode(line)
            except (msgspec.DecodeError, UnicodeDecodeError):
                continue  # cut short or damaged, by a crash or a full disk


def find_event(path: Path, kind: type[Kind], *, last: bool = False) -> Kind | None:
    """The first or last event of a kind, found without decoding the others."""
    opening = b'{"event":"%s"' % kind.__name__.lower().encode()
    with (
        suppress(OSError, ValueError),  # there are no events
        path.open("rb") as file,
        mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as stored,
    ):
        start = stored.rfind(opening) if last else stored.find(opening)
        while start >= 0:
            stored.seek(start)
            with suppress(msgspec.DecodeError, UnicodeDecodeError):
                return msgspec.json.decode(stored.readline(), type=kind)
            start = stored.rfind(opening, 0, start) if last else stored.find(opening, start + 1)
    return None


def storable(text: str) -> str:
    """The text in a form that JSON can hold, which the bytes of an argument that was not UTF-8 are not."""
    return text.encode(errors="surrogateescape").decode(errors="backslashreplace")
