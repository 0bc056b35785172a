import json
import time
from dataclasses import replace

import pytest

import ttyhelm
from tests.e2e.test_approvals import held
from tests.support.daemons import killing_the_daemon
from tests.support.programs import SCRIPTS, SHELLS
from tests.support.screens import wait_prompt
from tests.support.waiting import wait_until
from ttyhelm.api.approvals import Approve
from ttyhelm.api.errors import Denied, NeedsApproval
from ttyhelm.api.grants import ApproveAlways, OfferGrant
from ttyhelm.api.requests import RunCommand
from ttyhelm.client.link import Client

pytestmark = [pytest.mark.own_daemon, pytest.mark.default_policy]

REMOVE = "rm -rf doomed"


@pytest.fixture
def always(terminal):
    def answers(approval, *options, answer="y"):
        """The exit status, and what the person saw before they answered."""
        shell = terminal("wt", "approve", approval, "--always", *options)
        wait_until(lambda: "[y/N]" in "".join(shell.lines()), "the question")
        shown = "".join(shell.lines())
        shell.type(f"{answer}\r")
        return shell.wait_exit(), shown

    return answers


def grant(approval, **terms):
    person = Client(has_terminal=True)
    offer = person.call(OfferGrant(id=approval, **terms))
    person.call(ApproveAlways(id=approval, scope=offer.scope, expires_at=offer.expires_at))
    return offer


@killing_the_daemon
def test_a_grant_from_its_question_to_its_end(wt, start, always, replace_daemon):
    term = start(policy="guarded")
    approval = held(wt, "run", "--", f"ls; {REMOVE}")
    assert wt.error("approve", approval, "--always", stdin=b"y\n")["code"] == "denied"
    with pytest.raises(Denied):
        Client().call(ApproveAlways(id=approval, scope="site", expires_at=time.time() + 60))
    assert always(approval, answer="")[0] == 255 and wt.json("grants")["grants"] == []

    status, shown = always(approval, "--for", "2h")
    (listed,) = wt.json("grants")["grants"]
    assert status == 0 and f"exactly `{REMOVE}` in" in shown
    assert (listed["rules"], listed["scope"]) == ([f"exactly `{REMOVE}` in {wt.cwd}"], "session")
    assert time.strftime("%H:%M:%S", time.localtime(listed["expires_at"])) in shown
    term.wait_done()

    replace_daemon(wt)
    doomed = wt.inside("doomed").cwd
    assert wt.ok("run", "--", f"{REMOVE} && echo gone") == "gone\n" and not doomed.exists()
    (events,) = wt.wt_home.rglob("events.jsonl")
    judged = [json.loads(line) for line in events.read_text().splitlines() if '"judged"' in line]
    assert (judged[-1]["outcome"], judged[-1]["approval"]) == ("granted", listed["id"])

    once = held(wt, "run", "--", f"{REMOVE} nothing*")
    status, shown = always(once, answer="n")
    assert status == 255 and "cannot be allowed always" in shown
    assert always(once)[0] == 0 and wt.json("grants")["grants"] == [listed]
    term.wait_done()

    rules = wt.wt_home / "policy.toml"
    rules.write_text('[[rules]]\nprogram = "rm"\ndecision = "deny"\nreason = "no"\n')
    assert wt.error("run", "--", REMOVE)["code"] == "denied"
    rules.unlink()
    wt.ok("revoke", listed["id"])
    held(wt, "run", "--", REMOVE)
    assert wt.error("revoke", listed["id"])["code"] == "not_found"


def test_scopes_and_expiry(wt, ttyd):
    url = ttyd().url
    for name, target in ("a", url), ("b", url), ("far", ttyd().url):
        ttyhelm.start(target, name=name)
    grant(held(wt, "run", "-s", "a", "--", REMOVE))
    grant(held(wt, "run", "-s", "b", "--", REMOVE), scope="site")
    wt.ok("session", "stop", "-s", "a")
    assert [each["scope"] for each in wt.json("grants")["grants"]] == ["site"]
    ttyhelm.start(url, name="a")
    wt.ok("run", "-s", "a", "--", REMOVE)
    with pytest.raises(NeedsApproval):
        Client(policy="read-only").call(RunCommand(session="a", command=REMOVE))

    brief = grant(held(wt, "run", "-s", "far", "--", REMOVE), seconds=2)
    wait_until(lambda: time.time() > brief.expires_at, "the grant's end")
    held(wt, "run", "-s", "far", "--", f"ls; {REMOVE}")


def test_no_grant_reaches_an_adopted_shell_with_the_same_names(wt, sshd):
    term = ttyhelm.start(sshd.url, env=wt.env | {"PATH": sshd.path})
    line = "no-such-program"
    grant(held(wt, "run", "--", line), scope="site")
    term.wait_done()
    wt.ok("run", "--", f"{line}; true")
    Client(has_terminal=True).call(RunCommand(command="bash -i", timeout=0.5))
    wait_prompt(term)
    approval = held(wt, "run", "--adopt-shell", "--", line)
    assert Client(has_terminal=True).call(OfferGrant(id=approval)).scopes == ["session"]


