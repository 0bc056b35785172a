"""The page shows what the daemon's screen shows, and watching changes nothing."""

import os
import shlex
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

import ttyhelm
from tests.support.runs import leave_running
from tests.support.sampling import slow
from tests.support.screens import wait_screen
from tests.support.waiting import wait_until
from tests.terminal.recordings import NAMES, Recording
from tests.web.page import KEEP_SOCKETS, Pane
from ttyhelm.shell.markers import MarkerScanner


def test_panes_come_and_go_with_their_commands(page, start, gate):
    page.emulate_media(color_scheme="dark")  # the light theme darkens bright colours
    expect(page.get_by_text("No live sessions")).to_be_visible()
    term = start()
    pane = Pane(page, term).wait_live()
    result = term.run(r"printf '\033[38;2;1;200;3m%s\033[m\n' green; false")
    expect(pane.root.locator(".xterm-rows").get_by_text("green", exact=True)).to_have_css(
        "color", "rgb(1, 200, 3)"
    )
    leave_running(term, str(gate))
    expect(pane.root.locator(".identity")).to_have_text(f"{term.name}local{result.user}@{result.host}")
    expect(pane.root.locator(".doing")).to_contain_text("until [ -e")
    expect(pane.root.locator(".outcome")).to_have_text(["exit 1", "running"])
    term.stop()
    expect(pane.root).to_have_count(0)


def test_commands_from_before_the_page_opened_are_listed(term, new_page, url):
    for number in range(20):
        term.run(f"echo {number}")
    expect(new_page(url).locator(".command code")).to_have_text([f"echo {number}" for number in range(20)])


@pytest.mark.needs("vim")
def test_reload_inside_vim_gives_the_grid_the_modes_and_what_lies_under(term, pane):
    term.run("seq 100 | tee numbers")
    leave_running(term, "vim -u NONE -N -c 'set mouse=a nu' numbers")
    pane.wait_line("  1 1")
    pane.page.reload()
    pane.wait_live().wait_same_as_daemon()
    modes = pane.ask("terminal.modes")
    assert modes["applicationCursorKeysMode"]
    assert modes["mouseTrackingMode"] != "none"
    pane.type(":q\n")
    pane.wait_line("100")
    pane.wait_same_as_daemon()
    assert pane.ask("terminal.buffer.active.getLine(1).translateToString(true)") == "1"


def test_two_viewers_see_the_same_and_a_narrow_one_resizes_nothing(start, new_page, url):
    term = start(cols=120)
    wide, narrow = (Pane(new_page(url, width), term).wait_live() for width in (1280, 360))
    assert term.run("stty size").output == "30 120\n"
    wide.type("echo from-wide\n")
    narrow.wait_line("from-wide")
    narrow.wait_same_as_daemon()
    assert narrow.page.evaluate("document.documentElement.scrollWidth") == 360


def test_a_viewer_answers_no_query_and_reports_no_focus_or_click(wt, term, pane):
    (wt.cwd / "listen").write_text(
        r"printf '\033[6n'; IFS= read -rsd R; printf '\033[?1004;1000;1006;1049hlistening\n'; "
        r'IFS= read -rs heard; printf "\033[?1004;1000;1049l[%q]" "$heard"'
    )
    leave_running(term, "bash listen")
    for _ in range(3):
        pane.page.reload()
        pane.wait_live().wait_lines(lambda lines: "listening" in "".join(lines), "the program")
        pane.display.click()
        pane.page.mouse.wheel(0, 200)
        pane.ask(r"new Promise(done => terminal.write('\x1b[6n\x1b[c', done))")
        pane.ask("terminal.blur()")
    term.keys("Enter")
    assert term.wait_done().output.endswith("['']")


def test_the_page_reconnects_and_shows_what_it_missed(term, new_page, url):
    page = new_page(url, script=KEEP_SOCKETS)
    pane = Pane(page, term).wait_live()
    page.route("**/api/*", lambda route: route.abort())
    page.evaluate("sockets.forEach(socket => socket.close())")
    expect(page.get_by_text("Reconnecting")).to_be_visible()
    term.run("echo meanwhile")
    page.unroute("**/api/*")
    pane.wait_line("meanwhile")
    expect(page.get_by_text("Reconnecting")).to_have_count(0)


def test_a_stuck_viewer_does_not_hold_up_a_flood_and_ends_up_right(term, pane):
    pane.ask("void (terminal.write = (data, done) => (window.stuck ??= []).push([data, done]))")
    assert term.run("seq 1000000", max_output=100).exit_code == 0
    assert pane.page.evaluate("stuck.reduce((sum, [data]) => sum + data.length, 0)") < 256 * 1024
    pane.ask("(delete terminal.write, stuck.forEach(each => terminal.write(...each)))")
    pane.wait_same_as_daemon()
    wait_until(lambda: pane.ask("terminal.buffer.active.baseY") == 5000, "the scrollback")


def test_huge_counts_do_not_hang_the_page(term, pane):
    term.run(r"printf 'x\033[999999999%s' b L M S T Z I; echo; echo survived")
    pane.wait_line("survived")


