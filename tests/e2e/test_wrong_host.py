"""A command that was meant for a shell which has gone never runs in the one that has taken its place."""

import psutil
import pytest

import ttyhelm
from tests.support.cli import finish
from tests.support.refusals import refusal
from tests.support.runs import leave_running
from tests.support.screens import wait_line, wait_prompt, wait_screen
from tests.support.waiting import wait_until
from ttyhelm.api.errors import SessionEnded, ShellChanged
from ttyhelm.api.requests import RunCommand
from ttyhelm.client.link import Client

pytestmark = pytest.mark.default_policy


def adopt_inner_shell(term):
    leave_running(term, "INNER=yes bash")
    return psutil.Process(int(term.run("echo $$", adopt_shell=True).output))


def check_refused_once(wt, term, cause):
    error = refusal(term.run, "touch ran", adopt_shell=True)
    assert (error.code, cause in error.message) == ("shell_changed", True), error
    assert term.run('echo "[$INNER]"', adopt_shell=True).output == "[]\n"
    assert not (wt.cwd / "ran").exists()


def drop(term, shell):
    shell.kill()
    wait_screen(term, lambda lines: "Killed" in "".join(lines[:-1]), "the outer prompt")


@pytest.mark.parametrize("line", [None, "", "ls", "ssh db1"])
def test_an_adopted_shell_that_dropped_is_told_of_before_the_outer_one_is_adopted(wt, start, line):
    wt.add_to_rc(".bashrc", "ssh() { false; }")
    drop(term := start(), adopt_inner_shell(term))
    if line is not None:
        term.send(line, enter=True)
        wait_screen(term, lambda lines: "Killed" in "".join(lines[:-2]), "the next prompt")
    check_refused_once(wt, term, "is gone")


def test_leaving_one_shell_does_not_cover_the_loss_of_the_next(wt, term):
    middle = adopt_inner_shell(term)
    adopt_inner_shell(term)
    term.run("exit")
    drop(term, middle)
    check_refused_once(wt, term, "is gone")


def test_an_exit_that_is_typed_ahead_of_a_slow_prompt_is_the_callers_own(term, gate):
    inner = adopt_inner_shell(term)
    term.run(f"slow() {{ {gate}; }}; PROMPT_COMMAND=slow")
    gate.wait_reached()
    term.send("exit", enter=True)
    gate.open()
    wait_until(lambda: not inner.is_running(), "the inner shell to end")
    assert term.run('echo "[$INNER]"', adopt_shell=True).output == "[]\n"


def test_a_line_that_only_mentions_ssh_opens_nothing(term):
    term.run("true")
    term.send("echo ~/.ssh docker", enter=True)
    assert term.run("true", adopt_shell=True).exit_code == 0


def test_being_told_does_not_cover_a_run_that_was_already_queued(wt, term, gate):
    inner = adopt_inner_shell(term)
    holder = wt.spawn("run", "--", f"{gate}")
    gate.wait_reached()
    with Client(caller="cli").exchange(RunCommand(command="touch ran", adopt_shell=True)) as queued:
        wt.ok("status")  # by its answer, the daemon has seen the run
        inner.kill()
        with pytest.raises(ShellChanged):
            queued.finish()
    assert "shell_changed" in finish(holder).stderr
    assert term.run("test -e ran", adopt_shell=True).exit_code == 1


@pytest.mark.parametrize("way", ["run", "send", "keys"])
def test_who_left_the_inner_shell_adopts_the_outer_one_at_once(term, way):
    inner = adopt_inner_shell(term)
    wait_prompt(term)
    {
        "run": lambda: term.run("exit"),
        "send": lambda: term.send("exit", enter=True),
        "keys": lambda: term.keys("C-d"),
    }[way]()
    wait_until(lambda: not inner.is_running(), "the inner shell to end")
    assert term.run('echo "[$INNER]"', adopt_shell=True).output == "[]\n"


@pytest.mark.parametrize("way", ["run", "send", "first line"])
def test_an_ssh_that_failed_leaves_nothing_to_adopt(wt, start, gate, way):
    wt.add_to_rc(".bashrc", f"ssh() {{ {gate}; echo refused; }}")
    wait_prompt(term := start())
    if way != "first line":
        term.run("true")
    leave_running(term, "ssh db1") if way == "run" else term.send("ssh db1", enter=True)
    gate.wait_reached()
    gate.open()
    wait_line(term, "refused")
    wait_prompt(term)
    check_refused_once(wt, term, "`ssh db1` has ended")


@pytest.mark.own_daemon
def test_an_agent_whose_remote_was_stopped_for_it_does_not_go_on_locally(wt, ttyd):
    url = ttyd().url
    ttyhelm.start(url).run("true")
    assert wt.as_person("session", "stop").status == 0
    for _ in range(2):
        assert "until it was stopped" in wt.error("run", "--", "touch ran")["message"]
    (own := ttyhelm.start(url)).run("true")
    own.stop()
    assert wt.ok("run", "--", "ls") == ""


def test_a_run_that_queued_for_a_session_that_ends_is_not_passed_on(wt, term, gate):
    holder = wt.spawn("run", "--", f"{gate}")
    gate.wait_reached()
    with Client(caller="cli").exchange(RunCommand(command="ls")) as queued:
        wt.ok("status")
        term.stop()
        with pytest.raises(SessionEnded):
            queued.finish()
    assert finish(holder).status == 255
    with pytest.raises(ttyhelm.Error) as unsent:
        Client(caller="cli").call(RunCommand(command="ls"))
    assert unsent.value.code == "no_session"  # a client starts a session only at this one
