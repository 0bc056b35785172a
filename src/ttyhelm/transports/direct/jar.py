"""The cookies of one origin: which go with a request, and keeping those that the server renews."""

import asyncio
import logging
import re
from collections.abc import AsyncIterator, Iterable
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from http import cookiejar
from http.client import HTTPMessage
from io import BytesIO
from typing import Any
from urllib.request import Request
from urllib.response import addinfourl
from weakref import WeakValueDictionary

from ttyhelm.api.errors import BadConfig, Error
from ttyhelm.transports.logins import Cookie, Logins, origin_of

_TURN_S = 5
_HOST = "origin.invalid"  # cookies are kept by origin, so the library sees one host and no Domain
_DOMAIN = re.compile(r"(?i);\s*domain\s*=[^;]*")
_turns: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()  # by origin

log = logging.getLogger(__name__)


class Jar:
    """It follows the origin's stored login, and renews it. With none stored, its cookies stay in memory."""

    def __init__(self, url: str, logins: Logins | None = None, cookies: Iterable[Cookie] = ()) -> None:
        self._url = url
        self._logins = logins
        self._stored = logins.cookies(url) if logins else []
        self._cookies = [*self._stored, *cookies]

    @property
    def cookies(self) -> list[Cookie]:
        """A later `wt login` replaces them. After `wt logout`, a live session keeps those that it had."""
        with suppress(BadConfig):
            if self._logins and (stored := self._logins.cookies(self._url)) and stored != self._stored:
                self._cookies = self._stored = stored
        return self._cookies

    def for_path(self, path: str) -> list[Cookie]:
        """In a browser's order, the longest path first."""
        wanted = [each for each in self.cookies if each.goes_to(path) and not each.has_expired]
        return sorted(wanted, key=lambda each: -len(each.path))

    @asynccontextmanager
    async def turn(self) -> AsyncIterator[None]:
        """One request at a time carries a login, as a cookie may be good for only one renewal.

        The wait is short, so that a request that hangs does not fail the others.
        """
        async with AsyncExitStack() as held:
            if self._stored:
                with suppress(TimeoutError):
                    async with asyncio.timeout(_TURN_S):
                        await held.enter_async_context(
                            _turns.setdefault(origin_of(self._url), asyncio.Lock())
                        )
            yield

    def take(self, path: str, set_cookies: Iterable[str], before: list[Cookie], *, adds: bool = True) -> None:
        """Applies a reply's headers to `before`, its request's cookies: it cannot delete a newer one.

        Without `adds`, the reply may only renew and delete.
        """
        after = [each for each in _renewed(before, path, set_cookies) if adds or each.is_replaced_by(before)]
        fresh = [each for each in after if each not in before]
        gone = [each for each in before if each not in after]
        if not fresh and not gone:
            return
        kept = [each for each in self.cookies if each not in gone and not each.is_replaced_by(fresh)]
        # What has expired stays only as the sign that there was a login.
        live = [each for each in kept + fresh if not each.has_expired]
        self._cookies = live or [each.emptied() for each in before]
        try:
            if self._logins and self._logins.renew(self._url, self._cookies):
                self._stored = self._cookies
        except Error as error:
            log.warning("the renewed login for %s was not stored: %s", origin_of(self._url), error.message)


def _renewed(cookies: list[Cookie], path: str, set_cookies: Iterable[str]) -> list[Cookie]:
    """aiohttp's own jar will not do: it cuts a header at 8 KB, and a login in chunks may be larger."""
    jar, request = cookiejar.CookieJar(), Request(f"https://{_HOST}{path}")
    originals: dict[int, tuple[cookiejar.Cookie, Cookie]] = {}
    for cookie in cookies:
        jar.set_cookie(theirs := _for_library(cookie))
        originals[id(theirs)] = theirs, cookie
    # One by one, as the library would apply all deletions first. What is not text could not be stored.
    for line in filter(str.isprintable, set_cookies):
        headers = HTTPMessage()
        headers["Set-Cookie"] = _DOMAIN.sub("", line)
        response: Any = addinfourl(BytesIO(), headers, request.full_url)
        jar.extract_cookies(response, request)
    return [
        originals[id(each)][1]
        if id(each) in originals
        else Cookie(each.name, each.value or "", each.path, each.expires)
        for each in jar
    ]


def _for_library(cookie: Cookie) -> cookiejar.Cookie:
    return cookiejar.Cookie(
        0, cookie.name, cookie.value, None, False, _HOST, False, False, cookie.path, True,
        secure=False, expires=None, discard=False, comment=None, comment_url=None, rest={},
    )  # fmt: skip
