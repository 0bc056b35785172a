"""Cleans up after a shell that has gone in the middle of a run's input, and left the rest to another."""

import asyncio
import time
from collections.abc import Callable

from ttyhelm.journal import events
from ttyhelm.live.console import Console
from ttyhelm.shell.input_line import CTRL_C

_QUIET_S = 0.25
_UNANSWERED_S = 3.0
_GIVE_UP_S = 30.0
_PROMPT_BYTES = 2048  # more than that is still echo


class Spill:
    """Takes back what it can, presses Ctrl-C until that brings only a prompt, and then calls `on_over`.

    All output until then may echo a payload, and is only counted. So the keys of others wait: they would be
    thrown away with ours, or their output would go unrecorded.
    """

    def __init__(self, console: Console, on_over: Callable[[], None]) -> None:
        self._console = console
        self._on_over = on_over
        self._give_up_at = time.monotonic() + _GIVE_UP_S
        self._own_input_at, self._others_have_typed = console.last_input, False
        console.hold_keys()
        self._clear(from_quiet=False)

    def hear(self, output: bytes) -> None:
        self._heard += len(output)

    def cancel(self) -> None:
        self._timer.cancel()
        self._console.release_keys()

    def _clear(self, *, from_quiet: bool) -> None:
        self._console.transport.discard_input()
        self._others_have_typed |= self._console.last_input != self._own_input_at
        self._heard, self._is_from_quiet = 0, from_quiet  # a busy shell may miss a Ctrl-C
        self._is_answer_due = self._press_ctrl_c()
        self._own_input_at = self._console.last_input
        self._look_later()

    def _look_later(self) -> None:
        self._timer = asyncio.get_running_loop().call_later(_QUIET_S / 4, self._look)

    def _look(self) -> None:
        console = self._console
        patience = _UNANSWERED_S if self._is_answer_due and not self._heard else _QUIET_S
        is_in_time = time.monotonic() < self._give_up_at
        if is_in_time and console.quiet_for < patience:
            self._look_later()
        elif is_in_time and (self._heard > _PROMPT_BYTES or not self._is_from_quiet):
            self._clear(from_quiet=True)
        else:
            console.record(events.CalledOff())
            # This brings a prompt that may be shown. A shell could lose a key that came right behind it.
            if not self._others_have_typed and console.last_input == self._own_input_at:
                self._press_ctrl_c()
            self._on_over()
            console.changed.notify()

    def _press_ctrl_c(self) -> bool:
        """Spares a program that is known to be no shell, such as the next one in `ssh HOST; make`."""
        job = self._console.transport.foreground()
        if is_for_shell := not job or job.is_shell or job.is_relay:
            self._console.write(CTRL_C.encode(), first=True)
        return is_for_shell
