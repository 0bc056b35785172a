"""Linux's answers, most of which come from /proc."""

import ctypes
import os
import ssl
import stat
from contextlib import suppress
from pathlib import Path

import psutil

from ttyhelm.transports.holder import procfs
from ttyhelm.transports.system.base import Job, JobKind, PipeEnds, System

_M_ARENA_MAX = -8  # as in malloc.h


class Linux(System):
    """A system that shows what each process has open, and what it sleeps in."""

    def environment(self, process: psutil.Process) -> dict[str, str]:
        return super().environment(process) or {}  # an empty one is truly empty

    def short_name_of(self, pid: int) -> str:
        try:
            return os.fsdecode(procfs.read_proc(pid, "comm").removesuffix(b"\n"))
        except OSError:
            return "?"

    def parent_of(self, pid: int) -> int | None:
        try:
            return int(procfs.status_of(pid)[1])
        except (OSError, IndexError):
            return None

    def variable_of(self, pid: int, name: str) -> str:
        try:
            block = b"\0" + procfs.read_proc(pid, "environ")
        except OSError:
            return ""
        _, is_set, rest = block.rpartition(os.fsencode(f"\0{name}="))
        return os.fsdecode(rest.partition(b"\0")[0]) if is_set else ""

    def is_reading(self, job: Job) -> bool | None:
        if procfs.has_blocked_reader(job.tty):
            return True
        return is_reading_by(max(procfs.polling(each.pid, job.tty) for each in job.members), job.kind)

    def can_read(self, pid: int, tty: str) -> bool | None:
        return procfs.has_open(pid, tty)

    def stdin_of(self, pid: int) -> str | None:
        with suppress(OSError):
            return str(Path(f"/proc/{pid}/fd/0").readlink())
        return None

    def has_terminal(self, process: psutil.Process) -> bool | None:
        with suppress(OSError):
            files = (str(Path(f"/proc/{process.pid}/fd/{number}").readlink()) for number in (2, 0))
            return any(file.startswith(("/dev/pts/", "/dev/tty", "/dev/console")) for file in files)
        return None

    def pipe_ends(self, process: psutil.Process) -> PipeEnds:
        stdin, read, written = None, set(), set()
        with suppress(OSError):
            for descriptor in Path(f"/proc/{process.pid}/fd").iterdir():
                with suppress(OSError):
                    if not (pipe := str(descriptor.readlink())).startswith("pipe:"):
                        continue
                    if descriptor.lstat().st_mode & stat.S_IWUSR:
                        written.add(pipe)
                    else:
                        read.add(pipe)
                        stdin = pipe if descriptor.name == "0" else stdin
        return PipeEnds(stdin, read, written)

    def share_one_heap(self) -> None:
        """glibc would give each thread an arena, whose free end `malloc_trim` does not hand back."""
        with suppress(AttributeError):
            ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)

    def return_free_memory(self) -> None:
        with suppress(AttributeError):  # only glibc has it, or needs it
            ctypes.CDLL(None).malloc_trim(0)

    def tls_context(self) -> ssl.SSLContext:
        """OpenSSL's own roots. truststore and load_default_certs would obey the daemon's SSL_CERT_FILE."""
        context, paths = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT), ssl.get_default_verify_paths()
        ca_file = paths.openssl_cafile if Path(paths.openssl_cafile).is_file() else None
        context.load_verify_locations(ca_file, paths.openssl_capath)
        return context


def is_reading_by(polling: int, job: JobKind) -> bool | None:
    """Whether a job that is not blocked in a read waits for its terminal all the same."""
    if polling == procfs.NOT_POLLING:
        return False
    if not job.is_relay and (job.line_editing or (job.is_shell and polling == procfs.SURELY_POLLING)):
        return True
    return None
