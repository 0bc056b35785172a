"""Leads the real Codex from the page, against the scripted model. It runs shut in: see test_crew_page.py."""

import os
import subprocess
import sys

from playwright.sync_api import expect, sync_playwright

import ttyhelm
from tests.support.browser import LOOPBACK_ONLY
from tests.support.coding_clis import WORKSPACE, configure, follow_tags, is_turn, reply_to, tag_of
from tests.support.model import serve_model
from tests.web.page import Pane, entry, seat

WAIT_MS = 180_000


def lead(page, model):
    def broadcast(tag):
        page.get_by_label("Message to every member").fill(f"Please {tag}")
        page.get_by_role("button", name="Broadcast").click()

    def answer_dialog(option):
        expect(page.locator(".card")).to_contain_text(option)
        page.locator(".card").get_by_role("button", name="Show").click()
        pane.expect_focus()
        assert ttyhelm.Crew().peek("codex").highlighted.startswith(option)
        page.keyboard.press("Enter")
        expect(entry(page, "codex-1")).to_contain_text("Idle")
        page.go_back()

    seat(page, "Codex")
    pane = Pane(page, ttyhelm.session("codex-1")).wait_live()
    expect(entry(page, "codex-1")).to_contain_text("Blocked")
    broadcast("say-1")
    expect(page.locator(".broadcast")).to_contain_text("codex-1: not sent, a dialog is open")
    answer_dialog("Trust and continue")
    page.get_by_role("button", name="Retry for codex-1").click()
    expect(pane.root).to_contain_text(reply_to("say-1"))
    expect(entry(page, "codex-1")).to_contain_text("Idle")

    broadcast("tool-2")
    answer_dialog("Yes, proceed")
    expect(pane.root).to_contain_text(reply_to("tool-2"))
    assert (WORKSPACE / "made-2").exists()
    heard = [tag_of(each.text) for each in model.log if is_turn(each) and not each.results]
    assert heard == ["say-1", "tool-2"], heard


def main(chromium):
    with serve_model(follow_tags) as model, sync_playwright() as playwright:
        os.environ.update(configure(model.url))
        url = subprocess.run(["wt", "ui", "--no-open"], capture_output=True, text=True, check=True).stdout
        surroundings = os.environ | {"PATH": "/usr/bin:/bin"}  # Debian's is a shell script
        browser = playwright.chromium.launch(executable_path=chromium, args=[LOOPBACK_ONLY], env=surroundings)
        page = browser.new_page(viewport={"width": 1280, "height": 800})
        page.set_default_timeout(WAIT_MS)
        expect.set_options(timeout=WAIT_MS)
        page.goto(url.strip())
        lead(page, model)


if __name__ == "__main__":
    os.chdir(WORKSPACE)
    main(sys.argv[1])
