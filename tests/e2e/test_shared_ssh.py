"""A connection that ssh shares with ControlPersist outlives the session that happened to open it."""

import os
import shlex
import subprocess
import sys
import tempfile

import psutil
import pytest

import ttyhelm
from tests.support.processes import is_alive, named, wait_gone
from tests.support.programs import SCRIPTS, program
from tests.support.screens import wait_line
from tests.support.waiting import PATIENCE_S, wait_until

# Like most proxies, and unlike ssh, it ends on SIGHUP whatever it has inherited.
PROXY = """
import os, select, signal, socket, sys
signal.signal(signal.SIGHUP, signal.SIG_DFL)
far = socket.create_connection(("127.0.0.1", int(sys.argv[1]))).detach()
while data := os.read(ready := select.select([0, far], [], [])[0][0], 65536):
    os.write(1 if ready else far, data)
"""


class User:
    """Someone with an ssh of their own, outside any session."""

    def __init__(self, config):
        self.ssh = [program("ssh"), "-F", str(config)]
        self.shell = None

    def log_in(self, host):
        assert self.control("check", host) == 0, "the session opened no shared connection"
        pipes = dict.fromkeys(("stdin", "stdout"), subprocess.PIPE)
        self.shell = subprocess.Popen([*self.ssh, host], text=True, bufsize=1, **pipes)
        self.assert_connected()

    def assert_connected(self):
        self.shell.stdin.write("echo $FAR_SIDE\n")
        assert self.shell.stdout.readline() == "yes\n"

    def control(self, order, host):
        return subprocess.run(
            [*self.ssh, "-O", order, host], capture_output=True, timeout=PATIENCE_S
        ).returncode


@pytest.fixture
def user(wt, sshd):
    (wt.home / "proxy.py").write_text(PROXY)
    with tempfile.TemporaryDirectory() as sockets:  # a socket's path must be short
        (config := wt.home / "ssh_config").write_text(f"""
            Host jumped
                ProxyJump bastion
            Host proxied
                ProxyCommand {sys.executable} {wt.home}/proxy.py %p
            Host *
                HostName 127.0.0.1
                Port {sshd.port}
                ControlMaster auto
                ControlPath {sockets}/%n
                ControlPersist 60
                Include {sshd.directory}/ssh_config
        """)
        os.environ["PATH"] = wt.env["PATH"] = sshd.path_with("-F", config)
        user = User(config)
        yield user
        for host in "jumped", "proxied", "bastion":
            user.control("exit", host)
        if user.shell:
            user.shell.communicate(timeout=PATIENCE_S)


def clients_of(term):
    return named(psutil.Process(term.status().pid).children(), "ssh")


@pytest.mark.parametrize("host", ["jumped", pytest.param("proxied", marks=pytest.mark.kernel)])
@pytest.mark.parametrize("ending", ["stop", "exit"])
def test_only_our_client_ends(user, name, host, ending):
    first = ttyhelm.start(f"ssh://{host}", policy="open")
    first.run("true")
    second = ttyhelm.start(f"ssh://{host}", name=name, policy="open")
    user.log_in(host)
    ours = [psutil.Process(first.status().pid), *clients_of(first)]
    if ending == "exit":
        assert first.run("exit 7").exit_code == 7
        first.wait_exit()
    first.stop()
    for process in ours:
        wait_gone(process)
    assert second.run("echo $FAR_SIDE").output == "yes\n"
    user.assert_connected()


@pytest.mark.own_daemon
def test_ssh_as_the_program_and_the_daemon_stopped(wt, user):
    wait_line(ttyhelm.start(program=["ssh", "-t", "jumped", "echo in; cat"]), "in")
    user.log_in("jumped")
    wt.ok("daemon", "stop")
    user.assert_connected()


@pytest.mark.kernel
def test_a_one_off_command_leaves_the_connection_for_the_next(wt, user):
    wsh = type(wt)(wt.env, wt.cwd, SCRIPTS / "wsh")
    assert wsh.ok("ssh://proxied", "--", "echo $FAR_SIDE") == "yes\n"
    wait_until(lambda: not ttyhelm.sessions(), "its session to end")
    user.log_in("proxied")


@pytest.mark.parametrize(
    ("shell", "host"),
    [
        ("bash", "jumped"),
        *(pytest.param(each, "proxied", marks=pytest.mark.kernel) for each in ("bash", "zsh", "dash")),
    ],
)
def test_a_local_session_ends_all_but_the_shared_connection(wt, user, start, shell, host):
    term = start(shell)
    ssh = shlex.join(user.ssh)
    term.run(f"nohup sleep 300 >/dev/null 2>&1 & {ssh} -S none -N bastion </dev/null &")
    term.send(f"{ssh} -t {host} 'echo; echo in; cat'; touch next", enter=True)
    wait_line(term, "in")
    user.log_in(host)
    leader = psutil.Process(term.status().pid)
    own = [leader, *leader.children()]
    term.stop()
    assert len(own) == 4 and not any(map(is_alive, own))
    assert not (wt.cwd / "next").exists()
    user.assert_connected()


def test_a_killed_ssh_is_not_a_far_status(user):
    term = ttyhelm.start("ssh://bastion", policy="open")
    term.run("true")
    (client,) = clients_of(term)
    client.kill()
    term.wait_exit()
    assert term.status().exit_code is None
