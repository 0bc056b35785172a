"""The parts of the page, as a person sees and uses them."""

from playwright.sync_api import expect

from tests.support.cli import finish
from tests.support.screens import wait_prompt
from tests.support.waiting import PATIENCE_S, wait_until

KEEP_SOCKETS = """
    window.sockets = [];
    window.WebSocket = class extends WebSocket {
        constructor(address) { super(address); sockets.push(this); }
    };
"""
_GRID = """box => {
    const { rows, cols, buffer: { active } } = box.terminal;
    const line = y => active.getLine(active.baseY + y).translateToString().replace(/ +$/, "");
    const lines = Array.from({ length: rows }, (_, y) => line(y));
    const cursor = [Math.min(active.cursorX, cols - 1), active.cursorY];
    return { cols, rows, lines, cursor, alt_screen: active.type === "alternate" };
}"""
# By what is under the top and the bottom of its cell, so that neither clipping nor covering goes unnoticed.
_CURSOR_IN_SIGHT = """box => {
    const { rows, cols, buffer: { active } } = box.terminal;
    const { x, y, width, height } = box.querySelector(".xterm-screen").getBoundingClientRect();
    const at = part => document.elementFromPoint(
        x + (active.cursorX + 0.5) * width / cols, y + (active.cursorY + part) * height / rows);
    return active.viewportY === active.baseY && [0.1, 0.9].every(part => box.contains(at(part)));
}"""
_SMALLEST_TEXT = """() => Math.min(...[...document.body.querySelectorAll("*")]
    .filter(each => each.checkVisibility() && [...each.childNodes].some(node => node.data?.trim()))
    .map(each => parseFloat(getComputedStyle(each).fontSize)))"""


class Pane:
    def __init__(self, page, session=None):
        """With no session, the replay."""
        self.page, self.session = page, session
        self.root = page.locator(f'[data-session="{session.name}"]' if session else ".replay")
        self.display = self.root.locator(".display")
        self.holder = self.root.locator(".holder")

    def grid(self):
        return self.display.evaluate(_GRID)

    def ask(self, expression):
        """The value of an expression about `terminal`, the pane's xterm.js."""
        return self.display.evaluate(f"({{ terminal }}) => {expression}")

    def wait_live(self):
        expect(self.root).to_have_attribute("data-live", "true")
        return self

    def wait_lines(self, condition, what):
        wait_until(
            lambda: condition(self.grid()["lines"]), lambda: "\n".join([f"{what} in:", *self.grid()["lines"]])
        )

    def wait_line(self, line):
        self.wait_lines(lambda lines: line in lines, f"the line {line!r}")

    def wait_same_as_daemon(self):
        def differences():
            snapshot = self.session.snapshot().as_dict()
            return {
                key: (shown, snapshot[key]) for key, shown in self.grid().items() if shown != snapshot[key]
            }

        wait_until(lambda: not differences(), lambda: f"the daemon's grid, but: {differences()}")

    def wait_prompt(self):
        """After this, no more output is on its way to the page."""
        wait_prompt(self.session)
        self.wait_same_as_daemon()

    def type(self, text):
        self.wait_live().display.click()
        self.page.keyboard.type(text)

    def press(self, button):
        self.root.get_by_role("button", name=button, exact=True).click()

    def expect_focus(self):
        expect(self.root.locator("textarea")).to_be_focused()

    def wait_cursor_in_sight(self):
        wait_until(lambda: self.display.evaluate(_CURSOR_IN_SIGHT), "the cursor to be in sight")


class Held:
    """An agent's request to delete a folder, and its card in the page."""

    def __init__(self, wt, page, name, session=None):
        self.folder = wt.inside(name).cwd
        self.agent = wt.spawn("run", *(["-s", session] if session else []), "--", f"rm -rf {name}")
        self.card = page.locator(".card").filter(has_text=f"rm -rf {name}")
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


def entry(page, name):
    """A line of the list at the left."""
    return page.locator(".entry").filter(has=page.get_by_text(name, exact=True))


def ask_card(page, text):
    return page.get_by_role("form", name="Request for help").filter(has_text=text)


def smallest_text_px(page):
    return page.evaluate(_SMALLEST_TEXT)


def wait_held(page, routes, count):
    """Playwright hands over the requests that it holds only during a call."""
    wait_until(lambda: page.title() and len(routes) == count, f"{count} requests")
    return routes


def stop_clock(page):
    """Playwright stops an installed clock only at a time that is still to come."""
    page.clock.pause_at(page.evaluate("Date.now()") / 1000 + PATIENCE_S)


def seat(page, label):
    page.get_by_role("button", name="Seat an agent").click()
    page.get_by_role("dialog").get_by_role("button", name=label, exact=True).click()
    expect(page.get_by_role("dialog")).to_have_count(0)
