"""Submits a message exactly once, or says that it was not submitted.

Each key is pressed straight after a look at the screen, with no `await` in between.
"""

import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from functools import partial

from ttyhelm.api.advice import step
from ttyhelm.api.errors import Blocked, Busy, Error, HeldByHuman, NotSubmitted
from ttyhelm.crew.messages import defuse, paste
from ttyhelm.crew.seat import Seat
from ttyhelm.crew.snapshot import find_composer, squeeze
from ttyhelm.crew.turns import Turn
from ttyhelm.journal.events import OURSELVES
from ttyhelm.live.change_signal import deadline_in
from ttyhelm.policy.caller import Caller

_CALM_S = 0.3  # Claude Code says `idle` a moment before it opens a dialog
_DRAFT_S = 5.0
_ENTER_GAPS_S = (1.0, 2.0, 3.0, 4.0)
_DEAF_S = 60.0
_GONE_S = 0.2  # a redraw also hides the draft, for less than this
_REACTION_S = 1.0
_RECOVERY_S = 2.0
_CANCEL_S = 5.0
_TAIL = 40  # characters: a long message may be shown in part
_CLEAR_LINE = ["C-u", "Backspace"]


async def submit(seat: Seat, caller: Caller, message: str, *, as_command: bool, token: str | None) -> Turn:
    text = defuse(message, as_command=as_command)
    async with seat.typing:
        await _get_ready(seat, caller)
        began_at, (tree, unknown) = time.time(), await seat.record_files()
        if seat.trees:  # a dialog may have opened in that time
            await _get_ready(seat, caller)
        screen = seat.console.screen
        keys = paste(text, bracketed=screen.bracketed_paste)
        seat.note_conversation()
        seat.inbox.clear()
        turn = seat.book.begin(
            token=token,
            message=text,
            as_command=as_command,
            offset=seat.console.offset,
            before=seat.above_composer(),
            top=len(screen.history()),
            entries=seat.session.state.entries,
            began_at=began_at,
            tree_before=tree,
            changes_unknown=unknown,
        )
        async with _concluding(seat, caller, turn):
            seat.session.press(caller, keys)
            await _enter(seat, caller, turn)
        return turn


async def recover(seat: Seat, turn: Turn) -> None:
    """Works out whether the member took a message that the last daemon was submitting.

    It presses no Enter: the screen may lack output that went with that daemon, such as a dialog.
    """
    caller = Caller("agent", OURSELVES, seat.session.header.workspace)
    async with seat.typing:
        with suppress(Error):
            async with _concluding(seat, caller, turn):
                if not turn.entered and _has_human_entered(seat, turn):
                    await _check_went_with_it(seat, turn)
                    return
                if not turn.entered:
                    await _end_paste(seat, caller, turn)
                    raise _not_submitted(seat, "the daemon died before it pressed Enter")
                is_taken = _watch_taken(seat, turn, partial(seat.shows_draft, turn))
                if not await _takes_enter(seat, turn, is_taken, _RECOVERY_S):
                    raise _not_submitted(seat, "the daemon died before an Enter took effect")


def refusal(seat: Seat, turn: Turn) -> NotSubmitted:
    """The error for a turn that was withdrawn."""
    hint = "look with " + step("crew_peek", pane=seat.name) + " before you send it again"
    return NotSubmitted(f"{seat.name} did not take the message: {seat.result(turn).reason}", hint)


async def cancel(seat: Seat, caller: Caller, turn: Turn) -> None:
    """Presses the member's cancel keys. One that ignores them stays `working` until the turn is over."""
    async with seat.typing:
        if seat.member.rules:  # until it shows that it works, it may not listen for the key
            await seat.until(lambda: turn.worked or turn.finished, deadline_in(_CANCEL_S))
        for key in seat.member.cancel:
            if turn.finished or (turn.worked and seat.look().state == "idle"):
                break  # at an idle composer the same key may quit, or rewind
            seat.session.send_keys(caller, [key])
            seat.book.advance(turn, "cancelling")
            await seat.until(lambda: turn.finished, deadline_in(_CALM_S))
        if await seat.until(lambda: turn.finished, deadline_in(_CANCEL_S)):
            await _clear_draft(seat, caller, turn)  # Claude Code puts the message back


