"""Waiting for the person, or the page, to get past the sign-in and to a terminal."""

import asyncio
import time
from contextlib import suppress
from dataclasses import dataclass

import msgspec
from playwright.async_api import Error as PlaywrightError
from playwright.async_api import Frame, JSHandle, Page
from yarl import URL

from ttyhelm.api.advice import Advice, Notify, step
from ttyhelm.api.errors import BadConfig, Error, Unreachable
from ttyhelm.transports.addresses import redact, redact_text
from ttyhelm.transports.browser.recipes import RECIPES, Recipe
from ttyhelm.transports.browser.sign_in_page import is_sign_in_page
from ttyhelm.transports.browser.tab import OURS, Tab, ask

PERSON_S = 600.0
_HEADLESS_S = 15.0
_LOADING_S = 60.0  # for a page that is known to have a terminal
_REDIRECT_S = 4.0  # a sign-in page may pass us on by itself
_SETTLED_S = 1.0
_LOOK_AGAIN_S = 0.05
_SERVER_STOPPED = 424  # JupyterHub tells only those who are signed in


class Offer(msgspec.Struct):
    """A terminal that is in sight."""

    id: int
    focused: bool
    ready: bool


class Look(msgspec.Struct, rename="camel"):
    """What `look` in scripts/terminals.js reports of one frame."""

    terminals: list[Offer]
    loaded: bool
    asks_password: bool
    has_scripts: bool
    has_controls: bool
    has_recipe: bool
    recipe_failure: str | None


@dataclass(frozen=True)
class Found:
    page: Page
    tap: JSHandle  # a `Tap` of scripts/tap.js
    size: tuple[int, int]


def patience(tab: Tab) -> float:
    return _HEADLESS_S if tab.chromium.headless else PERSON_S


