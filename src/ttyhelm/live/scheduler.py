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

from ttyhelm.api.advice import Notify, step
from ttyhelm.api.errors import (
    BadRequest,
    Busy,
    Error,
    LoginRequired,
    ShellChanged,
    StorageFailed,
    TooLarge,
    Unreachable,
)
from ttyhelm.api.results import RunKind
from ttyhelm.api.wire import MAX_COMMAND_BYTES
from ttyhelm.charsets import UTF8
from ttyhelm.journal import events
from ttyhelm.live import readiness, tmux
from ttyhelm.live.console import Console
from ttyhelm.live.fallback import FallbackGuard
from ttyhelm.live.foreground import View
from ttyhelm.live.keyboard import Keyboard
from ttyhelm.live.operations import Run
from ttyhelm.live.readiness import Move
from ttyhelm.live.shell_reader import ShellReader
from ttyhelm.live.state import Phase, ShellState
from ttyhelm.live.typist import SLOW_SHELL_S, Typist
from ttyhelm.live.watchdog import Watchdog
from ttyhelm.policy.caller import Caller
from ttyhelm.shell import framing, locales, verbatim
from ttyhelm.shell.command_lines import CommandLines
from ttyhelm.shell.echo import command_in
from ttyhelm.shell.markers import Marker

# Asks policy about the terminal as it is this instant. It raises, or gives the approval that it has used up.
Permit = Callable[[], str | None]

