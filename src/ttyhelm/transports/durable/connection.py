"""Keeps in touch with one holder, over one line after another."""

import asyncio
import logging
import secrets
import time
from collections.abc import Callable
from contextlib import suppress
from itertools import count
from typing import Any, Protocol

from ttyhelm.api.advice import step
from ttyhelm.api.errors import Error, LoginRequired, SessionEnded, Unreachable
from ttyhelm.transports.durable.dialer import Dialer
from ttyhelm.transports.durable.line import Line
from ttyhelm.transports.durable.program import Boot, source
from ttyhelm.transports.holder.frames import FAREWELL, HELLO, WELCOME, Frame
from ttyhelm.transports.holder.link import TICK_S, Link
from ttyhelm.transports.holder.streams import Control

_PING_S, _PINGS = 2.5, 4  # so many go unanswered before the line counts as lost
_HELLO_S, _HELLOS, _HELLOS_ON_OLD_LINE = 0.25, 60, 16
_LEAST_PAUSE_S, _LONGEST_PAUSE_S = 0.1, 30.0
_STOP_S = 6.0

log = logging.getLogger(__name__)


def connecting() -> Unreachable:
    return Unreachable("it is connecting", "wait a moment")


class User(Protocol):
    """Something that has a stream on a connection."""

    def connection_changed(self) -> None: ...

    def reported(self, facts: dict[str, Any]) -> None: ...


class _Reports(Control):
    def __init__(self, users: dict[int, User]) -> None:
        super().__init__()
        self._users = users

    def arrived(self) -> None:
        for facts in self.messages():
            if user := self._users.get(facts["stream"]):
                user.reported(facts)


