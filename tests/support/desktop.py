"""A real X display, and a person at its keyboard."""

import contextlib
import subprocess
from dataclasses import dataclass

import psutil

from tests.support.programs import program
from tests.support.waiting import wait_until

# For a page whose form is used. A window takes keys a little after it has the focus.
REPORT_KEYS = '<script>addEventListener("keydown", () => (document.title = "Keys arrive"))</script>'


@dataclass(frozen=True)
class Desktop:
    display: str

    def wait_window(self, title="Keys arrive"):
        """Focuses the browser, as a window manager would, and taps Shift until it has the title."""

        def has_title():
            self._do("search", "--onlyvisible", "--name", "Chromium", "windowfocus")
            self.press("shift")
            return self._do("search", "--onlyvisible", "--name", title)

        wait_until(has_title, f"a window called {title!r}", 60)

    def type(self, text):
        self._do("type", text)

    def press(self, keys):
        self._do("key", keys)

    def _do(self, *words):
        command, env = [program("xdotool"), *words], {"DISPLAY": self.display}
        return subprocess.run(command, env=env, capture_output=True, text=True).stdout


@contextlib.contextmanager
def serve_desktop():
    program("xdotool")
    command = [program("Xvfb"), "-displayfd", "1", "-nolisten", "tcp", "-noreset"]
    with psutil.Popen(command, env={}, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
        try:
            yield Desktop(f":{server.stdout.readline().decode().strip()}")
        finally:
            server.terminate()  # so that it removes its socket
