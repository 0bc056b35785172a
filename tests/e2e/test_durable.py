"""Durable sessions: a drop is not an end."""

import os
import re
import signal

import psutil
import pytest

import ttyhelm
from tests.e2e.cases import CASE_SIZE, CASES, check_case
from tests.support.cli import finish
from tests.support.daemons import check_no_complaint, keeper_process, kill_daemon, restart_daemon
from tests.support.durable import durable_far_side, wait_state
from tests.support.processes import wait_gone
from tests.support.programs import program
from tests.support.runs import leave_running
from tests.support.sampling import sample, slow
from tests.support.sso import serve_sso
from tests.support.waiting import wait_until

pytestmark = pytest.mark.own_daemon


@pytest.fixture
def far(wt):
    with durable_far_side(wt) as far:
        yield far


def events(wt, kind):
    return [each for each in wt.json("log", "--all")["events"] if each["kind"] == kind]


def test_command_outlives_a_drop_and_input_waits_for_the_way_back(wt, far, gate):
    session = far.start()
    shell = psutil.Process(int(session.run("K=kept; echo $$").output))
    running = wt.spawn("run", "--", f"echo before; {gate}; echo after; read line; echo got $line; (exit 7)")
    gate.wait_reached()
    with far.unreachable(session):
        assert wt.json("status")["reason"]
        gate.open()
        session.send("once", enter=True)
        kill_daemon(wt)
        assert session.status().state == "reconnecting"
    outcome = finish(running)
    assert (outcome.status, outcome.stdout.replace("once\n", "", 1)) == (7, "before\nafter\ngot once\n")
    assert not session.output().incomplete
    restart_daemon(wt)
    assert session.run("echo $K").output == "kept\n"
    assert [each["outcome"] for each in events(wt, "connection")] == ["disconnected", "reconnected"]
    (socket,) = far.temporary.glob("*/*")
    assert socket.is_socket() and socket.parent.stat().st_mode & 0o777 == 0o700
    (holder,) = far.holders()
    session.stop()
    wait_gone(shell)
    wait_gone(holder)
    check_no_complaint()


@pytest.mark.parametrize("part", sample(range(10), every=10))
def test_cases_are_exact(wt, far_python, part):
    with durable_far_side(wt, env=far_python) as far:
        for case in list(CASES)[part::10]:
            with far.start(name=case, **CASE_SIZE) as session:
                assert all(("python3.6" in each.exe()) == bool(far_python) for each in far.holders())
                session.run('cd "$(mktemp -d -p .)"')
                check_case(session, case)


@pytest.mark.slow
def test_session_whose_login_has_expired_comes_back_with_the_next(wt, ttyd, gate):
    with serve_sso(ttyd().url) as sso, sso.signed_in_browser() as (_, cdp_url):
        wt.ok("login", sso.url, "--cdp", cdp_url)
        assert wt.as_person("session", "start", "--durable", sso.url).status == 0
        session = ttyhelm.session()
        leave_running(session, f"{gate}; echo after")
        gate.wait_reached()
        wt.ok("logout", sso.url)
        kill_daemon(wt)
        gate.open()
        wait_state(session, "reconnecting")
        wait_until(lambda: "wt login" in wt.ok("status"), lambda: wt.ok("status"))
        wt.ok("login", sso.url, "--cdp", cdp_url)
        result = session.wait_done()
        assert (result.output, result.exit_code, result.incomplete) == ("after\n", 0, False)
        session.stop()


def test_session_whose_holder_has_gone_ends_and_never_becomes_a_new_shell(wt, far):
    session = far.start()
    leave_running(session, "sleep 600")
    with far.unreachable(session):
        with pytest.raises(ttyhelm.Error, match="is reconnecting, so nothing ran"):
            session.run("touch ran", timeout=0.1)
        for holder in far.holders():
            holder.kill()
    with pytest.raises(ttyhelm.Error, match="holder has gone"):
        session.wait_done()
    assert session.status().state == "ended"
    assert not far.holders() and not (wt.cwd / "ran").exists()


