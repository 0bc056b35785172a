import contextlib
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

import ttyhelm
from tests.support.cli import finish
from tests.support.daemons import daemon_process, kill
from tests.support.processes import ask_each, is_alive, wait_gone
from tests.support.programs import SHELLS
from tests.support.runs import leave_at
from tests.support.sampling import slow
from tests.support.screens import wait_prompt
from tests.support.waiting import PATIENCE_S, wait_until
from ttyhelm.policy.caller import job_terminal_name


def test_a_job_runs_unattended(wt, term, gate):
    job = wt.json("run", "--background", "--", f"echo early; {gate}; echo late; false")["job"]
    gate.wait_reached()
    assert wt.json("job", "output", job, "--timeout", 0.2, status=124)["output"] == "early\n"
    assert wt.ok("run", "--", "echo free") == "free\n"
    assert wt.json("log")["commands"][0]["state"] == "running"
    gate.open()
    read = wt.json("job", "output", job, "--wait")
    assert (read["state"], read["exit_code"], read["output"]) == ("done", 1, "early\nlate\n")
    assert [each["job"] for each in wt.json("job", "list")["jobs"]] == [job]
    logged = term.log()[0]
    assert (logged.kind, logged.exit_code, term.output(logged.run).output) == ("job", 1, "early\nlate\n")
    assert wt.json("log")["commands"][0] == logged.as_dict()
    everywhere = wt.json("log", "--all")["commands"]
    assert [each["exit_code"] for each in everywhere if each["command"] == logged.command] == [1]
    record = wt.ok("export", "--format", "md")
    assert " exit 1**" in record and "\nearly\nlate\n" in record


@pytest.mark.parametrize("kind", ["ttyd", *slow(*SHELLS)])
def test_a_job_has_the_shells_state_and_leaves_it_free(wt, start, kind, gate):
    term = start(kind)
    (wt.cwd / "it's").mkdir()
    term.run("cd it*; export TOKEN=$(echo sesame | tr e E); plain='a\nb'; unset LANG; umask 27")
    show = 'echo "${PWD##*/} ${#TOKEN} $plain ${LANG-none}"; umask | tr -d 0'
    first = term.run_background(f"{show}; {gate}; exit 3")
    term.run("cd ..; unset TOKEN; plain=c")
    second = term.run_background(show)
    assert wt.ok("job", "output", second.job, "--wait") == "workspace 0 c none\n27\n"
    gate.open()
    assert wt.ok("job", "output", first.job, "--wait") == "it's 6 a\nb none\n27\n"
    assert wt.files_holding("sEsamE") == [] and [each.name for each in ttyhelm.sessions()] == [term.name]

    term.run("greet() { echo hello $1; }; alias hi='greet you'; plain=d")
    again = term.run_background("hi; " + show)  # in a terminal that has been used, or on dash in place
    assert wt.ok("job", "output", again.job, "--wait") == "hello you\nworkspace 0 d none\n27\n"
    term.stop()
    assert ttyhelm.session(first.terminal).status().state == "ended"


@pytest.mark.parametrize("server", ["--once", *slow("shared")])
def test_without_a_second_terminal_a_job_runs_once_in_the_first(wt, ttyd, gate, server):
    if server == "shared":  # the same shell for every connection
        url = ttyd(shell=["dtach", "-A", str(wt.home / "shared"), "-r", "winch", "bash"]).url
    else:
        url = ttyd(server).url
    term = ttyhelm.start(url, policy="open")
    term.run("kept=yes")
    started = wt("run", "--background", "--", f"echo $kept >>ran; {gate}; exit 3")
    assert "holds the terminal" in started.stderr and wt.error("run", "--", "true")["code"] == "busy"
    gate.open()
    assert wt("wait", started.stdout.strip()).status == 3
    assert (wt.cwd / "ran").read_text() == "yes\n" and [each.exit_code for each in term.log()] == [0, 3]
    wt("run", "--", "exit")


