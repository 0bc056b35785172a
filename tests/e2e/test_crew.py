"""The crew, with an awkward member of our own."""

import asyncio
import json
import os
import random
import signal
import sys
import threading

import psutil
import pytest

import ttyhelm
from tests.support.cli import finish
from tests.support.daemons import check_no_complaint, daemon_process, kill
from tests.support.processes import wait_gone
from tests.support.programs import CHECKOUT
from tests.support.refusals import refusal_code
from tests.support.waiting import PATIENCE_S, wait_until
from ttyhelm.tools.calls import call_tool
from ttyhelm.tools.catalog import all_tools
from ttyhelm.tools.context import Scope

MEMBER = CHECKOUT / "tests/crew/member.py"
HABITS = {
    "generic": [],
    "plain": ["plain"],
    "slow": ["slow"],
    "deaf-at-first": ["slow", "reports"],
    "deaf": ["deaf", "reports"],
    "modern": ["reports"],
    "hooked": ["reports", "hooks", "alternate"],
    "alternate": ["reports", "alternate"],
    "wary": ["reports", "trust"],
    "stuck": ["trust", "stuck"],
    "popping": ["pops-up"],
    "patient": ["reports"],
}
HOOK = 'hook = { args = [], turn = "turn", message = "message", reply = "reply" }\n'
ROSTER = "".join(
    f'[[crew.agents]]\nid = "{name}"\ncommand = "{sys.executable}"\nargs = {["-S", str(MEMBER), *habits]}\n'
    f'pass_env = ["X_OWN_*"]\nquiet = 0.5\n{HOOK * ("hooks" in habits)}'
    f"enter_delay = {60 if name == 'patient' else 0.05}\n"
    for name, habits in HABITS.items()
)


@pytest.fixture
def wt(wt, tmp_path):
    """With nothing on its PATH, so that no coding CLI of the machine's can be found."""
    os.environ["PATH"] = str(tmp_path / "bin")
    wt.configure(f"grace = 0.2\n{ROSTER}")
    return wt.with_env(PATH=os.environ["PATH"])


@pytest.fixture
def crew(wt):
    yield (crew := ttyhelm.Crew())
    for pane in crew.panes():
        ttyhelm.session(pane.pane).stop()
        crew.dismiss(pane.pane)


@pytest.fixture
def heard(wt):
    def heard(kind="message"):
        lines = (wt.cwd / "heard").read_text().splitlines() if (wt.cwd / "heard").exists() else []
        return [fields[kind] for fields in map(json.loads, lines) if kind in fields]

    return heard


def test_a_member_with_no_rules_gives_each_turn_its_own_reply(wt, crew, heard):
    seated = wt.json("crew", "seat", "generic")
    assert (seated["state"], seated["evidence"], seated["screen"]) == ("idle", "quiet", "Hello.\n>")
    assert wt.ok("crew", "send", seated["pane"], "again") == "got 1: again\n"
    assert crew.send("generic", "again").reply == "got 1: again"
    long = crew.send("generic", "long")
    assert (len(long.reply.splitlines()), long.reply_source, long.incomplete) == (80, "screen", False)
    assert heard() == ["again", "again", "long"]


def test_120_lines_are_submitted_once_to_a_member_that_ignores_enter_after_a_paste(crew, heard):
    message = "\n".join(f"line {number}" for number in range(120))
    assert crew.send(crew.seat("slow").pane, message).reply == "got 120: line 119"
    assert heard() == [message]


@pytest.mark.kernel
def test_a_member_that_shows_nothing_for_7_seconds_is_sent_nothing_again(crew, heard):
    assert crew.send(crew.seat("generic").pane, "silent").reply == "got 1: silent"
    assert (heard(), heard("ignored")) == (["silent"], [])


def test_a_message_that_is_never_taken_is_reported_and_withdrawn(crew, heard):
    pane = crew.seat("deaf").pane
    assert refusal_code(crew.send, pane, "hello") == "not_submitted"
    assert heard() == []
    assert "hello" not in crew.peek(pane).screen


def test_a_dialog_that_opens_after_the_paste_gets_no_enter(crew, heard):
    assert refusal_code(crew.send, crew.seat("popping").pane, "hello") == "not_submitted"
    assert heard() == heard("chose") == heard("stray") == []


def test_a_menu_that_no_rule_knows_is_not_idle_and_takes_no_message(crew, heard):
    pane = crew.seat("generic").pane
    crew.send(pane, "odd", background=True)
    wait_until(lambda: crew.peek(pane).state == "unknown", "the menu")
    assert refusal_code(crew.send, pane, "hello") == "blocked"
    assert heard("stray") == []


