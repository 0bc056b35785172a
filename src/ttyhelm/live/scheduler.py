"""The one place that types commands: it queues callers, gets the shell ready, asks policy, and types.

A caller queues behind another that is still waiting for its own command, and behind a kill. Whatever else
holds the terminal makes it `busy`, as `readiness.py` decides. Nothing is awaited between policy's verdict
and the write, so the verdict is about the very shell that gets the command.
"""

import asyncio
import secrets
import time
from collections.abc import Callable, Collection
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from ttyhelm.api.advice import step
from ttyhelm.api.errors import (
    BadRequest,
    Busy,
    LoginRequired,
    ShellChanged,
    StorageFailed,
    TooLarge,
    Unreachable,
)
from ttyhelm.api.results import RunKind
from ttyhelm.api.wire import MAX_COMMAND_BYTES
from ttyhelm.journal import events
from ttyhelm.live import readiness
from ttyhelm.live.console import Console
from ttyhelm.live.foreground import View
from ttyhelm.live.keyboard import Keyboard
from ttyhelm.live.operations import Run
from ttyhelm.live.readiness import Move
from ttyhelm.live.shell_reader import ShellReader
from ttyhelm.live.state import ADOPT_HINT, Phase
from ttyhelm.policy.caller import Caller
from ttyhelm.shell import framing, verbatim

# Asks policy about the terminal as it is this instant. It raises, or gives the approval that it has used up.
Permit = Callable[[], str | None]

_MODES: dict[RunKind, framing.Mode] = {
    "job": "job",
    "interaction": "driven",
    "pipe": "lent",
    "transfer": "lent",
}
_LONG_COMMAND = 64 * 1024  # it is escaped off the event loop
_LOOK_AGAIN_S = 0.02
_START_UP_S = 30.0
_ECHO_S = 2.0
_SILENCE_S = 4.0
_GREETING_S = 60.0
_VERBATIM_ECHO_S = 5.0
_PROMPT_IS_BACK_S = 0.5


class ContextNeeded(Exception):
    """A permit's signal that it needs the shell's directory and these variables before it can answer."""

    def __init__(self, variables: Collection[str]) -> None:
        self.variables = variables


def no_verdict() -> None:
    """The permit for what no policy governs, such as our own tidying up."""


def check_command(command: str) -> None:
    if "\0" in command:
        raise BadRequest("the command holds a NUL, which no shell can take", r"write it as printf '\0'")
    if len(command.encode(errors="surrogateescape")) > MAX_COMMAND_BYTES:
        raise TooLarge("the command is over 4 MB", "put the data in a file")


class Order(NamedTuple):
    """A command to type. The screen and the log show `label` in its place, if there is one."""

    command: str
    caller: Caller
    permit: Permit
    deadline: float
    kind: RunKind = "run"
    label: str | None = None
    adopt: bool = False