@pytest.mark.slow
@pytest.mark.own_daemon
@pytest.mark.default_policy
def test_an_approved_job_over_ssh_runs_once_and_outlives_a_crash(wt, sshd, gate):
    wt.with_env(PATH=sshd.path).ok("session", "start", sshd.url)
    wt.ok("run", "--", f"cd {wt.cwd}")
    asks = "./unknown-program 2>/dev/null"  # a write under /tmp would not
    start = "run", "--background", "--", f"{asks}; echo $FAR_SIDE >>ran; echo up; {gate}; exit 5"
    assert wt.as_person("approve", wt.error(*start)["id"]).status == 0
    job = wt.json(*start)
    gate.wait_reached()
    assert wt.json("status", "-s", job["terminal"])["policy"] == "guarded"
    kill(daemon_process())
    assert wt.ok("run", "--", "cat ran") == "yes\n"
    endless = wt.ok("run", "--background", "--", "sleep 600").strip()
    assert wt.json("job", "kill", endless)["state"] == "killed"
    gate.open()
    read = wt.json("job", "output", job["job"], "--wait")
    assert (read["state"], read["exit_code"], read["output"]) == ("done", 5, "up\n")


@pytest.mark.own_daemon
def test_a_job_that_a_crash_kept_from_starting_is_an_error_and_leaves_no_copy(wt, start, gate, terminal):
    term = start("bash", policy="read-only")
    term.run(f"only_here={wt.cwd}")
    (wt.home / ".bashrc").write_text(f"{gate}\n")
    request = "run", "--background", "--", "touch ran"
    terminal("wt", "approve", wt.error(*request)["id"])
    gate.wait_reached()

    def is_ours(copy):
        with contextlib.suppress(OSError):  # another test's, just removed
            return f'only_here="{wt.cwd}"' in copy.read_text()

    (copy,) = (
        each for base in ("/dev/shm", "/tmp") for each in Path(base).glob("ttyhelm-*/job") if is_ours(each)
    )
    kill(daemon_process())
    assert wt.error(*request)["code"] == "status_unknown"
    wait_until(lambda: not copy.parent.exists(), "the copy of the shell's state to go")


@pytest.mark.parametrize("by", ["send", "run"])
def test_a_job_gets_nothing_that_was_left_in_an_earlier_jobs_terminal(wt, term, by):
    wt.ok("job", "output", term.run_background("true").job, "--wait")
    wait_prompt(used := terminal_of(term))
    used.run("D=stray") if by == "run" else used.send("D=stray", enter=True)
    wait_prompt(used)
    assert wt.ok("job", "output", term.run_background("echo ${D-unset}").job, "--wait") == "unset\n"


def test_until_the_next_run_the_session_stands_for_its_job(wt, term):
    job = term.run_background("read -p 'Sure? ' answer; echo got $answer; exit 4").job
    assert wt.json("wait", job, status=124)["state"] == "waiting_input"
    (listed,) = wt.json("job", "list")["jobs"]
    assert (listed["state"], listed["waiting"], listed["question"]) == ("running", True, "Sure? ")
    term.send("yes", enter=True)
    ended = term.wait_done()
    assert (ended.output, ended.exit_code) == ("Sure? yes\ngot yes\n", 4)
    term.send("echo $((6 * 7))", enter=True)
    assert term.wait_text("^42$").matched


@pytest.mark.slow
@pytest.mark.own_daemon
def test_shells_that_were_started_unasked_go_once_they_are_unused(wt, term):
    def is_live(name):
        return ttyhelm.session(name).status().state == "live"

    def left_by_a_server(command):
        program = (
            "import sys, pathlib; from ttyhelm.tools import context as c, runs\n"
            "context = c.Context(c.Scope('mcp', pathlib.Path()))\n"
            "print(runs.terminal_run.function(context, sys.argv[1]).session)"
        )
        return subprocess.check_output([sys.executable, "-c", program, command], text=True).strip()

    wt.configure("idle_exit = 2")
    wt.ok("daemon", "restart")
    kept = [term.name, left_by_a_server("sleep 600 &"), term.run_background("sleep 600").terminal]
    unused = [left_by_a_server("true"), term.run_background("true").terminal]
    wait_until(lambda: not any(map(is_live, unused)), "the unused shells to go")
    assert all(map(is_live, kept))


