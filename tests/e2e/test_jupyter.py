"""Sessions on a real JupyterLab, with no browser."""

import http.cookiejar
import json
import urllib.request

import pytest

import ttyhelm
from tests.support.cli import finish
from tests.support.daemons import kill_daemon
from tests.support.relay import Relay
from tests.support.runs import leave_running
from tests.support.waiting import wait_until
from ttyhelm.transports.logins import Cookie, Logins


@pytest.fixture
def relay(jupyter, wt):
    with Relay(jupyter.port) as relay:
        yield relay
        relay.silent = relay.refusing = False
        wt("session", "stop")  # while there is still a way to delete its terminal


def terminal_of(wt):
    return wt.json("direct-info")["endpoint"].rpartition("/")[2]


def handover_files(wt):
    return list((wt.wt_home / "state/handover").glob("*"))


def test_start_run_resize_stop(wt, jupyter):
    started = wt("session", "start", jupyter.url, "--cols", 90, "--rows", 20)
    assert "directly to Jupyter" in started.stderr
    term, terminal = ttyhelm.session(), terminal_of(wt)
    assert term.run("echo $FAR_SIDE; stty size; printenv COLUMNS").output == "yes\n20 90\n"
    term.resize(70, 25)
    assert term.run("stty size").output == "25 70\n"
    assert terminal in jupyter.terminals()
    term.stop()
    wait_until(lambda: terminal not in jupyter.terminals(), "the terminal to be deleted")


@pytest.mark.parametrize("query", ["", "?token=wrong-token"])
def test_missing_or_wrong_token(wt, jupyter, query):
    error = wt.error("session", "start", f"{jupyter.base}lab{query}", "--transport", "direct")
    assert error["code"] == "login_required"
    assert f"wt login {jupyter.base}lab`" in error["hint"]
    assert "wrong-token" not in str(error)


@pytest.mark.own_daemon
def test_cookies_serve_instead_of_the_token(wt, jupyter):
    jar = http.cookiejar.CookieJar()
    urllib.request.build_opener(urllib.request.HTTPCookieProcessor(jar)).open(jupyter.url).close()
    cookies = [Cookie(each.name, each.value, each.path) for each in jar]
    wt.wt_home.joinpath("state").mkdir(parents=True)
    Logins(wt.wt_home / "state/logins.json").save(jupyter.base, cookies)
    assert ttyhelm.start(jupyter.base).run("echo $FAR_SIDE").output == "yes\n"
    info = wt.json("direct-info")
    assert sorted(info["cookies"]) == sorted(each.name for each in cookies)
    assert info["headers"] == ["Cookie", "Origin", "X-XSRFToken"]
    for each in cookies:
        assert wt.files_holding(each.value.strip('"')) == [wt.wt_home / "state/logins.json"]


@pytest.mark.parametrize("fault", ["drop", "reset"])
def test_output_during_a_drop_arrives_once(wt, jupyter, relay, gate, fault):
    term = ttyhelm.start(jupyter.url_at(relay.port))
    term.run("kept=yes")
    resized = 'until [ "$(stty size)" = "20 70" ]; do sleep 0.05; done'
    command = f"echo begun; {resized}; echo before; {gate}; echo after; touch {wt.cwd}/printed; false"
    client = wt.spawn("run", "--json", "--", command)
    term.wait_text("(?m)^begun")
    term.resize(70, 20)  # once the server has acted on this, it has confirmed all the input before it
    term.wait_text("(?m)^before")
    gate.wait_reached()
    relay.refusing = True
    getattr(relay, fault)()
    gate.open()
    wait_until((wt.cwd / "printed").exists, "the command to go on")
    relay.refusing = False
    result = json.loads(finish(client).stdout)
    assert result["output"] == "begun\nbefore\nafter\n"
    assert (result["exit_code"], result["incomplete"]) == (1, False)
    assert term.run("echo $kept").output == "yes\n"


def test_output_that_the_server_forgot_is_reported(wt, jupyter, relay, gate):
    ttyhelm.start(jupyter.url_at(relay.port))
    client = wt.spawn("run", "--json", "--", f"{gate}; seq 900000; touch {wt.cwd}/printed")
    gate.wait_reached()
    relay.refusing = True
    relay.drop()
    gate.open()
    wait_until((wt.cwd / "printed").exists, "the command to go on")
    relay.refusing = False
    result = json.loads(finish(client).stdout)
    assert (result["exit_code"], result["incomplete"]) == (0, True)


@pytest.mark.parametrize("messages_that_pass", [0, 1], ids=["the wrapper", "its lines"])
def test_a_command_that_is_lost_in_a_drop_is_said_not_to_have_run(wt, jupyter, relay, messages_that_pass):
    term = ttyhelm.start(jupyter.url_at(relay.port))
    term.run("true")
    term.wait_quiet(0.2)
    passing = iter(range(messages_that_pass))
    relay.damage_up = lambda data: data * (next(passing, None) is not None)
    assert term.run("x=ran", timeout=0.5).state == "running"
    relay.damage_up = bytes
    relay.drop()
    with pytest.raises(ttyhelm.Error, match="did not run"):
        term.wait_done(timeout=20)
    assert term.run("echo $x").output == "\n"


def test_terminal_that_went_meanwhile_is_not_replaced(wt, jupyter, relay):
    term = ttyhelm.start(jupyter.url_at(relay.port))
    terminal = terminal_of(wt)
    relay.refusing = True
    relay.drop()
    jupyter.api(f"terminals/{terminal}", "DELETE")
    relay.refusing = False
    wait_until(lambda: term.status().state == "ended", "the session to end")
    assert "the terminal is gone" in term.status().reason


@pytest.mark.own_daemon
def test_session_outlives_the_daemon_and_leaves_no_token(wt, jupyter, gate):
    term = ttyhelm.start(jupyter.url)
    term.run("kept=yes")
    wt.ok("daemon", "restart")
    assert wt.ok("run", "--", "echo $kept") == "yes\n"
    leave_running(term, f"{gate}; echo after; touch {wt.cwd}/printed; false")
    gate.wait_reached()
    kill_daemon(wt)
    gate.open()
    wait_until((wt.cwd / "printed").exists, "the command to go on")
    result = wt.json("wait", "--done", status=1)
    assert result["output"] == "after\n"
    assert term.run("echo $kept").output == "yes\n"

    assert jupyter.token not in str(
        [wt("status", "--json"), wt("direct-info"), wt("direct-info", jupyter.url)]
    )
    assert set(wt.files_holding(jupyter.token)) < set(handover_files(wt))
    assert {path.stat().st_mode & 0o777 for path in handover_files(wt)} == {0o600}
    assert term.run("exit 3").exit_code == 3
    wait_until(lambda: not handover_files(wt), "the credentials to be deleted")