class Scheduler:
    """A terminal's queue of commands. It types them one at a time."""

    def __init__(self, console: Console, keyboard: Keyboard, reader: ShellReader) -> None:
        self._console = console
        self._keyboard = keyboard
        self._reader = reader
        self._state = console.state
        self._token = console.journal.header.token
        self._queue = asyncio.Lock()
        self._prompt_has_text = True
        self._watcher: asyncio.Task[None] | None = None
        self.killing = asyncio.Lock()  # while it is held, only the kill's own commands are typed

    def slot(self, deadline: float) -> "_Slot":
        """Queues for the sole right to type commands. A caller whose deadline passes first gets `busy`."""
        return _Slot(self, self._queue, deadline)

    async def start(self, order: Order) -> Run:
        """Types a command. Call it in a `slot`."""
        if self._console.journal.header.framing == "verbatim":
            return await self._start_verbatim(order)
        is_long = len(order.command) > _LONG_COMMAND
        words = await asyncio.to_thread(framing.command_words, order.command) if is_long else None
        await self._get_ready(order)
        while True:
            try:
                approval = order.permit()
                break
            except ContextNeeded as needed:
                await self._ask(order, framing.ask_context(needed.variables, secrets.token_hex(4)))
                await self._await_known_shell(order)
        assert self._state.context
        clearing = self._clearing()
        run = self._open_run(self._state.context.shell, order, approval)
        marker_id = f"{run.context.shell}.{run.serial}"
        self._type(clearing + framing.wrap(marker_id, order.command, _MODES.get(order.kind), words=words))
        return run

    def holder(self) -> str | None:
        """What holds the terminal, if that is not a shell at its prompt."""
        run = self._console.runs.current
        return run.command if run else readiness.holder(self._state, View(self._console))

    def busy(self) -> Busy:
        return readiness.busy(
            self._state, View(self._console), self.holder(), self._console.journal.header.name
        )

    def press(self, keys: str) -> None:
        """Types keys of our own, which are no command and need no verdict."""
        self._console.record(events.Input(events.OURSELVES, keys))
        self._console.write(keys.encode())

    async def _get_ready(self, order: Order) -> None:
        state = self._state
        if order.adopt and state.typed_ahead and state.phase is Phase.AT_PROMPT:
            with suppress(Busy, ShellChanged):  # dash may have started another shell, with no sign of it
                await self._await_known_shell(order)
        if not state.context or (order.adopt and state.phase is not Phase.AT_PROMPT):
            await self._await_shell(order, partial(readiness.new_shell, vouched=order.adopt))
            await self._greet(order)
        try:
            await self._await_known_shell(order)
        except ShellChanged:
            if not order.adopt:
                raise
            await self._greet(order)
            await self._await_known_shell(order)

    async def _await_known_shell(self, order: Order) -> None:
        await self._await_shell(order, partial(readiness.known_shell, prompt_has_text=self._prompt_has_text))
        if self._state.phase is Phase.AT_PROMPT:
            self._prompt_has_text = self._console.prompt_drawn
        self._reader.abandon_run()  # a person's, which took our prompt hook away

    async def _await_shell(self, order: Order, next_move: Callable[..., Move]) -> None:
        """Returns once a line may be typed, and nothing has been awaited since that was found."""
        console, state, now = self._console, self._state, time.monotonic()
        give_up = min(max(order.deadline, now + 2 * _SILENCE_S), now + _START_UP_S)
        while True:
            self._admit(order)
            is_behind_kill = self.killing.locked() and order.kind != "internal"
            match Move.WAIT if is_behind_kill else next_move(state, view := View(console)):
                case Move.TYPE:
                    return
                case Move.PRESS_ENTER:
                    self.press("\r")
                case Move.WAIT if time.monotonic() < give_up:
                    await console.changed.wait(time.monotonic() + _LOOK_AGAIN_S)
                case Move.SHELL_CHANGED:
                    where = f" on {state.context.user}@{state.context.host}" if state.context else ""
                    raise ShellChanged(f"the shell{where} is gone, so the command did not run", ADOPT_HINT)
                case Move.LOGIN_REQUIRED:
                    hint = "a human answers it in " + step("attach", session=console.journal.header.name)
                    raise LoginRequired(f"the login asks {view.line.strip()!r}", hint)
                case _:
                    raise self.busy()

    def _admit(self, order: Order) -> None:
        self._console.check_live()
        self._keyboard.admit(order.caller.kind)

    def _open_run(self, shell: str, order: Order, approval: str | None) -> Run:
        """Journals the command. The evidence comes first: what cannot be recorded is not run."""
        console, caller = self._console, order.caller
        serial, shown = console.runs.last_serial + 1, events.storable(order.label or order.command)
        typed = events.RunTyped(
            serial,
            shell,
            shown,
            caller.kind,
            caller.id,
            kind=order.kind,
            reader=caller.reader,
            approval=approval,
        )
        try:
            console.record(typed, required=True)
        except OSError as error:
            message = f"the journal cannot be written, so the command did not run: {error.strerror}"
            raise StorageFailed(message, "free some space, for one with " + step("prune")) from None
        return console.runs.by_serial[serial]

    def _clearing(self) -> bytes:
        """The keys that clear whatever may lie unread before one of our own lines."""
        console = self._console
        may_be_unread = self._state.typed_since_run or console.answered
        return framing.KILL_LINE * (may_be_unread or console.transport.traits.answers_queries)

    def _type(self, line: bytes, verbatim_echo: verbatim.Echo | None = None) -> None:
        self._console.answered = False
        self._console.forget_secrets()
        self._reader.suppress_echo(verbatim_echo)
        self._console.write(line)

    async def _greet(self, order: Order) -> None:
        """Finds out which shell is there, and gives it the helpers and an id."""
        console, token = self._console, self._token
        try:
            (dialect,) = await self._ask(order, framing.hello(token), if_no_echo=framing.END_RAW_HELLO)
            if dialect not in framing.DIALECTS:
                await self._ask(order, framing.leave_fish(token))
                (dialect,) = await self._ask(order, framing.hello(token))
            if dialect not in framing.DIALECTS:
                raise Unreachable(
                    "this shell is not a POSIX shell", "start bash or sh with " + step("send_line")
                )
            drawn_by = time.monotonic() + readiness.PROMPT_TEXT_S
            await console.changed.until(lambda: console.prompt_drawn or console.ending, drawn_by)
            shell = "s" + secrets.token_hex(2)  # a letter first: it must not read as more digits of a status
            in_reach = console.transport.local_shell(None) is not None
            await self._ask(order, framing.install(token, shell, dialect, in_reach=in_reach))
        finally:
            self._give_up_asking()

    async def _ask(self, order: Order, line: bytes, if_no_echo: bytes = b"") -> list[str]:
        """Types a line of our own, and gives the fields of the marker that answers it."""
        console, reader = self._console, self._reader
        self._admit(order)
        clearing = self._clearing()
        console.record(events.Greeting())
        self._type(clearing + line)
        try:
            echoes = await console.changed.until(console.has_responded, time.monotonic() + _ECHO_S)
            if if_no_echo and not echoes:
                console.write(if_no_echo)
            # A status line, such as tmux's, may never let the terminal fall silent.
            give_up = time.monotonic() + (_SILENCE_S if console.screen.alt_screen else _GREETING_S)
            while not reader.answer and console.quiet_for < _SILENCE_S and time.monotonic() < give_up:
                await console.changed.wait(min(give_up, time.monotonic() + _SILENCE_S - console.quiet_for))
                console.check_live()
        finally:
            reader.release_echo()
            if not reader.answer:
                self._give_up_asking()
        if reader.answer:
            return reader.answer.fields
        if not console.has_responded():
            hint = "it may be read-only: ttyd, for one, takes input only when started with -W (--writable)"
            raise Unreachable("the terminal ignores what is typed", hint)
        if console.screen.alt_screen:
            raise readiness.in_multiplexer()
        needs = "commands need bash, zsh, dash, ash or fish, with no tmux in between"
        look = "look with " + step("snapshot") + "; " + needs
        raise Busy("no shell answered at this terminal, so the command did not run", look)

    def _give_up_asking(self) -> None:
        if self._state.phase is Phase.GREETING:
            self._console.record(events.Unanswered())

    async def _start_verbatim(self, order: Order) -> Run:
        """Types a command unchanged, into a shell that has no helpers."""
        console = self._console
        verbatim.line(self._token, verbatim.SHELL, order.command)  # what is unfit is refused without a wait
        await self._await_shell(order, partial(readiness.verbatim_shell, vouched=order.adopt))
        line = verbatim.line(self._token, f"{verbatim.SHELL}.{console.runs.last_serial + 1}", order.command)
        approval = order.permit()
        self._reader.abandon_run()
        prompt = console.screen.before_cursor()
        echo = verbatim.Echo(self._token, paste_mode=console.screen.bracketed_paste)
        try:
            self._type(self._clearing() + line, echo)
            if len(line) > verbatim.SURE_LINE_BYTES:
                if not await console.changed.until(lambda: echo.whole, time.monotonic() + _VERBATIM_ECHO_S):
                    raise TooLarge(
                        "this shell cuts a line of that length, so nothing ran", "shorten the command"
                    )
                self._admit(order)
            run = self._open_run(verbatim.SHELL, order, approval)
        except BaseException:
            console.write(framing.KILL_LINE)
            self._reader.release_echo()
            raise
        console.write(b"\r")
        self._watcher = asyncio.create_task(self._catch_abandoned(run, prompt))
        return run

    async def _catch_abandoned(self, run: Run, prompt: str) -> None:
        """Asks for the status of a verbatim line whose marker never comes, as after Ctrl-C."""
        console = self._console

        def prompt_is_back() -> bool:
            return run.start is not None and bool(prompt) and console.screen.before_cursor() == prompt

        while await console.changed.until(lambda: run.finished or prompt_is_back()) and not run.finished:
            if console.quiet_for >= _PROMPT_IS_BACK_S and not self._keyboard.has_half_line:
                self._type(self._clearing() + verbatim.ask_status(self._token))
                return
            await console.changed.wait(time.monotonic() + _PROMPT_IS_BACK_S / 2)


class _Slot:
    """The sole right to type commands, held for the length of an `async with` block."""

    def __init__(self, scheduler: Scheduler, queue: asyncio.Lock, deadline: float) -> None:
        self._scheduler = scheduler
        self._queue = queue
        self._deadline = deadline

    async def __aenter__(self) -> None:
        if not self._queue.locked():  # a timer would be a part of each short run's time
            await self._queue.acquire()
            return
        try:
            async with asyncio.timeout(self._deadline - time.monotonic()):
                await self._queue.acquire()
        except TimeoutError:
            busy = self._scheduler.busy()
            raise Busy(f"timed out in the queue: {busy.message}", busy.advice) from None

    async def __aexit__(self, *_: object) -> None:
        self._queue.release()
