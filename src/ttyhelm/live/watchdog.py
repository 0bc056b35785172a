"""Sees that a run ends although its command was lost on the way, or the shell has lost our hooks."""

import asyncio

from ttyhelm.api.advice import step
from ttyhelm.api.errors import Unreachable
from ttyhelm.journal.replay import line_before
from ttyhelm.live import readiness
from ttyhelm.live.console import Console
from ttyhelm.live.foreground import View
from ttyhelm.live.keyboard import Keyboard
from ttyhelm.live.shell_reader import ShellReader
from ttyhelm.live.state import OpenRun, Phase
from ttyhelm.shell import framing, verbatim
from ttyhelm.shell.prompts import prompt_kind

_LOOK_AGAIN_S = 0.25
_SETTLED_S = 0.5
_AFTER_GAP_S = 1.5  # for what the far side kept meanwhile to arrive
_UNANSWERED_S = 10.0
_STATUS_S = 4.0


class Watchdog:
    """A timer that looks at the open run, until there is none."""

    def __init__(self, console: Console, keyboard: Keyboard, reader: ShellReader) -> None:
        self._console = console
        self._keyboard = keyboard
        self._reader = reader
        self._state = console.state
        self._timer: asyncio.TimerHandle | None = None
        self._prompt: str | None = None
        self._acted_at: float | None = None  # the console's `last_input` then: it acts once for each input

    def watch(self) -> None:
        """Begins with the run that has just been typed."""
        self._prompt = self._acted_at = None
        self._timer = self._timer or asyncio.get_running_loop().call_later(_LOOK_AGAIN_S, self._look)

    def stop(self) -> None:
        if self._timer:
            self._timer.cancel()

    def _look(self) -> None:
        console, run, self._timer = self._console, self._state.run, None
        if not run or run.by_hand or console.ending:
            return
        self._timer = asyncio.get_running_loop().call_later(_LOOK_AGAIN_S, self._look)
        view, before = View(console), (console.offset, console.ledger.last_event)
        if self._state.phase is Phase.TYPED and not self._is_verbatim:
            self._see_to_start(run, view)
        elif self._reader.is_asking_status:
            if view.quiet_for > _STATUS_S:
                self._reader.release_echo()
        elif self._acted_at != console.last_input and self._is_prompt_back(run, view):
            token = console.journal.header.token
            ask = verbatim.ask_status if self._is_verbatim else framing.ask_status
            self._reader.ask_status(framing.KILL_LINE + ask(token, run.serial))
            self._acted_at = console.last_input
        if (console.offset, console.ledger.last_event) != before:
            console.changed.notify()

    @property
    def _is_verbatim(self) -> bool:
        return self._console.journal.header.framing == "verbatim"

    def _see_to_start(self, run: OpenRun, view: View) -> None:
        console = self._console
        patience = _AFTER_GAP_S if run.gap or run.interrupted else _UNANSWERED_S
        patience = _SETTLED_S if run.interrupted and run.sent else patience
        if view.quiet_for < patience or console.transport.backlog:
            return
        if self._reader.courier.awaits(run.marker_id):
            cause = "the connection dropped" if run.gap else "the shell did not answer"
            where = "" if run.gap else readiness.may_have_answered(view.line.strip())
            lost = Unreachable(f"{cause}, so the command did not run{where}", "look with " + step("snapshot"))
            self._reader.courier.call_off(run.serial)  # it may be only the answer that was lost
            self._reader.end_unstarted(lost)
        elif run.gap or run.interrupted or not run.sent or self._reader.courier.has_heard_echo:
            if self._acted_at != console.last_input:  # the shell may still be waiting for the last line
                self._reader.courier.call_off(run.serial)
                self._acted_at = console.last_input
        else:
            self._reader.release_echo()  # on a stalled link, another line could become its input

    def _prompt_before_run(self) -> str | None:
        """It is drawn again from the journal, which spares each short run a look at the screen."""
        if self._prompt is None and (run := self._console.runs.current):
            offset = run.typed_offset
            self._prompt = line_before(self._console.journal, offset, run.size_before(offset))
        return self._prompt

    def _is_prompt_back(self, run: OpenRun, view: View) -> bool:
        """Only a shell may get our question, and a program's output can look like its prompt."""
        if self._state.phase is not Phase.RUNNING or view.quiet_for < _SETTLED_S:
            return False
        if self._keyboard.has_half_line or not self._state.line.is_empty:
            return False
        is_same = bool(view.line) and view.line == self._prompt_before_run()
        if self._is_verbatim:
            return is_same
        if run.is_raw or (self._state.typed_since_run and not run.interrupted):
            return False
        if not is_same and prompt_kind(view.line) != "shell":
            return False
        if view.job and (context := self._state.context) and view.group != context.group:
            return False  # it is the prompt of a shell that the command has opened
        if program := view.program:
            is_reading = program.line_editing or (run.interrupted and program.reading is not False)
            return program.is_shell and is_reading
        if run.interrupted:
            return is_same or view.paste_mode
        return is_same and view.paste_mode and not view.alt_screen  # a pane of tmux has the same prompt
