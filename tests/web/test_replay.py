"""An ended session plays back, in the page and as one file."""

import pytest
from playwright.sync_api import expect

from tests.support.programs import require
from tests.web.page import Pane

MARKUP = "</script><!--<script><b id=x>"


@pytest.fixture(params=["page", "file"])
def replay(request, wt, start, name, new_page):
    term = start(name=name)
    term.run("echo first")
    term.resize(80, 20)
    require("clear")
    term.run("clear; echo second; false")
    term.run(f"clear; echo '{MARKUP}'")
    term.stop()
    if request.param == "file":
        wt.ok("export", "-s", name, "-o", "incident.html")
        return Pane(new_page((wt.cwd / "incident.html").as_uri(), offline=True))
    page = new_page(request.getfixturevalue("url"))
    page.get_by_role("button", name=name).click()
    return Pane(page)


def test_jump_seek_and_play(replay):
    commands = replay.root.locator("button.command")
    replay.wait_line(MARKUP)
    expect(commands.locator(".outcome")).to_have_text(["exit 0", "exit 1", "exit 0"])
    assert replay.page.locator("#x").count() == 0

    commands.nth(1).click()
    replay.wait_line("second")
    assert replay.grid()["cols"] == 80
    commands.nth(0).click()
    replay.wait_line("first")

    replay.page.get_by_label("Position").press("Home")
    replay.wait_lines(lambda lines: lines == [""] * 30, "the screen at the start")
    replay.press("Play")
    replay.wait_line(MARKUP)


def test_a_session_without_a_recording_says_so(wt, start, name, page):
    start(name=name, record=False).stop()
    page.get_by_role("button", name=name).click()
    expect(page.locator(".message")).to_contain_text("--no-record")
    assert wt.error("export", "-s", name, "--format", "html", "-o", "none.html")["code"] == "not_found"
    assert list(wt.cwd.iterdir()) == []
