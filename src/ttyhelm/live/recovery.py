"""Handing a live session from one daemon to the next."""

import asyncio
import math
import time
from contextlib import suppress
from functools import partial

from ttyhelm.api.errors import DaemonLost, Error
from ttyhelm.journal import events
from ttyhelm.journal.bookmark import ResumePoint
from ttyhelm.journal.journal import Journal
from ttyhelm.journal.replay import rebuild_screen
from ttyhelm.live.change_signal import deadline_in
from ttyhelm.live.kill import resume_kill
from ttyhelm.live.ledger import Ledger
from ttyhelm.live.operations import Run
from ttyhelm.live.session import Session
from ttyhelm.live.state import Phase, ShellState
from ttyhelm.policy.caller import Caller
from ttyhelm.shell import state_copy
from ttyhelm.shell.input_line import CTRL_C
from ttyhelm.shell.prompts import prompt_kind
from ttyhelm.transports.base import NoTransport

_TYPING_S = 3.0
_SETTLED_S = 0.5
_ABORT_S = 12.0  # the far side of an upload gives up on half a block after ten seconds of silence
_ABORTS = 3


async def suspend(session: Session) -> None:
    """Lets go of the terminal, once what is on its way there has arrived: the next daemon would not know."""
    console = session.console

    def is_typed() -> bool:
        return not (session.state.awaits_answer or session.reader.spill)

    with suppress(TimeoutError):
        async with asyncio.timeout(_TYPING_S):
            await console.transport.drain()
            await console.changed.until(is_typed)
    if not is_typed() and console.transport.backlog:  # half a command must not wait for more
        console.transport.discard_backlog()
        for _ in range(_ABORTS):  # a shell misses a Ctrl-C that comes between two lines
            session.scheduler.press(CTRL_C)
            if await console.changed.until(is_typed, deadline_in(_TYPING_S / _ABORTS)):
                break
    if console.ending:
        return
    session.scheduler.watchdog.stop()
    if spill := session.reader.spill:
        spill.cancel()
    console.transport.suspend()
    session.reader.release_echo()
    # The start of a secret is not written down, so the rest of it goes unmasked.
    console.release_masked()
    console.keep_place()
    console.record(events.Suspended(session.reader.scanner.held))


def restore(
    journal: Journal, ledger: Ledger, scrollback_rows: int, place: ResumePoint | None = None
) -> Session:
    """The session as its journal leaves it, with no terminal yet. `ledger` is that journal's replay.

    `place` is where a durable session's terminal will go on.
    """
    last = ledger.last_event
    journal.output.size = max(journal.output.size, ledger.furthest_offset)  # what the disk lost stays a hole
    redraw = partial(rebuild_screen, journal, scrollback_rows)
    session = Session(journal, ledger, redraw if journal.header.ending else redraw(), NoTransport())
    if journal.header.ending:
        return session
    session.console.answered = True  # for all that we know
    if place:
        session.reader.scanner.held = place.marker
        session.console.transcoder.from_terminal(place.character)
    elif isinstance(last, events.Suspended):
        session.reader.scanner.held = last.held
    lacks_lines = (run := session.state.run) and not (run.sent or run.begun)
    if (place.is_whole and not lacks_lines) if place else isinstance(last, events.Suspended):
        session.console.record(events.Resumed())
    else:
        session.console.record(events.Gap("the daemon died"))
    for serial in list(session.runs.beside):
        lost = DaemonLost("the daemon went away, and the far side hung up on it", "check what it did")
        session.console.record(events.RunEnded(serial, error=lost.with_steps(), beside=True))
    if session.state.phase is Phase.GREETING:
        session.console.record(events.Unanswered(may_be_lost=True))
    if session.raw_run:  # its payload still must not reach the screen or the journal
        session.reader.raw_sink = lambda _: None
    return session


