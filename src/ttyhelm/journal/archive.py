"""All journals, of live sessions and of ended ones."""

import secrets
import shutil
import threading
import time
from collections.abc import Collection
from contextlib import closing, suppress
from operator import attrgetter
from pathlib import Path

from ttyhelm.api.results import Pruned
from ttyhelm.config import JournalSettings, SettingsFile
from ttyhelm.journal.events import Event, RunTyped
from ttyhelm.journal.journal import Ending, Header, Journal

MB = 1024 * 1024
NO_SESSION = "(none)"  # no session can have this name
_MOMENT_S = 0.001
_DAY_S = 86400


class Archive:
    """The directory of journals. Sessions that have had one name number their runs on from each other.

    The headers are kept in memory. Only `scan` and `prune` go through the directory, so they need a thread.
    """

    def __init__(self, directory: Path, settings: SettingsFile) -> None:
        self._directory = directory
        self._settings = settings
        self._headers: dict[str, Header] = {}  # by id. Threads change it, so it is copied before a walk.
        self._unreadable: set[str] = set()
        self._scanning = threading.RLock()

    def create(self, header: Header) -> Journal:
        self._directory.mkdir(mode=0o700, exist_ok=True)
        header.runs_before = 0
        for namesake in self.headers(header.name)[-1:]:  # it stays the older one if the clock was set back
            header.started_at = max(header.started_at, namesake.started_at + _MOMENT_S)
            header.runs_before = self._runs_through(namesake)
        self.directory_of(header).mkdir(mode=0o700)
        journal = self.open(header)
        try:
            journal.save_header()
        except OSError:
            self.remove(header)
            raise
        self._headers[header.id] = header
        return journal

    def note_late(self, name: str, event: Event) -> None:
        """Adds an event to the journal of the last session that had this name, and that has ended."""
        for header in self.headers(name)[-1:]:
            with closing(self.open(header)) as journal:
                journal.note(event)

    def note_sessionless(self, event: Event, host: str, workspace: str) -> None:
        """Records what belongs to no session, in a journal that has only such events, for up to a day.

        It is born ended and transient, so it is pruned like any other, and never listed as a session.
        """
        now = time.time()
        recent = (each for each in self.headers(NO_SESSION) if each.started_at > now - _DAY_S)
        header = next((each for each in recent if (each.target, each.workspace) == (host, workspace)), None)
        if header:
            header.ending, journal = Ending(now, ""), self.open(header)
            journal.save_header()
        else:
            journal = self.create(_sessionless_header(host, workspace, now))
        with closing(journal):
            journal.note(event)

    def open(self, header: Header) -> Journal:
        return Journal(self.directory_of(header), header, self._limits.max_session_mb * MB)

    def scan(self) -> None:
        """Takes in the journals that have come or gone by other hands than ours."""
        with self._scanning:
            known = set(self._headers)
            stored = {path.suffix[1:]: path for path in self._directory.glob("*.*")}
            for gone in known - stored.keys():
                self._headers.pop(gone, None)
            for new in stored.keys() - known:
                if (header := Journal.read_header(stored[new])) and header.id == new:
                    self._headers.setdefault(new, header)
            self._unreadable = stored.keys() - set(self._headers)

    def headers(self, name: str | None = None) -> list[Header]:
        """The headers of the journals, oldest first."""
        named = [header for header in list(self._headers.values()) if name in (None, header.name)]
        return sorted(named, key=attrgetter("started_at"))

    def header(self, session_id: str) -> Header | None:
        return self._headers.get(session_id)

    def number_runs(self, headers: list[Header]) -> None:
        """Migrates the headers of 0.1.0, whose runs were numbered from 1 in each session."""
        latest: dict[str, Header] = {}
        for header in headers:
            if header.runs_before is None:
                header.runs_before = self._runs_through(latest[header.name]) if header.name in latest else 0
                with suppress(OSError):
                    header.save(self.directory_of(header))
            latest[header.name] = header

    def ids(self) -> set[str]:
        """The ids of all journals, even of those that cannot be read."""
        return self._unreadable.union(self._headers)

    def directory_of(self, header: Header) -> Path:
        return self._directory / f"{header.name}.{header.id}"

    def end(self, header: Header, reason: str) -> None:
        """Marks a session as ended in its header alone, for when its journal cannot be opened."""
        header.ending = header.ending or Ending(time.time(), reason)
        with suppress(OSError):
            header.save(self.directory_of(header))

    def remove(self, header: Header) -> None:
        self._headers.pop(header.id, None)
        shutil.rmtree(self.directory_of(header), ignore_errors=True)

    def prune(self, spared: Collection[str], *, everything: bool = False) -> Pruned:
        """Removes ended sessions that are past the age limit, then the oldest until the rest fit.

        The last session of each `spared` name loses only its output.
        """
        with self._scanning:
            self.scan()
            return self._prune(spared, everything)

    def _prune(self, spared: Collection[str], everything: bool) -> Pruned:
        headers = self.headers()
        ended = {header.id: header.ending.at for header in headers if header.ending}
        sizes = {header.id: self._size(header) for header in headers}
        excess = sum(sizes.values()) - self._limits.max_total_mb * MB
        expiry = time.time() - self._limits.max_age_days * _DAY_S
        latest = {header.name: header for header in headers}
        pruned = Pruned(removed=0, freed_bytes=0)
        for header in sorted((each for each in headers if each.id in ended), key=lambda each: ended[each.id]):
            if everything or ended[header.id] <= expiry or pruned.freed_bytes < excess:
                if header.name in spared and header is latest[header.name]:
                    self.open(header).output.delete()
                    pruned.freed_bytes += sizes[header.id] - self._size(header)
                else:
                    self.remove(header)
                    pruned.removed += 1
                    pruned.freed_bytes += sizes[header.id]
        return pruned

    @property
    def _limits(self) -> JournalSettings:
        return self._settings.last_good.journal

    def _runs_through(self, header: Header) -> int:
        last = self.open(header).find(RunTyped, last=True)
        return (header.runs_before or 0) + (last.run if last else 0)

    def _size(self, header: Header) -> int:
        size = 0
        for path in self.directory_of(header).glob("*"):
            with suppress(FileNotFoundError):  # a live session drops segments meanwhile
                size += path.stat().st_size
        return size


def _sessionless_header(host: str, workspace: str, now: float) -> Header:
    return Header(
        id=secrets.token_hex(6),
        name=NO_SESSION,
        workspace=workspace,
        target=host,
        program=None,
        transport="",
        token="",
        cols=80,
        rows=24,
        started_at=now,
        record=True,
        transient=True,
        ending=Ending(now, ""),
    )
