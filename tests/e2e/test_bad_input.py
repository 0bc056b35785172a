"""Bad input gets one line that names the cause and the next step."""

import socket
from dataclasses import replace

import pytest

from tests.support.browser import serve_page
from tests.support.programs import SCRIPTS
from tests.support.runs import leave_running


def assert_refused(wt, *args, code, naming, stdin=b""):
    outcome = wt(*args, stdin=stdin)
    assert (outcome.status, outcome.stdout) == (255, "")
    (line,) = outcome.stderr.splitlines()
    assert naming in line
    error = wt.error(*args, stdin=stdin)
    assert error["code"] == code
    assert error["hint"]


@pytest.mark.parametrize(
    "command", ["run -- true", "snapshot", "send x", "keys x", "wait --exit", "status", "session stop", "log"]
)
def test_unknown_session(wt, command):
    assert_refused(wt.with_env(WT_SESSION="mistyped"), *command.split(), code="no_session", naming="mistyped")


def test_unknown_session_lists_what_there_is(wt, start, name):
    start(name=name)
    assert name in wt("run", "-s", "mistyped", "--", "true").stderr
    assert "no session was named" in wt.error("status")["message"]
    assert (
        f"did you mean the session {name}?"
        in replace(wt, executable=SCRIPTS / "wsh")(f"{name}x", "true").stderr
    )


def test_a_session_that_is_named_in_the_wrong_place_runs_nothing(wt, start, name):
    start(name=name)
    for words in ["touch", "ran", "-s", name], [name, "--", "true;", "touch", "ran"]:
        refused = wt("run", *words)
        assert refused.status == 255 and f"put `-s {name}` before" in refused.stderr
    assert not (wt.cwd / "ran").exists()
    assert wt.ok("run", "-s", name, "echo", "-s", name) == f"-s {name}\n"


def test_a_hint_names_the_session_that_was_named(wt, start, name):
    leave_running(start(name=name), "cat")
    assert f"`wt interrupt -s {name}`" in wt.error("run", "-s", name, "--", "true")["hint"]


def test_session_name_that_is_a_path(wt):
    assert_refused(wt, "session", "start", "-s", "../escape", code="bad_request", naming="../escape")


@pytest.mark.parametrize("words", [[""], ["--site", ""], ["--target-ip", ""]])
def test_an_empty_target_is_not_this_machine(wt, name, words):
    assert_refused(wt, "session", "start", "-s", name, *words, code="bad_request", naming="is empty")


def test_unreachable_server(wt):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{closed.getsockname()[1]}"
        assert_refused(wt, "session", "start", f"http://{address}", code="unreachable", naming=address)


def test_page_that_is_no_terminal(wt):
    with serve_page("<h1>Not a terminal</h1>") as url:
        assert_refused(
            wt, "session", "start", url, "--transport", "direct", code="unreachable", naming="terminal"
        )


def test_read_only_ttyd(wt, ttyd):
    outcome = wt("session", "start", ttyd(writable=False).url)
    if outcome.status == 0:  # ttyd drops input silently, so this may show only once something is typed
        outcome = wt("run", "--", "true")
    assert outcome.status == 255
    (line,) = outcome.stderr.splitlines()
    assert "read-only" in line


def test_missing_program(wt):
    assert_refused(
        wt, "session", "start", "--", "no-such-program", code="unreachable", naming="no-such-program"
    )


def test_missing_directory(wt):
    assert_refused(wt, "session", "start", "--cwd", "no-such-dir", code="bad_request", naming="no-such-dir")


def test_bad_regex(wt, term):
    assert_refused(wt, "wait", "--text", "(unclosed", code="bad_request", naming="(unclosed")


def test_bad_key_name_sends_none_of_the_keys(wt, term):
    assert_refused(wt, "keys", "x", "Entr", code="bad_request", naming="Entr")
    assert term.run("echo clean").output == "clean\n"


@pytest.mark.parametrize(("cols", "rows"), [(0, 24), (80, 100_000)])
def test_bad_size(wt, term, name, cols, rows):
    naming = f"{cols}x{rows}"
    assert_refused(wt, "resize", cols, rows, code="bad_request", naming=naming)
    sized = ("--cols", cols, "--rows", rows)
    assert_refused(wt, "session", "start", "-s", name, *sized, code="bad_request", naming=naming)


@pytest.mark.own_daemon
@pytest.mark.parametrize(
    ("config", "naming"),
    [
        ("graec = 3", "graec"),
        ('grace = "long"', "grace"),
        ("grace =", "config.toml"),
        ('[sites.a]\nurl = "a.example"', "start the address with https://"),
    ],
)
def test_bad_config(wt, config, naming):
    wt.configure(config)
    assert_refused(wt, "run", "--", "true", code="bad_config", naming=naming)
    assert [each["name"] for each in wt.json("doctor", status=1)["checks"]] == ["config"]


def test_command_over_4_mb(wt, term):
    command = b"touch ran #" + b"x" * 4 * 2**20
    assert_refused(wt, "run", "-", stdin=command, code="too_large", naming="4 MB")
    assert term.run("ls").output == ""


def test_command_with_a_nul(wt, term):
    assert_refused(wt, "run", "-", stdin=b"touch ran\0", code="bad_request", naming="NUL")
    assert term.run("ls").output == ""


@pytest.mark.parametrize("obstacle", ["touch folder", "mkdir -p folder/x.snapshot.json"])
def test_unwritable_capture_path_is_refused_before_the_command_runs(wt, term, obstacle):
    term.run(obstacle)
    assert_refused(
        wt, "run", "--capture", "folder/x.raw.log", "--", "touch ran", code="bad_request", naming="folder"
    )
    assert not (wt.cwd / "ran").exists()


@pytest.mark.parametrize(
    "command", ["nonsense", "run", "run --timeout soon -- true", "wait", "wait --done --exit", "resize 80"]
)
def test_wrong_usage_exits_with_2(wt, command):
    outcome = wt(*command.split())
    assert (outcome.status, outcome.stdout) == (2, "")
    assert "Traceback" not in outcome.stderr


@pytest.mark.slow
def test_a_person_who_starts_the_mcp_server_is_told_what_it_waits_for(terminal):
    terminal("wt", "mcp").wait_for(lambda lines: "waiting for an MCP client" in "".join(lines), "its notice")
