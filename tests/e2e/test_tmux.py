"""A terminal that is already inside tmux: our client steps out, and nobody else's is touched."""

import shlex
import subprocess

import pytest

import ttyhelm
from tests.e2e.cases import CASE_SIZE, CASES, check_case
from tests.support.cli import PROMPT
from tests.support.programs import program
from tests.support.runs import leave_running
from tests.support.sampling import sample, slow
from tests.support.screens import wait_screen
from tests.support.sshd import serve_sshd
from tests.support.waiting import wait_until

pytestmark = pytest.mark.needs("tmux")


class Tmux:
    """A server of the test's own."""

    def __init__(self, wt):
        self.settings = wt.home / "tmux.conf"
        self.settings.write_text("")
        self.command = ["tmux", "-S", str(wt.home / "tmux.socket"), "-f", str(self.settings)]
        self.enter = [*self.command, "new", "-A", "-s", "main"]
        (wt.home / ".profile").write_text(f". ~/.bashrc; PATH='{wt.env['PATH']}'\n")

    def __call__(self, *words):
        return subprocess.run([*self.command, *words], capture_output=True, text=True).stdout.strip()

    def clients(self):
        return self("list-clients", "-F", "#{client_pid} #{client_width}x#{client_height}").splitlines()


@pytest.fixture
def tmux(wt):
    yield (server := Tmux(wt))
    server("kill-server")


@pytest.fixture
def inside(ttyd, tmux):
    return lambda: ttyhelm.start(ttyd(shell=tmux.enter).url, policy="open", **CASE_SIZE)


@pytest.mark.parametrize("case", sample(CASES, every=99))
def test_case_is_exact(inside, case):
    check_case(inside(), case)


def test_a_pane_that_a_run_opens_is_not_taken_for_our_prompt(tmux, any_term):
    leave_running(any_term, shlex.join(tmux.enter))
    wait_until(lambda: tmux("capture-pane", "-p") == PROMPT, "the pane's prompt")
    any_term.wait_quiet(1.5)
    assert tmux("capture-pane", "-p") == PROMPT


def test_a_person_is_left_alone_and_the_client_is_handed_back(wt, tmux, inside, terminal):
    person = terminal(*tmux.enter, cols=90, rows=20)
    person.wait_line(PROMPT)
    person.type("cat\r")
    theirs = tmux.clients()
    term = inside()
    wait_until(lambda: len(tmux.clients()) == 2, "our client")
    process = wt.spawn("run", "--", "echo $FAR_SIDE")
    typed = ""
    while process.poll() is None:  # theirs is always the client that was active last
        person.type("x")
        typed += "x"
        # With the history, into which a change of width may push the line's start.
        wait_until(lambda: typed in tmux("capture-pane", "-pJS-"), "their key")  # noqa: B023
    assert (process.stdout.read(), b"stepped out" in process.stderr.read()) == (b"yes\n", True)
    assert tmux.clients() == theirs
    assert tmux("capture-pane", "-pJS-").split() == [PROMPT, "cat", typed]
    assert tmux("display", "-p", "#{window_width}") == "90"

    assert term.run("exit 3").exit_code == 3
    wait_until(lambda: len(tmux.clients()) == 2, "our client to be back")


@pytest.mark.parametrize(
    "setting",
    slow(
        "set -g prefix C-a",
        "set -g prefix C-Space",
        "set -g status-position top; set -g status-keys vi",
        "set -g status off; set -g default-command sh",
    ),
)
def test_settings(tmux, inside, setting):
    tmux.settings.write_text(setting.replace("; ", "\n"))
    assert inside().run("echo $FAR_SIDE; false").output == "yes\n"
    assert tmux.clients() == []
    assert not tmux("capture-pane", "-p").endswith(":")


@pytest.mark.slow
@pytest.mark.parametrize("start", ["", "exec "])
def test_start_up_file_that_enters_tmux(wt, ttyd, tmux, start):
    wt.add_to_rc(".bashrc", f'[ "$TMUX" ] || {start}{" ".join(tmux.enter)}')
    assert wt("session", "start", ttyd().url).status == 0
    assert wt.ok("run", "--", "echo $FAR_SIDE") == "yes\n"
    wt.ok("session", "stop")
    assert tmux("list-sessions", "-F", "#S #{session_attached}") == "main 0"


