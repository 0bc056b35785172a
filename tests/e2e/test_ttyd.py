"""Sessions through a real ttyd, and the rule that a remote command never runs locally."""

import base64
import itertools
import json

import psutil
import pytest

import ttyhelm
from tests.support.cli import finish
from tests.support.processes import wait_gone
from tests.support.relay import Relay
from tests.support.waiting import wait_until


def test_start_run_stop(wt, ttyd):
    server = ttyd()
    wt.ok("session", "start", server.url, "--cols", 90, "--rows", 20)
    assert wt.ok("run", "--", "echo $FAR_SIDE; stty size") == "yes\n20 90\n"
    assert wt.json("status")["target"].rstrip("/") == server.url
    shell = psutil.Process(int(wt.ok("run", "--", "echo $$")))
    wt.ok("session", "stop")
    wait_gone(shell)


def test_base_path(wt, ttyd):
    wt.ok("session", "start", ttyd("--base-path", "/deep/term").url + "/deep/term/")
    assert wt.ok("run", "--", "echo $FAR_SIDE") == "yes\n"


def test_far_shell_may_be_fish(wt, ttyd):
    wt.ok("session", "start", ttyd(shell=["fish"]).url)
    assert wt("run", "--", "sh -c 'exit 3'").status == 3


@pytest.mark.own_daemon
def test_password_in_the_address_is_used_and_kept_nowhere(wt, ttyd):
    server = ttyd("--credential", "me:hunter2")
    shown = [wt("session", "start", f"http://me:hunter2@127.0.0.1:{server.port}")]
    assert wt.ok("run", "--", "echo $FAR_SIDE") == "yes\n"
    shown += [
        wt("status", "--json"),
        wt("session", "list"),
        wt("log", "--json"),
        wt("export", "-o", "x.cast"),
    ]
    for secret in ("hunter2", base64.b64encode(b"me:hunter2").decode()):
        assert secret not in str(shown)
        assert wt.files_holding(secret) == []


@pytest.mark.parametrize("credential", ["", "me:wrong-password@"])
def test_missing_or_wrong_password(wt, ttyd, credential):
    server = ttyd("--credential", "me:hunter2")
    error = wt.error("session", "start", f"http://{credential}127.0.0.1:{server.port}")
    assert error["code"] == "login_required"
    assert "wrong-password" not in str(error)


def test_socket_is_drained_while_no_client_reads(wt, ttyd):
    wt.ok("session", "start", ttyd("--ping-interval", "1").url)
    stalled = wt.spawn("run", "--", "head -c 15000000 /dev/zero | base64; touch printed")
    wait_until((wt.cwd / "printed").exists, "the command to print everything")
    outcome = finish(stalled)
    assert (outcome.status, outcome.raw.count(b"A")) == (0, 20_000_000)


def test_lost_connection_is_an_error_and_never_a_status(wt, ttyd, gate):
    server = ttyd()
    wt.ok("session", "start", server.url)
    client = wt.spawn("run", "--json", "--", gate)
    gate.wait_reached()
    server.process.kill()
    outcome = finish(client)
    assert outcome.status == 255
    assert json.loads(outcome.stdout)["error"]["code"] in ("session_ended", "unreachable")


@pytest.mark.slow
def test_a_command_whose_last_enter_is_damaged_ends_and_has_not_run(ttyd):
    with Relay(ttyd().port) as relay:
        term = ttyhelm.start(relay.url)
        term.run("true")
        messages = itertools.count(1)
        relay.damage_up = lambda data: data[:-1] + bytes([data[-1] ^ 64]) if next(messages) == 2 else data
        with pytest.raises(ttyhelm.Error, match="did not run"):
            term.run("x=ran", timeout=30)
        assert term.run("echo $x").output == "\n"


@pytest.mark.own_daemon
@pytest.mark.parametrize("loss", ["server dies", "shell exits", "daemon stops", "daemon is killed"])
def test_lost_remote_session_is_never_replaced_by_a_local_one(wt, ttyd, loss):
    server = ttyd()
    wt.ok("session", "start", server.url)
    {
        "server dies": server.process.kill,
        "shell exits": lambda: wt("run", "--", "exit"),
        "daemon stops": lambda: wt.ok("daemon", "stop"),
        "daemon is killed": lambda: wt.daemon().kill(),
    }[loss]()
    for _ in range(2):
        assert wt("run", "--", "touch ran").status == 255
    assert not (wt.cwd / "ran").exists()
    wt.ok("session", "stop")
    assert wt.ok("run", "--", 'echo "[$FAR_SIDE]"') == "[]\n"


def test_forgetting_the_name_of_a_remote_session_runs_nothing(wt, ttyd, name):
    wt.ok("session", "start", "-s", name, ttyd().url)
    error = wt.error("run", "--", "touch ran")
    assert error["code"] == "no_session"
    assert name in error["message"] + error["hint"]
    assert not (wt.cwd / "ran").exists()
    assert wt.inside("another-workspace").ok("run", "--", "echo local") == "local\n"
