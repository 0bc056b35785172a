import json
import os
import sys
from dataclasses import replace

import psutil
import pytest

import ttyhelm
from tests.support.cli import PROMPT, finish
from tests.support.daemons import killing_the_daemon
from tests.support.programs import SCRIPTS, SHELLS
from tests.support.runs import leave_running
from tests.support.sampling import sample, slow
from tests.support.screens import wait_prompt
from tests.support.waiting import wait_until
from ttyhelm.api.approvals import Deny
from ttyhelm.api.errors import NeedsApproval
from ttyhelm.api.requests import ListSessions, RunCommand
from ttyhelm.client.link import Client

pytestmark = pytest.mark.default_policy

REMOVE = "rm -rf doomed && echo removed | tee -a count"


@pytest.fixture
def doomed(wt):
    return wt.inside("doomed").cwd


@pytest.fixture
def guarded(ttyd):
    """Nobody chose its policy: it is a remote's default."""
    return ttyhelm.start(ttyd().url)


@pytest.fixture
def person(terminal):
    def types(*words):
        shell = terminal("wt", *words)
        return shell.wait_exit(), "\n".join(shell.lines())

    return types


def held(wt, *words):
    error = wt.error(*words)
    assert error["code"] == "needs_approval", error
    return error["id"]


@pytest.mark.own_daemon
def test_hold_approve_run_once(wt, guarded, doomed, person):
    assert guarded.run("ls").output == "doomed\n"
    approval = held(wt, "run", "--", REMOVE)
    assert held(wt, "run", "--", REMOVE) == approval
    (listed,) = wt.json("approvals")["approvals"]
    assert (listed["text"], listed["caller"]) == (REMOVE, "cli") and "deletion" in listed["reason"]
    assert wt.error("approve", approval)["code"] == "denied"
    assert doomed.exists()

    assert person("approve", approval)[0] == 0
    wait_until(lambda: not doomed.exists(), "the approved command")
    collected = wt("run", "--", REMOVE)
    assert (collected.status, collected.stdout) == (0, "removed\n") and "that one run" in collected.stderr
    assert (wt.cwd / "count").read_text() == "removed\n"
    assert held(wt, "run", "--", REMOVE) != approval
    assert person("approve", approval)[0] == 255

    (events,) = wt.wt_home.rglob("events.jsonl")
    judged = [each for each in map(json.loads, events.read_text().splitlines()) if each["event"] == "judged"]
    assert [each["outcome"] for each in judged] == ["held", "approved", "held"]


def test_both_sides_learn_that_a_request_already_ran(wt, guarded, doomed, person):
    approval = held(wt, "run", "--", REMOVE)
    person("approve", approval)
    guarded.wait_done()
    guarded.run("true")
    ran_once = f"may have run already, under approval {approval}"
    assert ran_once in wt.error("run", "--", REMOVE)["message"]
    assert ran_once in wt.json("approvals")["approvals"][0]["reason"]


def test_an_approved_run_is_not_forgotten_with_its_session(wt, start, doomed):
    session = start(policy="guarded")
    approval = held(wt, "run", "--", REMOVE)
    assert wt.as_person("approve", approval).status == 0
    wait_until((wt.cwd / "count").exists, "the approved command")
    wait_prompt(session)
    session.stop()
    assert wt("wait", approval).status == 0
    start(policy="guarded")
    assert f"may have run already, under approval {approval}" in wt.error("run", "--", REMOVE)["message"]


def test_an_approval_that_finds_the_shell_busy_stands_until_it_is_denied(wt, start, doomed, gate):
    session = start(policy="guarded")
    first, second = held(wt, "run", "--", f"{gate}; rm -rf nothing"), held(wt, "run", "--", REMOVE)
    approved = wt.as_person("approve", first, second)
    assert "stays approved" in approved.stderr and f"wt deny {second}" in approved.stderr
    assert wt.as_person("deny", first).status == 255
    assert wt.as_person("deny", second).status == 0
    gate.open()
    session.wait_done()
    assert wt.error("run", "--", REMOVE)["code"] == "denied" and doomed.exists()


