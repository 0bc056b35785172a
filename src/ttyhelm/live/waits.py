"""Waiting for text, for quiet, or for the end of the session's program."""

import asyncio
import time
from bisect import bisect_left
from collections.abc import Collection
from copy import deepcopy
from typing import NamedTuple

import regex

from ttyhelm.api.results import WaitResult
from ttyhelm.journal import events
from ttyhelm.live.operations import Run
from ttyhelm.live.session import Session
from ttyhelm.live.state import Phase
from ttyhelm.live.transcript import READ_BYTES
from ttyhelm.modes import PASTE_OFF
from ttyhelm.patterns import matches
from ttyhelm.plain import PlainText

_WINDOW_CHARACTERS = 64 * 1024  # a match may span this much
_LINE_EDITOR_S = 0.5
_LAST_WORDS_S = 0.3  # for the prompt that follows a command, which may be what is awaited


class Found(NamedTuple):
    """A match, the line or lines that it is in, and the offset up to which output was needed for it."""

    match: str
    line: str
    offset: int


class TextWatch:
    """A search of the text that has come since the last input, less its echo and what ends before `given`."""

    def __init__(self, session: Session, pattern: regex.Pattern[str], given: int) -> None:
        self._session = session
        self._pattern = pattern
        self._given = given
        self._run = session.runs.by_serial.get(session.runs.last_serial)
        self._offset = max(session.state.input_offset, given - READ_BYTES)
        self._restart(session.echo.before_cursor)
        self.more = False

    async def skip_line_editing(self, deadline: float) -> None:
        """Skips the output of a line editor at work.

        A line editor may draw a line many times over. It turns pasting off once it has taken the line.
        """
        console = self._session.console
        give_up = min(deadline, console.last_input + _LINE_EDITOR_S)
        while self._session.echo.in_line_editor:
            found, data = self._read(console.offset)
            if PASTE_OFF in data:
                self._offset = found + data.index(PASTE_OFF)
                self._restart("")
            if PASTE_OFF in data or time.monotonic() >= give_up:
                return
            await console.changed.wait(give_up)

    def advance(self) -> Found | None:
        """Takes in some more output, and searches it. `more` then says whether there is yet more."""
        console, run = self._session.console, self._run
        if run:  # the screen shows the command itself just before its output
            if run.start is None and not run.finished:
                return None
            self._offset = max(self._offset, run.start or 0)
        if self._offset < self._given:
            self._plain.feed(self._read(self._given)[1])
            self._offset, self._lines = self._given, ""
            self._old = self._session.echo.remove_echo(self._plain.pending)
        start, data = self._read(console.offset)
        plain, lines = deepcopy(self._plain), self._lines[-_WINDOW_CHARACTERS:]
        self._offset, self._lines = start + len(data), lines + self._plain.feed(data)
        self.more = self._offset < console.offset
        if not self._search(self._lines + self._plain.pending):
            return None

        def search_up_to(end: int) -> regex.Match[str] | None:
            again = deepcopy(plain)
            return self._search(lines + again.feed(data[:end]) + again.pending)

        # What follows the first matching line is left for the next wait.
        ends = [*(newline.end() for newline in regex.finditer(b"\n", data)), len(data)]
        end = ends[bisect_left(ends, True, hi=len(ends) - 1, key=lambda end: bool(search_up_to(end)))]
        match = search_up_to(end)
        return _found(match, start + end) if match else None

    def on_screen(self, seen: Collection[tuple[str, str]]) -> Found | None:
        """A match on a full-screen program's screen, which draws only what changes, and in any order."""
        console = self._session.console
        if not console.screen.alt_screen:
            return None
        shown = self._session.echo.remove_echo("\n".join(console.screen.lines()), entered_only=True)
        found = (_found(match, console.offset) for match in matches(self._pattern, shown))
        return next((each for each in found if (each.match, each.line) not in seen), None)

    def _restart(self, before_cursor: str) -> None:
        # Starting with what stood left of the cursor keeps columns right, and shows an echo's prompt.
        self._plain = PlainText(cols=self._session.console.screen.size[0])
        self._lines = self._plain.feed(before_cursor.encode())
        self._typed_after, self._old = before_cursor, ""

    def _read(self, stop: int) -> tuple[int, bytes]:
        if self._offset >= stop:
            return self._offset, b""
        return self._session.console.journal.output.read(self._offset, min(stop, self._offset + READ_BYTES))

    def _search(self, text: str) -> regex.Match[str] | None:
        text = self._session.echo.remove_echo(text).removeprefix(self._typed_after)
        old = self._old.removeprefix(self._typed_after)
        old_end = len(old) if old and text.startswith(old) else -1
        return next((match for match in matches(self._pattern, text) if match.end() > old_end), None)


