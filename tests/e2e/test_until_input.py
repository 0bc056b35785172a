"""`--until-input`: returning early when a command waits for the terminal, and only then."""

import pytest

from tests.support.runs import leave_running

PROMPTS = {
    "password": "python -c 'import getpass; getpass.getpass()'",
    "question": "printf 'Continue? [y/N] '; read answer",
    "pager": "seq 1000 | less",
    "repl": "python -q",
}
SILENT_READERS = {"read": "read line", "cat": "cat", "late in a pipeline": "true | head -n 1 /dev/tty"}
WORKERS = {
    "sleeping": "sleep 1.5",
    "compiling": "echo 'Compiling main.c'; timeout 1.5 sh -c 'while :; do :; done' || true",
    "reading a pipe": "sleep 1.5 | cat",
}


def each_of(waiters):
    marks = {"pager": pytest.mark.needs("less")}
    return [pytest.param(name, marks=marks.get(name, ())) for name in waiters]


@pytest.mark.kernel
@pytest.mark.parametrize("waiter", each_of(PROMPTS | SILENT_READERS))
def test_the_kernel_tells_locally(term, waiter):
    result = term.run((PROMPTS | SILENT_READERS)[waiter], until_input=True, timeout=30)
    assert (result.state, result.exit_code, result.inferred) == ("waiting_input", None, False)


@pytest.mark.parametrize("waiter", each_of(PROMPTS))
def test_it_is_inferred_remotely(start, waiter):
    result = start("ttyd").run(PROMPTS[waiter], until_input=True, timeout=30)
    assert (result.state, result.exit_code, result.inferred) == ("waiting_input", None, True)


@pytest.mark.parametrize("worker", WORKERS)
def test_quiet_work_is_not_waiting(any_term, worker):
    result = any_term.run(WORKERS[worker], until_input=True)
    assert (result.state, result.exit_code) == ("done", 0)


def test_a_silent_loop_of_the_shell_is_not_waiting_however_often_it_is_looked_at(term):
    leave_running(term, "until [ -e never ]; do sleep 0.01; done")
    assert {term.wait_done(timeout=0.02, until_input=True).state for _ in range(150)} == {"running"}


def test_text_like_a_prompt_does_not_fool_a_local_session(term):
    assert term.run("printf 'Password: '; sleep 1.5", until_input=True).state == "done"


def test_answering_a_question(wt, any_term):
    command = "printf 'Continue? [y/N] '; read answer; echo \"got $answer\""
    asked = wt.json("run", "--until-input", "--", command, status=124)
    assert (asked["state"], asked["output"]) == ("waiting_input", "Continue? [y/N] ")
    wt.ok("send", "--enter", "y")
    assert wt.ok("wait", "--done") == "y\ngot y\n"


def test_wait_done_stops_at_the_next_question(term):
    term.run("read -p 'first? ' a; sleep 0.3; read -p 'second? ' b", until_input=True)
    term.send("1", enter=True)
    result = term.wait_done(until_input=True)
    assert (result.state, result.output) == ("waiting_input", "1\nsecond? ")


def test_without_the_option_a_reader_is_just_running(any_term):
    any_term.run("true")
    assert any_term.run('read v; echo "got $v"', timeout=1).state == "running"
    any_term.send("yes", enter=True)
    result = any_term.wait_done()
    assert (result.exit_code, result.output) == (0, "yes\ngot yes\n")


def test_a_late_prompt_is_waited_for_however_long_ago_the_answer_was_typed(start):
    term = start("ttyd")
    term.run("PROMPT_COMMAND='sleep 0.3;'$PROMPT_COMMAND")
    term.run("read -p 'Name? ' name; sleep 2", until_input=True)
    term.send("you", enter=True)
    assert term.wait_done().exit_code == 0
    assert term.run("echo $name").output == "you\n"