def test_a_retry_while_the_approved_command_starts_gets_that_run(wt, start, terminal):
    shell = psutil.Process(start(policy="guarded").status().pid)
    approval = held(wt, "run", "--", REMOVE)
    shell.suspend()
    terminal("wt", "approve", approval)
    wait_until(lambda: not wt.json("approvals")["approvals"], "the approval")
    with Client(caller="cli").exchange(RunCommand(command=REMOVE)) as retry:
        wt.ok("status")  # by its answer, the daemon has seen the retry
        shell.resume()
        assert retry.finish()["exit_code"] == 0
    assert (wt.cwd / "count").read_text() == "removed\n"


def test_an_approved_command_does_not_follow_the_queue_to_another_directory(wt, guarded, gate, terminal):
    kept = wt.inside("other/doomed").cwd
    guarded.run("true")
    approval = held(wt, "run", "--", REMOVE)
    mover = wt.spawn("run", "--", f"{gate}; cd other")
    gate.wait_reached()
    approver = terminal("wt", "approve", approval)
    wait_until(lambda: not wt.json("approvals")["approvals"], "the approval")
    gate.open()
    assert (finish(mover).status, approver.wait_exit()) == (0, 255)
    assert kept.exists()


def test_an_approved_command_that_changes_directory_is_collected(wt, guarded, person):
    wt.inside("other")
    person("approve", held(wt, "run", "--", f"cd other; {REMOVE}"))
    wait_until(lambda: guarded.log()[-1].state == "done", "the run")
    assert wt.ok("run", "--", f"cd other; {REMOVE}") == "removed\n"


@pytest.mark.own_daemon
@pytest.mark.parametrize("verb", [["run", "--"], ["run", "--background", "--"], ["send", "--enter"]])
def test_an_approval_is_remembered_past_a_restart(wt, start, person, verb):
    (term := start(policy="guarded")).run("true")
    person("approve", held(wt, *verb, REMOVE))
    wait_until((wt.cwd / "count").exists, "the command")
    wait_prompt(term)
    wt.ok("daemon", "restart")
    assert "that one run" in wt(*verb, REMOVE).stderr
    assert (wt.cwd / "count").read_text() == "removed\n"
    assert "may have run already" in wt.error(*verb, REMOVE)["message"]


def test_a_result_that_was_told_does_not_answer_a_new_request(wt, guarded, person):
    person("approve", held(wt, "run", "--", REMOVE))
    guarded.wait_done()
    held(wt, "run", "--", REMOVE)


@pytest.mark.own_daemon
@pytest.mark.parametrize(
    ("start_of_line", "rest"), [("rm -rf nothing ", "&& echo x >>count"), ("", f"{REMOVE}; cat")]
)
def test_approved_typing_that_is_sent_again_is_not_typed_again(wt, guarded, person, start_of_line, rest):
    guarded.run("true")
    wait_prompt(guarded)
    if start_of_line:
        guarded.send(start_of_line)
    person("approve", approval := held(wt, "send", "--enter", rest))
    assert wt.json("wait", approval)["state"] == "done"
    wait_until((wt.cwd / "count").exists, "the command")
    again = wt("send", "--enter", rest)
    assert again.status == 0 and "that one run" in again.stderr
    (events,) = wt.wt_home.rglob("events.jsonl")
    assert events.read_text().count('"event":"input"') == 1 + bool(start_of_line)


@pytest.mark.own_daemon
def test_wsh_goes_ahead_once_in_its_next_session(wt, ttyd, doomed, person):
    wsh, url, other = replace(wt, executable=SCRIPTS / "wsh"), ttyd().url, ttyd().url
    assert "needs_approval" in wsh(url, "--", REMOVE).stderr
    (listed,) = wt.json("approvals")["approvals"]
    assert person("approve", listed["id"])[0] == 0
    assert "needs_approval" in wsh(other, "--", REMOVE).stderr and doomed.exists()
    assert wsh.ok(url, "--", REMOVE) == "removed\n"
    assert "needs_approval" in wsh(url, "--", REMOVE).stderr


