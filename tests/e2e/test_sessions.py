"""Starting, finding and stopping sessions."""

import os
import subprocess

import psutil
import pytest

import ttyhelm
from tests.support.processes import is_alive
from tests.support.programs import program
from tests.support.screens import wait_line
from tests.support.waiting import wait_until


def test_start_list_status_stop(wt, name):
    wt.ok("session", "start", "-s", name)
    status = wt.json("session", "status", "-s", name)
    assert (status["name"], status["target"], status["keyboard"]) == (name, "local", "agent")
    assert status["transport"]
    assert wt.json("status", "-s", name)["state"] == status["state"]
    assert name in [session["name"] for session in wt.json("session", "list")["sessions"]]
    assert name in wt.ok("session", "list")
    wt.ok("session", "stop", "-s", name)
    assert wt.error("run", "-s", name, "--", "true")["code"] in ("no_session", "session_ended")


def test_starting_a_live_name_reuses_it_only_for_the_same_target(wt, name, ttyd):
    wt.ok("session", "start", "-s", name)
    wt.ok("run", "-s", name, "--", "A=kept")
    wt.ok("session", "start", "-s", name)
    assert wt.error("session", "start", "-s", name, ttyd().url)["code"] == "exists"
    assert wt.ok("run", "-s", name, "--", "echo $A") == "kept\n"


def test_option_beats_variable_beats_workspace(wt, start, name):
    start(env=wt.env | {"WHICH": "unnamed"})
    for which in ("variable", "option"):
        start(name=f"{name}-{which}", env=wt.env | {"WHICH": which})
    with_variable = wt.with_env(WT_SESSION=f"{name}-variable")
    assert wt.ok("run", "--", "echo $WHICH") == "unnamed\n"
    assert with_variable.ok("run", "--", "echo $WHICH") == "variable\n"
    assert with_variable.ok("run", "-s", f"{name}-option", "--", "echo $WHICH") == "option\n"


@pytest.mark.needs("git")
def test_workspace_is_the_git_root_else_the_directory(wt):
    subprocess.run(["git", "init", "--quiet", "one/project"], check=True)
    wt.inside("one/project").ok("run", "--", "A=kept")
    assert wt.inside("one/project/deep/down").ok("run", "--", "echo $A") == "kept\n"
    assert wt.inside("two/project").ok("run", "--", "echo $A") == "\n"


def test_local_session_has_the_callers_surroundings_and_not_the_daemons(wt):
    wt.with_env(FIRST="first").ok("run", "--", "true")
    second = wt.inside("elsewhere").with_env(SECOND="second", SHELL=program("zsh"), TERM="dumb")
    shown = second.ok("run", "--", 'echo "[$FIRST] $SECOND $PWD ${ZSH_NAME} $TERM $COLORTERM"; stty size')
    assert shown == f"[] second {second.cwd} zsh xterm-256color truecolor\n30 100\n"


def test_local_session_has_the_callers_umask_and_not_the_daemons(wt):
    usual = os.umask(0o022)
    try:
        for umask in "0022", "0077", "0002":
            os.umask(int(umask, 8))
            assert wt.inside(umask).ok("run", "--", "umask") == f"{umask}\n"
    finally:
        os.umask(usual)


def test_size_and_directory_options(wt):
    (wt.cwd / "sub").mkdir()
    wt.ok("session", "start", "--cols", 81, "--rows", 23, "--cwd", "sub")
    assert wt.ok("run", "--", "stty size; pwd") == f"23 81\n{wt.cwd}/sub\n"


def test_program_gets_its_arguments_unjoined(wt):
    wt.ok("session", "start", "--", "sh", "-c", 'printf "[%s]" "$@" >args', "sh", "a  b", "--", "-s")
    wt.ok("wait", "--exit")
    assert (wt.cwd / "args").read_text() == "[a  b][--][-s]"


def test_program_inherits_no_descriptors_or_ignored_signals(start, name):
    start(name=name)
    session = start("dash")
    assert session.run("ls /dev/fd/ | xargs").output == "0 1 2 3\n"  # 3 is the directory that ls reads
    assert session.run("sh -c 'kill -PIPE $$'").exit_code == 141


def test_like_opens_a_second_shell_on_the_same_target(wt, start, name):
    first = start("ttyd")
    first.run("A=first")
    wt.ok("session", "start", "-s", name, "--like", first.name)
    assert wt.ok("run", "-s", name, "--", 'echo "$FAR_SIDE [$A]"') == "yes []\n"


@pytest.mark.parametrize(
    "job",
    [
        "sh -c 'echo $$ >pid; exec sleep 300' &",
        "sh -c 'trap \"\" HUP TERM; echo $$ >pid; sleep 300' &",
        "(nohup sh -c 'echo $$ >pid; exec sleep 300' >/dev/null 2>&1 &)",
        "setsid --wait sh -c 'echo $$ >pid; exec sleep 300' &",
    ],
    ids=["ordinary", "ignores signals", "orphaned", "in its own session"],
)
def test_stop_ends_the_whole_tree_and_leaves_no_zombie(wt, term, job):
    shell = psutil.Process(int(term.run("echo $$").output))
    term.run(f"touch pid; {job}")
    child = psutil.Process(int(wait_until((wt.cwd / "pid").read_text, "the job to start")))
    tree = [shell, child, *shell.children(recursive=True)]
    wt.ok("session", "stop")
    assert [process for process in tree if is_alive(process)] == []
    wait_until(lambda: not shell.is_running(), "the shell to be reaped")


def test_stop_lets_a_program_clean_up(wt):
    tidy_up = 'trap "" HUP TERM; sleep 0.3; touch tidy; exit'
    script = f"trap '{tidy_up}' HUP TERM; echo up; while :; do sleep 0.05; done"
    wt.ok("session", "start", "--", "sh", "-c", script)
    wait_line(ttyhelm.session(), "up")
    wt.ok("session", "stop")
    assert (wt.cwd / "tidy").exists()
