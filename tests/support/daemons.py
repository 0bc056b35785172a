"""The ways in which a daemon and its keeper go."""

import contextlib

import psutil
import pytest

import ttyhelm
from tests.support.processes import ask_each, processes_of, wait_gone
from tests.support.sampling import slow
from tests.support.waiting import wait_until
from ttyhelm.client import daemon
from ttyhelm.client.link import Client
from ttyhelm.paths import Home


def daemon_process():
    return psutil.Process(daemon.daemon_status(Client()).pid)


def keeper_process(wt):
    commands = ask_each(processes_of(wt.wt_home), psutil.Process.cmdline)
    (keeper,) = (process for process, words in commands.items() if "keeper.py" in " ".join(words))
    return keeper


def kill(process):
    process.kill()
    wait_gone(process)
    with contextlib.suppress(psutil.NoSuchProcess):  # its socket stays open until the last thread has gone
        wait_until(lambda: process.num_threads() <= 1, f"the threads of {process} to end")


def kill_daemon(wt):
    kill(daemon_process())


def restart_daemon(wt):
    old = daemon_process()
    wt.ok("daemon", "restart")
    wait_gone(old)


replacing_the_daemon = pytest.mark.parametrize("replace_daemon", [restart_daemon, kill_daemon])
# For what is stored the same way for both, so that a restart adds little to a kill.
killing_the_daemon = pytest.mark.parametrize("replace_daemon", [kill_daemon, *slow(restart_daemon)])


def check_usable(term):
    """It is the same shell, if the test has set K=kept in it."""

    def runs():
        try:
            return term.run("echo $K").output
        except ttyhelm.Error as error:
            assert error.code == "busy", error  # what the client began may go on for a moment

    assert wait_until(runs, "the session to be free") == "kept\n"


def check_no_complaint():
    assert "Traceback" not in Home.from_environment().daemon_log.read_text()
