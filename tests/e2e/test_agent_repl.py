"""`wt agent` in a person's terminal."""

import json
import shutil
import subprocess
import threading
from pathlib import Path

import psutil
import pytest

import ttyhelm
from tests.agent.support import STARTING_S, both_formats, doing, echo, scripted
from tests.support.model import Say, Use
from tests.support.processes import named, wait_gone
from tests.support.waiting import wait_until

__all__ = ["scripted"]

QUESTION = "Allow it? [y, n, or a note that says why not]"
OR_ALWAYS = QUESTION.replace("y, ", "y, always, ")


@pytest.fixture
def repl(terminal):
    def repl(*options):
        person = terminal("wt", "agent", *options, rows=200)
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
    assert person.lines()[-3:] == ["> world", "  heard: world", ">"]
    person.type("\x1b[A")
    wait_prompt(person, "> world")
    enter(person, "!")
    assert model.log[-1].said == ["world", "world!"]
    enter(person, "/clear")
    enter(person, "/help")
    enter(person, "/etc **is** a `List<T>`&#13;")
    assert "  heard: /etc is a List<T>" in "\n".join(person.lines()) and len(model.log[-1].said) == 1
    assert "1 tokens in, 1 out, cost not known" in person.lines()
    person.type("\x04")
    assert person.wait_exit() == 0


@both_formats
@pytest.mark.needs("sandbox")
def test_an_approved_and_a_denied_request(wt, scripted, repl, wire):
    scripted(obeying, wire)
    person = repl()
    enter(person, "mkdir made", OR_ALWAYS)
    assert "  | mkdir made" in person.lines() and not (wt.cwd / "made").exists()
    enter(person, "y")
    assert "  exit code 0" in person.lines() and (wt.cwd / "made").exists()

    enter(person, "rmdir made", OR_ALWAYS)
    enter(person, "I still need it")
    assert "\n  a human denied rmdir made: I still need it" in "\n".join(person.lines())

    enter(person, "rmdir made", OR_ALWAYS)
    enter(person, "\x03")
    assert "! cancelled" in person.lines() and (wt.cwd / "made").exists()
    enter(person, "rmdir made", OR_ALWAYS)
    enter(person, "n")
    person.type("exit\r")
    assert person.wait_exit() == 0 and (wt.cwd / "made").exists()


def python_project(wt):
    """Its interpreter lies under the home directory, as one of uv's does."""
    prefix = wt.home / ".local/share/uv/python/cpython"
    real = Path("/usr/bin/python3").resolve()
    shutil.copytree(
        Path("/usr/lib", real.name),
        prefix / "lib" / real.name,
        symlinks=True,
        ignore=shutil.ignore_patterns("test", "config-*"),
    )
    (prefix / "bin").mkdir()
    subprocess.run(
        [shutil.copy(real, prefix / "bin"), "-m", "venv", "--without-pip", wt.cwd / ".venv"], check=True
    )
    (wt.cwd / "add.py").write_text("def add(a, b):\n    return a - b\n")
    (wt.cwd / "test_add.py").write_text(
        "import sys, unittest, add\nclass T(unittest.TestCase):\n    def test(self):\n"
        f"        assert add.add(1, 2) == 3 and sys.base_prefix == '{prefix}' != sys.prefix\n"
    )
    return "add.py", "python -m unittest", "python -m unittest test_add | tail"


def node_project(wt):
    (wt.cwd / "package.json").write_text('{"scripts": {"test": "node --test"}}')
    (wt.cwd / "add.js").write_text("module.exports = (a, b) => a - b\n")
    (wt.cwd / "add.test.js").write_text("require('assert').equal(require('./add')(1, 2), 3)\n")
    return "add.js", "npm test", "npm test -- add.test.js | tail"


@pytest.mark.needs("sandbox")
@pytest.mark.parametrize(
    "make",
    [
        pytest.param(python_project, marks=pytest.mark.needs("/usr/bin/python3")),
        pytest.param(node_project, marks=[pytest.mark.slow, pytest.mark.needs("npm")]),
    ],
)
def test_fixing_a_bug_costs_one_approval_and_can_be_undone(wt, scripted, repl, make):
    source, every, one = make(wt)
    fix = Use("file_edit", {"path": source, "old": "a - b", "new": "a  + b"})
    first, *later = (Use("run_command", {"command": each}) for each in (every, one, every))
    steps = doing(first, fix, *later)
    model = scripted(
        lambda asked: (
            obeying(asked) if asked.text != "fix it" else Say("ok") if asked.results[3:] else steps(asked)
        )
    )
    person = repl()
    enter(person, "fix it", OR_ALWAYS)
    enter(person, "always")
    assert [json.loads(each).get("exit_code") for each in model.log[-1].results] == [1, None, 0, 0]
    assert any(line.startswith("    +") and line.endswith("a  + b") for line in person.lines())

    enter(person, "/undo")
    assert f"restored {source}" in person.lines() and "a - b" in (wt.cwd / source).read_text()
    (grant,) = (each for each in wt.json("grants")["grants"] if str(wt.cwd) in each["where"])
    assert grant["rules"] == [f"`{every}` with any arguments in {wt.cwd}"]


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
        return named(psutil.Process(person.child.pid).children(recursive=True), "tail")

    person.type("tail -f log\r")
    (tail,) = wait_until(tails, "tail to start")
    person.type("\x03")
    wait_gone(tail)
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
    wait_prompt(person, OR_ALWAYS)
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
    enter(person, "always", QUESTION)
    assert "cannot be allowed always" in "".join(person.lines()) and ttyhelm.sessions() == []
    enter(person, "y", QUESTION)
    enter(person, "y")
    gate.open()
    person.wait_for(lambda lines: "heard: [Background job" in "".join(lines), "the model's answer")
    assert "is done, with exit code 3" in "".join(person.lines())
    assert (wt.cwd / "count").read_text() == "ran\n"
