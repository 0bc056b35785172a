"""A tab of ours, with the pages that it opens, and our scripts in their frames."""

import asyncio
import re
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

from playwright.async_api import Error as PlaywrightError
from playwright.async_api import Frame, Page, Response
from yarl import URL

from ttyhelm.api.errors import LoginRequired, Unreachable
from ttyhelm.transports.addresses import redact
from ttyhelm.transports.browser.chromium import Chromium
from ttyhelm.transports.browser.recipes import SCRIPTS
from ttyhelm.transports.browser.sign_in_page import is_on_site
from ttyhelm.transports.logins import login_required
from ttyhelm.transports.targets import Web

PAGE_SCRIPT = "(() => {{\n{}\n}})()".format(
    "\n".join(
        (SCRIPTS / f"{name}.js").read_text() for name in ("sockets", "paint", "zmodem", "tap", "terminals")
    )
)
OURS = 'window[Symbol.for("ttyhelm")]'
_ANSWER_S = 5


class Tab:
    def __init__(self, chromium: Chromium, page: Page, release: Callable[["Tab"], Awaitable[None]]) -> None:
        self.chromium = chromium
        self.url = ""
        self._release = release
        self._closing: asyncio.Future[None] | None = None
        self._statuses: dict[Page, int] = {}
        self._add(page)

    @property
    def pages(self) -> list[Page]:
        """Those that are still open, the newest first."""
        return [page for page in reversed(self._statuses) if self.chromium.alive and not page.is_closed()]

    def status_of(self, page: Page) -> int:
        return self._statuses[page]

    def is_on_site(self, page: Page) -> bool:
        return is_on_site(URL(page.url), URL(self.url))

    def login_required(self) -> LoginRequired:
        return login_required(Web(self.url), f"{redact(self.url)} wants you to sign in")

    async def go_to(self, url: str, patience: float) -> None:
        self.url = url
        try:
            await next(iter(self._statuses)).goto(url, wait_until="commit", timeout=patience * 1000)
        except PlaywrightError as error:
            # Only the code is safe to show: the rest of the message holds addresses.
            code = re.search(r"net::(ERR_\w+)", error.message)
            if code and code[1] == "ERR_INVALID_AUTH_CREDENTIALS":
                hint = "give them as https://USER:PASSWORD@HOST"
                raise LoginRequired(f"{redact(url)} wants a user and password", hint) from None
            if self.pages and "interrupted by another navigation" not in error.message:
                message = f"cannot reach {redact(url)}: {code[1] if code else 'no answer'}"
                raise Unreachable(message, "check the address and the server") from None

    async def close(self) -> None:
        self._closing = self._closing or asyncio.ensure_future(self._release(self))
        await asyncio.shield(self._closing)

    async def close_pages(self) -> None:
        for page in self.pages:
            with suppress(PlaywrightError, TimeoutError):
                await asyncio.wait_for(page.close(), _ANSWER_S)

    def _add(self, page: Page) -> None:
        def note_status(response: Response) -> None:
            with suppress(PlaywrightError):  # a worker's request has no frame
                if response.request.is_navigation_request() and response.frame is page.main_frame:
                    self._statuses[page] = response.status

        self._statuses[page] = 200
        page.on("response", note_status)
        page.on("popup", self._add)


async def ask(frame: Frame, expression: str, argument: Any = None) -> Any:
    """None where the frame has no answer: it may be between pages, closed, or held up by a dialog."""
    with suppress(PlaywrightError, TimeoutError):
        return await asyncio.wait_for(frame.evaluate(expression, argument), _ANSWER_S)
    return None
