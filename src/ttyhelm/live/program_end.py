"""Tells whether a program that we set out to end has ended, once its shell can no longer say.

Losing the terminal shows nothing. Our keys may never have arrived, a program may ignore the hang-up, and
the hang-up wakes one that was only stopped.
"""

import re

from ttyhelm.api.errors import Error, SessionEnded, ShellChanged
from ttyhelm.journal.journal import Ending
from ttyhelm.live.console import Console
from ttyhelm.live.operations import Run
from ttyhelm.live.state import Phase

STOPPED_STATUSES = range(128 + 17, 128 + 21)  # by SIGSTOP or SIGTSTP, on macOS and on Linux
MAY_RUN_ON = "so the program may still be running"
LOOK_FOR_IT = "look for it with `ps` on that host"
_STOPPED_REPORT = re.compile(rb"\[\d+\] *\+ +Stopped|zsh: suspended")
_TAIL_BYTES = 4096


class ProgramEnd:
    """The evidence on a run's program, or with no run the foreground's. Make it before the first key."""

    def __init__(self, console: Console, run: Run | None, *, is_remote: bool) -> None:
        self.run = run
        self._console = console
        self._is_remote = is_remote
        self._since = (run and run.cancelled_from) or console.offset
        self._had_shell = bool(run) or console.state.phase is not Phase.DISCONNECTED
        self._is_here = not (is_remote or console.journal.header.durable)
        leader = console.transport.leader if self._is_here and not console.ending else None
        self._is_leader = bool(leader) and console.transport.foreground_group() == leader

    def said(self) -> bytes:
        """The last of what the terminal has printed since the first key."""
        return self._console.tail(_TAIL_BYTES, self._since)

    def has_stopped(self) -> bool:
        """Whether the program was stopped, by its status or, as that may be hidden, the shell's report."""
        is_status = bool(self.run and self.run.exit_code in STOPPED_STATUSES)
        return is_status or bool(_STOPPED_REPORT.search(self.said()))

    def doubt(self) -> Error | None:
        """The error to give if the shell has gone, and nothing shows that the program has too."""
        console, run = self._console, self.run
        has_left = self._is_remote and self._had_shell and console.state.phase is Phase.DISCONNECTED
        if not (console.ending or has_left):
            return None
        if run and run.exit_code is not None and not self.has_stopped():
            return None
        if not (ending := console.ending):
            return ShellChanged(console.state.shell_changed(MAY_RUN_ON).message, LOOK_FOR_IT)
        if self._ended_with(ending):
            return None
        name = console.journal.header.name
        return SessionEnded(f"session {name!r} has ended, {MAY_RUN_ON}: {ending.reason}", LOOK_FOR_IT)

    def check(self) -> None:
        if doubt := self.doubt():
            raise doubt

    def _ended_with(self, ending: Ending) -> bool:
        if not (ending.orderly or ending.dropped):  # we stopped it, and here that ends all its processes
            return self._is_here
        state = self._console.state
        # The ssh that leads to an adopted shell also exits in order when its connection is lost.
        is_own = state.in_own_shell or not state.context or self._is_here
        return (self._is_leader or (ending.orderly and is_own)) and not self.has_stopped()
