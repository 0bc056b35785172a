"""Shell states in which a wrong result could pass for a right one."""

import signal

import psutil
import pytest

import ttyhelm
from tests.support.processes import wait_gone
from tests.support.programs import SHELLS
from tests.support.runs import leave_at, leave_running
from tests.support.screens import wait_prompt
from tests.support.waiting import wait_until


@pytest.mark.parametrize("kind", ["bash", "zsh"])
@pytest.mark.parametrize(
    "failing",
    [
        "false",
        "while read -r _; do false; touch ran; done <<<line",
        "f() { false; touch ran; }; f </dev/null >/dev/null",
        "echo 'false; touch ran' >script; . ./script </dev/null",
    ],
)
def test_errexit_runs_nothing_after_the_failure(start, kind, failing):
    session = start(kind)
    result = session.run(f"set -e; {failing}; touch ran")
    assert (result.exit_code, result.output) == (1, "")
    assert session.run("test -e ran").exit_code == 1


@pytest.mark.parametrize("keys", [["C-p", "C-a"], ["x", "C-a", "C-u"], ["Escape"]])
def test_a_line_that_may_not_be_empty_is_busy(term, keys):
    term.run("echo once >>log")
    wait_prompt(term)  # before the line editor is up, C-u would erase the whole line
    term.keys(*keys)
    with pytest.raises(ttyhelm.Error) as refusal:
        term.run("echo twice")
    assert refusal.value.code == "busy"
    term.interrupt()
    assert term.run("cat log").output == "once\n"


def test_output_through_a_pipe_is_flagged(term):
    term.run("exec > >(tee log)")
    assert term.run("echo late").incomplete


@pytest.mark.parametrize("kind", ["bash", "zsh"])
def test_a_pasted_or_recalled_line_is_no_match(start, kind):
    session = start(kind)
    session.run("true || echo FINISHED")
    session.keys("Up", "Enter")
    assert not session.wait_text("FINISHED", timeout=0.5).matched
    session.send("true ||\necho FINISHED", enter=True)
    assert not session.wait_text("FINISHED", timeout=0.5).matched


def test_text_typed_without_echo_can_be_matched(term):
    term.run("read -rs word; echo $word", until_input=True)
    term.send("yes", enter=True)
    assert term.wait_text("yes", timeout=10).matched


def test_a_program_typed_ahead_on_a_remote_dash_gets_no_command(wt, ttyd, gate):
    session = ttyhelm.start(ttyd(shell=["dash"]).url, policy="open")
    leave_at(gate, session)
    session.send("cat >victim", enter=True)
    gate.open()
    session.wait_done()
    assert wt.error("run", "--", "echo hi")["code"] == "busy"
    assert (wt.cwd / "victim").read_text().strip() == ""


def test_a_secret_is_refused_while_nothing_reads(wt, term):
    leave_running(term, "sleep 300")
    assert wt.error("send", "--secret", "--enter", stdin=b"hunter2")["code"] == "bad_request"


@pytest.mark.parametrize("kind", SHELLS)
def test_a_hang_up_is_not_a_status_of_success_or_plain_failure(wt, start, kind, gate):
    session = start(kind)
    leave_at(gate, session)
    psutil.Process(session.status().pid).send_signal(signal.SIGHUP)
    assert wt("wait", "--done").status in (128 + signal.SIGHUP, 255)


@pytest.mark.parametrize("kind", SHELLS)
def test_a_function_named_printf_does_no_harm(start, kind):
    session = start(kind)
    session.run("printf() { :; }")
    assert session.run("echo a\necho b").output == "a\nb\n"


def test_a_prompt_hook_replaced_by_hand_comes_back(term):
    term.run("true")
    term.send("PROMPT_COMMAND=", enter=True)
    assert term.run("echo back").output == "back\n"


@pytest.mark.kernel
def test_an_event_loop_that_sleeps_is_not_waiting_for_input(term):
    program = "import asyncio; print(end='Status: ', flush=True); asyncio.run(asyncio.sleep(1.5))"
    assert term.run(f'python3 -c "{program}"', until_input=True).state == "done"


def test_stopping_an_ended_session_ends_what_it_left(term):
    left = psutil.Process(int(term.run("(trap '' HUP; sleep 300 & echo $!)").output))
    term.run("exit")
    term.stop()
    wait_gone(left)


@pytest.mark.parametrize("kind", ["dash", "ash"])
def test_a_stopped_command_may_be_longer_than_a_pipe_holds(start, kind):
    session = start(kind)
    assert session.run("sh -c 'kill -TSTP $$' " + "x" * 70_000).exit_code == 128 + signal.SIGTSTP
    assert session.run("echo on", timeout=20).output == "on\n"


@pytest.mark.slow
def test_a_command_that_dash_cannot_read_is_not_typed(wt, start):
    session = start("dash")
    session.run("readonly IFS")
    with pytest.raises(ttyhelm.Error):
        session.run("touch ran")
    session.send("touch later", enter=True)
    wait_until((wt.cwd / "later").exists, "a later line to run")
    assert not (wt.cwd / "ran").exists()


@pytest.mark.parametrize(
    ("kind", "setting"),
    [("bash", "PATH=/none"), ("zsh", "PATH=/none"), ("zsh", "set -C"), ("zsh", "setopt ksharrays")],
)
def test_an_unset_variable_fails_only_the_command_next_to(start, kind, setting):
    session = start(kind)
    session.run(setting)
    for failing in ("eval 'echo $nope'", "echo $nope"):
        assert session.run(f"set -eu; {failing}; echo no").exit_code == 1
    assert session.run("echo on", timeout=20).output == "on\n"
