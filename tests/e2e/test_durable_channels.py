"""What runs beside the terminal of a durable session: transfers, commands, more shells, forwards."""

import hashlib
import os
import re
import signal
import socket
import socketserver
import threading
from dataclasses import replace

import psutil
import pytest

import ttyhelm
from tests.support.cli import finish
from tests.support.daemons import check_no_complaint, kill_daemon
from tests.support.durable import durable_far_side
from tests.support.processes import wait_gone
from tests.support.programs import SCRIPTS
from tests.support.runs import leave_running
from tests.support.waiting import PATIENCE_S, wait_until

pytestmark = pytest.mark.own_daemon
DATA = os.urandom(300_000) + b"all work and no play\n" * 20_000


@pytest.fixture
def wsh(wt):
    return replace(wt, executable=SCRIPTS / "wsh")


@pytest.fixture
def digests():
    """The port of a server that answers with the digest of all that it was sent."""

    class Handler(socketserver.StreamRequestHandler):
        def handle(self):
            self.wfile.write(hashlib.sha256(self.rfile.read()).digest())

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server.server_address[1]
        server.shutdown()


def forwarded_port(forwarding):
    said = forwarding.stderr.readline().decode()
    found = re.search(r"forwarding 127\.0\.0\.1:(\d+):", said)
    assert found, said
    return int(found[1])


def check_digest(port, meanwhile=lambda: None):
    with socket.create_connection(("127.0.0.1", port), PATIENCE_S) as connection:
        connection.sendall(DATA[:1000])
        meanwhile()
        connection.sendall(DATA[1000:])
        connection.shutdown(socket.SHUT_WR)
        assert connection.makefile("rb").read() == hashlib.sha256(DATA).digest()


@pytest.mark.kernel
def test_channels_run_beside_a_command_on_one_connection(wt, wsh, gate, digests, far_python):
    (wt.cwd / "data").write_bytes(DATA)
    with durable_far_side(wt, env=far_python) as far:
        session = far.start(name="lab")
        connections = far.relay.connections
        session.run("mkdir there; cd there; export K=first")
        assert wsh.ok("-s", "lab", "--", "echo $K") == "first\n"
        leave_running(session, f"export K=second; {gate}; cat; echo done")
        gate.wait_reached()
        gate.open()

        assert session.upload("data", "copy").verified
        assert (wt.cwd / "there/copy").read_bytes() == DATA
        piped = wsh("-s", "lab", "--", "cat - copy; echo $K >&2; exit 3", stdin=DATA)
        assert (piped.status, piped.stderr, piped.raw == DATA * 2) == (3, "second\n", True)
        second = ttyhelm.start(name="second", like="lab")
        assert second.run("echo $FAR_SIDE").output == "yes\n"
        assert far.relay.connections == connections

        forwarding = wsh.spawn("-s", "lab", "-N", "-L", f"0:localhost:{digests}")
        check_digest(port := forwarded_port(forwarding), meanwhile=far.relay.drop)
        assert session.status().forwards == [f"127.0.0.1:{port}:localhost:{digests}"]
        forwarding.terminate()
        wait_until(lambda: not session.status().forwards, "the forward to end")

        session.keys("C-d")
        assert session.wait_done().output == "done\n"
        assert [(each.kind, each.exit_code) for each in session.log()] == [
            *[("run", 0), ("pipe", 0), ("run", 0), ("transfer", 0), ("pipe", 3), ("forward", 0)]
        ]
        session.stop()
        assert second.run("echo still").output == "still\n"
    check_no_complaint()


@pytest.mark.slow
def test_forward_has_a_holder_for_as_long_as_it_runs(wt, wsh, digests):
    with durable_far_side(wt, site="") as far, socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        asked = "-N", "-L", f"0:127.0.0.1:{digests}", "-L", f"0:127.0.0.1:{closed.getsockname()[1]}", "far"
        held = wsh(*asked)
        assert held.status == 255 and not far.holders()
        assert wt.as_person("approve", re.search(r"needs approval (\w+)", held.stderr)[1]).status == 0
        forwarding = wsh.spawn(*asked)
        wait_until(lambda: any(each.forwards for each in ttyhelm.sessions()), "the forwards")
        (status,) = ttyhelm.sessions()
        good, bad = (int(each.split(":")[1]) for each in status.forwards)
        check_digest(good)
        with (
            pytest.raises(ConnectionResetError),  # it may come before `connect` has returned
            socket.create_connection(("127.0.0.1", bad), PATIENCE_S) as refused,
        ):
            refused.recv(1)
        taken = wsh.as_person("-N", "-L", f"{good}:localhost:1", "-s", status.name)
        assert "Address already in use" in taken.stderr
        assert "needs approval" in wsh("-N", "-L", "0:localhost:1", "-s", status.name).stderr
        (holder,) = far.holders()
        forwarding.send_signal(signal.SIGINT)
        assert "Connection refused" in finish(forwarding).stderr
        wait_gone(holder)

        far.start(name="plain").run("cd /")
        assert wsh.as_person("-L", "0:localhost:1", "plain", "pwd").stdout == "/\n"
        assert [each.name for each in ttyhelm.sessions()] == ["plain"]
    check_no_complaint()


