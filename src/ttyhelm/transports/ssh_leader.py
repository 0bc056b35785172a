"""Runs ssh as its child, and leads the terminal's session in its place.

When a session's leader exits, the kernel sends SIGHUP to the foreground job. ssh leaves its ProxyJump or
ProxyCommand helper in that job, where it may be carrying a connection that others share. So this program
gives the foreground to an empty job first. To everyone else it behaves as ssh did.

It is run as a script, and uses only the standard library.
"""

import os
import signal
import sys
from contextlib import suppress

_COMMAND = [sys.executable, "-I", "-S", __file__]


def wrap(argv: list[str], env: dict[str, str]) -> list[str]:
    # Python may set LC_CTYPE as it starts, and ssh would send that to the far side.
    return [*_COMMAND, env.get("LC_CTYPE", ""), *argv]


def unwrap(command: list[str]) -> list[str]:
    """The command that a leader stands for. Any other is returned as it is."""
    return command[len(_COMMAND) + 1 :] if command[1 : len(_COMMAND)] == _COMMAND[1:] else command


def _become(argv: list[str], ctype: str) -> None:
    os.environ.pop("LC_CTYPE", None)
    if ctype:
        os.environ["LC_CTYPE"] = ctype
    for number in signal.SIGINT, signal.SIGPIPE, signal.SIGXFSZ:
        signal.signal(number, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_SETMASK, [])
    try:
        os.execvp(argv[0], argv)
    except OSError as error:
        os.write(2, os.fsencode(f"{argv[0]}: {error.strerror}\n"))
        os._exit(255)


def _wait_for(child: int) -> int:
    def pass_on(number: int, _: object) -> None:
        with suppress(OSError):
            os.kill(child, number)

    passed_on = {signal.SIGHUP, signal.SIGTERM}  # the keyboard's signals reach it by themselves
    for number in passed_on:
        signal.signal(number, pass_on)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, passed_on)
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])


def _vacate_foreground() -> None:
    if child := os.fork():
        os.waitpid(child, 0)
        return
    with suppress(OSError):  # the terminal may have gone
        os.setpgid(0, 0)
        os.tcsetpgrp(0, os.getpid())
    os._exit(0)


def _exit_with(status: int) -> None:
    if status < 0:
        with suppress(OSError):  # SIGKILL has no handler to reset
            signal.signal(-status, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [-status])
        os.kill(os.getpid(), -status)
    os._exit(status)


def _lead(argv: list[str], ctype: str) -> None:
    signal.pthread_sigmask(signal.SIG_SETMASK, signal.valid_signals())
    if not (child := os.fork()):
        _become(argv, ctype)
    status = _wait_for(child)
    _vacate_foreground()
    _exit_with(status)


if __name__ == "__main__":
    _lead(sys.argv[2:], sys.argv[1])
