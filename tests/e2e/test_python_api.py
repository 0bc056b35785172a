"""What only the Python API offers."""

import subprocess
import sys

import pytest

import ttyhelm


def test_leaving_the_block_stops_the_session_even_on_an_error(wt, name):
    with pytest.raises(KeyError), ttyhelm.start("local", name=name) as term:
        assert term.run("echo hello").output == "hello\n"
        raise KeyError
    assert wt.error("run", "-s", name, "--", "true")["code"] in ("no_session", "session_ended")


def test_session_started_by_the_cli_is_the_same_session(wt, name):
    wt.ok("session", "start", "-s", name)
    ttyhelm.session(name).run("A=kept")
    with ttyhelm.start("local", name=name) as found:  # and so not this block's to stop
        assert found.run("echo $A").output == "kept\n"
    assert wt.ok("run", "-s", name, "--", "echo $A") == "kept\n"


def test_errors_carry_their_code(wt):
    with pytest.raises(ttyhelm.Error) as raised:
        ttyhelm.session("mistyped").snapshot()
    assert raised.value.code == "no_session"


def test_on_output_is_called_while_the_command_runs(term, gate):
    pieces = []

    def on_output(piece):
        pieces.append(piece)
        gate.open()

    assert term.run(f"echo early; {gate}; echo late", on_output=on_output).exit_code == 0
    assert b"".join(pieces) == b"early\nlate\n"


def test_max_output(term):
    result = term.run("seq 1000", max_output=100)
    assert result.truncated
    assert result.output.startswith("1\n2\n")
    assert result.output.endswith("999\n1000\n")
    assert "\n500\n" not in result.output


def test_wt_run_imports_nothing_heavy(wt, term):
    command = [sys.executable, "-X", "importtime", wt.executable, "run", "--", "true"]
    report = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    imported = {line.split()[-1] for line in report.splitlines()}
    assert "click" in imported
    assert imported.isdisjoint({"asyncio", "aiohttp", "msgspec", "pyghostty"})
