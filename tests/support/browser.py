"""Real Chromium, and a person who uses it."""

import contextlib
import os
import shlex
import shutil
import tempfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import psutil
from playwright.sync_api import Error as PlaywrightError
from playwright.sync_api import sync_playwright

from tests.support.programs import PATH, program
from tests.support.servers import serving
from tests.support.waiting import PATIENCE_S, wait_until

LOOPBACK_ONLY = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"
OPEN_TO_A_PERSON = "--remote-debugging-port=0"
# Of several such flags only the last counts, so ours are added to Playwright's.
_WITHOUT_ADDRESS_BAR_PAGES = """
for flag; do
    case $flag in --disable-features=*) flag=$flag,WebUIOmniboxPopup,WebUIOmniboxAimPopup;; esac
    shift; set -- "$@" "$flag"
done
"""


def write_launcher(path, *flags, pages_only=False):
    """Writes a script that starts Chromium, kept to loopback.

    Each new window would load the pages of its address bar, which costs as much as all the rest.
    With `pages_only`, it is the build with no windows, tabs or profile manager, if that is installed.
    """
    lighter = pages_only and shutil.which("chromium-headless-shell", path=PATH)
    command = shlex.join([lighter or program("chromium"), LOOPBACK_ONLY, *flags])
    path.parent.mkdir(exist_ok=True)
    path.write_text(f'#!/bin/sh{_WITHOUT_ADDRESS_BAR_PAGES}exec {command} "$@"\n')
    path.chmod(0o755)
    return path


def give_browser(wt, *, person=False, display=None):
    """Puts Chromium first on the PATH of `wt` and of the Python API, kept to loopback.

    With `person`, they believe that they have a display, and `person_at` can use the "window".
    With a real `display`, its windows are real.
    """
    flags = ["--headless", "--disable-gpu", OPEN_TO_A_PERSON] if person else []
    chrome = write_launcher(wt.home / "bin" / "google-chrome", *flags)
    display = {"DISPLAY": display or "pretended"} if person or display else {}
    wt.env.update(display, PATH=f"{chrome.parent}:{wt.env['PATH']}")
    os.environ.update(wt.env)  # the `wt` fixture puts it back


def browsers_of(wt):
    """The main processes of the daemon's browsers."""
    found = {}
    for process in wt.daemon().children(recursive=True):
        with contextlib.suppress(psutil.Error):
            command = " ".join(process.cmdline())
            if "--remote-debugging-pipe" in command and "--type=" not in command:
                found[process.pid] = process, process.ppid()
    # Until it has started its own program, a browser's child has the same command line.
    return [process for process, parent in found.values() if parent not in found]


@contextlib.contextmanager
def person_at(wt, url):
    """The daemon's tab whose address starts with `url`, as a Playwright page."""
    with sync_playwright() as playwright:

        def connect():
            for port_file in sorted(
                wt.wt_home.rglob("DevToolsActivePort"), key=lambda path: -len(path.parts)
            ):
                with contextlib.suppress(PlaywrightError, OSError, IndexError):  # half-written, or stale
                    return playwright.chromium.connect_over_cdp(_cdp_url(port_file))
            return None

        browser = wait_until(connect, "the daemon's browser")
        context = browser.contexts[0]
        context.set_default_timeout(PATIENCE_S * 1000)

        def find_page():
            context.cookies()  # Playwright hears of new pages only during a call
            return next((page for page in context.pages if page.url.startswith(url)), None)

        yield wait_until(find_page, f"a tab at {url}")


@contextlib.contextmanager
def own_browser():
    """A browser that the person started themselves: its page, and its address for --cdp."""
    with tempfile.TemporaryDirectory() as profile, sync_playwright() as playwright:
        launcher = write_launcher(Path(profile, "launch"), OPEN_TO_A_PERSON)
        context = playwright.chromium.launch_persistent_context(profile, executable_path=launcher)
        with contextlib.closing(context):
            port_file = Path(profile, "DevToolsActivePort")
            wait_until(port_file.exists, "the debugging port")
            yield context.pages[0], _cdp_url(port_file)


@contextlib.contextmanager
def serve_page(html):
    """The address of a server that has this one page."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Type", "text/html")
            self.end_headers()
            self.wfile.write(html.encode())

        def log_message(self, *_):
            pass

    with serving(ThreadingHTTPServer(("127.0.0.1", 0), Handler)) as server:
        yield f"http://localhost:{server.server_port}/"


def _cdp_url(port_file):
    return f"http://127.0.0.1:{port_file.read_text().split()[0]}"
