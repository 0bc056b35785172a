import pytest
from playwright.sync_api import expect

from tests.support.cli import finish
from tests.support.waiting import PATIENCE_S
from tests.web.page import Pane

pytestmark = pytest.mark.own_daemon


def test_a_held_request_waits_for_the_person_in_the_page(wt, start, page):
    Pane(page, start(policy="guarded")).wait_live()
    doomed = wt.inside("doomed").cwd
    held = page.get_by_role("form", name="Request for approval")

    agent = wt.spawn("run", "--", "rm -rf doomed # <b>\u202e")
    expect(held.locator("pre")).to_have_text(r"rm -rf doomed # <b>\u{202e}")
    expect(held.locator("dl")).to_contain_text(f" in {wt.cwd}")
    expect(held.locator("dl")).to_contain_text("rm -rf doomed (destroy")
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


class Held:
    """An agent's request to delete a folder, and its card in the page."""

    def __init__(self, wt, page, name):
        self.folder = wt.inside(name).cwd
        self.agent = wt.spawn("run", "--", f"rm -rf {name}")
        self.card = page.get_by_role("form", name="Request for approval").filter(has_text=f"rm -rf {name}")
        self.approve = self.card.get_by_role("button", name="Approve")
        expect(self.card).to_be_visible()

    def aim(self):
        """Where a person who has read the card would click."""
        expect(self.approve).to_be_enabled()
        box = self.approve.bounding_box()
        return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2

    def withdraw(self):
        self.agent.kill()
        expect(self.card).to_have_count(0)

    def wait_run(self):
        assert finish(self.agent).status == 0 and not self.folder.exists()


@pytest.fixture
def hold(wt, start, new_page, url):
    """Gives the page, and a held request for each name. The page's clock runs until a test pauses it."""

    def hold(*names):
        page = new_page(url, has_touch=True)
        page.clock.install()
        Pane(page, start(policy="guarded")).wait_live()
        return page, *(Held(wt, page, name) for name in names)

    return hold


def waiting(wt):
    return [each["text"].split()[-1] for each in wt.json("approvals")["approvals"]]


def test_a_second_click_or_key_does_not_reach_the_next_request(wt, hold):
    page, first, second, third = hold("first", "second", "third")
    page.mouse.click(*(spot := first.aim()))
    first.wait_run()
    second.aim()
    page.mouse.click(*spot, click_count=2)
    assert waiting(wt) == ["second", "third"]

    second.approve.press("Enter")
    second.wait_run()
    for key in ("Enter", "Space"):
        page.keyboard.press(key)
    assert waiting(wt) == ["third"]

    third.approve.dblclick()
    third.wait_run()
    expect(page.get_by_role("alert")).to_be_empty()


def test_a_card_stays_under_the_pointer_when_the_one_above_is_withdrawn(wt, hold):
    page, first, second, _ = hold("first", "second", "third")
    page.mouse.move(*(spot := second.aim()))
    first.withdraw()
    page.mouse.click(*spot)
    assert waiting(wt) == ["third"]
    second.wait_run()
    page.mouse.move(0, 0)
    expect(page.get_by_text("No longer waiting")).to_have_count(0)


def test_a_card_that_has_just_moved_or_arrived_refuses_a_tap_and_says_so(wt, hold):
    page, first, second, third = hold("first", "second", "third")
    top, middle, bottom = first.aim(), second.aim(), third.aim()
    page.clock.pause_at(page.evaluate("Date.now()") / 1000 + PATIENCE_S)  # so that every tap comes at once
    first.withdraw()
    page.touchscreen.tap(*middle)
    expect(page.get_by_role("alert")).to_contain_text("Nothing was decided")
    Held(wt, page, "fourth")
    page.touchscreen.tap(*bottom)
    assert waiting(wt) == ["second", "third", "fourth"]

    page.clock.run_for(1000)
    assert second.aim() == top
    page.touchscreen.tap(*top)
    second.wait_run()


def test_the_page_shows_a_grant_before_it_gives_it(wt, hold):
    _, held = hold("doomed")
    held.card.get_by_role("button", name="Always allow").click()
    expect(held.card.locator(".always code")).to_have_text(f"exactly `rm -rf doomed` in {wt.cwd}")
    held.card.get_by_label("Scope").select_option("site")
    expect(held.card).to_contain_text("every session on local")
    assert wt.json("grants")["grants"] == [] and held.folder.exists()
    held.card.get_by_role("button", name="Grant and run").click()
    held.wait_run()
    assert [each["scope"] for each in wt.json("grants")["grants"]] == ["site"]
    wt.ok("run", "--", "rm -rf doomed")