def test_a_trust_dialog_is_answered_by_label(wt, crew, heard):
    seated = wt.json("crew", "seat", "wary")
    assert (seated["state"], seated["options"]) == ("blocked", ["No, exit", "Yes, I trust this folder"])
    assert wt.error("crew", "send", "wary", "hello")["code"] == "blocked"
    assert refusal_code(crew.answer, "wary", "trust") == "bad_request"
    assert wt.json("crew", "answer", "wary", "yes")["state"] == "idle"
    assert (heard("chose"), heard("stray")) == (["Yes, I trust this folder"], [])


def test_enter_is_not_pressed_on_the_wrong_option_unless_an_empty_message_asks(crew, heard):
    pane = crew.seat("stuck").pane
    assert refusal_code(crew.answer, pane, "Yes") == "not_submitted"
    assert heard("chose") == []
    assert crew.send(pane, "").state == "exited"
    assert heard("chose") == ["No, exit"]


def test_a_permission_prompt_pauses_the_turn(wt, crew):
    asking = crew.send(crew.seat("modern").pane, "tool")
    assert (asking.state, asking.evidence, asking.submitted, asking.finished) == (
        "blocked",
        "escape",
        True,
        False,
    )
    assert asking.question.endswith("Run rm -rf build?")
    assert wt.json("wait", asking.id, status=124)["state"] == "blocked"
    assert wt.inside("../elsewhere").error("wait", asking.id)["code"] == "not_found"
    assert crew.answer(asking.pane, "No").reply == "you said No"
    assert wt.ok("wait", asking.id) == f"{asking.id}: done\n"


def test_a_long_reply_on_an_alternate_screen_comes_from_the_hook_or_is_marked(crew):
    hooked, bare = (crew.send(crew.seat(member).pane, "long") for member in ("hooked", "alternate"))
    assert (len(hooked.reply.splitlines()), hooked.reply_source, hooked.incomplete) == (80, "hook", False)
    assert (bare.reply.splitlines()[-1], bare.reply_source, bare.incomplete) == ("row 79", "screen", True)


def test_a_message_is_no_command_unless_asked(crew, heard):
    pane = crew.seat("modern").pane
    crew.send(pane, "\x03 !rm\x1b[201~\r-rf")
    crew.send(pane, "/help", as_command=True)
    assert heard() == ["Message: !rm\n-rf", "/help "]


def test_lines_are_one_message_for_a_member_that_takes_no_pastes(wt, crew, heard):
    assert "joined" in wt("crew", "send", crew.seat("plain").pane, "-", stdin=b"one\ntwo\n").stderr
    assert heard() == ["one two"]


def test_a_timeout_leaves_the_turn_going(wt, crew, heard):
    pane = crew.seat("modern").pane
    outcome = wt("crew", "send", pane, "gate", "--timeout", "0.1")
    assert (outcome.status, "still working: peek later" in outcome.stderr) == (124, True)
    assert refusal_code(crew.send, pane, "hello") == "busy"
    (wt.cwd / "gate").touch()
    assert wt.ok("crew", "peek", pane, "--wait") == "got 1: gate\n"
    assert heard() == ["gate"]


def test_a_background_message_gets_its_job_though_its_client_died(wt, crew, heard):
    pane = crew.seat("slow").pane
    client = wt.spawn("crew", "send", pane, "deploy", "--background")
    wait_until(lambda: "deploy" in crew.peek(pane).screen, "the draft")
    client.kill()
    (listed,) = wait_until(lambda: wt.json("job", "list")["jobs"], "its job")
    assert (crew.job_output(listed["job"], wait=PATIENCE_S).output, heard()) == (
        "got 1: deploy\n",
        ["deploy"],
    )


def test_a_wait_that_begins_while_a_message_is_typed_follows_its_turn(wt, crew):
    pane = crew.seat("deaf-at-first").pane
    wt.spawn("crew", "send", pane, "quit")
    wait_until(lambda: "quit" in crew.peek(pane).screen, "the draft")
    assert crew.peek(pane, wait=PATIENCE_S).failed


