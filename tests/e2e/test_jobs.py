import contextlib

import psutil
import pytest

import ttyhelm
from tests.support.cli import finish
from tests.support.daemons import daemon_process, kill
from tests.support.processes import wait_gone
from tests.support.programs import SHELLS
from tests.support.screens import wait_prompt
from tests.support.waiting import PATIENCE_S, wait_until


def test_a_job_runs_unattended(wt, term, gate):
    job = wt.json("run", "--background", "--", f"echo early; {gate}; echo late; false")["job"]
    gate.wait_reached()
    assert wt.json("job", "output", job, "--timeout", 0.2, status=124)["output"] == "early\n"
    assert wt.error("run", "--", "true")["code"] == "busy"
    gate.open()
    read = wt.json("job", "output", job, "--wait")
    assert (read["state"], read["exit_code"], read["output"]) == ("done", 1, "early\nlate\n")
    assert [each["job"] for each in wt.json("job", "list")["jobs"]] == [job]


@pytest.mark.parametrize("deaf_to", ["''", "INT", "'INT TERM HUP'"])
def test_kill_ends_the_job_and_keeps_the_shell(wt, any_term, deaf_to):
    job = any_term.run_background(
        f"sh -c 'trap \"\" USR1 $0; echo up; exec sleep 7301' {deaf_to}; touch ran"
    ).job
    assert any_term.wait_text("up").matched
    assert wt.json("job", "kill", job)["state"] == "killed"
    assert any_term.run("ls; ps -o args= | grep -c '^sleep 7301'").output == "0\n"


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
@pytest.mark.parametrize("leaving", ["client", "daemon"])
def test_a_kill_that_has_begun_is_finished(wt, term, leaving):
    job = term.run_background("trap '' TSTP INT QUIT; echo up; sleep 7302").job
    assert term.wait_text("up").matched
    with kill_held_up(wt, term, job) as killer:
        killer.kill() if leaving == "client" else kill(daemon_process())
    assert wt.json("job", "output", job, "--timeout", PATIENCE_S)["state"] == "killed"
    assert term.run("ps -o args= | grep -c '^sleep 7302'").output == "0\n"


def test_a_job_whose_kill_was_refused_keeps_its_own_status(wt, term, gate, terminal):
    job = term.run_background(f"echo up; {gate}; exit 3").job
    person = terminal("wt", "attach")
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
    job = term.run_background("echo up; sleep 7305").job
    assert term.wait_text("up").matched
    killed = wt.json("job", "kill", job)
    assert (killed["state"], killed["reason"]) == ("killed", None)
    assert [child.cmdline() for child in living_children(term)] == [["sleep", "7304"]]


def test_the_last_run_is_never_one_of_our_own(wt, term):
    job = term.run_background("echo building; sleep 600").job
    assert term.wait_text("building").matched
    wt.ok("job", "kill", job)
    term.ls_files(".")
    assert wt("wait", "--done").status not in (0, 255)
    assert wt.ok("output").startswith("building\n")


def test_no_command_comes_between_a_kill_and_its_tidying(wt, term, gate):
    job = term.run_background("echo up; sleep 7306").job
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
    term.run("trap '' INT")  # or the shell would drop the status with the line
    job = term.run_background(f"trap '' TSTP INT QUIT; echo up; {gate}; exit 3").job
    assert term.wait_text("up").matched
    daemon, other = daemon_process(), ttyhelm.start(name="other")
    other.run("true")
    with kill_held_up(wt, term, job):
        started = living_children(term)
        other.run_background("true")  # which saves the list of jobs
        kill(daemon)
        gate.open()
        for process in started:
            with contextlib.suppress(psutil.NoSuchProcess):
                process.resume()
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
    shell = psutil.Process(term.status().pid)
    shell.suspend()
    try:
        killer = wt.spawn("job", "kill", job)
        wait_until(lambda: shell.children()[0].status() == psutil.STATUS_STOPPED, "the job to be stopped")
        yield killer
    finally:
        shell.resume()


def living_children(term):
    children = psutil.Process(term.status().pid).children(recursive=True)
    return [child for child in children if child.status() != psutil.STATUS_ZOMBIE]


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
    started = living_children(term)
    assert wt.json("job", "kill", job)["reason"] is None
    for process in started:
        wait_gone(process)
    assert term.run("echo usable").output == "usable\n"


def test_a_wait_says_when_it_gives_an_earlier_run(wt, term, gate):
    term.run(str(gate), timeout=0.1)
    gate.open()
    wait_until(lambda: term.log()[-1].state == "done", "the run")
    term.run("false")
    assert "this is run 1" in wt("wait", "--done").stderr
