"""What really ran, known without asking ttyhelm: each command appends its own id to a file."""

import re
import secrets
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from benchmarks.harness import WrongResult
from ttyhelm import LogEntry

Times = Literal["never", "at most once", "once"]

_COUNTS: dict[Times, tuple[int, ...]] = {"never": (0,), "at most once": (0, 1), "once": (1,)}
_ID = re.compile(r"id-[0-9a-f]{12}")


@dataclass
class Entry:
    """A command line, and how often it may have run, going by what ttyhelm has said of it."""

    id: str
    command: str
    status: int | None  # that it ends with; None if that depends on how it is stopped
    times: Times = "never"


class Ledger:
    """The commands of one seat."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._entries: dict[str, Entry] = {}
        path.touch()

    def add(self, template: str, status: int | None = 0) -> Entry:
        """Makes a command, in which `MARK` stands for appending its id."""
        id = f"id-{secrets.token_hex(6)}"
        self._entries[id] = Entry(id, template.replace("MARK", f"echo {id} >> {self._path}"), status)
        return self._entries[id]

    def has_run(self, entry: Entry) -> bool:
        return entry.id in self._path.read_text()

    def check(self) -> None:
        """Compares the file with what callers were told. Each difference is reported once."""
        ran = Counter(self._path.read_text().split())
        for entry in self._entries.values():
            if ran[entry.id] not in _COUNTS[entry.times]:
                del self._entries[entry.id]
                raise WrongResult(f"`{entry.command}` ran {ran[entry.id]} times, and not {entry.times}")

    def check_log(self, log: list[LogEntry]) -> None:
        """Compares the file with `wt log`, which also has the statuses that no caller waited for."""
        ran, seen = set(self._path.read_text().split()), set()
        for run in log:
            if not (found := _ID.search(run.command)) or not (entry := self._entries.get(found[0])):
                continue
            is_true = run.state != "done" or entry.status is None or run.exit_code == entry.status
            did_run = run.state != "done" or entry.id in ran
            if entry.id in seen or entry.times == "never" or not (is_true and did_run):
                del self._entries[entry.id]
                raise WrongResult(f"the log has {run} for {entry}, which ran: {entry.id in ran}")
            seen.add(entry.id)