def test_killing_a_job_cancels_the_turn_and_keeps_the_pane(wt, crew, heard):
    pane = crew.seat("hooked").pane
    first = crew.send(pane, "first", background=True).job
    assert crew.job_output(first, wait=PATIENCE_S).output == "got 1: first\n"
    job = wt.ok("crew", "send", pane, "hang", "--background").strip()
    assert wt.inside("../elsewhere").error("job", "kill", job)["code"] == "not_found"
    assert wt.inside("../elsewhere").error("crew", "peek", pane)["code"] == "not_found"
    assert (crew.kill_job(job).state, heard("cancelled")) == ("killed", ["hang"])
    assert crew.send(pane, "next").reply == "got 1: next"
    assert [crew.job_output(each).output for each in (first, job)] == ["got 1: first\n", ""]


def test_a_turn_that_the_member_reports_as_an_error_has_failed(wt, crew):
    pane = crew.seat("hooked").pane
    sent = wt("crew", "send", pane, "fail")
    assert (sent.status, sent.stdout) == (1, "API Error: 529\n")
    assert "failed: the member reported an error: overloaded" in sent.stderr
    assert wt.json("crew", "peek", pane, "--wait", status=1)["failed"]
    peek = next(tool for tool in all_tools() if tool.name == "crew_peek")
    assert asyncio.run(call_tool(peek, Scope("mcp", wt.cwd), {"pane": pane}))["failed"]
    assert wt.json("crew", "broadcast", "fail", status=1)["results"][0]["failed"]
    job = crew.send(pane, "fail", background=True).job
    assert wt.json("job", "output", job, "--wait", status=1)["state"] == "failed"
    assert not crew.send(pane, "next").failed
    told_to_quit = crew.send(pane, "/quit", as_command=True)
    assert (told_to_quit.state, told_to_quit.failed) == ("exited", False)


@pytest.mark.parametrize("end", ["exit", "kill", "dismiss", "stop"])
def test_a_turn_whose_member_ends_has_failed(wt, crew, heard, end):
    pane = crew.seat("modern").pane
    job = crew.send(pane, "quit" if end == "exit" else "hang", background=True).job
    if end == "kill":
        os.kill(heard("pid")[0], signal.SIGKILL)
    elif end == "dismiss":
        crew.dismiss(pane)
    elif end == "stop":
        ttyhelm.session(pane).stop()
    read = wt.json("job", "output", job, "--wait", status=1)
    assert (read["state"], read["failed"]) == ("failed", True)
    assert read["reason"].startswith("the member ended during the turn")


@pytest.mark.own_daemon
def test_a_turn_and_its_job_outlive_the_daemon(wt, crew, heard):
    job = crew.send(crew.seat("hooked").pane, "gate", background=True).job
    wt.ok("daemon", "restart")
    assert (crew.peek("hooked").state, crew.peek("hooked").evidence) == ("working", "escape")
    (wt.cwd / "gate").touch()
    assert crew.job_output(job, wait=PATIENCE_S).output == "got 1: gate\n"
    assert heard() == ["gate"]


@pytest.mark.own_daemon
def test_turns_keep_their_states_once_pane_and_daemon_are_gone(wt, crew):
    pane = crew.seat("hooked").pane
    good = crew.send(pane, "fine", background=True)
    assert wt.json("wait", good.job)["state"] == "done"
    bad = crew.send(pane, "fail")
    crew.dismiss(pane)
    wt.ok("daemon", "restart")
    read = wt.json("job", "output", good.job)
    assert (read["state"], read["output"], read["incomplete"]) == ("done", "", True)
    assert wt.json("wait", bad.id, status=1)["state"] == "failed"
    assert wt.files_holding("got 1") == wt.files_holding("overloaded") == []


@pytest.mark.own_daemon
@pytest.mark.parametrize("member", ["patient", pytest.param("deaf", marks=pytest.mark.slow)])
def test_a_draft_that_a_killed_daemon_left_is_withdrawn(wt, crew, heard, member):
    pane, daemon = crew.seat(member).pane, daemon_process()
    client = wt.spawn("crew", "send", pane, "deploy")
    wait_until(lambda: heard("ignored") if member == "deaf" else "deploy" in crew.peek(pane).screen, "typing")
    kill(daemon)
    outcome = finish(client)
    assert (outcome.status, "did not take the message: the daemon died" in outcome.stderr) == (255, True)
    seen = wt.json("crew", "peek", pane, "--wait", status=1)
    assert (seen["submitted"], seen["turn_state"], seen["screen"]) == (False, "withdrawn", "Hello.\n>")
    assert heard() == []


