"""The daemon: starting, stopping, and dying without taking the shells along."""

import shutil
import socket
import stat
import time
from pathlib import Path

import psutil
import pytest

import ttyhelm
from tests.support.cli import finish
from tests.support.daemons import kill_daemon, replacing_the_daemon
from tests.support.processes import ask_each, processes_of, wait_gone
from tests.support.runs import leave_at, leave_running
from tests.support.waiting import wait_until

pytestmark = pytest.mark.own_daemon


def test_twenty_clients_at_once_get_one_daemon(wt):
    clients = [wt.spawn("run", "--", f"echo {n} $$") for n in range(20)]
    outcomes = [finish(client) for client in clients]
    shell = outcomes[0].stdout.split()[-1]
    assert [(o.status, o.stdout) for o in outcomes] == [(0, f"{n} {shell}\n") for n in range(20)]
    daemon = wt.daemon()

    def daemons():
        commands = ask_each(processes_of(wt.wt_home), psutil.Process.cmdline)
        return [process for process, words in commands.items() if words == daemon.cmdline()]

    wait_until(lambda: daemons() == [daemon], "one daemon to be left")


def test_only_a_private_unix_socket_is_open(wt, term):
    connections = wt.daemon().net_connections("all")
    assert {connection.family for connection in connections} == {socket.AF_UNIX}
    (path,) = {Path(connection.laddr) for connection in connections if connection.laddr}
    assert stat.S_IMODE(path.parent.stat().st_mode) == 0o700


def test_stale_socket_is_no_obstacle(wt, term):
    term.stop()
    everything = processes_of(wt.wt_home)
    ask_each(everything, psutil.Process.kill)  # the keeper may leave by itself, once the daemon has gone
    for process in everything:
        wait_gone(process)
    assert wt.ok("run", "--", "echo hello") == "hello\n"


def test_long_homes_fit_in_a_socket_path_and_stay_apart(wt):
    first, second = (wt.with_env(WT_HOME=str(wt.wt_home / ("long" * 50) / end)) for end in "ab")
    try:
        first.ok("run", "--", "A=first")
        assert second.ok("run", "--", 'echo "[$A]"') == "[]\n"
    finally:
        first.stop_daemon()
        second.stop_daemon()


def test_stop_ends_every_session(wt, term):
    processes = [wt.daemon(), psutil.Process(int(term.run("echo $$").output))]
    wt.ok("daemon", "stop")
    for process in processes:
        wait_gone(process)
    wait_until(lambda: not processes_of(wt.wt_home), "the keeper to leave")
    wt.ok("daemon", "stop")
    assert processes_of(wt.wt_home) == []


def test_daemon_leaves_once_no_session_is_live(wt):
    wt.configure("idle_exit = 1")
    wt.ok("run", "--", "A=kept")
    time.sleep(1.5)  # nothing may happen: there is no condition to wait on
    assert wt.ok("run", "--", "echo $A") == "kept\n"
    wt.ok("session", "stop")
    wait_until(lambda: not processes_of(wt.wt_home), "the daemon and the keeper to leave")


def test_upgraded_client_names_the_way_out_and_it_keeps_the_shell(wt, tmp_path):
    wt.ok("run", "--", "A=kept")
    package = shutil.copytree(Path(ttyhelm.__file__).parent, tmp_path / "upgrade/ttyhelm")
    (package / "version.py").write_text('VERSION = "99.0"')
    upgraded = wt.with_env(PYTHONPATH=str(package.parent))
    error = upgraded.error("run", "--", "touch ran")
    assert error["code"] == "version_mismatch"
    assert "99.0" in error["message"]
    assert "wt daemon restart" in error["hint"]
    upgraded.ok("daemon", "restart")
    assert upgraded.ok("run", "--", "ls; echo $A") == "kept\n"


@replacing_the_daemon
def test_shell_and_screen_outlive_the_daemon(wt, replace_daemon):
    wt.ok("run", "--", "A=kept; echo before")
    replace_daemon(wt)
    assert "before" in wt.json("snapshot")["lines"]
    assert wt.ok("run", "--", "echo $A") == "kept\n"


@replacing_the_daemon
def test_running_command_outlives_the_daemon(wt, term, gate, replace_daemon):
    command = f"echo early; {gate}; echo late; touch ended; (exit 5)"
    assert leave_running(term, command, showing="early").output == "early\n"
    replace_daemon(wt)
    gate.open()
    wait_until((wt.cwd / "ended").exists, "the command to go on")
    result = wt.json("wait", "--done", status=5)
    assert (result["exit_code"], result["output"]) == (5, "late\n")


@replacing_the_daemon
def test_waiting_caller_outlives_the_daemon(wt, term, gate, replace_daemon):
    client = wt.spawn("run", "--", f"echo early; {gate}; echo late; (exit 5)")
    assert client.stdout.readline() == b"early\n"
    replace_daemon(wt)
    gate.open()
    outcome = finish(client)
    assert (outcome.status, outcome.stdout) == (5, "late\n")


def test_shell_that_ends_while_no_daemon_runs_still_gives_its_status(wt, term, gate):
    shell = psutil.Process(int(term.run("echo $$").output))
    leave_at(gate, term, "exit 7")
    kill_daemon(wt)
    gate.open()
    wait_gone(shell)
    result = wt.json("wait", "--done", status=7)
    assert result["session_ended"] is True


def test_flood_leaves_memory_flat_and_other_sessions_usable(wt, start, name):
    other = start()
    daemon = wt.daemon()
    start(name=name)
    stalled = wt.spawn("run", "-s", name, "--", "yes $(seq -s, 30) | head -c 100M; touch flooded")
    peak = before = daemon.memory_info().rss
    while not (wt.cwd / "flooded").exists():
        assert other.run("echo usable").output == "usable\n"
        peak = max(peak, daemon.memory_info().rss)
        other.wait_quiet(0.2)
    assert stalled.poll() is None
    assert peak - before < 40 * 2**20
