"""What is kept: captures, the log, recordings. And what is not: secrets."""

import json
import os
import re
import stat

import pytest

from tests.support.cli import finish
from tests.support.programs import SHELLS

GETPASS = "python -c 'import getpass; print(len(getpass.getpass()))'"


def test_capture_writes_three_files_and_their_folders(wt, any_term):
    command = r"printf '\033[31mred\033[0m\n1\r2\n'; false"
    assert wt("run", "--capture", "new/folder/x.raw.log", "--", command).status == 1
    folder = wt.cwd / "new/folder"
    assert (folder / "x.raw.log").read_bytes() == b"\x1b[31mred\x1b[0m\n1\r2\n"
    assert (folder / "x.plain").read_text() == "red\n2\n"
    assert "red" in json.loads((folder / "x.snapshot.json").read_text())["lines"]


def test_capture_after_a_timeout(wt, term, gate):
    term.run("true")
    assert wt("run", "--timeout", 1, "--capture", "x.raw.log", "--", f"echo early; {gate}").status == 124
    assert (wt.cwd / "x.raw.log").read_text() == (wt.cwd / "x.plain").read_text() == "early\n"
    assert "early" in json.loads((wt.cwd / "x.snapshot.json").read_text())["lines"]


def test_capture_of_a_command_that_ends_the_session(wt, term):
    assert wt("run", "--capture", "x.raw.log", "--", "echo last; exit 3").status == 3
    assert "last" in json.loads((wt.cwd / "x.snapshot.json").read_text())["lines"]


def test_capture_is_whole_when_the_result_is_truncated(wt):
    assert wt.json("run", "--capture", "x.raw.log", "--", "seq 50000")["truncated"]
    assert (wt.cwd / "x.plain").read_text().split() == [str(n) for n in range(1, 50_001)]


@pytest.mark.own_daemon
def test_log_lists_commands_even_after_session_and_daemon_end(wt, terminal):
    wt.ok("run", "--", "sleep 0.2")
    assert terminal("wt", "run", "--", "(exit 9)").wait_exit() == 9
    live = wt.json("log")["commands"]
    assert [(run["command"], run["exit_code"]) for run in live] == [("sleep 0.2", 0), ("(exit 9)", 9)]
    assert [run["caller"] for run in live] == ["agent", "human"]
    assert live[0]["duration_s"] > 0.1
    assert live[0]["started_at"] < live[1]["started_at"]
    wt.ok("session", "stop")
    wt.ok("daemon", "stop")
    assert wt.json("log")["commands"] == live
    assert "(exit 9)" in wt.ok("log")


@pytest.mark.parametrize("kind", [*SHELLS, "ttyd"])
def test_what_a_background_job_prints_while_commands_are_typed_is_recorded(wt, start, kind):
    (wt.cwd / "job.py").write_text(
        "import os, time\n"
        "for n in range(500): os.write(1, b'LINE %d;\\n' % n); time.sleep(0.0005)\n"
        "open('finished', 'w')\n"
    )
    session = start(kind)
    session.run("python job.py &")
    while not (wt.cwd / "finished").exists():
        session.run("true")
    session.run("wait")
    wt.ok("export", "-o", "session.cast")
    _, *events = map(json.loads, (wt.cwd / "session.cast").read_text().splitlines())
    recorded = "".join(text for _, what, text in events if what == "o")
    assert re.findall(r"LINE (\d+);", recorded) == [str(n) for n in range(500)]
    assert "__w" not in recorded


def test_export_keeps_what_stands_at_its_path_and_says_what_masking_misses(wt, term):
    term.run(": ./login hunter2")
    (private := wt.cwd / "private.md").touch(0o600)
    (link := wt.cwd / "link.md").symlink_to(private)
    assert "nothing to mark it" in wt("export", "-o", link).stderr
    assert link.is_symlink() and stat.S_IMODE(private.stat().st_mode) == 0o600
    assert "nothing to mark it" in private.read_text() and "hunter2" in private.read_text()
    os.mkfifo(fifo := wt.cwd / "fifo.md")
    exporting = wt.spawn("export", "-o", fifo)
    assert (fifo.read_text(), finish(exporting).status, fifo.is_fifo()) == (private.read_text(), 0, True)
    assert wt.error("export", "-o", ".")["code"] == "storage_failed"
    assert wt.json("log", "--since", "0s")["commands"] == []


def test_export_plays_in_asciinema(wt, term, terminal):
    term.run(r"printf '\033[1m%s\033[0m\n' 你好 | cat")
    term.resize(90, 20)
    term.run(r"printf '\344\270'; sleep 0.1; printf '\255\n'")
    term.stop()
    wt.ok("export", "--format", "cast", "-o", "session.cast")
    header, *events = map(json.loads, (wt.cwd / "session.cast").read_text().splitlines())
    assert (header["version"], header["width"], header["height"]) == (2, 100, 30)
    assert ["r", "90x20"] in [event[1:] for event in events]
    player = terminal("asciinema", "play", "--speed", 100, "session.cast")
    assert player.wait_exit() == 0
    assert {"你好", "中"} <= set(player.lines())


@pytest.mark.own_daemon
def test_state_is_private(wt, term):
    term.run("echo recorded")
    term.stop()
    journals = [path for path in wt.files_holding("recorded") if path.is_relative_to(wt.wt_home)]
    assert {stat.S_IMODE(path.stat().st_mode) for path in journals} == {0o600}


def test_secret_reaches_the_program_and_no_file(wt, any_term):
    assert any_term.run(GETPASS, until_input=True).state == "waiting_input"
    wt.ok("send", "--secret", "--enter", stdin=b"correct-horse\n")
    assert any_term.wait_done().output.split() == ["13"]
    wt.ok("export", "--format", "cast", "-o", "session.cast")
    any_term.stop()
    assert wt.files_holding("correct-horse") == []


def test_secret_that_the_program_echoes_is_in_no_file(wt, any_term):
    any_term.run("read -p 'Token: ' token", until_input=True)
    outcome = wt("send", "--secret", "--enter", stdin=b"battery-staple")
    if outcome.status == 0:  # refusing is as safe as hiding the echo
        any_term.wait_done()
    any_term.stop()
    assert wt.files_holding("battery-staple") == []


def test_password_that_a_person_types_is_in_no_file(wt, term, terminal):
    assert term.run(GETPASS, until_input=True).state == "waiting_input"
    person = terminal("wt", "attach")
    person.wait_line("Password:")
    person.type("typed-by-hand\r")
    assert term.wait_done().output.split() == ["13"]
    term.stop()
    assert wt.files_holding("typed-by-hand") == []


def test_no_record_deletes_the_output_and_keeps_the_events(wt):
    wt.ok("session", "start", "--no-record")
    assert wt.ok("run", "--", "echo off-the-$((1 + 1))-record") == "off-the-2-record\n"
    wt.ok("session", "stop")
    assert wt.files_holding("off-the-2-record") == []
    assert "off-the-$((1 + 1))-record" in wt.ok("log")
