"""What a session keeps when its daemon or its keeper goes, and what is said of one that is lost."""

import json
import os
import random
import select
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest

import ttyhelm
from tests.files.support import write
from tests.support.cli import PROMPT
from tests.support.daemons import (
    daemon_process,
    keeper_process,
    kill,
    kill_daemon,
    replacing_the_daemon,
    restart_daemon,
)
from tests.support.processes import is_alive, wait_gone
from tests.support.programs import program
from tests.support.relay import Relay
from tests.support.runs import leave_at, leave_running
from tests.support.sampling import slow
from tests.support.screens import shown_lines, wait_line, wait_prompt
from tests.support.waiting import PATIENCE_S, wait_until
from ttyhelm.api.requests import Interrupt
from ttyhelm.client.link import Client
from ttyhelm.paths import Home

pytestmark = pytest.mark.own_daemon


@pytest.fixture
def kept(request, start):
    """Starts a session of a kind that outlives the daemon: a local shell, or "ssh"."""

    def kept(kind):
        if kind != "ssh":
            return start(kind)
        sshd = request.getfixturevalue("sshd")
        os.environ["PATH"] = sshd.path
        return ttyhelm.start(sshd.url, policy="open")

    return kept


def swallow_output(journal, until):
    """Reads the terminal as a daemon would that then died."""
    with socket.socket(socket.AF_UNIX) as keeper:
        keeper.connect(str(Home.from_environment().keeper_socket))
        keeper.sendall(json.dumps({"do": "take", "id": journal.suffix[1:]}).encode() + b"\n")
        _, (master,), _, _ = socket.recv_fds(keeper, 4096, 1)
    output = b""
    while until not in output:
        assert select.select([master], [], [], PATIENCE_S)[0], output
        output += os.read(master, 4096)
    os.close(master)


@replacing_the_daemon
@pytest.mark.parametrize("kind", ["bash", *slow("ssh")])
def test_flood_is_whole_or_flagged(wt, kept, kind, replace_daemon, tmp_path):
    term, stop, whole = kept(kind), tmp_path / "stop", "".join(f"{n}\n" for n in range(1, 20_001))
    first = leave_running(term, f"n=0; until [ -e {stop} ]; do seq 20000; n=$((n+1)); done; (exit 5)")
    assert "20000\n" in first.output or term.wait_text("^20000$").matched
    replace_daemon(wt)
    stop.touch()
    rest = term.wait_done()
    assert (rest.exit_code, rest.incomplete) == (5, replace_daemon is kill_daemon)
    assert rest.incomplete or first.output + rest.output == whole * int(term.run("echo $n").output)


@pytest.mark.parametrize("kind", ["ssh", *slow("zsh", "dash", "ash")])
def test_run_that_ends_while_no_daemon_is_there(wt, kept, kind, gate, tmp_path):
    term = kept(kind)
    leave_at(gate, term, f"K=kept; echo late; touch {tmp_path}/ended; (exit 5)")
    kill_daemon(wt)
    gate.open()
    wait_until((tmp_path / "ended").exists, "the command to end")
    result = term.wait_done()
    assert (result.exit_code, result.output) == (5, "late\n")
    assert term.run("echo $K").output == "kept\n"


@pytest.mark.parametrize("kind", ["ssh", *slow("bash")])
def test_a_second_kill_does_not_cut_short_the_one_that_a_crash_left(wt, kept, kind, gate):
    # The first kill stands at the gate, between its TERM and its KILL.
    pause = f'#!/bin/sh\nif [ "$1" = 0.3 ]; then {gate}; fi\nexec {program("sleep")} "$@"\n'
    write(wt.cwd / "bin/sleep", pause.encode()).chmod(0o755)
    term = kept(kind)
    term.run(f"cd {wt.cwd}; PATH=$PWD/bin:$PATH")
    leave_running(term, """sh -c 'trap "" INT TERM; echo $$ >pid; echo up; sleep 600'""", showing="up")
    stubborn = psutil.Process(int((wt.cwd / "pid").read_text()))
    wt.spawn("interrupt", "--force")
    gate.wait_reached()
    kill_daemon(wt)
    with Client().exchange(Interrupt(force=True)) as second:
        wt.ok("status")  # by its answer, the daemon has seen the request
        gate.open()
        second.finish()
    wait_gone(stubborn)


