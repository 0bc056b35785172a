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
    here.run("cat", timeout=0.1)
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
    listed = wt.ok("log", "--all", "--since", "1h")
    assert all(each in listed for each in ("long ago", hashlib.sha256(log).hexdigest(), "not now"))
    assert {each.name for each in ttyhelm.sessions(ended=True)} == {"here", "box"}

    record = wt.ok("export", "--all", "--format", "md")
    assert f"````console\n$ {rows[0].text}\n```\n</script> token {'*' * len(TOKEN)}\n````\n" in record
    assert TOKEN in wt.ok("export", "--all", "--keep-secrets")
    box.export_cast(cast := io.BytesIO())
    for exported in (
        record,
        wt.ok("export", "--all", "--format", "html", "-o", "-"),
        cast.getvalue().decode(),
    ):
        assert "token" in exported and "c3D4e5F6" not in exported
