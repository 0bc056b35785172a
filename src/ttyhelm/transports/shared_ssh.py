"""Finds the processes of ssh connections that are shared through ControlPersist.

Such a connection is the user's, whoever opened it. Its master leaves the terminal, but the master's ProxyJump
or ProxyCommand helper stays behind in the job of the first client.
"""

import re
import stat
from collections.abc import Set
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

_MASTER_TITLE = re.compile(r"ssh: (.* \[mux\]|\[stopped mux\])")
_PROC = Path("/proc")


class _PipeEnds(NamedTuple):
    """A process's pipes, by inode."""

    stdin: str | None
    read: set[str]
    written: set[str]


def carriers(among: Set[psutil.Process]) -> set[psutil.Process]:
    """Those that are masters, or the helpers of any master."""
    masters = _masters() if among else set()
    if not masters:
        return set()
    if not (_PROC / "self/fd").is_dir():  # only ProxyJump's helper can be told without it
        return {each for each in among if each in masters or "-W" in _ssh_command(each)}
    of_masters = [_pipe_ends(master) for master in masters]
    return {each for each in among if each in masters or _is_helper(_pipe_ends(each), of_masters)}


def _masters() -> set[psutil.Process]:
    masters = set()
    for pid in psutil.pids():
        with suppress(psutil.Error):
            if _MASTER_TITLE.fullmatch(" ".join(_ssh_command(process := psutil.Process(pid))).strip()):
                masters.add(process)
    return masters


def _ssh_command(process: psutil.Process) -> list[str]:
    with suppress(OSError, SystemError, psutil.Error):
        if process.name().partition(":")[0] == "ssh":
            return process.cmdline()
    return []


def _is_helper(ends: _PipeEnds, of_masters: list[_PipeEnds]) -> bool:
    """A helper reads a master on stdin, and writes to it. In `a | ssh | b`, each does only one of the two."""
    return any(ends.stdin in master.written and ends.written & master.read for master in of_masters)


def _pipe_ends(process: psutil.Process) -> _PipeEnds:
    stdin, read, written = None, set(), set()
    with suppress(OSError):
        for descriptor in (_PROC / f"{process.pid}/fd").iterdir():
            with suppress(OSError):
                if not (pipe := str(descriptor.readlink())).startswith("pipe:"):
                    continue
                if descriptor.lstat().st_mode & stat.S_IWUSR:
                    written.add(pipe)
                else:
                    read.add(pipe)
                    stdin = pipe if descriptor.name == "0" else stdin
    return _PipeEnds(stdin, read, written)