def test_a_caller_that_dies_collecting_can_come_again(wt, guarded, gate, person, caplog):
    caplog.set_level("INFO", "ttyhelm")
    command = f"{REMOVE}; {gate}"
    person("approve", held(wt, "run", "--", command))
    collector = wt.spawn("run", "--", command)
    assert collector.stdout.readline() == b"removed\n"
    collector.kill()
    collector.wait()
    gate.open()
    assert guarded.run(command).output == (wt.cwd / "count").read_text() == "removed\n"
    assert "that one run" in caplog.text


def test_an_interaction_is_approved_once(wt, guarded, person):
    request = "interact", "--port", 0, "--", f"{REMOVE}; cat"
    person("approve", held(wt, *request))
    assert wt.ok(*request).startswith("http")


def test_a_denial_and_its_note_go_back(wt, guarded, doomed, person):
    person("deny", held(wt, "run", "--", REMOVE), "--note", "back it up first")
    error = wt.error("run", "--", REMOVE)
    assert error["code"] == "denied" and "back it up first" in error["message"]
    assert doomed.exists()


def test_an_approval_is_bound_to_its_shell(wt, guarded, doomed, person):
    approval = held(wt, "run", "--", REMOVE)
    leave_running(guarded, "sh")
    guarded.run("true", adopt_shell=True)
    status, said = person("approve", approval)
    assert status == 255 and "shell_changed" in said
    assert held(wt, "run", "--", REMOVE) != approval
    assert doomed.exists()


def test_an_approval_is_bound_to_its_directory(wt, guarded, person):
    other = wt.inside("other/doomed").cwd
    approval = held(wt, "run", "--", REMOVE)
    guarded.run("cd other")
    assert person("approve", approval)[0] == 255
    assert other.exists()


@pytest.mark.own_daemon
def test_an_approval_expires(wt, guarded, doomed, person):
    wt.configure("approval_expiry = 0.5")
    approval = held(wt, "run", "--", REMOVE)
    wait_until(lambda: not wt.json("approvals")["approvals"], "it to expire")
    assert person("approve", approval)[0] == 255
    assert doomed.exists()


def test_a_human_is_not_held(guarded, doomed, person):
    assert person("run", "--", REMOVE) == (0, "removed")


@pytest.mark.parametrize("has_run", [False, True])
def test_typing_is_no_way_round(wt, guarded, doomed, has_run):
    guarded.run("true") if has_run else guarded.wait_text("ready> ")
    held(wt, "send", "--enter", REMOVE)
    for part in "r", "m -r", "f doomedx":
        guarded.send(part)
    guarded.keys("Backspace")
    for enter in "Enter", "C-j", "C-o":
        held(wt, "keys", enter)
    guarded.interrupt()
    held(wt, "keys", "Up", "Enter")
    held(wt, "send", "--enter", "rm !*")
    held(wt, "send", f"true\n{REMOVE}\n")
    assert wt.error("send", "--secret", "--enter", stdin=REMOVE.encode())["code"] == "bad_request"
    for _ in range(2):
        guarded.send("echo harm''less", enter=True)
        assert guarded.wait_text("harmless").matched
    assert doomed.exists()


def test_a_secret_needs_no_approval_only_where_a_password_is_asked_for(wt, guarded, doomed, person):
    def start(command):
        assert person("run", "--until-input", "--", command)[0] == 124
        assert guarded.wait_text("Password: |>>> ").matched

    start("read -rs -p 'Password: ' word; echo ${#word}")
    wt.ok("send", "--secret", "--enter", stdin=b"sesame")
    assert guarded.wait_done().output.split()[-1] == "6"
    start(f"{sys.executable} -q")
    code = b"import shutil; shutil.rmtree('doomed')"
    assert wt.error("send", "--secret", "--enter", stdin=code)["code"] == "needs_approval"
    assert doomed.exists() and not wt.files_holding("shutil.rmtree('doomed')")


@pytest.mark.own_daemon
def test_other_ways_to_run_are_judged_too(wt, guarded, doomed):
    held(wt, "run", "--background", "--", REMOVE)
    held(wt, "interact", "--port", 0, "--", REMOVE)
    held(wt, "session", "start", "-s", "x", "--policy", "guarded", "--", "rm", "-rf", "doomed")
    assert doomed.exists()


