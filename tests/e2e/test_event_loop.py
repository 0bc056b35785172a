"""No request holds the daemon's event loop, however much it has to read, judge or send."""

import contextlib
import os
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

import msgspec
import pytest

import ttyhelm
from tests.support.git import git
from tests.support.programs import CHECKOUT
from tests.support.refusals import refusal, refusal_code
from tests.support.runs import leave_running
from tests.support.waiting import PATIENCE_S
from ttyhelm.api import (
    approvals,
    crew,
    doctor,
    files,
    forwards,
    grants,
    interaction,
    jobs,
    requests,
    text_files,
    timeline,
    viewers,
    wire,
)
from ttyhelm.client.link import Client, Listener
from ttyhelm.config import SettingsFile
from ttyhelm.daemon import daemon  # noqa: F401  (registers every handler)
from ttyhelm.journal import events
from ttyhelm.journal.archive import Archive
from ttyhelm.journal.journal import Ending, Header, Journal
from ttyhelm.journal.output import Checkpoint
from ttyhelm.paths import Home
from ttyhelm.service.call import HANDLERS
from ttyhelm.service.jobs import Job, Stored

DAEMON = CHECKOUT / "tests/support/metered_daemon.py"
MEMBER = CHECKOUT / "tests/crew/member.py"
CONFIG = f"""grace = 0.2
[[crew.agents]]
id = "member"
command = "{sys.executable}"
args = ["-S", "{MEMBER}", "reports"]
enter_delay = 0.05
"""


class Size(NamedTuple):
    sessions: int
    runs: int
    jobs: int
    files: int
    lines: int  # of output
    script: str  # short enough for policy to read all of it
    text: str  # and too long for that


def lines_of_text(count):
    return "".join(
        f"line {n:05} is of the usual length, and there are very many of them\n" for n in range(count)
    )


STATEMENT = "echo one two | grep -q one && true\n"
TENFOLD = Size(2000, 15_000, 500, 20_000, 200_000, STATEMENT * 1500, lines_of_text(55_000))
MODEST = Size(200, 1500, 400, 500, 10_000, STATEMENT * 150, lines_of_text(4000))


def write_history(home, workspace, size):
    """Many ended sessions, and one named `old` with many runs and jobs and much output."""
    archive, now = Archive(home.state / "sessions", SettingsFile(home.config / "config.toml")), time.time()
    common = {"workspace": workspace, "target": "local", "program": None, "transport": "pty", "token": "0"}
    common |= {"cols": 100, "rows": 30, "record": True, "runs_before": 0, "ending": Ending(now, "it ended")}
    for number, name in enumerate([*(f"past-{each // 2}" for each in range(size.sessions)), "old"]):
        header = Header(id=f"{number:012x}", name=name, started_at=now - size.sessions + number, **common)
        archive.directory_of(header).mkdir(parents=True)
        header.save(archive.directory_of(header))
    with contextlib.closing(Journal(archive.directory_of(header), header, 2**30)) as journal:
        journal.record(events.Greeted("s1", "ada", "here", is_program=True))
        for run in range(1, size.runs + 1):
            journal.record(events.RunTyped(run, "s1", f"echo {run}", "agent", "python", kind="job"))
            journal.record(events.RunBegan(run, crlf=True))
            journal.output.append(b"%d\r\n" % run * 20, lambda: Checkpoint(100, 30, b""))
            journal.record(events.RunEnded(run, exit_code=run % 7))
    place = {"kind": "command", "workspace": workspace, "session": "old", "session_id": header.id}
    listed = [
        Job(id=f"job-{run}", owner="python", number=run, command="echo", started_at=now, **place)
        for run in range(1, size.jobs + 1)
    ]
    (home.state / "jobs.json").write_bytes(msgspec.json.encode(Stored(jobs=listed)))


def first_frame(client, request):
    """For a request that streams until its caller leaves."""

    listener, arrivals = Listener(), []
    listener.data = arrivals.append
    with client.exchange(request, listener) as exchange:
        while not arrivals:
            exchange.link.receive(time.monotonic() + PATIENCE_S)
            exchange.take_frames()
    return arrivals[0]


def use_history(person, here, size):
    call = person.call
    assert [each.exit_code for each in call(jobs.ListJobs())] == [run % 7 for run in range(1, size.jobs + 1)]
    assert len(call(jobs.AnnounceJobs())) == size.jobs
    assert call(jobs.ReadJob(job="job-3")).exit_code == call(jobs.KillJob(job="job-3")).exit_code == 3
    assert len(call(requests.ListSessions(ended=True))) > size.sessions / 2
    assert refusal_code(call, requests.RunCommand(session="past-7", command="true")) == "session_ended"
    assert refusal_code(call, requests.GetStatus(session="unheard-of")) == "no_session"
    assert call(requests.FindSession(name="past-7")) == []
    assert len(call(requests.ListRuns(session="old"))) == size.runs
    assert call(requests.WaitDone(session="old", run=5)).exit_code == 5
    assert call(requests.WaitOperations(session="old", ids=["6", "job-4"])).exit_code == 6
    assert call(requests.WaitExit(session="old")).matched
    assert len(call(requests.TakeSnapshot(session="old", scrollback=True, ended_too=True)).scrollback) > 5000
    call(requests.ExportCast(session="old"))
    call(timeline.ExportHtml(session="old"))
    call(timeline.ExportMarkdown(all=True))
    call(timeline.ListTimeline(all=True))
    call(requests.StartSession(session="old", **here))
    assert call(requests.RunCommand(session="old", command="true")).run == size.runs + 1
    call(requests.StopSession(session="old"))


