"""A person at `wt attach`: their hold, their half line, and what the agent learns of their commands."""

import re
import signal
from pathlib import Path

import psutil
import pytest

from tests.support.cli import PROMPT, finish
from tests.support.daemons import killing_the_daemon, replacing_the_daemon, restart_daemon
from tests.support.programs import SHELLS, require
from tests.support.runs import leave_at, leave_running
from tests.support.screens import shown_lines, wait_line, wait_prompt, wait_screen
from tests.support.waiting import wait_until
from ttyhelm.shell.echo import UNKNOWN_COMMAND

HIGHLIGHTER = "/usr/share/zsh-syntax-highlighting/zsh-syntax-highlighting.zsh"


@pytest.fixture
def attach(terminal):
    def attach(term):
        person = terminal("wt", "attach")
        person.wait_for(lambda lines: lines == shown_lines(term), "the screen")
        return person

    return attach


def hand_back(wt):
    assert wt.as_person("hand-back").status == 0


def check_held(wt):
    for refused in ("send", "x"), ("run", "--", "true"), ("interrupt",):
        assert wt.error(*refused)["code"] == "held_by_human"


def test_busy_does_not_advise_interrupting_a_persons_command(wt, term, attach, gate):
    term.run("true")
    wait_prompt(term)
    attach(term).type(f"{gate}\r")
    gate.wait_reached()
    hand_back(wt)
    busy = wt.error("run", "--", "true")
    assert "A person started it" in busy["message"] and "interrupt" not in busy["hint"]


def test_an_agent_whose_ctrl_c_is_refused_is_told(wt, term, attach, gate):
    agent = wt.spawn("run", "--", f"{gate}")
    gate.wait_reached()
    attach(term).type("half")
    wait_until(lambda: term.status().keyboard == "human", "their hold")
    agent.send_signal(signal.SIGINT)
    assert b"the command was not interrupted" in agent.stderr.readline()


def test_a_half_line_outlasts_a_hand_back(wt, term, attach):
    term.run("true")
    wait_prompt(term)
    (person := attach(term)).type("echo half")
    wait_line(term, f"{PROMPT} echo half")
    assert wt.error("hand-back")["code"] == wt.error("resize", 50, 9)["code"] == "held_by_human"
    hand_back(wt)
    check_held(wt)
    person.type("\x15")
    wait_prompt(term)
    hand_back(wt)
    assert term.run("echo next").output == "next\n"


@pytest.mark.parametrize(
    ("shell", "keys"),
    [("bash", "echo half\t"), ("bash", "cat > \x1b[D"), ("zsh", "echo half x\x17"), ("dash", "echo half")],
)
def test_a_half_line_that_was_typed_during_a_run_stands(wt, start, attach, gate, shell, keys):
    term = start(shell)
    leave_at(gate, term, "echo over")
    attach(term).type(keys)
    wait_until(lambda: term.status().keyboard == "human", "the keys")
    gate.open()
    term.wait_done()
    term.wait_quiet(0.5)
    hand_back(wt)
    check_held(wt)


@pytest.mark.needs("less")
@pytest.mark.parametrize("pager", ["less", "less -X"])
def test_keys_that_a_program_used_up_hold_nothing(wt, term, attach, pager):
    term.run(f"seq 100 | {pager}", until_input=True)
    attach(term).type("jq")
    term.wait_done()
    hand_back(wt)
    wait_until(lambda: term.status().keyboard == "agent", "the keyboard")
    assert term.run("echo next").output == "next\n"


@pytest.mark.parametrize("shell", [*SHELLS, "ttyd"])
def test_the_agent_is_told_what_the_person_ran(wt, start, attach, shell):
    (term := start(shell)).run(f"PS1='{PROMPT} '")
    wait_prompt(term)
    person = attach(term)
    for count, keys in enumerate(
        ["echo oops\x7f\x7f\x7fk\r", "sh -c 'exit 3'\r", "head -n 1 >/dev/null\r"], 2
    ):
        person.type(keys)
        wait_until(lambda: len(term.log()) == count, "the command")  # noqa: B023
        if count < 4:
            wait_prompt(term)
    person.type("into-a-program\r")
    wait_prompt(term)
    person.type("never run")
    wait_line(term, f"{PROMPT} never run")
    person.type("\x03")
    wait_screen(term, lambda lines: "never run" in lines[-2], "a new prompt")
    person.type("~.")
    person.wait_exit()
    ran = [("echo ok", 0), ("sh -c 'exit 3'", 3), ("head -n 1 >/dev/null", 0)]
    assert [(each.command, each.exit_code) for each in term.log() if each.caller == "human"] == ran
    assert term.output(2).output.startswith("ok\n")
    assert "a person ran `sh -c 'exit 3'` (run 3: exit 3)" in wt("run", "--", "true").stderr
    assert term.run("true").human_commands == []


