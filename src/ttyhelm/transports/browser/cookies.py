"""The browser's cookies: reading them, and keeping a sign-in between runs."""

import time
from collections.abc import Iterable
from contextlib import suppress
from operator import itemgetter
from typing import Any, cast

from playwright.async_api import BrowserContext, async_playwright
from playwright.async_api import Error as PlaywrightError

from ttyhelm.api.errors import Unreachable
from ttyhelm.transports.browser.desktop import DEBUGGING_FLAGS

Cookie = dict[str, Any]

_SESSION_COOKIE_S = 12 * 3600
_CONNECT_MS = 15_000
_identity = itemgetter("domain", "path", "name", "value")


async def all_cookies(context: BrowserContext) -> list[Cookie]:
    return cast(list[Cookie], await context.cookies())


async def cookies_over_cdp(cdp_url: str) -> list[Cookie]:
    async with async_playwright() as playwright:
        try:
            theirs = await playwright.chromium.connect_over_cdp(cdp_url, timeout=_CONNECT_MS)
            return await all_cookies(theirs.contexts[0])
        except PlaywrightError:
            hint = f"start it with {DEBUGGING_FLAGS}, and give http://127.0.0.1:9222"
            raise Unreachable("no browser answers at the --cdp address", hint) from None


async def copy_cookies(
    source: BrowserContext, destination: BrowserContext, *, unless_among: Iterable[Cookie] = ()
) -> list[Cookie]:
    """Gives those that were copied. Pass them when copying back, or they would undo a renewal."""
    known = set(map(_identity, unless_among))
    cookies = [cookie for cookie in await all_cookies(source) if _identity(cookie) not in known]
    await _add(destination, cookies)
    return cookies


async def keep_session_cookies(context: BrowserContext) -> None:
    """Most sign-ins last until the browser closes, and ours closes with its last tab."""
    with suppress(PlaywrightError):  # it has closed already
        cookies = await all_cookies(context)
        expiry = {"expires": int(time.time()) + _SESSION_COOKIE_S}
        await _add(context, [cookie | expiry for cookie in cookies if cookie["expires"] < 0])


async def _add(context: BrowserContext, cookies: list[Any]) -> None:
    for cookie in cookies:
        with suppress(PlaywrightError):  # one that Chromium refuses must not cost the others
            await context.add_cookies([cookie])
