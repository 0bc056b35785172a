"""bash outlives `set -e` in sourced scripts and next to traps, and runs nothing after the failure."""

import signal

import psutil
import pytest

import ttyhelm
from tests.support.programs import from_conda_forge
from tests.support.runs import leave_running
from tests.support.sampling import slow

UNSET = "bash: nope: unbound variable\n"
AUDIT = "trap 'echo \"$BASH_COMMAND\" >>~/audit' DEBUG; trap 'echo \"bye $?\" | tee ~/bye' EXIT\n"


@pytest.fixture(params=["present", *slow("4.4", "5.0")])
def bash(request):
    return "bash" if request.param == "present" else str(from_conda_forge("bash", request.param))


def check_failures(wt, session, failures):
    """Sources each script twice, since a shell that is left in a wrong state dies the second time."""
    for script, output, status in failures:
        (wt.cwd / "deploy").write_text(f"set -eu\n{script}\ntouch ran\n")
        for _ in range(2):
            result = session.run("source deploy; touch ran")
            assert (result.exit_code, result.session_ended) == (status, False), script
            assert output in result.output
            assert session.run("echo $? ${inner-} *").output == f"{status} deploy\n", script
    assert "__wt_look" not in session.run("trap -p DEBUG").output


FAILURES = [
    ("false", "", 1),
    ("echo $nope", UNSET, 1),
    ("f() { local inner=1; for x in $nope; do :; done; }; f </dev/null >/dev/null", UNSET, 1),
    ("for ((i = 0; i < 1600; i++)); do :; done; echo $nope", UNSET, 1),
    ("if then", "syntax error", 2),
]


def test_a_sourced_script_fails_only_the_command(wt, start, bash):
    check_failures(wt, start(bash), FAILURES)


def test_a_sites_traps_last_through_such_failures(wt, start, bash):
    (wt.home / ".bashrc").write_text(AUDIT)
    session = start(bash)
    check_failures(wt, session, FAILURES)
    session.run("echo last")
    assert (wt.home / "audit").read_text().endswith("echo last\n")
    ended = session.run("set -e; exit 7")
    assert (ended.output, ended.exit_code, ended.session_ended) == ("exit\nbye 7\n", 7, True)


def test_a_debug_trap_that_functions_inherit_breaks_no_run(wt, start, bash):
    (wt.home / ".bashrc").write_text("shopt -s extdebug; trap : DEBUG")
    check_failures(wt, start(bash), FAILURES[:2])


def test_a_prompt_hook_before_ours_may_fail(wt, start, bash):
    """bash-preexec and direnv put theirs first, and pass the last status on."""
    session = start(bash)
    session.run('pass_on() { return $?; }; PROMPT_COMMAND="pass_on; $PROMPT_COMMAND"')
    check_failures(wt, session, FAILURES[:2])


def test_a_script_may_set_traps_of_its_own(wt, start, bash):
    failures = [
        ("trap 'echo clean' EXIT; for x in $nope; do :; done", UNSET, 1),
        ("trap - EXIT ERR; false", "", 1),
        ("trap 'echo oops' ERR; trap 'echo clean' EXIT INT; echo $nope", UNSET, 1),
        ("trap 'echo oops' ERR; false", "oops\n", 1),
    ]
    if bash == "bash":  # an older one outlives this only once
        failures.append(("trap 'echo oops' ERR; (exit 3)", "oops\n", 3))
    session = start(bash)
    check_failures(wt, session, failures)
    assert session.run("trap -p EXIT").output == "trap -- 'echo clean' EXIT\n"
    assert "echo clean" in session.run('set -e; kept=$(trap -p INT); echo "$kept"').output


def test_a_script_finds_its_traps_as_it_set_them(wt, start, bash):
    session = start(bash)
    assert session.run("set -e; trap 'echo a' EXIT; trap -p EXIT").output == "trap -- 'echo a' EXIT\n"
    assert session.run("trap").output.startswith("trap -- 'echo a' EXIT\n")
    (wt.cwd / "add").write_text("""trap "$(trap -p EXIT | cut -d\\' -f2); echo b" EXIT""")
    session.run("source add")
    assert session.run("exit").output == "exit\na\nb\n"


@pytest.mark.parametrize("kind", ["bash", "zsh"])
def test_an_err_trap_from_start_up_is_kept(wt, start, kind):
    (wt.home / f".{kind}rc").write_text("trap 'echo failed' ERR")
    session = start(kind)
    session.run("source /dev/null")
    assert session.run("false; true").output == "failed\n"


def test_a_stop_under_nounset_leaves_the_shell_usable(start, bash):
    session = start(bash)
    assert session.run("set -u; sh -c 'kill -TSTP $$'; echo no").exit_code == 128 + signal.SIGTSTP
    assert session.run("echo on").output == "on\n"


def test_our_debug_trap_leaves_a_loop_of_one_command(wt, start, bash):
    """While it is set, it can swallow a Ctrl-C."""
    (wt.cwd / "spin").write_text(
        "set -e; n=0; while ((++n < 4000)); do ((++n < 4000)) || break; done; echo $-"
    )
    assert "T" not in start(bash).run("source spin").output


def test_an_error_in_a_pipeline_ends_only_its_part(start, bash):
    result = start(bash).run("set -eu; echo $nope | cat; echo on")
    assert (result.output, result.exit_code) == (UNSET + "on\n", 0)


def test_verbose_shows_none_of_our_traps(start, bash):
    assert start(bash).run("set -euv; echo $nope").output == UNSET


def test_a_hang_up_after_a_failure_is_no_error_to_outlive(wt, start, bash, gate):
    (wt.home / ".bashrc").write_text(AUDIT)
    session = start(bash)
    leave_running(session, f"set -eu; {gate}")  # whose loop sleeps after a failed test
    gate.wait_reached()
    psutil.Process(session.status().pid).send_signal(signal.SIGHUP)
    with pytest.raises(ttyhelm.Error) as ended:
        session.wait_done()
    assert ended.value.code == "session_ended"
    assert (wt.home / "bye").exists()


def test_a_remote_exit_has_its_status_next_to_an_exit_trap(start):
    session = start("ttyd")
    session.run("trap 'echo bye' EXIT")
    ended = session.run("exit 7")
    assert (ended.output, ended.exit_code) == ("exit\nbye\n", 7)
