"""The daemon's macOS side, put in force on Linux by `tests/support/macos/`."""

import shutil
import subprocess
import sys

import psutil
import pytest

import ttyhelm
from tests.support.cli import AS_MACOS, shared_daemon
from tests.support.processes import wait_gone
from tests.support.programs import CHECKOUT, program
from tests.support.runs import leave_running
from tests.support.waiting import PATIENCE_S, wait_until

GETPASS = "python -c 'import getpass; print(len(getpass.getpass({})))'"
INTERACTIVE = """
    abandoning any_shell attach cases crew interact jobs keyboard odd_shell_state own_results queue
    remote_programs run screen sessions shared_ssh shell survival takeover unfinished until_input
    verbatim welcome wsh
""".split()  # noqa: SIM905


@pytest.fixture(scope="module")
def shared_wt_home(tmp_path_factory):
    yield from shared_daemon(tmp_path_factory.mktemp("macos"))


@pytest.fixture(autouse=True)
def as_macos(wt):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", AS_MACOS["PYTHONPATH"])
        wt.env.update(AS_MACOS)
        yield


@pytest.mark.parametrize("shell", ["bash", "zsh", "dash"])
def test_a_first_run_works_and_a_waiting_shell_is_not_asking(start, shell):
    result = start(shell).run("sleep 1 & wait", until_input=True)
    assert (result.state, result.exit_code) == ("done", 0)


def test_a_fish_that_is_making_its_completions_is_a_shell(wt, start):
    (wt.home / ".local/share/fish/generated_completions").rmdir()
    assert start("fish").run("echo hi").output == "hi\n"


@pytest.mark.parametrize(
    "command", [pytest.param("gdb -q -nx", marks=pytest.mark.needs("gdb")), "python -q", "read line"]
)
def test_waiting_is_inferred(term, command):
    result = term.run(command, until_input=True, timeout=PATIENCE_S)
    assert (result.state, result.inferred) == ("waiting_input", True)


@pytest.mark.parametrize("prompt", ["", '"Your word, please "'])
def test_a_password_prompt_takes_a_secret(term, prompt):
    asked = term.run(GETPASS.format(prompt), until_input=True, timeout=PATIENCE_S)
    assert (asked.state, asked.asks_secret) == ("waiting_input", True)
    term.send("hunter2", enter=True, secret=True)
    assert term.wait_done().output.split() == ["7"]


@pytest.mark.parametrize("worker", ["sleep 600", "tail -f /dev/null"])
def test_a_secret_that_nothing_reads_is_refused(term, worker):
    leave_running(term, f"printf 'Pass''word: '; {worker}; read rest; echo \"[$rest]\"")
    wait_until(lambda: "Password:" in map(str.strip, term.snapshot().lines), "the prompt")
    with pytest.raises(ttyhelm.Error, match=r"nothing .* secret"):
        term.send("hunter2", enter=True, secret=True)
    wait_until(psutil.Process(term.status().pid).children, "the worker")[0].kill()
    # Ctrl-C would empty the terminal's input
    term.send("no", enter=True)
    assert term.wait_done().output.endswith("[no]\n")


def test_a_nested_shell_is_adopted(term):
    assert term.run("INNER=yes bash", until_input=True, timeout=PATIENCE_S).state == "waiting_input"
    assert term.run("echo $INNER", adopt_shell=True).output == "yes\n"


@pytest.mark.parametrize("name", ["sudo", "unreadable-program"])
def test_a_program_whose_arguments_are_hidden_is_seen_to_ask(wt, term, name):
    shutil.copy(program("dash"), wt.cwd / name)
    asked = term.run(f"./{name} -c 'printf Password:; read x'", until_input=True, timeout=PATIENCE_S)
    assert asked.state == "waiting_input"
    term.stop()


def test_a_job_is_killed(wt, term):
    job = term.run_background("sh -c 'trap \"\" INT TSTP TERM; echo up $$; exec sleep 600'").job
    sleeper = psutil.Process(int(term.wait_text(r"up \d+").line.split()[-1]))
    assert wt.json("job", "kill", job)["state"] == "killed"
    wait_gone(sleeper)


def test_a_stop_finds_programs_whose_environment_is_hidden(wt, term):
    shutil.copy(program("sleep"), wt.cwd / "nap")  # not one of Apple's
    term.run(
        "setsid -f sh -c 'sleep 600 & a=$!; ./nap 600 & echo $a $! >pids'; nohup sleep 600 & echo $! >pid"
    )
    wait_until(lambda: (wt.cwd / "pids").exists() and (wt.cwd / "pids").read_text(), "the programs")
    left = [
        psutil.Process(int(pid)) for name in ("pids", "pid") for pid in (wt.cwd / name).read_text().split()
    ]
    wait_until(lambda: left[1].name() == "nap", "the program to start")
    term.stop()
    for process in left:
        wait_gone(process)


@pytest.mark.slow
@pytest.mark.timeout(1200)
@pytest.mark.parametrize("topic", INTERACTIVE)
def test_the_interactive_tests_pass(topic):
    command = [sys.executable, "-m", "pytest", "-q", "--macos", f"tests/e2e/test_{topic}.py"]
    assert subprocess.run(command, cwd=CHECKOUT).returncode == 0
