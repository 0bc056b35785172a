import contextlib

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.browser import write_launcher
from tests.support.cli import shared_daemon
from tests.support.waiting import PATIENCE_S
from tests.web.page import Pane


@pytest.fixture(scope="module")
def chromium(tmp_path_factory):
    """Not for the whole session: while Playwright runs, no other test can start an event loop."""
    launcher = write_launcher(tmp_path_factory.mktemp("chromium") / "launch", pages_only=True)
    with sync_playwright() as playwright:
        expect.set_options(timeout=PATIENCE_S * 1000)
        yield playwright.chromium.launch(executable_path=launcher)


@pytest.fixture(scope="session")
def shared_wt_home(tmp_path_factory):
    """Of their own: the page shows all that a daemon has, such as a request that another test left held."""
    yield from shared_daemon(tmp_path_factory.mktemp("watched"))


@pytest.fixture
def url(wt):
    return wt.json("ui", "--no-open", "--port", 0)["url"]


@pytest.fixture
def new_page(chromium):
    """Opens an address as a new visitor, with `script` run first.

    An error in a script, or a breach of the CSP, fails the test.
    """
    faults = []
    with contextlib.ExitStack() as contexts:

        def new_page(address, width=1280, height=800, *, script=None, **options):
            context = chromium.new_context(viewport={"width": width, "height": height}, **options)
            page = contexts.enter_context(context).new_page()
            page.set_default_timeout(PATIENCE_S * 1000)
            page.on("pageerror", faults.append)
            page.on("console", lambda said: "Security Policy" in said.text and faults.append(said.text))
            if script:
                page.add_init_script(script)
            page.goto(address)
            return page

        yield new_page
    assert faults == []


@pytest.fixture
def page(new_page, url):
    page = new_page(url)
    expect(page.locator(".tools .link")).to_have_text("Live")
    return page


@pytest.fixture
def pane(term, page):
    return Pane(page, term).wait_live()
