"""The one engine for stepping a program: type into it, then wait until it wants more."""

import asyncio
import time
from collections.abc import Callable
from typing import Literal

import regex

from ttyhelm.api.interaction import Waiting
from ttyhelm.live.foreground import SURE_S, View, appearance, judge
from ttyhelm.live.operations import Run
from ttyhelm.live.scheduler import Permit
from ttyhelm.live.session import Session
from ttyhelm.live.transcript import Transcript
from ttyhelm.patterns import compile_pattern, search
from ttyhelm.policy.caller import Caller
from ttyhelm.shell import prompts

Outcome = Literal["prompt", "exited", "timeout"] | Waiting
Pattern = regex.Pattern[str]
Condition = Callable[[View], Outcome | None]

REDRAWN_S = 0.05
SETTLED_S = 0.2
NO_REACTION_S = 1.0


class Stepper:
    """The driver of one run's program. `text` has its output, and `prompt` is what it shows when done."""

    def __init__(self, session: Session, run: Run, text: Transcript, prompt: Pattern | None = None) -> None:
        self._session = session
        self._console = session.console
        self._run = run
        self.text = text
        self.prompt = prompt
        self.in_step = False  # the program was waiting for us when we last typed

    @classmethod
    def from_here(cls, session: Session, run: Run) -> "Stepper":
        """Makes a stepper for one step of a program that is already running."""
        line = session.view().line
        known = prompts.known_prompt(line)
        text = Transcript(session.console, run, session.console.offset, line)
        stepper = cls(session, run, text, compile_pattern(known) if known else None)
        stepper.in_step = stepper.shows_prompt()
        return stepper

    def shows_prompt(self) -> bool:
        return bool(self.prompt and search(self.prompt, self.text.pending))

    async def first_prompt(self, deadline: float) -> Outcome:
        """Waits for the program to start, and learns its prompt if that is not known."""

        def started(view: View) -> Outcome | None:
            line = self.text.pending
            if view.alt_screen:
                return "screen" if view.quiet_for >= SETTLED_S else None
            if not self.prompt and (known := prompts.known_prompt(line)):
                self.prompt = compile_pattern(known)
            if self.shows_prompt():
                return "prompt"
            if self._run.start is None or view.quiet_for < SETTLED_S:
                return None
            activity = judge(view).activity
            if activity in ("pager", "confirmation"):
                return "pager" if activity == "pager" else "question"
            if activity != "working" and line.strip() and not self.prompt:
                self.prompt = compile_pattern(prompts.learn_prompt(line))
            is_silent = view.reading is None and view.quiet_for > 5 * SURE_S
            return "prompt" if self.shows_prompt() or view.reading or is_silent else None

        outcome = await self.until(started, deadline)
        self.in_step = outcome != "timeout"
        return outcome

    async def step(
        self, caller: Caller, keys: bytes, permit: Permit, deadline: float, until: Pattern | None = None
    ) -> tuple[Outcome, str]:
        """Types the keys, and waits for `until`, else for the prompt or for whatever comes in its place.

        Gives the lines of the answer too. Those of a full-screen program are read off its screen.
        """
        view, screen = self._session.view(), self._console.screen
        enters = keys.endswith(b"\r")
        is_drawn = view.alt_screen and enters and bool(until or self._is_prompt(view.line))
        before, entered = screen.lines(), (view.line + keys[:-1].decode(errors="replace")).rstrip()
        self._session.press(caller, keys, permit)
        if is_drawn:
            outcome = await self.until(
                lambda view: self._answered_on_screen(view, before, entered, until), deadline
            )
            self.text.take()
            self.text.truncated = entered not in (rows := self._rows_from(entered))
            return outcome, "".join(row + "\n" for row in rows)
        outcome = await self.until(lambda view: self._answered(view, enters, until), deadline)
        self.in_step = (
            outcome in ("prompt", "pager") or prompts.prompt_kind(self.text.pending) == "confirmation"
        )
        return outcome, self.text.take_lines()

    async def until(self, condition: Condition, deadline: float) -> Outcome:
        """Reads the output until the condition gives an outcome, the program ends or the time is up."""
        while True:
            more = self.text.advance()
            if not more and self._run.finished:
                return "exited"
            if not more and (outcome := condition(self._session.view())):
                return outcome
            if time.monotonic() >= deadline:
                return "timeout"
            look_again = time.monotonic() + min(SURE_S, max(REDRAWN_S, self._console.quiet_for / 4))
            await (asyncio.sleep(0) if more else self._console.changed.wait(min(deadline, look_again)))

    def _answered(self, view: View, enters: bool, until: Pattern | None) -> Outcome | None:
        _, echoed, answer = self.text.lines.partition("\n")
        is_sure = view.quiet_for >= SURE_S
        if enters and not (echoed or is_sure or view.alt_screen):
            return None
        # Behind a command that timed out, the first prompt to come is that command's.
        if (self.in_step or is_sure) and self._console.has_responded() and (enters or echoed):
            found = search(until, answer + self.text.pending) if until else self.shows_prompt()
            if found:
                return "prompt"
        shown = appearance(view)
        if view.alt_screen:
            is_drawn = view.quiet_for >= SETTLED_S and (self._console.has_responded() or is_sure)
            return None if not is_drawn else "pager" if shown == "pager" else "screen"
        if (
            shown in ("pager", "confirmation")
            and self._console.has_responded()
            and view.quiet_for >= REDRAWN_S
        ):
            return "pager" if shown == "pager" else "question"
        return (
            None if until else self._wants_something_else(view, expects_prompt=enters and bool(self.prompt))
        )

    def _wants_something_else(self, view: View, *, expects_prompt: bool) -> Outcome | None:
        if expects_prompt and view.quiet_for < SURE_S:
            return None
        match judge(view).activity:
            case "working":
                return None
            case "repl" | "shell":  # gdb's own Python, say. Where no prompt is known, a likeness has to do.
                return "prompt" if not self.prompt or prompts.known_prompt(view.line) else "question"
            case "reading" if expects_prompt and not (view.program and not view.program.line_editing):
                return None  # node, for one, reads keys while it works
        return "question"

    def _answered_on_screen(
        self, view: View, before: list[str], entered: str, until: Pattern | None
    ) -> Outcome | None:
        """The step's outcome by the screen alone, for a shell or debugger inside a full-screen program."""
        rows = self._rows_from(entered)
        if self._console.screen.lines() == before or view.quiet_for < (
            REDRAWN_S if entered in rows else SURE_S
        ):
            return None
        if until:
            return "prompt" if search(until, "\n".join([*rows[entered in rows :], view.line])) else None
        if self._is_prompt(view.line):
            return "prompt"
        kind = prompts.prompt_kind(view.line)
        return "pager" if kind == "pager" else "question" if kind else None

    def _is_prompt(self, line: str) -> bool:
        return bool(self.prompt and search(self.prompt, line)) or prompts.is_prompt(line)

    def _rows_from(self, entered: str) -> list[str]:
        screen = self._console.screen
        above = screen.lines()[: screen.cursor[1]]
        return above[max((index for index, row in enumerate(above) if row == entered), default=0) :]


async def settle(session: Session, quiet_s: float, deadline: float) -> bool:
    """Waits until the screen has reacted to the last input, or plainly will not, and is still."""
    console = session.console
    await console.changed.until(console.has_responded, min(deadline, console.last_input + NO_REACTION_S))
    while console.quiet_for < quiet_s and not console.ending:
        if time.monotonic() >= deadline:
            return False
        await console.changed.wait(min(deadline, time.monotonic() + quiet_s - console.quiet_for))
    return True
