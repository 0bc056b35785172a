"""A person takes the keyboard in the page, and gives it back."""

from dataclasses import replace

import pytest
from playwright.sync_api import expect

import ttyhelm
from tests.support.cli import finish
from tests.support.programs import SCRIPTS
from tests.support.screens import wait_line, wait_screen
from tests.support.waiting import wait_until
from tests.web.page import Pane


def test_typing_takes_the_keyboard_and_the_button_returns_it(wt, term, pane):
    term.run("read -rs word; echo ${#word}", timeout=0.1)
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
    pane.press("Fit the session to this pane")
    wait_until(lambda: term.snapshot().cols != 100, "the new size")
    pane.wait_same_as_daemon()
    pane.press("Hand back")
    expect(pane.holder).to_have_text("Agent")
    assert term.run("echo back").output == "back\n"


@pytest.mark.needs("less")
def test_idleness_returns_the_keyboard_unless_half_a_line_stands(wt, start, page):
    page.set_viewport_size({"width": 1900, "height": 1000})
    drafting, finished, paging = (Pane(page, start(name=name)) for name in ("drafting", "finished", "paging"))
    paging.session.run("seq 100 | less", timeout=0.1)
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
    term.run(command, timeout=0.1)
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
    page.keyboard.press("Control+c")
    assert finish(holder).status != 0


def test_ask_human_gets_a_password_typed_unseen(wt, term, page):
    page.add_init_script("""
        window.Notification = class {
            static permission = "granted";
            constructor(title, { body }) { window.notified = body; }
            close() {}
        };
    """)
    page.reload()
    pane = Pane(page, term).wait_live()
    term.run("read -rsp Password: word; echo; echo ${#word}", timeout=0.1)
    wait_screen(term, lambda lines: lines[-1] == "Password:", "the question")
    asking = wt.spawn("ask-human", "Type <b>it</b>")
    expect(pane.root.locator(".ask p")).to_have_text("Type <b>it</b>")
    expect(pane.root).to_have_attribute("data-state", "asking")
    expect(page).to_have_title(f"(1) {term.name} needs you · ttyhelm")
    assert page.evaluate("notified") == "Type <b>it</b>"
    pane.type("hunter2-unseen\n")
    wait_line(term, "14")
    expect(pane.holder).to_have_text("You · pinned")
    page.get_by_label("Note for the agent").fill("it is in")
    pane.press("Hand back")
    outcome = finish(asking)
    assert (outcome.status, outcome.stdout, outcome.stderr) == (0, "it is in\n", "")
    assert wt.files_holding("hunter2-unseen") == []
    expect(pane.root.locator(".ask")).to_have_count(0)
