"""A person's terminal: a real PTY, and an emulator that shows what they would see."""

import contextlib

import pexpect
import pyghostty

from tests.support.waiting import wait_until


class Terminal:
    """Runs a command as the foreground job. `screen` is a pyghostty.Terminal, and answers queries."""

    def __init__(self, command, *, env, cwd, cols=100, rows=30):
        name, *args = map(str, command)
        self.child = pexpect.spawn(name, args, env=env, cwd=cwd, dimensions=(rows, cols))
        self.child.delaybeforesend = None
        self.screen = pyghostty.Terminal(cols, rows)
        self.screen.on_reply(self.type)

    def type(self, text):
        self.child.send(text)

    def resize(self, cols, rows):
        self.screen.resize(cols, rows)
        self.child.setwinsize(rows, cols)

    def lines(self):
        """The screen after all output so far, without its blank last rows."""
        with contextlib.suppress(pexpect.TIMEOUT, pexpect.EOF):
            while True:
                self.screen.feed(self.child.read_nonblocking(65536, timeout=0))
        return [line.rstrip() for line in self.screen.text().rstrip().split("\n")]

    def wait_for(self, condition, what):
        wait_until(lambda: condition(self.lines()), lambda: "\n".join([f"{what} in:", *self.lines()]))

    def wait_line(self, line):
        self.wait_for(lambda lines: line in lines, f"the line {line!r}")

    def wait_exit(self):
        """The exit status, or None after a fatal signal."""
        self.wait_for(lambda _: not self.child.isalive(), "the program to end")
        self.lines()
        return self.child.exitstatus

    def close(self):
        with contextlib.suppress(pexpect.ExceptionPexpect):  # it gives a killed program only 0.1 s to go
            self.child.close(force=True)
        wait_until(lambda: not self.child.isalive(), "the killed program to end")
