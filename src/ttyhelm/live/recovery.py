"""Handing a live session from one daemon to the next."""

import asyncio
import math
import time
from contextlib import suppress
from functools import partial

from ttyhelm.journal import events
from ttyhelm.journal.journal import Journal
from ttyhelm.journal.replay import rebuild_screen
from ttyhelm.live.pulse import deadline_in
from ttyhelm.live.run import Run
from ttyhelm.live.session import CTRL_C, Session
from ttyhelm.shell.appearance import is_shell_prompt
from ttyhelm.transports.base import NoTransport

_TYPING_S = 3.0
_SETTLED_S = 0.5
_ABORT_S = 12.0  # the far side of an upload gives up on half a block after ten seconds of silence
_ABORTS = 3


async def suspend(session: Session) -> None:
    """What is on its way to the terminal gets there first: the next daemon would not know of it."""
    console, run = session.console, session.console.book.current

    def is_typed() -> bool:
        return not run or run.start is not None or run.finished

    with suppress(TimeoutError):
        async with asyncio.timeout(_TYPING_S):
            await console.transport.drain()
            await console.pulse.until(is_typed)
    if not is_typed() and console.transport.backlog:  # half a command must not wait for more
        console.transport.discard_backlog()
        for _ in range(_ABORTS):  # a shell misses a Ctrl-C that comes between two lines
            session.runner.reader.prompt.saw_input(CTRL_C)
            console.write(CTRL_C)
            if await console.pulse.until(is_typed, deadline_in(_TYPING_S / _ABORTS)):
                break
    if console.ending:
        return
    console.transport.suspend()
    session.runner.reader.lift_veil()
    console.forget_secrets()
    session.journal.note(events.Suspended(session.runner.reader.scanner.held))


def restore(journal: Journal, scrollback_rows: int) -> Session:
    """The session as its journal leaves it, and with no terminal yet."""
    redraw = partial(rebuild_screen, journal, scrollback_rows)
    session = Session(journal, redraw if journal.header.ending else redraw(), NoTransport())
    reader = session.runner.reader
    last = None
    for last in journal.events():
        session.agent_driven |= isinstance(last, events.Input) or getattr(last, "caller", None) == "agent"
        journal.output.size = max(journal.output.size, last.offset)  # what the disk lost stays a hole
        match last:
            case events.Greeted() | events.Prompted():
                identity = session.console.book.identity
                reader.shell_gone = identity is not None and identity.shell != last.shell
                reader.prompt.appeared(last.shell)
            case events.RunTyped() | events.Input() | events.Secret() | events.HumanTyped():
                reader.prompt.left()
                session.input_offset = last.offset
            case events.RunEnded() if session.console.book.identity and not last.error:
                reader.prompt.appeared(session.console.book.identity.shell)
    reader.prompt.disturbed = reader.prompt.drawn = True
    if journal.header.ending:
        return session
    if isinstance(last, events.Suspended):
        reader.scanner.held = last.held
        journal.note(events.Resumed())
    else:
        session.console.book.note(events.Gap("the daemon died"))
    return session


async def settle(session: Session) -> None:
    """Sees to a run that would otherwise hold the terminal for ever."""
    run = session.console.book.current
    if run and run.lent:
        await _end_loan(session, run)
    elif run and run.incomplete:
        await _look_for_lost_end(session, run)


async def _end_loan(session: Session, run: Run) -> None:
    """Its holder went with the last daemon. The payload still must not reach the screen or the journal."""
    console, reader = session.console, session.runner.reader
    async with session.runner.turn(math.inf):
        reader.borrower = lambda _: None
        for _ in range(_ABORTS):  # in the middle of a block, Ctrl-C is mere data
            if not run.finished:
                console.write(CTRL_C)
                await console.pulse.until(lambda: run.finished, deadline_in(_ABORT_S))
        reader.borrower = None
        await console.pulse.until(lambda: reader.prompt.shell or console.ending, deadline_in(_TYPING_S))


async def _look_for_lost_end(session: Session, run: Run) -> None:
    """The last daemon may have read the end marker and died. A new prompt's marker has the status too."""
    console, transport = session.console, session.console.transport

    async def seems_over() -> bool:
        await console.pulse.until(lambda: run.finished, deadline_in(_SETTLED_S))
        if run.finished or console.screen.alt_screen or console.last_input > since:
            return False
        foreground = transport.foreground()
        return not foreground or foreground.is_relay or (foreground.is_shell and bool(foreground.reading))

    since = time.monotonic()
    if await seems_over() and not is_shell_prompt(console.screen.before_cursor()):
        # The prompt may be lost too. A line editor draws it again when the width changes.
        cols, rows = console.screen.size
        transport.resize(cols + 1, rows)
        await seems_over()
        if not console.ending:
            transport.resize(*console.screen.size)
    if await seems_over() and is_shell_prompt(console.screen.before_cursor()):
        session.runner.reader.prompt.saw_input(b"\r")
        console.write(b"\r")