async def settle(session: Session) -> None:
    """Sees to what the last daemon left half done, and that would otherwise hold the terminal for ever."""
    half_killed = [each for each in session.runs.recent() if each.state == "cancelling"]
    last = session.runs.last
    for ask_id, ask in session.ledger.asks.items():  # its caller may not come back to withdraw it
        if ask.expires_at:
            asyncio.get_running_loop().call_later(
                ask.expires_at - time.time(), session.keyboard.withdraw, ask_id
            )
    session.keyboard.saw_output()  # a half line may have been erased just before
    session.scheduler.watchdog.watch()
    if session.state.context and (run := session.state.run) and not (run.sent or run.begun):
        # Its lines went with the last daemon, and the shell would read a person's in their place.
        session.reader.courier.call_off(run.serial)
    await session.console.changed.until(lambda: not session.console.is_reconnecting)
    if raw_run := session.raw_run:
        await _end_raw_run(session, raw_run)
    elif _may_have_missed_prompt(session.state):
        await _look_for_lost_prompt(session)
    for cancelled in (each for each in half_killed if each.state == "cancelling"):
        with suppress(Error):  # its state says how far it got
            await resume_kill(session, cancelled)
    if last and last.kind == "launch" and not last.moved_to:
        with suppress(Error):  # the shell is somebody else's by now
            await _discard_copy(session, last)


async def _discard_copy(session: Session, launch: Run) -> None:
    """Removes the shell's variables that were saved for a job which never started."""
    header, deadline = session.header, deadline_in(_ABORT_S)
    command = state_copy.discard(state_copy.folder_for(header.token, launch.serial))
    caller = Caller("agent", events.OURSELVES, header.workspace)
    async with session.scheduler.slot(deadline):
        await session.console.changed.until(lambda: launch.finished, deadline)
        await session.run_internal(
            command, state_copy.DISCARD_LABEL, caller, deadline, lambda: launch.approval
        )


async def _end_raw_run(session: Session, run: Run) -> None:
    """Interrupts a transfer or `wsh` command, whose other end went with the last daemon."""
    console = session.console
    async with session.scheduler.slot(math.inf):
        for _ in range(_ABORTS):  # in the middle of a block, Ctrl-C is mere data
            if not run.finished:
                session.scheduler.press(CTRL_C)
                if run.kind == "pipe" and not await console.changed.until(
                    lambda: run.finished, deadline_in(_TYPING_S)
                ):
                    session.reader.courier.call_off()
                await console.changed.until(lambda: run.finished, deadline_in(_ABORT_S))
        session.reader.raw_sink = None
        await console.changed.until(lambda: session.is_at_prompt() or console.ending, deadline_in(_TYPING_S))


def _may_have_missed_prompt(state: ShellState) -> bool:
    if state.run:
        return state.run.gap
    return state.phase is Phase.OTHER_PROGRAM and state.entry_lost and not state.in_hooks


async def _look_for_lost_prompt(session: Session) -> None:
    """Gets a new prompt from a shell whose run seems to be over.

    The last daemon may have read the end marker and died. A new prompt's marker has the status too.
    """
    console, state, since = session.console, session.state, time.monotonic()
    as_left = state.phase, state.run

    def has_moved_on() -> bool:
        return (state.phase, state.run) != as_left

    async def seems_over() -> bool:
        await console.changed.until(has_moved_on, deadline_in(_SETTLED_S))
        if has_moved_on() or console.last_input > since or not state.line.is_empty or session.keyboard.hold:
            return False
        view = session.view()
        if view.alt_screen or not (program := view.program):
            return not view.alt_screen
        is_in_read = state.takes_pastes and not program.line_editing  # and not at its line editor
        return program.is_shell and program.reading is not False and not is_in_read

    if await seems_over() and prompt_kind(session.view().line) != "shell":
        # The prompt may be lost too. A line editor draws it again when the width changes.
        cols, rows = console.screen.size
        console.transport.resize(cols + 1, rows)
        await seems_over()
        if not console.ending:
            console.transport.resize(*console.screen.size)
    if await seems_over() and prompt_kind(session.view().line) == "shell":
        session.scheduler.press("\r")