@pytest.mark.parametrize("kind", ["bash", *slow("ssh", "zsh", "ash")])
def test_status_is_found_although_the_killed_daemon_had_read_it(wt, kept, kind, gate):
    term = kept(kind)
    term.run(f"PS1='{PROMPT} '")
    journal = Path(term.status().journal)
    leave_at(gate, term, "echo late; (exit 5)")
    kill_daemon(wt)
    gate.open()
    swallow_output(journal, until=PROMPT.encode())
    result = term.wait_done(timeout=PATIENCE_S)
    assert (result.exit_code, result.incomplete) == (5, True)
    assert term.run("echo next").output == "next\n"


def test_a_prompt_that_the_killed_daemon_had_read_after_ctrl_c_is_found(wt, term):
    term.run(f"PS1='{PROMPT} '")
    wait_prompt(term)
    term.send("half a line")
    wait_line(term, f"{PROMPT} half a line")
    status = term.status()
    (shell := psutil.Process(status.pid)).suspend()
    term.send("\x03")
    kill_daemon(wt)
    shell.resume()
    swallow_output(Path(status.journal), until=PROMPT.encode())
    wait_prompt(term)
    assert term.run("echo next").output == "next\n"


def test_command_that_waits_for_a_key_gets_none_from_the_next_daemon(wt, term):
    term.run("read -n 1 key; echo; echo got $key", until_input=True)
    kill_daemon(wt)
    assert term.wait_done(timeout=2).state == "running"
    term.send("y")
    assert term.wait_done().output.endswith("got y\n")


def test_restart_just_after_typing(wt, sshd):
    os.environ["PATH"] = sshd.path
    with Relay(sshd.port) as relay, ttyhelm.start(sshd.url_at(relay.port), policy="open") as term:
        term.run("true")
        wait_prompt(term)
        relay.delay, old = 0.4, daemon_process()
        assert term.run("echo once; (exit 5)", timeout=0.01).state == "running"
        old.terminate()
        wait_gone(old)
        result = term.wait_done()
        assert (result.exit_code, result.output, result.incomplete) == (5, "once\n", False)
        assert "__wt" not in "".join(shown_lines(term))


@pytest.mark.parametrize("size", [20_000, *slow(4_000_000)])
def test_restart_never_leaves_half_a_command(wt, term, size):
    term.run("true")
    term.run(f"x={'a' * size}; echo ${{#x}}", timeout=0.01)
    restart_daemon(wt)
    try:
        assert term.wait_done(timeout=PATIENCE_S).output == f"{size}\n"
    except ttyhelm.Error as error:
        assert error.code in ("status_unknown", "unreachable")
        if error.code == "unreachable":  # it says that the command did not run
            assert term.run("echo ${#x}").output == "0\n"
    assert term.run("echo next").output == "next\n"


@pytest.mark.needs("less")
def test_scrollback_and_a_full_screen_outlive_several_daemons(wt, term):
    term.run("seq 200")
    term.resize(90, 20)
    restart_daemon(wt)
    term.run("seq 201 400 | tee numbers")
    wait_prompt(term)
    before = term.snapshot(scrollback=True)
    kill_daemon(wt)
    assert term.snapshot(scrollback=True) == before
    term.run("less numbers", until_input=True)
    wait_line(term, "201")
    paged = term.snapshot()
    kill_daemon(wt)
    assert term.snapshot() == paged
    term.send("q")
    assert term.wait_done().exit_code == 0
    assert term.snapshot(scrollback=True).scrollback[: len(before.scrollback)] == before.scrollback


def test_job_can_be_killed_after_a_crash(wt, term):
    job = wt.json("run", "--background", "--", "echo begun; sleep 600")["job"]
    term.wait_text("begun")
    kill_daemon(wt)
    assert wt.json("job", "kill", job)["state"] == "killed"
    assert term.run("echo next").output == "next\n"