@pytest.mark.own_daemon
@pytest.mark.parametrize("restarts_first", [True, pytest.param(False, marks=pytest.mark.slow)])
def test_a_line_that_dash_had_typed_ahead_is_logged_after_a_restart(wt, start, attach, gate, restarts_first):
    (term := start("dash")).run(f"PS1='{PROMPT} '")
    if restarts_first:
        restart_daemon(wt)
    leave_at(gate, term)
    (person := attach(term)).type("sh -c 'exit 3' spare\x17")
    wait_screen(term, lambda lines: lines[-1] == "sh -c 'exit 3'", "the echo")
    gate.open()
    term.wait_done()
    wait_screen(term, lambda lines: lines[-1].endswith(PROMPT), "the prompt")
    if not restarts_first:
        restart_daemon(wt)
        person = attach(term)
    person.type("\r")
    wait_until(lambda: term.log()[-1].exit_code == 3, "the command")
    assert term.log()[-1].command == "sh -c 'exit 3'"


@pytest.mark.parametrize("shell", ["dash", "ash"])
def test_the_agent_is_told_of_a_command_that_was_begun_during_a_run(start, attach, gate, shell):
    term = start(shell)
    leave_running(term, f"PS1='{PROMPT} '; {gate}")
    gate.wait_reached()
    (person := attach(term)).type("sh -c 'exit oops\x17")
    wait_line(term, "sh -c 'exit")
    gate.open()
    term.wait_done()
    wait_screen(term, lambda lines: PROMPT in lines[-1], "the prompt")
    person.type("3'\r")
    wait_until(lambda: term.log()[-1].exit_code == 3, "the command")
    wait_prompt(term)
    assert [(each.command, each.exit_code) for each in term.log()[1:]] == [("sh -c 'exit 3'", 3)]


@pytest.mark.parametrize(
    ("shell", "reader", "logged"),
    [
        ("ash", ":", "sh -c 'exit 3'"),
        ("dash", ":", UNKNOWN_COMMAND),
        ("ash", "read -n1 x", UNKNOWN_COMMAND),
    ],
)
def test_the_agent_is_told_of_a_command_entered_during_a_run(start, attach, gate, shell, reader, logged):
    leave_running(term := start(shell), f"{gate}; {reader}")
    gate.wait_reached()
    attach(term).type("y" * (reader != ":") + "sh -c 'exit 3'\r")
    wait_screen(term, lambda lines: "sh -c 'exit 3'" in "".join(lines), "the echo")
    gate.open()
    wait_until(lambda: term.log()[-1].exit_code == 3, "the command")
    assert [(each.command, each.caller) for each in term.log()[1:]] == [(logged, "human")]
    assert term.output(2).incomplete


@pytest.mark.needs("busybox")
def test_the_agent_is_told_of_a_command_that_ends_at_the_margin(start, attach):
    """There ash has moved to the next row already, and so prints nothing for Enter."""
    (term := start("ash")).run(f"PS1='{PROMPT} '")
    wait_prompt(term)
    (person := attach(term)).type(command := "false ")
    wait_line(term, f"{PROMPT} false")
    while term.snapshot().cursor[0]:
        before, command = term.snapshot().cursor, command + "x"
        person.type("x")
        wait_until(lambda: term.snapshot().cursor != before, "the echo")  # noqa: B023
    person.type("\r")
    wait_prompt(term)
    assert [(each.command, each.exit_code) for each in term.log()[1:]] == [(command, 1)]


def test_a_recalled_command_is_read_off_the_screen(wt, term, attach):
    term.run("(exit 7)")
    wait_prompt(term)
    asking = wt.spawn("ask-human", "Try it")
    asking.stderr.readline()
    (person := attach(term)).type("\x1b[A\r")
    wait_until(lambda: [each.exit_code for each in term.log()] == [7, 7], "the command")
    person.type("~.")
    assert "a person ran `(exit 7)` (run 2: exit 7)" in finish(asking).stderr


@pytest.fixture(params=["bash", "zsh"])
def at_password_prompt(request, start):
    """In zsh, a plug-in draws the input line in pieces and in colours."""
    term = start(request.param)
    if request.param == "zsh":
        require(HIGHLIGHTER)
        term.run(f"source {HIGHLIGHTER}")
    term.run("bash -c 'read -rsp Password: word'", until_input=True)
    return term


def recorded_after_password_prompt(term):
    """All the text that was ever drawn, whatever was drawn over it."""
    output = b"".join(each.read_bytes() for each in sorted(Path(term.status().journal).glob("*.out")))
    return re.sub(r"\x1b\[[ -?]*[@-~]", "", output.decode(errors="replace")).rsplit("Password:", 1)[1]


