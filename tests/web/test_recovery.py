"""The page's address and its open tabs outlive the daemon, and end when it is stopped."""

import socket

import psutil
import pytest

import ttyhelm
from tests.support.daemons import (
    check_no_complaint,
    daemon_process,
    kill_daemon,
    killing_the_daemon,
)
from tests.support.processes import processes_of
from tests.support.servers import free_port
from tests.support.waiting import wait_until
from tests.web.page import Pane
from tests.web.test_auth import Visitor

pytestmark = pytest.mark.own_daemon


def is_free(port):
    try:
        socket.create_server(("127.0.0.1", port)).close()
    except OSError:
        return False
    return True


@killing_the_daemon
def test_an_open_tab_comes_back_by_itself_and_can_type(wt, term, pane, url, new_page, replace_daemon):
    pane.wait_prompt()
    pane.ask("void (terminal.reset(), terminal.write('stale'))")  # only a new connection paints over it
    pane.wait_line("stale")
    replace_daemon(wt)
    pane.wait_lines(lambda lines: "stale" not in lines and any(lines), "a fresh screen")
    pane.type("echo back-$((6 * 7))\n")
    pane.wait_line("back-42")
    Pane(new_page(url), term).wait_live().wait_line("back-42")
    check_no_complaint()


def test_the_port_is_held_between_daemons_and_the_workspaces_come_back(wt):
    other = wt.inside("other").with_env(TOKEN="only-in-memory")
    first = Visitor(wt.json("ui", "--no-open", "--port", 0)["url"])
    second = Visitor(other.json("ui", "--no-open", "--port", free_port())["url"])
    wt.ok("ui", "--no-open")
    for _ in range(2):
        kill_daemon(wt)
        assert not is_free(first.port)
        assert not is_free(second.port)
        assert first.refusal(Authorization=f"Bearer {second.secret}") == "denied"
    opened = second.post("OpenSession", {"workspace": str(other.cwd), "cols": 80, "rows": 24})["result"]
    assert ttyhelm.session(opened["name"]).run('test "${#TOKEN}" = 14').exit_code == 0
    assert psutil.Process(opened["pid"]).net_connections() == []
    assert Visitor(wt.json("ui", "--no-open")["url"]).secret == first.secret
    assert wt.files_holding(first.secret) == wt.files_holding("only-in-memory") == []

    kill_daemon(wt)
    wt.ok("daemon", "stop")
    assert is_free(first.port)
    assert is_free(second.port)
    wt.ok("ui", "--no-open", "--port", first.port)
    assert first.refusal() == "denied"


def test_the_idle_exit_gives_up_the_port(wt):
    visitor = Visitor(wt.json("ui", "--no-open", "--port", 0)["url"])
    wt.configure("idle_exit = 0.5")
    visitor.ticket()  # which reads the settings
    wait_until(lambda: not processes_of(wt.wt_home), "the daemon and the keeper to leave")
    assert is_free(visitor.port)


def test_with_no_page_the_next_daemon_loads_no_web_server(wt, term):
    wt.ok("daemon", "restart")
    assert [each.path for each in daemon_process().memory_maps() if "aiohttp" in each.path] == []