class Connection:
    """The daemon's end of the link to a holder. It connects again until the holder is gone."""

    def __init__(self, dialer: Dialer) -> None:
        self.dialer = dialer
        self.link = Link(types=True)
        self.users: dict[int, User] = {}
        self.shells: set[int] = set()  # the holder is told to quit with the last
        self.outage: Error | None = connecting()
        self.failure: Error | None = None  # why it has ended for good
        self.line: Line | None = None
        self.on_login_output: Callable[[bytes], None] = lambda _: None
        self._control = _Reports(self.users)
        self.link.add(self._control)
        self._name = secrets.token_hex(4).encode()  # by which the holder tells a new daemon
        self._numbers = count(secrets.randbelow(2**20) * 256 + 2, 2)  # an earlier daemon's shells have others
        self._loop = asyncio.get_running_loop()
        self._unread: list[bytes] = []
        self._flush_soon: asyncio.Handle | None = None
        self._tick: asyncio.TimerHandle | None = None
        self._was_heard = self._is_wanted_later = self._is_quitting = False
        self._hurry = asyncio.Event()
        self.task = asyncio.create_task(self._stay_connected())

    def new_number(self) -> int:
        """For a stream. The next number is free too."""
        return next(number for number in self._numbers if number not in self.link.streams)

    def order(self, do: str, stream: int, **details: Any) -> None:
        self._control.say(do=do, stream=stream, **details)
        self.flush()

    def flush(self) -> None:
        """Sends what there is, once the present step is over: by then the journal knows of it."""
        self._flush_soon = self._flush_soon or self._loop.call_soon(self._exchange)

    def forget(self, number: int) -> None:
        self.link.streams.pop(number, None)
        self.users.pop(number, None)

    def hurry(self) -> None:
        """Cuts the pause before the next try short."""
        if isinstance(self.outage, LoginRequired) and not self.line:
            self._set_outage(connecting())
        self._hurry.set()

    def end_shell(self, number: int) -> None:
        self.order("close", number)
        self.release(number)

    def release(self, number: int) -> None:
        self.shells.discard(number)
        if not self.shells and not self._is_wanted_later and not self._is_quitting:
            self._is_quitting = True
            self.order("quit", 0)
            self.dialer.forget()
            if not (self.dialer.record.directory or (self.line and self.line.is_booting)):
                self.task.cancel()
        self.hurry()

    async def ended(self) -> bool:
        """Waits a while for the holder to obey `end_shell`. If it does not, the tries go on meanwhile."""
        give_up = time.monotonic() + _STOP_S
        while not self.task.done() and (self._is_quitting or not self._control.is_settled):
            if time.monotonic() > give_up:
                return False
            await asyncio.wait([self.task], timeout=TICK_S)
        return True

    def leave_shell(self, number: int) -> None:
        """Leaves it to the next daemon."""
        self.shells.discard(number)
        self._is_wanted_later = True

    async def _stay_connected(self) -> None:
        lost_at = time.monotonic()
        try:
            while True:
                try:
                    await self._connect()
                    await self._converse()
                except Error as error:
                    was_up = not self.outage
                    lost_at = time.monotonic() if was_up else lost_at
                    away_s = time.monotonic() - lost_at
                    if isinstance(error, SessionEnded) or not self.dialer.record.directory:
                        raise
                    if away_s > self.dialer.record.expiry:
                        raise SessionEnded(f"its holder has expired, as {error.message}") from None
                    self._drop_line()
                    self._set_outage(error)
                with suppress(TimeoutError):
                    pause = 0 if was_up else min(max(away_s / 10, _LEAST_PAUSE_S), _LONGEST_PAUSE_S)
                    await asyncio.wait_for(self._hurry.wait(), pause)
                self._hurry.clear()
        except Exception as error:  # it must end the sessions, not hang their callers
            if not isinstance(error, Error):
                log.exception("the connection to a holder failed")
            self.failure = error if isinstance(error, Error) else Error(f"the connection failed: {error!r}")
            self.dialer.forget()
            self._tell_users()
        finally:
            self._drop_line(keep=self._is_wanted_later and not self.failure)

    async def _connect(self) -> None:
        if carrier := await self.dialer.take_back():
            with suppress(Unreachable):
                return await self._greet(self._use(Line(carrier, self._login_changed)), _HELLOS_ON_OLD_LINE)
            self._drop_line()
        record = self.dialer.record
        preparing = self._loop.run_in_executor(None, source)
        notify = self.dialer.notify
        line = self._use(Line(await self.dialer.dial(), self._login_changed))
        await line.reach_prompt(notify)
        await preparing
        self.dialer.attached(
            *await line.attach(Boot(f"ttyhelm-{record.id}", record.directory, record.expiry))
        )
        return await self._greet(line, _HELLOS)

    def _use(self, line: Line) -> Line:
        self.line, line.on_login_output = line, lambda data: self.on_login_output(data)
        return line

    async def _greet(self, line: Line, tries: int) -> None:
        self.link.restart(secrets.randbits(31))
        line.on_frames = self._gather
        for _ in range(tries):
            self._say_hello(line)
            await line.wait(_HELLO_S)
            if not self.outage:
                return
        raise Unreachable("the holder does not answer", "wait a moment")

    async def _converse(self) -> None:
        """Counts pings and not seconds, so that a daemon which was itself held up does not hang up."""
        line, unanswered = self.line, 0
        assert line
        while unanswered <= _PINGS:
            self._was_heard = False
            await line.wait(_PING_S)
            unanswered = 0 if self._was_heard else unanswered + 1
            if unanswered:
                self._say_hello(line)
        raise Unreachable("the connection fell silent", "check the network")

    def _say_hello(self, line: Line) -> None:
        line.carrier.write(self.link.codec.encode(Frame(HELLO, 0, self.link.codec.seed, self._name)))

    def _gather(self, data: bytes) -> None:
        """One read of a socket gives many small messages, which cost far less when they are taken as one."""
        self._unread.append(data)
        self.flush()

    def _exchange(self) -> None:
        unread, self._unread = b"".join(self._unread), []
        try:
            self._take(unread)
        finally:
            self._flush_soon = None
        self._send()

    def _take(self, data: bytes) -> None:
        if not (frames := data and self.link.codec.decode(data)) or not (line := self.line):
            return
        self._was_heard, outage = True, self.outage
        if outage and any(each.kind == WELCOME for each in frames):
            self.outage = None
            line.wake()
        self.link.receive(frames, time.monotonic())
        if outage is not self.outage:
            self._tell_users()
        if frames[-1].kind == FAREWELL:  # from here on, a shell may be reading
            line.closed("the holder let go of the terminal")
            if frames[-1].payload:
                line.lost = SessionEnded("its holder was stopped")

    def _send(self) -> None:
        if self.line and not self.outage and not self.line.lost:
            if output := self.link.output(time.monotonic()):
                self.line.carrier.write(output)
            if self._tick and self.link.pause < TICK_S:
                self._tick.cancel()
                self._tick = None
            if not self._tick and not self.link.is_idle:  # uvloop would round a shorter pause down to none
                self._tick = self._loop.call_later(max(self.link.pause, 0.001), self._on_tick)

    def _on_tick(self) -> None:
        self._tick = None
        self.flush()

    def _drop_line(self, *, keep: bool = False) -> None:
        if line := self.line:
            self.line = None
            self.dialer.hang_up(line, keep=keep)

    def _login_changed(self) -> None:
        if self.line and self.line.question is not None:
            hint = "a person types the answer in " + step("attach", session="NAME")
            self._set_outage(LoginRequired(f"the login asks {self.line.question!r}", hint))
        else:
            self._set_outage(connecting())

    def _set_outage(self, outage: Error) -> None:
        self.outage = outage
        self._tell_users()

    def _tell_users(self) -> None:
        for user in list(self.users.values()):
            user.connection_changed()
