"""What a person is shown of a held request."""

import getpass

import pytest

import ttyhelm
from tests.support.daemons import restart_daemon

pytestmark = [pytest.mark.own_daemon, pytest.mark.default_policy]


def hold(wt, *words):
    """The request as it is listed."""
    wanted = wt.error(*words)["id"]
    return next(each for each in wt.json("approvals")["approvals"] if each["id"] == wanted)


def details(request):
    return [(each["label"], each["value"]) for each in request["details"]]


def test_a_command_and_typing_show_where_and_what(wt):
    session, odd = ttyhelm.start(policy="guarded"), wt.inside("a\u202eb").cwd
    session.run("cd a*b")
    typed = hold(wt, "send", "--enter", "ls; rm -r x; kill 99999999")
    assert (typed["user"], typed["cwd"], typed["effect"]) == (getpass.getuser(), str(odd), "destroy")
    assert [part["text"] for part in typed["parts"]] == ["rm -r x", "kill 99999999"]

    session.run("cat", until_input=True)
    assert details(hold(wt, "send", "--enter", "drop \x1b[2Jit"))[0] == ("types", "drop \x1b[2Jit<Enter>")
    shown = wt.ok("approvals")
    assert r"a\u202eb" in shown and r"drop \x1b[2Jit" in shown and wt.ok("approvals", "--json").isascii()


def test_what_is_typed_at_a_password_prompt_is_neither_shown_nor_stored(wt):
    ttyhelm.start(policy="guarded").run("read -rsp 'Password: ' word", until_input=True)
    assert "hidden" in dict(details(hold(wt, "send", "--enter", "hunter2")))["types"]
    assert wt.files_holding("hunter2") == []


def test_an_upload_shows_real_paths_and_sizes_and_is_bound_to_its_destination(wt):
    ttyhelm.start(policy="read-only")
    probes, one, other = (wt.inside(name).cwd for name in ("probes", "one", "other"))
    for path in wt.cwd / "conf.ini", probes / "a", wt.home / "key":
        path.write_text("x" * 13)
    (probes / "b").symlink_to(wt.home / "key")
    (link := wt.cwd / "link").symlink_to(one)
    upload = ("upload", "-r", "conf.ini", "probes", "link")
    request = hold(wt, *upload)
    assert request["text"] == f"wt upload {wt.cwd}/conf.ini {probes} {one}  # 39 bytes"
    assert ("from", f"{wt.home}/key (13 bytes, as probes/b)") in details(request)

    assert wt.as_person("approve", request["id"]).status == 0
    link.unlink()
    link.symlink_to(other)
    assert ("to", str(other)) in details(hold(wt, *upload))


def test_one_approval_covers_the_hosts_that_it_lists_and_no_more(wt):
    def run_on(*names):
        words = [word for name in names for word in ("-s", name)]
        return wt.json("run", *words, "--", "rm -r doomed", status=1)["results"]

    doomed = {name: wt.inside(f"{name}/doomed").cwd for name in ("a", "b", "moved", "late", "free")}
    for name, path in doomed.items():
        ttyhelm.start(name=name, cwd=path.parent, policy="open" if name == "free" else "guarded")
    *held, free = run_on("a", "b", "moved", "free")
    (first,) = {each["error"]["id"] for each in held}
    assert free["exit_code"] == 0
    assert [each["error"]["id"] == first for each in run_on("a", "late")] == [True, False]
    restart_daemon(wt)
    request, _ = wt.json("approvals")["approvals"]
    assert [each["cwd"] for each in request["places"]] == [f"{wt.cwd}/{name}" for name in ("a", "b", "moved")]

    ttyhelm.session("moved").run("cd /")
    approved = wt.as_person("approve", first)
    assert approved.status == 255 and "and not in moved" in approved.stderr
    assert wt("wait", first).status != 0
    assert [name for name, path in doomed.items() if path.exists()] == ["moved", "late"]


def test_a_host_whose_session_ended_while_it_was_held_is_no_success(wt):
    for name in "kept", "gone":
        ttyhelm.start(name=name, policy="guarded")
    held = wt.json("run", "-s", "kept", "-s", "gone", "--", "rm -rf doomed", status=1)["results"]
    (approval,) = {each["error"]["id"] for each in held}
    ttyhelm.session("gone").stop()
    approved = wt.as_person("approve", approval)
    assert approved.status == 255 and "went ahead in kept, and not in gone" in approved.stderr
    assert "stays approved" not in approved.stderr
    assert wt.json("wait", approval, status=1)["state"] == "stale"
