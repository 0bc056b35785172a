"""One program that is started once, and then driven step by step."""

import asyncio
import time
from copy import copy
from typing import Any

import regex

from ttyhelm.api.errors import BadRequest, SessionEnded
from ttyhelm.api.interaction import Health, Step
from ttyhelm.journal import events
from ttyhelm.live.change_signal import deadline_in
from ttyhelm.live.kill import kill
from ttyhelm.live.operations import Run
from ttyhelm.live.scheduler import Permit, no_verdict
from ttyhelm.live.session import Session
from ttyhelm.live.stepper import NO_REACTION_S, REDRAWN_S, SETTLED_S, Outcome, Pattern, Stepper, settle
from ttyhelm.live.transcript import MAX_CHARACTERS, Transcript
from ttyhelm.live.waits import find_text
from ttyhelm.patterns import compile_pattern, search
from ttyhelm.policy.caller import Caller

_READER = "interaction"
_FIRST_PROMPT_S = 60.0
_SUMMARY_CHARACTERS = 16 * 1024


class Interaction:
    """A program that is driven step by step, in order. Output between steps is kept for `drain`."""

    def __init__(self, session: Session, run: Run, prompt: Pattern | None) -> None:
        self.session = session
        self.run = run
        self.steps: list[Step] = []
        self._console = session.console
        self._text = Transcript(session.console, run, run.position(_READER))
        self._stepper = Stepper(session, run, self._text, prompt)
        self._unreturned = ""
        self._returned_pending = ""
        self._in_order = asyncio.Lock()
        self.opening = asyncio.create_task(self._open())

    @property
    def prompt(self) -> str | None:
        """The pattern that was given, or else learned by the end of `opening`."""
        return self._stepper.prompt.pattern if self._stepper.prompt else None

    def health(self) -> Health:
        run = self.run
        return Health(
            alive=not run.finished, exit_code=run.exit_code, reason=run.error.message if run.error else None
        )

    async def summary(self) -> list[Step]:
        await asyncio.shield(self.opening)
        return self.steps

    async def command(
        self, caller: Caller, permit: Permit, text: str, prompt: str | None, timeout: float
    ) -> Step:
        """Sends a line, and waits for the prompt. Several lines go one prompt at a time, under one permit."""
        pattern = None if prompt is None else compile_pattern(prompt)
        await asyncio.shield(self.opening)
        async with self._in_order:
            deadline, output, stepper = deadline_in(timeout), "", self._stepper
            await self._keep_for_drain()
            self._check_alive()
            *first_lines, last_line = text.replace("\r\n", "\n").removesuffix("\n").split("\n")
            for line, until in [*((line, None) for line in first_lines), (last_line, pattern)]:
                was_in_step, keys = stepper.in_step, line.encode(errors="replace") + b"\r"
                outcome, lines = await stepper.step(caller, keys, permit, deadline, until)
                own = 0 if was_in_step or not stepper.prompt else _own_part(lines, line, stepper.prompt)
                self._unreturned += lines[:own]
                output += lines[own:]
                permit = no_verdict
                if outcome != "prompt":
                    break
            return self._record("command", outcome, output, send=text)

    async def send(
        self,
        caller: Caller,
        permit: Permit,
        text: str | None,
        keys: list[str] | None,
        wait_for: str | None,
        timeout: float,
    ) -> Step:
        """Sends raw input. Returns once the screen has settled, and shows `wait_for` if that is given."""
        if text is None and not keys and wait_for is None:
            raise BadRequest("there is nothing to send", 'give "send", "keys" or "wait_for"')
        pattern = None if wait_for is None else compile_pattern(wait_for)
        await asyncio.shield(self.opening)
        async with self._in_order:
            session, deadline = self.session, deadline_in(timeout)
            await self._keep_for_drain()
            self._check_alive()
            if data := (text or "").encode(errors="replace") + session.encode("", keys=keys or []):
                session.press(caller, data, permit)
            given = self.run.position(_READER)
            found = pattern is None or bool(await find_text(session, pattern, deadline, self.run, given))
            is_still = found and await settle(session, REDRAWN_S if pattern else SETTLED_S, deadline)
            await self._read_on()
            has_ended = self.run.finished and not (pattern and found)
            outcome: Outcome = "exited" if has_ended else "prompt" if is_still else "timeout"
            self._stepper.in_step = False
            return self._record("send", outcome, self._text.take()[0], send=text, keys=keys)

    async def drain(self) -> Step:
        """The output that no step has returned."""
        await asyncio.shield(self.opening)
        async with self._in_order:
            await self._keep_for_drain()
            output, self._unreturned = self._unreturned + self._text.pending, ""
            output = output.removeprefix(self._returned_pending)
            self._stepper.in_step = self._stepper.shows_prompt()
            self._mark_returned()
            return self._remember(self._step("drain", "prompt" if self._stepper.in_step else None, output))

    async def close(self, caller: Caller) -> Step:
        """Ends the program. It skips the queue of steps, as it must also end one that waits for ever."""
        await kill(self.session, self.run, caller, politely=True)
        await self.opening
        async with self._in_order:
            await self._keep_for_drain()
            return self._remember(self._step("close", "exited", self._unreturned))

    async def _open(self) -> None:
        if not self.run.position(_READER):
            outcome = await self._stepper.first_prompt(deadline_in(_FIRST_PROMPT_S))
            self._remember(self._step("start", outcome, self._text.lines + self._text.pending))
            return
        # It was begun under an earlier daemon. It may be at work now, or at a question that is no prompt.
        await self._read_on()
        self._stepper.in_step = self._stepper.shows_prompt()
        self._returned_pending = self._text.pending * self._stepper.in_step

    async def _read_on(self) -> None:
        give_up = time.monotonic() + NO_REACTION_S
        while self._text.advance() and time.monotonic() < give_up:
            await asyncio.sleep(0)

    async def _keep_for_drain(self) -> None:
        """Keeps what came between two steps for `drain`, since it belongs to neither."""
        await self._read_on()
        self._unreturned = (self._unreturned + self._text.take()[0])[-MAX_CHARACTERS:]
        self._stepper.in_step |= self._stepper.shows_prompt() and self._console.quiet_for >= REDRAWN_S

    def _mark_returned(self) -> None:
        self._returned_pending = self._text.pending
        self._console.record(events.Delivered(self.run.serial, self._text.line_start, False, _READER))

    def _record(self, name: str, outcome: Outcome, lines: str, **sent: Any) -> Step:
        screen = self._console.screen
        self._mark_returned()
        last_line = screen.before_cursor() if screen.alt_screen and name == "command" else self._text.pending
        step = self._step(name, outcome, lines + last_line, truncated=self._text.take()[1], **sent)
        if screen.alt_screen or name == "send":
            step.screen, step.highlighted = "\n".join(screen.lines()), screen.highlighted()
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
            replaced=self._text.replaced and "\ufffd" in output,
            alive=not self.run.finished,
            exit_code=self.run.exit_code,
            **rest,
        )

    def _remember(self, step: Step) -> Step:
        brief = copy(step)
        brief.screen = brief.highlighted = None
        if len(step.plain_output) > _SUMMARY_CHARACTERS:
            brief.plain_output, brief.truncated = step.plain_output[-_SUMMARY_CHARACTERS:], True
        self.steps.append(brief)
        return step

    def _check_alive(self) -> None:
        if self.run.finished:  # the shell would get the input
            how = self.run.error.message if self.run.error else f"it exited with status {self.run.exit_code}"
            raise SessionEnded(f"the program has ended: {how}", "close this, and start it again")


def _own_part(lines: str, sent: str, prompt: Pattern) -> int:
    """Where a line that was typed ahead was at last taken, after a prompt; else 0."""
    start = 0
    for found in regex.finditer(rf"(?m)^(.*){regex.escape(sent)}$", lines):
        start = found.start() if search(prompt, found[1]) else start
    return start
