"""Waiting on conditions instead of the clock."""

import shlex
import time

import pytest

PATIENCE_S = 20  # only a failing test waits this long
WORK_S = 150  # for what is all computing, such as the start of a large program: it stretches with the load


def wait_until(condition, what, timeout=PATIENCE_S):
    """Return the first true value of condition(). `what` may be a function, to describe the final state."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        if time.monotonic() > deadline:
            pytest.fail(f"waited {timeout} s for {what() if callable(what) else what}")
        time.sleep(0.02)
    return value


class Gate:
    """Formats as a shell command that prints nothing and lasts until the test opens the gate."""

    def __init__(self, directory):
        self._reached = directory / "reached"
        self._opened = directory / "opened"

    def __str__(self):
        reached, opened = shlex.quote(str(self._reached)), shlex.quote(str(self._opened))
        return f"touch {reached}; until [ -e {opened} ]; do sleep 0.05; done"

    @property
    def until_interrupted(self):
        """A command that reaches the gate, and lasts until Ctrl-C.

        The gate's own loop will not do: a shell misses a Ctrl-C that comes between two of its programs.
        """
        return shlex.join(["sh", "-c", f": >{shlex.quote(str(self._reached))}; exec sleep 600"])

    def wait_reached(self):
        wait_until(self._reached.exists, "the command to reach the gate")

    def open(self):
        self._opened.touch()
