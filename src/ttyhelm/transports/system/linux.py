"""Linux's answers, most of which come from /proc."""

import os
import re
import ssl
import stat
from contextlib import suppress
from pathlib import Path

import psutil

from ttyhelm.transports.system.base import Job, PipeEnds, System, program_side

_POLLING = re.compile("poll|select|^0?$")  # the kernel function that a thread sleeps in; 0 if it won't say
_SURELY_POLLING = re.compile("poll|select")  # 0 is also what a shell shows just as it waits for a child
_EPOLL = re.compile("ep_poll|epoll")


class Linux(System):
    """A system that shows what each process has open, and what it sleeps in."""

    def environment(self, process: psutil.Process) -> dict[str, str]:
        return super().environment(process) or {}  # an empty one is truly empty

    def is_reading(self, job: Job) -> bool | None:
        def polls(signs: re.Pattern[str]) -> bool:
            return any(_may_be_polling(each, job.tty, signs) for each in job.members)

        if _has_blocked_reader(job.tty):
            return True
        if not polls(_POLLING):
            return False
        if not job.is_relay and (job.line_editing or (job.is_shell and polls(_SURELY_POLLING))):
            return True
        return None

    def can_read(self, process: psutil.Process, tty: str) -> bool | None:
        with suppress(OSError):
            return any(file in (tty, "/dev/tty") for file in _descriptors(process.pid).values())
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

    def tls_context(self) -> ssl.SSLContext:
        """OpenSSL's own roots. truststore and load_default_certs would obey the daemon's SSL_CERT_FILE."""
        context, paths = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT), ssl.get_default_verify_paths()
        ca_file = paths.openssl_cafile if Path(paths.openssl_cafile).is_file() else None
        context.load_verify_locations(ca_file, paths.openssl_capath)
        return context


def _has_blocked_reader(tty: str) -> bool:
    """Whether a process, whoever it runs as, is blocked reading the terminal, and so holds its read lock.

    An empty read takes no input, and fails only if that lock is held.
    """
    with suppress(OSError), program_side(tty) as terminal:
        try:
            os.read(terminal, 0)
        except BlockingIOError:
            return True
    return False


def _may_be_polling(process: psutil.Process, tty: str, signs: re.Pattern[str]) -> bool:
    try:
        if process.status() != psutil.STATUS_SLEEPING:
            return False
        waits = [thread.read_text() for thread in Path(f"/proc/{process.pid}/task").glob("*/wchan")]
        if process.status() != psutil.STATUS_SLEEPING:  # it woke meanwhile, which also shows as 0
            return False
        polls = [wait for wait in waits if signs.search(wait)]
        if polls and all(map(_EPOLL.search, polls)):
            return _epoll_watches(process.pid, tty)
        return bool(polls) or not waits
    except (FileNotFoundError, ProcessLookupError, psutil.NoSuchProcess):
        return False  # it closes descriptors or ends threads, so it is at work
    except (OSError, psutil.Error):
        return True


def _epoll_watches(pid: int, tty: str) -> bool:
    """Unlike select and poll, epoll shows what it waits for."""
    descriptors = _descriptors(pid)
    epolls = [number for number, file in descriptors.items() if file == "anon_inode:[eventpoll]"]
    listing = "".join(Path(f"/proc/{pid}/fdinfo/{number}").read_text() for number in epolls)
    return any(
        descriptors.get(number) in (tty, "/dev/tty") for number in re.findall(r"tfd:\s*(\d+)", listing)
    )


def _descriptors(pid: int) -> dict[str, str]:
    return {each.name: str(each.readlink()) for each in Path(f"/proc/{pid}/fd").iterdir()}