@pytest.mark.own_daemon
def test_typing_into_a_program_asks_once_for_it(wt, guarded, person):
    (wt.wt_home / "policy.toml").write_text(
        '[[rules]]\nprogram = "python3"\ndecision = "allow"\nreason = "x"'
    )
    guarded.run("python3 -q", until_input=True)
    person("approve", held(wt, "send", "--enter", "6 * 7"))
    for line, answer in ("6 * 7", "42"), ("exit()", "ready> "):
        guarded.send(line, enter=True)
        assert guarded.wait_text(answer).matched
    guarded.run("python3 -q", until_input=True)
    held(wt, "send", "--enter", "6 * 7")


def test_read_only_holds_uploads_and_lets_downloads_through(wt):
    (wt.cwd / "a").write_text("text")
    ttyhelm.start(policy="read-only")
    assert held(wt, "upload", "a", "b") != held(wt, "upload", "--force", "a", "b")
    assert (
        wt.json("approvals")["approvals"][1]["text"] == f"wt upload --force {wt.cwd}/a {wt.cwd}/b  # 4 bytes"
    )
    wt.ok("download", "a", "c")
    held(wt, "download", "-r", "~", "d")
    assert sorted(path.name for path in wt.cwd.iterdir()) == ["a", "c"]


def test_what_runs_inside_an_agents_session_is_that_agent(wt, guarded, doomed, name):
    approval = held(wt, "run", "--", REMOVE)
    inside = ttyhelm.start(name=name, policy="relaxed")
    ttyhelm.start(name="lax", policy="open")
    for attempt, code in [
        (f"wt approve {approval}", "denied"),
        (f"(setsid script -qec 'wt approve {approval}' /dev/null | cat)", "denied"),
        ("wt ui --no-open --port 0", "denied"),
        ("wt hand-back", "denied"),
        ("wt session start -s own --policy open", "denied"),
        (f"wt run -s lax -- '{REMOVE}'", "needs_approval"),
    ]:
        assert f"wt: {code}:" in inside.run(attempt).output
    assert doomed.exists()


@pytest.mark.own_daemon
def test_a_broken_file_stops_what_it_governs(wt, term):
    (wt.wt_home / "policy.toml").write_text("[[rules]]\ndecision = 'alow'\nreason = 'x'\n")
    error = wt.error("run", "--", "touch ran")
    assert error["code"] == "bad_config" and "line 2" in error["message"]
    assert not (wt.cwd / "ran").exists()


@pytest.mark.own_daemon
def test_a_sites_policy_and_rules(wt, ttyd):
    wt.configure(f'[sites.prod]\nurl = "{ttyd().url}"\npolicy = "read-only"')
    (wt.wt_home / "policy.toml").write_text(
        '[[rules]]\nsite = "prod"\nprogram = "cat"\ndecision = "deny"\nreason = "customer data"'
    )
    ttyhelm.start("prod")
    held(wt, "run", "--", "touch x")
    assert "customer data" in wt.error("run", "--", "cat x")["message"]


def test_policy_check_explains(wt):
    assert wt.json("policy", "check", "--", "ls")["effect"] == "read"
    assert wt.json("policy", "check", "--", "touch x", status=1)["effect"] == "change"
    assert wt.json("policy", "check", "--cwd", "/tmp", "--", "touch x")["effect"] == "scratch"
    verdict = wt.json("policy", "check", "--policy", "workspace", "--", "ls; rm -rf /", status=1)
    assert (verdict["decision"], verdict["part"]) == ("deny", "rm -rf /")
    assert wt.error("policy", "check", "--policy", "nope", "--", "ls")["code"] == "bad_request"


@pytest.mark.own_daemon
def test_a_change_waits_and_only_the_first_hint_names_relaxed(wt, guarded):
    first, second = (wt.error("run", "--", f"touch /nowhere/{name}") for name in "ab")
    assert first["code"] == second["code"] == "needs_approval"
    assert 'policy = "relaxed"' in first["hint"] and "relaxed" not in second["hint"]


