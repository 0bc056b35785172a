"""The page can be read and found one's way in, at any size."""

import time
from dataclasses import replace

import pytest
from playwright.sync_api import expect

import ttyhelm
from tests.e2e.test_durable_channels import forwarded_port
from tests.support.cli import PROMPT
from tests.support.durable import durable_far_side
from tests.support.programs import SCRIPTS
from tests.support.runs import leave_running
from tests.support.waiting import PATIENCE_S, wait_until
from tests.web.page import Pane, entry, smallest_text_px


def test_the_grid_is_readable_and_tells_sessions_and_their_outcomes_apart(start, page):
    names = [f"payments-reconciliation-worker-in-europe-{end}" for end in ("east", "west")]
    east, west = (Pane(page, start(name=name, cols=200, rows=60)).wait_live() for name in names)
    east.session.run("seq 200; false")
    leave_running(west.session, "printf '%150s' wide; read")
    west.wait_line(f"{'wide':>150}")
    east.wait_line("200")
    for pane in east, west:
        pane.wait_cursor_in_sight()
        for label in pane.root.locator("h2"), entry(page, pane.session.name).locator("b"):
            assert label.evaluate("label => label.scrollWidth <= label.clientWidth")
    expect(entry(page, names[0])).to_contain_text("exit 1 · seq 200; false")
    assert smallest_text_px(page) >= 11

    east.display.evaluate("box => new Promise(done => (box.onscroll = done, box.scrollTo(0, 0)))")
    east.ask("new Promise(done => terminal.write('more', () => setTimeout(done, 100)))")
    assert east.display.evaluate("box => box.scrollTop") == 0  # where the person has put it
    east.type(" ")
    east.wait_cursor_in_sight()


def test_a_phone_reads_a_session_by_touch(start, term, new_page, url):
    term.run("seq -f 'row %g, which goes on for a long way beyond the edge of a narrow screen' 200")
    start(name="another")
    page = new_page(url, 390, 720, has_touch=True, is_mobile=True)
    entry(page, "Sessions").tap()
    first, second = (entry(page, name).bounding_box() for name in (term.name, "another"))
    assert first["x"] == second["x"] and first["y"] < second["y"]
    entry(page, term.name).tap()
    pane = Pane(page, term).wait_live()
    pane.wait_cursor_in_sight()
    assert smallest_text_px(page) >= 11 and page.evaluate("document.documentElement.scrollWidth") == 390

    touch = page.context.new_cdp_session(page)

    def flick(right, down):
        """Its times are given, so that it is fast enough to glide on however busy the machine is."""
        points = [[{"x": 300 + right * step / 4, "y": 200 + down * step / 4}] for step in range(5)]
        start = time.time()
        for step, (kind, at) in enumerate(zip(["Start", *["Move"] * 4, "End"], [*points, []], strict=True)):
            event = {"type": f"touch{kind}", "touchPoints": at, "timestamp": start + step / 60}
            touch.send("Input.dispatchTouchEvent", event)

    leave_running(term, "sleep 100")
    pane.wait_line(f"{PROMPT} sleep 100")
    flick(-250, 0)
    wait_until(lambda: pane.display.evaluate("box => box.scrollLeft") > 200, "the ends of the lines")
    flick(0, 300)
    rows_back = "terminal.buffer.active.baseY - terminal.buffer.active.viewportY"
    wait_until(lambda: pane.ask(rows_back) > 30, "the scrollback to glide beyond the finger")
    assert term.status().keyboard == "agent"

    pane.root.get_by_role("button", name="Ctrl-C").tap()  # a key ends the glide
    assert term.wait_done(timeout=PATIENCE_S).exit_code == 130
    pane.wait_prompt()
    pane.wait_cursor_in_sight()

    pane.ask(r"terminal.write('\x1b[95G')")
    wait_until(lambda: pane.display.evaluate("box => box.scrollLeft") > 200, "the view to follow the cursor")
    pane.ask(r"terminal.write('\x1b[?25l')")  # as `top` leaves it
    wait_until(lambda: pane.display.evaluate("box => box.scrollLeft") == 0, "the starts of the lines")


def test_a_persons_own_session_follows_the_window(term, page, name):
    page.get_by_role("button", name="New session").click()
    page.get_by_label("Name").fill(term.name)
    page.keyboard.press("Enter")
    expect(page.get_by_role("dialog")).to_contain_text("is already live")
    expect(page.get_by_label("Name")).to_have_value(term.name)
    page.get_by_label("Name").fill(name)
    page.keyboard.press("Enter")
    page.wait_for_url(f"**/#session={name}")
    own = Pane(page, ttyhelm.session(name)).wait_live()
    before = own.grid()

    page.reload()
    own.wait_live().expect_focus()
    page.set_viewport_size({"width": 1000, "height": 500})
    wait_until(lambda: own.grid()["rows"] < before["rows"] and own.grid()["cols"] < before["cols"], "less")
    assert own.display.evaluate("box => box.scrollHeight <= box.clientHeight")
    assert (term.status().cols, term.status().rows) == (100, 30)


def test_the_address_and_the_history_navigate(start, page):
    one, two = (Pane(page, start(name=name)) for name in ("one", "two"))
    two.wait_live().display.click()
    page.reload()
    two.expect_focus()

    entry(page, "one").click()
    expect(two.root).to_have_count(0)
    one.expect_focus()
    page.evaluate("location.hash = '#session=two'")
    expect(one.root).to_have_count(0)
    two.expect_focus()
    page.go_back()
    one.expect_focus()
    page.go_back()
    expect(page.locator(".pane")).to_have_count(2)


@pytest.mark.slow
def test_every_one_of_many_commands_is_counted_and_can_be_reached(term, new_page, url):
    for number in range(564):
        term.run(f": {number}")
    page = new_page(url)
    expect(page.locator(".commands h3")).to_have_text("Commands 564")
    page.get_by_role("button", name="64 earlier").click()
    expect(page.locator(".command code").first).to_have_text(": 0")


@pytest.mark.slow
@pytest.mark.own_daemon
def test_a_durable_session_shows_its_forwards_and_its_outage(wt, new_page):
    with durable_far_side(wt) as far:
        term = far.start(name="far")
        page = new_page(wt.json("ui", "--no-open", "--port", 0)["url"])
        pane = Pane(page, term).wait_live()
        forwarding = replace(wt, executable=SCRIPTS / "wsh").spawn(
            "-s", "far", "-N", "-L", f"0:127.0.0.1:{far.relay.port}"
        )
        shown = f"127.0.0.1:{forwarded_port(forwarding)} → 127.0.0.1:{far.relay.port}"
        expect(pane.root.locator(".forwards")).to_have_text(shown)
        with far.unreachable(term):
            expect(entry(page, "far")).to_contain_text("Reconnecting")
            expect(pane.root.locator(".notice")).to_contain_text("The shell runs on")
            pane.type("echo typed-$((6 * 7))\n")
        pane.wait_line("typed-42")
        expect(pane.root.locator(".notice")).to_have_count(0)
