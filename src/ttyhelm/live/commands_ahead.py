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
    """Feeds `LinesAhead` from a terminal. As for any command by hand, only echoed text is recorded."""

    def __init__(self, console: Console) -> None:
        self._console = console
        self._state = console.state
        self._lines = LinesAhead()
        self._echo_offset = 0  # the lines' echo is after it
        self._entries = 0  # the state's count of entered lines, when we last looked
        self._last_prompt: list[str] | None = None  # its marker's fields, which ash repeats in a redraw

    def forget(self) -> None:
        """Call it as a line of ours is typed. The next prompt is for that line."""
        self._lines, self._last_prompt = LinesAhead(), None
        self._echo_offset, self._entries = self._console.offset, self._state.entries

    def entered(self, lines: Iterable[InputLine], *, ends_line: bool) -> None:
        """Takes a person's keys, before the state does."""
        if not self._state.announces_lines:
            self._notice_others()
            self._lines.entered(lines)
            self._entries += ends_line

    def taken(self, command: str) -> None:
        self._lines.taken(command)
        self._echo_offset = self._state.prompt_offset

    def prompted(self, fields: list[str]) -> None:
        """Takes a prompt's marker, before the state does."""
        state, (shell, status, *_) = self._state, fields
        is_new, self._last_prompt = self._last_prompt not in (None, fields), fields
        ends_no_run = state.phase in (Phase.AT_PROMPT, Phase.OTHER_PROGRAM) and not state.announces_lines
        if is_new and ends_no_run and state.context and state.context.shell == shell:
            self._notice_others()
            if ran := self._lines.prompted(int(status)):
                self._record(shell, ran)

    def _notice_others(self) -> None:
        if self._entries != self._state.entries:
            self._entries = self._state.entries
            self._lines.lose_track()

    def _record(self, shell: str, ran: Ran) -> None:
        console, text = self._console, ran.text or ""
        echo = "".join(console.shown(self._echo_offset, console.offset).split())
        command = events.storable(text) if text and "".join(text.split()) in echo else UNKNOWN_COMMAND
        unknown = StatusUnknown("it was typed ahead with other lines, so its status is unknown", "")
        error = unknown.with_steps() if ran.status is None else None
        serial, took_s = console.runs.next_serial, time.monotonic() - console.last_prompt
        typed = events.RunTyped(serial, shell, command, "human", "keyboard", kind="by_hand", beside=True)
        typed.at -= took_s
        console.record(typed)
        console.record(events.RunEnded(serial, ran.status, error=error, duration_s=took_s, beside=True))