def test_wsh_is_granted_for_its_site(wt, ttyd):
    url = ttyd().url
    wsh = replace(wt, executable=SCRIPTS / "wsh")
    assert wsh(url, "--", REMOVE).status == 255
    assert grant(wt.json("approvals")["approvals"][0]["id"]).scope == "site"
    assert [wsh(url, "--", REMOVE).status for _ in range(2)] == [0, 0]


@pytest.mark.slow
def test_one_grant_for_several_sessions_holds_in_each_and_no_other(wt, start):
    a, b, c = (start(name=name, policy="guarded") for name in "abc")
    b.run("cd /")
    line = "no-such-program"
    wt("run", "-s", a.name, "-s", b.name, "--", line)
    (request,) = wt.json("approvals")["approvals"]
    assert set(grant(request["id"]).rules) == {
        f"exactly `{line}` in {wt.cwd} (session {a.name})",
        f"exactly `{line}` in / (session {b.name})",
    }
    for each in a, b:
        each.wait_done()
        assert each.run(f"{line}; true").exit_code == 0
    held(wt, "run", "-s", a.name, "--", f"cd / && {line}")
    held(wt, "run", "-s", c.name, "--", line)
    wt.ok("revoke", request["id"])
    held(wt, "run", "-s", b.name, "--", f"true; {line}")


@pytest.mark.slow
def test_grants_for_transfers_and_for_a_typed_line(wt, start, terminal):
    term, far = start(policy="read-only"), wt.inside("far").cwd
    source = wt.cwd / "app.conf"
    source.write_text("1")
    upload = "upload", "--force", "app.conf", "far"
    assert grant(held(wt, *upload)).rules == [
        f"uploading any contents as {far}/app.conf, replacing what is there"
    ]
    for contents in "12":
        source.write_text(contents)
        wt.ok(*upload)
    assert (far / "app.conf").read_text() == "2"

    (far / "a.key").write_text("k")
    download = "download", "--force", "far/a.key", "."
    assert grant(held(wt, *download)).rules == [f"downloading {far}/a.key"]
    for _ in range(2):
        wt.ok(*download)

    assert grant(held(wt, "send", "--enter", "mkdir made")).rules == [f"exactly `mkdir made` in {wt.cwd}"]
    wait_until((wt.cwd / "made").exists, "the typed line")
    wait_prompt(term)
    assert term.run("mkdir made").exit_code == 1

    others = [held(wt, "upload", "app.conf", name) for name in ("far/other", "far/.profile")]
    with pytest.raises(Denied, match="any contents would be allowed"):
        grant(others[1])
    person = terminal("wt", "approve", others[0], "00000000", others[1])
    assert person.wait_exit() == 255
    assert f"went ahead with {', '.join(others)}, and not 0000" in "".join(person.lines())
    assert wt.json("approvals")["approvals"] == []


@pytest.mark.needs("sqlite3")
def test_typing_shows_where_it_would_act(wt, start):
    term = start(policy="guarded")
    term.run("true")
    wt.ok("send", "make")
    held(wt, "keys", "Enter")
    wt.ok("keys", "C-c")
    term.run("sqlite3", until_input=True)
    into_program = held(wt, "send", "--enter", "drop table t;")
    assert [each["cwd"] for each in wt.json("approvals")["approvals"]] == [str(wt.cwd)] * 2
    with pytest.raises(Denied, match="that program's state"):
        grant(into_program)


@pytest.mark.parametrize("shell", SHELLS)
def test_a_grant_holds_only_with_the_variables_that_it_was_given_with(wt, start, shell):
    term, line = start(shell, policy="guarded"), "no-such-program"
    grant(held(wt, "run", "--", line))
    term.wait_done()
    term.run("cd /; ls; cd - >/dev/null; unexported=1")
    wt.ok("run", "--", f"{line}; true")
    for change, undo in ("export STAGE=prod", "unset STAGE"), (f"alias {line}=true", f"unalias {line}"):
        Client(has_terminal=True).call(RunCommand(command=change))
        approval = held(wt, "run", "--", f"{line}; true")
        assert Client(has_terminal=True).call(OfferGrant(id=approval)).scopes == ["session"]
        term.run(undo)
        wt.ok("run", "--", f"{line}; true")

    exporting = f"export STAGE=test; {line}; true"
    grant(held(wt, "run", "--", exporting))
    term.wait_done()
    term.run("ls")
    wt.ok("run", "--", exporting)
    term.run("export REGION=prod")
    held(wt, "run", "--", exporting)


@pytest.mark.slow
def test_a_command_beside_a_durable_shell_is_held_to_its_variables_too(wt, ttyd):
    opening = "session", "start", "-s", "far", "--durable", ttyd().url
    Client(has_terminal=True).call(Approve(id=held(wt, *opening)))
    wt.ok(*opening)
    term, wsh = ttyhelm.session("far"), replace(wt, executable=SCRIPTS / "wsh")
    assert wsh("far", "--", "no-such-program").status == 255
    grant(wt.json("approvals")["approvals"][0]["id"], scope="site")
    for command, status in ("ls", 127), ("export STAGE=prod", 255), ("unset STAGE", 127):
        term.run(command)
        assert wsh("far", "--", "no-such-program").status == status
    term.stop()
