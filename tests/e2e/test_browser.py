"""Sessions through a terminal's own page, in a headless Chromium."""

import itertools
import json
import socket
import stat

import psutil
import pytest

import ttyhelm
from tests.e2e.cases import CASES, check_case
from tests.support.browser import browsers_of, give_browser, serve_page
from tests.support.cli import finish
from tests.support.processes import ask_each, wait_gone
from tests.support.programs import SHELLS
from tests.support.sampling import sample
from tests.support.screens import wait_line, wait_prompt
from tests.support.waiting import wait_until

pytestmark = pytest.mark.own_daemon

IN_BROWSER = ("--transport", "browser", "--headless")
TEXT_CASES = [case for case in CASES if case != "invalid_utf8"]
LEAVE_THEIR_SHELL = ("set_e_then_false", "exit_3", "exec_bash", "nested_shell")


@pytest.fixture(autouse=True)
def browser(wt):
    give_browser(wt)


def open_tab(url, name=None):
    return ttyhelm.start(url, name=name, transport="browser", headless=True, policy="open")


@pytest.mark.parametrize("part", sample(range(8), every=8))
def test_cases_are_exact(ttyd, part):
    """A tab is slow to open, so most cases get a new shell in the same one."""
    new_bash = 'cd "$(mktemp -d -p .)" && exec bash'
    single = ttyd(shell=["sh", "-c", new_bash])
    endless = ttyd(shell=["sh", "-c", f'while ({new_bash}); do echo "shell $((n += 1))"; done'])
    shared, shells = open_tab(endless.url), itertools.count(1)
    for case in TEXT_CASES[part::8]:
        print(case)
        if case in LEAVE_THEIR_SHELL:
            with open_tab(single.url, case) as session:
                check_case(session, case)
        else:
            check_case(shared, case)
            shared.send("exit 0", enter=True)
            wait_line(shared, f"shell {next(shells)}")
            wait_prompt(shared)
            shared.run(":", adopt_shell=True)


def test_start_run_stop(wt, ttyd):
    started = wt("session", "start", ttyd().url, "--transport", "browser")
    assert started.status == 0
    assert "no display" in started.stderr
    session = ttyhelm.session()
    wait_prompt(session)
    status = wt.json("status")
    assert status["transport"] == "browser"
    assert wt.ok("run", "--", "echo $FAR_SIDE; stty size") == f"yes\n{status['rows']} {status['cols']}\n"
    assert wt.error("resize", 80, 24)["code"] == "bad_request"

    answers = r"stty -icanon -echo min 0 time 10; printf '\033[6n'; cat | tr -cd R; stty sane"
    assert session.run(answers).output == "R"

    (chromium,) = browsers_of(wt)
    family = [chromium, *chromium.children(recursive=True)]
    sockets = itertools.chain(*ask_each(family, psutil.Process.net_connections).values())
    assert not [each for each in sockets if each.status == psutil.CONN_LISTEN]
    (profile,) = (path.parent for path in wt.wt_home.rglob("Default"))
    assert stat.S_IMODE(profile.stat().st_mode) == 0o700

    shell = psutil.Process(int(wt.ok("run", "--", "echo $$")))
    wt.ok("session", "stop")
    wait_gone(shell)
    wait_gone(chromium)


@pytest.mark.needs("busybox")
@pytest.mark.slow
def test_late_answers_to_busybox_prompts_never_reach_a_command(wt, ttyd):
    slow_page = wt.home / "slow.js"  # xterm.js parses, and so answers, on a timer
    slow_page.write_text(
        "({ open() { const set = setTimeout; return (setTimeout = (run, ms = 0) => set(run, ms + 150)); } })"
    )
    wt.configure(f'[sites.ash]\nurl = "{ttyd(shell=SHELLS["ash"]).url}"\nrecipe = "{slow_page}"')
    session = open_tab("ash")
    for _ in range(4):
        assert session.run("stty -icanon min 0 time 4; od -An -c; stty icanon min 1 time 0").output == ""


def test_terminal_in_a_frame_of_another_site(ttyd):
    with serve_page(f'<iframe src="{ttyd().url}" width="900" height="500"></iframe>') as url:
        assert open_tab(url).run("echo $FAR_SIDE").output == "yes\n"


def test_every_loss_ends_the_session(wt, ttyd, gate):
    servers = {loss: ttyd() for loss in ("shell-dies", "server-dies", "browser-dies")}
    for loss, server in servers.items():
        open_tab(server.url, loss)
    losses = {
        "shell-dies": lambda: servers["shell-dies"].process.children()[0].kill(),
        "server-dies": servers["server-dies"].process.kill,
        "browser-dies": browsers_of(wt)[0].kill,
    }
    for loss, cause in losses.items():
        client = wt.spawn("run", "-s", loss, "--json", "--", f"touch {loss}; {gate}")
        wait_until((wt.cwd / loss).exists, "the command to start")
        cause()
        assert json.loads(finish(client).stdout)["error"]["code"] == "session_ended"
        assert wt.error("run", "-s", loss, "--", "true")["code"] == "session_ended"
    assert open_tab(servers["browser-dies"].url, "again").run("echo back").output == "back\n"


def test_pages_that_give_no_terminal(wt, ttyd):
    locked = ttyd("--credential", "me:hunter2")
    open_tab(f"http://me:hunter2@127.0.0.1:{locked.port}", "keeps-the-browser")
    with serve_page("<h1>Hello</h1>") as url:
        plain = wt.error("session", "start", f"{url}?token=hunter2", *IN_BROWSER)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{deaf.getsockname()[1]}/"
        gone = wt.error("session", "start", f"{url}?token=hunter2", *IN_BROWSER)
    no_password = wt.error("session", "start", ttyd("--credential", "me:other").url, *IN_BROWSER)
    assert (plain["code"], gone["code"], no_password["code"]) == (
        "unreachable",
        "unreachable",
        "login_required",
    )
    assert "no terminal on this page" in plain["message"]
    assert "CONNECTION_REFUSED" in gone["message"]
    assert "hunter2" not in str([plain, gone])
    wt.ok("session", "stop", "-s", "keeps-the-browser")
    assert wt.files_holding("hunter2") == []


@pytest.mark.parametrize("verb", [("login",), ("session", "start", *IN_BROWSER)])
def test_a_snap_that_is_kept_out_of_the_profile_is_not_called_busy(wt, verb):
    snap = wt.home / "snap"
    log = "Failed to create SingletonLock: Permission denied (13). Failed to create a ProcessSingleton"
    snap.write_text(f"#!/bin/sh\necho '{log}' >&2; exit 21")
    snap.chmod(0o755)
    wt.configure(f'browser = "{snap}"')
    with serve_page("") as url:
        error = wt.with_env(DISPLAY="pretended").error(*verb, url)
    assert error["code"] == "unreachable" and "not a snap" in error["hint"]


def test_browser_setting_that_is_wrong(wt, ttyd):
    url = ttyd().url
    wt.configure('browser = "/no/such/chrome"')
    assert wt.error("session", "start", url, *IN_BROWSER)["code"] == "bad_config"
    wt.configure('browser = "false"')
    assert "did not start" in wt.error("session", "start", url, *IN_BROWSER)["message"]
