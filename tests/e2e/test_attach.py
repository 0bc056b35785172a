"""`wt attach`, seen from a person's terminal."""

import signal

import psutil
import pytest

from tests.support.cli import PROMPT
from tests.support.sampling import slow
from tests.support.screens import shown_lines, wait_line, wait_prompt
from tests.support.waiting import wait_until

ALT_SCREEN, CURSOR_KEYS, MOUSE, PASTE, CURSOR_SHOWN = 1049, 1, 1002, 2004, 25


def test_typing_reaches_the_session_and_tilde_dot_detaches(any_term, terminal):
    wait_prompt(any_term)
    person = terminal("wt", "attach")
    person.wait_line(PROMPT)
    person.type("A=typed; echo a~.b\r")
    person.wait_line("a~.b")
    person.type("~.")
    assert person.wait_exit() == 0
    assert any_term.run("echo $A").output == "typed\n"


def test_person_watches_an_agents_run(term, terminal):
    wait_prompt(term)
    person = terminal("wt", "attach")
    person.wait_line(PROMPT)
    term.run("echo watched")
    person.wait_for(lambda lines: lines[-3:] == [f"{PROMPT} echo watched", "watched", PROMPT], "the run")


@pytest.mark.needs("vim")
def test_repaint_of_a_full_screen_program_is_faithful(wt, term, terminal):
    (wt.cwd / "note").write_text("first\n\t你好 🙂\nthird\n")
    term.run("echo underneath")
    term.run("vim -u NONE -N '+set laststatus=2' +3 note", until_input=True)
    wait_line(term, "third")
    person = terminal("wt", "attach")
    person.wait_for(lambda lines: lines == shown_lines(term), "the session's screen")
    assert tuple(person.screen.cursor) == tuple(term.snapshot().cursor)
    assert person.screen.style(0, 28)["inverse"]
    assert person.screen.mode(CURSOR_KEYS)
    person.type(":q\r")
    person.wait_line("underneath")


def test_size_follows_the_persons_terminal(any_term, terminal):
    def size():
        snapshot = any_term.snapshot()
        return snapshot.cols, snapshot.rows

    person = terminal("wt", "attach", cols=80, rows=24)
    wait_until(lambda: size() == (80, 24), "the first size")
    person.resize(90, 40)
    wait_until(lambda: size() == (90, 40), "the new size")
    person.type("stty size\r")
    person.wait_line("40 90")


def test_read_only_neither_types_nor_resizes(term, terminal):
    wait_prompt(term)
    person = terminal("wt", "attach", "--read-only", cols=120, rows=40)
    person.wait_line(PROMPT)
    person.type("touch ran\r~.")
    assert person.wait_exit() == 0
    assert term.run("ls; stty size").output == "30 100\n"


@pytest.mark.own_daemon
@pytest.mark.parametrize(
    "ending", ["detach", "daemon is killed", "SIGHUP", *slow("session stops", "SIGTERM")]
)
def test_terminal_is_restored_however_it_ends(wt, term, terminal, ending):
    term.run(r"printf '\033[?1049h\033[?1h\033[?1002h\033[?2004h\033[?25lpainted'; cat", until_input=True)
    person = terminal("sh", "-c", "stty -g >before; wt attach; stty -g >after")
    person.wait_line("painted")
    assert person.screen.mode(MOUSE)
    (client,) = psutil.Process(person.child.pid).children()
    {
        "detach": lambda: person.type("\r~."),
        "session stops": term.stop,
        "daemon is killed": lambda: wt.daemon().kill(),
        "SIGTERM": client.terminate,
        "SIGHUP": lambda: client.send_signal(signal.SIGHUP),
    }[ending]()
    person.wait_exit()
    assert (wt.cwd / "after").read_text() == (wt.cwd / "before").read_text()
    modes = (ALT_SCREEN, CURSOR_KEYS, MOUSE, PASTE, CURSOR_SHOWN)
    assert [mode for mode in modes if person.screen.mode(mode)] == [CURSOR_SHOWN]
    assert "Traceback" not in "".join(person.lines())


def test_attach_needs_a_terminal(wt, term):
    outcome = wt("attach")
    assert outcome.status in (2, 255)
    assert "terminal" in outcome.stderr
