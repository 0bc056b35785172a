"""Driving programs by their screen: snapshot, send, keys, wait and resize."""

import shlex
import sys

import pytest

import ttyhelm
from tests.support.cli import PROMPT
from tests.support.runs import leave_running
from tests.support.screens import wait_line, wait_prompt

# Sets modes, then records what the terminal sends until a full stop.
RECORDER = r"""
import os, sys, tty
tty.setraw(0)
os.write(1, sys.argv[1].encode() + b"recording")
received = b""
while not received.endswith(b"."):
    received += os.read(0, 1)
open("received", "wb").write(received[:-1])
"""


def start_recorder(prelude):
    session = ttyhelm.start(program=[sys.executable, "-c", RECORDER, prelude])
    wait_line(session, "recording")
    return session


def received(wt, session):
    session.keys(".")
    session.wait_exit()
    return (wt.cwd / "received").read_bytes()


def test_snapshot(wt):
    painted = r"\033]0;a title\007first  \n\033[31m你好\033[0m\033[3;5H"
    wt.ok("session", "start", "--cols", 40, "--rows", 5, "--", "sh", "-c", f"printf '{painted}'; cat")
    wait_line(ttyhelm.session(), "你好")
    expected = {"cols": 40, "rows": 5, "lines": ["first", "你好", "", "", ""], "cursor": [4, 2]}
    expected |= {"alt_screen": False, "title": "a title"}
    snapshot = wt.json("snapshot")
    assert {key: snapshot[key] for key in expected} == expected
    assert wt.ok("snapshot").rstrip() == "first\n你好"


def test_scrollback(wt, term):
    term.run("seq 500")
    assert "\n1\n" not in wt.ok("snapshot")
    assert "".join(f"\n{n}" for n in range(1, 501)) in wt.ok("snapshot", "--scrollback")


@pytest.mark.needs("vim")
def test_editing_a_file_in_vim(wt, any_term):
    assert any_term.run("vim -u NONE -N note", until_input=True).state == "waiting_input"
    wait_line(any_term, "~")
    assert any_term.snapshot().alt_screen
    wt.ok("keys", "i")
    wt.ok("send", "héllo")
    wt.ok("keys", "Left", "X", "Escape")
    wt.ok("send", "--enter", ":wq")
    assert any_term.wait_done().exit_code == 0
    assert (wt.cwd / "note").read_text() == "héllXo\n"
    assert not any_term.snapshot().alt_screen


@pytest.mark.parametrize(
    ("modes", "command", "expected"),
    [
        ("", "keys C-x C-f M-x Enter Tab F5 Escape", b"\x18\x06\x1bx\r\t\x1b[15~\x1b"),
        ("", "keys Up Left", b"\x1b[A\x1b[D"),
        ("\x1b[?1h", "keys Up Left", b"\x1bOA\x1bOD"),
        ("", "send 'é Enter'", "é Enter".encode()),
        ("", "send --enter text", b"text\r"),
        ("\x1b[?2004h", "send --enter 'one\ntwo'", b"\x1b[200~one\rtwo\x1b[201~\r"),
    ],
    ids=["names", "cursor keys", "application cursor keys", "text", "enter", "bracketed paste"],
)
def test_bytes_that_the_program_receives(wt, modes, command, expected):
    session = start_recorder(modes)
    wt.ok(*shlex.split(command))
    assert received(wt, session) == expected


@pytest.mark.parametrize("viewers", [0, 1, 2])
def test_query_gets_exactly_one_answer(wt, term, terminal, viewers):
    wait_prompt(term)
    attached = [terminal("wt", "attach") for _ in range(viewers)]
    for viewer in attached:
        viewer.wait_line(PROMPT)
    (wt.cwd / "recorder.py").write_text(RECORDER)
    term.send(r"exec python recorder.py $'\e[2J\e[5;1H\e[6n'", enter=True)
    wait_line(term, "recording")
    for viewer in attached:
        viewer.wait_line("recording")
    term.wait_quiet(0.3)  # time for a second answer to arrive
    assert received(wt, term) == b"\x1b[5;1R"


def test_echo_of_what_was_typed_does_not_satisfy_a_wait(wt, any_term):
    wait_prompt(any_term)
    wt.ok("send", "--enter", "until [ -e go ]; do sleep 0.05; done; echo READY")
    assert wt("wait", "--text", "READY", "--timeout", 0.5).status == 124
    (wt.cwd / "go").touch()
    wt.ok("wait", "--text", "READY")
    assert "READY" in any_term.snapshot().lines


def test_echo_that_wraps_does_not_satisfy_a_wait(wt, term):
    wait_prompt(term)
    term.send(f"sleep 300; : {'x' * 150}; echo READY", enter=True)
    assert wt("wait", "--text", "READY", "--timeout", 0.5).status == 124


def test_wait_finds_text_that_came_before_it_began(wt, term):
    wait_prompt(term)
    term.send("echo $((6 * 7)) apples", enter=True)
    wait_line(term, "42 apples")
    assert wt.json("wait", "--text", r"\d+ apples")["ok"]


def test_wait_finds_text_that_scrolls_past(wt, term):
    wait_prompt(term)
    term.send("seq 5000", enter=True)
    assert wt("wait", "--text", r"\b1234\b", "--timeout", 30).status == 0


def test_wait_for_text_fails_when_the_session_ends(wt, term):
    term.send("exit", enter=True)
    assert wt.error("wait", "--text", "never")["code"] == "session_ended"


def test_wait_quiet(wt, term):
    leave_running(term, "until [ -e stop ]; do echo noise; sleep 0.02; done; echo last")
    assert wt("wait", "--quiet", 1, "--timeout", 1.5).status == 124
    (wt.cwd / "stop").touch()
    wt.ok("wait", "--quiet", 1)
    assert "last" in term.snapshot().lines


def test_wait_exit(wt, any_term):
    wait_prompt(any_term)
    assert wt("wait", "--exit", "--timeout", 0.1).status == 124
    any_term.send("exit", enter=True)
    wt.ok("wait", "--exit")
    assert wt.error("send", "late")["code"] == "session_ended"


def test_resize_reaches_the_program_and_the_screen(wt, any_term):
    wt.ok("resize", 132, 50)
    assert any_term.run("stty size").output == "50 132\n"
    snapshot = any_term.snapshot()
    assert (snapshot.cols, snapshot.rows, len(snapshot.lines)) == (132, 50, 50)
