"""Keeps `--adopt-shell` from falling back, unasked, on the shell behind the one that its caller means.

When ssh drops or fails, the prompt that comes back is another host's. A request that is sent again would be
judged and run there. So it is refused, unless its caller left that shell or has been told that it is gone.
"""

import time

from ttyhelm.api.advice import step
from ttyhelm.api.errors import ShellChanged
from ttyhelm.live.console import Console
from ttyhelm.live.state import Phase
from ttyhelm.policy.caller import Caller
from ttyhelm.transports.foreground import RELAY_NAME

_SHOWN_CHARACTERS = 80


class FallbackGuard:
    """What each caller has been told of one terminal's shell. A new daemon tells them once more."""

    def __init__(self, console: Console) -> None:
        self._console = console
        self._state = console.state
        self._told: dict[str, tuple[object, float]] = {}  # by reader: in which situation, and when

    def told(self, caller: Caller) -> None:
        """Call it when a caller is given `shell_changed`."""
        self._told[caller.reader] = self._situation, time.monotonic()

    def check_not_lost(self, caller: Caller, asked_at: float) -> None:
        """Raises, before a greeting, if an adopted shell has gone without the caller's knowledge."""
        state = self._state
        if state.phase is not Phase.DISCONNECTED or state.in_own_shell or not state.context:
            return
        has_left = state.left_by == caller.kind and self._console.last_run_end < asked_at
        if not (has_left or self._knew(caller, asked_at)):
            raise _refusal(f"the shell on {state.context.user}@{state.context.host} is gone")

    def check_not_missed(self, caller: Caller, asked_at: float) -> None:
        """Raises, at a known shell's prompt, if the line that was to open the shell to adopt has ended."""
        run, line = self._console.runs.last_of(caller.reader), self._state.opening_line
        if run and run is self._console.runs.last and run.is_uncollected and not self._state.lines_since_run:
            line = run.command
        if line and RELAY_NAME.search(line) and not self._knew(caller, asked_at):
            shown = " ".join(line.split())[:_SHOWN_CHARACTERS]
            raise _refusal(f"`{shown}` has ended, and left no shell to adopt")

    def _knew(self, caller: Caller, asked_at: float) -> bool:
        situation, told_at = self._told.get(caller.reader, (None, 0.0))
        return situation == self._situation and told_at < asked_at

    @property
    def _situation(self) -> object:
        return self._state.commands, self._state.phase


def _refusal(cause: str) -> ShellChanged:
    look = "look with " + step("snapshot")
    hint = look + ", and send it again only if it is meant for the shell that is there"
    return ShellChanged(f"{cause}, so the command did not run", hint)