def use_flood(person, here, size):
    call = person.call
    assert call(requests.RunCommand(command=f"seq {size.lines}")).exit_code == 0
    assert call(requests.ReadOutput()).exit_code == 0
    call(jobs.StartJob(command=f"seq {size.lines}; echo over; sleep 600"))
    assert call(requests.WaitText(pattern="^over$")).matched
    assert call(requests.WaitQuiet(seconds=0.01)).matched
    assert call(requests.Interrupt(force=True)).state == "done"
    call(requests.Resize(cols=120, rows=40))
    assert len(call(requests.TakeSnapshot(scrollback=True)).scrollback) > 5000
    assert first_frame(person, requests.Attach(cols=120, rows=40, read_only=True))
    session_id = call(requests.GetStatus()).journal.rpartition(".")[2]
    assert first_frame(person, viewers.Watch(id=session_id))
    assert first_frame(person, viewers.FollowPageState())


def use_long_input(person, here, size):
    call, agent, guarded = person.call, Client(), Client(policy="guarded")
    assert guarded.call(approvals.CheckPolicy(command=size.script)).decision == "allow"
    assert guarded.call(requests.RunCommand(command=size.script)).exit_code == 0
    writing = requests.RunCommand(command=f"{STATEMENT * 40}$(echo echo) ran >> approved")
    assert refusal_code(guarded.call, writing) == "needs_approval"
    assert call(approvals.Approve(id=call(approvals.ListApprovals())[0].id)).started
    assert (guarded.call(writing).exit_code, Path("approved").read_text()) == (0, "ran\n")
    assert (
        refusal_code(guarded.call, requests.RunCommand(command="rm -rf " + "no " * 330)) == "needs_approval"
    )
    offer = call(grants.OfferGrant(id=call(approvals.ListApprovals())[0].id))
    call(grants.ApproveAlways(id=offer.id, scope=offer.scope, expires_at=offer.expires_at))
    assert guarded.call(requests.WaitDone()).exit_code == 0
    assert call(grants.Revoke(id=call(grants.ListGrants())[0].id)) == offer
    held = refusal(guarded.call, requests.RunCommand(command=f": '{size.text}'"))
    (listed,) = call(approvals.ListApprovals())
    assert (held.code, first_frame(person, viewers.FollowPageState())[:1]) == ("needs_approval", b"{")
    call(approvals.RecheckApproval(id=listed.id))
    call(approvals.Deny(id=listed.id))
    assert (
        refusal(agent.call, approvals.AskApproval(text=size.text, reason="it is long")).code
        == "needs_approval"
    )
    call(approvals.Approve(id=call(approvals.ListApprovals())[0].id))
    call(requests.StartSession(session="long", program=["sh"], **here))
    assert call(requests.RunCommand(session="long", command=f": '{size.text}'")).exit_code == 0
    count = f"stty raw -echo; echo reading; head -c {len(size.text) + 1000} | wc -c; sleep 600"
    call(jobs.StartJob(session="long", command=count))
    assert call(requests.WaitText(session="long", pattern="reading")).matched
    agent.call(requests.SendText(session="long", text=size.text))
    agent.call(requests.CheckKeys(keys=["Tab"] * 1000))
    agent.call(requests.SendKeys(session="long", keys=["Tab"] * 1000))
    assert agent.call(
        interaction.Advance(session="long", wait_for=str(len(size.text) + 1000), timeout=PATIENCE_S)
    ).matched
    call(requests.StopSession(session="long"))


def use_files(person, here, size):
    Path("many").mkdir()
    Path("one").touch()
    for number in range(size.files):
        os.link("one", f"many/{number}")
    assert len(person.call(files.ListFiles(path="many"))) == size.files
    assert len(person.call(files.MatchFiles(patterns=["many/*"]))) == size.files
    Path("large").write_bytes(os.urandom(len(size.text)))
    term = ttyhelm.session()
    assert term.upload("large", "there").verified
    assert term.download("there", "back").verified
    text = size.text[: text_files.MAX_TEXT_BYTES].replace("x" * 20, "x" * 19 + "\n")
    Path("text").write_text("old")
    seen = person.call(text_files.ReadText(path="text", limit=3))
    assert person.call(
        text_files.ChangeText(path="text", new=text, seen={seen.path: seen.digest})
    ).bytes == len(text)
    with person.exchange(requests.PipeCommand(command="cat large")) as exchange:
        exchange.link.send(wire.frame(wire.DATA))
        assert exchange.finish()["exit_code"] == 0


