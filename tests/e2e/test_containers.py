"""Stopping docker:// and k8s:// sessions, on a stand-in whose processes outlive its client."""

import os
import sys

import psutil
import pytest

import ttyhelm
from tests.support.cli import finish
from tests.support.processes import ask_each, named
from tests.support.programs import CHECKOUT, program
from tests.support.sampling import slow
from tests.support.screens import wait_screen
from tests.support.waiting import wait_until

pytestmark = [pytest.mark.kernel, pytest.mark.needs("busybox", "dash")]

# One leaves its environment, one its process session, and one ignores every polite signal.
JOBS = (
    "(env -i $(command -v sleep) 301 &); (setsid sleep 302 &); "
    """sh -c 'trap "" HUP TERM; exec sleep 303'; echo >went-on"""
)


@pytest.fixture
def container(wt):
    """Makes the container `web`, with these programs and busybox's."""
    for name in ("docker", "kubectl"):
        stand_in = f"{sys.executable} -I -S {CHECKOUT}/tests/support/container_client.py {name}"
        (wt.home / name).write_text(f'#!/bin/sh\nexec {stand_in} "$@"\n')
        (wt.home / name).chmod(0o755)
    os.environ.update(PATH=f"{wt.home}{os.pathsep}{os.environ['PATH']}", CONTAINERS=str(wt.home))

    def make(**programs):
        (path := wt.home / "web/bin").mkdir(parents=True)
        applets = dict.fromkeys(("sh", "grep", "sleep", "env", "setsid", "stty", "id", "uname"), "busybox")
        for name, real in (applets | programs).items():
            if real:
                (path / name).symlink_to(program(real))

    yield make
    ask_each(inside(wt), psutil.Process.kill)


def inside(wt):
    """The processes in the container, less its shims."""
    found = []
    for process in psutil.process_iter(["cwd", "cmdline"]):
        if process.info["cwd"] == str(wt.home / "web") and "shim" not in (process.info["cmdline"] or []):
            found.append(process)
    return found


def start_jobs(wt, term):
    term.run_background(JOBS)
    wait_until(lambda: len(named(inside(wt), "sleep")) == 3, "the jobs")


@pytest.mark.own_daemon
@pytest.mark.parametrize(
    ("target", "programs", "words"),
    [
        ("docker://web", {}, None),
        *(
            pytest.param(*each, marks=pytest.mark.slow)
            for each in [
                ("k8s://shop/web", {"bash": "bash", "sh": "dash", "grep": "grep"}, None),
                ("k8s://shop/web/app", {"bash": "bash"}, ["bash", "--norc"]),
            ]
        ),
    ],
)
def test_stop_ends_all_of_its_own_and_no_other(wt, container, target, programs, words):
    wt.configure("grace = 0.2")
    container(**programs)
    other = ttyhelm.start(target, name="other")
    wait_screen(other, any, "its prompt")
    others = inside(wt)
    start_jobs(wt, ttyhelm.start(target, name="it", policy="open", program=words))
    assert wt("session", "stop", "-s", "it").stderr == ""
    assert inside(wt) == others
    assert not (wt.home / "web/went-on").exists()
    assert other.run("echo still").output == "still\n"


@pytest.mark.own_daemon
def test_stopping_the_session_that_it_was_started_from_spares_its_clean_up(wt, container, gate):
    container()
    outer = ttyhelm.start(name="outer", policy="open")
    assert outer.run("wt session start -s it docker://web").exit_code == 0
    docker = wt.home / "docker"
    docker.write_text(docker.read_text().replace("exec", f"{gate}; exec", 1))
    stopping = wt.spawn("session", "stop", "-s", "it")
    gate.wait_reached()
    outer.stop()
    gate.open()
    assert finish(stopping).stderr == ""
    assert not inside(wt)


@pytest.mark.own_daemon
@pytest.mark.parametrize("event", slow("restart", "drop", "daemon stop"))
def test_stop_still_reaches_the_container(wt, container, event):
    wt.configure("grace = 0.2")
    container()
    start_jobs(wt, term := ttyhelm.start("docker://web", name="it", policy="open"))
    if event == "drop":
        psutil.Process(term.status().pid).kill()
        wait_until(lambda: term.status().state == "ended", "the drop")
    wt.ok("daemon", "stop" if event == "daemon stop" else "restart")
    if event != "daemon stop":
        assert inside(wt)
        assert wt("session", "stop", "-s", "it").stderr == ""
    assert not inside(wt)


@pytest.mark.slow
@pytest.mark.needs("tmux")
def test_stop_spares_a_tmux_that_others_may_use(wt, container):
    container(tmux="tmux")
    term = ttyhelm.start("docker://web", policy="open")
    assert term.run("LC_ALL=C.UTF-8 tmux -S socket -f /dev/null new -d 'exec sleep 304'").exit_code == 0
    wait_until(lambda: named(inside(wt), "sleep"), "the pane")
    assert wt("session", "stop").stderr == ""
    assert sorted(each.name() for each in inside(wt)) == ["sleep", "tmux: server"]


@pytest.mark.slow
def test_a_client_that_reads_is_not_a_command_that_waits(wt, container):
    container()
    assert ttyhelm.start("docker://web").run("sleep 1", until_input=True).state == "done"


@pytest.mark.slow
def test_stop_says_so_where_it_cannot_end_them(wt, container):
    container(sh=None, dash="dash")
    ttyhelm.start("docker://web", program=["dash"])
    assert "may still run in the container: docker failed" in wt("session", "stop").stderr
    assert inside(wt)