@pytest.mark.kernel
def test_far_kernel_says_what_waits_for_input(far):
    session = far.start()
    waiting = session.run("read -s secret", until_input=True)
    assert (waiting.state, waiting.inferred, waiting.asks_secret) == ("waiting_input", False, True)
    session.send("x", enter=True)
    session.wait_done()
    assert session.run("printf 'Continue? '; sleep 1", until_input=True).state == "done"
    session.send("cat  -n", enter=True)  # as it was typed, it would have two spaces
    wait_until(lambda: session.status().running == "cat -n", "the program to be named")
    session.interrupt()
    ended = session.run("exit 3")
    assert (ended.exit_code, ended.session_ended) == (3, True)


def test_without_python_it_says_so(wt, tmp_path):
    (tmp_path / "bin").mkdir()
    for name in "sh", "bash", "sleep":
        (tmp_path / "bin" / name).symlink_to(program(name))
    with durable_far_side(wt, shell=[program("bash")], env={"PATH": f"{tmp_path}/bin"}) as far:
        assert "needs Python 3.6" in wt.error("session", "start", far.url)["message"]
        assert ttyhelm.sessions() == []


def test_consent(wt):
    with durable_far_side(wt, site="") as far:
        plain = far.start(name="plain")
        far.relay.drop()
        wait_state(plain, "ended")
        assert "--durable" in wt.error("run", "-s", "plain", "--", "true")["hint"]
        assert re.search(r"(?ms)^ended_at +\d{4}-\d\d-.*^durable +no$", wt.ok("status", "-s", "plain"))

        start = "session", "start", "--durable", far.url
        held = wt.error(*start)
        assert held["code"] == "needs_approval" and not far.holders()
        assert wt.as_person("approve", held["id"]).status == 0
        assert wt.json(*start)["durable"]
        decisions = [(each["outcome"], each["approval"]) for each in events(wt, "decision")]
        assert decisions == [("held", held["id"]), ("approved", held["id"])]

        for setting in "durable = false", 'framing = "verbatim"':
            wt.configure(f'[sites.far]\nurl = "{far.relay.url}"\n{setting}')
            refused = wt.as_person("session", "start", "--durable", "-s", "other", far.relay.url)
            assert refused.status == 255 and "durable session" in refused.stderr
        assert "local session" in wt.error("session", "start", "--durable", "-s", "here")["message"]


@pytest.mark.slow
def test_output_beyond_the_buffer_is_a_flagged_gap(wt, far, gate):
    session = far.start()
    leave_running(session, f"{gate}; seq 3000000; touch printed; (exit 5)")
    gate.wait_reached()
    with far.unreachable(session):
        gate.open()
        wait_until((wt.cwd / "printed").exists, "the command to go on with nobody attached")
    result = session.wait_done()
    assert (result.exit_code, result.incomplete) == (5, True)
    assert result.output.endswith("2999999\n3000000\n")
    wt.ok("export", "-o", "x.cast")
    assert "bytes were printed while we were away" in (wt.cwd / "x.cast").read_text()


@pytest.mark.slow
def test_holder_expires_and_a_stop_that_did_not_get_through_says_so(wt):
    with durable_far_side(wt, settings="durable_expiry = 10") as far:
        session = far.start()
        shell = psutil.Process(int(session.run("echo $$").output))
        with far.unreachable(session):
            assert "may still run" in wt("session", "stop").stderr
            wait_gone(shell)


