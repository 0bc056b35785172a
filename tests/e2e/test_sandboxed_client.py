"""A client that is kept from the daemon, or cannot see its process."""

import errno
import subprocess
from dataclasses import replace

import pytest

import ttyhelm
from tests.support.processes import wait_gone
from tests.support.programs import SCRIPTS, program
from ttyhelm.client import daemon
from ttyhelm.client.link import Client

pytestmark = pytest.mark.own_daemon

REFUSE_CONNECT = """\
import socket

def connect(self, address):
    raise PermissionError(1, "Operation not permitted")

socket.socket.connect = connect
"""


def test_every_program_names_the_way_out_of_a_sandbox(wt, tmp_path):
    (tmp_path / "sitecustomize.py").write_text(REFUSE_CONNECT)
    for line in "wt run true", "wt daemon stop", "wsh local true", "wcp box:a .":
        name, *args = line.split()
        outcome = replace(wt, executable=SCRIPTS / name).with_env(PYTHONPATH=str(tmp_path))(*args)
        assert (outcome.status, outcome.stderr.count("\n")) == (255, 1), outcome.stderr
        assert "sandbox" in outcome.stderr and "wt mcp" in outcome.stderr


@pytest.mark.parametrize("refused", ["socket.socket", "fcntl.flock"])
def test_other_steps_that_a_sandbox_refuses(wt, monkeypatch, refused):
    def refuse(*_):
        raise OSError(errno.EACCES, "Permission denied")

    with monkeypatch.context() as patch, pytest.raises(ttyhelm.Error, match="sandbox"):
        patch.setattr(refused, refuse)
        ttyhelm.sessions()


@pytest.mark.parametrize("verb", ["stop", "restart"])
@pytest.mark.needs("sandbox")
def test_a_daemon_in_another_pid_namespace_is_stopped(wt, verb):
    jail = [program("bwrap"), "--dev-bind", "/", "/", "--unshare-pid", "--proc", "/proc", "--die-with-parent"]
    # Here the daemon's pid is that of a process which stays.
    script = "for n in $(seq 40); do sleep 300 & done; wt daemon $0 --json && wt daemon stop"
    start = [*jail, "sh", "-c", "wt daemon restart && cat"]
    with subprocess.Popen(start, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as first:
        assert first.stdout.readline().startswith(b"running")
        assert '"ok": true' in replace(wt, executable=jail[0]).ok(*jail[1:], "sh", "-c", script, verb)
    assert wt.json("daemon", "status")["running"] is False


def test_a_daemon_that_does_not_answer_is_not_waited_for_for_ever(wt, monkeypatch):
    wt.configure("grace = 0.1")
    ttyhelm.sessions()
    frozen = wt.daemon()
    monkeypatch.setattr(daemon, "_PATIENCE_S", 0.1)
    frozen.suspend()
    try:
        for ask in daemon.daemon_status, daemon.stop_daemon:
            with pytest.raises(ttyhelm.Error, match="the daemon has not"):
                ask(Client())
    finally:
        frozen.terminate()
        frozen.resume()
    wait_gone(frozen)
