import pytest
from playwright.sync_api import expect

from tests.support.cli import finish
from tests.web.page import Pane

pytestmark = pytest.mark.own_daemon


def test_a_held_request_waits_for_the_person_in_the_page(wt, start, page):
    Pane(page, start(policy="guarded")).wait_live()
    doomed = wt.inside("doomed").cwd
    held = page.get_by_role("form", name="Request for approval")

    agent = wt.spawn("run", "--", "rm -rf doomed # <b>\u202e")
    expect(held.locator("pre")).to_have_text(r"rm -rf doomed # <b>\u{202e}")
    held.get_by_label("Why not").fill("keep it")
    held.get_by_role("button", name="Deny").click()
    denied = finish(agent)
    assert denied.status == 255 and "keep it" in denied.stderr and doomed.exists()

    agent = wt.spawn("run", "--", "rm -rf doomed; echo gone")
    expect(held).to_contain_text("echo gone")
    assert b"waiting for approval" in agent.stderr.readline()
    held.get_by_role("button", name="Approve").click()
    assert finish(agent).stdout == "gone\n" and not doomed.exists()

    agent = wt.spawn("run", "--", "kill -0 0; rm -f nothing")
    expect(held).to_contain_text("nothing")
    agent.kill()
    expect(held).to_have_count(0)