class Watcher:
    def __init__(self, tab: Tab, recipe: Recipe | None, notify: Notify) -> None:
        self._tab = tab
        self._recipe = recipe
        self._notify = notify
        self._headless = tab.chromium.headless
        self._said: set[str] = set()
        self._looks: dict[Frame, Look] = {}
        self._place, self._arrived = "", time.monotonic()
        sources = ",".join(f"(\n{each.source()}\n)" for each in ([recipe] if recipe else RECIPES.values()))
        choice = "[0]" if recipe else ".find((recipe) => recipe.matches?.())"
        self._choose_recipe = f"() => [{sources}]{choice}"

    async def check_recipe(self) -> None:
        """Once the page is loading, a script that cannot be parsed looks like a frame that has gone."""
        if self._recipe and (pages := self._tab.pages):
            try:
                await pages[0].evaluate(f"() => void ({self._choose_recipe})")
            except PlaywrightError as error:
                raise self._bad_recipe(error.message.removeprefix("Page.evaluate: ")) from None

    async def signed_in(self) -> None:
        began = time.monotonic()
        while True:
            page = await self._look(recipes=False)
            look = self._looks.get(page.main_frame)
            if self._is_at_sign_in(page):
                self._say("waiting for you to sign in, in the browser window")
            elif self._tab.status_of(page) == _SERVER_STOPPED:
                return
            elif self._tab.status_of(page) >= 400:
                if self._headless:
                    raise self._no_terminal(page)
            elif look and look.loaded and (look.terminals or self._settled_for > _SETTLED_S):
                return
            if time.monotonic() - began > patience(self._tab) or self._is_stuck_at_sign_in(page):
                raise self._tab.login_required()
            await asyncio.sleep(_LOOK_AGAIN_S)

    async def first_terminal(self) -> Found:
        began, was_expected = time.monotonic(), False
        while True:
            page = await self._look(opening=True)
            if found := await self._take():
                return found
            expected = any(look.terminals or look.has_recipe for look in self._looks.values())
            was_expected |= expected  # a page that is busy loading may miss a look
            out_of_time = time.monotonic() - began > max(patience(self._tab), _LOADING_S * was_expected)
            if out_of_time or self._is_stuck_at_sign_in(page) or self._is_dead_end(page):
                raise self._tab.login_required() if self._is_at_sign_in(page) else self._no_terminal(page)
            if self._is_at_sign_in(page):
                self._say(
                    "waiting for you to sign in, in the browser window; if your provider refuses it as "
                    "automated, run " + step("login_again") + " first"
                )
            elif not expected and self._settled_for > _SETTLED_S:
                self._say("waiting for you to open a terminal, in the browser window")
            await asyncio.sleep(_LOOK_AGAIN_S)

    async def next_terminal(self, page: Page, within: float) -> Found | None:
        """The one that takes the place of one lost from `page`. No recipe opens it, and nobody is told."""
        self._notify = lambda _: None
        deadline = time.monotonic() + within
        with suppress(Error):
            while page in self._tab.pages and time.monotonic() < deadline:
                await self._look()
                if found := await self._take():
                    return found
                await asyncio.sleep(_LOOK_AGAIN_S)
        return None

    @property
    def _settled_for(self) -> float:
        return time.monotonic() - self._arrived

    async def _look(self, *, recipes: bool = True, opening: bool = False) -> Page:
        """Looks into every frame, and returns the page that is in front."""
        if not (pages := self._tab.pages):
            raise Unreachable("the browser's tab was closed", "try again, and leave it open")
        frames = [frame for page in pages for frame in page.frames if frame.url]
        answers = await asyncio.gather(*(self._look_into(frame, recipes, opening) for frame in frames))
        self._looks = {frame: look for frame, look in zip(frames, answers, strict=True) if look}
        front = self._looks.get(pages[0].main_frame)
        if pages[0].url != self._place or not (front and front.loaded):
            self._place, self._arrived = pages[0].url, time.monotonic()
        return pages[0]

    async def _look_into(self, frame: Frame, recipes: bool, opening: bool) -> Look | None:
        # A named recipe stays out of the identity provider's pages.
        allowed = recipes and (not self._recipe or self._tab.is_on_site(frame.page))
        choose = self._choose_recipe if allowed else "null"
        answer = await ask(frame, f"(opening) => {OURS}.look({choose}, opening)", opening)
        look = msgspec.convert(answer, Look | None)
        if look and look.recipe_failure:
            raise self._bad_recipe(look.recipe_failure)
        return look

    async def _take(self) -> Found | None:
        offers = [(frame, offer) for frame, look in self._looks.items() for offer in look.terminals]
        offers = [(frame, offer) for frame, offer in offers if offer.focused] or offers
        if len(offers) > 1 and not self._headless:
            self._say("the page has several terminals: click in the one to use")
        elif offers and offers[0][1].ready:
            frame, offer = offers[0]
            with suppress(PlaywrightError):  # it went away just now
                tap = await frame.evaluate_handle(f"(id) => {OURS}.take(id)", offer.id)
                cols, rows = await tap.evaluate("(tap) => tap.firstSize")
                await asyncio.gather(*(ask(each, f"() => {OURS}.passOverOthers()") for each in self._looks))
                return Found(frame.page, tap, (cols, rows))
        return None

    def _is_at_sign_in(self, page: Page) -> bool:
        if any(look.terminals for look in self._looks.values()) or not page.url.startswith("http"):
            return False
        asks_password = any(look.asks_password for look in self._looks.values())
        return asks_password or is_sign_in_page(URL(page.url), self._tab.status_of(page), URL(self._tab.url))

    def _is_stuck_at_sign_in(self, page: Page) -> bool:
        return self._headless and self._is_at_sign_in(page) and self._settled_for > _REDIRECT_S

    def _is_dead_end(self, page: Page) -> bool:
        """Nothing on the page can lead to a terminal, by itself or by a person's hand."""
        usable = bool(self._recipe) or not self._headless
        leads = (look.has_scripts or (look.has_controls and usable) for look in self._looks.values())
        awaits_person = not self._headless and self._is_at_sign_in(page)
        return self._settled_for > _SETTLED_S and not any(leads) and not awaits_person

    def _no_terminal(self, page: Page) -> Unreachable:
        status = self._tab.status_of(page)
        message = f"no terminal on this page: {redact(self._tab.url)}" + f" (HTTP {status})" * (status >= 400)
        unseen = "check the address; if a click opens the terminal, use a window or give the site a recipe"
        return Unreachable(message, unseen if self._headless else "check the address")

    def _bad_recipe(self, failure: str) -> BadConfig:
        which = f"the recipe {self._recipe.script}" if self._recipe else "the page's recipe"
        return BadConfig(
            f"{which} failed: {redact_text(failure.splitlines()[0])[:200]}", "correct the script"
        )

    def _say(self, notice: str | Advice) -> None:
        if not self._headless and str(notice) not in self._said:
            self._said.add(str(notice))
            self._notify(notice)
