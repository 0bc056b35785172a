"""Several callers, one terminal: runs queue, or are refused as busy without typing a byte."""

from concurrent.futures import ThreadPoolExecutor

import pytest

import ttyhelm
from tests.support.cli import finish
from tests.support.screens import wait_line, wait_prompt


def test_two_callers_at_once_each_get_their_own_result(wt, any_term):
    clients = [wt.spawn("run", "--", command) for command in ("echo A; false", "echo B")]
    assert [(outcome.status, outcome.stdout) for outcome in map(finish, clients)] == [(1, "A\n"), (0, "B\n")]


def test_many_callers_each_get_their_own_result(any_term):
    def run(n):
        result = ttyhelm.session(any_term.name).run(f"echo {n}; sleep 0.01; (exit {n})")
        return result.exit_code, result.output

    with ThreadPoolExecutor(20) as callers:
        assert list(callers.map(run, range(20))) == [(n, f"{n}\n") for n in range(20)]


def test_run_that_times_out_in_the_queue_is_busy_and_never_typed(wt, term, gate):
    holder = wt.spawn("run", "--", gate)
    gate.wait_reached()
    assert wt.error("run", "--timeout", 0.3, "--", "touch ran")["code"] == "busy"
    gate.open()
    assert finish(holder).status == 0
    assert term.run("ls").output == ""


def test_left_behind_command_makes_the_session_busy(wt, any_term):
    any_term.run("true")
    any_term.run("cat >typed", timeout=0.5)
    error = wt.error("run", "--", "touch ran")
    assert error["code"] == "busy"
    assert "cat >typed" in error["message"]
    any_term.keys("C-d")
    assert any_term.wait_done().exit_code == 0
    assert any_term.run("ls; cat typed").output == "typed\n"


def test_queued_run_is_busy_once_the_run_before_it_is_left_behind(wt, term, gate):
    term.run("true")
    holder = wt.spawn("run", "--timeout", 1.5, "--", f"({gate}); cat >typed")
    gate.wait_reached()
    assert wt.error("run", "--", "touch ran")["code"] == "busy"
    assert finish(holder).status == 124


@pytest.mark.parametrize("after_a_run", [False, True])
@pytest.mark.needs("less")
def test_program_opened_by_hand_makes_the_session_busy(wt, any_term, after_a_run):
    (wt.cwd / "file").write_text("contents\n" * 100)
    if after_a_run:
        any_term.run("true")
    wait_prompt(any_term)
    any_term.send("less file", enter=True)
    wait_line(any_term, "file")
    before = any_term.snapshot()
    error = wt.error("run", "--", "touch ran")
    assert error["code"] == "busy"
    assert "less" in error["message"]
    assert any_term.snapshot().lines == before.lines
    any_term.keys("q")
    wait_prompt(any_term)
    assert any_term.run("ls").output == "file\n"


def test_session_whose_program_is_no_shell_is_busy(wt):
    wt.ok("session", "start", "--", "tee", "typed")
    assert wt.error("run", "--timeout", 5, "--", "touch ran")["code"] == "busy"
    wt.ok("keys", "C-d")
    wt.ok("wait", "--exit")
    assert (wt.cwd / "typed").read_text() == ""


def test_half_typed_line_never_joins_the_command(wt, any_term):
    any_term.run("true")
    any_term.send("touch draft")
    outcome = wt("run", "--", "echo hello")
    assert (outcome.status, outcome.stdout) in [(0, "hello\n"), (255, "")]
    assert list(wt.cwd.iterdir()) == []
