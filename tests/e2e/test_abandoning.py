"""`wt interrupt --force` gives the shell back, and the shell runs nothing more of the line."""

import psutil
import pytest

import ttyhelm
from tests.support.cli import finish
from tests.support.daemons import daemon_process, kill
from tests.support.programs import SHELLS
from tests.support.runs import leave_running
from tests.support.screens import wait_line, wait_prompt, wait_screen
from tests.support.waiting import wait_until

UP = "echo $((6 * 7))"
CAT = f"sh -c '{UP}; exec cat'"
LEAVES_ON_INT = f"""sh -c 'trap "exit 0" INT; {UP}; while :; do sleep 1; done'"""
DEAF = f"""sh -c 'trap "" INT TSTP QUIT TERM; stty raw -echo; {UP}; sleep 600'"""


@pytest.fixture
def far(ttyd):
    """Starts one of SHELLS where no signal reaches it."""
    return lambda shell: ttyhelm.start(ttyd(shell=SHELLS[shell]).url, policy="open")


def begin(term, command, *, by_hand=False):
    term.run("clear")
    term.send(command, enter=True) if by_hand else leave_running(term, command)
    wait_until(lambda: any(line.strip() == "42" for line in term.snapshot().lines), command)


def check_force(term, *commands, by_hand=False):
    term.run("ulimit -c 0; sleep 7304 &")
    shell = psutil.Process(int(term.run("echo $$").output))
    spared = shell.children()
    for command in commands:
        begin(term, command, by_hand=by_hand)
        term.interrupt(force=True)
        assert term.run("ls; stty -a | grep -c -e -icanon -e '-echo '").output == "0\n", command
        assert not term.snapshot().alt_screen
        # The shell runs `stty` after the end of a run.
        wait_until(lambda: shell.children(recursive=True) == spared, f"the end of {command}")
    term.run(f"kill {spared[0].pid}")


@pytest.mark.parametrize("shell", SHELLS)
def test_a_local_shell(start, shell):
    term = start(shell)
    term.run(f"f() {{ {LEAVES_ON_INT} | cat || : >more; }}")
    check_force(term, f"{DEAF}; : >more", "f; : >more", f"{UP}; read x; : >more")


@pytest.mark.needs("less")
@pytest.mark.parametrize("shell", SHELLS)
def test_a_far_shell(far, shell):
    check_force(far(shell), f"{UP} | /usr/bin/env less; : >more", f"{CAT} | cat || : >more")


def test_a_far_zsh_that_emulates_ksh(far):
    (term := far("zsh")).run("emulate ksh")
    check_force(term, f"{CAT}; : >more")


@pytest.mark.slow
@pytest.mark.parametrize("shell", SHELLS)
def test_a_far_program_that_only_ctrl_backslash_ends(far, shell):
    check_force(far(shell), f"""sh -c 'trap "" INT TSTP; {UP}; exec sleep 600'; : >more""")


@pytest.mark.parametrize("shell", ["bash", pytest.param("zsh", marks=pytest.mark.slow)])
def test_a_line_typed_by_hand(far, shell):
    term = far(shell)
    begin(term, f"{CAT} | cat; true || :")
    term.interrupt(force=True)
    check_force(term, f"{CAT}; : >more", by_hand=True)


@pytest.mark.parametrize("shell", ["bash", "dash"])
def test_it_says_so_if_the_rest_may_have_run(wt, far, shell):
    term = far(shell)
    exits_on_ctrl_z = (
        "python -c 'import signal, sys, time; signal.signal(signal.SIGTSTP, lambda *_: sys.exit()); "
        "print(6 * 7); time.sleep(600)'"
    )
    for command, has_run in (f"{CAT}; : >more", False), (f"{exits_on_ctrl_z}; : >more; sleep 600", True):
        begin(term, command)
        said = wt("interrupt", "--force").stderr
        assert ((wt.cwd / "more").exists(), "may have run" in said) == (has_run, has_run)


def test_it_refuses_where_the_rest_would_run(wt, far):
    term = far("dash")
    term.run(f"f() {{ {LEAVES_ON_INT}; : >more; }}")
    begin(term, "f")
    assert "rest of the command line" in wt.error("interrupt", "--force")["message"]
    assert term.log()[-1].state == "running"
    assert not (wt.cwd / "more").exists()


@pytest.mark.own_daemon
def test_a_waiting_client_and_a_new_daemon(wt, term):
    begin(term, f"{DEAF}; : >more")
    kill(daemon_process())
    waiter = wt.spawn("wait", "--done")
    wt.ok("interrupt", "--force")
    finish(waiter)
    assert term.log()[-1].state == "killed"
    assert term.run("ls; jobs").output == ""


@pytest.mark.own_daemon
@pytest.mark.needs("less")
def test_a_new_daemon_does_not_take_its_own_kill_for_the_last_ones(wt, start):
    term = start("dash")
    begin(term, f"{UP} | /usr/bin/env less; : >more")
    term.send("", enter=True)
    kill(daemon_process())
    wt.ok("interrupt", "--force")
    assert term.log()[-1].state == "killed"


@pytest.mark.parametrize("shell", ["bash", "dash", "ash"])
def test_watching_for_it_changes_nothing(far, shell):
    term = far(shell)
    term.run("both() { sleep 0.1 & sh -c 'sleep 0.2; exit 3' & wait $!; s=$?; }")
    for command, line in {
        "sh -c 'exit 148' || echo more $?": "more 148",
        "true; type read": "read is a shell builtin",
        "both >/dev/null 2>&1; echo $s": "3",
        "sleep 0.1 & sh -c 'sleep 0.2; exit 4' & command wait $!; echo status $?": "status 4",
        "sleep 0.1 & (sleep 0.3; echo ab) | { read x; echo $x; }; wait": "ab",
        "env true a b || :; echo $_ $(env echo c) $(env echo d)": "b c d",
    }.items():
        assert line in term.run(command).output.splitlines(), command
    assert "__wt" not in term.run("set -x; read x </dev/null || env true; wait; set +x").output
    assert not {"CHLD", "DEBUG"} & set(term.run("true || :; trap").output.split())


