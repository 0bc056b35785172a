import os

import pytest
from playwright.sync_api import expect

import ttyhelm
from tests.support.cli import finish
from tests.support.sshd import serve_sshd
from tests.web.page import Held, Pane, entry, stop_clock


def test_a_held_request_waits_for_the_person_in_the_page(wt, start, page):
    Pane(page, start(policy="guarded")).wait_live()
    doomed = wt.inside("doomed").cwd
    held = page.get_by_role("form", name="Request for approval")

    agent = wt.spawn("run", "--", "rm -rf doomed # <b>\u202e")
    expect(held.locator("pre")).to_have_text(r"rm -rf doomed # <b>\u{202e}")
    expect(held.locator(".places")).to_contain_text(f" in {wt.cwd}")
    expect(held.locator(".badge")).to_have_text("destroy")
    expect(held.locator("dl")).to_contain_text("rm -rf doomed recursive")
    held.get_by_label("Why not").fill("keep it")
    page.get_by_role("button", name="Close for now").click()
    entry(page, "Needs you").click()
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


@pytest.mark.own_daemon
def test_a_caller_that_waits_through_a_restart_or_a_stop_is_told_what_is_left(wt, start, page):
    Pane(page, start(policy="guarded")).wait_live()
    request = "run", "--", "rm -rf doomed; echo gone"
    agent = wt.spawn(*request)
    assert b"waiting for approval" in agent.stderr.readline()
    wt.ok("daemon", "restart")
    assert "needs_approval" in finish(agent).stderr
    [held] = wt.json("approvals")["approvals"]
    assert wt.as_person("approve", held["id"]).status == 0
    assert wt.ok(*request) == "gone\n"
    agent = wt.spawn(*request)
    assert b"waiting for approval" in agent.stderr.readline()
    wt.ok("daemon", "stop")
    assert "session_ended: the session ended" in finish(agent).stderr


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
    expect(page.get_by_text("Nothing was decided")).to_have_count(0)


def test_a_card_stays_under_the_pointer_when_the_one_above_is_withdrawn(wt, hold):
    page, first, second, _ = hold("first", "second", "third")
    page.mouse.move(*(spot := second.aim()))
    first.withdraw()
    page.mouse.click(*spot)
    second.wait_run()
    assert waiting(wt) == ["third"]
    page.mouse.move(0, 0)
    expect(page.get_by_text("No longer waiting")).to_have_count(0)


def test_a_card_that_has_just_moved_or_arrived_refuses_a_tap_and_says_so(wt, hold):
    page, first, second, third = hold("first", "second", "third")
    top, middle, bottom = first.aim(), second.aim(), third.aim()
    stop_clock(page)  # so that every tap comes at once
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


def test_the_page_shows_a_grant_before_it_gives_it_and_takes_it_back(wt, hold):
    page, held = hold("doomed")
    held.card.get_by_role("button", name="Always allow").click()
    expect(held.card.locator(".always code")).to_have_text(f"exactly `rm -rf doomed` in {wt.cwd}")
    held.card.get_by_label("Scope").select_option("site")
    expect(held.card).to_contain_text("every session on local")
    assert wt.json("grants")["grants"] == [] and held.folder.exists()
    held.card.get_by_role("button", name="Grant and run").click()
    held.wait_run()
    assert [each["scope"] for each in wt.json("grants")["grants"]] == ["site"]
    wt.ok("run", "--", "rm -rf doomed")

    entry(page, "Grants").click()
    expect(page.get_by_role("dialog")).to_contain_text("exactly `rm -rf doomed`")
    page.get_by_role("button", name="Revoke").click()
    expect(page.get_by_role("dialog")).to_contain_text("No grant is in force")
    assert wt.json("grants")["grants"] == []


@pytest.fixture
def guarded(start, page):
    (term := start(policy="guarded")).run("true")
    return Pane(page, term).wait_live()


def test_approving_just_after_typing_runs_it_and_a_hold_keeps_the_card(wt, page, guarded):
    held = Held(wt, page, "first")
    held.aim()
    guarded.type("echo typed\n")
    guarded.wait_line("typed")
    held.approve.click()
    held.wait_run()
    guarded.expect_focus()

    held = Held(wt, page, "second")
    guarded.type("echo half")
    expect(guarded.root).to_contain_text("echo half")
    expect(guarded.holder).to_contain_text("You")  # with this the first card's gap closes
    held.approve.click()
    expect(held.card).to_contain_text("nothing was approved; enter or clear the half-typed line")
    assert held.agent.poll() is None
    guarded.type("\n")
    guarded.wait_line("half")
    held.approve.click()
    held.wait_run()


