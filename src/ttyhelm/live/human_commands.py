"""Tells which commands a person runs at the prompt, so that each is logged with its own status.

The text comes from the shell's echo, and never from the keys alone: those may have gone to a program. bash
and zsh announce each line that they take. dash and ash give no sign, so what was typed ahead of their prompt
is matched with prompts by `LinesAhead`, and logged once it has ended.
"""

import time
from typing import Literal

from ttyhelm.api.errors import StatusUnknown
from ttyhelm.journal import events
from ttyhelm.live.console import Console
from ttyhelm.live.foreground import View
from ttyhelm.live.readiness import TYPEAHEAD_S
from ttyhelm.live.state import Phase, line_end_of
from ttyhelm.shell.echo import UNKNOWN_COMMAND, command_in, count_prompts, is_echoed_below
from ttyhelm.shell.input_line import CTRL_C, CTRL_D, InputLine
from ttyhelm.shell.lines_ahead import LinesAhead, Ran
from ttyhelm.shell.prompts import QUESTIONS, is_prompt, prompt_kind

# Whether the shell is still at work on a line that was typed before the person's latest.
Behind = Literal["no", "if echoed below", "likely"]


class HumanCommands:
    """A follower of the lines that people enter in one terminal."""

    def __init__(self, console: Console) -> None:
        self._console = console
        self._state = console.state
        self.prompt = ""  # what stood left of the cursor when they began the command
        self.saw_any_keys = False  # the last ones that an earlier daemon saw may have gone with it
        self._entered: list[str | None] = []  # at the prompt that is at `_entered_offset`
        self._entered_offset = -1
        self._behind: Behind = "no"
        self._began_unasked = True  # their last line, on an empty row; an earlier daemon's may have been
        self._ahead = LinesAhead()
        self._entered_at = 0.0
        self._entries = 0  # the state's count of entered lines, when we last looked
        self._last_prompt: list[str] | None = []  # its marker's fields, which ash repeats in a redraw
        self._last_prompt_offset = console.offset

    def begin_line(self, line: InputLine, view: View) -> None:
        """Call it before a person's first key on a line."""
        state = self._state
        self._behind, self._began_unasked = self._is_behind(view), not (view.line or view.alt_screen)
        if self._entered_offset != state.prompt_offset:
            self._entered_offset, self._entered = state.prompt_offset, []
        if not self._entered:
            is_bare = line.is_empty and (line.at_shell or is_prompt(view.line))
            self.prompt = view.line if is_bare and view.prompt_drawn and not state.awaits_answer else ""

    def saw_keys(self, keys: str, entered: list[InputLine], view: View, *, at_shell: bool) -> None:
        """Takes a person's keys and the lines that they enter, before the state does."""
        self.saw_any_keys = True
        self._entered += [line.text if line.exact else None for line in entered if line.at_shell]
        if self._state.announces_lines:
            return
        is_refused_exit = keys == CTRL_D and prompt_kind(view.line) == "shell"  # or else the shell is gone
        blank = [InputLine(at_shell=at_shell)] * (CTRL_C in keys or is_refused_exit)  # each brings a prompt
        self._notice_others()
        self._ahead.entered(entered + blank)
        if line_end_of(keys) != "none":
            self._entries, self._entered_at = self._entries + 1, time.monotonic()

    def saw_prompt(self, fields: list[str]) -> None:
        """Takes a prompt's marker, before the state does, and logs a line typed ahead that it ends."""
        state, (shell, status, *_) = self._state, fields
        is_new, self._last_prompt = self._last_prompt not in (None, fields), fields
        ends_no_run = state.phase in (Phase.AT_PROMPT, Phase.OTHER_PROGRAM) and not state.announces_lines
        if is_new and ends_no_run and state.context and state.context.shell == shell:
            self._notice_others()
            if ran := self._ahead.prompted(int(status)):
                self._log_line_ahead(shell, ran)
        self._last_prompt_offset = self._console.offset

    def saw_own_line(self) -> None:
        """Call it as a line of ours is typed. The next prompt is for that line."""
        self._ahead, self._last_prompt, self._entries = LinesAhead(), None, self._state.entries

    def open_run(self) -> None:
        """Opens a run for the line that the shell has just taken from a person, if that is a command."""
        console, state = self._console, self._state
        if not state.context or state.phase is not Phase.OTHER_PROGRAM or state.entry_lost:
            return
        command = self._take_command()
        is_ours_come_late = command.startswith("__wt") or console.journal.header.token in command
        if command and not is_ours_come_late:
            serial, shell = console.runs.next_serial, state.context.shell
            console.record(events.RunTyped(serial, shell, command, "human", "keyboard", kind="by_hand"))
            console.record(events.RunBegan(serial, crlf=True, took_pastes=state.takes_pastes))

    def _take_command(self) -> str:
        """The command that was just entered, as far as the terminal echoed it."""
        console, since, began = self._console, self._state.prompt_offset, self._state.early_line_offset
        if self._behind == "likely":  # the next status that we hear of is the earlier line's
            return ""
        ahead = ""
        if began is not None and began < since and not self._state.announces_lines:
            # The bar marks the cursor. What was erased leaves blanks to the right of it.
            ahead = console.shown(began, since, then=b"|").rpartition("|")[0]
        entered, self._entered = self._entered * (self._entered_offset == since), []
        shown = console.shown(since, console.offset)
        if self._behind != "no" and entered and is_echoed_below(shown, entered[0] or ""):
            self._entered = entered
            return ""  # the next status is that of the line at the prompt
        if not (self.saw_any_keys or self._state.announces_lines) and "\n" in shown.strip():
            return ""  # an earlier daemon saw the keys, and which row is their echo is not known
        command = command_in(shown, self.prompt, entered, ahead)
        # dash's only sign of taking a line is a newline, and that may be something else's, such as Ctrl-C's.
        if not self._state.announces_lines and entered and (entered[0] or "").strip() not in command:
            self._entered = entered
            return ""
        if command:
            self._ahead.taken(command)
        return events.storable(command)

    def _is_behind(self, view: View) -> Behind:
        """Goes by the count of prompts where that is sure, and otherwise by the looks of the terminal."""
        state = self._state
        is_level = self._entries == state.entries and self._ahead.are_over
        if state.announces_lines or is_level or not (state.typed_ahead or state.untaken_at_prompt):
            return "no"
        # That line may print nothing, or start an inner shell, whose prompts have no marker.
        was_unasked = self._began_unasked and state.entered_by == "human"
        may_be_silent = was_unasked or (view.since_prompt < TYPEAHEAD_S and not view.reading)
        is_at_work = (view.program and not view.program.is_shell) or prompt_kind(view.line) in QUESTIONS
        if state.typed_ahead and (may_be_silent or is_at_work or self._has_shown_another_prompt()):
            return "likely"
        return "if echoed below"

    def _has_shown_another_prompt(self) -> bool:
        return count_prompts(self._console.shown(self._state.prompt_offset, self._console.offset)) > 1

    def _notice_others(self) -> None:
        if self._entries != self._state.entries:
            self._entries = self._state.entries
            self._ahead.lose_track()

    def _log_line_ahead(self, shell: str, ran: Ran) -> None:
        """Its text is recorded only if the shell drew it after its prompt, as ash does and dash does not."""
        console = self._console
        row = console.shown(self._last_prompt_offset, console.offset).partition("\n")[0].rstrip()
        command = events.storable(ran.text) if ran.text and row.endswith(f" {ran.text}") else UNKNOWN_COMMAND
        unknown = StatusUnknown("it was typed ahead with other lines, so its status is unknown", "")
        error = unknown.with_steps() if ran.status is None else None
        serial = console.runs.next_serial
        took_s = time.monotonic() - max(console.last_prompt, self._entered_at)
        typed = events.RunTyped(serial, shell, command, "human", "keyboard", kind="by_hand", beside=True)
        typed.at -= took_s
        console.record(typed)
        console.record(events.RunEnded(serial, ran.status, error=error, duration_s=took_s, beside=True))
