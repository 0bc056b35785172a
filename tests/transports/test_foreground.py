"""Whether a shell holds a terminal, when other processes share its group."""

import os

import pexpect
import pytest

from tests.support.waiting import wait_until
from ttyhelm.transports.foreground import inspect_foreground


@pytest.mark.parametrize(
    ("line", "is_shell"),
    [
        ("(sh -c 'echo u$0; exec sleep 600' p &)", True),
        pytest.param("sh -c 'exec sleep 600' >/dev/null 2>&1 & echo u'p'", True, marks=pytest.mark.kernel),
        ("sh -c 'echo u$0; exec cat' p", False),
    ],
)
def test_only_a_program_that_may_read_takes_the_terminal_from_a_shell(line, is_shell):
    with pexpect.spawn("sh", ["-i"], timeout=20) as shell:
        shell.sendline("set +m; echo $(tty) is it; " + line)
        shell.expect(r"(/dev/\S+) is it")
        tty = shell.match[1].decode()
        shell.expect("up")
        try:
            wait_until(lambda: inspect_foreground(shell.child_fd, tty).is_shell == is_shell, "the verdict")
        finally:
            os.killpg(shell.pid, 9)