def test_the_users_own_traps_on_bash(far):
    term = far("bash")
    assert term.run("false | true || :; echo ${PIPESTATUS[*]}").output == "1 0\n"
    term.run("true; trap ': mine' DEBUG")
    term.run("true || :")
    assert term.run("trap -p DEBUG").output == "trap -- ': mine' DEBUG\n"


@pytest.mark.parametrize("shell", ["bash", "zsh"])
def test_a_line_that_was_typed_ahead_does_not_save_the_program(start, shell):
    term = start(shell)
    pid = int(term.run("echo $$").output)
    begin(term, f"sh -c '{UP}; exec sleep 600'; : >more")
    term.send("cat", enter=True)
    assert term.interrupt(force=True).state == "done"
    wait_until(lambda: [each.name() for each in psutil.Process(pid).children()] == ["cat"], "only cat")
    term.interrupt()
    assert term.run("ls").output == ""


def test_a_job_that_a_line_typed_ahead_has_left_is_spared(term):
    pid = int(term.run("echo $$").output)
    begin(term, f"sh -c '{UP}; exec sleep 600'")
    term.send("sh -c 'kill -STOP $$'", enter=True)
    term.interrupt(force=True)
    wait_until(lambda: [each.name() for each in psutil.Process(pid).children()] == ["sh"], "only sh")


def test_half_a_line_in_a_nested_shell_goes_with_it(term):
    begin(term, f"{UP}; PS1='inner$ ' bash --norc")
    wait_line(term, "inner$")
    term.send("touch more")
    term.interrupt(force=True)
    assert term.run("ls; jobs").output == ""


def test_a_nested_shells_lines_do_not_hide_the_line_that_started_it(far):
    term = far("bash")
    begin(term, f"{UP}; bash || : >more", by_hand=True)
    wait_prompt(term)
    term.send("echo inner-$((6 * 7))", enter=True)
    wait_line(term, "inner-42")
    with pytest.raises(ttyhelm.Error, match=r"bash \|\| : >more` holds the terminal"):
        term.run("true")
    with pytest.raises(ttyhelm.Error, match="would run the rest"):
        term.interrupt(force=True)


@pytest.mark.parametrize("how", [[], ["--force"]], ids=["plain", "force"])
def test_an_agent_is_told_that_its_interrupt_may_have_discarded_a_persons_line(wt, far, terminal, how):
    term, sleeper = far("bash"), f"sh -c '{UP}; exec sleep 600'"  # a shell misses a key between two programs
    begin(term, sleeper)
    person = terminal("wt", "attach")
    person.wait_line("42")
    person.type(": >mine\r")
    person.wait_line(": >mine")
    assert wt.as_person("hand-back").status == 0
    assert "a person had entered a line" in wt("interrupt", *how).stderr
    begin(term, sleeper)
    assert wt("interrupt", *how).stderr == ""


def test_a_line_that_was_typed_ahead_is_known_once_it_runs(far, gate):
    term = far("bash")
    leave_running(term, str(gate))
    term.send("true", enter=True)
    term.send(f"{CAT} || : >more", enter=True)
    gate.open()
    wait_line(term, "42")
    with pytest.raises(ttyhelm.Error, match="would run the rest"):
        term.interrupt(force=True)


@pytest.mark.parametrize("shell", ["dash", "ash"])
def test_a_line_that_was_typed_ahead_of_a_small_shell_is_forced_or_refused(start, far, gate, shell):
    local, remote = start(shell, name="near"), far(shell)
    for term in local, remote:
        leave_running(term, str(gate))
        term.send(f"{LEAVES_ON_INT}; : >more", enter=True)
    gate.open()
    for term in local, remote:
        wait_screen(term, lambda lines: lines[-1].endswith("42"), "the line")
    with pytest.raises(ttyhelm.Error, match="would run the rest"):
        remote.interrupt(force=True)
    assert local.interrupt(force=True).state == "done"
    assert local.run("test -e more").exit_code == 1


@pytest.mark.parametrize("command", [f"{CAT}; : >more", "both"])
def test_a_shell_that_has_ble_sh_is_forced_only_where_nothing_follows(wt, start, command):
    wt.add_to_rc(".bashrc", f"BLE_VERSION=stand-in; both() {{ {CAT}; : >more; }}")
    check_force(term := start(), CAT)
    begin(term, command)
    with pytest.raises(ttyhelm.Error, match="would run the rest"):
        term.interrupt(force=True)


def test_errexit_gives_its_output_alone_after_a_line_was_forced(start):
    term = start("dash")
    begin(term, f"{CAT}; : >more")
    term.interrupt(force=True)
    result = term.run("set -e; false")
    assert (result.exit_code, result.output) == (1, "")


def test_a_recalled_line_is_known_and_a_forced_one_is_reported_as_over(far):
    term = far("bash")
    begin(term, f"{CAT} || : >more", by_hand=True)
    term.interrupt()
    term.run("clear")
    wait_prompt(term)
    term.keys("C-r")
    term.send("exec cat", enter=True)
    wait_line(term, "42")
    with pytest.raises(ttyhelm.Error, match="would run the rest"):
        term.interrupt(force=True)
    term.interrupt()
    begin(term, CAT, by_hand=True)
    assert term.interrupt(force=True).state == "done"