@pytest.mark.parametrize("verb", ["stop", *slow("restart")])
@pytest.mark.parametrize("way", ["ttyd", *slow("ssh")])
def test_daemon_that_goes_during_a_start_leaves_no_holder(wt, way, verb):
    with durable_far_side(wt, way) as far:
        far.relay.delay = 0.1
        starting = wt.spawn("session", "start", far.url)
        wait_until(lambda: any(far.temporary.glob("ttyhelm-*")), "the holder")
        wt.ok("daemon", verb)
        finish(starting)
        if not ttyhelm.sessions():  # on a busy machine, the start may win
            assert not any(far.temporary.glob("ttyhelm-*"))
        check_no_complaint()


@pytest.mark.slow
def test_daemon_that_is_stopped_names_the_shells_that_it_cannot_end(wt, far):
    with far.unreachable(far.start(name="prod")):
        assert "'prod' cannot be reached, so its shell may still run" in wt("daemon", "stop").stderr
    for holder in far.holders():
        holder.terminate()


@pytest.mark.slow
def test_person_sees_the_outage_and_answers_the_next_login(wt, terminal):
    login = 'printf "Password: "; stty -echo; read -r word; stty echo; [ "$word" = sesame ] && exec bash'
    with durable_far_side(wt, shell=["sh", "-c", login]) as far:
        person = terminal("wsh", "far")
        person.wait_line("Password:")
        person.type("sesame\r")
        wait_until(lambda: [each.state for each in ttyhelm.sessions()] == ["live"], "the login")
        wait_until(lambda: any(each.children() for each in far.holders()), "the shell")
        person.type("K=kept; echo is $K\r")
        person.wait_line("is kept")
        far.relay.drop()
        wait_until(lambda: "reconnecting: the login asks 'Password:'" in person.lines()[0], person.lines)
        person.type("sesame\rtouch ran\r")
        wait_until(lambda: "reconnecting" not in person.lines()[0], person.lines)
        person.type("echo still $K\r")
        person.wait_line("still kept")
        assert not wt.files_holding("sesame") and not (wt.cwd / "ran").exists()
        person.type("exit 3\r")
        assert person.wait_exit() == 3


@pytest.mark.slow
def test_ssh_target_outlives_its_client(wt, sshd):
    os.environ["PATH"] = wt.env["PATH"] = sshd.path
    assert wt.as_person("session", "start", "--durable", sshd.url).status == 0
    session = ttyhelm.session()
    shell = psutil.Process(int(session.run("K=kept; echo $$").output))
    (client,) = (each for each in keeper_process(wt).children(recursive=True) if each.name() == "ssh")
    client.kill()
    assert session.run("echo $K").output == "kept\n"
    session.stop()
    wait_gone(shell)


@pytest.mark.slow
def test_silent_network_is_noticed(far):
    session = far.start()
    session.run("K=kept")
    far.relay.silent = True
    wait_state(session, "reconnecting")
    far.relay.silent = False
    far.relay.drop()
    assert session.run("echo $K").output == "kept\n"


@pytest.mark.parametrize(
    "shell", slow(["bash"], ["zsh"], ["dash"], ["busybox", "ash"], ["fish"]), ids=" ".join
)
def test_same_shell_is_started_and_no_frame_runs_in_the_outer_one(wt, shell):
    with durable_far_side(wt, shell=shell) as far:
        session = far.start()
        (holder,) = far.holders()
        assert [each.cmdline() for each in holder.children()] == [shell]
        leave_running(session, "K=kept; cat >typed")
        wait_until((wt.cwd / "typed").exists, "cat")
        ended = set()
        for ending in signal.SIGKILL, signal.SIGINT:
            wait_until(lambda: far.attachers() - ended, "a new attacher")
            wait_state(session, "live")
            (attacher,) = far.attachers()
            ended.add(attacher)
            os.kill(attacher.pid, ending)
            session.send("x; touch ran\ntouch ran", enter=True)
            wait_until(lambda: (wt.cwd / "typed").read_text().count("\n") == (2 if ending == 9 else 4), "it")  # noqa: B023
        session.interrupt()
        assert session.run("echo $K").output == "kept\n"
        assert not (wt.cwd / "ran").exists()