@pytest.mark.parametrize("deaf_to", ["''", "INT", "'INT TERM HUP'"])
def test_kill_ends_the_job_and_keeps_the_shell(wt, any_term, deaf_to):
    job = any_term.run_background(
        f"sh -c 'trap \"\" USR1 $0; echo up $$; exec sleep 600' {deaf_to}; touch ran"
    ).job
    pid = any_term.wait_text(r"up \d+\n").line.split()[1]
    assert wt.json("job", "kill", job)["state"] == "killed"
    assert any_term.run(f"ls; ps -o args= -p {pid} | grep -c ^sleep").output == "0\n"


def test_a_job_belongs_to_its_workspace(wt, term):
    job = term.run_background("true").job
    assert wt.inside("elsewhere").error("job", "output", job)["code"] == "not_found"


@pytest.mark.own_daemon
def test_a_job_outlives_the_daemon_and_its_session(wt, term, gate):
    job = term.run_background(f"{gate}; echo done").job
    wt.ok("daemon", "restart")
    gate.open()
    assert wt.ok("job", "output", job, "--wait") == "done\n"
    term.stop()
    ttyhelm.start().run("echo another")
    assert wt.ok("job", "output", job) == "done\n"


def test_whoever_waits_for_a_killed_job_hears_that_it_was_killed(wt, term):
    job = term.run_background("echo up; sleep 600").job
    waiter = wt.spawn("job", "output", job, "--wait")
    assert waiter.stdout.readline() == b"up\n"
    wt.ok("job", "kill", job)
    assert f"{job}: killed" in finish(waiter).stderr


@pytest.mark.own_daemon
@pytest.mark.parametrize(("shell", "leaving"), [("bash", "client"), ("bash", "daemon"), ("dash", "daemon")])
def test_a_kill_that_has_begun_is_finished(wt, start, shell, leaving):
    term = start(shell)
    job = term.run_background("trap '' TSTP INT QUIT; echo up; sleep 7302").job
    assert term.wait_text("up").matched
    with kill_held_up(wt, term, job) as killer:
        killer.kill() if leaving == "client" else kill(daemon_process())
    assert wt.json("job", "output", job, "--timeout", PATIENCE_S)["state"] == "killed"
    assert terminal_of(term).run("ps -o args= | grep -c '^sleep 7302'").output == "0\n"


def test_a_job_whose_kill_was_refused_keeps_its_own_status(wt, term, gate, terminal):
    job = term.run_background(f"echo up; {gate}; exit 3").job
    person = terminal("wt", "attach", "-s", terminal_of(term).name)
    person.wait_line("up")
    person.type("half a line")
    assert term.wait_text("half a line").matched
    assert wt.error("job", "kill", job)["code"] == "held_by_human"
    gate.open()
    read = wt.json("job", "output", job, "--wait")
    assert (read["state"], read["exit_code"]) == ("done", 3)


@pytest.mark.parametrize("shell", SHELLS)
def test_a_kill_spares_the_shells_other_jobs(wt, start, shell):
    term = start(shell)
    term.run("sleep 7304 &")
    job = term.run_background("echo up; sleep 7305", adopt_shell=True).job  # so it runs in this shell
    assert term.wait_text("up").matched
    killed = wt.json("job", "kill", job)
    assert (killed["state"], killed["reason"]) == ("killed", None)
    commands = ask_each(living_children(term), psutil.Process.cmdline).values()
    assert [words for words in commands if words[:1] == ["sleep"]] == [["sleep", "7304"]]
    wait_until(lambda: len(living_children(term)) == 1, "the `stty` that follows a run to end")


def test_the_last_run_is_never_one_of_our_own(wt, term):
    job = term.run_background("echo building; sleep 600").job
    assert term.wait_text("building").matched
    wt.ok("job", "kill", job)
    term.ls_files(".")
    assert wt("wait", "--done").status not in (0, 255)
    assert wt.ok("output").startswith("building\n")


def test_no_command_comes_between_a_kill_and_its_tidying(wt, term, gate):
    job = term.run_background("echo up; sleep 7306", adopt_shell=True).job  # so it runs in this shell
    assert term.wait_text("up").matched
    killer = wt.spawn("job", "kill", job)

    def gets_in():
        with contextlib.suppress(ttyhelm.Error):
            return term.run(str(gate), timeout=1)

    wait_until(gets_in, "the shell")
    assert finish(killer).status == 0
    gate.open()
    term.wait_done()
    wait_until(lambda: not living_children(term), "the shell to have no child")