@pytest.mark.own_daemon
def test_paths_are_resolved_from_the_real_directory(wt, guarded, doomed):
    (wt.cwd / "link").symlink_to(doomed)
    (wt.cwd / "out").symlink_to("/usr/share")
    (wt.wt_home / "policy.toml").write_text(
        f'[[rules]]\npath = "{doomed}/*"\ndecision = "deny"\nreason = "x"'
    )
    guarded.run("cd link")
    assert wt.error("send", "--enter", "cat a")["code"] == wt.error("run", "--", "cat a")["code"] == "denied"
    guarded.run(f"cd {wt.cwd}/out")
    assert (
        wt.json("policy", "check", "-s", guarded.name, "--", "touch nowhere/a", status=1)["effect"]
        == "change"
    )
    (wt.cwd / "a").write_text("text")
    held(wt, "upload", "a", "nowhere/a")


@pytest.mark.own_daemon
def test_a_verdict_that_needs_no_directory_does_not_ask_the_shell(wt, guarded):
    guarded.run("ls -l a | sort >/dev/null")
    (events,) = wt.wt_home.rglob("events.jsonl")
    assert '"directory"' not in events.read_text()
    held(wt, "run", "--", REMOVE)
    assert '"directory"' in events.read_text()


@pytest.mark.own_daemon
def test_a_shell_that_is_fed_through_wsh_is_no_read(wt, ttyd):
    assert (
        "needs_approval"
        in replace(wt, executable=SCRIPTS / "wsh")(ttyd().url, "--", "sh", stdin=b"true").stderr
    )


@pytest.mark.needs("less")
def test_a_pager_can_be_read_and_left(wt, guarded):
    guarded.run("seq 1000 | less", until_input=True)
    held(wt, "send", "--enter", "!true")
    guarded.send("/^500", enter=True)
    assert guarded.wait_text("501").matched
    guarded.send("q")
    assert guarded.wait_done().exit_code == 0


@pytest.mark.needs("sqlite3")
def test_each_change_in_a_database_client_asks_for_itself(wt, guarded, person):
    guarded.run("sqlite3", until_input=True)
    person("approve", held(wt, "send", "--enter", "create table t(a);"))
    guarded.send("select name || '!' from sqlite_master;", enter=True)
    assert guarded.wait_text("t!").matched
    held(wt, "send", "--enter", "drop table t;")


def test_a_request_to_type_goes_with_its_program(wt, guarded):
    assert guarded.run("printf 'Name? '; cat", until_input=True).state == "waiting_input"
    held(wt, "send", "words")
    guarded.interrupt()
    assert wt.json("approvals")["approvals"] == []


@pytest.mark.parametrize(
    ("before", "command", "change"),
    [
        ("cd current", "rm -rf data", "ln -sfn two ../current; cd ../current"),
        ("D=one", "rm -rf $D/data", "D=two"),
        ("D=one name=D", "rm -rf ${!name}/data", "D=two"),
        ("D=one code='rm -rf $D/data'", 'eval "$code"', "D=two"),
        ("export D=one", "sh -c 'rm -rf \"${D}\"/data'", "export D=two"),
    ],
)
def test_an_approval_goes_stale_with_what_it_was_shown(wt, ttyd, person, before, command, change):
    term = ttyhelm.start(ttyd().url, policy="relaxed")
    kept = [wt.inside(f"{release}/data").cwd for release in ("one", "two")]
    (wt.cwd / "current").symlink_to("one")
    term.run(before)
    approval = held(wt, "run", "--", command)
    assert term.run(change).exit_code == 0
    status, said = person("approve", approval)
    assert status == 255 and "shell_changed" in said and all(path.exists() for path in kept)


def test_jobs_that_source_a_file_do_not_make_each_other_stale(wt, guarded):
    (wt.cwd / "settings").write_text("")
    approvals = [held(wt, "run", "--background", "--", f". ./settings && touch {name}") for name in "ab"]
    assert wt.as_person("approve", *approvals).status == 0
    wait_until(lambda: (wt.cwd / "a").exists() and (wt.cwd / "b").exists(), "both jobs")