@pytest.mark.slow
@pytest.mark.own_daemon
def test_a_paste_that_a_killed_daemon_cut_off_does_not_swallow_the_next_message(wt, crew, heard):
    pane, daemon = crew.seat("modern").pane, daemon_process()
    (member := psutil.Process(heard("pid")[0])).suspend()
    client = wt.spawn("crew", "send", pane, "padding\n" * 15_000)
    wait_until(lambda: crew.peek(pane).turn_state == "submitting", "the paste")
    kill(daemon)
    member.resume()
    assert "not_submitted" in finish(client).stderr
    assert (crew.send(pane, "next").reply, heard()) == ("got 1: next", ["next"])


@pytest.mark.own_daemon
def test_a_message_that_was_taken_unseen_before_the_kill_is_submitted_once(wt, crew, heard):
    pane, daemon = crew.seat("modern").pane, daemon_process()
    client = wt.spawn("crew", "send", pane, "unseen", "--background")
    wait_until(heard, "the member to have the message")
    kill(daemon)
    (wt.cwd / "gate").touch()
    job = finish(client).stdout.strip()
    assert (crew.job_output(job, wait=PATIENCE_S).output, heard()) == ("got 1: unseen\n", ["unseen"])


@pytest.mark.slow
@pytest.mark.own_daemon
def test_a_turn_ends_although_its_last_report_went_with_a_killed_daemon(wt, crew):
    pane, daemon = crew.seat("modern").pane, daemon_process()
    crew.send(pane, "unreported", background=True)
    wait_until(lambda: "got 1" in crew.peek(pane).screen, "the reply")
    kill(daemon)
    ended = crew.peek(pane, wait=60)
    assert (ended.finished, ended.reply, ended.incomplete) == (True, "got 1: unreported", True)
    assert crew.send(pane, "next").reply == "got 1: next"


@pytest.mark.slow
@pytest.mark.own_daemon
@pytest.mark.parametrize("member", ["generic", "hooked", "deaf-at-first"])
def test_a_send_tells_the_truth_whenever_the_daemon_is_killed(wt, crew, heard, member):
    pane, dice = crew.seat(member).pane, random.Random(member)
    for number in range(12):
        message, daemon = "padding\n" * dice.choice([0, 0, 40_000]) + f"task {number}", daemon_process()
        killer = threading.Timer(dice.uniform(0, 0.8), kill, [daemon])
        killer.start()
        try:
            result = crew.send(pane, message, background=number % 2 == 1)
        except ttyhelm.Error as error:
            result = None
            assert error.code == "not_submitted"
        killer.join()
        last = crew.peek(pane, wait=PATIENCE_S)
        assert heard().count(message) == last.submitted == bool(result)
        assert last.reply.endswith(f"task {number}") if result else last.screen.endswith(">")
    check_no_complaint()


@pytest.mark.own_daemon
@pytest.mark.parametrize("is_killed", [False, True])
def test_a_message_that_a_person_enters_first_is_submitted(wt, crew, heard, terminal, is_killed):
    pane, daemon = crew.seat("patient").pane, daemon_process()
    person = terminal(str(wt.executable), "attach", "-s", pane)
    person.wait_line("Hello.")
    client = wt.spawn("crew", "send", pane, "unseen")
    person.wait_line("> unseen")
    person.type("\r")
    if is_killed:
        wait_until(heard, "the member to have the message")
        kill(daemon)
    (wt.cwd / "gate").touch()
    outcome = finish(client)
    assert (outcome.status, outcome.stdout, heard()) == (0, "got 1: unseen\n", ["unseen"])


def test_a_persons_own_line_in_place_of_a_message_does_not_submit_it(wt, crew, heard, terminal):
    pane = crew.seat("patient").pane
    person = terminal(str(wt.executable), "attach", "-s", pane)
    person.wait_line("Hello.")
    client = wt.spawn("crew", "send", pane, "deploy")
    person.wait_line("> deploy")
    person.type("\x15mine\r")
    assert ("not_submitted" in finish(client).stderr, heard()) == (True, ["mine"])


def test_a_human_keeps_the_keyboard_and_their_draft(wt, crew, heard, terminal):
    pane = crew.seat("modern").pane
    person = terminal(str(wt.executable), "attach", "-s", pane)
    person.wait_line("Hello.")
    person.type("mine")
    wait_until(lambda: "> mine" in crew.peek(pane).screen, "the human's draft")
    assert refusal_code(crew.send, pane, "hello") == "held_by_human"
    assert wt.as_person("hand-back", "-s", pane).status == 0
    assert refusal_code(crew.send, pane, "hello") == "held_by_human"
    assert heard() == []


