"""The terminal in a page, as a transport."""

import asyncio
import base64
import codecs
import logging
from contextlib import suppress
from typing import Any

from playwright.async_api import Error as PlaywrightError
from playwright.async_api import JSHandle

from ttyhelm.modes import CLEAR, RESET_MODES
from ttyhelm.transports.base import Receiver, Traits
from ttyhelm.transports.browser.tab import Tab
from ttyhelm.transports.browser.watcher import Found, Watcher
from ttyhelm.transports.queued import QueuedTransport

_MESSAGE_BYTES = 256 * 1024
_FRESH_SCREEN = RESET_MODES + CLEAR
_RELOAD_S = 15.0
_RECREATE_S = 3.0
_FAREWELL_S = 3.0

log = logging.getLogger(__name__)


class BrowserTransport(QueuedTransport):
    name = "browser"
    traits = Traits(text_only=True, answers_queries=True, sets_size=True, reads_slowly=True)

    def __init__(self, tab: Tab, watcher: Watcher, found: Found) -> None:
        super().__init__()
        self._tab = tab
        self._watcher = watcher
        self._found = found
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._tasks: list[asyncio.Task[None]] = []
        self.initial_size = found.size

    def start(self, receiver: Receiver) -> None:
        self._receiver = receiver
        self._tasks = [asyncio.create_task(self._write()), asyncio.create_task(self._follow())]

    def discard_backlog(self) -> None:
        super().discard_backlog()
        self._decoder.reset()

    def resize(self, cols: int, rows: int) -> None:
        """The page sets the size."""

    async def stop(self, grace: float) -> None:
        for task in self._tasks:
            task.cancel()
        await self._close()

    async def _write(self) -> None:
        while await self._has_work.wait():
            self._has_work.clear()
            while self._unsent:
                text = self._decoder.decode(self._unsent[:_MESSAGE_BYTES])
                del self._unsent[:_MESSAGE_BYTES]
                with suppress(PlaywrightError):  # the reader reports it
                    await self._found.tap.evaluate("(tap, text) => tap.type(text)", text)
            self._sent.set()

    async def _follow(self) -> None:
        try:
            reason, orderly = await self._read_terminals()
        except Exception as error:  # it must end the session, not hang it; its text may hold an address
            log.error("the browser could not be followed: %s", type(error).__name__)
            reason, orderly = "the browser stopped answering", False
        self._tasks[0].cancel()
        self._refuse_input()
        self._receiver.closed(reason, orderly=orderly)
        await self._close()

    async def _read_terminals(self) -> tuple[str, bool]:
        """Delivers from the terminal and those that replace it. Returns how the last one ended."""
        while True:
            try:
                kind, reason, orderly = await self._read(self._found.tap)
            except PlaywrightError as error:
                if "crashed" in error.message:
                    return "the browser's tab crashed", False
                kind, reason, orderly = "unloaded", "the page was reloaded or left", False
            self._refuse_input()
            if kind == "closed":
                return reason, orderly
            within = _RELOAD_S if kind == "unloaded" else _RECREATE_S
            found = await self._watcher.next_terminal(self._found.page, within)
            if not found:
                return (reason if self._is_open() else "the browser or its tab was closed"), False
            self._change_to(found, reason)

    async def _read(self, tap: JSHandle) -> list[Any]:
        """We ask for each event, so a page that is faster than we are cannot flood the daemon."""
        while True:
            match await tap.evaluate("(tap) => tap.next()"):
                case ["output", data]:
                    self._receiver.received(base64.b64decode(data))
                case ["resized", cols, rows]:
                    self._receiver.resized(cols, rows)
                case ["typed", keys]:
                    self._receiver.human_typed(keys.encode(errors="replace"))
                case ["missed", reason]:
                    self._receiver.missed(reason)
                case ["end", *how]:
                    return how

    def _change_to(self, found: Found, reason: str) -> None:
        self._found, self._takes_input = found, True
        self._receiver.replaced(reason)
        self._receiver.resized(*found.size)
        self._receiver.received(_FRESH_SCREEN)

    def _is_open(self) -> bool:
        return self._found.page in self._tab.pages

    async def _close(self) -> None:
        self._refuse_input()
        try:
            with suppress(PlaywrightError, TimeoutError):
                await asyncio.wait_for(self._found.tap.evaluate("(tap) => tap.close()"), _FAREWELL_S)
        finally:
            await self._tab.close()
