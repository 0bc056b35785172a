"""An ended session plays back, in the page and as one file."""

import shutil

import pytest
from playwright.sync_api import expect

import ttyhelm
from tests.support.programs import CHECKOUT, require
from tests.support.sampling import slow
from tests.web.page import Pane, entry, wait_held

STORED = CHECKOUT / "tests/e2e/stored/0.1.0"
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


@pytest.mark.own_daemon
def test_every_run_of_a_name_plays_back_also_from_0_1_0(wt, new_page):
    for stored in STORED.glob("state/sessions/build.*"):
        shutil.copytree(stored, wt.wt_home / "state/sessions" / stored.name)
    for directory in wt.wt_home, wt.wt_home / "state":
        directory.chmod(0o700)
    wt.configure("[journal]\nmax_age_days = 100000")
    page = new_page(wt.json("ui", "--no-open", "--port", 0)["url"])
    page.get_by_role("button", name="build").click()

    def check(replay, outcomes):
        commands = replay.root.locator("button.command:enabled")
        expect(commands.locator(".outcome")).to_have_text(outcomes)
        for command, line in ("echo built", "built"), ("echo first life", "first life"):
            commands.filter(has_text=command).click()
            replay.wait_lines(lambda lines, line=line: line in lines and "serving" not in lines, line)

    outcomes = ["exit 0", "exit 2", "exit 0", "exit 4", "killed", "exit 0", "exit 5"]
    check(Pane(page), outcomes)

    live = Pane(page, ttyhelm.start("local", name="build")).wait_live()
    live.session.run("echo third life")
    live.type("(exit 7)\n")
    outcomes += ["exit 0", "exit 7"]
    expect(live.root.locator(".outcome")).to_have_text(outcomes)
    expect(live.root.locator(".command", has_text="by hand").locator("code")).to_have_text("(exit 7)")
    live.root.locator(".command", has_text="no such target").click()
    Pane(page).wait_lines(lambda lines: "no such target" in lines and "built" not in lines, "that run")
    check(Pane(page), outcomes)
    Pane(page).press("Back to live")
    live.wait_live()

    wt.ok("export", "-s", "build", "-o", "all.html")
    check(Pane(new_page((wt.cwd / "all.html").as_uri(), offline=True)), outcomes)


def test_a_session_without_a_recording_says_so(wt, start, name, page):
    start(name=name, record=False).stop()
    expect(entry(page, name)).to_have_attribute("data-state", "ended")
    entry(page, name).click()
    expect(page.locator(".message")).to_contain_text("--no-record")
    assert wt.error("export", "-s", name, "--format", "html", "-o", "none.html")["code"] == "not_found"
    assert list(wt.cwd.iterdir()) == []


def test_an_export_of_all_sessions_has_the_output_and_each_replay(wt, start, name, new_page):
    terms = [start(name=f"{name}-{each}") for each in "ab"]
    for term in terms:
        term.run(f"echo '{MARKUP}' from {term.name}")
    wt.ok("export", "--all", "--since", "1m", "-o", "all.html")
    page = new_page((wt.cwd / "all.html").as_uri(), offline=True)
    for term in terms:
        row = page.locator("article", has_text=f"from {term.name}")
        expect(row.locator("details pre")).to_have_text(f"{MARKUP} from {term.name}")
        row.get_by_role("button", name="Replay").click()
        Pane(page).wait_line(f"{MARKUP} from {term.name}")
        page.get_by_role("button", name="Back to the timeline").click()
    assert page.locator("#x").count() == 0


def test_a_command_is_shown_at_its_end_and_the_session_can_be_exported(term, pane, new_page, tmp_path):
    term.run("echo begun; sleep 1.3; echo broken >&2; false")
    term.run("echo later")
    pane.root.locator(".command", has_text="exit 1").click()
    replay = Pane(pane.page)
    replay.wait_lines(lambda lines: "broken" in lines and "later" not in lines, "the error")

    with pane.page.expect_download() as download:
        replay.press("Export")
    download.value.save_as(saved := tmp_path / download.value.suggested_filename)
    Pane(new_page(saved.as_uri(), offline=True)).wait_line("later")

    entry(pane.page, "Export a record").click()
    pane.page.get_by_label("Format").select_option("md")
    dialog, tickets = pane.page.get_by_role("dialog"), []
    pane.page.route("**/ticket", tickets.append, times=1)
    dialog.get_by_role("button", name="Export").click()
    pane.page.keyboard.press("Escape")  # it stays, to say how this ends
    wait_held(pane.page, tickets, 1)[0].abort()
    expect(dialog.get_by_role("alert")).to_contain_text("the daemon did not answer")
    with pane.page.expect_download() as download:
        dialog.get_by_role("button", name="Export").click()
    assert download.value.suggested_filename.endswith(".md")
    assert "begun\nbroken" in download.value.path().read_text()


@pytest.mark.parametrize("count", [3, *slow(12)])
def test_the_last_session_to_end_comes_first(start, page, name, count):
    oldest, *others = (start("dash", name=f"{name}-{number}") for number in range(count))
    for term in *others, oldest:
        term.stop()
    expect(page.locator(".entry[data-state=ended] b").first).to_have_text(oldest.name)