def test_broadcast_has_a_result_for_each_live_pane(wt, crew):
    for member in ("modern", "wary", "hooked"):
        crew.seat(member)
    assert crew.send("hooked", "quit").state == "exited"
    taken, blocked = wt.json("crew", "broadcast", "hello", status=1)["results"]
    assert (taken["member"], taken["submitted"], taken["reply"]) == ("modern", True, "got 1: hello")
    assert (blocked["submitted"], blocked["error"]["code"]) == (False, "blocked")


def test_credentials_stay_behind_and_dismissal_leaves_nothing(wt, crew):
    secrets = {"X_API_KEY": "a", "X_OWN_TOKEN": "b", "X_DB": "postgres://me:pw@db", "X_AUTHOR": "c"}
    pane = crew.seat("hooked", env=os.environ | secrets).pane
    assert crew.send(pane, "env").reply == "X_AUTHOR X_OWN_TOKEN"
    child = psutil.Process(int(crew.send(pane, "child").reply))
    assert wt.json("crew", "dismiss", pane)["state"] == "exited"
    wait_gone(child)
    assert crew.panes() == []
    wait_until(lambda: not wt.files_holding("X_AUTHOR X_OWN_TOKEN"), "the replies to be deleted")


def test_settings_shape_the_roster_and_the_panes(wt, crew):
    off = '[[crew.agents]]\nid = "aider"\nenabled = false\n'
    wt.configure(f"[crew]\ncols = 60\nrows = 12\nmax_panes = 1\n{off}{ROSTER}")
    members = {each["member"]: each["reason"] for each in wt.json("crew", "list")["members"]}
    assert (members["codex"], members["modern"]) == ("codex is not on the host PATH", None)
    assert "aider" not in members
    assert refusal_code(crew.seat, "codex") == refusal_code(crew.seat, "aider") == "not_found"
    seen = ttyhelm.session(crew.seat("modern").pane).snapshot()
    assert (seen.cols, seen.rows, refusal_code(crew.seat, "modern")) == (60, 12, "too_large")


@pytest.mark.own_daemon
@pytest.mark.parametrize("pane", ["modern", "modern-1"])
def test_an_approved_answer_is_not_given_to_the_next_dialog(wt, crew, terminal, pane):
    answer, lead = next(tool for tool in all_tools() if tool.name == "crew_answer"), Scope("mcp", wt.cwd)

    def refused():
        return asyncio.run(call_tool(answer, lead, {"pane": pane, "option": "Yes, always"}))["error"]

    crew.send(crew.seat("modern").pane, "tool")
    approval = refused()["id"]
    question, option = (each["value"] for each in wt.json("approvals")["approvals"][0]["details"])
    assert question == crew.peek(pane).question and option.startswith("Yes, always")
    assert terminal(str(wt.executable), "approve", approval).wait_exit() == 0
    crew.answer(pane, "No")
    assert crew.send(pane, "tool").state == "blocked"
    assert refused()["code"] == "needs_approval"


def test_a_finished_turn_is_announced_to_its_own_caller(wt, crew):
    tools, lead, other = {tool.name: tool for tool in all_tools()}, Scope("mcp", wt.cwd), Scope("mcp", wt.cwd)

    def use(scope, tool, **arguments):
        return asyncio.run(call_tool(tools[tool], scope, arguments))

    pane = use(lead, "crew_seat", agent="modern")["pane"]
    job = use(lead, "crew_send", pane=pane, message="gate", run_in_background=True)["job"]
    hint = use(lead, "crew_send", pane=pane, message="too soon")["error"]["hint"]
    assert hint == "wait for it with crew_peek(wait=true)"
    assert use(lead, "job_wait", ids=[pane, job], timeout=0.1)["state"] == "running"
    (wt.cwd / "gate").touch()
    replied = use(other, "job_wait", ids=[pane])
    assert replied["reply"] == "got 1: gate" and "screen" not in replied
    assert "finished_jobs" not in use(other, "crew_peek", pane=pane, wait=True)
    assert use(other, "job_output", job=job)["error"]["code"] == "not_found"
    assert [each["job"] for each in use(lead, "crew_list")["finished_jobs"]] == [job]
    assert use(lead, "job_output", job=job)["output"] == "got 1: gate\n"


def test_settings_shape_the_tools(wt):
    def crew_tools(settings):
        wt.configure(f"[crew]\n{settings}")
        return {tool.name: tool.input_schema["properties"] for tool in all_tools() if "crew" in tool.name}

    assert crew_tools("tools = false") == {}
    with_it, without_it = (set(crew_tools(each)["crew_send"]) for each in ("", "background = false"))
    assert with_it ^ without_it == {"run_in_background"}
