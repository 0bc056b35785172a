"""All journals, of live sessions and of ended ones."""

import glob
import shutil
import time
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from ttyhelm.api.results import Pruned
from ttyhelm.config import JournalSettings, SettingsFile
from ttyhelm.journal.journal import Ending, Header, Journal

MB = 1024 * 1024
_MOMENT_S = 0.001


class Archive:
    """The directory of journals. Sessions that have had one name number their runs on from each other."""

    def __init__(self, directory: Path, settings: SettingsFile) -> None:
        self._directory = directory
        self._settings = settings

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
        return journal

    def open(self, header: Header) -> Journal:
        return Journal(self.directory_of(header), header, self._limits.max_session_mb * MB)

    def headers(self, name: str | None = None) -> list[Header]:
        """The headers of the journals, oldest first."""
        found = map(Journal.read_header, self._directory.glob(f"{name or '*'}.*"))
        named = [header for header in found if header and name in (None, header.name)]
        return sorted(named, key=lambda header: header.started_at)

    def header(self, session_id: str) -> Header | None:
        found = map(Journal.read_header, self._directory.glob(f"*.{glob.escape(session_id)}"))
        return next(filter(None, found), None)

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
        return {path.suffix[1:] for path in self._directory.glob("*.*")}

    def directory_of(self, header: Header) -> Path:
        return self._directory / f"{header.name}.{header.id}"

    def end(self, header: Header, reason: str) -> None:
        """Marks a session as ended in its header alone, for when its journal cannot be opened."""
        header.ending = header.ending or Ending(time.time(), reason)
        with suppress(OSError):
            header.save(self.directory_of(header))

    def remove(self, header: Header) -> None:
        shutil.rmtree(self.directory_of(header), ignore_errors=True)

    def prune(self, spared: Collection[str], *, everything: bool = False) -> Pruned:
        """Removes ended sessions that are past the age limit, then the oldest until the rest fit.

        The last session of each `spared` name loses only its output.
        """
        headers = self.headers()
        sizes = {header.id: self._size(header) for header in headers}
        excess = sum(sizes.values()) - self._limits.max_total_mb * MB
        expiry = time.time() - self._limits.max_age_days * 86400
        latest = {header.name: header for header in headers}
        pruned = Pruned(removed=0, freed_bytes=0)
        ended = {header.id: header.ending.at for header in headers if header.ending}
        for header in sorted((each for each in headers if each.ending), key=lambda each: ended[each.id]):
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
        return (header.runs_before or 0) + self.open(header).count_runs()

    def _size(self, header: Header) -> int:
        return sum(path.stat().st_size for path in self.directory_of(header).iterdir())
