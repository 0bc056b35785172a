"""Keeps `--adopt-shell` from falling back, unasked, on the shell behind the one that its caller means.

When ssh drops or fails, the prompt that comes back is another host's. A request that is sent again would be
judged and run there. So it is refused, unless its caller left that shell or has been told that it is gone.
"""

import time
from typing import NamedTuple

from ttyhelm.api.advice import step
from ttyhelm.api.errors import ShellChanged
from ttyhelm.live.console import Console
from ttyhelm.live.operations import Run
from ttyhelm.live.state import Phase
from ttyhelm.policy.caller import Caller
from ttyhelm.transports.relays import opens_relay

_SHOWN_CHARACTERS = 80


class Situation(NamedTuple):
    """What a caller is told of. Once it is another, they must be told again."""

    commands: int
    phase: Phase
    also_gone: tuple[str, ...]  # the ids of outer shells


class FallbackGuard:
    """What each caller has been told of one terminal's shell. A new daemon tells them once more."""

    def __init__(self, console: Console) -> None:
        self._console = console
        self._state = console.state
        self._told: dict[str, tuple[Situation, float]] = {}  # by reader, with the time

    def told(self, caller: Caller) -> None:
        """Call it when a caller is given `shell_changed`."""
        self._told[caller.reader] = self._situation, time.monotonic()

    def before_greeting(self, caller: Caller, asked_at: float) -> None:
        """Raises if an adopted shell has gone, and the caller has neither left it nor opened another."""
        console, state = self._console, self._state
        if state.phase is not Phase.DISCONNECTED or state.in_own_shell or not state.context:
            return
        if self._relay_line():
            is_meant = console.last_prompt < console.last_input  # or else a shell that we know is back
        else:
            has_left = state.left_by == caller.kind and console.last_run_end < asked_at
            is_meant = has_left and not self._situation.also_gone
        if not (is_meant or self._knew(caller, asked_at)):
            raise _refusal(f"the shell on {state.context.user}@{state.context.host} is gone")

    def at_known_prompt(self, caller: Caller, asked_at: float) -> None:
        """Raises if the line that was to open the shell to adopt has ended."""
        run, line = self._console.runs.last, self._relay_line()
        if run and run.belongs_to(caller.reader) and self._was_to_open_a_shell(run):
            line = run.command
        if line and not self._knew(caller, asked_at):
            shown = " ".join(line.split())[:_SHOWN_CHARACTERS]
            raise _refusal(f"`{shown}` has ended, and left no shell to adopt")

    def _was_to_open_a_shell(self, run: Run) -> bool:
        """Whether it ended in this shell while its caller thought it running, or is an ssh that failed."""
        if run.exit_code is None or run.context.shell != (self._state.context and self._state.context.shell):
            return False
        return run.is_uncollected or (run.exit_code != 0 and opens_relay(run.command))

    def _relay_line(self) -> str | None:
        return next(filter(opens_relay, self._state.sent_lines), None)

    def _knew(self, caller: Caller, asked_at: float) -> bool:
        situation, told_at = self._told.get(caller.reader, (None, 0.0))
        return situation == self._situation and told_at < asked_at

    @property
    def _situation(self) -> Situation:
        return Situation(self._state.commands, self._state.phase, self._state.outer_shells[:-1])


def _refusal(cause: str) -> ShellChanged:
    look = "look with " + step("snapshot")
    hint = look + ", and send it again only if it is meant for the shell that is there"
    return ShellChanged(f"{cause}, so the command did not run", hint)
