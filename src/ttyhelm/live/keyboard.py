"""Who may type. A person takes the keyboard by typing, and only a person ends that hold.

One rule covers a half-typed line: the keys that a person typed since their last Enter stand until they enter
or clear them, or until the screen shows that a program has used them up. While they stand, agents type
nothing, hand-back or no hand-back.
"""

import asyncio
import time
from typing import Literal

from ttyhelm.api.errors import HeldByHuman
from ttyhelm.api.results import CallerKind
from ttyhelm.journal import events
from ttyhelm.live.commands_ahead import CommandsAhead
from ttyhelm.live.console import Console
from ttyhelm.live.foreground import View
from ttyhelm.live.readiness import TYPEAHEAD_S
from ttyhelm.live.state import line_end_of
from ttyhelm.shell.echo import command_in, count_prompts, is_echoed_below
from ttyhelm.shell.input_line import CTRL_C, CTRL_D, CTRL_U, InputLine
from ttyhelm.shell.prompts import QUESTIONS, is_prompt, prompt_kind

IDLE_S = 5.0
ATTACHED = "attach-"  # starts the name of each `wt attach`

Hold = Literal["pinned", "draft", "typing"]
# Whether the shell is at work on a line that was typed before a person's. dash and ash give no sign of that.
Behind = Literal["no", "if echoed below", "likely"]

_REASONS: dict[Hold, tuple[str, str]] = {
    "pinned": ("a human has taken this session's keyboard", "wait until they hand it back"),
    "draft": ("a human has half typed a line in this session", "wait until they enter or clear it"),
    "typing": ("a human is typing in this session", "try again shortly"),
}
_DRAWN_S = 0.2  # of quiet, before the screen is believed to show the input line
_NOTED_S = 1.0  # finer timing in the journal would say too much about a password
_TAIL_CHARACTERS = 4


