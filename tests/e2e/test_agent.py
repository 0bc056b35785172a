"""`wt agent` with no person."""

import json

import pytest

from tests.agent.support import STARTING_S, doing, echo, refusal, scripted
from tests.support.model import Say, Use
from tests.support.sampling import slow
from tests.support.waiting import wait_until

__all__ = ["scripted"]


@pytest.mark.needs("sandbox")
def test_stdout_has_only_the_answer(wt, scripted):
    ls = Use("run_command", {"command": "ls"})
    scripted(lambda asked: echo(asked) if asked.results else ls)
    outcome = wt("agent", "-p", "review", stdin=b"a diff\x1b[2J\n")
    assert (outcome.status, outcome.stdout) == (0, "heard: review\n\na diff\\x1b[2J\n")
    assert outcome.stderr == 'wt: run_command command="ls"\nwt: 2 tokens in, 2 out, cost not known\n'


def test_json(wt, scripted):
    touch = Use("run_command", {"command": "touch made"})
    scripted(lambda asked: Say("I need approval") if asked.results else touch)
    reply = wt.json("agent", "-p", "go", status=255)
    (call,) = reply["tool_calls"]
    assert (reply["ok"], reply["answer"], call["arguments"]) == (False, "I need approval", touch.arguments)
    assert (reply["error"]["code"], reply["usage"]["input_tokens"]) == ("needs_approval", 2)
    (held,) = (
        each for each in wt.json("approvals")["approvals"] if each["id"] == call["result"]["error"]["id"]
    )
    assert held["caller"] == f"agent:{reply['conversation']}" and not (wt.cwd / "made").exists()


def test_a_failure_says_how_to_go_on(wt, scripted):
    scripted(echo, faults=[refusal(401, "wrong key")])
    error = wt.error("agent", "-p", "hi")
    assert "wrong key" in error["message"] and "wt agent --resume " in error["hint"]


def test_with_no_terminal_each_line_is_a_turn(wt, scripted):
    scripted(echo)
    assert wt.ok("agent", stdin=b"one\n\ntwo\nexit\nthree\n") == "  heard: one\n  heard: two\n"


@pytest.mark.parametrize("wire", ["chat", *slow("anthropic")])
def test_resuming_after_kill_9_runs_nothing_twice(wt, scripted, ttyd, gate, wire):
    url = ttyd().url
    begin = doing(
        Use("terminal_open", {"target": url}),
        Use("terminal_run", {"command": "true", "run_in_background": True}),
        Use("terminal_run", {"command": f"echo ran >>count; {gate}"}),
    )
    go_on = doing(Use("terminal_wait", {"until_input": False}), Use("job_list", {}))
    model = scripted(lambda asked: (begin if asked.text == "begin" else go_on)(asked), wire)
    killed = wt.spawn("agent", "-p", "begin")
    killed.stdin.close()
    wait_until(lambda: model.log, "the model to be asked", STARTING_S)
    gate.wait_reached()
    killed.kill()
    killed.wait()
    gate.open()

    waited, jobs = json.loads(wt.ok("agent", "--resume", "-p", "go on"))
    assert waited["exit_code"] == 0 and (wt.cwd / "count").read_text() == "ran\n"
    assert [job["command"] for job in jobs["jobs"]] == ["true"]
    assert "may have run" in json.dumps(model.log[-1].body)
