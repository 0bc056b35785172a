"""Whether it is safe to type a command. Anything but a shell at its prompt would take it as its own input."""

import time

from ttyhelm.api.errors import Busy, LoginRequired, ShellChanged
from ttyhelm.live.console import Console
from ttyhelm.live.shell_reader import ADOPT_HINT, ShellReader
from ttyhelm.shell.appearance import is_prompt, is_question, is_shell_prompt

_AFTER_INPUT_S = 1.5  # what was just typed, such as `cd` or a pager's `q`, gets this long to finish
_TYPEAHEAD_S = 0.05  # a second line that was typed ahead shows itself within this
_SLOW_PROMPT_S = 5.0
_PROMPT_TEXT_S = 1.0
_START_UP_S = 30.0
_ODD_PROMPT_S = 1.0
_LOOK_AGAIN_S = 0.02


class Readiness:
    def __init__(self, console: Console, reader: ShellReader) -> None:
        self._console = console
        self._reader = reader
        self._prompt = reader.prompt
        self._prompt_has_text = self._prompt_has_marker = True

    async def known_shell(self) -> None:
        """Returns once the shell that we greeted is at its prompt, with nothing typed."""
        console, prompt = self._console, self._prompt
        while True:
            console.check_live()
            self._check_same_shell()
            if self._is_free():
                if prompt.disturbed and console.quiet_for < _TYPEAHEAD_S and self._input_is_recent():
                    await console.pulse.wait(time.monotonic() + _TYPEAHEAD_S)
                elif self._may_be_running_typeahead():
                    self._ask_for_prompt()
                elif prompt.drawn or not self._prompt_has_text:
                    self._prompt_has_text = prompt.drawn
                    return
                else:
                    self._prompt_has_text = await self.prompt_text()
            elif not (console.book.current or prompt.disturbed or prompt.shell):
                # A run has ended and nothing was typed since, so the prompt is next, marker or no marker.
                patience = _SLOW_PROMPT_S if self._prompt_has_marker else _TYPEAHEAD_S
                self._prompt_has_marker = await self._until_prompt(time.monotonic() + patience)
                if not self._prompt_has_marker:
                    return
            elif self._input_is_recent():
                await console.pulse.wait(time.monotonic() + _TYPEAHEAD_S)
            elif prompt.shell and not self._holds_foreground() and self._another_shell_is_up():
                self._reader.shell_gone = True
            elif self._is_editing_without_marker():
                return
            else:
                raise self.busy()

    async def new_shell(self, deadline: float, *, vouched: bool) -> None:
        """Returns once a shell seems to be at its prompt. `vouched`: the caller says that it is one."""
        console = self._console
        give_up = min(deadline, time.monotonic() + _START_UP_S)
        while True:
            # In this order, a shell that starts to read between the two looks is found ready.
            settled = console.quiet_for > _ODD_PROMPT_S and self._wants_other_input()
            if self._seems_ready(vouched):
                return
            stale = self._prompt.disturbed and not self._input_is_recent() and not vouched
            if console.login_pending and console.quiet_for > _TYPEAHEAD_S and not self._input_is_recent():
                name, asked = console.journal.header.name, console.screen.before_cursor().strip()
                raise LoginRequired(
                    f"the login asks {asked!r}", f"a human answers it in `wt attach -s {name}`"
                )
            if settled or stale or time.monotonic() > give_up:
                raise self.busy()
            await console.pulse.wait(time.monotonic() + _LOOK_AGAIN_S)
            console.check_live()

    async def unmarked_shell(self, deadline: float, *, vouched: bool) -> None:
        """As `new_shell`, for each command of a shell that has no helpers."""
        console = self._console
        if self._input_is_recent():
            await console.pulse.until(lambda: not console.book.current, console.last_input + _AFTER_INPUT_S)
        if console.book.current and not vouched:
            raise self.busy()
        if self._reader.shell_gone and console.book.last_number and not vouched:
            raise ShellChanged("the terminal was replaced, so the command did not run", ADOPT_HINT)
        await self.new_shell(max(deadline, time.monotonic() + _SLOW_PROMPT_S), vouched=vouched)
        if console.screen.alt_screen:  # with no greeting, we would find out only after the command had run
            raise in_multiplexer()
        self._reader.adopt()

    async def prompt_text(self) -> bool:
        """A line typed before the line editor is up would be echoed twice, and hide the prompt."""
        console, prompt = self._console, self._prompt
        await console.pulse.until(lambda: prompt.drawn or console.ending, time.monotonic() + _PROMPT_TEXT_S)
        return prompt.drawn

    def holder(self) -> str | None:
        """What holds the terminal, if that is not a shell at its prompt."""
        console = self._console
        if run := console.book.current:
            return run.command
        if self._prompt.shell and self._holds_foreground():
            return None
        foreground = console.transport.foreground()
        if foreground and not foreground.is_relay and not foreground.is_shell:
            return foreground.command
        is_back = not console.book.identity and is_shell_prompt(console.screen.before_cursor())
        return None if is_back else self._prompt.last_line

    def busy(self) -> Busy:
        name = self._console.journal.header.name
        elsewhere = f"open a second shell with `wt session start -s NAME --like {name}`"
        if self._prompt.shell and self._prompt.draft:
            return Busy("a half-typed line is at the prompt", f"clear it with `wt interrupt`, or {elsewhere}")
        screen = self._console.screen
        if screen.alt_screen and is_shell_prompt(screen.before_cursor()):
            return in_multiplexer()
        if holder := self.holder():
            cause = f"`{_brief(holder)}` holds the terminal"
        else:
            cause = f"the terminal is not at a shell's prompt, but at {screen.before_cursor()!r}"
        wait = "`wt wait --done`, " if self._console.book.current else ""
        return Busy(
            cause, f"use {wait}`wt send` or `wt interrupt`, --adopt-shell if it is a shell, or {elsewhere}"
        )

    def _check_same_shell(self) -> None:
        identity = self._console.book.identity
        if identity and self._reader.shell_gone and not self._console.book.current:
            message = f"the shell on {identity.user}@{identity.host} is gone, so the command did not run"
            raise ShellChanged(message, ADOPT_HINT)

    def _is_free(self) -> bool:
        prompt = self._prompt
        at_prompt = prompt.shell is not None and not prompt.draft and not self._console.book.current
        return at_prompt and self._holds_foreground()

    def _holds_foreground(self) -> bool:
        # Right after a run the foreground may be a program that the prompt itself calls.
        identity = self._console.book.identity
        if not self._prompt.disturbed or not identity:
            return True
        return self._console.transport.foreground_group() == identity.group

    def _may_be_running_typeahead(self) -> bool:
        """dash prints its prompt and runs a line that was typed ahead, with no sign that it does."""
        if not self._prompt.typed_ahead or self._prompt.announces_lines:
            return False
        foreground = self._console.transport.foreground()
        return not foreground or foreground.is_relay

    def _ask_for_prompt(self) -> None:
        """An empty line is the least that tells, and is typed only where nothing has asked a question."""
        if not is_shell_prompt(self._console.screen.before_cursor()):
            raise self.busy()
        self._prompt.saw_input(b"\r")
        self._console.write(b"\r")

    def _is_editing_without_marker(self) -> bool:
        """Something typed by hand, such as `source ~/.bashrc`, may have taken our prompt hook away."""
        console = self._console
        if console.book.current or self._prompt.draft or not self._holds_foreground():
            return False
        foreground = console.transport.foreground()
        is_editing = foreground is not None and foreground.is_shell and foreground.line_editing
        return is_editing and is_shell_prompt(console.screen.before_cursor())

    def _another_shell_is_up(self) -> bool:
        foreground = self._console.transport.foreground()
        return bool(foreground and foreground.is_shell)

    def _input_is_recent(self) -> bool:
        """What was typed during a run reaches the shell, if at all, only as that ends."""
        since = max(self._console.last_input, self._reader.run_ended_at)
        return self._prompt.disturbed and time.monotonic() - since < _AFTER_INPUT_S

    async def _until_prompt(self, deadline: float) -> bool:
        console, prompt = self._console, self._prompt
        return await console.pulse.until(
            lambda: prompt.shell or prompt.disturbed or console.ending or self._reader.shell_gone, deadline
        )

    def _seems_ready(self, vouched: bool) -> bool:
        console = self._console
        line = console.screen.before_cursor()
        if is_question(line) and not is_shell_prompt(line):
            return False
        foreground = console.transport.foreground()
        if foreground and not foreground.is_relay:
            if foreground.reading is False or not (foreground.is_shell or vouched):
                return False
            if foreground.is_shell and foreground.line_editing and line and not self._prompt.draft:
                return True
        if console.screen.alt_screen and not vouched:
            return False
        if is_shell_prompt(line):
            if console.screen.bracketed_paste and not self._prompt.disturbed:  # its line editor is up
                return True
            return console.quiet_for > (_TYPEAHEAD_S if self._prompt.disturbed else _LOOK_AGAIN_S)
        untouched = not self._prompt.disturbed and not is_prompt(line) and bool(line or foreground)
        in_sight = bool(line or not foreground or not foreground.is_relay)
        return (vouched or untouched) and in_sight and console.quiet_for > _ODD_PROMPT_S

    def _wants_other_input(self) -> bool:
        screen = self._console.screen
        foreground = self._console.transport.foreground()
        if foreground and not foreground.is_relay:
            return self._console.book.current is not None or bool(self._console.transport.awaits_input())
        return screen.alt_screen or is_prompt(screen.before_cursor()) or is_question(screen.before_cursor())


def in_multiplexer() -> Busy:
    return Busy(
        "the shell seems to be inside tmux or the like, which hides where a command ends, so nothing ran",
        "leave it (`wt keys C-b d` for tmux), or use `wt send` and `wt snapshot`",
    )


def _brief(command: str) -> str:
    line = " ".join(command.split())
    return line if len(line) <= 80 else line[:79] + "…"
