"""Typing in the page, in real Chromium."""

import contextlib
import json
import os
import statistics
from collections.abc import Iterator
from pathlib import Path

from playwright.sync_api import Browser, Page, sync_playwright

import ttyhelm
from benchmarks.harness import Row, ratio
from benchmarks.scratch import WT, output_of
from tests.support.browser import LOOPBACK_ONLY
from tests.support.programs import program
from tests.support.ttyd import serve_ttyd
from ttyhelm.api.viewers import HandBack
from ttyhelm.client.link import Client

KEYS = 400
PANES = 20

# Timed inside the page, from the key's event until the terminal has taken its echo, and until it is drawn.
_STOPWATCH = """terminal => {
    terminal.focus();
    const column = () => terminal.buffer.active.cursorX;
    addEventListener("keydown", ({ timeStamp }) => {
        const before = column();
        window.lap = new Promise(resolve => {
            const listening = terminal.onWriteParsed(() => {
                if (column() === before) return;
                listening.dispose();
                const echoed = performance.now() - timeStamp;
                requestAnimationFrame(() => resolve([echoed, performance.now() - timeStamp]));
            });
        });
    }, true);
}"""


class Typist:
    def __init__(self, name: str, page: Page, terminal: str) -> None:
        self._name, self._page = name, page
        self._laps: list[list[float]] = []
        page.wait_for_function(f"() => {terminal}?.buffer.active.cursorX > 0")  # the prompt
        page.evaluate(_STOPWATCH, page.evaluate_handle(f"() => {terminal}"))

    def press(self) -> None:
        self._page.keyboard.press("Backspace" if len(self._laps) % 2 else "x")
        self._laps.append(self._page.evaluate("() => lap"))

    def rows(self) -> tuple[Row, Row]:
        echoed, drawn = zip(*self._laps, strict=True)
        return _row(f"{self._name}, echo", echoed), _row(f"{self._name}, next frame", drawn)


def page_echo() -> list[Row]:
    """From a key to its echo, in our page and in ttyd's own."""
    with (
        ttyhelm.start(name="typed"),
        serve_ttyd(env=dict(os.environ), cwd=Path.cwd()) as ttyd,
        _chromium() as browser,
    ):
        peer = browser.new_page()
        peer.goto(ttyd.url)
        typists = [_our_typist("the page", browser), Typist("ttyd's page", peer, "window.term")]
        for _ in range(KEYS):
            for typist in typists:
                typist.press()
        Client(has_terminal=True).call(HandBack(session="typed"))  # as the person who typed
    (echo, frame), (peer_echo, peer_frame) = (typist.rows() for typist in typists)
    return [echo, peer_echo, ratio(echo, peer_echo, ("<=", 1.5)), frame, peer_frame, ratio(frame, peer_frame)]


def page_flood() -> list[Row]:
    """Typing in one of 20 panes, all in sight, while another floods."""
    ttyhelm.start(name="typed")
    flooding, *_ = [ttyhelm.start(name=f"other-{number}") for number in range(PANES - 1)]
    with _chromium() as browser:
        typist = _our_typist("beside a flood", browser, panes=PANES)
        flooding.run("yes 'a line of the usual length, as a busy log has them'", timeout=0.2, max_output=100)
        for _ in range(KEYS):
            typist.press()
    return list(typist.rows())


def _our_typist(name: str, browser: Browser, panes: int = 1) -> Typist:
    page = browser.new_page(viewport={"width": 2800, "height": 1600} if panes > 1 else None)
    page.goto(json.loads(output_of(WT, "ui", "--no-open", "--port", "0", "--json"))["url"])
    page.locator("[data-live=true]").nth(panes - 1).wait_for()
    return Typist(name, page, "document.querySelector('[data-session=typed] .display').terminal")


@contextlib.contextmanager
def _chromium() -> Iterator[Browser]:
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program("chromium"), args=[LOOPBACK_ONLY])


def _row(name: str, milliseconds: tuple[float, ...]) -> Row:
    p95 = statistics.quantiles(milliseconds, n=20)[-1]
    return Row(
        name, statistics.median(milliseconds), "ms", note=f"median of {len(milliseconds)}, p95 {p95:.1f}"
    )
