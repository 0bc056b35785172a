"""The window of `wt login`: an ordinary browser, as some identity providers refuse one that is driven.

Nothing is attached to it. All that we know of it is what it writes to its profile.
"""

import asyncio
import html
import os
import signal
import sqlite3
import subprocess
import tempfile
import time
from collections.abc import Awaitable, Callable, Mapping
from contextlib import closing, suppress
from dataclasses import dataclass, field
from pathlib import Path

from yarl import URL

from ttyhelm.api.errors import Unreachable
from ttyhelm.transports.addresses import redact
from ttyhelm.transports.browser.chromium import FLAGS, why_not_started
from ttyhelm.transports.browser.profile import START_PAGE, forget_visits, prepare_profile
from ttyhelm.transports.browser.sign_in_page import is_destination, is_sign_in_page
from ttyhelm.transports.browser.watcher import PERSON_S

_FLAGS = (
    "--no-first-run",
    "--no-default-browser-check",
    "--disable-background-mode",
    "--allow-browser-signin=false",  # signing in at Google must not tie the profile to that account
    "--password-store=basic",  # with the next, as Playwright has them: else it could not read the cookies
    "--use-mock-keychain",
)
_LOOK_AGAIN_S = 0.25
_LEAVE_S = 35  # a page may ask whether to leave. Unanswered, the browser still saves its cookies within 30 s
_END_S = 3
_PAGES_SHOWN = """
    SELECT urls.url, response_code FROM visits JOIN urls ON urls.id = visits.url
    JOIN context_annotations ON visit_id = visits.id
    WHERE response_code > 0 AND urls.url LIKE 'http%' ORDER BY visits.id
"""


@dataclass
class Window:
    url: str
    env: Mapping[str, str]
    keeps_out_strangers: Callable[[], Awaitable[bool]]  # so that whoever is shown the page is signed in
    given_up: asyncio.Event = field(default_factory=asyncio.Event)
    _is_guarded: bool | None = None

    async def show(self, program: str, profile: Path) -> bool:
        """Until the person is seen to be signed in, which gives True, or closes it."""
        await asyncio.to_thread(prepare_profile, profile)
        with tempfile.TemporaryFile() as log:
            try:
                browser = await asyncio.create_subprocess_exec(
                    program,
                    *FLAGS,
                    *_FLAGS,
                    *["--no-sandbox"] * (os.geteuid() == 0),  # it will not start as root with one
                    f"--user-data-dir={profile}",
                    _first_page(self.url, profile),
                    env=dict(self.env),
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                    start_new_session=True,
                )
            except OSError:
                raise why_not_started(program, profile, "") from None
            try:
                await self._attend(browser, profile)
                log.seek(0)
                said = log.read().decode(errors="replace")
                if not _pages_shown(profile) and (browser.returncode or "existing browser session" in said):
                    raise why_not_started(program, profile, said)
                return await self._is_signed_in(profile)
            finally:
                await _end(browser)
                await asyncio.to_thread(forget_visits, profile)

    async def _attend(self, browser: asyncio.subprocess.Process, profile: Path) -> None:
        deadline, is_leaving = time.monotonic() + PERSON_S, False
        while not await _has_ended(browser, _LOOK_AGAIN_S):
            if self.given_up.is_set():
                raise Unreachable("the sign-in window was closed by ttyhelm", "try again")
            is_late = time.monotonic() > deadline
            if is_late and is_leaving:
                return
            if not is_leaving and (is_late or await self._is_signed_in(profile)):
                deadline, is_leaving = time.monotonic() + _LEAVE_S, True
                with suppress(ProcessLookupError):
                    browser.send_signal(signal.SIGINT)  # after SIGTERM it would not save its cookies

    async def _is_signed_in(self, profile: Path) -> bool:
        """A site may show its sign-in form at the very address, so being there is not enough."""
        pages, site = await asyncio.to_thread(_pages_shown, profile), URL(self.url)
        if not pages or not is_destination(*pages[-1], site):
            return False
        if is_sign_in_page(*pages[0], site):
            return True
        if self._is_guarded is None:
            self._is_guarded = await self.keeps_out_strangers()
        return self._is_guarded


def _first_page(url: str, profile: Path) -> str:
    """An address with a secret goes through a private file, as a command line shows in `ps`."""
    if redact(url) == url:
        return url
    page = profile / START_PAGE
    page.write_text(f'<meta charset="utf-8"><meta http-equiv="refresh" content="0;url={html.escape(url)}">')
    return page.as_uri()


def _pages_shown(profile: Path) -> list[tuple[URL, int]]:
    """With their statuses. The browser saves its history every 10 s, and holds the file's lock throughout."""
    history = f"{(profile / 'Default/History').as_uri()}?immutable=1"
    with suppress(sqlite3.Error, ValueError), closing(sqlite3.connect(history, uri=True)) as database:
        return [(URL(url), status) for url, status in database.execute(_PAGES_SHOWN)]
    return []


async def _has_ended(browser: asyncio.subprocess.Process, within: float) -> bool:
    with suppress(TimeoutError):
        await asyncio.wait_for(browser.wait(), within)
    return browser.returncode is not None


async def _end(browser: asyncio.subprocess.Process) -> None:
    for number in signal.SIGTERM, signal.SIGKILL:
        if browser.returncode is None:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(browser.pid, number)
            await _has_ended(browser, _END_S)
