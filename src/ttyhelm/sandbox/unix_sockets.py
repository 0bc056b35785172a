"""Lets a command connect to the Unix sockets in its private /tmp, and to no others.

A socket that is a file of the workspace can be connected to through any mount, and a system call filter
cannot read a path. So the kernel hands each `connect` to us, and we make it on the command's socket. Merely
letting the call go on would not do: another thread could change its address after our check.
"""

import ctypes
import errno
import fcntl
import os
import re
import select
import socket
import struct
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from ttyhelm.sandbox import seccomp

_PIDFD_OPEN, _OPENAT2, _PIDFD_GETFD = 434, 437, 438  # the same on every machine
_NO_NEW_PRIVS, _SET_FILTER, _NEW_LISTENER, _WAIT_KILLABLE, _RESOLVE_IN_ROOT = 38, 1, 8, 32, 0x10
_RECEIVE, _ANSWER, _IS_WAITING = 0xC0502100, 0xC0182101, 0x40082102
_REQUEST = struct.Struct("=QI20x3Q24x")  # struct seccomp_notif: its id, the thread, three arguments
_LONGEST_ADDRESS = 128
_YAMA = Path("/proc/sys/kernel/yama/ptrace_scope")

_libc = ctypes.CDLL(None, use_errno=True)


@contextmanager
def supervised(calls: seccomp.Calls, *, network: bool) -> Iterator[Executor | None]:
    """A thread to start the command from, whose filter it inherits. None if the kernel cannot do this."""
    with ThreadPoolExecutor(1) as starter:
        if (listener := starter.submit(_listen, calls).result()) is None:
            yield None
            return
        stopped, stop = os.pipe()
        threading.Thread(target=_serve, args=(listener, stopped, network), daemon=True).start()
        try:
            yield starter
        finally:
            os.close(stop)


def _listen(calls: seccomp.Calls) -> int | None:
    """Puts the filter on the calling thread alone."""
    with suppress(OSError), ExitStack() as fds:
        if _YAMA.exists() and int(_YAMA.read_text()) > 2:
            return None
        own = _opened(fds, _syscall(_PIDFD_OPEN, os.getpid(), 0))
        _opened(fds, _syscall(_PIDFD_GETFD, own, own, 0))  # Linux 5.6, unless a container forbids it
        _libc.prctl(_NO_NEW_PRIVS, *map(ctypes.c_ulong, (1, 0, 0, 0)))
        code = ctypes.create_string_buffer(program := seccomp.notifying(calls))
        header = struct.pack("HP", len(program) // 8, ctypes.addressof(code))
        with suppress(OSError):  # before Linux 5.19, a signal makes the command repeat its call
            return _syscall(calls.seccomp, _SET_FILTER, _NEW_LISTENER | _WAIT_KILLABLE, header)
        return _syscall(calls.seccomp, _SET_FILTER, _NEW_LISTENER, header)
    return None


def _serve(listener: int, stopped: int, network: bool) -> None:
    with ExitStack() as fds:
        ready = select.poll()
        for fd in listener, stopped:
            ready.register(_opened(fds, fd), select.POLLIN)
        while ready.poll() == [(listener, select.POLLIN)]:
            request = bytearray(_REQUEST.size)
            with suppress(FileNotFoundError, InterruptedError):  # the caller has gone
                fcntl.ioctl(listener, _RECEIVE, request)
                # A connection may take long, and may outlast the listener.
                arguments = os.dup(listener), bytes(request), network
                threading.Thread(target=_answer, args=arguments, daemon=True).start()


def _answer(listener: int, request: bytes, network: bool) -> None:
    id, thread, fd, pointer, size = _REQUEST.unpack(request)
    caller, failure = Path(f"/proc/{thread}"), 0
    with ExitStack() as fds:
        _opened(fds, listener)
        try:
            pid = int((caller / "status").read_bytes().split(b"\nTgid:")[1].split()[0])
            process = _opened(fds, _syscall(_PIDFD_OPEN, pid, 0))
            theirs = _opened(fds, _syscall(_PIDFD_GETFD, process, fd, 0))
            memory = _opened(fds, os.open(caller / "mem", os.O_RDONLY))
            wanted = os.pread(memory, min(size & 0xFFFFFFFF, _LONGEST_ADDRESS), pointer)
            address = _checked(wanted, caller, network, lambda fd: _opened(fds, fd))
            fcntl.ioctl(listener, _IS_WAITING, struct.pack("=Q", id))  # or its id may be another's by now
            failure = ctypes.get_errno() if _libc.connect(theirs, address, len(address)) else 0
        except (OSError, OverflowError) as error:
            failure = getattr(error, "errno", None) or errno.EFAULT
        with suppress(OSError):
            fcntl.ioctl(listener, _ANSWER, struct.pack("=QqiI", id, 0, -failure, 0))


def _checked(address: bytes, caller: Path, network: bool, keep: Callable[[int], int]) -> bytes:
    """The address as we must give it. Raises OSError if it is out of the command's reach."""
    (family,), path = struct.unpack("=H", address[:2].ljust(2, b"\0")), address[2:].partition(b"\0")[0]
    if family in (socket.AF_UNSPEC, socket.AF_INET, socket.AF_INET6):
        return address
    if family == socket.AF_UNIX and not path and not network:  # abstract names belong to a network
        return address
    if family == socket.AF_UNIX and path:
        root = keep(os.open(caller / "root", os.O_PATH))
        whole = bytes((caller / "cwd").readlink() / os.fsdecode(path))
        how = struct.pack("=3Q", os.O_PATH | os.O_CLOEXEC, 0, _RESOLVE_IN_ROOT)
        file = keep(_syscall(_OPENAT2, root, whole, how, len(how)))
        if os.fstat(file).st_dev in _temporary_devices(caller) - _temporary_devices(Path("/proc/self")):
            return address[:2] + b"/proc/self/fd/%d\0" % file
    raise PermissionError(errno.EPERM, "not the sandbox's own socket")


def _temporary_devices(process: Path) -> set[int]:
    mounts = re.findall(rb"(?m)^\d+ \d+ (\d+):(\d+) .* - tmpfs ", (process / "mountinfo").read_bytes())
    return {os.makedev(int(major), int(minor)) for major, minor in mounts}


def _syscall(*arguments: int | bytes) -> int:
    result: int = _libc.syscall(
        *(ctypes.c_long(each) if isinstance(each, int) else each for each in arguments)
    )
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result


def _opened(fds: ExitStack, fd: int) -> int:
    fds.callback(os.close, fd)
    return fd
