"""What release 0.1.0 started goes on under this one. The old code is the real one, from git's history."""

import shutil
import subprocess
import sys
from dataclasses import replace

import pytest

import ttyhelm
from tests.support.programs import CHECKOUT, SCRIPTS, program, unavailable
from tests.support.runs import leave_running
from tests.support.sampling import slow
from tests.support.waiting import Gate, wait_until

pytestmark = pytest.mark.own_daemon

RELEASE = "5520ad8"
NUMBERS = "".join(f"{number}\n" for number in range(1, 5001))


@pytest.fixture
def old(wt, tmp_path):
    """The `wt` of 0.1.0, for the same user."""
    archive = subprocess.run([program("git"), "archive", RELEASE, "src"], cwd=CHECKOUT, capture_output=True)
    if archive.returncode:
        unavailable("this checkout lacks the commit of 0.1.0: run `git fetch --unshallow`")
    (folder := tmp_path / "old").mkdir()
    subprocess.run(["tar", "-x"], input=archive.stdout, cwd=folder, check=True)
    (script := folder / "src/wt").write_text(f"#!{sys.executable}\nfrom ttyhelm.cli.main import main\nmain()")
    script.chmod(0o755)
    return replace(wt.with_env(PYTHONPATH=str(script.parent)), executable=script)


def upgrade(old, wt):
    assert old.json("daemon", "status")["version"] == "0.1.0"
    shutil.rmtree(old.executable.parent)  # as an installer does, under the running daemon
    assert "wt daemon restart" in wt.error("session", "list")["hint"]
    assert wt.json("daemon", "restart")["version"] == ttyhelm.__version__


@pytest.mark.parametrize("shell", ["bash", *slow("zsh", "dash")])
def test_shells_go_on_with_their_command_and_their_job(wt, old, gate, shell):
    job_gate = Gate(wt.inside("gate").cwd)
    for name in "run", "job":
        old.ok("session", "start", "-s", name, "--", shell)
        old.ok("run", "-s", name, "--", "cd gate; K=kept; greet() { echo $K in ${PWD##*/}; }")
    job = old.ok("run", "-s", "job", "--background", "--", f"echo one; {job_gate}; echo two; exit 6").strip()
    command = f"echo early; {gate}; seq 5000; printf 'é, no newline'; (exit 5)"
    early = old.json("run", "-s", "run", "--timeout", 0.5, "--", command, status=124)["output"]
    gate.wait_reached()
    job_gate.wait_reached()

    upgrade(old, wt)
    assert wt.json("job", "output", job)["state"] == "running"
    gate.open()
    job_gate.open()
    rest = wt.json("wait", "--done", "-s", "run", status=5)
    assert (early + rest["output"], rest["incomplete"]) == (f"early\n{NUMBERS}é, no newline", False)
    ended = wt.json("job", "output", job, "--wait")
    assert (ended["exit_code"], ended["output"], ended["incomplete"]) == (6, "one\ntwo\n", False)

    assert wt.ok("run", "-s", "job", "--", "greet") == "kept in gate\n"
    check_later_work(wt, ttyhelm.session("run"))


def check_later_work(wt, term):
    """Each of these relies on helpers that the old release typed into the shell."""
    result = term.run("echo $?; greet\n(exit 3)")
    assert (result.output, result.exit_code, result.incomplete) == ("5\nkept in gate\n", 3, False)

    leave_running(term, "sh -c ': >asleep; exec sleep 600'")
    wait_until((wt.cwd / "gate/asleep").exists, "the command to start")
    term.interrupt()
    assert term.wait_done().exit_code == 130

    job = term.run_background("sh -c ': >serving; exec sleep 600'").job
    wait_until((wt.cwd / "gate/serving").exists, "the job to start")
    assert wt.json("job", "kill", job)["state"] == "killed"

    (wt.cwd / "source").write_bytes(bytes(range(256)))
    assert term.upload("source", "copy").verified
    assert (wt.cwd / "gate/copy").read_bytes() == bytes(range(256))

    wsh = replace(wt, executable=SCRIPTS / "wsh")
    piped = wsh("-s", term.name, "--", "cat; echo err >&2; exit 7", stdin=b"in")
    assert (piped.status, piped.stdout, piped.stderr) == (7, "in", "err\n")
    assert term.run("greet").output == "kept in gate\n"


def test_a_crew_member_goes_on_with_its_turn(wt, old):
    wt.configure(f"""
        [[crew.agents]]
        id = "mine"
        command = "{sys.executable}"
        args = ["-S", "{CHECKOUT}/tests/crew/member.py", "reports", "hooks"]
        enter_delay = 0.05
        hook = {{ args = [], turn = "turn", message = "message", reply = "reply" }}
    """)
    old.ok("crew", "seat", "mine")
    job = old.ok("crew", "send", "mine", "--background", "gate").strip()
    upgrade(old, wt)
    (wt.cwd / "gate").touch()
    assert wt.ok("job", "output", job, "--wait") == "got 1: gate\n"
    assert ttyhelm.Crew().send("mine", "next").reply == "got 1: next"
