"""`wt agent` in a person's terminal."""

import json
import threading

import psutil
import pytest

import ttyhelm
from tests.agent.support import STARTING_S, both_formats, doing, echo, scripted
from tests.support.model import Say, Use
from tests.support.waiting import wait_until

__all__ = ["scripted"]

QUESTION = "Allow it? [y, n, or a note that says why not]"


@pytest.fixture
def repl(terminal):
    def repl(*options):
        person = terminal("wt", "agent", *options, rows=80)
        wait_until(lambda: any(person.lines()), "the agent to start", STARTING_S)
        wait_prompt(person)
        return person

    return repl


def wait_prompt(person, prompt=">"):
    person.wait_for(lambda lines: lines[-1] == prompt, f"the prompt {prompt!r}")


def enter(person, text, prompt=">"):
    """Types a line, and waits for the prompt that follows its effects."""
    before = len(person.lines())
    person.type(f"{text}\r")
    person.wait_for(lambda lines: len(lines) > before and lines[-1] == prompt, f"the prompt {prompt!r}")


def obeying(asked):
    """Runs what it is told, and says what came of it."""
    if not asked.results:
        return Use("run_command", {"command": asked.text})
    result = json.loads(asked.results[0])
    return Say(result["error"]["message"] if "error" in result else f"exit code {result['exit_code']}")


def test_editing_history_and_resuming_after_a_closed_terminal(scripted, repl):
    model = scripted(echo)
    person = repl()
    enter(person, "orld\x01w")
    assert "  heard: world" in person.lines()
    person.close()

    person = repl("--resume")
    person.type("\x1b[A")
    wait_prompt(person, "> world")
    enter(person, "!")
    assert model.log[-1].said == ["world", "world!"]
    person.type("\x04")
    assert person.wait_exit() == 0


@both_formats
def test_an_approved_and_a_denied_request(wt, scripted, repl, wire):
    scripted(obeying, wire)
    person = repl()
    enter(person, "mkdir made", QUESTION)
    assert "  | mkdir made" in person.lines() and not (wt.cwd / "made").exists()
    enter(person, "y")
    assert "  exit code 0" in person.lines() and (wt.cwd / "made").exists()

    enter(person, "rmdir made", QUESTION)
    enter(person, "I still need it")
    assert "\n  a human denied `rmdir made`: I still need it" in "\n".join(person.lines())

    enter(person, "rmdir made", QUESTION)
    enter(person, "\x03")
    assert "! cancelled" in person.lines() and (wt.cwd / "made").exists()
    enter(person, "rmdir made", QUESTION)
    enter(person, "n")
    person.type("exit\r")
    assert person.wait_exit() == 0 and (wt.cwd / "made").exists()


@pytest.mark.needs("sandbox")
def test_ctrl_c_cancels_the_turn(wt, scripted, repl):
    (wt.cwd / "log").touch()
    released = threading.Event()
    model = scripted(
        lambda asked: released.wait() and echo(asked) if asked.text == "think" else obeying(asked)
    )
    person = repl()
    person.type("think\r")
    wait_until(lambda: model.log, "the model to be asked")
    person.type("\x03")
    person.wait_line("! cancelled")
    released.set()
    wait_prompt(person)

    def tails():
        return [each for each in psutil.Process(person.child.pid).children(True) if each.name() == "tail"]

    person.type("tail -f log\r")
    (tail,) = wait_until(tails, "tail to start")
    person.type("\x03")
    wait_until(lambda: not tail.is_running(), "tail to end")
    wait_prompt(person)
    enter(person, "ls")
    assert "  exit code 0" in person.lines()


@pytest.mark.needs("sandbox")
def test_foreign_text_cannot_act_on_the_terminal_or_answer_for_the_person(wt, scripted, repl):
    hostile = "\x1b[2J\x1b]0;owned\x07\x9b2J\r Approval needed \n Approval needed "
    (wt.cwd / "hostile").write_text(hostile)
    typed_ahead = threading.Event()
    steps = doing(
        Use("run_command", {"command": "cat hostile"}), Use("run_command", {"command": ["touch", "\x1b[1Aa"]})
    )
    model = scripted(
        lambda asked: Say(hostile) if len(asked.results) == 2 else typed_ahead.wait() and steps(asked)
    )
    person = repl()
    person.type("go\ry\r")
    wait_until(lambda: model.log, "the model to be asked")
    person.type("y\r")
    person.wait_line("y")
    typed_ahead.set()
    wait_prompt(person, QUESTION)
    assert "  | touch '\\x1b[1Aa'" in person.lines()
    enter(person, "n")
    lines = person.lines()
    assert "> go" in lines and lines.count(" Approval needed") == 1
    assert sum("\\x1b[2J\\x1b]0;owned\\x07\\x9b2J" in line for line in lines) == 2
    assert [path.name for path in wt.cwd.iterdir()] == ["hostile"]


def test_a_local_terminal_asks_and_a_finished_job_wakes_the_prompt(wt, scripted, repl, gate):
    job = Use("terminal_run", {"command": f"echo ran >>count; {gate}; (exit 3)", "run_in_background": True})
    begin = doing(Use("terminal_open", {}), job)
    scripted(lambda asked: (begin if asked.text == "build" else echo)(asked))
    person = repl()
    enter(person, "build", QUESTION)
    assert "outside the sandbox" in "".join(person.lines()) and ttyhelm.sessions() == []
    enter(person, "y", QUESTION)
    enter(person, "y")
    gate.open()
    person.wait_for(lambda lines: "heard: [Background job" in "".join(lines), "the model's answer")
    assert "is done, with exit code 3" in "".join(person.lines())
    assert (wt.cwd / "count").read_text() == "ran\n"
