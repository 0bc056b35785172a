"""Waits for a member to come to rest, or for its turn to end."""

import asyncio
import math
import re
import time
from contextlib import suppress

from ttyhelm.crew.seat import Seat
from ttyhelm.crew.turns import Turn

DIALOG_S = 0.3  # a dialog is drawn in pieces, and may ignore keys at first
_UNDRAWN_S = 3.0  # Claude Code and Codex hold a dialog back while somebody may still be typing
SETTLED_S = 0.7
_UNKNOWN_S = 15.0  # start-ups and silent thinking pause for less


async def settle(seat: Seat, deadline: float, *, resuming: bool = False) -> None:
    """Waits until the screen has content, and the member waits for something.

    A member may show its composer before it has loaded a conversation, and then lose what it was sent.
    """
    patience = _UNKNOWN_S if seat.member.composer else seat.member.quiet

    def is_loading() -> bool:
        if not (resuming and seat.member.resumed) or seat.verdict.state != "idle":
            return False
        shown = "\n".join(seat.conversation_rows())
        return seat.still_for < _UNKNOWN_S and not re.search(seat.member.resumed, shown, re.MULTILINE)

    def is_settled() -> bool:
        pane = seat.pane()
        if pane.state == "unknown":
            return bool(pane.screen) and seat.still_for >= patience
        return (
            pane.state != "working" and seat.steady_for >= SETTLED_S and is_drawn(seat) and bool(pane.screen)
        )

    await seat.until(lambda: is_settled() and not is_loading(), deadline)


async def until_typed(seat: Seat, deadline: float) -> None:
    """Waits for a message that is being typed: its turn is not open until the member has taken it."""
    with suppress(TimeoutError):
        async with (
            asyncio.timeout(None if deadline == math.inf else deadline - time.monotonic()),
            seat.typing,
        ):
            pass


async def follow(seat: Seat, turn: Turn, deadline: float) -> None:
    """Waits until the turn is over, or cannot go on without the caller."""
    was_cancelled = turn.cancelled
    await seat.until(lambda: turn.finished or is_stuck(seat) or turn.cancelled != was_cancelled, deadline)


def is_stuck(seat: Seat) -> bool:
    """Whether the member stands at a dialog, or at something that may be one."""
    if seat.verdict.state == "blocked":
        return is_drawn(seat)
    return seat.verdict.state == "unknown" and seat.still_for >= _UNKNOWN_S


def is_drawn(seat: Seat) -> bool:
    """Whether the state has held for long enough that a dialog would be on the screen in full."""
    lacks_options = seat.verdict.state == "blocked" and not seat.verdict.dialog
    return seat.steady_for >= (_UNDRAWN_S if lacks_options else DIALOG_S)