@asynccontextmanager
async def _concluding(seat: Seat, caller: Caller, turn: Turn) -> AsyncIterator[None]:
    """Makes the turn `running` if the block ends well, and withdraws it and its draft if that fails."""
    try:
        yield
    except Error as error:
        with suppress(Error):  # so that nobody submits it by accident
            await _clear_draft(seat, caller, turn)
        seat.book.advance(turn, "withdrawn", error.message)
        raise refusal(seat, turn) if isinstance(error, NotSubmitted) else error from None
    else:
        seat.book.advance(turn, "running")
        seat.note_conversation()
    finally:
        seat.console.changed.notify()


async def _end_paste(seat: Seat, caller: Caller, turn: Turn) -> None:
    """Waits for the draft. A paste that was cut off shows none, and would swallow the next message."""

    def is_shown() -> bool:
        return seat.shows_draft(turn) and seat.still_for > _GONE_S

    has_come = await seat.until(is_shown, deadline_in(_RECOVERY_S))
    if not has_come and seat.console.screen.bracketed_paste and seat.verdict.state != "blocked":
        seat.session.press(caller, paste("", bracketed=True))
        await seat.until(is_shown, deadline_in(_REACTION_S))


async def _get_ready(seat: Seat, caller: Caller) -> None:
    def is_plain() -> bool:
        pane = seat.pane()
        return seat.steady_for >= _CALM_S and (pane.state, pane.evidence) != ("working", "quiet")

    seat.console.check_live()
    seat.session.keyboard.admit(caller.kind)
    await seat.until(is_plain, deadline_in(seat.member.quiet + _REACTION_S))
    _check_idle(seat)
    if (last := seat.book.last) and last.state != "done":
        await _clear_draft(seat, caller, last)
        _check_idle(seat, just_typed=True)
    if (composer := find_composer(seat.member, seat.snapshot)) and composer.draft:
        raise NotSubmitted(
            f"the composer of {seat.name} already holds text",
            "an empty message submits that text; or have it cleared in the pane",
        )


def _check_idle(seat: Seat, *, just_typed: bool = False) -> None:
    pane, look = seat.pane(), "see it with " + step("crew_peek", pane=seat.name)
    seat.console.check_live()
    if pane.state == "blocked":
        hint = "choose with " + step("crew_answer", pane=seat.name) + f": {' | '.join(pane.options or ())}"
        raise Blocked(f"a dialog is open in {seat.name}", hint if pane.options else look)
    if pane.state == "unknown":
        raise Blocked(f"{seat.name} shows no composer, so a dialog may be open", look)
    if pane.state == "working" and not (just_typed and pane.evidence == "quiet"):
        raise Busy(f"{seat.name} is still working", "wait for it with " + step("crew_wait", pane=seat.name))


async def _enter(seat: Seat, caller: Caller, turn: Turn) -> None:
    member, transport = seat.member, seat.console.transport
    has_draft = partial(seat.shows_draft, turn)

    def is_interrupted() -> bool:
        return seat.verdict.state in ("blocked", "exited")

    def is_pasted() -> bool:
        return has_draft() and not transport.backlog and seat.still_for >= member.enter_delay

    unpasted = seat.snapshot.lines
    await seat.until(
        lambda: is_pasted() or is_interrupted() or _has_human_entered(seat, turn),
        deadline_in(_DRAFT_S + member.enter_delay),
    )
    if _has_human_entered(seat, turn):
        await _check_went_with_it(seat, turn)
        return
    # With no rule for its composer, a member that shows nothing at all may just not echo.
    is_mute = not member.composer and not transport.backlog and seat.snapshot.lines == unpasted
    if is_interrupted() or not (has_draft() or is_mute):
        raise _not_submitted(seat, "the message did not appear in its composer")
    if caller.kind == "agent" and seat.session.keyboard.holder == "human":
        raise _not_submitted(seat, "a human took the keyboard, and has the draft")

    is_taken = _watch_taken(seat, turn, has_draft if has_draft() else lambda: seat.snapshot.lines == unpasted)
    turn.offset, turn.entered = seat.console.offset, True
    seat.book.save(turn, required=True)
    for gap in _ENTER_GAPS_S:
        if gap == _ENTER_GAPS_S[0] or (has_draft() and not is_interrupted()):
            with suppress(HeldByHuman):
                seat.session.press(caller, b"\r")
        if await _takes_enter(seat, turn, is_taken, gap):
            return
    raise _not_submitted(seat, "it did not react to Enter")