@pytest.mark.slow
@pytest.mark.kernel
@pytest.mark.default_policy
def test_policy_judges_a_command_beside_the_terminal_where_it_will_run(wt, wsh):
    with durable_far_side(wt) as far:
        session = ttyhelm.start(far.url, name="lab")
        leave_running(session, "cd /etc; sh -c 'echo there; exec sleep 600'", showing="there")
        assert wsh.ok("lab", "pwd") == "/etc\n"
        session.interrupt()
        leave_running(session, f"cd {wt.cwd}; echo here; sleep 600", showing="here")
        (wt.cwd / "victim").mkdir()
        assert "needs approval" in wsh("lab", "rm -r victim").stderr
        (held,) = wt.json("approvals")["approvals"]
        assert held["cwd"] == str(wt.cwd) and (wt.cwd / "victim").exists()
        assert wt.as_person("approve", held["id"]).status == 0
        wsh.ok("lab", "rm -r victim")
        assert not (wt.cwd / "victim").exists()
        assert wsh.ok("-L", "0:localhost:1", "lab", "echo allowed") == "allowed\n"
        assert "only reads" in wsh("--policy", "read-only", "-L", "0:localhost:1", "lab", "true").stderr


@pytest.mark.slow
@pytest.mark.kernel
def test_command_beside_a_busy_shell_has_its_variables_or_does_not_run(wt, wsh):
    with durable_far_side(wt) as far:
        with far.start(name="lab") as earlier:  # its runs are numbered before those of the next
            for _ in range(12):
                earlier.run("true")
        session = far.start(name="lab")

        def beside(command):
            session.run(command, until_input=True)
            outcome = wsh("lab", "echo $A,$B")
            session.interrupt()
            return outcome.stdout or outcome.stderr

        session.run("use() { export A=$1; }; use shell")
        assert beside("B=job cat") == "shell,\n"
        assert "cannot be read" in beside("A=job cat")
        assert "cannot be read" in beside("read line")
        wsh.ok("lab", "true")
        assert beside("A=job cat") == beside("read line") == "shell,\n"
        session.run("use another")
        assert "cannot be read" in beside("read line")


@pytest.mark.slow
@pytest.mark.kernel
def test_files_made_beside_a_busy_shell_have_its_umask(wt, wsh):
    with durable_far_side(wt) as far:
        session = far.start(name="lab")
        session.run("umask 077")
        session.run("cat", until_input=True)
        (wt.cwd / "key").write_text("private")
        wt.ok("upload", "-s", "lab", "key", "uploaded")
        wsh.ok("lab", "touch made")
        assert [(wt.cwd / name).stat().st_mode & 0o777 for name in ("uploaded", "made")] == [0o600, 0o600]


@pytest.mark.slow
def test_command_goes_to_an_adopted_shell_and_never_past_it(wt, wsh):
    with durable_far_side(wt) as far:
        session = far.start(name="lab")
        session.run("true")
        uname = wt.inside("bin").cwd / "uname"
        uname.write_text("#!/bin/sh\necho elsewhere\n")
        uname.chmod(0o755)
        session.run(f"PATH={uname.parent}:$PATH NESTED=yes bash", until_input=True)
        assert "holds the terminal" in wsh("lab", "true").stderr
        session.run("true", adopt_shell=True)
        assert wsh.ok("lab", "echo $NESTED") == "yes\n"
        assert "shell is on elsewhere" in wsh("-L", "0:localhost:1", "lab", "true").stderr


@pytest.mark.slow
def test_commands_beside_the_terminal_end_with_their_caller_or_the_daemon(wt, wsh):
    with durable_far_side(wt) as far:
        session, second = far.start(name="lab"), ttyhelm.start(name="second", like="lab")
        second.run("K=kept")
        assert wsh("-tt", "lab", "[ -t 0 ] && exit 4").status == 4
        assert wsh("lab", "kill -9 $$").status == 137
        for end in psutil.Process.kill, lambda _: kill_daemon(wt):
            running = wsh.spawn("lab", "echo $$; exec sleep 600")
            command = psutil.Process(int(running.stdout.readline()))
            end(psutil.Process(running.pid))
            assert finish(running).status != 0
            wait_until(lambda: session.log()[-1].state == "lost", "the log to say so")
            wait_gone(command)
        assert second.run("echo $K").output == "kept\n"
        assert len(far.holders()) == 1
    check_no_complaint()