_MODES: dict[RunKind, framing.Mode] = {
    "job": "job",
    "interaction": "driven",
    "pipe": "lent",
    "transfer": "lent",
}
_LONG_COMMAND = 16 * 1024  # it is cut into lines off the event loop
_LOOK_AGAIN_S = 0.02
# A timeout near zero means "start it and leave it", which takes a prompt and perhaps a greeting.
_LEAST_FOR_PROMPT_S = 1.0
_LEAST_FOR_GREETING_S = 2.0
_VERBATIM_ECHO_S = 5.0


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
    notify: Notify = lambda _: None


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
        self.queued_at = 0.0  # of the caller who has the slot, until its first command is typed
        self._typist = Typist(console, reader)
        self.fallback = FallbackGuard(console)
        self.watchdog = Watchdog(console, keyboard, reader)
        self.killing = asyncio.Lock()  # while it is held, only the kill's own commands are typed

    def slot(self, deadline: float) -> "_Slot":
        """Queues for the sole right to type commands. A caller whose deadline passes first gets `busy`."""
        return _Slot(self, self._queue, deadline)

    async def start(self, order: Order) -> Run:
        """Types a command. Call it in a `slot`."""
        self.queued_at = self.queued_at or time.monotonic()
        try:
            is_verbatim = self._console.journal.header.framing == "verbatim"
            return await (self._start_verbatim(order) if is_verbatim else self._start_exact(order))
        finally:
            self.queued_at = 0.0

    async def _start_exact(self, order: Order) -> Run:
        cut = partial(CommandLines.of, order.command, self._console.transcoder.encoding)
        lines = await asyncio.to_thread(cut) if len(order.command) > _LONG_COMMAND else cut()
        await self._get_ready(order)
        while True:
            try:
                approval = order.permit()
                break
            except ContextNeeded as needed:
                await self._read_context(order, needed.variables)
        assert self._state.context
        clearing, by_hand = self._typist.clearing(), self._state.typed_since_run
        run = self.open_run(self._state.context.shell, order, approval)
        marker_id = f"{run.context.shell}.{run.serial}"
        wrapper = framing.wrapper(marker_id, lines, _MODES.get(order.kind, "run"), distrust_modes=by_hand)
        self._typist.type(wrapper, clearing=clearing)
        is_bare = framing.is_read_bare(lines, distrust_modes=by_hand)
        self._reader.courier.expect(marker_id, lines, is_read_bare=is_bare)
        self.watchdog.watch()
        return run

    async def read_directory(self, caller: Caller, deadline: float, variables: Collection[str] = ()) -> None:
        """Asks the shell where it is, for a verdict on something that is not a command to start."""
        order = Order("", caller, no_verdict, deadline)
        async with self.slot(deadline):
            await self._await_known_shell(order)
            await self._read_context(order, variables)

    async def _read_context(self, order: Order, variables: Collection[str]) -> None:
        await self._ask(order, framing.ask_context(variables, secrets.token_hex(4)))
        await self._await_known_shell(order)

    async def check_locale(self, caller: Caller) -> None:
        """Raises unless the shell shows that it reads UTF-8 as we do, or `Busy` if none is at its prompt."""
        order, state = Order("", caller, no_verdict, time.monotonic() + _LEAST_FOR_GREETING_S), self._state
        is_known = bool(state.context) and state.phase in (Phase.AT_PROMPT, Phase.PROMPT_DUE)
        next_move = self._known_shell if is_known else partial(readiness.new_shell, vouched=False)
        async with self.slot(order.deadline):
            await self._ask_locale(order, next_move, keep_status=is_known)

    async def _ask_locale(self, order: Order, next_move: Callable[..., Move], *, keep_status: bool) -> None:
        await self._await_shell(order, next_move)
        answer = await self._ask(order, framing.ask_locale(self._token, keep_status=keep_status))
        if answer.fields != [locales.FIT]:
            with suppress(Error):  # until its prompt, the caller's next keys would pass for a program's
                await self._await_shell(order, next_move)
            raise locales.unfit()
        await self._await_shell(order, next_move)

    def running(self) -> str | None:
        """What holds the terminal, if that is not a shell at its prompt."""
        run = self._console.runs.current
        if run:
            return run.command
        return readiness.running_program(self._state, View(self._console), self.outer_line())

    def outer_line(self) -> str | None:
        """The line that our shell is at, when no run stands for it. It may be known only by its echo."""
        state = self._state
        if state.taken_offset and not state.outer_line:
            return command_in(self._console.shown(state.prompt_offset, state.taken_offset), "", [])
        return state.outer_line

    def busy(self) -> Busy:
        return readiness.busy(
            self._state, View(self._console), self.running(), self._console.journal.header.name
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
            await self._await_shell(order, partial(readiness.new_shell, vouched=order.adopt), leave_tmux=True)
            await self._adopt(order)
        try:
            await self._await_known_shell(order)
        except ShellChanged:
            offered = "" if order.adopt else state.unfinished_adoption
            if not (order.adopt or offered):
                raise
            if offered and state.typed_ahead:  # dash may be running such a line
                await self._await_shell(order, partial(readiness.new_shell, vouched=False))
            await (self._greet(order, replacing=offered) if offered else self._adopt(order))
            await self._await_known_shell(order)
        if state.context and state.context.helpers != framing.helpers_version():
            await self._greet(order, replacing=state.context.shell)
            await self._await_known_shell(order)
        if order.adopt:
            self.fallback.at_known_prompt(order.caller, self.queued_at)

    async def _adopt(self, order: Order) -> None:
        self.fallback.before_greeting(order.caller, self.queued_at)
        await self._greet(order)

    def _known_shell(self, state: ShellState, view: View) -> Move:
        return readiness.known_shell(state, view, prompt_has_text=self._prompt_has_text)

    async def _await_known_shell(self, order: Order) -> None:
        await self._await_shell(order, self._known_shell)
        if self._state.phase is Phase.AT_PROMPT:
            self._prompt_has_text = self._console.prompt_drawn
        self._reader.abandon_run()  # a person's, which took our prompt hook away

    async def _await_shell(
        self, order: Order, next_move: Callable[..., Move], *, leave_tmux: bool = False
    ) -> None:
        """Returns once a line may be typed, and nothing has been awaited since that was found."""
        console, state = self._console, self._state
        give_up = self._give_up_at(order)
        while True:
            if console.is_reconnecting:
                await console.await_connection(give_up)
            self._admit(order)
            if leave_tmux and tmux.may_step_out(console):
                await tmux.step_out(console, order.notify)
                leave_tmux, give_up = False, max(give_up, time.monotonic() + SLOW_SHELL_S)
                continue
            is_behind_kill = self.killing.locked() and order.kind != "internal"
            view = View(console)
            if not (state.context or order.adopt) and console.transport.is_gateway_prompt(view.line):
                hint = "connect again with " + step("restart", session=console.journal.header.name)
                raise ShellChanged("the gateway's own prompt is back, so the command did not run", hint)
            match Move.WAIT if is_behind_kill else next_move(state, view):
                case Move.TYPE:
                    return
                case Move.PRESS_ENTER:
                    self.press("\r")
                case Move.WAIT if time.monotonic() < give_up:
                    await console.changed.wait(time.monotonic() + _LOOK_AGAIN_S)
                case Move.SHELL_CHANGED:
                    raise state.shell_changed("so the command did not run")
                case Move.LOGIN_REQUIRED:
                    hint = "a human answers it in " + step("attach", session=console.journal.header.name)
                    raise LoginRequired(f"the login asks {view.line.strip()!r}", hint)
                case _:
                    raise self.busy()

    def _give_up_at(self, order: Order) -> float:
        """The caller's deadline, for all of its waits together. Only a very near one is put off."""
        has_answered = self._typist.answered_at > self.queued_at
        return max(
            order.deadline, self.queued_at + (_LEAST_FOR_GREETING_S if has_answered else _LEAST_FOR_PROMPT_S)
        )

    def _admit(self, order: Order) -> None:
        self._console.check_live()
        self._keyboard.admit(order.caller.kind)

    def open_run(self, shell: str, order: Order, approval: str | None, *, beside: bool = False) -> Run:
        """Journals the command. The evidence comes first: what cannot be recorded is not run."""
        console, caller = self._console, order.caller
        serial, shown = console.runs.next_serial, events.storable(order.label or order.command)
        typed = events.RunTyped(
            serial,
            shell,
            shown,
            caller.kind,
            caller.id,
            kind=order.kind,
            reader=caller.reader,
            approval=approval,
            beside=beside,
        )
        try:
            console.record(typed, required=True)
        except OSError as error:
            message = f"the journal cannot be written, so the command did not run: {error.strerror}"
            raise StorageFailed(message, "free some space, for one with " + step("prune")) from None
        return console.runs.by_serial[serial]

    async def _greet(self, order: Order, replacing: str = "") -> None:
        """Gives the shell the helpers and an id, after putting bash or sh in the place of another kind."""
        try:
            answer = await self._offer_helpers(order, replacing)
            if answer == "other":
                await self._ask(order, framing.leave_shell(self._token))
                await self._await_shell(order, partial(readiness.new_shell, vouched=order.adopt))
                answer = await self._offer_helpers(order)
        finally:
            self._typist.stop_asking()
        if answer == "changed":
            self._console.record(events.ShellLost())
            await self._await_known_shell(order)
        if answer in framing.DIALECTS:
            raise self._reader.courier.refusal("a line that sets the shell up")
        if answer:
            raise Unreachable("this shell is not a POSIX shell", "start bash or sh with " + step("send_line"))

    async def _offer_helpers(self, order: Order, replacing: str = "") -> str | None:
        """None if the shell took them, or else why not: see `load.sh`."""
        is_retry = replacing and replacing == self._state.offered_id  # this answer may be lost too
        shell = replacing if is_retry else "s" + secrets.token_hex(2)
        hello = framing.hello(self._token, shell, keep_status=bool(replacing))
        in_reach = self._console.transport.local_shell(None) is not None
        own = self._console.transport.pid if in_reach else None
        helpers = framing.helpers(self._token, shell, replacing, in_reach=in_reach, own=own)
        answer = await self._ask(order, hello, (f"{shell}.0", helpers))
        return None if answer.kind == "ready" else answer.fields[0]

    async def _ask(self, order: Order, line: bytes, then: tuple[str, CommandLines] | None = None) -> Marker:
        self._admit(order)
        return await self._typist.ask(line, partial(self._give_up_at, order), then)

    async def _start_verbatim(self, order: Order) -> Run:
        """Types a command unchanged, into a shell that has no helpers."""
        console = self._console
        verbatim.line(self._token, verbatim.SHELL, order.command)  # what is unfit is refused without a wait
        console.transcoder.to_terminal(order.command.encode())
        next_move = partial(readiness.verbatim_shell, vouched=order.adopt)
        if console.transcoder.encoding == UTF8 and not order.command.isascii():
            await self._ask_locale(order, next_move, keep_status=False)
        else:
            await self._await_shell(order, next_move)
        line = verbatim.line(self._token, f"{verbatim.SHELL}.{console.runs.next_serial}", order.command)
        approval = order.permit()
        self._reader.abandon_run()
        echo = verbatim.Echo(self._token, paste_mode=console.screen.bracketed_paste)
        try:
            self._typist.type(line, echo, clearing=self._typist.clearing())
            if len(line) > verbatim.SURE_LINE_BYTES:
                echo_due, give_up = time.monotonic() + _VERBATIM_ECHO_S, self._give_up_at(order)
                if not await console.changed.until(lambda: echo.whole, min(echo_due, give_up)):
                    if give_up < echo_due:
                        raise Busy(
                            "the time was up before the shell had shown the whole line, so nothing ran",
                            "allow it longer, or shorten the command",
                        )
                    raise TooLarge(
                        "this shell cuts a line of that length, so nothing ran", "shorten the command"
                    )
                self._admit(order)
            run = self.open_run(verbatim.SHELL, order, approval)
        except BaseException:
            console.write(framing.KILL_LINE)
            self._reader.release_echo()
            raise
        console.write(b"\r")
        self.watchdog.watch()
        return run


class _Slot:
    """The sole right to type commands, held for the length of an `async with` block."""

    def __init__(self, scheduler: Scheduler, queue: asyncio.Lock, deadline: float) -> None:
        self._scheduler = scheduler
        self._queue = queue
        self._deadline = deadline

    async def __aenter__(self) -> None:
        queued_at = time.monotonic()
        # A timer would be a part of each short run's time.
        await (self._wait_in_queue() if self._queue.locked() else self._queue.acquire())
        self._scheduler.queued_at = queued_at

    async def _wait_in_queue(self) -> None:
        try:
            async with asyncio.timeout(self._deadline - time.monotonic()):
                await self._queue.acquire()
        except TimeoutError:
            busy = self._scheduler.busy()
            raise Busy(f"timed out in the queue: {busy.message}", busy.advice) from None

    async def __aexit__(self, *_: object) -> None:
        self._scheduler.queued_at = 0.0
        self._queue.release()
