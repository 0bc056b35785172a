"""What happened in a session besides its output. Stored formats: add fields with defaults, rename none."""

import time
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import msgspec

from ttyhelm.api.results import CallerKind
from ttyhelm.terminal.screen import MAX_SIDE

Offset = Annotated[int, msgspec.Meta(ge=0, le=2**62)]
Side = Annotated[int, msgspec.Meta(ge=1, le=MAX_SIDE)]


class Event(msgspec.Struct, tag_field="event", tag=str.lower, kw_only=True, omit_defaults=True):
    at: float = msgspec.field(default_factory=time.time)
    offset: Offset = 0  # how much output had come by then


class Input(Event):
    """What an agent typed."""

    caller: str
    text: str


class Secret(Event):
    caller: str


class Masked(Event):
    """A secret came back as output, and was masked."""


class HumanTyped(Event):
    """That a human typed, never what."""


class Resized(Event):
    cols: Side
    rows: Side


class Gap(Event):
    """Output may be missing here."""

    reason: str


class Withheld(Event):
    """A payload passed through the terminal, and is not in the journal."""

    label: str
    direction: str
    size: int
    sha256: str


class Greeted(Event):
    """A shell took our helpers, and is the one that commands now run in."""

    shell: str
    user: str
    host: str
    group: int | None = None  # the local job that it is, or is behind
    is_program: bool = False  # it is the session's own process, so its exit status is the session's


class Prompted(Event):
    """A shell came back to its prompt after something other than a run."""

    shell: str


class RunTyped(Event):
    run: int
    shell: str
    command: str
    caller: CallerKind
    caller_id: str
    lent: bool = False  # its input and output belong to the holder of a loan
    aside: bool = False  # it is ours, and `command` only says what it is for


class RunBegan(Event):
    run: int
    crlf: bool  # the terminal was turning LF into CRLF


class RunEnded(Event):
    run: int
    exit_code: int | None = None
    session_ended: bool = False
    error: dict[str, str] | None = None  # why there is no status
    duration_s: float | None = None  # by a clock that nobody sets
    killed: bool = False  # we were ending it

    def __post_init__(self) -> None:
        if self.error and not self.error.keys() >= {"code", "message", "hint"}:
            raise ValueError("not an error")


class Returned(Event):
    """The status of the command that a run carried. It stands for the run's own."""

    run: int
    exit_code: int


class Delivered(Event):
    """A caller was given a run's output up to `upto`, and with `final` its end as well."""

    run: int
    upto: Offset
    final: bool


class Judged(Event):
    """Policy refused or held a request, or a held one was approved, denied or withdrawn."""

    outcome: str
    text: str
    reason: str
    by: str
    approval: str | None
    note: str


class Suspended(Event):
    """The daemon let go of the terminal in good order, so the next one starts with no gap."""

    held: bytes  # read, but not yet known to be output


class Resumed(Event):
    pass


AnyEvent = (
    Input | Secret | Masked | HumanTyped | Resized | Gap | Withheld | Greeted | Prompted
    | RunTyped | RunBegan | RunEnded | Returned | Delivered | Judged | Suspended | Resumed
)  # fmt: skip

_decoder = msgspec.json.Decoder(AnyEvent)


def read_events(path: Path) -> Iterator[Event]:
    if not path.exists():
        return
    with path.open("rb") as lines:
        for line in lines:
            try:
                yield _decoder.decode(line)
            except (msgspec.DecodeError, UnicodeDecodeError):
                continue  # cut short or damaged, by a crash or a full disk


def storable(text: str) -> str:
    """JSON cannot hold the bytes of an argument that were not UTF-8."""
    return text.encode(errors="surrogateescape").decode(errors="backslashreplace")
