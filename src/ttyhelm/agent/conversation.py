"""A conversation, as a log that is appended to as it goes."""

import fcntl
import os
import re
import secrets
import time
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

import msgspec

from ttyhelm.agent.events import Began, Call, Calling, Event, Message, Replied, Returned, Shortened
from ttyhelm.api.errors import BadRequest, Busy, NotFound, StorageFailed, VersionMismatch
from ttyhelm.api.results import Pruned
from ttyhelm.config import JournalSettings
from ttyhelm.paths import Home

FORMAT = 1

_MAY_HAVE_RUN = {
    "code": "interrupted",
    "message": "the turn ended during this call, which may have run in part or in full, and may still run",
    "hint": "look at what it did before you repeat it",
}
_NEVER_RAN = {"code": "not_run", "message": "the turn ended before this call began", "hint": ""}
_decode = msgspec.json.Decoder(Event).decode


class Conversation:
    def __init__(self, home: Home, workspace: Path, id: str | None = None) -> None:
        self.id = id or secrets.token_hex(4)
        self.messages: list[Message] = []  # these may be shortened; the log never is
        self.summary: str | None = None  # of what they leave out
        self.model: str | None = None  # the last that replied
        self._home = home
        self._workspace = str(workspace)
        self._path = _folder(home) / f"{self.id}.jsonl"
        self._file: BinaryIO | None = None
        self._unsettled: list[Call] = []
        self._calling = False

    @classmethod
    def resume(cls, home: Home, workspace: Path, id: str | None) -> "Conversation":
        """With no id, the workspace's latest."""
        conversation = cls(home, workspace, _latest(home, workspace) if id is None else id)
        if not re.fullmatch(r"\w{1,64}", id or conversation.id) or not conversation._path.is_file():
            raise NotFound(f"there is no conversation {id!r}", "with no id, --resume takes the latest")
        try:
            conversation._load()
        except BaseException:
            conversation.close()
            raise
        return conversation

    def add(self, event: Event) -> None:
        try:
            file = self._file or self._open()
            size = file.seek(0, os.SEEK_END)
            events = [event] if size else [Began(FORMAT, self._workspace), event]
            lines = msgspec.json.Encoder().encode_lines(events)
            try:
                while lines:
                    lines = lines[file.write(lines) :]
                os.fsync(file.fileno())
            except OSError:
                file.truncate(size)  # half a line would spoil the next
                raise
        except OSError as error:
            raise StorageFailed(f"cannot write {self._path}: {error.strerror}", "make room there") from None
        self._apply(event)

    def settle(self) -> None:
        """Gives each open call a result, as providers demand, without running it."""
        while self._unsettled:
            call = self._unsettled[0]
            self.add(Returned(call.id, call.tool, {"error": _MAY_HAVE_RUN if self._calling else _NEVER_RAN}))

    def close(self) -> None:
        if self._file:
            self._file.close()
            self._file = None

    def _apply(self, event: Event) -> None:
        self._calling = isinstance(event, Calling)
        if isinstance(event, Replied):
            self.model, self._unsettled = event.model, list(event.calls)
        elif isinstance(event, Returned):
            del self._unsettled[:1]  # by order: some servers give every call the same id
        elif isinstance(event, Shortened):
            self.summary, self.messages = event.summary, list(event.messages)
        if isinstance(event, Message):
            self.messages.append(event)

    def _open(self) -> BinaryIO:
        self._home.create()
        self._path.parent.mkdir(mode=0o700, exist_ok=True)
        file = os.fdopen(os.open(self._path, os.O_RDWR | os.O_CREAT | os.O_APPEND, 0o600), "r+b", buffering=0)
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            file.close()
            raise Busy(f"conversation {self.id} is open elsewhere", "leave it there first") from None
        self._file = file
        return file

    def _load(self) -> None:
        try:
            file = self._open()
            *lines, torn = file.read().split(b"\n")
        except OSError as error:
            raise StorageFailed(f"cannot open {self._path}: {error.strerror}", "check its mode") from None
        for number, line in enumerate(lines, 1):
            try:
                event = _decode(line)
            except ValueError:
                hint = "remove that line and those after it, or begin a new conversation"
                raise StorageFailed(f"{self._path}, line {number}, is damaged", hint) from None
            if isinstance(event, Began) and event.format > FORMAT:
                raise VersionMismatch(f"a later ttyhelm wrote conversation {self.id}", "upgrade ttyhelm")
            if isinstance(event, Began) and event.workspace != self._workspace:
                raise BadRequest(f"conversation {self.id} belongs to {event.workspace}", "resume it there")
            self._apply(event)
        if torn:
            file.truncate(file.tell() - len(torn))


def prune(home: Home, limits: JournalSettings, *, everything: bool) -> Pruned:
    """Removes conversations past the age limit, then the oldest until the rest fit. Open ones stay."""
    stats = {}
    for path in _folder(home).glob("*.jsonl"):
        with suppress(OSError):
            stats[path] = path.stat()
    excess = sum(each.st_size for each in stats.values()) - (limits.max_total_mb << 20)
    expiry, pruned = time.time() - limits.max_age_days * 86400, Pruned(removed=0, freed_bytes=0)
    for path, stat in sorted(stats.items(), key=lambda each: each[1].st_mtime):
        if everything or stat.st_mtime <= expiry or pruned.freed_bytes < excess:
            with suppress(OSError), path.open("rb") as file:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                path.unlink()
                pruned.removed += 1
                pruned.freed_bytes += stat.st_size
    return pruned


def _folder(home: Home) -> Path:
    return home.state / "conversations"


def _latest(home: Home, workspace: Path) -> str:
    for path in sorted(_folder(home).glob("*.jsonl"), key=lambda path: -path.stat().st_mtime_ns):
        with suppress(OSError, ValueError), path.open("rb") as file:
            if isinstance(began := _decode(file.readline()), Began) and began.workspace == str(workspace):
                return path.stem
    raise NotFound(f"{workspace} has no conversation to resume", "leave out --resume")
