"""One session's directory: what the session is, its events and its output."""

import logging
import os
from collections import deque
from collections.abc import Callable, Iterator
from io import FileIO
from pathlib import Path
from typing import Any, Literal

import msgspec

from ttyhelm.journal.bookmark import Bookmark, ResumePoint, Sizes
from ttyhelm.journal.events import Event, Kind, find_event, read_events
from ttyhelm.journal.output import Checkpoint, OutputLog
from ttyhelm.journal.storage import append, open_private, replace_private

FORMAT = 1
_MAX_OWED = 1000

log = logging.getLogger(__name__)


class Ending(msgspec.Struct):
    """When and why a session ended."""

    at: float
    reason: str
    exit_code: int | None = None  # only where the far program's own status is known
    orderly: bool = False  # the far side ended it, and nothing was cut off
    dropped: bool = False  # neither side meant to end it


class Header(msgspec.Struct, kw_only=True):
    """What a journal says of its session as a whole: its name, target, size and ending."""

    format: int = FORMAT
    id: str
    name: str
    workspace: str
    target: str  # as it is shown, which two targets may share
    target_identity: str | None = None  # the same only for the same target; None in what 0.1.0 wrote
    program: list[str] | None
    transport: str
    headless: bool = False
    handle: dict[str, Any] = {}  # what the transport needs to find its terminal again
    token: str  # in the markers of this session's shells
    cols: int
    rows: int
    started_at: float
    record: bool
    framing: Literal["exact", "verbatim"] = "exact"
    encoding: str = "utf-8"  # the terminal's; the recorded output is UTF-8 whatever this is
    policy: str | None = None
    site: str | None = None
    started_by: Literal["agent", "human"] = "human"
    remote: bool = False
    transient: bool = False  # it ends with the client that started it
    unnamed: bool = False  # its name is the default for whoever started it
    durable: bool = False  # a holder on the far side has its shell
    member: str | None = None  # the crew member whose pane it is
    job_of: str | None = None  # the id of the session whose jobs it runs
    owner_pid: int | None = None  # of the MCP server whose own shell it is
    runs_before: int | None = None  # in earlier sessions of this name; 0.1.0 did not count them
    ending: Ending | None = None

    def save(self, directory: Path) -> None:
        replace_private(directory / "session.json", msgspec.json.encode(self))


class Journal:
    """One session's record on disk. Events are kept apart from output, so that they outlive a flood."""

    def __init__(self, directory: Path, header: Header, max_bytes: int) -> None:
        self.directory = directory
        self.header = header
        self.events_path = directory / "events.jsonl"
        self.output = OutputLog(directory, max_bytes)
        self._bookmark = Bookmark(directory / "bookmark")
        self._events: FileIO | None = None
        self._owed: deque[Event] = deque(maxlen=_MAX_OWED)  # written once the disk has room again
        self.in_piece = False
        self._is_start_unnoted = False  # many pieces, such as an echo kept back, leave nothing to undo

    @staticmethod
    def read_header(directory: Path) -> Header | None:
        try:
            header = msgspec.json.decode((directory / "session.json").read_bytes(), type=Header)
        except (OSError, msgspec.DecodeError):
            return None
        return header if header.format <= FORMAT else None

    def save_header(self) -> None:
        self.header.save(self.directory)

    def append(self, output: bytes, checkpoint: Callable[[], Checkpoint]) -> None:
        if self._is_start_unnoted:
            self._note_start()
        self.output.append(output, checkpoint)

    def record(self, event: Event) -> None:
        """Appends an event. Raises OSError if it could not be written."""
        if self._is_start_unnoted:
            self._note_start()
        event.offset = self.output.size
        while self._owed:
            self._write(self._owed[0])
            self._owed.popleft()
        self._write(event)

    def note(self, event: Event) -> None:
        """Records something that has happened whether or not the disk takes it."""
        try:
            self.record(event)
        except OSError as error:
            if not self._owed:
                log.warning("%s: events are not being recorded: %s", self.header.name, error)
            self._owed.append(event)

    def begin_piece(self) -> None:
        """In a durable session, has `roll_back` undo all that is written until the next `commit`."""
        self.in_piece, self._is_start_unnoted = True, self.header.durable

    def end_piece(self) -> None:
        self.in_piece = self._is_start_unnoted = False

    def commit(self, place: ResumePoint) -> None:
        self._bookmark.commit(place, self.output.size)

    def roll_back(self) -> ResumePoint:
        """Undoes a piece of output that a killed daemon had half taken in. Gives the place to go on from."""
        if not (found := self._bookmark.read()):
            return ResumePoint()
        place, sizes, is_unfinished = found
        if is_unfinished:
            self.output.truncate(sizes.output)
            if self.events_path.exists() and self.events_path.stat().st_size > sizes.events:
                os.truncate(self.events_path, sizes.events)
        place.is_whole &= self.output.size >= sizes.output  # else the machine went down
        self.commit(place)
        return place

    def events(self) -> Iterator[Event]:
        return read_events(self.events_path)

    def was_written_since(self, moment: float) -> bool:
        try:
            return self.events_path.stat().st_mtime >= moment
        except OSError:
            return False

    def find(self, kind: type[Kind], *, last: bool = False) -> Kind | None:
        return find_event(self.events_path, kind, last=last)

    def close(self) -> None:
        self.output.close()
        self._bookmark.close()
        self._close_events()

    def _note_start(self) -> None:
        self._is_start_unnoted = False
        try:
            size = self._events.tell() if self._events else self.events_path.stat().st_size
        except OSError:
            size = 0
        self._bookmark.begin(Sizes(self.output.size, size))

    def _write(self, event: Event) -> None:
        line = msgspec.json.encode(event) + b"\n"
        if not self._events:
            self._events = open_private(self.events_path)
            if self._events.tell():
                line = b"\n" + line  # the last line may have been cut short
        try:
            append(self._events, line)
        except OSError:
            self._close_events()
            raise

    def _close_events(self) -> None:
        if self._events:
            self._events.close()
            self._events = None