def wait_refused(person):
    person.wait_for(lambda lines: "password prompt has ended" in "".join(lines), "the reason")


def restart_after_keys(wt, term, person, keys):
    person.type(keys)
    wait_until(lambda: term.status().keyboard == "human", "the keys")
    wt.ok("daemon", "restart")


def test_an_agents_secret_whose_prompt_ends_before_enter_is_neither_run_nor_recorded(at_password_prompt):
    term = at_password_prompt
    term.send("QZXJKVW", secret=True)
    psutil.Process(term.status().pid).children()[0].terminate()
    assert term.wait_done().exit_code == 143
    wait_screen(term, lambda lines: "*******" in lines[-1], "the shell's line")
    assert term.run("echo next").output == "next\n"
    assert set(recorded_after_password_prompt(term)).isdisjoint("QZXJKVW")


def test_a_password_whose_prompt_ends_half_way_is_neither_run_nor_recorded(wt, at_password_prompt, attach):
    term = at_password_prompt
    (person := attach(term)).type("QZXJKVW")
    wait_until(lambda: term.status().keyboard == "human", "the keys")
    psutil.Process(term.status().pid).children()[0].terminate()
    assert term.wait_done().exit_code == 143
    wait_screen(term, lambda lines: "*******" in lines[-1], "the shell's line")
    person.type("-the-rest\r")
    wait_refused(person)
    person.type("\x1b")
    wait_screen(term, lambda lines: lines[-1].endswith(PROMPT), "a cleared line")
    person.type("echo on purpose\r")
    wait_line(term, "on purpose")
    assert wt.files_holding("QZXJKVW") == wt.files_holding("the-rest") == []
    assert set(recorded_after_password_prompt(term)).isdisjoint("QZXJKVW")


def test_a_half_password_is_kept_from_the_shell_after_a_line_that_was_no_run(wt, term, attach):
    term.run("true")
    term.send("bash -c 'read -rsp Password: word'", enter=True)
    wait_line(term, "Password:")
    (person := attach(term)).type("QZXJ")
    wait_until(lambda: term.status().keyboard == "human", "the keys")
    psutil.Process(term.status().pid).children()[0].terminate()
    wait_screen(term, lambda lines: "****" in lines[-1], "the shell's line")
    person.type("KVW\r")
    wait_refused(person)
    assert wt.files_holding("QZXJ") == []


def test_a_half_password_is_kept_from_a_nested_shell_that_was_not_adopted(wt, term, attach):
    term.run("bash", until_input=True)
    term.send("bash -c 'read -rsp Password: word'", enter=True)
    wait_line(term, "Password:")
    (person := attach(term)).type("QZXJ")
    wait_until(lambda: term.status().keyboard == "human", "the keys")
    psutil.Process(term.status().pid).children()[0].children()[0].terminate()
    wait_screen(term, lambda lines: "****" in lines[-1], "the shell's line")
    person.type("KVW\r")
    wait_refused(person)
    assert wt.files_holding("QZXJ") == wt.files_holding("KVW") == []


@pytest.mark.own_daemon
def test_a_half_password_is_kept_from_the_shell_after_a_restart(wt, at_password_prompt, attach):
    term = at_password_prompt
    restart_after_keys(wt, term, attach(term), "QZXJ")
    psutil.Process(term.status().pid).children()[0].terminate()
    wait_screen(term, lambda lines: "****" in lines[-1], "the shell's line")
    (person := attach(term)).type("KVW\r")
    wait_refused(person)
    assert set(recorded_after_password_prompt(term)).isdisjoint("QZXJKVW")


@pytest.mark.own_daemon
def test_two_keys_of_a_password_in_any_language_are_kept_from_the_shell_after_a_restart(wt, term, attach):
    term.run("bash -c 'read -rsp Passwort: word'", until_input=True)
    restart_after_keys(wt, term, attach(term), "QZ")
    psutil.Process(term.status().pid).children()[0].terminate()
    wait_screen(term, lambda lines: lines[-1].endswith("> **"), "the shell's line")
    (person := attach(term)).type("XJKVW\r")
    wait_refused(person)


def test_an_answer_that_looks_like_a_prompt_locks_nobody_out(term, attach):
    term.run("read -rp 'Token name: ' name; echo ${#name}", until_input=True)
    (person := attach(term)).type("ci -")
    wait_until(lambda: term.status().keyboard == "human", "the keys")
    person.type("> ")
    wait_screen(term, lambda lines: len(lines[-1]) > len("Token name: ci -"), "the echo")
    person.type("prod\r")
    assert term.wait_done().output.endswith("10\n")


