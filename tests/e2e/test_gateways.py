"""Sites that are commands: a menu of ours, a relay like AWS's, and a real sshd that gives only a terminal."""

import json
import random
import shlex
import subprocess
import sys
from dataclasses import replace

import psutil
import pytest

import ttyhelm
from tests.e2e.cases import CASE_SIZE, CASES, check_case
from tests.support.cli import shared_daemon
from tests.support.processes import processes_of
from tests.support.programs import CHECKOUT, SCRIPTS, program
from tests.support.sampling import slow
from tests.support.screens import wait_screen
from tests.support.sshd import serve_sshd
from tests.support.waiting import wait_until

MENU = [sys.executable, "-I", "-S", str(CHECKOUT / "tests/support/menu.py")]
STEPS = """{ expect = 'Opt> $', send = "{target}" }, { expect = 'ID> $', send = "1" }"""
SITES = f"""
default_site = "menu"
[sites.menu]
command = {json.dumps(MENU)}
steps = [{STEPS}]
[sites.locked]
command = {json.dumps([*MENU, "--password"])}
steps = [{{ expect = 'Password: $', send = "sesame" }}, {STEPS}]
[sites.half-raw]
command = {json.dumps([*MENU, "--half-raw", "{target}"])}
[sites.bastion]
command = ["env", "PS1=bastion$ ", "sh"]
steps = [{{ expect = '[$] $', send = "test {{target}} = web1 && {shlex.join(MENU)} {{target}}" }}]
"""
NOISE = random.Random(0).randbytes(300_000)


@pytest.fixture(scope="module")
def ssh_gateway(far_user):
    """The command for it, less the host."""
    with serve_sshd(env=far_user.env, cwd=far_user.cwd, terminal_only=True) as server:
        yield [program("ssh"), "-F", str(server.directory / "ssh_config"), f"-oPort={server.port}"]


@pytest.fixture(scope="module")
def shared_wt_home(tmp_path_factory):
    """A daemon for this file, whose settings no other needs."""
    yield from shared_daemon(tmp_path_factory.mktemp("gateways"))


@pytest.fixture(autouse=True)
def sites(wt):
    wt.configure(SITES)


@pytest.fixture
def way(request, wt):
    """The target that leads through it."""
    if request.param != "sshd":
        return f"site://{request.param}/web1"
    command = [*request.getfixturevalue("ssh_gateway"), "{target}"]
    wt.configure(f"{SITES}[sites.pod]\ncommand = {json.dumps(command)}")
    return "site://pod/127.0.0.1"


def ways_and_cases():
    for way, every in ("menu", 26), ("sshd", 27), ("half-raw", 99):
        for index, case in enumerate(CASES):
            yield pytest.param(way, case, marks=[pytest.mark.slow] * (index % every != 1))


@pytest.mark.parametrize(("way", "case"), list(ways_and_cases()), indirect=["way"])
def test_case_is_exact(wt, way, case):
    session = ttyhelm.start(way, policy="open", **CASE_SIZE)
    assert session.run(f"cd {shlex.quote(str(wt.cwd))} && echo $FAR_SIDE").output == "yes\n"
    check_case(session, case)


@pytest.mark.parametrize("way", ["menu", "sshd", *slow("half-raw")], indirect=True)
def test_transfer_is_verified(wt, way):
    (wt.cwd / "noise").write_bytes(NOISE)
    session = ttyhelm.start(way)
    assert session.upload("noise", f"{wt.home}/there").verified
    assert session.download(f"{wt.home}/there", "back").verified
    assert (wt.cwd / "back").read_bytes() == (wt.home / "there").read_bytes() == NOISE


@pytest.mark.slow
def test_the_sshd_gives_only_a_terminal(ssh_gateway):
    for words in (["127.0.0.1", "echo ran"], ["-s", "127.0.0.1", "sftp"]):
        done = subprocess.run([*ssh_gateway, *words], stdin=subprocess.DEVNULL, capture_output=True)
        assert done.returncode and b"ran" not in done.stdout


@pytest.mark.slow
@pytest.mark.parametrize("way", ["menu", "sshd", "half-raw"], indirect=True)
def test_wsh_and_wcp(wt, way):
    wsh, wcp = (replace(wt, executable=SCRIPTS / name) for name in ("wsh", "wcp"))
    outcome = wsh(way, "--", f"tee {wt.home}/there; exit 7", stdin=NOISE)
    assert (outcome.status, outcome.raw) == (7, NOISE)
    wcp.ok(f"[{way}]:{wt.home}/there", "back")
    assert (wt.cwd / "back").read_bytes() == NOISE