@pytest.mark.parametrize("shell", ["bash", *slow("zsh", "dash", "ash")])
def test_an_approval_covers_what_the_command_uses_with_no_dollar_and_name(wt, start, shell):
    term = start(shell, policy="guarded")
    cases = [
        ("n=1", "./tool $((2 * (n + 1)))", "n=2"),
        ("cd /usr; cd ~", "cd - && ./tool", "cd /var; cd ~"),
        ("true &", "./tool $!", "true &"),
    ]
    cases += [("alias put='./tool $D'", "put", "D=5"), ("alias touch='touch $D'", "touch /nowhere/a", "D=6")]
    cases += [("alias -g THERE='$D'", "./tool THERE", "D=7")] * (shell == "zsh")
    if shell in ("bash", "zsh"):  # the others cannot print a function
        cases += [
            ("A=(x y z); i=1", "./tool ${A[i]}", "i=2"),
            ("ship() { ./tool one; }", "TAG=$(echo a b)-dev ship", "ship() { ./tool two; }"),
            ('TO=one; put2() { ./tool "${TO}" $RANDOM $_; }; ship-it() { put2; }', "ship-it", "TO=two"),
            ("target() { echo $D; }", './tool "$(target)"', "D=3"),
        ]
    for before, command, change in cases:
        assert wt.as_person("run", "--", before).status == 0
        approval = held(wt, "run", "--", command)
        term.run("other=$RANDOM")
        assert held(wt, "run", "--", command) == approval, command
        assert wt.as_person("run", "--", change).status == 0
        assert held(wt, "run", "--", command) != approval, command


@pytest.mark.parametrize("shell", sample(SHELLS, every=4))
def test_an_approval_of_code_that_is_out_of_sight_goes_stale_by_any_command(wt, start, shell):
    term = start(shell, policy="guarded")
    own = ttyhelm.Session(Client(has_terminal=True), term.name)
    cases = [
        ("code='./tool $D'; ship() { eval \"$code\"; }", "ship", "D=1"),
        ("action=ship", '"$action"', "D=2"),
        ("make() { . ./settings; }", "make", "echo D=4 >settings"),
        ("alias put='eval $code'", "put", "D=5"),
        ("".join(f"f{n}() {{ f{n + 1}; }}; " for n in range(8)) + "f8() { ./tool $D; }", "f0", "D=6"),
    ]
    cases += [("declare -n link=D", "./tool $link", "D=7")] * (shell == "bash")
    cases += [("tell() { ./tool $D; }", "tell", "D=7")] * (shell in ("dash", "ash"))

    def ask(command):
        with pytest.raises(NeedsApproval) as refusal:
            term.run(command)
        return refusal.value.id

    for before, command, change in cases:
        assert own.run(before).exit_code == 0
        approval = ask(command)
        assert ask(command) == approval, command
        assert own.run(change).exit_code == 0
        assert ask(command) != approval, command


@pytest.mark.own_daemon
def test_an_approval_in_a_session_of_wsh_goes_stale_with_that_shell(wt, ttyd, terminal):
    kept = [wt.inside(f"{release}/data").cwd for release in ("one", "two")]
    terminal("wsh", ttyd().url).wait_line(PROMPT)
    (name,) = (each.name for each in Client(has_terminal=True).call(ListSessions()))
    wsh, words = replace(wt, executable=SCRIPTS / "wsh"), ("-s", name, "--", "rm -rf $D/data")
    assert wt.as_person("run", "-s", name, "--", "export D=one").status == 0
    assert "needs_approval" in wsh(*words).stderr
    assert wt.as_person("approve", wt.json("approvals")["approvals"][0]["id"]).status == 0
    assert wt.as_person("run", "-s", name, "--", "D=two").status == 0
    assert "needs_approval" in wsh(*words).stderr and all(path.exists() for path in kept)


@pytest.mark.parametrize("shell", ["dash", *slow("ash")])
def test_a_script_with_more_names_than_a_line_takes_is_approved_as_the_shell_stands(wt, start, shell):
    term = start(shell, policy="guarded")
    script = "./tool " + " ".join(f"$variable_number_{number}" for number in range(300))
    first = held(wt, "run", "--", script)
    assert term.run("variable_number_299=other").exit_code == 0
    assert (second := held(wt, "run", "--", script)) != first
    assert wt.as_person("approve", second).status == 0
    assert wt("run", "--", script).status == 127