def test_a_request_is_stale_once_its_shell_has_moved(wt, page, guarded):
    def expect_stale(held):
        expect(held.card.locator(".badge")).to_have_text("stale")
        expect(held.card).to_contain_text("has changed since the request was held")
        expect(held.approve).to_have_count(0)
        assert "has changed" in finish(held.agent).stderr and held.folder.exists()
        held.card.get_by_role("button", name="Dismiss").click()
        expect(held.card).to_have_count(0)

    held = Held(wt, page, "first")
    guarded.session.run("cd first")
    expect_stale(held)  # with no click

    held = Held(wt, page, "second")
    guarded.press("Take the keyboard and keep it")  # so that the shell is not asked beforehand
    expect(guarded.holder).to_have_text("You · pinned")
    guarded.type("cd ..; echo moved\n")
    guarded.wait_line("moved")
    guarded.wait_prompt()
    held.aim()
    page.route("**/RecheckApproval", lambda route: route.abort())
    guarded.press("Hand back")
    expect(guarded.holder).to_have_text("Agent")
    held.approve.click()
    expect_stale(held)


def test_an_approved_request_that_finds_the_terminal_busy_says_so(wt, page, guarded):
    held = Held(wt, page, "doomed")
    guarded.type("echo reading; cat\n")
    guarded.wait_line("reading")
    held.approve.click()
    expect(held.card.locator(".badge")).to_have_text("did not run")
    expect(held.card.locator(".problem")).to_contain_text("cat")
    assert finish(held.agent).status == 255 and held.folder.exists()


def test_a_long_script_keeps_its_host_its_worst_line_and_its_buttons_in_view(wt, page, guarded):
    lines = [f"echo step {number}" for number in range(45)]
    lines.insert(37, 'true && rm -rf "old cache"')
    wt.spawn("run", "--", "\n".join(lines))
    card = page.locator(".card")
    expect(card.locator("mark")).to_have_text(lines[37])
    facts = card.get_by_text("46 lines"), card.locator("dd", has_text="recursive"), card.locator(".places")
    for size in (1280, 800), (390, 720):
        page.set_viewport_size({"width": size[0], "height": size[1]})
        for part in *facts, card.locator("mark"), card.get_by_role("button", name="Approve"):
            expect(part).to_be_in_viewport(ratio=0.99)


def test_waiting_requests_are_counted_and_outlast_a_reload(wt, start, page, url):
    names = [start(name=f"waits-{number}", policy="guarded").name for number in range(4)]
    expect(entry(page, "All sessions")).to_contain_text("4")
    held = [Held(wt, page, f"in-{name}", name) for name in names]
    expect(entry(page, "Needs you").locator(".count")).to_have_text("4")
    for name in names:
        expect(entry(page, name)).to_contain_text("Waits for approval")

    page.goto("about:blank")
    page.wait_for_timeout(1500)  # longer than the daemon takes to notice that no page is open
    page.goto(url)
    assert [each.agent.poll() for each in held] == [None] * 4
    entry(page, names[-1]).click()
    expect(held[-1].approve).to_be_in_viewport(ratio=0.99)
    held[-1].approve.click()
    held[-1].wait_run()


@pytest.mark.own_daemon
@pytest.mark.default_policy
def test_a_change_over_ssh_is_approved_with_a_tap_on_a_phone(wt, new_page, url):
    page = new_page(url, 390, 720, has_touch=True, is_mobile=True)
    with serve_sshd(env=wt.env, cwd=wt.cwd) as sshd:
        os.environ["PATH"] = sshd.path
        pane = Pane(page, ttyhelm.start(sshd.url, name="web1")).wait_live()
        agent = wt.spawn("run", "-s", "web1", "--", "mkdir made-far-$FAR_SIDE")
        approve = page.get_by_role("button", name="Approve")
        expect(page.locator(".places")).to_contain_text(f"127.0.0.1:{sshd.port}) in {wt.cwd}")
        expect(approve).to_be_in_viewport(ratio=0.99)
        assert approve.bounding_box()["height"] >= 40 and not (wt.cwd / "made-far-yes").exists()
        pane.wait_cursor_in_sight()
        approve.tap()
        assert finish(agent).status == 0 and (wt.cwd / "made-far-yes").exists()
        pane.session.stop()
