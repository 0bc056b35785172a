"""What the typed program does: it starts a holder or finds one, and lends it this terminal."""

import array
import os
import socket
import stat
import sys
import termios
from contextlib import suppress
from typing import Any

from ttyhelm.transports.holder.channels import Surroundings
from ttyhelm.transports.holder.inspection import arguments_of, environment_of, link_of
from ttyhelm.transports.holder.orders import Origin
from ttyhelm.transports.holder.server import Holder

_SOCKET = "/socket"


def main(mark: str, modes: list[Any], name: str, directory: str, expiry: float) -> None:
    """With a `directory`, the holder must be there: it is never started anew.

    `modes` are the terminal's from before it was made raw. The daemon looks for `mark` in the output.
    """

    def say(word: str, *details: str) -> None:
        os.write(1, f"<{mark}:{word}:{':'.join(os.fsencode(each).hex() for each in details)}>".encode())

    try:
        directory = directory or _start(name, _origin(modes), expiry)
        with socket.socket(socket.AF_UNIX) as connection:
            if not _connect(connection, directory):
                return say("gone")
            say("attached", directory, sys.executable)
            connection.sendmsg([b"."], [(socket.SOL_SOCKET, socket.SCM_RIGHTS, array.array("i", [0]))])
            with suppress(OSError):
                connection.recv(1)
    except OSError as error:
        say("failed", str(error))
    finally:
        with suppress(OSError, termios.error):
            os.set_blocking(0, True)
            termios.tcflush(0, termios.TCIFLUSH)
            termios.tcsetattr(0, termios.TCSANOW, modes)
    return None


def _origin(modes: list[Any]) -> Origin:
    environment = environment_of(os.getpid()) or dict(os.environb)  # Python may have added a locale to ours
    umask = os.umask(0o077)
    argv = arguments_of(os.getppid()) or [environment.get(b"SHELL") or b"sh"]
    program = link_of(os.getppid(), "exe")
    if not os.path.exists(program):
        program = argv[0].lstrip(b"-")
    return Origin(program, argv, Surroundings(os.getcwdb(), environment, umask), modes)


def _connect(connection: socket.socket, directory: str) -> bool:
    """Whoever listens there gets the terminal, so the directory must be ours alone."""
    try:
        found = os.lstat(directory)
        if found.st_uid != os.geteuid() or not stat.S_ISDIR(found.st_mode) or found.st_mode & 0o077:
            return False
        connection.connect(directory + _SOCKET)
    except FileNotFoundError:
        return False
    except ConnectionRefusedError:  # the holder was killed
        _remove(directory)
        return False
    return True


def _start(name: str, origin: Origin, expiry: float) -> str:
    """Leaves a holder that no hang-up reaches, and gives its directory."""
    directory, listener = _listen(name)
    child = os.fork()
    if child:
        os.waitpid(child, 0)
        listener.close()
        return directory
    try:
        os.setsid()
        if not os.fork():
            _hold(listener, directory, origin, expiry)
    finally:
        os._exit(0)


def _listen(name: str) -> tuple[str, socket.socket]:
    """Not in $XDG_RUNTIME_DIR, which goes at the logout."""
    for parent in filter(
        None, [os.environ.get("TMPDIR"), "/tmp", "/var/tmp", "/dev/shm", os.environ.get("HOME")]
    ):
        directory, listener = os.path.join(os.path.abspath(parent), name), socket.socket(socket.AF_UNIX)
        with suppress(OSError):
            os.mkdir(directory, 0o700)
            try:
                listener.bind(directory + _SOCKET)
            except OSError:
                os.rmdir(directory)
                raise
            listener.listen(8)
            return directory, listener
        listener.close()
    raise OSError("no temporary directory can take a socket")


def _hold(listener: socket.socket, directory: str, origin: Origin, expiry: float) -> None:
    os.chdir("/")
    nothing = os.open(os.devnull, os.O_RDWR)
    for descriptor in range(3):
        os.dup2(nothing, descriptor)
    holder = Holder(listener, origin, expiry)
    try:
        holder.serve()
    finally:
        _remove(directory)
        holder.close()


def _remove(directory: str) -> None:
    with suppress(OSError):
        os.unlink(directory + _SOCKET)
        os.rmdir(directory)