class Keyboard:
    """A person's hold on a terminal. Their keys are kept in memory only, and the journal gets the effect."""

    def __init__(self, console: Console) -> None:
        self._console = console
        self._ledger = console.ledger
        self._state = console.state
        self._typists: set[str] = set()  # the pages and attached terminals that have just typed
        self._cut_off = {by for by in self._ledger.pins if by.startswith(ATTACHED)}  # with the last daemon
        self._idle_timer: asyncio.TimerHandle | None = None
        self._review_timer: asyncio.TimerHandle | None = None
        self._noted_at = 0.0
        self._draft = self._state.line._replace(exact=False)  # the person's half line, if they have one
        self._entered: list[str | None] = []  # at this prompt
        self._prompt = ""  # what stood left of the cursor when they began
        self._prompt_offset = -1
        self._behind: Behind = "no"
        self._began_unasked = True  # their last line, on an empty row; an earlier daemon's may have been
        self._drawn_at: float | None = None  # the `last_prompt` at which the half line was echoed, if any
        self._in_full_screen = False
        self._saw_keys = False  # the last ones that an earlier daemon saw may have gone with it
        self.ahead = CommandsAhead(console)

    @property
    def hold(self) -> Hold | None:
        """Why a person has the keyboard, if one does."""
        if self._ledger.pins:
            return "pinned"
        if self._typists:
            return "typing"
        return "draft" if self.has_half_line else None

    @property
    def holder(self) -> CallerKind:
        return "human" if self.hold else "agent"

    @property
    def has_half_line(self) -> bool:
        """Whether a person's keys stand on the input line, or the shell waits for the rest of a command."""
        state = self._state
        if state.line.owner == "human":
            return True
        return state.untaken and prompt_kind(View(self._console).line) == "repl"

    def admit(self, kind: CallerKind) -> None:
        """Refuses an agent while a person holds the keyboard."""
        if kind == "agent" and (hold := self.hold):
            cause, step = _REASONS[hold]
            raise HeldByHuman(cause, f"reading still works; {step}")

    def take(self, by: str, *, answers_asks: bool) -> None:
        """Gives the keyboard to someone who is typing, until they pause."""
        is_news = not self._typists
        self._typists.add(by)
        if self._idle_timer:
            self._idle_timer.cancel()
        self._idle_timer = asyncio.get_running_loop().call_later(IDLE_S, self._went_idle)
        # A terminal that was cut off can no longer detach, so the next one that types takes its place.
        inherited = self._cut_off & self._ledger.pins if by.startswith(ATTACHED) else ()
        if answers_asks and (inherited or self._ledger.open_asks()) and by not in self._ledger.pins:
            self.pin(by)  # they may pause for as long as they like
            for earlier in inherited:
                self.leave(earlier)
        elif is_news:  # waking every viewer for each key would delay its echo
            self._console.changed.notify()

    def pin(self, by: str) -> None:
        self._console.record(events.Pinned(by))
        self._console.changed.notify()

    def hand_back(self, note: str = "", ask_id: str | None = None) -> None:
        """Ends every hold but a half line's, and answers one ask or all that are open."""
        self._typists.clear()
        self._console.record(events.HandedBack(note, ask=ask_id))
        self._console.changed.notify()

    def stopped_typing(self, by: str) -> None:
        """Spares agents the wait for a pause, as this person has turned to something else."""
        self._typists.discard(by)
        self._console.changed.notify()

    def withdraw(self, ask_id: str) -> None:
        """Takes an ask away. A person who has taken it up keeps the keyboard."""
        if ask_id in self._ledger.asks and not self._console.ending:
            self._console.record(events.AskWithdrawn(ask_id))
            self._console.changed.notify()

    def leave(self, by: str) -> None:
        """Ends the hold of one attached terminal, and nobody else's."""
        self._typists.discard(by)
        if by in self._ledger.pins:
            self._console.record(events.HandedBack("", by))
        self._console.changed.notify()

    def saw_keys(self, keys: str, view: View, *, at_shell: bool) -> None:
        """Follows a person's keys on the input line. `view` is from before they were typed."""
        state, had_line = self._state, self._state.line.owner == "human"
        if not had_line:
            self._draft = state.line._replace(owner="human", at_shell=at_shell)
            self._begin_line(view)
        if at_shell and line_end_of(keys) == "enter":  # the shell gets the line, wherever it was begun
            self._draft = self._draft._replace(at_shell=True)
        self._draft, entered = self._draft.after(keys)
        self._drawn_at = None if entered else self._drawn_at
        self._entered += [line.text if line.exact else None for line in entered if line.at_shell]
        is_refused_exit = keys == CTRL_D and prompt_kind(view.line) == "shell"  # or else the shell is gone
        blank = [InputLine(at_shell=at_shell)] * (CTRL_C in keys or is_refused_exit)  # each brings a prompt
        self.ahead.entered(entered + blank, ends_line=line_end_of(keys) != "none")
        if keys == "\x1b":  # as vim leaves its insert mode
            self._draft = self._draft._replace(text="")
        self._in_full_screen, self._saw_keys = view.alt_screen, True
        half_line = not self._draft.is_empty
        erased = half_line and keys.endswith(CTRL_U)
        noted = events.HumanTyped(line_end_of(keys), half_line, self._draft.at_shell, erased)
        run, now = self._console.runs.current, time.monotonic()
        is_news = noted.line_end != "none" or noted.half_line != had_line or (run and not run.human_typed)
        if (
            is_news
            or erased != state.line_erased
            or not state.typed_since_run
            or now - self._noted_at > _NOTED_S
        ):
            self._noted_at = now
            self._console.record(noted)
        self.saw_output()

    def saw_output(self) -> None:
        """Looks again, in a moment, at whether a half line still stands."""
        if self._state.line.owner == "human" and not self._review_timer:
            self._review_timer = asyncio.get_running_loop().call_later(_DRAWN_S, self._review)

    def take_command(self) -> str:
        """The command that a person has just entered at the prompt, as far as the terminal echoed it."""
        console, since, began = self._console, self._state.prompt_offset, self._state.early_line_offset
        if self._behind == "likely":  # the next status that we hear of is the earlier line's
            return ""
        ahead = ""
        if began is not None and began < since and not self._state.announces_lines:
            # The bar marks the cursor. What was erased leaves blanks to the right of it.
            ahead = console.shown(began, since, then=b"|").rpartition("|")[0]
        is_at_this_prompt = self._prompt_offset == since
        entered, self._entered = self._entered * is_at_this_prompt, []
        shown = console.shown(since, console.offset)
        if self._behind != "no" and entered and is_echoed_below(shown, entered[0] or ""):
            self._entered = entered
            return ""  # the next status is that of the line at the prompt
        if not (self._saw_keys or self._state.announces_lines) and "\n" in shown.strip():
            return ""  # an earlier daemon saw the keys, and which row is their echo is not known
        command = command_in(shown, self._prompt, entered, ahead)
        # dash's only sign of taking a line is a newline, and that may be something else's, such as Ctrl-C's.
        if not self._state.announces_lines and entered and (entered[0] or "").strip() not in command:
            self._entered = entered
            return ""
        if command:
            self.ahead.taken(command)
        return events.storable(command)

    def _begin_line(self, view: View) -> None:
        state = self._state
        self._behind, self._began_unasked = self._is_behind(view), not (view.line or view.alt_screen)
        if self._prompt_offset != state.prompt_offset:
            self._prompt_offset, self._entered = state.prompt_offset, []
        if not self._entered:
            is_bare = self._draft.is_empty and (self._draft.at_shell or is_prompt(view.line))
            self._prompt = view.line if is_bare and view.prompt_drawn and not state.awaits_answer else ""
        is_fresh = self._console.offset > state.input_offset and not state.awaits_answer
        self._drawn_at = self._console.last_prompt if view.line == self._prompt and is_fresh else None

    def _is_behind(self, view: View) -> Behind:
        state = self._state
        if state.announces_lines or self.ahead.are_over or not (state.typed_ahead or state.untaken_at_prompt):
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

    def _review(self) -> None:
        console, self._review_timer = self._console, None
        if console.ending or self._state.line.owner != "human":
            return
        view = View(console)
        if view.quiet_for < _DRAWN_S and not view.alt_screen:
            self.saw_output()
        elif (view.alt_screen or self._state.line_erased or console.has_responded()) and self._is_used_up(
            view
        ):
            console.record(events.LineCleared())
            console.changed.notify()

    def _is_used_up(self, view: View) -> bool:
        """Whether the screen shows the keys to be gone, as a pager's `q` and vim's `j` are."""
        words, line = self._draft.text.split(), view.line
        is_shown = any(len(word) > 1 and word in view.row for word in words)
        if self._in_full_screen and view.alt_screen:
            tail = words[-1][-_TAIL_CHARACTERS:] if words else ""
            return not (is_shown or (tail and (line.endswith(tail) or (tail[1:] and tail in view.row))))
        if view.row[len(line) :][:2].strip():  # the cursor stands within some text
            return False
        # Only a line editor draws again what was typed ahead. dash holds it unseen.
        would_show = self._in_full_screen or view.paste_mode or self._state.announces_lines
        if (
            self._prompt
            and line == self._prompt
            and (self._drawn_at == self._console.last_prompt or would_show)
        ):
            return True
        if self._state.line_erased and (self._saw_keys or is_prompt(line) or view.prompt_erased):
            return True
        if self._state.line.at_shell or is_shown:
            return False
        return prompt_kind(line) == "pager" or (is_prompt(line) and would_show)

    def _went_idle(self) -> None:
        self._idle_timer = None
        self._typists.clear()
        self._console.changed.notify()