def test_it_is_remote_like_any_site(wt, name):
    term = ttyhelm.start("web7", name=name)
    assert (term.status().target, term.status().policy) == ("site://menu/web7", "guarded")
    assert ttyhelm.start(name=f"{name}-2", like=name).run("echo $FAR_HOST").output == "web7\n"
    assert wt.error("run", "--", "true")["code"] == "no_session"
    wt.configure(SITES.replace('send = "1"', 'send = "2"'))
    with pytest.raises(ttyhelm.Error, match="has changed"):
        ttyhelm.start(name=f"{name}-3", like=name)


@pytest.mark.parametrize(
    ("site", "cause"),
    [("bastion", "own shell"), pytest.param("menu", "No such asset", marks=pytest.mark.slow)],
)
def test_a_host_that_is_not_reached_is_an_error(wt, name, site, cause):
    with pytest.raises(ttyhelm.Error, match=cause) as refusal:
        ttyhelm.start("db1", site=site, name=name)
    assert refusal.value.code == "unreachable"
    assert ttyhelm.session(name).status().state == "ended"


@pytest.mark.slow
@pytest.mark.parametrize("signal", ["HUP", "KILL"])
def test_starting_again_leaves_the_menu_that_came_back(wt, name, signal):
    term = ttyhelm.start("web1", name=name, policy="open")
    term.run(f"(sleep 0.2; kill -s {signal} $$) &")
    wait_screen(term, lambda lines: "[Host]>" in "".join(lines), "the menu")
    assert ttyhelm.start(name=name).run("echo $FAR_HOST").output == "web1\n"


@pytest.mark.slow
@pytest.mark.own_daemon
@pytest.mark.parametrize(("site", "prompt"), [("bastion", "bastion$"), ("menu", "[Host]>")])
def test_a_host_that_drops_before_the_first_command(wt, name, site, prompt):
    term = ttyhelm.start("web1", site=site, name=name)
    wt.ok("daemon", "restart")
    psutil.Process(term.status().pid).children(recursive=True)[-1].kill()
    wait_screen(term, lambda lines: "".join(lines).endswith(prompt), "the gateway")
    assert wt.error("run", "-s", name, "--", "true")["code"] == "shell_changed"
    assert ttyhelm.start(name=name).run("echo $FAR_HOST").output == "web1\n"


@pytest.mark.slow
def test_durable_session_takes_the_steps_at_each_connection(wt, name, ssh_gateway):
    """The menu is behind sshd: a holder among the command's own descendants would be ended with it."""
    command = [*ssh_gateway, "127.0.0.1"]
    steps = f"""{{ expect = '> $', send = "{shlex.join(MENU)}; exit" }}, {STEPS}"""
    wt.configure(f"[sites.far]\ncommand = {json.dumps(command)}\nsteps = [{steps}]\ndurable = true")
    term = ttyhelm.start("site://far/web3", name=name)
    term.run("K=kept")
    (client,) = (each for each in processes_of(wt.wt_home) if each.cmdline()[1:] == command[1:])
    client.kill()
    assert term.run("echo $K $FAR_HOST").output == "kept web3\n"


@pytest.mark.slow
def test_passwords_are_left_to_a_person_and_the_steps_go_on(wt, terminal):
    person = terminal("wsh", "site://locked/web1", "--", "echo on $FAR_HOST")
    for prompt in ("Password:", "app@web1's password:"):
        person.wait_line(prompt)
        person.type("sesame\r")
    person.wait_line("on web1")


@pytest.mark.slow
@pytest.mark.own_daemon
def test_only_a_session_that_has_arrived_outlives_the_daemon(wt):
    there, waiting = (
        ttyhelm.start("web1", site="bastion", name="a"),
        ttyhelm.start("site://locked/web1", name="b"),
    )
    assert waiting.status().state == "login_pending"
    assert wt.error("run", "-s", "b", "--", "true")["code"] == "login_required"
    wt.ok("daemon", "restart")
    assert there.run("echo $FAR_HOST").output == "web1\n"
    wait_until(lambda: "steps were not finished" in (waiting.status().reason or ""), "it to be ended")
