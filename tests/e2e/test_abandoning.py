"""After a key has stopped or killed a program, the shell runs nothing more of the line."""

import re

import pytest

from tests.support.programs import SHELLS
from tests.support.waiting import wait_until

LISTS = [
    "cat; : >more",
    "cat\ntouch more",
    "cat | cat; touch more",
    "cat || touch more",
    "cat && true; : >more",
    "if cat; then :; else : >more; fi",
    "if ! cat; then : >more; fi",
    "for i in 1 2; do cat; : >more; done; : >more",
    "echo a >list; while read -r x; do cat </dev/tty; : >more; done <list; : >more",
    "f",
]


@pytest.mark.parametrize("shell", SHELLS)
def test_ctrl_z_abandons_the_line(wt, start, shell):
    term = start(shell)
    term.run("f() { cat || : >more; }; kept=yes; trap 'echo mine' INT")
    for command in LISTS:
        assert term.run(command, until_input=True).state == "waiting_input"
        term.keys("C-z")
        assert term.wait_done().exit_code in (146, 148), command
        said = term.run("echo $? $kept; jobs %+").output
        # After a function, zsh's current job is the process that holds the rest of the line.
        assert re.match(r"14[68] yes\n.*(Stopped|suspended|eval)", said), command
        assert not (wt.cwd / "more").exists(), command
    assert "echo mine" in term.run("trap").output


@pytest.mark.parametrize("shell", SHELLS)
def test_ctrl_backslash_abandons_the_line(wt, start, shell):
    term = start(shell)
    term.run("ulimit -c 0")
    for command in ("cat; : >more", "cat || touch more"):
        term.run(command, until_input=True)
        wait_until(lambda: (term.keys("C-\\"), term.wait_done(timeout=0.2).state == "done")[1], "the end")
        assert term.log()[-1].exit_code == 131
        term.interrupt()
        assert term.run("ls").output == ""


@pytest.mark.parametrize("shell", ["bash", "dash", "ash"])
def test_a_line_typed_by_hand_is_abandoned(start, shell):
    term = start(shell)
    term.run("true")
    term.send("sh -c 'echo $((6 * 7)); exec cat'; : >more", enter=True)
    assert term.wait_text("42").matched
    term.keys("C-z")
    assert term.wait_text("Stopped").matched
    assert term.run("ls").output == ""


@pytest.mark.parametrize("shell", SHELLS)
def test_only_a_key_abandons_the_line(start, shell):
    term = start(shell)
    term.run("cat", until_input=True)
    term.keys("C-z")
    term.wait_done()
    for before in (":", "cat & sleep 0.1"):
        assert term.run(f"{before}; sh -c 'exit 148'; echo more $?").output.endswith("more 148\n")
    assert term.run("sh -c 'exit 131' || echo more $?").output == "more 131\n"


@pytest.mark.parametrize("shell", SHELLS)
def test_watching_for_it_changes_nothing(start, shell):
    term = start(shell)
    for command, last_line in {
        "env true a b; echo $_ $(env echo c) $(env echo d)": "b c d",
        "sleep 0.1 & sh -c 'sleep 0.2; exit 3' & wait $! >/dev/null 2>&1; s=$?": None,
        "echo $s": "3",
        "mkfifo p; (sleep 0.3; echo ab) >p & { sleep 0.1 & read x; } <p; wait": None,
        "echo $x": "ab",
    }.items():
        lines = term.run(command).output.splitlines()
        assert last_line is None or last_line in lines
    assert "__wt" not in term.run("set -x; read x </dev/null || env true; wait; set +x").output


def test_the_users_own_traps_on_bash(term):
    returning = "g() { :; }; f() { trap 'echo left; trap - RETURN' RETURN; g; echo last; }; f"
    assert term.run(returning).output == "last\nleft\n"
    assert term.run("false | true; echo ${PIPESTATUS[*]}").output == "1 0\n"
    term.run("true; trap ': mine' DEBUG")
    assert term.run("true; trap -p DEBUG").output == "trap -- ': mine' DEBUG\n"
