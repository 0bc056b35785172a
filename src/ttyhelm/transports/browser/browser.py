"""The daemon's one browser. It starts with the first tab that is wanted, and closes with the last."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from playwright.async_api import BrowserContext
from playwright.async_api import Error as PlaywrightError

from ttyhelm.api.advice import Notify
from ttyhelm.api.errors import Busy, LoginRequired, Unreachable
from ttyhelm.config import SettingsFile
from ttyhelm.display import can_show_window
from ttyhelm.transports.addresses import redact
from ttyhelm.transports.base import Launch, Transport
from ttyhelm.transports.browser import cookies
from ttyhelm.transports.browser.chromium import Chromium
from ttyhelm.transports.browser.cookies import Cookie
from ttyhelm.transports.browser.desktop import WITH_NO_DISPLAY, find_browser
from ttyhelm.transports.browser.profile import remove_profile
from ttyhelm.transports.browser.recipes import find_recipe
from ttyhelm.transports.browser.tab import PAGE_SCRIPT, Tab
from ttyhelm.transports.browser.transport import BrowserTransport
from ttyhelm.transports.browser.watcher import Watcher, patience
from ttyhelm.transports.browser.window import Window


class Browser:
    def __init__(self, profile_dir: Path, settings: SettingsFile) -> None:
        self._profile = profile_dir
        self._settings = settings
        self._lock = asyncio.Lock()
        self._running: dict[Path, Chromium] = {}  # by profile
        self._spare_profile = profile_dir / "spare"
        self._windows: dict[asyncio.Task[list[Cookie] | None], Window] = {}
        self._one_window = asyncio.Lock()
        self._profile_is_free = asyncio.Event()  # of a sign-in window
        self._profile_is_free.set()
        self._tidying: set[asyncio.Task[None]] = set()

    async def open(self, url: str, recipe: str | None, launch: Launch) -> Transport:
        chosen = find_recipe(recipe) if recipe else None
        async with self._tab(url, launch.env, launch.notify, headless=launch.headless) as tab:
            watcher = Watcher(tab, chosen, launch.notify)
            await watcher.check_recipe()
            await tab.go_to(url, patience(tab))
            found = await watcher.first_terminal()
            await self._keep_sign_in(tab.chromium)
            return BrowserTransport(tab, watcher, found)

    async def sign_in(
        self,
        url: str,
        env: Mapping[str, str],
        notify: Notify,
        keeps_out_strangers: Callable[[], Awaitable[bool]],
        *,
        headless: bool,
    ) -> list[Cookie]:
        """All of the browser's cookies, once the user is signed in to the site."""
        if has_window := not headless and can_show_window(env):
            window = Window(url, env, keeps_out_strangers)
            showing = asyncio.create_task(self._show(window, notify))
            self._windows[showing] = window
            showing.add_done_callback(self._forget_window)
            try:
                if (found := await asyncio.shield(showing)) is not None:
                    return found
            finally:
                window.given_up.set()
        try:
            async with self._tab(url, env, notify, headless=headless or has_window) as tab:
                await tab.go_to(url, patience(tab))
                await Watcher(tab, None, notify).signed_in()
                found = await cookies.all_cookies(tab.chromium.context)
                await self._keep_sign_in(tab.chromium)
                await tab.close()
                return found
        except LoginRequired as error:
            if has_window:
                cause = f"the window closed before you were signed in to {redact(url)}"
                raise LoginRequired(cause, error.advice) from None
            if can_show_window(env):
                raise
            raise LoginRequired(f"{error.message}, and there is no display", WITH_NO_DISPLAY) from None

    async def cookies_over_cdp(self, cdp_url: str) -> list[Cookie]:
        return await cookies.cookies_over_cdp(cdp_url)

    async def clear_profile(self) -> None:
        """Sessions in the browser end with it."""
        await self._close_windows()
        async with self._lock:
            await self._close_all()
            await asyncio.to_thread(remove_profile, self._profile)

    async def close(self) -> None:
        await self._close_windows()
        await asyncio.gather(*self._tidying)
        async with self._lock:
            await self._close_all()

    async def _show(self, window: Window, notify: Notify) -> list[Cookie] | None:
        """Keeps what was signed in to in the window. Gives the cookies if that was seen to be the site."""
        program = find_browser(self._settings.current().browser, window.env)
        if self._one_window.locked():
            notify("waiting for another sign-in window to close")
        async with self._one_window, self._profile_for_window() as (profile, main):
            if window.given_up.is_set():
                raise Unreachable("the sign-in was given up", "try again")
            lent = []
            if main:
                async with _stored_cookies(program, profile, window.env) as stored:
                    lent = await cookies.copy_cookies(main.context, stored)
            notify(
                f"waiting for you to sign in to {redact(window.url)}, in the browser window; "
                "if it stays open once you are in, quit that browser"
            )
            is_signed_in = await window.show(program, profile)
            async with _stored_cookies(program, profile, window.env) as stored:
                if main:
                    await cookies.copy_cookies(stored, main.context, unless_among=lent)
                return await cookies.all_cookies(stored) if is_signed_in else None

    @asynccontextmanager
    async def _profile_for_window(self) -> AsyncIterator[tuple[Path, Chromium | None]]:
        """The lasting profile. If a browser has that, a passing one, and the browser, which is kept open."""
        async with self._lock:
            await self._close_unused()
            if main := self._running.get(self._profile):
                main.users += 1
            else:
                self._profile_is_free.clear()
        profile = self._profile / "window" if main else self._profile
        try:
            yield profile, main
        finally:
            self._profile_is_free.set()
            if main:
                async with self._lock:
                    main.users -= 1
                    await self._close_unused()
                await asyncio.to_thread(remove_profile, profile)

    def _forget_window(self, showing: asyncio.Task[list[Cookie] | None]) -> None:
        del self._windows[showing]
        if not showing.cancelled():
            showing.exception()  # whoever still waits for the window hears of it

    async def _close_windows(self) -> None:
        for window in self._windows.values():
            window.given_up.set()
        await asyncio.gather(*self._windows, return_exceptions=True)

    @asynccontextmanager
    async def _tab(
        self, url: str, env: Mapping[str, str], notify: Notify, *, headless: bool
    ) -> AsyncIterator[Tab]:
        """A new tab, which stays open unless the block fails or is cancelled."""
        if not headless and not can_show_window(env):
            notify("there is no display, so the browser runs headless")
            headless = True
        if not self._profile_is_free.is_set():
            notify("waiting for the sign-in window to close")
            await self._profile_is_free.wait()
        notify(f"opening {redact(url)} in the browser")
        # A launch that is cancelled half-way would leave a browser that nobody knows of.
        opening = asyncio.create_task(self._new_tab(env, headless=headless))
        try:
            yield await asyncio.shield(opening)
        except BaseException as error:
            tidying = asyncio.create_task(_close_once_open(opening))
            self._tidying.add(tidying)
            tidying.add_done_callback(self._tidying.discard)
            if isinstance(error, Exception):
                await asyncio.shield(tidying)
            if isinstance(error, PlaywrightError):
                raise Unreachable("the browser was closed", "try again, and leave it open") from None
            raise

    async def _new_tab(self, env: Mapping[str, str], *, headless: bool) -> Tab:
        async with self._lock:
            if not self._profile_is_free.is_set():
                raise Busy("a sign-in window has just taken the browser's profile", "try again after it")
            await self._close_unused()
            fitting = (chromium for chromium in self._running.values() if headless or not chromium.headless)
            chromium = next(fitting, None) or await self._start(env, headless=headless)
            try:
                page = await chromium.new_page()
                chromium.users += 1
            finally:
                await self._close_unused()
            return Tab(chromium, page, self._release)

    async def _start(self, env: Mapping[str, str], *, headless: bool) -> Chromium:
        """Browsers cannot share a profile, so a window beside a headless browser gets a spare one."""
        program = find_browser(self._settings.current().browser, env)
        main = self._running.get(self._profile)
        profile = self._spare_profile if main else self._profile
        self._running[profile] = chromium = await Chromium.start(program, profile, env, headless=headless)
        await chromium.context.add_init_script(PAGE_SCRIPT)
        if main:
            await cookies.copy_cookies(main.context, chromium.context)
        return chromium

    async def _keep_sign_in(self, chromium: Chromium) -> None:
        await cookies.keep_session_cookies(chromium.context)
        main = self._running.get(self._profile)
        if main and main is not chromium:
            await cookies.copy_cookies(chromium.context, main.context)

    async def _release(self, tab: Tab) -> None:
        async with self._lock:
            tab.chromium.users -= 1
            if tab.chromium.users:
                await tab.close_pages()
            await self._close_unused()

    async def _close_unused(self) -> None:
        """The main browser waits for the spare one, to take over what was signed in to there."""
        for profile, chromium in reversed(list(self._running.items())):
            is_needed = chromium.users or (profile == self._profile and self._spare_profile in self._running)
            if not (is_needed and chromium.alive):
                await self._close(profile)

    async def _close_all(self) -> None:
        for profile in list(self._running):
            await self._close(profile)

    async def _close(self, profile: Path) -> None:
        await self._running.pop(profile).close()
        if profile == self._spare_profile:
            await asyncio.to_thread(remove_profile, profile)


@asynccontextmanager
async def _stored_cookies(
    program: str, profile: Path, env: Mapping[str, str]
) -> AsyncIterator[BrowserContext]:
    """A browser that visits nothing, through which a profile's cookies are read and written."""
    chromium = await Chromium.start(program, profile, env, headless=True)
    try:
        yield chromium.context
    except PlaywrightError:
        raise Unreachable("the browser was closed", "try again") from None
    finally:
        await chromium.close()


async def _close_once_open(opening: asyncio.Task[Tab]) -> None:
    with suppress(Exception):  # whoever wanted the tab hears of it
        await (await opening).close()
