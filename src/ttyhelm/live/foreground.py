"""The one judge of what holds the terminal: whether it works or waits, and for what."""

import time
from functools import cached_property
from typing import Literal, NamedTuple

from ttyhelm.live.console import Console
from ttyhelm.plain import plain
from ttyhelm.shell.echo import count_prompts
from ttyhelm.shell.prompts import QUESTIONS, PromptKind, prompt_kind
from ttyhelm.transports.base import Foreground

Activity = Literal[PromptKind, "screen", "reading", "working"]

SETTLED_S = 0.1  # of quiet, before the kernel's word counts
SURE_S = 0.6  # of quiet, before a likeness on the screen counts
_ROW_BYTES = 16 * 1024


class View:
    """One look at a terminal. What is costly, the kernel's word above all, is fetched only if it is used."""

    def __init__(self, console: Console) -> None:
        self._console = console
        now = time.monotonic()
        self.quiet_for = console.quiet_for
        self.since_input = now - console.last_input
        self.since_run = now - console.last_run_end
        self.since_prompt = now - console.last_prompt
        self.prompt_drawn = console.prompt_drawn
        self.connecting = console.transport.connecting

    @cached_property
    def line(self) -> str:
        """The text left of the cursor."""
        return self._console.screen.before_cursor()

    @cached_property
    def prompt_erased(self) -> bool:
        """Whether a prompt was rubbed out. A terminal that erases what was typed ahead does not see it."""
        row, erasure, _ = self._console.tail(_ROW_BYTES).rpartition(b"\n")[2].partition(b"\b \b")
        return bool(erasure) and count_prompts(plain(row)) > count_prompts(self.line)

    @cached_property
    def row(self) -> str:
        """All of the cursor's row."""
        return self._console.screen.lines()[self._console.screen.cursor[1]]

    @cached_property
    def last_lines(self) -> list[str]:
        """The rows that have text, down to the cursor's."""
        return [row for row in self._console.screen.lines()[: self._console.screen.cursor[1] + 1] if row]

    @cached_property
    def alt_screen(self) -> bool:
        return self._console.screen.alt_screen

    @cached_property
    def on_last_row(self) -> bool:
        return self._console.screen.cursor[1] == self._console.screen.size[1] - 1

    @cached_property
    def paste_mode(self) -> bool:
        """Whether bracketed paste is on. A line editor turns it on while it reads."""
        return self._console.screen.bracketed_paste

    @cached_property
    def group(self) -> int | None:
        """The local job that holds the terminal."""
        return self._console.transport.foreground_group()

    @cached_property
    def program(self) -> Foreground | None:
        """What the kernel knows of the program that holds the terminal. None beyond ssh, sudo or the web."""
        return None if not self.job or self.job.is_relay else self.job

    @cached_property
    def job(self) -> Foreground | None:
        return self._console.transport.foreground()

    @cached_property
    def reading(self) -> bool | None:
        """The kernel's word on whether something has said all that it had to, and waits for keys."""
        transport = self._console.transport
        return False if transport.backlog else transport.awaits_input(self.job)

    @cached_property
    def hides_input(self) -> bool:
        return self._console.transport.hides_input()

    @cached_property
    def login_pending(self) -> bool:
        return self._console.login_pending


class Judgement(NamedTuple):
    """What the foreground is doing, and how that is known."""

    activity: Activity
    inferred: bool = False  # it was read off the screen, and not reported by the kernel

    @property
    def waits(self) -> bool:
        return self.activity != "working"


WORKING = Judgement("working")


def judge(view: View) -> Judgement:
    """What the foreground is doing, from the kernel's word where there is one, the screen and the quiet."""
    if view.quiet_for < SETTLED_S or view.reading is False:
        return WORKING
    if view.reading:
        return Judgement(appearance(view) or "reading")
    if view.quiet_for < SURE_S:
        return WORKING
    shown = appearance(view) or ("reading" if is_set_up_to_ask(view) else None)
    return Judgement(shown or "working", inferred=shown is not None)


def is_set_up_to_ask(view: View) -> bool:
    """Whether a local program has set the terminal up for input, after what may be a prompt of its own."""
    is_set_up = view.program and (view.program.line_editing or view.hides_input)
    return bool(is_set_up and view.line.strip()) and view.line.endswith(" ")


def appearance(view: View) -> Activity | None:
    """What the screen alone suggests that the foreground waits for."""
    kind = prompt_kind(view.line)
    if view.alt_screen and kind in (None, "question"):
        return "pager" if view.on_last_row else "screen"
    return kind or ("reading" if view.paste_mode else None)


def asks_for_password(view: View) -> bool:
    """Whether what is typed now is to be treated as a secret."""
    return view.hides_input or (prompt_kind(view.line) == "password" and not view.alt_screen)


def takes_secret(view: View) -> bool:
    """Whether a program will read a secret. What none reads goes to the shell, which would run it."""
    shown = appearance(view)
    if shown == "shell" or view.reading is False:
        return False
    if view.reading and view.program and not view.program.is_shell:
        return True
    return view.hides_input or shown in QUESTIONS or shown in ("repl", "screen")