@pytest.mark.own_daemon
def test_a_password_is_finished_after_a_restart(wt, term, attach):
    term.run("read -rsp Password: word", until_input=True)
    restart_after_keys(wt, term, attach(term), "QZXJ")
    attach(term).type("KVW\r~.")
    assert term.wait_done().exit_code == 0
    wait_until(lambda: term.status().keyboard == "agent", "the keyboard")
    assert term.run("echo ${#word}").output == "7\n"


def test_a_code_that_is_read_with_no_enter_leaves_the_shell_free(term, attach):
    term.run("read -rsn6 -p Password: code", until_input=True)
    attach(term).type("123456")
    assert term.wait_done().exit_code == 0
    wait_screen(term, lambda lines: lines[-1].endswith(PROMPT), "the prompt")
    wait_until(lambda: term.status().keyboard == "agent", "the keyboard")
    assert term.run("echo ${#code}").output == "6\n"


def test_the_words_of_a_password_prompt_that_has_ended_let_no_keys_through(term, attach, gate):
    term.run(f"stall() {{ [ ! -e asked ] || {{ rm asked; {gate}; }}; }}; PROMPT_COMMAND+=';stall'")
    asking = "sh -c 'trap exit TERM; touch asked; stty -echo; printf Password:; read word'"
    term.run(asking, until_input=True)
    (person := attach(term)).type("QZXJ")
    wait_until(lambda: term.status().keyboard == "human", "the keys")
    psutil.Process(term.status().pid).children()[0].terminate()
    gate.wait_reached()
    term.wait_done()
    person.type("KVW\r")
    wait_refused(person)


@pytest.mark.own_daemon
def test_only_the_person_ends_their_hold(wt, term, attach):
    wait_prompt(term)
    bystander = attach(term)
    bystander.type("\r")
    wait_screen(term, lambda lines: len(lines) == 2, "a second prompt")
    asking = wt.spawn("ask-human", "Look")
    asking.stderr.readline()
    (person := attach(term)).type("\r")
    wait_screen(term, lambda lines: len(lines) == 3, "a third prompt")
    asking.kill()
    bystander.type("~.")
    bystander.wait_exit()
    for attempt in ("hand-back",), ("daemon", "stop"), ("session", "stop"), ("send", "x"):
        assert wt.error(*attempt)["code"] == "held_by_human"
    person.type("~.")
    person.wait_exit()
    assert term.run("echo next").output == "next\n"


@pytest.mark.own_daemon
@killing_the_daemon
def test_a_hold_a_half_line_and_an_ask_outlive_the_daemon(wt, term, attach, replace_daemon):
    term.run("true")
    wait_prompt(term)
    asking = wt.spawn("ask-human", "Look")
    asking.stderr.readline()
    attach(term).type("echo half")
    wait_line(term, f"{PROMPT} echo half")
    replace_daemon(wt)
    assert "has taken" in wt.error("send", "x")["message"]
    assert wt.as_person("hand-back", "seen").status == 0
    assert finish(asking).stdout == "seen\n"
    assert "half typed" in wt.error("run", "--", "true")["message"]


@pytest.mark.own_daemon
@replacing_the_daemon
def test_a_secret_is_still_masked_by_the_next_daemon(wt, term, gate, replace_daemon):
    term.run(f"read -sp Password: word; {gate}; echo key=$word", until_input=True)
    term.send("hunter2-later", secret=True, enter=True)
    gate.wait_reached()
    replace_daemon(wt)
    term.status()
    gate.open()
    assert term.wait_done().redacted and wt.files_holding("hunter2-later") == []


@pytest.mark.parametrize("shell", ["zsh", pytest.param("bash", marks=pytest.mark.slow)])
def test_commands_after_a_ctrl_z_have_their_own_statuses(start, attach, gate, shell):
    term = start(shell)
    leave_at(gate, term, "echo over")
    (person := attach(term)).type("\x1a")
    term.wait_done()
    for count, command in enumerate(("true", "false"), 2):
        wait_prompt(term)
        person.type(f"{command}\r")
        wait_until(lambda: [each.state for each in term.log()] == ["done"] * count, command)  # noqa: B023
    assert [each.exit_code for each in term.log()[1:]] == [0, 1]


@pytest.mark.own_daemon
@killing_the_daemon
def test_a_person_who_attaches_again_after_an_outage_still_answers_by_detaching(
    wt, term, attach, replace_daemon
):
    wait_prompt(term)
    asking = wt.spawn("ask-human", "Look")
    asking.stderr.readline()
    attach(term).type("\r")
    wait_screen(term, lambda lines: len(lines) == 2, "a second prompt")
    replace_daemon(wt)
    (bystander := attach(term)).type("~.")
    bystander.wait_exit()
    assert "has taken" in wt.error("send", "x")["message"]
    attach(term).type("\r~.")
    wait_until(lambda: term.status().keyboard == "agent", "the keyboard")
    assert finish(asking).status == 0
