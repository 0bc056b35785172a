"""`wt run`: the output and status of a command that finishes."""

import base64
import getpass
import hashlib
import random
import shlex
import socket
import subprocess

import pytest

from tests.support.cli import finish
from tests.support.programs import SHELLS


def test_first_run_starts_a_session_and_says_so_on_stderr(wt):
    first, second = wt("run", "--", "echo", "hello"), wt("run", "--", "echo", "again")
    assert (first.status, first.stdout) == (0, "hello\n")
    assert wt.json("status")["name"] in first.stderr
    assert (second.status, second.stdout, second.stderr) == (0, "again\n", "")


def test_data_on_stdin_is_left_unread_with_a_notice(wt, term):
    def in_a_script(line):
        done = subprocess.run(["sh", "-c", line], capture_output=True, text=True, check=True)
        return done.stdout, done.stderr.count("does not go to the command")

    (wt.cwd / "hosts").write_text("a\nb\n")
    loop = "while read host; do wt run -- echo $host; done"
    assert in_a_script("echo hi | { wt run -- true; cat; }") == ("hi\n", 1)
    assert in_a_script("wt run -- true <hosts") == ("", 1)
    assert in_a_script(f"cat hosts | {loop}") == ("a\nb\n", 1)
    assert in_a_script(f"{loop} <hosts") == ("a\nb\n", 0)
    assert in_a_script("true | wt run -- true; echo true | wt run -; wt run -- true </dev/null") == ("", 0)


def test_state_lasts_between_calls(wt):
    wt.ok("run", "--", "mkdir sub; cd sub; A=kept")
    assert wt.ok("run", "--", 'echo "$A $PWD"') == f"kept {wt.cwd}/sub\n"


def test_exit_status_is_the_commands_own(wt, any_term):
    assert wt("run", "--", "sh -c 'exit 42'").status == 42


def test_words_are_joined_with_spaces(wt):
    assert wt.ok("run", "--", "echo", "a  b", "|", "tr", "-d", "a") == " b\n"


def test_dash_reads_the_command_from_stdin(wt):
    assert wt.ok("run", "-", stdin=b"cat <<'EOF'\n\t$literal\nEOF\n") == "\t$literal\n"


def test_json_result(wt, any_term):
    result = wt.json("run", "--", "echo out; sleep 0.1; false", status=1)
    expected = {"ok": True, "output": "out\n", "exit_code": 1, "state": "done"}
    expected |= {"truncated": False, "incomplete": False, "session_ended": False}
    assert {key: result[key] for key in expected} == expected
    assert result["duration_s"] > 0


@pytest.mark.parametrize("kind", [*SHELLS, "ttyd"])
def test_result_names_host_and_user(start, kind):
    result = start(kind).run("true")
    assert (result.host, result.user) == (socket.gethostname(), getpass.getuser())


@pytest.mark.parametrize(
    ("printed", "plain"),
    [
        (r"\033[1;31mred\033[0m\n", "red\n"),
        (r"\033]0;title\007a\033]8;;file:///x\033\\b\033]8;;\033\\\n", "ab\n"),
        (r"10%%\r50%%\r100%%\n", "100%\n"),
        (r"abcdef\rXY\n", "XYcdef\n"),
        (r"working...\r\033[Kdone\n", "done\n"),
        (r"ab\bc\n", "ac\n"),
        (r"a\tb\n", "a\tb\n"),
        (r"a\r\nb\n", "a\nb\n"),
        (r"\n\n  a  \n\n", "\n\n  a  \n\n"),
        ("no newline", "no newline"),
        (r"a\377b\n", "a\ufffdb\n"),
        pytest.param(r"%01000d\n", "0" * 1000 + "\n", id="wider than the terminal"),
    ],
)
def test_output_is_plain_text_by_default(term, printed, plain):
    assert term.run(f"printf '{printed}'").output == plain