@pytest.mark.parametrize("shell", sample(SHELLS, every=2))
def test_an_approval_outlasts_commands_that_change_nothing_of_it(wt, start, doomed, person, shell):
    (term := start(shell, policy="guarded")).run("D=doomed; (exit 3)")
    approval = held(wt, "run", "--", "rm -rf $D")
    assert wt.json("approvals")["approvals"][0]["cwd"] == str(wt.cwd)
    assert term.run("echo $?; OTHER=1; cd /; cd - >/dev/null").output == "3\n"
    waiter = wt.spawn("wait", approval)
    assert person("approve", approval)[0] == finish(waiter).status == 0
    assert not doomed.exists()


def test_an_uploads_approval_covers_its_contents(wt, person):
    (source := wt.cwd / "a").write_text("good")
    ttyhelm.start(policy="read-only")
    person("approve", held(wt, "upload", "a", "b"))
    times = source.stat()
    source.write_text("evil")
    os.utime(source, ns=(times.st_atime_ns, times.st_mtime_ns))
    refusal = wt.error("upload", "a", "b")
    assert refusal["code"] == "needs_approval" and "may have run" not in refusal["message"]
    source.write_text("good")
    wt.ok("upload", "a", "b")
    assert (wt.cwd / "b").read_text() == "good"
    assert "may have run already" in wt.error("upload", "a", "b")["message"]


def test_the_first_command_after_adopting_is_judged_as_on_that_host(wt, term, sshd, doomed):
    term.run(f"PATH={sshd.path} ssh -t {sshd.url}", until_input=True)
    wait_prompt(term)
    held(wt, "run", "--adopt-shell", "--", "rm -rf doomed")
    assert "through a local session" in wt.json("approvals")["approvals"][0]["host"]
    assert doomed.exists()


@killing_the_daemon
def test_held_requests_outlive_the_daemon(wt, start, doomed, person, replace_daemon):
    start(policy="guarded")
    approval, denied = held(wt, "run", "--", REMOVE), held(wt, "run", "--", "rm -rf other")
    person("deny", denied, "--note", "no")
    listed = wt.json("approvals")
    replace_daemon(wt)
    assert wt.json("approvals") == listed
    assert wt.error("run", "--", "rm -rf other")["code"] == "denied"
    assert person("approve", approval)[0] == 0
    assert wt.ok("run", "--", REMOVE) == (wt.cwd / "count").read_text() == "removed\n"


def test_a_person_who_pipes_into_a_command_needs_no_approval(wt, ttyd, doomed, terminal):
    shell = terminal("sh", "-c", f"echo | wsh {ttyd().url} -- 'rm -rf doomed'")
    assert shell.wait_exit() == 0 and not doomed.exists()


@pytest.mark.own_daemon
def test_each_file_in_a_downloaded_directory_is_judged(wt, guarded, person):
    for name in "plain/a", "app/b", "app/.env", "srv/old/customers/c":
        (wt.cwd / "far" / name).parent.mkdir(parents=True, exist_ok=True)
        (wt.cwd / "far" / name).write_text(name)
    (wt.cwd / "link").symlink_to("far/srv")
    near = wt.inside("near").cwd
    for hidden in "far/srv", "link":
        rule = f'[[rules]]\npath = "{wt.cwd}/{hidden}/old/customers/**"\ndecision = "deny"\nreason = "theirs"'
        (wt.wt_home / "policy.toml").write_text(rule)
        for sources in ["link"], ["far/app/.env", "link/old/"]:
            error = wt.error("download", "-r", *sources, "near")
            assert error["code"] == "denied" and "old/customers" in error["message"]
    (wt.cwd / "-x").symlink_to("far/app")
    Client(has_terminal=True).call(Deny(id=held(wt, "download", "--", "-x/.env", "near")))
    approval = held(wt, "download", "-r", "far/app", "near")
    assert wt.json("approvals")["approvals"][0]["details"] == [
        {"label": "holds", "value": f"{wt.cwd}/far/app/.env"}
    ]
    assert not [*near.iterdir()]
    assert person("approve", approval)[0] == 0
    for source in "far/app", "far/plain":
        wt.ok("download", "-r", source, "near")
    assert sorted(each.name for each in near.glob("*/*")) == [".env", "a", "b"]