def _found(match: regex.Match[str], offset: int) -> Found:
    text, last = match.string, max(match.start(), match.end() - 1)
    line = text[text.rfind("\n", 0, match.start()) + 1 : last] + text[last:].partition("\n")[0]
    return Found(match[0], line, offset)


async def find_text(
    session: Session,
    pattern: regex.Pattern[str],
    deadline: float,
    run: Run | None,
    given: int,
    seen: Collection[tuple[str, str]] = (),
) -> Found | None:
    """Waits for a match, until the deadline or the end of `run`."""
    console, watch = session.console, TextWatch(session, pattern, given)
    await watch.skip_line_editing(deadline)
    while not (found := watch.on_screen(seen) or watch.advance()):
        give_up = deadline
        if run and run.finished and not watch.more and session.state.phase is not Phase.OTHER_PROGRAM:
            give_up = min(deadline, console.last_run_end + _LAST_WORDS_S)
        elif not watch.more:
            console.check_live()
        if time.monotonic() >= give_up:
            return None
        await (asyncio.sleep(0) if watch.more else console.changed.wait(give_up))
    return found


def watched_run(session: Session) -> Run | None:
    """The command that a wait is about: one that goes on, or that has ended with nobody told."""
    run, state = session.runs.last, session.state
    if not run or run.serial != session.runs.last_serial:
        return None
    return (
        run
        if not run.finished or not (run.told or state.lines_since_run or not state.line.is_empty)
        else None
    )


async def wait_text(
    session: Session, pattern: regex.Pattern[str], reader: str, deadline: float
) -> WaitResult:
    """Waits for text that this reader has not been given, for as long as the command goes on."""
    run, last = watched_run(session), session.runs.by_serial.get(session.runs.last_serial)
    given = max(session.ledger.matched.get(reader, 0), last.position(reader) if last else 0)
    seen = session.screen_matches.setdefault(reader, set())
    if found := await find_text(session, pattern, deadline, run, given, seen):
        seen.add((found.match, found.line))
        session.console.record(events.Matched(reader, found.offset))
    result = _result(session, matched=found is not None)
    result.match, result.line = found[:2] if found else (None, None)
    if run and run.finished and not found:
        result.state, result.exit_code = "done", run.exit_code
    return result


async def wait_quiet(session: Session, seconds: float, deadline: float) -> WaitResult:
    console, asked = session.console, time.monotonic()
    while (quiet_at := max(asked, console.last_output, console.last_input) + seconds) > time.monotonic():
        if time.monotonic() >= deadline:
            return _result(session, matched=False)
        await console.changed.until(lambda: console.ending, min(quiet_at, deadline))
        console.check_live()
    return _result(session, matched=True)


async def wait_exit(session: Session, deadline: float) -> WaitResult:
    console = session.console
    await console.changed.until(lambda: console.ending, deadline)
    return _result(session, matched=console.ending is not None)


def _result(session: Session, *, matched: bool) -> WaitResult:
    ending = session.console.ending
    return WaitResult(
        state="done" if matched else "running",
        matched=matched,
        exit_code=ending.exit_code if ending else None,
        lines=session.console.screen.lines(),
    )
