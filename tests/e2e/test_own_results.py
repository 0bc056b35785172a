"""A result is that of the caller's own command, and a wait is satisfied only by news."""

import json
from dataclasses import replace

import psutil
import pytest

import ttyhelm
from tests.support.cli import finish
from tests.support.runs import leave_at, leave_running
from tests.support.screens import wait_line
from tests.support.waiting import PATIENCE_S, wait_until
from ttyhelm.tools.catalog import all_tools
from ttyhelm.tools.context import Context, Scope

TOOLS = {each.name: each for each in all_tools()}


@pytest.fixture
def model(wt, term):
    """Each call gives the tools of another model, on the session that they all share."""

    def model():
        scope = Scope("test", wt.cwd)
        return lambda tool, **arguments: TOOLS[tool].run(Context(scope), arguments | {"session": term.name})

    return model


def leave_failing(term, gate):
    leave_at(gate, term, "(exit 5)")
    gate.open()
    wait_until(lambda: term.log()[-1].state == "done", "the run")


def test_a_background_job_that_prints_breaks_no_marker(term):
    term.run("(while :; do echo noise; done &)")
    for _ in range(150):
        result = term.run("echo X")
        assert "X" in result.output.replace("noise", "").split() and not result.incomplete


def test_a_run_whose_start_was_not_seen_is_flagged(term):
    term.run("__wt_start() { __wx=; }")
    result = term.run("echo ran; (exit 3)")
    assert (result.exit_code, result.incomplete) == (3, True) and "ran\n" in result.output


@pytest.mark.own_daemon
def test_a_client_never_follows_a_run_of_the_next_session_of_that_name(wt, ttyd):
    url = ttyd().url
    ttyhelm.start(url, policy="open")
    slow = wt.spawn("run", "--", "seq 200000; sleep 600")
    assert slow.stdout.readline() == b"1\n"
    psutil.Process(slow.pid).suspend()
    wt.ok("daemon", "restart")
    assert ttyhelm.start(url, policy="open").run("true").exit_code == 0
    psutil.Process(slow.pid).resume()
    outcome = finish(slow)
    assert outcome.status == 255 and "session_ended" in outcome.stderr


def test_a_run_that_was_left_keeps_its_status_however_many_follow(wt, term, gate):
    leave_failing(term, gate)
    for _ in range(40):
        term.run("true")
    outcome = wt("wait", "--done")
    assert outcome.status == 5 and "this is run 1" in outcome.stderr
    assert wt("wait", "--done").status == 0


def test_each_caller_has_its_own_read_position(wt, term, gate, model):
    leave_running(term, f"echo early; {gate}; echo late; (exit 5)", showing="early")
    first, second = model(), model()
    assert first("terminal_wait", timeout=0.1).output == "early\n"
    gate.open()
    assert first("terminal_wait").output == "late\n"
    assert second("terminal_wait").output == "early\nlate\n"
    looked = wt.as_person("wait", "--done")
    assert looked.stdout == "early\nlate\n" and "started by python" in looked.stderr
    term.run("true")
    assert term.wait_done().exit_code == 5


def test_a_line_that_was_only_typed_gets_no_status_from_an_earlier_run(wt, term, model):
    tools = model()
    tools("terminal_run", command="true")
    tools("terminal_send", text="false", enter=True)
    waited = tools("terminal_wait")
    assert (waited.state, waited.exit_code) == ("no_command", None)
    assert wt.error("wait", "--done")["code"] == "not_found"


@pytest.mark.parametrize("face", ["cli", "tools"])
def test_text_matches_once_and_a_wait_ends_with_its_command(wt, term, gate, model, face):
    tools = model()

    def wait_for(text, timeout=PATIENCE_S):
        if face == "tools":
            ran = tools("terminal_wait", text=text, timeout=timeout)
            return ran.line, ran.exit_code
        reply = json.loads(wt("wait", "--text", text, "--timeout", timeout, "--json").stdout)
        return reply["line"], reply["exit_code"]

    term.run_background(f"echo listening on 80; {gate}; echo crashed; exit 3")
    assert wait_for("listening") == ("listening on 80", None)
    assert wait_for("listening", timeout=0.1) == (None, None)
    gate.open()
    assert wait_for("listening", timeout=900) == (None, 3)


