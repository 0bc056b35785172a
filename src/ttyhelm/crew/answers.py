"""Answers a dialog as the caller chose."""

from dataclasses import replace

from ttyhelm.api.advice import step
from ttyhelm.api.errors import BadRequest, NotSubmitted
from ttyhelm.crew.dialogs import Dialog
from ttyhelm.crew.seat import Seat
from ttyhelm.crew.waits import DIALOG_S, SETTLED_S, is_drawn
from ttyhelm.live.change_signal import deadline_in
from ttyhelm.policy.caller import Caller

_REACTION_S = 5.0
_ARROWS = {"menu": ("Up", "Down"), "buttons": ("Left", "Right")}


async def choose(seat: Seat, caller: Caller, option: str) -> None:
    async with seat.typing:
        await seat.until(lambda: is_drawn(seat), deadline_in(_REACTION_S))
        seat.console.check_live()
        if not (dialog := seat.verdict.dialog):
            hint = "see it with " + step("crew_peek", pane=seat.name) + "; an empty message presses Enter"
            raise BadRequest(f"{seat.name} is {seat.pane().state}, and shows no options", hint)
        wanted = dialog.find(option)
        if dialog.kind == "typed" and dialog.highlight != wanted:
            seat.session.press(caller, dialog.keys[wanted].encode())
            if not await _moved(seat, dialog):
                raise _not_chosen(seat, dialog, wanted)
            if not _is_same(seat.verdict.dialog, dialog):
                return  # it needed no Enter
        for _ in dialog.options:
            now = seat.verdict.dialog
            if not now or not _is_same(now, dialog) or now.highlight in (None, wanted) or now.kind == "typed":
                break
            seat.session.send_keys(caller, [_ARROWS[dialog.kind][wanted > (now.highlight or 0)]])
            if not await _moved(seat, now):
                break
        if seat.look().dialog != replace(dialog, highlight=wanted):
            raise _not_chosen(seat, dialog, wanted)
        await _press_enter(seat, caller)


async def press_enter(seat: Seat, caller: Caller) -> None:
    async with seat.typing:
        await _press_enter(seat, caller)


async def _press_enter(seat: Seat, caller: Caller) -> None:
    verdict, shown = seat.look(), seat.snapshot.lines
    seat.session.press(caller, b"\r")
    seat.answered = verdict.dialog or seat.answered

    def has_reacted() -> bool:
        is_redrawn = seat.snapshot.lines != shown and seat.still_for >= SETTLED_S
        return is_redrawn or (seat.verdict.state, seat.verdict.dialog) != (verdict.state, verdict.dialog)

    if not await seat.until(has_reacted, deadline_in(_REACTION_S)) and verdict.state == "blocked":
        raise NotSubmitted(
            f"{seat.name} did not react to Enter", "look with " + step("crew_peek", pane=seat.name)
        )


async def _moved(seat: Seat, dialog: Dialog) -> bool:
    def has_moved() -> bool:
        return seat.verdict.dialog != dialog and seat.steady_for >= DIALOG_S / 2

    return await seat.until(has_moved, deadline_in(_REACTION_S))


def _is_same(now: Dialog | None, dialog: Dialog) -> bool:
    return now is not None and replace(now, highlight=dialog.highlight) == dialog


def _not_chosen(seat: Seat, dialog: Dialog, wanted: int) -> NotSubmitted:
    return NotSubmitted(
        f"the highlight did not reach {dialog.options[wanted]!r}, so Enter was not pressed",
        "look with " + step("crew_peek", pane=seat.name),
    )
