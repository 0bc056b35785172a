"""One record of all sessions: `wt log --all` and `wt export --all`."""

import hashlib
import io
import subprocess
import time

import pytest

import ttyhelm
from tests.incident.test_mask import TOKEN
from tests.support.waiting import wait_until
from ttyhelm.api.approvals import Approve, Deny, ListApprovals
from ttyhelm.api.timeline import ListTimeline, rows_of
from ttyhelm.client.link import Client


@pytest.mark.own_daemon
@pytest.mark.default_policy
def test_an_incident_is_one_timeline_and_one_file(wt, ttyd, terminal):
    url, person = ttyd().url, Client(has_terminal=True)
    here, box = ttyhelm.start("local", name="here"), ttyhelm.start(url, name="box")
    here.run("echo long ago")
    began, log = time.time(), f"```\n</script> token {TOKEN}\n".encode()
    (wt.cwd / "app.log").write_bytes(log)
    box.run("grep --color=always -e B2 -e '`' app.log")
    box.download("app.log", "copy.log")
    with pytest.raises(ttyhelm.Error):
        box.download("missing", "copy.log")
    wt("doctor")
    with pytest.raises(ttyhelm.Error) as held:
        box.run("touch /dev/null/x")
    person.call(Approve(id=held.value.id))
    assert box.run("touch /dev/null/x").exit_code == 1
    for command in ("uname", "./never-run"):
        subprocess.run(
            [wt.executable.with_name("wsh"), url, "--", command], input=b"", capture_output=True, check=False
        )
    wait_until(lambda: len(ttyhelm.sessions()) == 2, "the one-off sessions to end")
    person.call(Deny(id=person.call(ListApprovals())[0].id, note="not now"))
    here.run("cat", until_input=True)
    here.send("into cat", enter=True)
    here.interrupt()
    here.send("echo typed at the prompt", enter=True)
    here.wait_text("^typed at")
    attached = terminal("wt", "attach", "-s", "here")
    attached.wait_line("typed at the prompt")
    attached.type("echo by hand\r")
    wait_until(lambda: here.log()[-1].command == "echo by hand" and here.log()[-1].exit_code == 0, "its log")

    rows = rows_of(person.call(ListTimeline(all=True, since=began)))
    assert [(row.status, row.text) for row in rows] == [
        ("exit 0", "grep --color=always -e B2 -e '`' app.log"),
        ("exit 0", "download app.log"),
        ("file fetched", "app.log"),
        ("exit 255", "download missing"),
        ("held", "touch /dev/null/x"),
        ("approved", "touch /dev/null/x"),
        ("exit 1", "touch /dev/null/x"),
        ("exit 0", "wsh -- uname"),
        ("held", "./never-run"),
        ("denied", "./never-run"),
        ("exit 130", "cat"),
        ("typed", "into cat"),
        ("typed", "(Ctrl-C)"),
        ("typed", "echo typed at the prompt"),
        ("exit 0", "echo by hand"),
    ]
    assert "No such file" in rows[3].remark and rows[4].by == "agent (python)"
    assert "not recorded" in wt.error("output", "-s", "box", rows[1].run.run)["message"]
    listed = wt.ok("log", "--all", "--since", "1h")
    assert all(each in listed for each in ("long ago", hashlib.sha256(log).hexdigest(), "not now"))
    assert {each.name for each in ttyhelm.sessions(ended=True)} == {"here", "box"}

    record = wt.ok("export", "--all", "--format", "md")
    assert f"````console\n$ {rows[0].text}\n```\n</script> token {'*' * len(TOKEN)}\n````\n" in record
    assert "$ wsh -- uname\n[... the output of wsh is not recorded ...]" in record
    assert "written as md" in wt("export", "--all", "-o", "incident.pdf").stderr
    assert TOKEN in wt.ok("export", "--all", "--keep-secrets")
    box.export_cast(cast := io.BytesIO())
    for exported in (
        record,
        wt.ok("export", "--all", "--format", "html", "-o", "-"),
        cast.getvalue().decode(),
    ):
        assert "token" in exported and "c3D4e5F6" not in exported


@pytest.mark.own_daemon
def test_requests_to_start_a_session_are_in_the_record_whatever_came_of_them(wt, ttyd):
    url, person = ttyd().url, Client(has_terminal=True)

    def ask(*program):
        with pytest.raises(ttyhelm.Error) as held:
            ttyhelm.start(None if program else url, name="box", durable=True, program=program)
        return held.value.id

    person.call(Deny(id=ask("ssh", "denied.invalid"), note="not that host"))
    ask("ssh", "unanswered.invalid")
    person.call(Approve(id=ask()))
    target = ttyhelm.start(url, name="box", durable=True).stop().target
    wt.ok("daemon", "restart")
    rows = rows_of(person.call(ListTimeline(all=True)))
    assert [(row.status, row.text.split()[-1]) for row in rows if "session start" in row.text] == [
        ("held", "denied.invalid"),
        ("denied", "denied.invalid"),
        ("held", "unanswered.invalid"),
        ("held", target),
        ("approved", target),
    ]
    assert rows[1].by.startswith("person")
    for form in "md", "html":
        assert "not that host" in wt.ok("export", "--all", "--format", form, "-o", "-")
    assert [each.name for each in ttyhelm.sessions(ended=True)] == ["box"]
    assert wt.json("prune", "--all")["removed"] == 3


def test_a_download_that_fails_here_after_the_far_side_is_done_is_logged_as_failed(wt, term):
    (wt.cwd / "core").write_text("theirs")
    with pytest.raises(ttyhelm.Error) as failed:
        term.download("core", "copy", on_progress=lambda *_: (wt.cwd / "copy").mkdir(exist_ok=True))
    assert (term.log()[-1].exit_code, term.log()[-1].reason) == (255, failed.value.message)
