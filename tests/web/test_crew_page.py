"""The crew in the page."""

import re

import pytest
from playwright.sync_api import expect

from tests.e2e.test_crew import ROSTER

pytestmark = pytest.mark.own_daemon


def test_seating_a_blocked_pane_and_a_broadcast_after_a_restart(wt, new_page, tmp_path):
    wt.configure(f'{ROSTER}[[crew.agents]]\nid = "modern"\naccent = "#ff0000"\n')
    page = new_page(wt.with_env(PATH=str(tmp_path / "bin")).json("ui", "--no-open", "--port", 0)["url"])
    wt.ok("daemon", "restart")
    page.reload()
    expect(page.get_by_role("button", name="codex is not on the host PATH")).to_be_disabled()

    for member in ("modern", "wary"):
        page.get_by_role("button", name=member, exact=True).click()
    modern, wary = (page.locator(f'[data-session="{member}-1"]') for member in ("modern", "wary"))
    expect(modern).to_contain_text("modern · Idle")
    expect(modern.locator(".heading")).to_have_css("box-shadow", re.compile(r"rgb\(255, 0, 0\)"))
    expect(wary).to_contain_text("wary · Blocked")
    expect(page.locator(".bars")).to_contain_text("Trust this folder? No, exit / Yes, I trust this folder")
    assert modern.bounding_box()["y"] == wary.bounding_box()["y"]

    page.get_by_label("Message to every pane").fill("hello")
    page.get_by_role("button", name="Broadcast").click()
    expect(page.locator(".broadcast")).to_contain_text("modern-1: sent")
    expect(page.locator(".broadcast")).to_contain_text("wary-1: not sent, a dialog is open")
    assert wt.ok("crew", "peek", "modern", "--wait") == "got 1: hello\n"