@pytest.mark.parametrize("replace_daemon", [kill_daemon, *slow(restart_daemon)])
@pytest.mark.parametrize("way", ["download", *slow("upload")])
def test_transfer_gives_the_terminal_back(wt, term, way, replace_daemon):
    (wt.cwd / "large").write_bytes(random.Random(0).randbytes(30_000_000))
    old = daemon_process()

    def midway(done, size):
        if done and is_alive(old):
            replace_daemon(wt)

    with pytest.raises(ttyhelm.Error) as refusal:
        getattr(term, way)("large", "copy", on_progress=midway)
    assert refusal.value.code == "daemon_lost"
    assert term.run("ls copy 2>/dev/null || echo none").output == "none\n"
    assert "not found" not in "".join(term.snapshot(scrollback=True).scrollback + shown_lines(term))


def test_lost_sessions_say_why_and_keep_their_journals(wt, start, gate):
    web, local = start("ttyd", name="web"), start(name="local")
    private = start(name="private", record=False)
    for term in web, local, private:
        term.run(f"printf 'said-%s\\n' {term.name}")
    leave_at(gate, local)
    keeper = keeper_process(wt)
    kill_daemon(wt)
    kill(keeper)
    assert {status.name: status.reason for status in ttyhelm.sessions(ended=True)} == {
        "web": "the daemon went away, and the connection went with it",
        "local": "the daemon went away, and the process that kept its terminal is gone",
        "private": "the daemon went away, and the process that kept its terminal is gone",
    }
    assert wt.error("wait", "--done", "-s", "local")["code"] == "session_ended"
    assert web.output(1).output == "said-web\n"
    assert wt.files_holding("said-private") == []


def test_crash_while_a_session_is_stopped_leaves_no_output_and_no_program(wt, start):
    wt.configure("grace = 600")
    term = start(record=False)
    term.run("trap '' HUP TERM; printf 'said-%s\\n' this")
    shell = psutil.Process(term.status().pid)
    wt.spawn("session", "stop")
    wait_until(lambda: not ttyhelm.sessions(), "the stop to begin")
    kill_daemon(wt)
    assert ttyhelm.sessions() == []
    assert wt.files_holding("said-this") == []
    wait_gone(shell)


def test_damaged_journal_costs_only_its_own_session(wt, start):
    damaged, sound = start(name="damaged"), start(name="sound")
    sound.run("K=kept")
    status = damaged.status()
    kill_daemon(wt)
    Path(status.journal, "events.jsonl").mkdir()
    assert sound.run("echo $K").output == "kept\n"
    reasons = {each.name: each.reason for each in ttyhelm.sessions(ended=True)}
    assert reasons["damaged"].startswith("its journal could not be read")
    wait_until(lambda: not psutil.pid_exists(status.pid), "its shell to be hung up on")


def test_sessions_go_on_without_their_keeper(wt, start, gate):
    term, leaving = start(), start(name="leaving")
    leave_at(gate, term, "(exit 5)")
    kill(keeper_process(wt))
    gate.open()
    assert term.wait_done().exit_code == 5
    leaving.send("exit 0", enter=True)
    assert leaving.wait_exit().exit_code is None
    later = start(name="later")
    later.run("K=kept")
    restart_daemon(wt)
    assert later.run("echo $K").output == "kept\n"
    assert term.status().reason.endswith("the process that kept its terminal is gone")


@pytest.mark.slow
@pytest.mark.timeout(600)
@pytest.mark.parametrize("kind", ["bash", "ssh"])
def test_daemons_that_die_at_any_moment_give_no_wrong_result(wt, kept, kind):
    term, chance = kept(kind), random.Random(0)
    term.run("true")

    def run_until_lost():
        for number in range(10**6):
            try:
                result = term.run(f"echo {number}; (exit {number % 7})", timeout=PATIENCE_S)
            except ttyhelm.Error as error:
                assert error.code == "daemon_lost", error
                return
            assert result.exit_code == number % 7, shown_lines(term)
            assert result.incomplete or result.output == f"{number}\n"
            if not is_alive(old):
                return

    with ThreadPoolExecutor() as pool:
        for _ in range(15):
            old = daemon_process()
            runs = pool.submit(run_until_lost)
            time.sleep(chance.uniform(0.1, 0.3))
            chance.choice([kill_daemon, kill_daemon, restart_daemon])(wt)
            runs.result()
            wait_until(lambda: term.status().running is None, lambda: "\n".join(shown_lines(term)))
