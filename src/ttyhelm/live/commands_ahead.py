"""Logs the commands that a person entered ahead of the prompt of dash or ash, once they have ended."""

import time
from collections.abc import Iterable

from ttyhelm.api.errors import StatusUnknown
from ttyhelm.journal import events
from ttyhelm.live.console import Console
from ttyhelm.live.state import Phase
from ttyhelm.shell.echo import UNKNOWN_COMMAND
from ttyhelm.shell.input_line import InputLine
from ttyhelm.shell.lines_ahead import LinesAhead, Ran


class CommandsAhead:
    """Feeds `LinesAhead` from a terminal.

    A line's text is recorded only if the shell drew it after its prompt. ash does that, and dash does not.
    """

    def __init__(self, console: Console) -> None:
        self._console = console
        self._state = console.state
        self._lines = LinesAhead()
        self._prompt_offset = console.offset
        self._entered_at = 0.0
        self._entries = 0  # the state's count of entered lines, when we last looked
        self._last_prompt: list[str] | None = []  # its marker's fields, which ash repeats in a redraw

    @property
    def are_over(self) -> bool:
        return self._entries == self._state.entries and self._lines.are_over

    def forget(self) -> None:
        """Call it as a line of ours is typed. The next prompt is for that line."""
        self._lines, self._last_prompt, self._entries = LinesAhead(), None, self._state.entries

    def entered(self, lines: Iterable[InputLine], *, ends_line: bool) -> None:
        """Takes a person's keys, before the state does."""
        if not self._state.announces_lines:
            self._notice_others()
            self._lines.entered(lines)
            self._entries += ends_line
            self._entered_at = time.monotonic() if ends_line else self._entered_at

    def taken(self, command: str) -> None:
        self._lines.taken(command)

    def prompted(self, fields: list[str]) -> None:
        """Takes a prompt's marker, before the state does."""
        state, (shell, status, *_) = self._state, fields
        is_new, self._last_prompt = self._last_prompt not in (None, fields), fields
        ends_no_run = state.phase in (Phase.AT_PROMPT, Phase.OTHER_PROGRAM) and not state.announces_lines
        if is_new and ends_no_run and state.context and state.context.shell == shell:
            self._notice_others()
            if ran := self._lines.prompted(int(status)):
                self._record(shell, ran)
        self._prompt_offset = self._console.offset

    def _notice_others(self) -> None:
        if self._entries != self._state.entries:
            self._entries = self._state.entries
            self._lines.lose_track()

    def _record(self, shell: str, ran: Ran) -> None:
        console = self._console
        row = console.shown(self._prompt_offset, console.offset).partition("\n")[0].rstrip()
        command = events.storable(ran.text) if ran.text and row.endswith(f" {ran.text}") else UNKNOWN_COMMAND
        unknown = StatusUnknown("it was typed ahead with other lines, so its status is unknown", "")
        error = unknown.with_steps() if ran.status is None else None
        serial = console.runs.next_serial
        took_s = time.monotonic() - max(console.last_prompt, self._entered_at)
        typed = events.RunTyped(serial, shell, command, "human", "keyboard", kind="by_hand", beside=True)
        typed.at -= took_s
        console.record(typed)
        console.record(events.RunEnded(serial, ran.status, error=error, duration_s=took_s, beside=True))
