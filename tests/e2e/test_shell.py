"""The user's shell: which one a command runs in, and what ttyhelm leaves of it."""

import signal
import sys

import psutil
import pytest

from tests.support import dying_hop
from tests.support.cli import PROMPT
from tests.support.programs import SHELLS
from tests.support.runs import leave_running
from tests.support.screens import shown_lines, wait_line, wait_prompt, wait_screen
from tests.support.waiting import wait_until


def enter_inner_shell(session):
    """Stands for `ssh` or `sudo -i`."""
    session.run("LEVEL=outer")
    assert session.run("LEVEL=inner bash", timeout=1).state == "running"
    assert session.run("echo $LEVEL", adopt_shell=True).output == "inner\n"


@pytest.mark.parametrize(("command", "is_shell"), [("PS1='inner$ ' sh", True), ("python -q", False)])
def test_a_run_that_ends_at_another_shells_prompt_says_how_to_use_it(wt, any_term, command, is_shell):
    waiting = wt("run", "--until-input", "--", command)
    assert "input" in waiting.stderr and ("--adopt-shell" in waiting.stderr) == is_shell


def test_inner_shell_is_busy_until_adopted(wt, any_term):
    any_term.run("true")
    any_term.run("LEVEL=inner sh", timeout=1)
    error = wt.error("run", "--", "touch ran")
    assert error["code"] == "busy"
    assert "--adopt-shell" in error["hint"]
    assert wt.ok("run", "--adopt-shell", "--", "ls; echo $LEVEL") == "inner\n"


@pytest.mark.parametrize("death", ["SIGHUP", "SIGKILL"])  # the second leaves the terminal in raw mode
@pytest.mark.parametrize("kind", [*SHELLS, "ttyd"])
def test_nothing_runs_after_a_drop_to_the_outer_shell(wt, start, kind, death):
    session = start(kind)
    enter_inner_shell(session)
    inner = psutil.Process(int(session.run("echo $$").output))
    wait_prompt(session)
    inner.send_signal(signal.Signals[death])
    wait_until(lambda: not inner.is_running(), "the outer shell to notice")
    for _ in range(2):  # an agent that blindly retries must not get through either
        assert wt.error("run", "--", "touch ran")["code"] == "shell_changed"
    assert session.run("ls; echo $LEVEL", adopt_shell=True).output == "outer\n"


@pytest.mark.parametrize("kind", [*SHELLS, "ttyd", "ungreeted"])
def test_lines_on_their_way_to_a_dying_ssh_do_not_run_in_the_outer_shell(wt, start, kind):
    session, hop = start("bash" if kind == "ungreeted" else kind), f"{sys.executable} {dying_hop.__file__}"
    if kind == "ungreeted":
        wait_prompt(session)
        session.send(hop, enter=True)
    else:
        leave_running(session, hop)
    wait_line(session, "far$")
    assert session.run("echo $LEVEL\ntouch doomed", adopt_shell=True).output == "inner\n"
    assert wt.error("run", "--", "touch ran; touch ran\ntouch ran")["code"] == "shell_changed"
    assert session.run("ls; echo $LEVEL", adopt_shell=True).output == "doomed\n\n"


def test_exit_from_an_inner_shell_does_not_end_the_session(term):
    enter_inner_shell(term)
    result = term.run("exit 7")
    assert (result.exit_code, result.session_ended) == (7, False)
    assert term.run("echo $LEVEL", adopt_shell=True).output == "outer\n"


def test_inner_shell_that_dies_in_a_run_is_never_a_success(wt, any_term):
    enter_inner_shell(any_term)
    assert wt("run", "--timeout", 30, "--", "kill -KILL $$").status in (137, 255)


@pytest.mark.parametrize("kind", ["bash", "zsh", "ttyd"])
def test_screen_shows_the_plain_command(start, kind):
    session = start(kind)
    wait_prompt(session)
    session.run("echo one")
    session.run("echo 'two' | cat")
    wait_prompt(session)
    assert shown_lines(session) == [f"{PROMPT} echo one", "one", f"{PROMPT} echo 'two' | cat", "two", PROMPT]


@pytest.mark.parametrize(
    ("shell", "hook"),
    [("bash", "PROMPT_COMMAND='seen=$?'"), ("zsh", "setopt prompt_subst; precmd() { seen=$? }")],
)
def test_rc_file_prompt_and_hook_keep_working(wt, start, shell, hook):
    (wt.home / f".{shell}rc").write_text(f"alias greet='echo hi'\n{hook}\nPS1='status $seen> '\n")
    session = start(shell)
    assert session.run("greet").output == "hi\n"
    session.run("(exit 9)")
    wait_line(session, "status 9>")


@pytest.mark.parametrize("shell", ["bash", "zsh"])
def test_history_shows_the_plain_commands(start, shell):
    session = start(shell)
    session.run("echo one")
    session.run("echo 'two' | cat")
    wait_prompt(session)
    session.send("fc -ln 1 >history; echo listed", enter=True)
    wait_line(session, "listed")
    listed = [line.strip() for line in session.run("cat history").output.splitlines()]
    assert [line for line in listed if not line.startswith("fc ")] == ["echo one", "echo 'two' | cat"]


@pytest.mark.parametrize("shell", ["bash", "zsh"])
def test_up_arrow_recalls_the_plain_command(start, shell):
    session = start(shell)
    session.run("echo recalled")
    wait_prompt(session)
    session.keys("Up")
    wait_screen(session, lambda lines: lines[-1] == f"{PROMPT} echo recalled", "the recalled command")


@pytest.mark.parametrize("shell", ["bash", "zsh"])
def test_history_file_holds_only_plain_commands(wt, start, shell):
    (wt.home / f".{shell}rc").write_text("HISTFILE=~/history SAVEHIST=100\n")
    session = start(shell)
    session.run("echo one")
    session.run("exit")
    session.wait_exit()
    assert (wt.home / "history").read_text() == "echo one\nexit\n"


def test_nothing_is_written_on_the_far_side(wt, start):
    def files():
        return {
            path: path.read_bytes()
            for root in (wt.home, wt.cwd)
            for path in root.rglob("*")
            if path.is_file()
        }

    before = files()
    session = start("ttyd")
    assert session.run("echo $FAR_SIDE").output == "yes\n"
    assert files() == before
