"""Finding the processes that a test caused."""

import contextlib

import psutil
import pytest

from tests.support.waiting import wait_until


def is_alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def wait_gone(process):
    wait_until(lambda: not is_alive(process), f"{process} to end")


def ask_each(processes, question):
    """The answer to `question(process)` for each of them that has not ended meanwhile."""
    answers = {}
    for process in processes:
        with contextlib.suppress(psutil.NoSuchProcess):
            answers[process] = question(process)
    return answers


def named(processes, name):
    return [process for process, found in ask_each(processes, psutil.Process.name).items() if found == name]


def processes_of(wt_home):
    """Everything that inherited this WT_HOME. Daemons leave the process tree, but keep their environment."""
    this_test = psutil.Process()
    found = []
    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error):
            is_newer = process.create_time() > this_test.create_time()
            if is_newer and process.environ().get("WT_HOME") == str(wt_home):
                found.append(process)
    return found


def end_leftovers(wt_home):
    """Give the processes of a WT_HOME time to end, then kill the rest and describe them."""
    with contextlib.suppress(pytest.fail.Exception):
        wait_until(lambda: not processes_of(wt_home), "processes to end")
        return []
    leftovers = []
    for process in processes_of(wt_home):
        with contextlib.suppress(psutil.Error):
            leftovers.append(f"{' '.join(process.cmdline())} (in {process.cwd()})")
            process.kill()
    return leftovers