def _has_human_entered(seat: Seat, turn: Turn) -> bool:
    return seat.session.state.has_human_line_ahead and seat.session.state.entries > turn.entries


async def _check_went_with_it(seat: Seat, turn: Turn) -> None:
    """Raises unless a person's Enter has submitted the message. They may have erased it first."""
    tail = squeeze(turn.message)[-_TAIL:]

    def is_taken() -> bool:
        above = squeeze("".join(seat.conversation_rows()[turn.top :]))
        is_echoed = above.count(tail) > squeeze("".join(turn.before)).count(tail)
        return seat.inbox.heard(turn.message)[0] or (is_echoed and not seat.shows_draft(turn))

    if not await seat.until(lambda: not seat.console.ending and is_taken(), deadline_in(_RECOVERY_S)):
        raise NotSubmitted("a human pressed Enter first, and nothing shows that the message went with it")
    turn.shared = True


async def _takes_enter(seat: Seat, turn: Turn, is_taken: Callable[[], bool], patience: float) -> bool:
    if await seat.until(is_taken, deadline_in(patience)):
        return True
    # A member that is not reading may be at work on the message, and would get the next Enter later.
    if not await seat.until(lambda: is_taken() or not _is_deaf(seat), deadline_in(_DEAF_S)):
        return True  # it has our Enter, or will when it reads again
    await seat.until(
        lambda: is_taken() or (seat.shows_draft(turn) and seat.still_for > _GONE_S), deadline_in(_REACTION_S)
    )
    return is_taken()


def _watch_taken(seat: Seat, turn: Turn, has_draft: Callable[[], bool]) -> Callable[[], bool]:
    last_seen = time.monotonic()

    def is_taken() -> bool:
        nonlocal last_seen
        if seat.reports.last_worked >= turn.offset or seat.inbox.heard(turn.message)[0]:
            return True
        if has_draft():
            last_seen = time.monotonic()
            return False
        turn.worked |= seat.works_on(turn)
        if seat.reports.state == "blocked":  # with no `working` first: a dialog came in between
            return turn.as_command
        return turn.worked or bool(seat.console.ending) or time.monotonic() - last_seen >= _GONE_S

    return is_taken


def _is_deaf(seat: Seat) -> bool:
    foreground = seat.console.transport.foreground()
    return foreground is not None and foreground.reading is False


async def _clear_draft(seat: Seat, caller: Caller, turn: Turn) -> None:
    """Erases the draft in the composer, but only if it is our own."""
    for _ in range(2 * turn.message.count("\n") + len(turn.message) // 40 + 2):
        if seat.look().state in ("blocked", "exited") or not seat.shows_draft(turn):
            return
        composer, shown = find_composer(seat.member, seat.snapshot), seat.snapshot.upto_cursor
        draft = composer.draft.split("\n")[-1] if composer else ""
        if squeeze(draft) not in squeeze(turn.message) and "[Pasted" not in draft:
            return
        seat.session.send_keys(caller, _CLEAR_LINE)
        if not await seat.until(lambda: seat.snapshot.upto_cursor != shown, deadline_in(_REACTION_S)):  # noqa: B023
            return


def _not_submitted(seat: Seat, reason: str) -> NotSubmitted:
    return NotSubmitted({"blocked": "a dialog opened", "exited": "it exited"}.get(seat.verdict.state, reason))