def use_interaction(person, here, size):
    call, python = Client().call, f"{sys.executable} -S -q"
    flood = f"print('\\n'.join(map(str, range({size.lines}))))"
    call(interaction.StartInteraction(command=python, prompt=">>> $"))
    assert call(interaction.StepCommand(send=flood)).matched
    assert call(interaction.StepSend(send=flood + "\r", wait_for=f"^{size.lines - 1}$")).matched
    assert call(interaction.StepDrain()).alive
    assert call(interaction.GetHealth()).alive
    assert len(call(interaction.ListSteps())) == 4
    assert not call(interaction.StepClose()).alive
    assert call(interaction.ServeInteraction(command=python, port=0)).url
    assert not call(interaction.StepClose()).alive


def use_crew(person, here, size):
    call, workspace, message = person.call, here["cwd"], size.text[:70_000]
    assert [each.member for each in call(crew.ListMembers(path="")) if each.available] == ["member"]
    git(workspace, "init", "--quiet")
    Path(workspace, ".gitignore").write_text("many/\n")  # there may be more than a diff takes
    pane = call(crew.SeatMember(member="member", env=here["env"])).pane
    Path(workspace, "long.txt").write_text(size.text[:1_900_000], errors="replace")
    assert "long.txt" in call(crew.DiffPane(pane=pane)).changed_files
    assert call(crew.DiffFromPage(pane=pane)).diff
    assert call(crew.SendMessage(pane=pane, message=message)).finished
    assert call(crew.Broadcast(message="long"))[0].finished
    assert call(crew.SendMessage(pane=pane, message="tool")).state == "blocked"
    assert call(crew.AnswerDialog(pane=pane, option="Yes")).finished
    assert call(crew.BroadcastFromPage(workspace=workspace, message="long"))[0].submitted
    assert call(crew.PeekPane(pane=pane, wait=PATIENCE_S)).finished
    assert call(crew.SendFromPage(workspace=workspace, pane=pane, message="long")).submitted
    seated = call(crew.SeatFromPage(workspace=workspace, member="member"))
    call(crew.DismissFromPage(workspace=workspace, pane=seated.pane))
    for each in call(crew.ListPanes()):
        call(crew.DismissPane(pane=each.pane))


def use_the_rest(person, here, size):
    """Their requests have no size, but they must not mind that of the state."""
    call = person.call
    call(viewers.ServePage(port=0, env=here["env"]))
    call(viewers.OpenSession(workspace=here["cwd"], cols=80, rows=24))
    call(viewers.TakeKeyboard())
    call(viewers.HandBack())
    assert call(viewers.AskHuman(message="look", timeout=0.01)).state == "running"
    assert call(doctor.Diagnose(env=here["env"]))
    assert call(requests.GetDirectInfo(session="far", **here))
    assert refusal_code(call, forwards.Forward(session="far", routes=["0:localhost:1"])) == "bad_request"
    assert refusal(call, requests.Login(target="no-such-site", **here))
    call(requests.Logout(target=None))
    assert call(requests.Prune(everything=True)).removed > size.sessions


@pytest.mark.own_daemon
@pytest.mark.needs("ttyd", "sh")
@pytest.mark.parametrize(
    "size",
    [
        pytest.param(TENFOLD, id="tenfold", marks=[pytest.mark.slow, pytest.mark.timeout(600)]),
        pytest.param(MODEST, id="modest"),
    ],
)
def test_every_verb_takes_a_large_case_while_a_ttyd_session_runs(wt, ttyd, monkeypatch, size):
    wt.configure(CONFIG)
    (home := Home.from_environment()).create()
    write_history(home, str(wt.cwd), size)
    (report := wt.home / "long-steps").touch()
    with home.daemon_log.open("w") as log:
        command = [sys.executable, DAEMON, home.config, home.state, report]
        subprocess.run(command, stdout=subprocess.PIPE, stderr=log, check=True, cwd="/")
    used, exchange = set(), Client.exchange
    monkeypatch.setattr(Client, "exchange", lambda *args: used.add(type(args[1]).__name__) or exchange(*args))
    person, here = Client(has_terminal=True), {"cwd": str(wt.cwd), "env": wt.env}
    ttyhelm.start(program=["bash"])
    far = ttyhelm.start(ttyd().url, name="far", policy="open")
    counting = "n=0; until [ -e stop ]; do echo $((n += 1)); sleep 0.05; done"
    leave_running(far, counting)

    for use in use_history, use_flood, use_long_input, use_files, use_interaction, use_crew, use_the_rest:
        use(person, here, size)

    (wt.cwd / "stop").touch()
    assert far.wait_done().exit_code == 0
    counted = far.output().output.split()
    assert counted == [str(number + 1) for number in range(len(counted))] != []
    assert not report.read_text(), report.read_text()
    assert set(HANDLERS) - used == set(), "give each new verb a large case here"
