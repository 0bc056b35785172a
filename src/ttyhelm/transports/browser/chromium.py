"""One running Chrome or Chromium, driven over a pipe."""

import asyncio
import os
from collections.abc import Mapping
from contextlib import AsyncExitStack, suppress
from pathlib import Path

from playwright.async_api import BrowserContext, Page, Playwright, async_playwright
from playwright.async_api import Error as PlaywrightError

from ttyhelm.api.errors import Busy, Error, Unreachable
from ttyhelm.transports.browser.cookies import keep_session_cookies
from ttyhelm.transports.browser.profile import forget_visits, prepare_profile

FLAGS = (
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-3d-apis",  # WebGL in software draws a terminal so slowly that a long output never ends
    "--hide-crash-restore-bubble",
    "--restore-last-session",  # for its session cookies; `prepare_profile` leaves it no tabs to restore
    "--window-size=1280,800",
)
_START_MS = 60_000
_CLOSE_S = 10


class Chromium:
    def __init__(
        self, playwright: Playwright, context: BrowserContext, profile: Path, *, headless: bool
    ) -> None:
        self._playwright = playwright
        self._profile = profile
        self._blank_pages = list(context.pages)
        self.context = context
        self.headless = headless
        self.users = 0
        self.alive = True
        context.on("close", lambda _: setattr(self, "alive", False))
        if not headless:
            context.on("dialog", lambda _: None)  # else Playwright dismisses what the person should answer

    @classmethod
    async def start(
        cls, program: str, profile: Path, env: Mapping[str, str], *, headless: bool
    ) -> "Chromium":
        await asyncio.to_thread(prepare_profile, profile)
        async with AsyncExitStack() as on_failure:
            playwright = await async_playwright().start()
            on_failure.push_async_callback(playwright.stop)
            try:
                context = await playwright.chromium.launch_persistent_context(
                    profile,
                    executable_path=program,
                    env={**env},
                    headless=headless,
                    args=[*FLAGS, *["--disable-gpu"] * headless],
                    chromium_sandbox=os.geteuid() != 0,  # it will not start as root with one
                    no_viewport=True,
                    timeout=_START_MS,
                )
            except PlaywrightError as error:
                raise why_not_started(program, profile, error.message) from None
            on_failure.pop_all()
        return cls(playwright, context, profile, headless=headless)

    async def new_page(self) -> Page:
        while self._blank_pages:
            if not (page := self._blank_pages.pop()).is_closed():
                return page
        return await self.context.new_page()

    async def close(self) -> None:
        with suppress(PlaywrightError, TimeoutError):
            async with asyncio.timeout(_CLOSE_S):
                await keep_session_cookies(self.context)
                await self.context.close()
        self.alive = False
        await self._playwright.stop()  # which kills a browser that is still there
        await asyncio.to_thread(forget_visits, self._profile)


def why_not_started(program: str, profile: Path, log: str) -> Error:
    if "SingletonLock: Permission denied" in log:  # it goes on to speak of ProcessSingleton
        return Unreachable(
            f"{program} may not write to {profile}; a snap, such as Ubuntu's Chromium, is kept out of "
            "hidden folders",
            "install a Chrome or Chromium that is not a snap, and name it as `browser` in config.toml",
        )
    if "ProcessSingleton" in log or "existing browser session" in log:
        return Busy(f"another browser is using the profile {profile}", "close it, and try again")
    if "X server" in log or "XServer" in log:
        return Unreachable(f"{program} cannot open a window", "check DISPLAY, or pass --headless")
    if "sandboxing failed" in log or "No usable sandbox" in log:
        hint = "use a Chrome or Chromium from your system's packages"
        return Unreachable(f"{program} cannot set up its sandbox", hint)
    return Unreachable(
        f"{program} did not start", "run it yourself to see why, or set `browser` in config.toml"
    )
