"""The bash of RHEL 8 and Ubuntu 20.04, from conda-forge. For macOS's too, put a 3.2 in .tools/bash-3.2."""

import pytest

from tests.e2e.cases import CASE_SIZE, CASES, check_case
from tests.support.programs import CHECKOUT, from_conda_forge

pytestmark = pytest.mark.slow

VERSIONS = ["4.4", "5.0"] + ["3.2"] * (CHECKOUT / ".tools/bash-3.2").exists()


@pytest.fixture(scope="session", params=VERSIONS)
def old_bash(request):
    return str(from_conda_forge("bash", request.param))


@pytest.mark.parametrize("case", CASES)
def test_case_is_exact(old_bash, start, case):
    check_case(start(old_bash, **CASE_SIZE), case)


@pytest.mark.parametrize(
    ("command", "status"),
    [
        ("set -e; false; touch ran", 1),
        ("trap : INT; set -e; f() { (exit 7); touch ran; }; f", 7),
        ("if", 2),
        ("for i in 1 2; do echo $i", 2),
        ("echo )", 2),
        ("true\ntouch ran &&", 2),
    ],
)
def test_a_failure_has_its_status_and_the_shell_lives(old_bash, start, command, status):
    if "3.2" in old_bash and "(exit" in command:
        pytest.xfail("3.2 runs no ERR trap after a subshell")
    session = start(old_bash)
    for _ in range(2):
        assert session.run(command).exit_code == status
        assert session.run("echo $?; ls").output == f"{status}\n"


@pytest.mark.parametrize("failing", ["false", "echo $nope", "eval 'echo $nope'", ". ./lines"])
def test_nothing_runs_after_a_failure_under_nounset(old_bash, wt, start, failing):
    (wt.cwd / "lines").write_text("echo $nope\ntouch ran\n")
    session = start(old_bash)
    assert session.run(f"set -eu; {failing}; touch ran").exit_code
    if failing == "false" or (failing == "echo $nope" and "3.2" not in old_bash):
        for _ in range(3):
            assert session.run(f"set -eu; {failing}; touch ran").exit_code == 1
    assert not (wt.cwd / "ran").exists()


def test_an_unset_variable_fails_its_part_of_a_pipeline(old_bash, start):
    session = start(old_bash)
    assert session.run("set -eu; true | cat $nope || echo on").output.endswith("\non\n")
    for fine in (
        "true | exit 0",
        "true | cat",
        "true | { :; }",
        "f() { :; }; true | f",
        "true | x=1",
        "(exit 0)",
    ):
        result = session.run(f"set -eu; {fine} || echo no")
        assert (result.output, result.exit_code) == ("", 0), fine


def test_the_users_prompt_hook_goes_on_running(old_bash, wt, start):
    wt.add_to_rc(".bashrc", "count() { n=$((n + 1)); }; PROMPT_COMMAND=count")
    session = start(old_bash)
    counts = [int(session.run("echo $n").output) for _ in range(3)]
    assert counts == [counts[0], counts[0] + 1, counts[0] + 2]


def test_a_terminal_left_non_blocking_does_not_reach_the_next_run(old_bash, start):
    session = start(old_bash)
    for _ in range(3):
        session.run("python3 -c 'import os; os.set_blocking(0, False)'")
        assert session.run("python3 -c 'import os; print(os.get_blocking(0))'").output == "True\n"


@pytest.mark.own_daemon
@pytest.mark.default_policy
def test_policy_learns_the_directory(old_bash, wt, start):
    start(old_bash, policy="guarded").run("f() { echo $HOME; }")
    assert wt.error("run", "--timeout", "30", "--", "rm -r doomed; f")["code"] == "needs_approval"
    assert [each["cwd"] for each in wt.json("approvals")["approvals"]] == [str(wt.cwd)]


def test_a_job_gets_the_shells_state_and_a_terminal_of_its_own(old_bash, wt, start):
    session = start(old_bash)
    session.run("kept=3; f() { echo $kept; }")
    job = session.run_background("f")
    assert job.terminal != session.name
    assert wt.ok("job", "output", job.job, "--wait") == "3\n"
