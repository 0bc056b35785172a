"""What release 0.1.0 stored opens whole. `stored/README.md` says how it was made."""

import io
import json
import re
import shutil
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

import ttyhelm
from tests.agent.support import echo, scripted
from tests.support.programs import CHECKOUT
from tests.support.servers import serving
from tests.support.waiting import PATIENCE_S, wait_until

__all__ = ["scripted"]

pytestmark = [pytest.mark.own_daemon, pytest.mark.default_policy]

STORED = Path(__file__).parent / "stored/0.1.0"
UNCOLLECTED = "echo early; sleep 1; echo late; (exit 5)"
REMOVE = "rm -rf old && echo removed"


@pytest.fixture
def site():
    """Stands where the servers were. It has no pages, and keeps the cookies that it is sent."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.cookies.append(self.headers["Cookie"])
            self.send_error(404)

        def log_message(self, *_):
            pass

    with serving(ThreadingHTTPServer(("127.0.0.1", 0), Handler)) as server:
        server.cookies = []
        yield server


def restore(wt, port):
    """Copies the stored home in, with its paths and its servers' port changed to this test's."""
    shutil.copytree(STORED, wt.wt_home)
    places = {
        r"127\.0\.0\.1:\d+": f"127.0.0.1:{port}",
        "/home/ada/workspace": str(wt.cwd),
        "/home/ada/member.py": str(CHECKOUT / "tests/crew/member.py"),
        "/usr/bin/python3": sys.executable,
    }
    for path in wt.wt_home.rglob("*"):
        if path.suffix in (".json", ".jsonl", ".toml"):
            text = path.read_text("utf-8")
            for old, new in places.items():
                text = re.sub(old, new, text)
            path.write_text(text, "utf-8")


@pytest.fixture
def upgraded(wt, site):
    restore(wt, site.server_port)
    return wt


def log_of(name):
    return [(entry.command, entry.exit_code) for entry in ttyhelm.session(name).log()]


def test_journals_and_jobs(upgraded):
    wt, build = upgraded, ttyhelm.session("build")
    assert wt.json("prune")["removed"] == 0
    listed = {each["name"]: each for each in wt.json("session", "list", "--all")["sessions"]}
    assert listed.keys() == {"build", "prod", "lab", "mine-1"}
    (wsh,) = set(re.findall(r"\bwsh-\w+", wt.ok("log", "--all")))  # a one-off is only in the timeline
    assert (listed["build"]["state"], listed["build"]["reason"]) == ("ended", "it was stopped")

    log = build.log()
    assert [(entry.command, entry.exit_code) for entry in log[:4]] == [
        ("echo first life", 0),
        ("echo no such target >&2; (exit 2)", 2),
        (r"printf '\033[31mred\033[m é 中\n'", 0),
        ("echo built; exit 4", 4),
    ]
    assert log[4].command == "echo serving; sleep 600"
    assert log_of("build")[-2:] == [("upload copy.txt", 0), (UNCOLLECTED, 5)]
    assert {(entry.user, entry.host, entry.caller) for entry in log} == {("ada", "box", "agent")}
    assert 1 <= log[-1].duration_s < 2
    assert log_of(wsh) == [("wsh -- tr a-z A-Z; exit 6", 6)]

    coloured = build.output(log[2].run, raw=True)
    assert (b"\x1b[31mred\x1b[m" in coloured.raw, coloured.incomplete) == (True, False)
    assert wt.ok("output", "-s", "build", log[2].run) == "red é 中\n"
    assert build.output().output == "early\nlate\n"
    rest = wt.json("wait", "--done", "-s", "build", status=5)
    assert (rest["command"], rest["output"], rest["incomplete"]) == (UNCOLLECTED, "late\n", False)

    build.export_cast(cast := io.BytesIO())
    _, *events = map(json.loads, cast.getvalue().splitlines())
    played = "".join(text for _, kind, text in events if kind == "o")
    assert re.search("(?s)é 中.*built.*serving.*late", played)

    jobs = {job["command"]: job["job"] for job in wt.json("job", "list")["jobs"]}
    read = {command: ttyhelm.Crew().job_output(job) for command, job in jobs.items()}
    assert {command: (job.state, job.exit_code) for command, job in read.items()} == {
        "echo built; exit 4": ("done", 4),
        "echo serving; sleep 600": ("killed", None),
        "Review it.": ("done", None),
    }
    assert (read["Review it."].output, read["Review it."].incomplete) == ("", True)  # it went with its pane
    assert read["echo built; exit 4"].output == "built\n"
    assert read["echo serving; sleep 600"].output.startswith("serving\n")

    with ttyhelm.start("local", name="build") as again:
        assert again.run("echo third life").output == "third life\n"
        assert again.log()[:-1] == log


def test_a_remote_with_its_approval_and_login(upgraded, site):
    wt, url = upgraded, f"http://127.0.0.1:{site.server_port}"
    prod = wt.json("status", "-s", "prod")
    assert (prod["transport"], prod["state"]) == ("ttyd", "ended")
    assert prod["target"].startswith(url)
    assert log_of("prod") == [("mkdir old", 0), (REMOVE, 0)]
    assert ttyhelm.session("prod").output().output == "removed\n"
    events = map(json.loads, Path(prod["journal"], "events.jsonl").read_text().splitlines())
    judged = [each["outcome"] for each in events if each["event"] == "judged"]
    assert (judged, wt.json("approvals")["approvals"]) == (["held", "approved", "refused"], [])

    assert wt("run", "--", "touch ran").status == 255  # the workspace is remote, so nothing runs locally
    assert not (wt.cwd / "ran").exists()

    wait_until(lambda: ttyhelm.session("lab").status().state == "ended", "its terminal to be found gone")
    site.cookies.clear()
    assert wt.error("session", "start", "-s", "new", "10.0.0.8")["code"] == "unreachable"
    assert {sent.split("; ")[0] for sent in site.cookies} == {"sso=made-up-cookie"}
    assert wt.json("logout", url)["origins"] == [url]


def test_a_site_and_its_policy(wt, ttyd):
    restore(wt, ttyd().port)
    status = ttyhelm.start("10.0.0.8", name="new").status()
    assert (status.policy, status.transport) == ("on-call", "ttyd")
    for command, decision, reason in [
        ("redis-cli flushall", "ask", "it empties the cache"),
        ("cat /srv/customers/a", "deny", "customer data"),
    ]:
        verdict = wt.json("policy", "check", "-s", "new", "--", command, status=1)
        assert (verdict["decision"], verdict["reason"]) == (decision, reason)


def test_a_crew_turn_and_a_script(upgraded):
    wt, crew = upgraded, ttyhelm.Crew()
    pane = crew.seat("mine").pane  # turns are read only for a pane that lives
    assert ttyhelm.session(pane).status().cols == 90
    shutil.copy(STORED / "state/crew/mine-1/1.turn", wt.wt_home / "state/crew" / pane)
    wt.ok("daemon", "restart")
    last = crew.peek(pane)
    assert (last.reply, last.reply_source) == ("got 1: Review it.", "hook")

    ttyhelm.start("local", name="steps")
    assert "its end" in wt.ok("interact-script", "-s", "steps", wt.wt_home / "steps.toml")


def test_a_conversation(upgraded, scripted):
    model = scripted(echo)
    assert upgraded.ok("agent", "--resume", "-p", "And then?") == "heard: And then?\n"
    assert model.log[-1].said == ["What do my notes say?", "And then?"]
    _, _, call, result, answer, _ = model.log[-1].body["messages"]
    assert call["tool_calls"][0]["function"]["name"] == "read_file"
    assert (result["tool_call_id"], "some notes" in result["content"]) == (call["tool_calls"][0]["id"], True)
    assert answer["content"] == "They say: some notes."


def test_a_jupyter_terminal_is_found_again(wt, jupyter):
    restore(wt, jupyter.port)
    (header,) = STORED.glob("state/sessions/lab.*/session.json")
    terminal = json.loads(header.read_text())["handle"]["terminal"]
    jupyter.api("terminals", "POST", {"name": terminal})  # a new shell, under the name that the old one had
    lab = ttyhelm.session("lab")
    assert lab.output().output == "in the notebook\n"
    lab.keys("Enter")
    assert lab.run("echo $FAR_SIDE", adopt_shell=True, timeout=PATIENCE_S).output == "yes\n"
    lab.stop()
    assert terminal not in jupyter.terminals()