@pytest.mark.parametrize("names", [NAMES[::3], *slow(NAMES)])
def test_a_page_opened_at_any_point_of_a_recording_has_the_daemons_grid(wt, page, names):
    page.set_viewport_size({"width": 2600, "height": 1600})
    players = [Player(wt, name) for name in names]
    for quarter in range(1, 5):
        for player in players:
            player.play_to(len(player.recording.data) * quarter // 4)
        page.reload()
        for player in players:
            Pane(page, player.session).wait_live().wait_same_as_daemon()
    for player in players:
        player.feed.close()


class Player:
    """A session that prints a recording, as far as it is told."""

    def __init__(self, wt, name):
        self.recording, self.played = Recording(name), 0
        os.mkfifo(wt.cwd / name)
        cols, rows = self.recording.start_size
        program = ["sh", "-c", f"stty raw -echo; exec cat {name}"]
        self.session = ttyhelm.start(name=f"recording-{name}", program=program, cols=cols, rows=rows)
        self.feed = (wt.cwd / name).open("wb", buffering=0)

    def play_to(self, end):
        for offset, cols, rows in self.recording.resizes:
            if self.played <= offset < end:
                self._print(offset)
                self.session.resize(cols, rows)
        self._print(end)

    def _print(self, end):
        self.feed.write(self.recording.data[self.played : end])
        self.played = end
        scanner = MarkerScanner("0" * 8)
        list(scanner.feed(self.recording.data[:end]))
        end -= len(scanner.held)  # what could be the start of a marker is not shown yet
        journal = Path(self.session.status().journal)
        wait_until(lambda: sum(path.stat().st_size for path in journal.glob("*.out")) >= end, "the output")


def test_open_search_copy_paste_and_close_by_keyboard_alone(wt, new_page, url, name):
    page = new_page(url, permissions=["clipboard-read", "clipboard-write"])
    keys = page.keyboard
    page.get_by_role("button", name="New session").press("Enter")
    page.get_by_label("Name").fill(name)
    page.get_by_role("dialog").get_by_label("Workspace").select_option(str(wt.cwd))
    page.get_by_label("Name").press("Enter")
    term = ttyhelm.session(name)
    pane = Pane(page, term).wait_live()
    keys.type("echo $PWD $HOME > where; echo needle-$((6*7)); seq 200\n")
    pane.wait_line("200")
    assert shlex.split((wt.cwd / "where").read_text()) == [str(wt.cwd), str(wt.home)]
    size = term.snapshot().cols, term.snapshot().rows
    assert size != (100, 30)
    assert pane.ask("terminal.options.fontSize") == 13

    keys.press("Control+Shift+F")
    page.get_by_label("Find").press_sequentially("needle-42")
    expect(page.locator(".search output")).to_have_text("1 of 1")
    expect(pane.root.locator(".xterm-rows")).to_contain_text("needle-42")
    keys.press("Escape")
    keys.press("Control+Shift+C")
    assert page.evaluate("navigator.clipboard.readText()") == "needle-42"
    keys.press("Control+Shift+V")
    wait_screen(term, lambda lines: lines[-1].endswith("needle-42"), "the paste")

    keys.press("Control+Shift+L")
    keys.press("Shift+Tab")
    keys.press("Enter")
    page.get_by_role("button", name="End it").press("Enter")
    expect(page.locator(".replay")).to_be_visible()
    assert term.status().state == "ended"


def test_the_theme_follows_the_system_until_one_is_chosen(term, new_page, url):
    page = new_page(url, color_scheme="dark")
    expect(page.locator(".pane")).to_have_css("background-color", "rgb(18, 22, 28)")
    page.get_by_label("Use the light theme").click()
    page.reload()
    expect(page.locator(".pane")).to_have_css("background-color", "rgb(255, 255, 255)")
    assert Pane(page, term).ask("terminal.options.theme.background") == "#ffffff"
    term.run(r"printf '\033[7m%s\033[m\n' inverse")
    expect(page.locator(".xterm-rows").get_by_text("inverse", exact=True)).to_have_css(
        "color", "rgb(255, 255, 255)"
    )


def test_output_stays_text_and_reaches_neither_clipboard_nor_other_schemes(term, new_page, url):
    page = new_page(url, permissions=["clipboard-read", "clipboard-write"])
    pane = Pane(page, term).wait_live()
    page.evaluate("navigator.clipboard.writeText('mine')")
    page.evaluate("void (window.opened = [], window.open = address => opened.push(address))")
    link = r"\033]8;;%s\007%s\033]8;;\007\n"
    term.run(rf"printf '{link}' file:///a FILE https://a.example/ WEB")
    term.run(r"printf '\033]52;c;dGhlaXJz\007\033]2;<b id=x>title\007'")
    pane.wait_prompt()
    expect(pane.root.locator(".doing")).to_contain_text("<b id=x>title")
    for text in "FILE", "WEB":
        pane.root.locator(".xterm-rows").get_by_text(text, exact=True).hover(force=True)
        page.mouse.down()
        page.mouse.up()
    assert page.evaluate("opened") == ["https://a.example/"]
    assert page.evaluate("navigator.clipboard.readText()") == "mine"
    assert page.locator("#x").count() == 0
    fetched = page.evaluate("performance.getEntriesByType('resource').map(each => each.name)")
    assert {urlsplit(each).netloc for each in fetched} == {urlsplit(url).netloc}


def test_the_secret_leaves_the_address_and_is_in_no_cookie_or_file(wt, pane, new_page, url):
    bare, _, secret = url.partition("#key=")
    assert pane.page.url == bare
    assert pane.page.context.cookies() == []
    assert wt.files_holding(secret) == []
    stranger = new_page(bare)
    expect(stranger.get_by_text("This tab has no key")).to_be_visible()
    assert stranger.locator(".pane").count() == 0
