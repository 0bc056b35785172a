"""A durable session under cuts, daemon kills, broadcasts and damage, all at random moments."""

import contextlib
import os
import random
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

import ttyhelm
from tests.support.daemons import check_no_complaint, kill_daemon
from tests.support.durable import durable_far_side, wait_state
from tests.support.waiting import PATIENCE_S, wait_until

pytestmark = [pytest.mark.own_daemon, pytest.mark.kernel]

LINES = 500
BROADCAST = b"\r\n\aBroadcast message from root@far (pts/0):\r\n\r\n# the system goes down; reboot\r\n"


class Storm:
    """Does harm to one session, and checks what its commands give."""

    def __init__(self, wt, far):
        self.wt, self.far = wt, far
        self.session = far.start()
        self.chance = random.Random(0)
        self.cuts = 0
        self.ran = []  # each command notes its number in a file too

    def cut(self):
        time.sleep(self.chance.expovariate(40))
        self.cuts += 1
        if self.cuts % 2:
            self.chance.choice([self.far.relay.drop, self.far.relay.reset])()
        if self.cuts % 4 in (2, 3):
            kill_daemon(self.wt)

    def damage(self, work=lambda: None):
        """Writes into the frames that leave the outer terminal, and takes bytes of those that reach it."""
        with contextlib.ExitStack() as stack:
            line = wait_until(self._open_outer_terminal, "the session to be back")
            stack.callback(os.close, line)
            for moment in range(100):
                if moment % 20 == 0:
                    work()
                with contextlib.suppress(OSError):
                    os.read(line, self.chance.randint(1, 9))
                with contextlib.suppress(OSError):
                    os.write(line, BROADCAST)
                time.sleep(0.001)

    def _open_outer_terminal(self):
        wait_state(self.session, "live")
        with contextlib.suppress(OSError, ValueError):
            (attacher,) = self.far.attachers()
            return os.open(f"/proc/{attacher.pid}/fd/0", os.O_RDWR | os.O_NOCTTY | os.O_NONBLOCK)
        return None

    def noted(self, command):
        self.ran.append(self.cuts)
        return f"echo {self.cuts} >>ran; {command}"

    def during_output(self):
        stop, status = self.wt.cwd / f"stop-{self.cuts}", self.cuts + 1
        loop = f"until [ -e {stop} ]; do seq $((n + 1)) $((n += {LINES})); sleep 0.02; done"
        command = self.noted(f"n=0; touch began-{status}; {loop}; echo $n >count; (exit {status})")
        self.session.run(":")  # it waits out the last cut
        began = self.session.run(command, timeout=0.3)
        wait_until((self.wt.cwd / f"began-{status}").exists, "the command to begin")
        for _ in range(2):
            self.damage()
            self.cut()
        stop.touch()
        result = self.session.wait_done()
        count = int((self.wt.cwd / "count").read_text())
        assert (result.exit_code, result.incomplete) == (status, False)
        assert (began.output + result.output).split("\n") == [*map(str, range(1, count + 1)), ""]

    def during_input(self):
        typed = []

        def type_more(lines=20):
            typed.append("".join(f"{self.chance.random()}; é #@\n" for _ in range(lines)))
            self.session.send(typed[-1])

        asked = self.session.run(self.noted("cat >typed"), until_input=True)
        assert asked.state == "waiting_input"
        for _ in range(2):
            self.damage(type_more)
            type_more(LINES)
            self.cut()
        self.session.keys("C-d")
        assert self.session.wait_done().exit_code == 0
        assert (self.wt.cwd / "typed").read_text() == "".join(typed)

    def during_start(self):
        """A daemon that is killed before it has typed all of a command may only fail to run it."""
        wait_state(self.session, "live")
        number = self.cuts
        with ThreadPoolExecutor() as pool:
            running = pool.submit(self.session.run, self.noted(f"echo out {number}; (exit 9)"))
            wait_until(lambda: f"echo out {number};" in self.session.log()[-1].command, "it to be typed")
            self.cut()
        try:
            result = running.result()
        except ttyhelm.Error as error:
            assert error.code == "daemon_lost", error
            self.session.wait_quiet(0.5)
            if self.session.log()[-1].exit_code is None:
                self.ran.pop()
                return
            result = self.session.output()
        assert (result.output, result.exit_code, result.incomplete) == (f"out {number}\n", 9, False)


@pytest.mark.parametrize(
    ("way", "cuts"),
    [
        ("ttyd", 5),
        *(
            pytest.param(*each, marks=[pytest.mark.slow, pytest.mark.timeout(each[1] * PATIENCE_S)])
            for each in [("ttyd", 100), ("ssh", 100), ("jupyter", 10), ("browser", 10)]
        ),
    ],
)
def test_results_are_exact_and_nothing_runs_twice(wt, way, cuts):
    with durable_far_side(wt, way) as far:
        far.relay.delay = 0.005  # so that something is always on its way
        storm = Storm(wt, far)
        shell = storm.session.run("echo $$").output
        while storm.cuts < cuts:
            storm.during_output()
            storm.during_input()
            storm.during_start()
        assert storm.session.run("echo $$").output == shell
        assert (wt.cwd / "ran").read_text().split() == list(map(str, storm.ran))
    check_no_complaint()
