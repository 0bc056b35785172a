"""One program, started once and driven step by step."""

import asyncio
import time
from collections.abc import Callable
from copy import copy
from typing import Any, Literal

import regex

from ttyhelm.api.errors import BadRequest, SessionEnded
from ttyhelm.api.interaction import Health, Step, Waiting
from ttyhelm.live.ending import end_program
from ttyhelm.live.pulse import deadline_in
from ttyhelm.live.run import Run
from ttyhelm.live.session import Session
from ttyhelm.live.transcript import MAX_CHARACTERS, Transcript
from ttyhelm.live.waits import compile_pattern, search
from ttyhelm.policy.caller import Caller
from ttyhelm.shell import prompts
from ttyhelm.shell.appearance import is_prompt, is_question
from ttyhelm.terminal.keys import encode_keys

Outcome = Literal["prompt", "exited", "timeout"] | Waiting

_FIRST_PROMPT_S = 60.0
_REDRAWN_S = 0.05
_SETTLED_S = 0.2
_SURE_S = 0.6  # of quiet, before a mere likeness to a prompt or question counts
_NO_REACTION_S = 1.0
_SUMMARY_CHARACTERS = 16 * 1024


class Interaction:
    def __init__(self, session: Session, run: Run, prompt: regex.Pattern[str] | None) -> None:
        self.session = session
        self.run = run
        self.steps: list[Step] = []
        self._console = session.console
        self._screen = session.console.screen
        self._prompt = prompt
        self._text = Transcript(session.console, run)
        self._unreturned = ""
        self._returned_pending = ""
        self._at_rest = False  # the last step ended on something that waits for us
        self._in_order = asyncio.Lock()
        self._opening = asyncio.create_task(self._open())

    def health(self) -> Health:
        run = self.run
        return Health(
            alive=not run.finished, exit_code=run.exit_code, reason=run.error.message if run.error else None
        )

    async def summary(self) -> list[Step]:
        await asyncio.shield(self._opening)
        return self.steps

    async def command(self, caller: Caller, text: str, prompt: str | None, timeout: float) -> Step:
        """Sends a line, and waits for the prompt. Several lines go one prompt at a time."""
        pattern = None if prompt is None else compile_pattern(prompt)
        await asyncio.shield(self._opening)
        async with self._in_order:
            self._check_alive()
            deadline, output = deadline_in(timeout), ""
            await self._put_aside()
            *first_lines, last_line = text.replace("\r\n", "\n").removesuffix("\n").split("\n")
            for line, until in [*((line, None) for line in first_lines), (last_line, pattern)]:
                enter = self._enter_on_screen if self._screen.alt_screen else self._enter
                outcome, lines = await enter(caller, line, until, deadline)
                output += lines
                if outcome != "prompt":
                    break
            return self._record("command", outcome, output, send=text)

    async def send(
        self, caller: Caller, text: str | None, keys: list[str] | None, wait_for: str | None, timeout: float
    ) -> Step:
        """Raw input. Returns once the screen has settled, and shows `wait_for` if that is given."""
        if text is None and not keys and wait_for is None:
            raise BadRequest("there is nothing to send", 'give "send", "keys" or "wait_for"')
        pattern = None if wait_for is None else compile_pattern(wait_for)
        await asyncio.shield(self._opening)
        async with self._in_order:
            self._check_alive()
            console, asked = self._console, time.monotonic()
            pressed = encode_keys(keys or [], application_cursor=self._screen.application_cursor)
            await self._put_aside()
            if data := (text or "").encode(errors="replace") + pressed:
                self.session.press(caller, data)

            def settled() -> Outcome | None:
                if pattern:
                    shown = search(pattern, self._shown(since_start=not data))
                    return "prompt" if shown and console.quiet_for >= _REDRAWN_S else None
                reacted = console.has_responded() or time.monotonic() - asked > _NO_REACTION_S
                return "prompt" if reacted and console.quiet_for >= _SETTLED_S else None

            outcome = await self._await(settled, deadline_in(timeout))
            if outcome == "exited" and pattern and search(pattern, self._shown(since_start=not data)):
                outcome = "prompt"
            step = self._record("send", outcome, self._text.take()[0], send=text, keys=keys)
            self._at_rest = False
            return step

    async def drain(self) -> Step:
        await asyncio.shield(self._opening)
        async with self._in_order:
            await self._put_aside()
            output, self._unreturned = self._unreturned + self._text.pending, ""
            output = output.removeprefix(self._returned_pending) if self._returned_pending else output
            self._returned_pending = self._text.pending
            step = self._step("drain", "prompt" if self._shows_prompt() else None, output)
            self._at_rest = step.matched
            return self._remember(step)

    async def close(self, caller: Caller) -> Step:
        """Not in turn: it must also end a step that waits for ever."""
        await end_program(self.session, self.run, caller)
        # Until the prompt is back, the shell throws input away.
        prompt = self.session.runner.reader.prompt
        await self._console.pulse.until(
            lambda: prompt.shell or self._console.ending, deadline_in(_NO_REACTION_S)
        )
        await self._opening
        async with self._in_order:
            await self._put_aside()
            return self._remember(self._step("close", "exited", self._unreturned))

    async def _open(self) -> None:
        def first_prompt() -> Outcome | None:
            console, line = self._console, self._text.pending
            if self._screen.alt_screen:
                return "screen" if console.quiet_for >= _SETTLED_S else None
            if not self._prompt and (known := prompts.known_prompt(line)):
                self._prompt = compile_pattern(known)
            if self._shows_prompt():
                return "prompt"
            if stop := self._stop_short():
                return stop
            reading = console.transport.awaits_input() if console.quiet_for >= _SETTLED_S else None
            if self.run.start is None or reading is False or not (reading or console.quiet_for >= _SURE_S):
                return None
            if line.strip() and not self._prompt and (reading or is_prompt(line) or is_question(line)):
                self._prompt = compile_pattern(prompts.learn_prompt(line))
            return "prompt" if self._shows_prompt() or reading or console.quiet_for > 5 * _SURE_S else None

        outcome = await self._await(first_prompt, deadline_in(_FIRST_PROMPT_S))
        self._at_rest = outcome != "timeout"
        self._remember(self._step("start", outcome, self._text.lines + self._text.pending))

    async def _enter(
        self, caller: Caller, line: str, until: regex.Pattern[str] | None, deadline: float
    ) -> tuple[Outcome, str]:
        text, console, in_step = self._text, self._console, self._at_rest
        self.session.press(caller, line.encode(errors="replace") + b"\r")

        def answered() -> Outcome | None:
            _, entered, answer = text.lines.partition("\n")
            # Behind a command that timed out, the first prompt to come is that command's.
            if (entered or console.quiet_for >= _SURE_S) and (in_step or console.quiet_for >= _SURE_S):
                found = search(until, answer + text.pending) if until else self._shows_prompt()
                if found and console.has_responded():
                    return "prompt"
            if not entered and not self._screen.alt_screen:
                return None
            # gdb's own Python, say. Where no prompt is known at all, a likeness has to do.
            is_another = prompts.known_prompt(text.pending) if self._prompt else is_prompt(text.pending)
            if not until and console.quiet_for >= _SURE_S and is_another:
                return "prompt"
            return self._stop_short(loosely=not until)

        outcome = await self._await(answered, deadline)
        self._at_rest = outcome in ("prompt", "pager") or bool(prompts.CONFIRMATION.search(text.pending))
        lines = text.lines
        if not in_step and self._prompt and (own := _own_part(lines, line, self._prompt)):
            self._unreturned, lines = self._unreturned + lines[:own], lines[own:]
        text.lines = ""
        return outcome, lines

    async def _enter_on_screen(
        self, caller: Caller, line: str, until: regex.Pattern[str] | None, deadline: float
    ) -> tuple[Outcome, str]:
        """For a shell or debugger inside a full-screen program, whose output is only drawn."""
        screen, console = self._screen, self._console
        before, entered = screen.lines(), (screen.before_cursor() + line).rstrip()
        self.session.press(caller, line.encode(errors="replace") + b"\r")

        def rows() -> list[str]:
            above = screen.lines()[: screen.cursor[1]]
            own = max((index for index, row in enumerate(above) if row == entered), default=0)
            return above[own:]

        def answered() -> Outcome | None:
            here, shown = screen.before_cursor(), rows()
            if screen.lines() == before or console.quiet_for < (_REDRAWN_S if entered in shown else _SURE_S):
                return None
            if until:
                return "prompt" if search(until, "\n".join([*shown[entered in shown :], here])) else None
            if (self._prompt and search(self._prompt, here)) or is_prompt(here):
                return "prompt"
            return "pager" if prompts.PAGER.search(here) else "question" if is_question(here) else None

        outcome = await self._await(answered, deadline)
        self._text.take()
        self._text.truncated = entered not in rows()
        return outcome, "".join(row + "\n" for row in rows())

    def _stop_short(self, *, loosely: bool = False) -> Waiting | None:
        line, quiet = self._text.pending, self._console.quiet_for
        if self._screen.alt_screen:
            if quiet < _SETTLED_S:
                return None
            return "pager" if self._screen.cursor[1] == self._screen.size[1] - 1 else "screen"
        if prompts.PAGER.search(line) and quiet >= _REDRAWN_S:
            return "pager"
        if prompts.CONFIRMATION.search(line):
            return "question"
        if loosely and quiet >= _SURE_S and (is_question(line) or is_prompt(line)):
            return None if self._console.transport.awaits_input() is False else "question"
        return None

    def _shown(self, *, since_start: bool) -> str:
        """The primary screen also holds what earlier programs printed, and the echo of what we typed."""
        if self._screen.alt_screen:
            return "\n".join(self._screen.lines())
        earlier = self._unreturned if since_start else ""
        return self.session.typing.remove_echo(earlier + self._text.lines + self._text.pending)

    def _shows_prompt(self) -> bool:
        return bool(self._prompt and search(self._prompt, self._text.pending))

    async def _await(self, condition: Callable[[], Outcome | None], deadline: float) -> Outcome:
        while True:
            more = self._text.advance()
            if not more and self.run.finished:
                return "exited"
            if not more and (outcome := condition()):
                return outcome
            if time.monotonic() >= deadline:
                return "timeout"
            look_again = time.monotonic() + min(_SURE_S, max(_REDRAWN_S, self._console.quiet_for / 4))
            await (asyncio.sleep(0) if more else self._console.pulse.wait(min(deadline, look_again)))

    async def _put_aside(self) -> None:
        """What came between two steps belongs to neither."""
        give_up = time.monotonic() + _NO_REACTION_S
        while self._text.advance() and time.monotonic() < give_up:
            await asyncio.sleep(0)
        self._unreturned = (self._unreturned + self._text.take()[0])[-MAX_CHARACTERS:]
        self._at_rest |= self._shows_prompt() and self._console.quiet_for >= _REDRAWN_S

    def _record(self, name: Literal["command", "send"], outcome: Outcome, lines: str, **sent: Any) -> Step:
        on_screen = self._screen.alt_screen
        self._returned_pending = self._text.pending
        last_line = self._screen.before_cursor() if on_screen and name == "command" else self._text.pending
        step = self._step(name, outcome, lines + last_line, truncated=self._text.take()[1], **sent)
        if on_screen or name == "send":
            step.screen = "\n".join(self._screen.lines())
        return self._remember(step)

    def _step(self, name: Any, outcome: Outcome | None, output: str, **rest: Any) -> Step:
        return Step(
            name=name,
            matched=outcome == "prompt",
            timed_out=outcome == "timeout",
            waiting=outcome if outcome in ("pager", "question", "screen") else None,
            plain_output=output.replace("\n", "\r\n"),
            incomplete=self.run.incomplete,
            redacted=self.run.redacted,
            alive=not self.run.finished,
            exit_code=self.run.exit_code,
            **rest,
        )

    def _remember(self, step: Step) -> Step:
        brief = copy(step)
        brief.screen = None
        if len(step.plain_output) > _SUMMARY_CHARACTERS:
            brief.plain_output, brief.truncated = step.plain_output[-_SUMMARY_CHARACTERS:], True
        self.steps.append(brief)
        return step

    def _check_alive(self) -> None:
        if self.run.finished:  # the shell would get the input
            how = self.run.error.message if self.run.error else f"it exited with status {self.run.exit_code}"
            raise SessionEnded(f"the program has ended: {how}", "close this, and start it again")


def _own_part(lines: str, sent: str, prompt: regex.Pattern[str]) -> int:
    """Where a line that was typed ahead was at last taken, after a prompt; else 0."""
    start = 0
    for found in regex.finditer(rf"(?m)^(.*){regex.escape(sent)}$", lines):
        start = found.start() if search(prompt, found[1]) else start
    return start