def test_successive_waits_take_successive_lines(wt, term):
    term.run_background("printf 'built %s\\n' 1 2; printf 'Name: '; sleep 600")
    wait_line(term, "Name:")
    assert [wt.ok("wait", "--text", "built") for _ in range(2)] == ["built 1\n", "built 2\n"]
    assert term.wait_text("Name").matched
    assert not term.wait_text("Name|built", timeout=0.1).matched


def test_what_a_run_has_given_is_no_match_for_that_caller(term, model):
    assert term.run("echo passed; read", until_input=True).output == "passed\n"
    assert not term.wait_text("passed", timeout=0.1).matched
    assert model()("terminal_wait", text="passed").matched


def test_a_secret_never_goes_to_the_shell_behind_a_short_command(wt, any_term):
    any_term.run("true")
    any_term.run("sleep 0.5", timeout=0.01)
    with pytest.raises(ttyhelm.Error, match="nothing is asking"):
        any_term.send("hunter2-unasked", secret=True, enter=True)
    any_term.wait_done()
    assert wt.files_holding("hunter2-unasked") == []


@pytest.mark.parametrize("asking", ["read -sp '[sudo] password for ada: '", "read -p 'API token: '"])
def test_what_is_sent_to_a_password_prompt_is_never_journalled(wt, any_term, asking):
    hint = wt("run", "--until-input", "--", f"{asking} word; echo ${{#word}}").stderr
    assert "--secret" in hint and "ask-human" in hint
    wt.ok("send", "--enter", "hunter2-plain")
    assert any_term.wait_done().output.endswith("13\n")
    assert wt.files_holding("hunter2-plain") == []


def test_nothing_stored_confirms_a_guess_at_piped_data(wt, term):
    piped = replace(wt, executable=wt.executable.with_name("wsh"))
    assert piped.ok("-s", term.name, "--", "cat", stdin=b"1234") == "1234"
    events = [
        json.loads(line)
        for path in wt.wt_home.glob(f"state/sessions/{term.name}.*/events.jsonl")
        for line in path.read_text().splitlines()
    ]
    withheld = [each for each in events if each["event"] == "withheld"]
    assert len(withheld) == 2 and not any("sha256" in each for each in withheld)


def test_a_name_that_is_started_again_keeps_its_past(wt, start):
    for words in ["one", "two"], ["three"]:
        term = start()
        for word in words:
            term.run(f"printf 'said-%s\\n' {word}")
        term.stop()
    assert [entry.run for entry in term.log()] == [1, 2, 3]
    assert [wt.ok("output", run) for run in (1, 2, 3)] == ["said-one\n", "said-two\n", "said-three\n"]
    for form in "cast", "html":
        exported = wt.ok("export", "--format", form, "-o", "-")
        assert exported.index("said-one") < exported.index("said-three")


def test_a_wait_for_several_returns_with_the_first_that_ends_or_asks(wt, start, gate, name):
    slow, quick = start(), start(name=name)
    jobs = [slow.run_background(f"{gate}; read -p 'Sure? '").job, quick.run_background("exit 4").job]
    assert wt.json("wait", *jobs, status=4)["id"] == jobs[1]
    assert wt.json("wait", jobs[0], "--timeout", 0.1, status=124)["state"] == "running"
    gate.open()
    assert wt.json("wait", slow.log()[0].id, status=124)["state"] == "waiting_input"
    wt.ok("job", "kill", jobs[0])
    assert wt.json("wait", 1, status=1)["state"] == "killed"
    assert [entry.state for entry in slow.log()] == ["killed"]
    assert wt.error("wait", "nonsense")["code"] == "not_found"
