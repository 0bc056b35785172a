"""A person takes the keyboard in the page, and gives it back."""

from dataclasses import replace

import pytest
from playwright.sync_api import expect

import ttyhelm
from tests.support.cli import finish
from tests.support.programs import SCRIPTS
from tests.support.runs import leave_running
from tests.support.screens import wait_line
from tests.support.waiting import wait_until
from tests.web.page import KEEP_SOCKETS, Pane, entry, stop_clock, wait_held


def test_typing_takes_the_keyboard_and_the_button_returns_it(wt, term, pane, gate):
    leave_running(term, f"stty -echo; {gate}; read -r word; echo ${{#word}}")
    gate.wait_reached()
    gate.open()
    pane.type("by-hand-only\n")
    result = term.wait_done()
    assert (result.output, result.human_typed) == ("12\n", True)
    assert wt.files_holding("by-hand-only") == []
    pane.press("Take the keyboard and keep it")
    expect(pane.holder).to_have_text("You · pinned")
    for refused in lambda: term.run("true"), lambda: term.send("x"), lambda: term.resize(50, 9), term.stop:
        with pytest.raises(ttyhelm.Error, match="keyboard") as caught:
            refused()
        assert caught.value.code == "held_by_human"
    assert "12" in term.snapshot().lines
    tickets = []
    pane.page.route("**/ticket", tickets.append)
    pane.press("Export")  # the other buttons work while it lasts
    pane.press("Fit the session to this pane")
    wait_until(lambda: term.snapshot().cols != 100, "the new size")
    wait_held(pane.page, tickets, 1)[0].abort()
    expect(pane.root.get_by_role("alert")).to_contain_text("the daemon did not answer")
    pane.wait_same_as_daemon()
    pane.expect_focus()
    pane.press("Hand back")
    expect(pane.holder).to_have_text("Agent")
    pane.expect_focus()
    assert term.run("echo back").output == "back\n"


@pytest.mark.needs("less")
def test_idleness_returns_the_keyboard_unless_half_a_line_stands(wt, start, page):
    page.set_viewport_size({"width": 1900, "height": 1000})
    drafting, finished, paging = (Pane(page, start(name=name)) for name in ("drafting", "finished", "paging"))
    leave_running(paging.session, "seq 100 | less")
    paging.wait_line("1")
    drafting.type("echo half")
    paging.type("j")
    finished.type("echo whole\n")
    expect(finished.holder).to_have_text("You")
    expect(finished.holder).to_have_text("Agent")
    expect(paging.holder).to_have_text("Agent")
    expect(drafting.holder).to_have_text("You · half a line")
    assert wt.error("send", "-s", "drafting", "x")["code"] == "held_by_human"
    expect(drafting.root.locator(".doing")).to_contain_text("enter it or clear it")
    expect(drafting.root.get_by_role("button", name="Hand back")).to_have_count(0)
    drafting.press("Take the keyboard and keep it")
    expect(drafting.holder).to_have_text("You · pinned · half a line")
    drafting.press("Unpin")
    expect(drafting.holder).to_have_text("You · half a line")
    drafting.type(" a line\n")
    drafting.wait_line("half a line")


def test_the_mouse_reaches_the_program_once_the_keyboard_is_held(term, pane):
    command = r"printf '\033[?1000;1006h'; read -rsd m -p click; printf '\033[?1000l%q' $REPLY"
    leave_running(term, command)
    pane.wait_line("click")
    pane.press("Take the keyboard and keep it")
    expect(pane.holder).to_have_text("You · pinned")
    pane.display.click(position={"x": 2, "y": 2})
    assert term.wait_done().output.endswith(r"$'\E[<0;1;1M\E[<0;1;1'")  # press, and release


def test_ctrl_c_gets_through_a_raw_stream(wt, page, name, gate):
    holder = replace(wt, executable=SCRIPTS / "wsh").spawn("-s", name, "local", "--", str(gate))
    gate.wait_reached()
    pane = Pane(page, ttyhelm.session(name))
    pane.type("dropped")
    expect(pane.root.get_by_role("alert")).to_contain_text("only Ctrl-C gets through")
    page.keyboard.press("Control+c")
    assert finish(holder).status != 0


def test_a_line_typed_just_after_switching_arrives_whole(start, page):
    page.clock.install()
    first, second = (Pane(page, start(name=name)) for name in ("one", "two"))
    entry(page, "one").click()
    first.wait_live()
    stop_clock(page)  # or keys that wait long for a connection would be given up
    tickets = []
    page.route("**/ticket", tickets.append)  # no pane connects until every key has been typed
    for word in "0123456789", "abc":
        page.keyboard.press("Control+Shift+ArrowDown")
        page.keyboard.type(f"echo {word}\n")
    for ticket in wait_held(page, tickets, 2):
        ticket.continue_()
    wait_line(first.session, "abc")
    wait_line(second.session, "0123456789")
    page.clock.resume()
    first.wait_line("abc")


def test_the_rest_of_a_line_does_not_follow_a_start_that_was_lost(term, new_page, url):
    page = new_page(url, script=KEEP_SOCKETS)
    pane = Pane(page, term).wait_live()
    page.route("**/api/*", lambda route: route.abort())
    page.evaluate("sockets.forEach(socket => socket.close())")
    expect(pane.root).to_have_attribute("data-live", "false")
    page.keyboard.type("# ")
    expect(pane.root.get_by_role("alert")).to_contain_text("your keys were not typed")
    page.unroute("**/api/*")
    pane.type("echo rest\n")
    pane.press("Type again")
    page.keyboard.type("echo whole\n")
    pane.wait_line("whole")
    assert "rest" not in "".join(term.snapshot().lines)


def test_a_line_begun_before_a_new_session_has_opened_does_not_run_in_part(page, name):
    requests = []
    page.route("**/OpenSession", requests.append)
    page.get_by_role("button", name="New session").click()
    page.get_by_label("Name").fill(name)
    page.keyboard.press("Enter")
    expect(page.get_by_text("Starting…")).to_be_visible()
    page.keyboard.type("# ")
    wait_held(page, requests, 1)[0].continue_()
    expect(page.get_by_role("alert")).to_contain_text("before the terminal was there")
    page.keyboard.type("echo rest\n")
    page.keyboard.press("Escape")
    page.keyboard.type("echo whole\n")
    wait_line(term := ttyhelm.session(name), "whole")
    assert "rest" not in "".join(term.snapshot().lines)
