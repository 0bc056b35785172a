"""The questions whose answers depend on the system, with the answers for macOS and all others but Linux."""

import fcntl
import os
import ssl
import struct
import termios
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

import psutil

# On macOS, psutil 7.2.2 raises SystemError where it means AccessDenied.
_UNREADABLE = (OSError, SystemError, psutil.Error)


class JobKind(NamedTuple):
    is_shell: bool
    is_relay: bool
    line_editing: bool


class Job(NamedTuple):
    """The processes that hold a terminal."""

    tty: str
    members: list[psutil.Process]
    kind: JobKind


class PipeEnds(NamedTuple):
    """A process's pipes, by inode."""

    stdin: str | None
    read: set[str]
    written: set[str]


class System:
    """A system without Linux's /proc. None stands for what it will not tell.

    A process's status is never asked: XNU marks none as sleeping, and psutil makes up an answer.
    """

    def name(self, process: psutil.Process) -> str:
        """A process's program, or "?". For a long name psutil reads the command line, which may fail."""
        with suppress(*_UNREADABLE):
            return process.name()
        return "?"

    def command_line(self, process: psutil.Process) -> list[str] | None:
        """A process's arguments. macOS hides those of another user's process, such as sudo."""
        try:
            return process.cmdline()
        except psutil.NoSuchProcess:
            return []
        except _UNREADABLE:
            return None

    def environment(self, process: psutil.Process) -> dict[str, str] | None:
        """A process's variables. macOS gives none for Apple's own programs, such as sh and sleep."""
        with suppress(*_UNREADABLE):
            return process.environ() or None
        return None

    # These three are asked of every process on the machine, so they take a pid and may go round psutil.

    def short_name_of(self, pid: int) -> str:
        """At least the first 15 bytes of `name`, or "?"."""
        with suppress(*_UNREADABLE):
            return self.name(psutil.Process(pid))
        return "?"

    def parent_of(self, pid: int) -> int | None:
        with suppress(*_UNREADABLE):
            return psutil.Process(pid).ppid()
        return None

    def variable_of(self, pid: int, name: str) -> str | None:
        """One variable of `environment`. It is empty if it is not set."""
        with suppress(*_UNREADABLE):
            if (environment := self.environment(psutil.Process(pid))) is not None:
                return environment.get(name, "")
        return None

    def is_reading(self, job: Job) -> bool | None:
        """Whether a job waits for its terminal. Here, only that it does not can be known."""
        only_sleeps = all(self.name(each) == "sleep" for each in job.members)
        return False if only_sleeps or has_unread_input(job.tty) else None

    def can_read(self, pid: int, tty: str) -> bool | None:
        """Whether a process has the terminal open for its input."""
        return None

    def stdin_of(self, pid: int) -> str | None:
        """The name of the file that a process has as its standard input."""
        return None

    def has_terminal(self, process: psutil.Process) -> bool | None:
        """Whether a process has a terminal on its stdin or stderr."""
        return None

    def pipe_ends(self, process: psutil.Process) -> PipeEnds | None:
        return None

    def share_one_heap(self) -> None:
        """Has all threads allocate from one heap. Call it before any is started."""

    def return_free_memory(self) -> None:
        """Hands the heap's unused pages back, where the allocator does not do that by itself."""

    def tls_context(self) -> ssl.SSLContext:
        """A client's context that trusts the system's roots. On macOS they are in the Keychain."""
        import truststore  # it loads the system's frameworks, which a local session has no need of

        return truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)


@contextmanager
def program_side(tty: str) -> Iterator[int]:
    """Opens the side of a terminal that its programs read."""
    terminal = os.open(tty, os.O_RDONLY | os.O_NONBLOCK | os.O_NOCTTY)
    try:
        yield terminal
    finally:
        os.close(terminal)


def has_unread_input(tty: str) -> bool:
    """Whether keys, or in line mode a whole line, lie in the terminal for a program to take."""
    with suppress(OSError), program_side(tty) as terminal:
        return bool(struct.unpack("i", fcntl.ioctl(terminal, termios.FIONREAD, bytes(4)))[0])
    return False
