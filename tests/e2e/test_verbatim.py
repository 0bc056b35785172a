import pytest

import ttyhelm
from tests.e2e.cases import CASE_SIZE
from tests.support.programs import SHELLS
from tests.support.runs import leave_running
from tests.support.sampling import sample
from tests.support.waiting import PATIENCE_S

pytestmark = pytest.mark.own_daemon


@pytest.fixture
def verbatim(wt, ttyd):
    def start(*shell):
        wt.configure(f'[sites.far]\nurl = "{ttyd(shell=shell or ["bash"]).url}"\nframing = "verbatim"')
        return ttyhelm.start("far", policy="open", **CASE_SIZE)

    return start


@pytest.mark.parametrize("kind", sample(SHELLS, every=3))
def test_one_line_commands_are_exact(verbatim, kind):
    session = verbatim(*SHELLS[kind])
    for command, status, output in [
        ("cd /usr && A='a # b'", 0, b""),
        ("echo $PWD \"$A\" 你好; sh -c 'exit 9'", 9, "/usr a # b 你好\n".encode()),
        ("echo a;", 0, b"a\n"),
        (r"printf '\n\r a\r\n'", 0, b"\n\r a\r\n"),
        (f"printf %s {'x' * 700} | wc -c", 0, b"700\n"),
        ("true", 0, b""),
    ]:
        result = session.run(command, raw=True)
        assert (result.exit_code, result.raw, result.incomplete) == (status, output, False)


def test_the_command_is_typed_unchanged_and_first(wt, verbatim):
    session = verbatim()
    session.run('echo "it\'s" | tr a-z A-Z')
    history = session.run("history; declare -F | grep -c __wt").output.splitlines()
    assert history[0].split(maxsplit=1)[1].startswith('echo "it\'s" | tr a-z A-Z; printf ')
    assert history[-1] == "0"


def test_what_cannot_be_typed_unchanged_is_refused(wt, verbatim):
    session = verbatim()
    for rest in ["\necho b", " # why", " 'open", " \t", ' "!!"', " <<EOF", " |", " \\", " " + "x" * 4000]:
        assert wt.error("run", "--", f"touch ran{rest}")["code"] in ("bad_request", "too_large")
    assert session.run("ls").output == ""


def test_a_line_that_the_shell_would_cut_does_not_run(wt, verbatim):
    session = verbatim(*SHELLS["ash"])
    assert wt.error("run", "--", "touch ran" + " " * 2000 + "x")["code"] == "too_large"
    assert session.run("ls").output == ""


def test_an_abandoned_line_gets_its_status(wt, verbatim):
    session = verbatim()
    assert session.run("echo hi )").exit_code == 2
    leave_running(session, "sleep 300")
    assert wt.error("run", "--", "touch ran")["code"] == "busy"
    session.interrupt()
    assert session.wait_done(timeout=PATIENCE_S).exit_code == 130
    assert session.run("ls").output == ""


def test_a_killed_job_does_not_go_on_with_its_line(wt, verbatim):
    session = verbatim()
    job = session.run_background("sh -c 'echo up; exec sleep 600'; touch after").job
    assert session.wait_text("up").matched
    assert wt.json("job", "kill", job)["state"] == "killed"
    assert session.run("jobs; ls").output == ""


@pytest.mark.parametrize("kind", sample(SHELLS, every=2))
def test_a_job_that_ignores_ctrl_c_is_killed(wt, verbatim, kind):
    session = verbatim(*SHELLS[kind])
    job = session.run_background("""sh -c 'trap "" INT; echo $$ >pid; echo up; exec sleep 600'""").job
    assert session.wait_text("up").matched
    killed = wt.json("job", "kill", job)
    assert (killed["state"], killed["reason"]) == ("killed", None)
    assert session.run("kill -0 $(cat pid)").exit_code == 1
