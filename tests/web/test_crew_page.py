"""The crew in the page."""

import re
import subprocess
import sys

import pytest
from playwright.sync_api import expect

import ttyhelm
from tests.e2e.test_crew import ROSTER
from tests.support.coding_clis import install, shut_in
from tests.support.git import make_repository
from tests.support.programs import program
from tests.web.page import Pane, entry, seat, wait_held

BROKEN = (
    """[[crew.agents]]\nid = "broken"\ncommand = "/bin/sh"\nargs = ["-c", "echo no key is set; exit 1"]\n"""
)


@pytest.fixture
def wt(wt, tmp_path):
    """With nothing on its PATH, so that no coding CLI of the machine's can be found."""
    wt.configure(f'grace = 0.2\n{ROSTER}{BROKEN}[[crew.agents]]\nid = "modern"\naccent = "#ff0000"\n')
    yield wt.with_env(PATH=str(tmp_path / "bin"))
    for pane in wt.json("crew", "list")["panes"]:
        wt.as_person("crew", "dismiss", pane["pane"])
    wt.configure("")


def test_a_broadcast_is_retried_for_the_one_member_that_was_at_a_dialog(wt, page):
    seat(page, "modern")
    seat(page, "wary")
    modern, wary = (Pane(page, ttyhelm.session(f"{member}-1")) for member in ("modern", "wary"))
    expect(modern.root).to_contain_text("modern · Idle")
    expect(modern.root.locator(".heading")).to_have_css("box-shadow", re.compile(r"rgb\(255, 0, 0\)"))
    expect(page.locator(".card")).to_contain_text("Trust this folder? No, exit / Yes, I trust this folder")

    page.get_by_label("Message to every member").fill("hello")
    page.get_by_role("button", name="Broadcast").click()
    expect(page.locator(".broadcast")).to_contain_text("modern-1: sent")
    expect(page.locator(".broadcast")).to_contain_text("wary-1: not sent, a dialog is open")

    page.get_by_role("button", name="Show").click()
    wary.expect_focus()
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    expect(wary.root).to_contain_text("wary · Idle")
    page.go_back()
    page.get_by_role("button", name="Retry for wary-1").click()
    expect(page.locator(".broadcast")).to_contain_text("wary-1: sent")
    for member in "modern", "wary":
        assert wt.ok("crew", "peek", member, "--wait") == "got 1: hello\n"


def test_a_member_is_seated_once_in_the_latest_workspace_and_its_x_dismisses_it(wt, page, tmp_path):
    first = tmp_path / "first"
    first.mkdir()
    wt.inside(first).ok("ui", "--no-open")
    wt.ok("ui", "--no-open")
    page.get_by_role("button", name="Seat an agent").click()
    expect(page.get_by_role("option").nth(1)).to_have_text(str(first))  # the page has heard of both
    page.keyboard.press("Escape")
    expect(page.get_by_text("not on the host PATH")).to_have_count(0)
    page.get_by_role("button", name="Seat an agent").click()
    expect(page.get_by_role("button", name="codex is not on the host PATH")).to_be_disabled()
    page.get_by_role("button", name="modern", exact=True).dblclick()
    expect(entry(page, "modern-1")).to_contain_text("Idle")
    assert [(each.name, each.workspace) for each in ttyhelm.sessions()] == [("modern-1", str(wt.cwd))]

    page.get_by_role("button", name="Dismiss the member").click()
    page.get_by_role("button", name="Dismiss it").click()
    expect(page.get_by_role("dialog")).to_have_count(0)
    seat(page, "modern")
    expect(entry(page, "modern-1")).to_contain_text("Idle")
    assert wt.ok("crew", "send", "modern", "hi") == "got 1: hi\n"


@pytest.mark.needs("git")
def test_a_members_changes_are_shown_as_a_diff(wt, new_page):
    make_repository(wt.cwd, {})
    (wt.cwd / ".git/info/exclude").write_text("heard\n")  # the member's own log
    page = new_page(wt.json("ui", "--no-open", "--port", 0)["url"])
    page.get_by_role("button", name="Seat an agent").click()
    page.get_by_label("worktree").check()
    page.get_by_role("button", name="modern", exact=True).click()
    expect(entry(page, "modern-1")).to_contain_text("Idle")
    for message in "write first.txt one", "write second.txt <b>two</b>":
        wt.ok("crew", "send", "modern", message)
    page.get_by_role("button", name="Changes").click()
    expect(page.locator(".diff .added")).to_have_text(["+one", "+<b>two</b>"])
    page.get_by_role("button", name="Last turn only").click()
    expect(page.locator(".diff .added")).to_have_text(["+<b>two</b>"])
    assert not (wt.cwd / "first.txt").exists()


def test_the_members_come_into_a_dialog_that_was_opened_before_the_page_was_connected(page):
    tickets = []
    page.route("**/ticket", tickets.append, times=1)
    page.reload()
    page.get_by_role("button", name="Seat an agent").click()
    wait_held(page, tickets, 1)[0].continue_()
    expect(page.get_by_role("button", name="modern", exact=True)).to_be_enabled()


def test_a_member_that_exits_leaves_its_last_screen(wt, page):
    seat(page, "broken")
    expect(page.locator(".last-screen")).to_have_text("no key is set")
    expect(entry(page, "broken-1")).to_have_attribute("data-state", "failed")
    page.get_by_role("button", name="Dismiss the member").click()
    expect(page.locator(".pane")).to_have_count(0)


@pytest.mark.slow
@pytest.mark.own_daemon
def test_after_a_restart_the_page_still_seats_in_the_latest_workspace(wt, new_page, url, tmp_path):
    (second := tmp_path / "second").mkdir()
    wt.inside(second).ok("ui", "--no-open")
    wt.ok("daemon", "restart")
    seat(new_page(url), "modern")
    assert ttyhelm.session("modern-1").status().workspace == str(second)


@pytest.mark.slow
@pytest.mark.timeout(900)
def test_the_real_codex_is_seated_answered_and_broadcast_to_from_the_page(tmp_path):
    install()
    line = shut_in(tmp_path, sys.executable, "-m", "tests.web.real_member", program("chromium"))
    ended = subprocess.run(line, capture_output=True, text=True, check=False)
    assert ended.returncode == 0, ended.stderr
