"""A client that is killed in the middle of a request costs neither the session nor the daemon anything."""

import signal
import socket

import pytest

import ttyhelm
from tests.support.daemons import check_no_complaint, check_usable, daemon_process, keeper_process
from tests.support.screens import wait_prompt
from tests.support.waiting import wait_until
from ttyhelm.api import wire
from ttyhelm.api.files import ListFiles
from ttyhelm.api.jobs import StartJob
from ttyhelm.api.requests import (
    Attach,
    ExportCast,
    Interrupt,
    ListRuns,
    PipeCommand,
    ReadOutput,
    Resize,
    RunCommand,
    SendText,
    StartSession,
    StopSession,
    TakeSnapshot,
    WaitDone,
    WaitExit,
    WaitQuiet,
    WaitText,
)
from ttyhelm.api.viewers import AskHuman
from ttyhelm.client.link import Client
from ttyhelm.paths import Home

pytestmark = pytest.mark.own_daemon

REQUESTS = [
    RunCommand(command="seq 100000"),
    StartJob(command="true"),
    PipeCommand(command="cat"),
    ListFiles(path="."),
    WaitDone(),
    ReadOutput(),
    WaitText(pattern="never"),
    WaitQuiet(seconds=600),
    WaitExit(),
    Interrupt(),
    SendText(text="unasked", secret=True),
    Resize(cols=90, rows=20),
    TakeSnapshot(scrollback=True),
    Attach(cols=100, rows=30),
    AskHuman(message="look"),
    ListRuns(),
    ExportCast(),
]


def abandon(request, after):
    """To the daemon, a killed client is a socket that closes with nothing read."""
    with Client().exchange(request):
        after()


def test_each_request_may_be_abandoned(term):
    term.run("K=kept; seq 100000")
    daemon = daemon_process()
    for request in REQUESTS:
        for after in term.status, lambda: term.wait_quiet(0.03):
            abandon(request, after)
            check_usable(term)
    descriptors = daemon.num_fds()
    for request in REQUESTS:
        abandon(request, term.status)
        check_usable(term)
    wait_until(lambda: daemon.num_fds() <= descriptors, "the connections to be closed")
    check_no_complaint()


def test_abandoned_start_leaves_no_program(wt, term):
    keeper = keeper_process(wt)
    keeper.send_signal(signal.SIGSTOP)
    abandon(StartSession(session="unwanted", cwd=str(wt.cwd), env=wt.env), lambda: term.wait_quiet(0.2))
    term.wait_quiet(0.2)
    keeper.send_signal(signal.SIGCONT)
    wanted = ttyhelm.start(name="wanted")
    assert wanted.run("echo mine").output == "mine\n"
    shells = {term.status().pid, wanted.status().pid}
    wait_until(lambda: {child.pid for child in keeper.children()} == shells, "the third shell to end")
    check_no_complaint()


def test_abandoned_stop_is_finished(wt, start):
    wt.configure("grace = 0.5")
    term = start()
    term.run("trap '' HUP TERM")
    keeper = keeper_process(wt)
    abandon(StopSession(), lambda: wait_until(lambda: not ttyhelm.sessions(), "the stop to begin"))
    wait_until(lambda: not keeper.children(), "the shell to be killed")


@pytest.mark.parametrize("delivery", ["half", "garbage", "oversize"])
def test_request_that_never_came_whole(term, delivery):
    whole = wire.message(verb="RunCommand", fields=RunCommand(command="touch ran"))
    sent = {
        "half": whole[:-5],
        "garbage": wire.frame(wire.MESSAGE, b"\xff{"),
        "oversize": wire.HEADER.pack(wire.MESSAGE, wire.MAX_FRAME_BYTES + 1),
    }[delivery]
    wait_prompt(term)
    with socket.socket(socket.AF_UNIX) as client:
        client.connect(str(Home.from_environment().socket))
        client.sendall(sent)
        if delivery != "half":
            assert (b"too_large" if delivery == "oversize" else b"bad_request") in client.recv(4096)
    assert term.run("ls").output == ""
    check_no_complaint()


def test_request_of_a_client_that_has_left_is_not_begun(term):
    term.run("true")
    wait_prompt(term)
    daemon = daemon_process()
    descriptors, client = daemon.num_fds(), Client()
    daemon.suspend()
    try:
        with client.exchange(RunCommand(command="touch ran")):
            pass
    finally:
        daemon.resume()
    assert Client().call(ListRuns())  # a later connection, so the abandoned one has been read
    wait_until(lambda: daemon.num_fds() <= descriptors, "the connections to be closed")
    assert term.run("ls").output == ""
    check_no_complaint()
