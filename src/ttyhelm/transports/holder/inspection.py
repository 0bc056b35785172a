"""What the far kernel says of a shell and its job. Without /proc, much of it is unknown."""

import os
import subprocess
import sys
from contextlib import suppress
from typing import Any

from ttyhelm.transports.holder.procfs import has_blocked_reader, has_open, polling, read_proc, status_of

Environment = dict[bytes, bytes]

_WORDS, _WORD_BYTES = 40, 200


def arguments_of(pid: int) -> list[bytes]:
    """Empty if it has ended, or is hidden."""
    with suppress(OSError):
        if sys.platform == "linux":
            return read_proc(pid, "cmdline").split(b"\0")[:-1]
        return subprocess.run(["ps", "-o", "args=", "-p", str(pid)], stdout=subprocess.PIPE).stdout.split()
    return []


def environment_in(block: bytes) -> Environment:
    return dict(each.partition(b"=")[::2] for each in block.split(b"\0") if b"=" in each[1:])


def environment_of(pid: int) -> Environment:
    """As the process was started with it. Empty if that cannot be known."""
    with suppress(OSError):
        return environment_in(read_proc(pid, "environ"))
    return {}


def umask_of(pid: int, otherwise: int) -> int:
    with suppress(OSError, IndexError):
        return int(read_proc(pid, "status").split(b"\nUmask:")[1].split()[0], 8)
    return otherwise


def link_of(pid: int, name: str) -> bytes:
    """Where `cwd` or `exe` leads. Empty if that cannot be known."""
    with suppress(OSError):
        return os.readlink(os.fsencode(f"/proc/{pid}/{name}"))
    return b""


def members_of(group: int) -> list[tuple[int, int]]:
    """Each living process of a job and its parent, oldest first. A pipeline's leader may have gone."""
    found = []
    for name in os.listdir("/proc") if os.path.exists("/proc/self/stat") else []:
        with suppress(OSError, ValueError, IndexError):
            if os.getpgid(int(name)) == group:
                status = status_of(int(name))
                if status[0] != b"Z":
                    found.append((int(status[19]), int(name), int(status[1])))
    return [(pid, parent) for _, pid, parent in sorted(found)]


def describe_job(group: int, terminal: str) -> dict[str, Any]:
    """The facts from which the daemon tells what holds a terminal, by the rules for a local one."""
    members = members_of(group)
    return {
        "members": [
            [pid, parent, _shown_arguments(pid), has_open(pid, terminal)] for pid, parent in members[:_WORDS]
        ],
        "blocked": has_blocked_reader(terminal),
        "polling": max((polling(pid, terminal) for pid, _ in members), default=0),
    }


def _shown_arguments(pid: int) -> list[str]:
    return [word[:_WORD_BYTES].decode(errors="replace") for word in arguments_of(pid)[:_WORDS]]
