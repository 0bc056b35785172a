"""Hands a run's output to a caller as it comes, from the journal, so that a slow caller costs no memory."""

import time
from collections.abc import Awaitable, Callable
from functools import partial

from ttyhelm.api.results import RunOutcome, RunState
from ttyhelm.journal import events
from ttyhelm.live.console import Console
from ttyhelm.live.foreground import SETTLED_S, WORKING, Judgement, View, asks_for_password
from ttyhelm.live.operations import Run
from ttyhelm.live.pauses import judge_run, note_pause
from ttyhelm.plain import whole_prefix

_FRAME_BYTES = 1024 * 1024
_GATHER_S = 0.01  # output is far cheaper in large pieces, so it waits this long for more or for the run's end

Emit = Callable[[int, bytes], Awaitable[None]]  # takes the offset reached, and the output up to it


class RunOutput:
    """One caller's reading of one run."""

    def __init__(self, console: Console, run: Run, emit: Emit, deadline: float) -> None:
        self._console = console
        self._run = run
        self._emit = emit
        self.deadline = deadline
        self._offset = 0
        self._incomplete = False

    async def follow(self, offset: int, *, until_input: bool = False) -> RunOutcome:
        """Streams the output from `offset` until the run ends, waits for input or is out of time."""
        console, run = self._console, self._run
        self._offset, due, has_gathered = offset, None, False
        while True:
            moved = await self._hand_over()
            if run.finished and not moved:
                return self._outcome("done")
            if not run.finished and time.monotonic() >= self.deadline:
                due = console.offset if due is None else due  # what had come in time is still handed over
                if not moved or self._offset >= due:
                    return self._outcome("running")
            if moved or not has_gathered:
                has_gathered = True
                if moved < _FRAME_BYTES / 2 and not run.finished:
                    gathered = min(self.deadline, time.monotonic() + _GATHER_S)
                    await console.changed.wait(gathered, lambda: run.finished)
                continue
            wake = self.deadline
            if until_input and run.start is not None:
                if (judgement := judge_run(console, run)).waits:
                    note_pause(console, run)
                    return self._outcome("waiting_input", judgement)
                # Starting to read makes no sound, so look again: less often as the quiet goes on.
                wake = min(wake, time.monotonic() + min(0.5, max(SETTLED_S, console.quiet_for / 4)))
            await console.changed.wait(wake, None if until_input else partial(self._has_news, wake))

    def mark_delivered(self, outcome: RunOutcome, reader: str) -> None:
        """Moves the reader's position. For one that dies before this, repeating is better than skipping."""
        self._console.record(
            events.Delivered(self._run.serial, self._offset, outcome.state == "done", reader)
        )

    def _has_news(self, wake: float) -> bool:
        run = self._run
        has_output = run.start is not None and self._console.offset > max(self._offset, run.start)
        return has_output or run.finished or self.deadline < wake

    async def _hand_over(self) -> int:
        """Gives the caller some more output, and says how far that went."""
        run = self._run
        if run.start is None:
            return 0
        offset = max(self._offset, run.start)
        end = self._console.offset if run.end is None else run.end
        if offset >= end:
            return 0
        stop = min(end, offset + _FRAME_BYTES, *(resized for resized in run.sizes if resized > offset))
        found, data = self._console.journal.output.read(offset, stop)
        self._incomplete |= found > offset
        if not run.finished or found + len(data) < end:
            # Half a character, sequence or CRLF waits for its other half, unless that was lost.
            whole = whole_prefix(data)
            data = data[:whole] if whole or found + len(data) == end else data
        self._offset = found + len(data)
        if data:
            await self._emit(self._offset, data)
        return self._offset - offset

    def _outcome(self, state: RunState, judgement: Judgement = WORKING) -> RunOutcome:
        run = self._run
        return RunOutcome(
            session=self._console.journal.header.name,
            id=run.id,
            run=run.number,
            command=run.command,
            state=state,
            exit_code=run.exit_code,
            inferred=judgement.inferred,
            asks_secret=state == "waiting_input" and asks_for_password(View(self._console)),
            at_shell=judgement.activity == "shell",
            incomplete=run.incomplete or self._incomplete,
            redacted=run.redacted,
            human_typed=run.human_typed,
            session_ended=run.session_ended,
            duration_s=run.duration_s,
            host=run.context.host,
            user=run.context.user,
        )
