"""How long a web page gets to show its terminal. The page is scripted, and the clock virtual."""

import time
from types import SimpleNamespace

import pytest
from playwright.async_api import Error as PlaywrightError

from tests.support.virtual_time import run_in_virtual_time
from ttyhelm.api.errors import Unreachable
from ttyhelm.transports.browser.watcher import Watcher

URL = "http://127.0.0.1/"
LOOK = {"terminals": [], "loaded": True, "asksPassword": False, "hasScripts": True, "hasControls": False}


class BusyPage:
    """It answers the first look, and is too busy for the others."""

    def __init__(self, *, has_recipe):
        self.url, self.frames, self.main_frame, self.page = URL, [self], self, self
        self._answers = [LOOK | {"hasRecipe": has_recipe, "recipeFailure": None}]

    async def evaluate(self, *_):
        if not self._answers:
            raise PlaywrightError("busy")
        return self._answers.pop()


@pytest.mark.parametrize(("is_known", "seconds"), [(True, 60), (False, 15)])
def test_a_page_that_is_known_to_have_a_terminal_keeps_its_longer_time_while_busy(is_known, seconds):
    pages, chromium = [BusyPage(has_recipe=is_known)], SimpleNamespace(headless=True)
    tab = SimpleNamespace(url=URL, pages=pages, chromium=chromium, status_of=lambda _: 200)

    async def patience():
        began = time.monotonic()
        with pytest.raises(Unreachable, match="no terminal"):
            await Watcher(tab, None, print).first_terminal()
        return time.monotonic() - began

    assert round(run_in_virtual_time(patience())) == seconds