@pytest.mark.slow
@pytest.mark.parametrize("is_set_for_session", [False, True])
def test_start_up_file_that_enters_tmux_for_any_command_under_sshd(wt, tmux, is_set_for_session):
    bash = program("bash")
    tmux.settings.write_text(f"set -g default-shell {bash}")
    tmux("new", "-d", "-s", "main")
    if is_set_for_session:
        tmux("set", "-t", "main", "default-shell", bash)
    options = tmux("show", "-t", "main")
    wt.add_to_rc(".bashrc", f'[ -z "$TMUX" ] && [ -t 0 ] && [ "$FAR_SIDE" ] && exec {" ".join(tmux.enter)}')
    with serve_sshd(env=wt.env, cwd=wt.cwd) as sshd:
        wt.with_env(PATH=sshd.path).ok("session", "start", "--policy", "open", sshd.url)
        outcome = wt("run", "--", "echo $FAR_SIDE $SHELL")
        assert outcome.stdout == f"yes {bash}\n" and "stepped out" in outcome.stderr
        assert (tmux.clients(), tmux("show", "-t", "main")) == ([], options)


@pytest.mark.slow
def test_a_transfer_steps_out_and_says_so(wt, inside):
    (wt.cwd / "file").write_text("text")
    inside()
    assert "stepped out" in wt("upload", "file", f"{wt.home}/there").stderr
    assert (wt.home / "there").read_text() == "text"


@pytest.mark.kernel
def test_stop_spares_a_server_that_the_session_started(wt, tmux, terminal):
    wt.add_to_rc(".bashrc", f'[ "$TMUX" ] || {" ".join(tmux.enter)}')
    term = ttyhelm.start()
    assert term.run("echo ours").output == "ours\n"
    person = terminal(*tmux.enter)
    person.wait_line(PROMPT)
    term.stop()
    person.type("echo still $((6 * 7))\r")
    person.wait_line("still 42")


@pytest.mark.slow
@pytest.mark.own_daemon
def test_durable_session_steps_out_at_each_connection(wt, ttyd, tmux):
    wt.configure(f'[sites.far]\nurl = "{ttyd(shell=tmux.enter).url}"\ndurable = true')
    assert "stepped out" in wt("session", "start", "far").stderr
    wt.ok("run", "--", "K=kept")
    wt.ok("daemon", "restart")
    assert wt.ok("run", "--", "echo $K") == "kept\n"
    assert tmux.clients() == []
    wt.ok("session", "stop")


@pytest.mark.slow
@pytest.mark.parametrize("option", ["destroy-unattached", "exit-unattached"])
def test_a_session_that_would_be_destroyed_is_not_left(wt, tmux, inside, option):
    inside()
    wait_until(tmux.clients, "our client")
    tmux("set", "-g", option, "on")
    assert option in wt.error("run", "--", "touch ran")["message"]
    assert len(tmux.clients()) == 1


@pytest.mark.slow
def test_a_pane_that_was_started_for_another_host_is_not_left(wt, ttyd, tmux):
    (wt.home / "ssh").write_text("exec bash")
    ttyhelm.start(ttyd(shell=[*tmux.enter, f"sh {wt.home}/ssh db1"]).url)
    assert "another host" in wt.error("run", "--", "hostname")["message"]


@pytest.mark.slow
def test_a_pane_that_was_worked_in_is_not_swapped_for_another_shell(wt, tmux, inside):
    term = inside()
    wait_screen(term, lambda lines: lines[0] == PROMPT, "the pane")
    term.send("PS1='db1$ '", enter=True)
    wait_screen(term, lambda lines: "db1$" in lines, "its new prompt")
    assert "tmux" in wt.error("run", "--", "touch ran")["message"]
    assert len(tmux.clients()) == 1