def test_raw_gives_the_bytes(wt, any_term):
    data = random.Random(0).randbytes(20_000).replace(b"\x1b", b"\r\n")  # an escape could be a query
    (wt.cwd / "data").write_bytes(data)
    assert wt("run", "--raw", "--", "cat data").raw == data
    assert base64.b64decode(wt.json("run", "--raw", "--", "cat data")["output_base64"]) == data


@pytest.mark.parametrize("shell", SHELLS)
def test_awkward_text_reaches_the_shell_unchanged(start, shell):
    pieces = [*"'\"\\$`!^%#~{}*; \t\n\r\x03\x04\x1b\x7f", "é", "你", "🙂", "\\n", "!!", "\n^", "word"]
    text = "".join(random.Random(0).choices(pieces, k=3000))
    quoted = text.replace("'", "'\\''")
    result = start(shell).run(f"printf %s '{quoted}' | sha256sum")
    assert result.output == f"{hashlib.sha256(text.encode()).hexdigest()}  -\n"


def test_output_streams_while_the_command_runs(wt, any_term, gate):
    client = wt.spawn("run", "--", f"echo early; {gate}; echo late")
    assert client.stdout.readline() == b"early\n"
    gate.open()
    assert finish(client).stdout == "late\n"


def test_long_json_output_keeps_head_and_tail_and_says_where_the_rest_is(wt):
    whole = "".join(f"{n}\n" for n in range(1, 200_001))
    result = wt.json("run", "--", "seq 200000")
    assert result["truncated"] is True
    assert 25_000 < len(result["output"]) < 32_000
    assert result["output"].startswith(whole[:5000])
    assert result["output"].endswith(whole[-5000:])
    assert len(whole) - 32_000 < result["omitted_bytes"] < len(whole) - 25_000
    assert result["full_output"] in result["output"]
    assert wt.ok(*shlex.split(result["full_output"])[1:]) == whole


def test_long_text_output_is_whole(wt):
    assert wt.ok("run", "--", "seq 200000").split("\n") == [*map(str, range(1, 200_001)), ""]


def test_closing_the_pipe_gives_no_traceback(wt, term):
    client = wt.spawn("run", "--", "seq 200000")
    client.stdout.readline()
    client.stdout.close()
    client.wait()
    assert b"Traceback" not in client.stderr.read()


@pytest.mark.parametrize("shell", SHELLS)
def test_redirecting_the_shells_output_does_not_hide_the_end(wt, start, shell):
    session = start(shell)
    assert session.run("exec >log").exit_code == 0
    assert session.run("echo hidden; false").exit_code == 1
    assert "hidden\n" in (wt.cwd / "log").read_text()


@pytest.mark.parametrize("shell", ["bash", "zsh"])
def test_errexit_stops_the_command_and_spares_the_shell(start, shell):
    session = start(shell)
    session.run("A=kept")
    failed = session.run("set -euo pipefail; false; echo no")
    assert (failed.exit_code, failed.output, failed.session_ended) == (1, "", False)
    assert session.run("echo next $A").output == "next kept\n"


@pytest.mark.parametrize("kind", [*SHELLS, "ttyd"])
def test_exit_gives_its_status_although_a_job_holds_the_terminal(wt, start, gate, kind):
    session = start(kind)
    assert session.run(f"({gate}) &").exit_code == 0
    result = wt.json("run", "--timeout", 30, "--", "exit 7", status=7)
    assert (result["exit_code"], result["state"], result["session_ended"]) == (7, "done", True)
    assert wt.error("run", "-s", session.name, "--", "true")["code"] == "session_ended"


def test_killed_shell_is_never_a_success(wt, term):
    assert wt("run", "--", "kill -KILL $$").status in (137, 255)


def test_fish(start):
    session = start("fish")
    assert session.run("sh -c 'exit 3'").exit_code == 3
    assert session.run("echo hello").output == "hello\n"
