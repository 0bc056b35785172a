"""What Linux tells of the processes at a terminal, on this machine and on the far side alike."""

import os
import re
from contextlib import suppress

NOT_POLLING, MAY_BE_POLLING, SURELY_POLLING = range(3)


def read_proc(pid: int, name: str) -> bytes:
    with open(f"/proc/{pid}/{name}", "rb") as file:
        return file.read()


def status_of(pid: int) -> list[bytes]:
    """The fields of `stat` from the state on. The name before them may hold anything."""
    return read_proc(pid, "stat").rpartition(b")")[2].split()


def has_blocked_reader(terminal: str) -> bool:
    """Whether a process, whoever it runs as, is blocked reading the terminal, and so holds its read lock.

    An empty read takes no input, and fails only if that lock is held.
    """
    with suppress(OSError):
        descriptor = os.open(terminal, os.O_RDONLY | os.O_NONBLOCK | os.O_NOCTTY)
        try:
            os.read(descriptor, 0)
        except BlockingIOError:
            return True
        finally:
            os.close(descriptor)
    return False


def has_open(pid: int, terminal: str) -> bool | None:
    with suppress(OSError):
        return any(file in (terminal, "/dev/tty") for file in _open_files(pid).values())
    return None


def polling(pid: int, terminal: str) -> int:
    """How likely it is that a process sleeps in poll or select, with the terminal among what it waits for."""
    try:
        if status_of(pid)[0] != b"S":
            return NOT_POLLING
        waits = [read_proc(pid, f"task/{thread}/wchan") for thread in os.listdir(f"/proc/{pid}/task")]
        if status_of(pid)[0] != b"S":  # it woke meanwhile, which also shows as 0
            return NOT_POLLING
        sure = [wait for wait in waits if re.search(b"poll|select", wait)]
        unnamed = {b"", b"0"}.intersection(waits)  # also a shell, just as it waits for a child
        if sure and (
            not all(re.search(b"ep_poll|epoll", wait) for wait in sure) or _epoll_has(pid, terminal)
        ):
            return SURELY_POLLING
        return MAY_BE_POLLING if unnamed else NOT_POLLING
    except (FileNotFoundError, ProcessLookupError):  # it closes descriptors or ends threads, so it is at work
        return NOT_POLLING if os.path.exists("/proc/self/wchan") else SURELY_POLLING
    except OSError:
        return SURELY_POLLING


def _epoll_has(pid: int, terminal: str) -> bool:
    """Unlike select and poll, epoll shows what it waits for."""
    files = _open_files(pid)
    epolls = [number for number, file in files.items() if file == "anon_inode:[eventpoll]"]
    listing = b"".join(read_proc(pid, f"fdinfo/{number}") for number in epolls).decode()
    return any(files.get(number) in (terminal, "/dev/tty") for number in re.findall(r"tfd:\s*(\d+)", listing))


def _open_files(pid: int) -> dict[str, str]:
    return {number: os.readlink(f"/proc/{pid}/fd/{number}") for number in os.listdir(f"/proc/{pid}/fd")}