@pytest.mark.own_daemon
def test_a_job_that_outlasts_its_kill_and_the_daemon_has_its_own_status(wt, term, gate):
    term.run("true")
    wt.add_to_rc(".bashrc", "trap '' INT")  # or the job's shell would drop the status with the line
    job = term.run_background(f"trap '' TSTP INT QUIT; echo up; {gate}; exit 3").job
    assert term.wait_text("up").matched
    daemon, other = daemon_process(), ttyhelm.start(name="other")
    other.run("true")
    with kill_held_up(wt, term, job):
        started = living_children(terminal_of(term))
        other.run_background("true")  # which saves the list of jobs
        kill(daemon)
        gate.open()
        ask_each(started, psutil.Process.resume)
        wait_until(lambda: started[0].status() == psutil.STATUS_ZOMBIE, "the job's end")
    read = wt.json("job", "output", job, "--wait")
    assert (read["state"], read["exit_code"]) == ("done", 3)


def test_a_job_that_was_typed_is_listed_though_its_client_died(wt, term):
    term.run("true")
    wait_prompt(term)
    shell = psutil.Process(term.status().pid)
    shell.suspend()
    client = wt.spawn("run", "--background", "--", "echo ran")
    wait_until(lambda: len(term.log()) == 2, "the command to be typed")
    client.kill()
    client.wait()
    (listed,) = wt.json("job", "list")["jobs"]
    shell.resume()
    assert wt.ok("job", "output", listed["job"], "--wait") == "ran\n"


def test_a_job_says_that_its_output_was_masked(wt, term):
    job = term.run_background('read -s -p Password: word; echo "key=$word"').job
    assert term.wait_text("Password:").matched
    term.send("sesame", secret=True, enter=True)
    assert wt.json("job", "output", job, "--wait")["redacted"]
    assert "masked" in wt("job", "output", job).stderr


@contextlib.contextmanager
def kill_held_up(wt, term, job):
    """Within the block the job has been stopped, and its shell has yet to notice."""
    shell = psutil.Process(terminal_of(term).status().pid)
    shell.suspend()
    try:
        killer = wt.spawn("job", "kill", job)
        wait_until(lambda: shell.children()[0].status() == psutil.STATUS_STOPPED, "the job to be stopped")
        yield killer
    finally:
        shell.resume()


def terminal_of(term):
    """Where the session's jobs run, while there is one at a time."""
    return ttyhelm.session(job_terminal_name(term.name, 1))


def living_children(term):
    children = psutil.Process(term.status().pid).children(recursive=True)
    return list(filter(is_alive, children))


@pytest.mark.parametrize("shell", SHELLS)
@pytest.mark.parametrize(
    "command",
    ["timeout 600 sh -c 'echo up; sleep 600'", "python3 -ic 'print(\"up\")'"],
    ids=["timeout", "raw"],
)
def test_a_kill_ends_what_left_its_group_or_the_terminal_raw(wt, start, shell, command):
    term = start(shell)
    job = term.run_background(command).job
    assert term.wait_text(r"up\s+>>> " if "python" in command else "up").matched
    started = living_children(terminal_of(term))
    assert started and wt.json("job", "kill", job)["reason"] is None
    for process in started:
        wait_gone(process)
    assert term.run("echo usable").output == "usable\n"


def test_a_wait_says_when_it_gives_an_earlier_run(wt, term, gate):
    leave_at(gate, term)
    gate.open()
    wait_until(lambda: term.log()[-1].state == "done", "the run")
    term.run("false")
    assert "this is run 1" in wt("wait", "--done").stderr


def test_jobs_are_found_however_many_commands_have_followed(wt, term, gate):
    going = term.run_background(f"echo going; {gate}").job
    gate.wait_reached()
    ended = []
    for word in "first", "second":
        ended.append(term.run_background(f"echo {word}").job)
        wait_until(lambda: term.log()[-1].state == "done", "the job's end")
    ttyhelm.session(job_terminal_name(term.status().name, 2)).stop()
    for _ in range(20):
        term.run("true")
    assert "going" in wt.json("snapshot", "-s", going)["lines"]
    assert [wt.json("job", "output", job)["output"] for job in ended] == ["first\n", "second\n"]
