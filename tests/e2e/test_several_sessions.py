import os
import signal

import pytest

import ttyhelm
from tests.support.cli import finish
from tests.support.waiting import wait_until
from ttyhelm.cli.fleet import names_for


@pytest.fixture
def both(wt, name, ttyd):
    """The options that name a local and a remote session."""
    ttyhelm.start(name=f"{name}-a")
    ttyhelm.start(ttyd().url, name=f"{name}-b")
    return "-s", f"{name}-a", "-s", f"{name}-b"


def test_they_run_side_by_side(wt, both):
    meet = "touch ${FAR_SIDE-no}; until [ -e yes -a -e no ]; do sleep .05; done; printf ${FAR_SIDE-no}"
    assert sorted(wt.ok("run", *both, "--", meet).splitlines()) == [f"{both[1]} | no", f"{both[3]} | yes"]


def test_each_is_reported_and_any_failure_is_1(wt, both):
    results = wt.json("run", *both, "-s", "absent", "--", 'test -z "$FAR_SIDE"', status=1)["results"]
    assert [(each["session"], each["exit_code"]) for each in results] == [
        (both[1], 0),
        (both[3], 1),
        ("absent", None),
    ]
    assert results[2]["error"]["code"] == "no_session"


def test_a_repeated_session_option_never_means_only_the_last(wt, both, gate):
    wt("run", *both, "--timeout", 0.1, "--", f'{gate}; test -n "$FAR_SIDE"')
    gate.open()
    results = wt.json("wait", "--done", *both, status=1)["results"]
    assert [each["exit_code"] for each in results] == [1, 0]
    for verb in ("send", *both, "x"), ("wait", *both, "--quiet", 0.1), ("ls-files", *both):
        assert wt(*verb).status == 2


def test_a_wait_says_if_its_results_are_of_different_commands(wt, both):
    wt.ok("run", *both, "--", "true")
    assert "different" not in wt("wait", "--done", *both).stderr
    wt.ok("run", *both[:2], "--", "echo only")
    assert f"commands ({both[1]}: `echo only`; {both[3]}: `true`)" in wt("wait", "--done", *both).stderr


def test_ctrl_c_interrupts_all(wt, both):
    process = wt.spawn("run", *both, "--", "sh -c 'echo up; exec sleep 300'")
    assert all(process.stdout.readline().endswith(b"up\n") for _ in range(2))
    process.send_signal(signal.SIGINT)
    assert finish(process).status == 130
    assert wt("run", *both, "--", "true").status == 0


@pytest.mark.own_daemon
def test_a_fleet_is_one_start_one_run_and_one_stop(wt):
    wt.configure('[sites.prod]\ncommand = ["env", "FAR={target}", "bash"]')
    ttyhelm.start()
    started = wt("session", "start", "--each", "web10", "web2", "web1", "a;b", "--site", "prod")
    assert (started.status, started.stdout.split()) == (1, ["web10", "web2", "web1"])
    assert "a-b: bad_request" in started.stderr
    ran = wt("run", "-s", "*", "--", "printf same; test $FAR != web1")
    assert (ran.status, ran.stdout) == (1, "== web2, web10: exit 0\nsame\n== web1: exit 1\nsame\n")

    os.kill(ttyhelm.session("web2").status().pid, signal.SIGKILL)
    wait_until(lambda: ttyhelm.session("web2").status().state == "ended", "the drop")
    results = wt.json("run", "-s", "web?", "--", "echo $FAR", status=1)["results"]
    assert (results[0]["output"], results[1]["error"]["code"]) == ("web1\n", "session_ended")

    assert wt.ok("session", "stop", "-s", "web*").split() == ["web1", "web2", "web10"]
    assert wt.error("run", "-s", "web*", "--", "true")["code"] == "no_session"


@pytest.mark.slow
def test_ctrl_c_keeps_the_answers_that_have_come(wt, name, both, gate):
    process = wt.spawn(
        "run", "-s", f"{name}-*", "--", f'echo ${{FAR_SIDE-no}}; [ "$FAR_SIDE" ] || {{ {gate}; }}'
    )
    gate.wait_reached()
    wait_until(lambda: [each.exit_code for each in ttyhelm.session(both[3]).log()] == [0], "the other")
    process.send_signal(signal.SIGINT)
    outcome = finish(process)
    assert outcome.status == 130
    assert f"== {both[3]}: exit 0\nyes\n" in outcome.stdout


@pytest.mark.slow
def test_a_pattern_follows_up_what_was_left_running(wt, name, both, gate):
    fleet, heading = ("-s", f"{name}-*"), f"== {both[1]}, {both[3]}: "
    wt.ok("run", *fleet, "--", "true")
    assert wt("run", *fleet, "--timeout", 0.5, "--", f"{gate}; echo end").stdout.startswith(heading + "still")
    gate.open()
    assert wt.ok("wait", "--done", *fleet) == heading + "exit 0\nend\n"
    wt("run", *fleet, "--timeout", 0.5, "--", "sleep 300")
    assert wt.ok("status", *fleet).count("sleep 300") == 2
    assert [each["exit_code"] for each in wt.json("interrupt", *fleet)["results"]] == [130, 130]


@pytest.mark.parametrize(
    "names",
    [
        {"web1": "web1", "root@db": "root@db", "docker://App": "App", "k8s://shop/web-0": "web-0"},
        {"ssh://ada@web1": "web1", "ssh://web1:2222": "web1-2222", "site://prod/db": "db"},
        {"ssh://ada@a": "ada@a", "ssh://bo@a": "bo@a", "k8s://x/p": "x-p", "k8s://y/p": "y-p"},
        {"https://u:secret@h/secret?t=secret": "h", "https://h/?t=other": "h-3", "h-2": "h-2"},
    ],
)
def test_each_is_named_for_its_target(names):
    assert names_for(list(names)) == names
