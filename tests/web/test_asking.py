"""An agent asks a person for help, and they answer in the page."""

import pytest
from playwright.sync_api import expect

import ttyhelm
from tests.support.cli import finish
from tests.support.runs import leave_running
from tests.support.screens import wait_line, wait_screen
from tests.support.sudo import PASSWORD, shell_with_sudo
from tests.web.page import Pane, ask_card, entry

# Like Chrome's on Android, it throws once it has been given leave.
NOTIFICATION = """
    window.Notification = class {
        static permission = "granted";
        constructor(title, { body }) { window.notified = body; throw new TypeError("Illegal constructor"); }
    };
"""


def test_ask_human_gets_a_password_typed_unseen(wt, term, new_page, url):
    page = new_page(url, script=NOTIFICATION)
    pane = Pane(page, term).wait_live()
    leave_running(term, "read -rsp Password: word; echo; echo ${#word}")
    wait_screen(term, lambda lines: lines[-1] == "Password:", "the question")
    asking = wt.spawn("ask-human", "Type <b>it</b>")
    expect(page.locator(".card .message-text")).to_have_text("Type <b>it</b>")
    expect(pane.root).to_have_attribute("data-state", "asking")
    expect(page).to_have_title(f"(1) {term.name} needs you · ttyhelm")
    assert page.evaluate("notified") == "Type <b>it</b>"
    pane.type("hunter2-unseen\n")
    wait_line(term, "14")
    expect(pane.holder).to_have_text("You · pinned")
    expect(page.locator(".card")).to_contain_text("The command has ended")  # which may move its button
    page.get_by_label("Note for the agent").fill("it is in")
    page.get_by_role("button", name="Hand back").click()
    outcome = finish(asking)
    assert (outcome.status, outcome.stdout, outcome.stderr) == (0, "it is in\n", "")
    assert wt.files_holding("hunter2-unseen") == []
    expect(page.locator(".card")).to_have_count(0)
    expect(page).to_have_title("ttyhelm")
    pane.expect_focus()


def test_the_prompt_stays_in_sight_and_a_late_password_does_not_run(wt, start, page):
    term = [start(name=name) for name in ("one", "two", "three")][-1]
    term.run("seq 50")
    term.run("read -rsp Password: word", until_input=True)
    asking = wt.spawn("ask-human", "-s", "three", "Type it")
    card, pane = ask_card(page, "Type it"), Pane(page, term)
    expect(card).to_be_visible()
    pane.wait_line("Password:")
    pane.wait_cursor_in_sight()
    heading = pane.root.locator(".heading")
    unfocused = heading.evaluate("heading => getComputedStyle(heading).backgroundColor")
    pane.display.click()
    expect(heading).not_to_have_css("background-color", unfocused)  # one sees where a password would go
    card.get_by_role("button", name="Show").click()
    page.set_viewport_size({"width": 1280, "height": 300})
    pane.wait_cursor_in_sight()
    pane.expect_focus()

    term.interrupt()
    outcome = finish(asking)
    assert outcome.status == 1 and "ended (run 2: exit 130) before anybody answered" in outcome.stderr
    expect(pane.root.get_by_role("alert")).to_contain_text("The password prompt has ended")
    page.keyboard.type("hunter2-late\n")
    page.route("**/api/*", lambda _: None)  # no request gets through, so the keys would overtake one
    pane.press("Type again")
    page.keyboard.type("echo on purpose\n")
    pane.wait_line("on purpose")
    expect(pane.root.get_by_role("alert")).to_have_count(0)
    assert wt.files_holding("hunter2-late") == []


def test_each_ask_is_whole_and_has_its_own_answer(wt, page, pane):
    message = "\n".join(f"Step {number} of the repair" for number in range(1, 7))
    long = wt.spawn("ask-human", message)
    text = ask_card(page, "Step 6").locator(".message-text")
    expect(text).to_be_in_viewport(ratio=0.99)
    assert text.evaluate("text => text.scrollHeight <= text.clientHeight")
    short = wt.spawn("ask-human", "Which disk?")

    ask_card(page, "Step 6").get_by_label("Note").fill("all six are done")
    ask_card(page, "Which disk?").get_by_label("Note").fill("sdb")
    page.keyboard.press("Control+Shift+H")
    assert finish(short).stdout == "sdb\n" and long.poll() is None
    pane.expect_focus()
    page.keyboard.press("Control+Shift+H")
    assert finish(long).stdout == "all six are done\n"


def test_a_note_outlasts_its_ask_and_answers_the_same_one_asked_again(wt, page, pane):
    asking, card = wt.spawn("ask-human", "Which disk?"), ask_card(page, "Which disk?")
    card.get_by_label("Note").fill("sdb")
    asking.kill()
    expect(card).to_contain_text("did not get your note")
    asking = wt.spawn("ask-human", "Which disk?")
    card.get_by_role("button", name="Hand back").click()
    assert finish(asking).stdout == "sdb\n"
    expect(entry(page, "Needs you").locator(".count")).to_have_text("0")


@pytest.fixture
def sudoer(wt, tmp_path, page):
    return Pane(page, ttyhelm.start(program=shell_with_sudo(tmp_path))).wait_live()


def ask_for_sudo(wt, pane, command):
    assert pane.session.run(command, until_input=True).asks_secret
    asking = wt.spawn("ask-human", "Please type your sudo password")
    expect(ask_card(pane.page, "sudo")).to_be_visible()
    return asking


def test_real_sudo_gets_its_password_from_the_person(wt, page, sudoer):
    asking = ask_for_sudo(wt, sudoer, "sudo id -u")
    sudoer.type(f"{PASSWORD}\n")
    expect(ask_card(page, "sudo")).to_contain_text("The command has ended (exit 0)")
    page.keyboard.press("Control+Shift+H")
    assert finish(asking).status == 0
    assert sudoer.session.wait_done().output.split()[-1] == "0"
    assert wt.files_holding(PASSWORD) == []


@pytest.mark.slow
@pytest.mark.parametrize("typed_in_time", ["", "wrong\n", PASSWORD[:4]])
def test_a_password_that_comes_after_real_sudo_has_timed_out_does_not_run(wt, sudoer, typed_in_time):
    ask_for_sudo(wt, sudoer, "sudo true")
    sudoer.type(typed_in_time)
    expect(sudoer.root.get_by_role("alert")).to_contain_text("The password prompt has ended")
    sudoer.type(f"{PASSWORD[4:]}\n")
    sudoer.page.keyboard.press("Escape")
    sudoer.type("echo on purpose\n")
    sudoer.wait_line("on purpose")
    assert wt.files_holding(PASSWORD[4:]) == wt.files_holding(PASSWORD[:4]) == []
