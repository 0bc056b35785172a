"""Puts a workspace right after a command if we cannot, because we were killed while it ran.

A shell waits on a pipe that only we hold open. If that closes, the shell becomes this module, which finds
what there is to do in a file that has no name. It shares our lock, so no other command starts meanwhile.
"""

import os
import pickle
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from tempfile import TemporaryFile

Chore = Callable[[], object]


@contextmanager
def janitor(lock: int) -> Iterator[Callable[[Chore], None]]:
    """Gives a function that takes chores. They are done, last first, only if we die inside the block."""

    def leave(chore: Chore) -> None:
        pickle.dump(chore, chores)
        chores.flush()

    with TemporaryFile() as chores:
        fd = chores.fileno()
        with subprocess.Popen(
            ["/bin/sh", "-c", 'read -r _; exec "$0" -m "$1" "$2"', sys.executable, __name__, str(fd)],
            cwd="/",  # Python would import from the workspace
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            pass_fds=[fd, lock],
            start_new_session=True,
        ) as waiting:
            try:
                yield leave
            finally:
                waiting.kill()


if __name__ == "__main__":
    with os.fdopen(int(sys.argv[1]), "rb") as left, ExitStack() as stack:
        left.seek(0)
        with suppress(EOFError, pickle.UnpicklingError):  # the last may be cut short
            while True:
                stack.callback(pickle.load(left))
