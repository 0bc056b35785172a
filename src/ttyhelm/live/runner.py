"""Types commands, one at a time, into a shell that has our helpers."""

import asyncio
import secrets
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from ttyhelm.api.errors import BadRequest, Busy, ShellChanged, StorageFailed, TooLarge, Unreachable
from ttyhelm.api.wire import MAX_COMMAND_BYTES
from ttyhelm.journal import events
from ttyhelm.live.console import Console
from ttyhelm.live.readiness import Readiness, in_multiplexer
from ttyhelm.live.run import Run
from ttyhelm.live.shell_reader import ShellReader
from ttyhelm.policy.caller import Caller
from ttyhelm.shell import framing

_ECHO_S = 2.0
_SILENCE_S = 4.0
_GREETING_S = 60.0


def check_command(command: str) -> None:
    if "\0" in command:
        raise BadRequest("the command holds a NUL, which no shell can take", r"write it as printf '\0'")
    if len(command.encode(errors="surrogateescape")) > MAX_COMMAND_BYTES:
        raise TooLarge("the command is over 4 MB", "put the data in a file")


class Order(NamedTuple):
    command: str
    label: str | None
    caller: Caller
    deadline: float
    adopt: bool
    mode: framing.Mode | None
    admit: Callable[[], None]  # has the last word before anything is typed


@dataclass
class ShellTurn:
    """Callers queue for the shell. One whose deadline passes in the queue never gets it."""

    queue: asyncio.Lock
    readiness: Readiness
    deadline: float

    async def __aenter__(self) -> None:
        if not self.queue.locked():
            await self.queue.acquire()
            return
        try:
            async with asyncio.timeout(self.deadline - time.monotonic()):
                await self.queue.acquire()
        except TimeoutError:
            busy = self.readiness.busy()
            raise Busy(f"timed out in the queue: {busy.message}", busy.hint) from None

    async def __aexit__(self, *_: object) -> None:
        self.queue.release()


class Runner:
    def __init__(self, console: Console) -> None:
        self._console = console
        self._book = console.book
        self._queue = asyncio.Lock()
        self.reader = ShellReader(console)
        self.readiness = Readiness(console, self.reader)

    def turn(self, deadline: float) -> ShellTurn:
        return ShellTurn(self._queue, self.readiness, deadline)

    async def start(self, order: Order) -> Run:
        """Types the command, in the caller's turn."""
        identity = self._book.identity
        is_at_our_prompt = (
            identity and self.reader.prompt.shell == identity.shell and not self.reader.shell_gone
        )
        if not identity or (order.adopt and not is_at_our_prompt):
            await self.readiness.new_shell(
                max(order.deadline, time.monotonic() + _SILENCE_S), vouched=order.adopt
            )
            order.admit()
            await self._greet()
        try:
            await self.readiness.known_shell()
        except ShellChanged:
            if not order.adopt:
                raise
            await self._greet()
            await self.readiness.known_shell()
        order.admit()
        assert self._book.identity
        run = self._open_run(self._book.identity.shell, order)
        self.reader.type_veiled(framing.wrap(run.id, order.command, order.mode), run.id)
        return run

    def _open_run(self, shell: str, order: Order) -> Run:
        """The evidence comes first: what cannot be recorded is not run."""
        number = self._book.last_number + 1
        try:
            self._book.record(
                events.RunTyped(
                    number,
                    shell,
                    events.storable(order.label or order.command),
                    order.caller.kind,
                    order.caller.id,
                    lent=order.mode == "lent",
                    aside=order.label is not None,
                )
            )
        except OSError as error:
            message = f"the journal cannot be written, so the command did not run: {error.strerror}"
            raise StorageFailed(message, "free some space, for one with `wt prune --all`") from None
        return self._book.runs[number]

    async def _greet(self) -> None:
        """Finds out which shell is there, and gives it the helpers and an id."""
        console, token = self._console, self._console.journal.header.token
        (dialect,) = await self._ask(framing.hello(token), if_no_echo=framing.END_RAW_HELLO)
        if dialect not in framing.DIALECTS:
            self.reader.answer = None
            console.write(framing.leave_fish(token))
            await self._answer()
            (dialect,) = await self._ask(framing.hello(token))
        if dialect not in framing.DIALECTS:
            raise Unreachable("this shell is not a POSIX shell", "start bash or sh with `wt send --enter`")
        await self.readiness.prompt_text()
        shell = "s" + secrets.token_hex(2)  # a letter first: the id must not read as more digits of a status
        await self._ask(framing.install(token, shell, dialect))

    async def _ask(self, line: bytes, if_no_echo: bytes = b"") -> list[str]:
        console = self._console
        self.reader.type_veiled(line)
        try:
            echoes = await console.pulse.until(console.has_responded, time.monotonic() + _ECHO_S)
            if if_no_echo and not echoes:
                console.write(if_no_echo)
            return await self._answer()
        finally:
            self.reader.lift_veil()

    async def _answer(self) -> list[str]:
        console, reader = self._console, self.reader
        # A status line, such as tmux's, may never let the terminal fall silent.
        give_up = time.monotonic() + (_SILENCE_S if console.screen.alt_screen else _GREETING_S)
        while not reader.answer and console.quiet_for < _SILENCE_S and time.monotonic() < give_up:
            await console.pulse.wait(min(give_up, time.monotonic() + _SILENCE_S - console.quiet_for))
            console.check_live()
        if reader.answer:
            return reader.answer.fields
        reader.prompt.disturbed = True
        if not console.has_responded():
            hint = "it may be read-only: ttyd, for one, takes input only when started with -W (--writable)"
            raise Unreachable("the terminal ignores what is typed", hint)
        if console.screen.alt_screen:
            raise in_multiplexer()
        hint = "look with `wt snapshot`; commands need bash, zsh, dash, ash or fish, with no tmux in between"
        raise Busy("no shell answered at this terminal, so the command did not run", hint)
