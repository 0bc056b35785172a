"""A name stays with its target, and the target's secrets stay out of sight."""

import hashlib
import json
from dataclasses import replace
from pathlib import Path

import pytest

import ttyhelm
from tests.support.programs import SCRIPTS
from tests.support.waiting import wait_until

WHERE = ("--", "echo ${FAR_SIDE:-local}")


def drop(wt, *session):
    wt("run", *session, "--", "exit")
    wait_until(lambda: wt.json("status", *session)["state"] == "ended", "the session to end")


def test_dropped_name_reconnects_until_it_is_stopped(wt, ttyd, name, tmp_path):
    url, session = f"{ttyd().url}/?pwd=hunter2", ("-s", name)
    first = wt.json("session", "start", url, *session, "--policy", "open", "--cols", "90")
    assert wt.json("session", "start", *session)["journal"] == first["journal"]
    drop(wt, *session)
    assert f"`wt session start -s {name}`" in wt.error("run", *session, "--", "true")["hint"]

    (tmp_path / "other").mkdir()
    again = wt.inside(tmp_path / "other")("session", "start", *session)
    assert f"reconnected {name} to {first['target']}" in again.stderr
    status = wt.json("status", *session)
    assert all(status[key] == first[key] for key in ("target", "policy", "transport", "cols", "workspace"))
    assert wt.ok("run", *session, *WHERE) == "yes\n"
    assert not wt.files_holding("hunter2") and not wt.files_holding(hashlib.sha256(url.encode()).hexdigest())

    wt.ok("session", "stop", *session)
    with pytest.raises(ttyhelm.Error, match="until it was stopped"):
        ttyhelm.start(name=name)
    wt.ok("session", "start", *session, "local")
    drop(wt, *session)
    assert ttyhelm.start(name=name).status().target == "local"


def test_unnamed_session_reconnects(wt, start):
    start("ttyd")
    drop(wt)
    assert wt.error("session", "start", "--", "bash")["code"] == "bad_request"
    wt.ok("session", "start")
    assert wt.ok("run", *WHERE) == "yes\n"


@pytest.mark.own_daemon
def test_addresses_that_look_alike_share_no_session_and_no_approval(wt, ttyd, terminal):
    url = ttyd().url
    staging, prod = f"{url}/?hostkey=staging", f"{url}/?hostkey=prod"
    wt.ok("session", "start", staging, "-s", "far")
    assert wt.error("session", "start", prod, "-s", "far")["code"] == "exists"

    wsh, doomed = replace(wt, executable=SCRIPTS / "wsh"), wt.inside("doomed").cwd
    assert "needs_approval" in wsh(staging, "--", "rm -rf doomed").stderr
    (held,) = wt.json("approvals")["approvals"]
    assert terminal("wt", "approve", held["id"]).wait_exit() == 0
    assert "needs_approval" in wsh(prod, "--", "rm -rf doomed").stderr and doomed.exists()
    wsh.ok(staging, "--", "rm -rf doomed")


@pytest.mark.own_daemon
def test_after_a_restart_only_an_address_that_is_still_known_is_used(wt, ttyd):
    url = ttyd().url
    wt.configure(f'[sites.gate]\nurl = "{url}/?pwd=hunter2&to={{target}}"\nframing = "verbatim"\n')
    wt.ok("session", "start", "db1", "--site", "gate", "-s", "by-site")
    wt.ok("session", "start", f"{url}/?pwd=other&to=db1", "-s", "by-address")
    old = Path(wt.json("session", "start", url, "-s", "old")["journal"], "session.json")
    wt.ok("daemon", "stop")
    header = json.loads(old.read_text()) | {"target": f"{url}/?jwt=hunter2"}  # as 0.1.0 stored it
    del header["target_identity"]
    old.write_text(json.dumps(header))

    assert "hunter2" not in wt.ok("session", "list", "--all")
    assert [path.name for path in wt.files_holding("hunter2")] == ["config.toml"]
    assert wt.json("session", "start", "-s", "old")["target"] == f"{url}/?jwt=REDACTED"
    status = wt.json("session", "start", "-s", "by-site")
    assert (status["target"], status["framing"]) == (f"{url}/?pwd=REDACTED&to=db1", "verbatim")
    assert "whole address" in wt.error("session", "start", "-s", "by-address")["hint"]

    wt.ok("session", "stop", "-s", "by-address")
    wt.ok("prune", "--all")
    assert "no target was given" in wt.error("session", "start", "-s", "by-address")["message"]


def test_session_that_is_remote_by_its_program(wt, sshd, name):
    wt, session = wt.with_env(PATH=sshd.path), ("-s", name)
    wt.ok("session", "start", *session, "--policy", "open", "--", "ssh", sshd.url)
    assert wt.error("session", "start", *session, "local")["code"] == "exists"
    assert "remote only" in wt.error("session", "start", "--like", name, "--", "bash")["message"]
    drop(wt, *session)
    assert "reconnected" in wt("session", "start", *session).stderr
    assert wt.ok("run", *session, "--", "echo ${SSH_TTY:+far}") == "far\n"


def test_session_that_went_to_a_host_by_hand_is_not_taken_for_local(wt, sshd, name):
    wt, session = wt.with_env(PATH=sshd.path), ("-s", name)
    wt.ok("session", "start", *session)
    wt("run", *session, "--until-input", "--", f"ssh {sshd.url}; exit")
    assert wt.ok("run", *session, "--adopt-shell", "--", "echo ${SSH_TTY:+far}") == "far\n"
    assert "inside its shell" in wt.error("session", "start", "--like", name)["message"]
    drop(wt, *session)
    assert "no target was given" in wt.error("session", "start", *session)["message"]
