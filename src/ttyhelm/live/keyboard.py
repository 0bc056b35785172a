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
from ttyhelm.live.console import Console
from ttyhelm.live.foreground import View
from ttyhelm.live.human_commands import HumanCommands
from ttyhelm.live.state import line_end_of
from ttyhelm.shell.input_line import CTRL_U
from ttyhelm.shell.prompts import is_prompt, prompt_kind

IDLE_S = 5.0
ATTACHED = "attach-"  # starts the name of each `wt attach`

Hold = Literal["pinned", "draft", "typing"]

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
        self._drawn_at: float | None = None  # the `last_prompt` at which the half line was echoed, if any
        self._in_full_screen = False
        self.commands = HumanCommands(console)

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
            self._begin_line(view, at_shell=at_shell)
        if at_shell and line_end_of(keys) == "enter":  # the shell gets the line, wherever it was begun
            self._draft = self._draft._replace(at_shell=True)
        self._draft, entered = self._draft.after(keys)
        self._drawn_at = None if entered else self._drawn_at
        self.commands.saw_keys(keys, entered, view, at_shell=at_shell)
        if keys == "\x1b":  # as vim leaves its insert mode
            self._draft = self._draft._replace(text="")
        self._in_full_screen = view.alt_screen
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

    def _begin_line(self, view: View, *, at_shell: bool) -> None:
        console, state = self._console, self._state
        self._draft = state.line._replace(owner="human", at_shell=at_shell)
        self.commands.begin_line(self._draft, view)
        is_fresh = console.offset > state.input_offset and not state.awaits_answer
        self._drawn_at = console.last_prompt if view.line == self.commands.prompt and is_fresh else None

    def _review(self) -> None:
        console, self._review_timer = self._console, None
        if console.ending or self._state.line.owner != "human":
            return
        view = View(console)
        can_tell = view.alt_screen or self._state.line_erased or console.has_responded()
        if view.quiet_for < _DRAWN_S and not view.alt_screen:
            self.saw_output()
        elif can_tell and self._is_used_up(view):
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
        is_bare_prompt = bool(line) and line == self.commands.prompt
        if is_bare_prompt and (self._drawn_at == self._console.last_prompt or would_show):
            return True
        if self._state.line_erased and (self.commands.saw_any_keys or is_prompt(line) or view.prompt_erased):
            return True
        if self._state.line.at_shell or is_shown:
            return False
        return prompt_kind(line) == "pager" or (is_prompt(line) and would_show)

    def _went_idle(self) -> None:
        self._idle_timer = None
        self._typists.clear()
        self._console.changed.notify()
