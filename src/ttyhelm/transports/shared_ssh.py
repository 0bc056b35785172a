"""Finds the processes of ssh connections that are shared through ControlPersist.

Such a connection is the user's, whoever opened it. Its master leaves the terminal, but the master's ProxyJump
or ProxyCommand helper stays behind in the job of the first client.
"""

import re
from collections.abc import Set
from contextlib import suppress

import psutil

from ttyhelm.transports.system import system
from ttyhelm.transports.system.base import PipeEnds

_MASTER_TITLE = re.compile(r"ssh: (.* \[mux\]|\[stopped mux\])")


def carriers(among: Set[psutil.Process]) -> set[psutil.Process]:
    """Those that are masters, or the helpers of any master."""
    masters = _masters() if among else set()
    if not masters:
        return set()
    of_masters = [ends for master in masters if (ends := system.pipe_ends(master))]
    return {each for each in among if each in masters or _is_helper(each, of_masters)}


def _masters() -> set[psutil.Process]:
    masters = set()
    for pid in psutil.pids():
        if not system.short_name_of(pid).startswith("ssh"):
            continue
        with suppress(psutil.Error):
            if _MASTER_TITLE.fullmatch(" ".join(_ssh_command(process := psutil.Process(pid))).strip()):
                masters.add(process)
    return masters


def _ssh_command(process: psutil.Process) -> list[str]:
    if system.name(process).partition(":")[0] == "ssh":
        return system.command_line(process) or []
    return []


def _is_helper(process: psutil.Process, of_masters: list[PipeEnds]) -> bool:
    """A helper reads a master on stdin, and writes to it. In `a | ssh | b`, each does only one of the two."""
    if not (ends := system.pipe_ends(process)):
        return "-W" in _ssh_command(process)  # only ProxyJump's helper can be told without its pipes
    return any(ends.stdin in master.written and ends.written & master.read for master in of_masters)
