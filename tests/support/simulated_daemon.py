"""The daemon's real services round a simulated terminal, with no socket, keeper or PTY."""

import asyncio
import shutil
import time
from collections import deque
from itertools import count
from unittest import mock

from tests.support.simulated_shell import DISOWN, PID, SimulatedTerminal
from ttyhelm.config import SettingsFile
from ttyhelm.crew.crew import Crew
from ttyhelm.live.change_signal import ChangeSignal
from ttyhelm.paths import Home
from ttyhelm.service.call import Services
from ttyhelm.service.jobs import Jobs
from ttyhelm.service.registry import Registry
from ttyhelm.service.starter import Starter
from ttyhelm.transports.base import Foreground, Traits, Transport
from ttyhelm.transports.keeper_link import KeeperLink
from ttyhelm.transports.opener import Opener


class PersonsKeys(bytes):
    """Keys that are still known for a person's when they reach the terminal."""


class Wire:
    """Carries pieces one way, in order, each after a delay. With no receiver it keeps them."""

    def __init__(self, delay, receiver=None):
        self.pieces = deque()
        self.used = ChangeSignal()
        self._delay = delay
        self._receiver = receiver

    def send(self, *piece):
        self.pieces.append((time.monotonic() + self._delay, *piece))
        asyncio.get_running_loop().call_later(self._delay + 1e-6, self._deliver)
        self.used.notify()

    def connect(self, receiver):
        self._receiver = receiver
        asyncio.get_running_loop().call_soon(self._deliver)

    def _deliver(self):
        while self._receiver and self.pieces and self.pieces[0][0] <= time.monotonic():
            self._receiver(*self.pieces.popleft()[1:])


class Line:
    """What outlives a daemon: the terminal, and the wires to it. The kernel sees into a local one."""

    def __init__(self, dialect, *, is_local):
        delay = 0.0002 if is_local else 0.015
        self.is_local = is_local
        self.output = Wire(delay)
        self.terminal = SimulatedTerminal(dialect, self.output.send)
        self.input = Wire(delay, self.terminal.arrive)

    def cut(self, random):
        """Loses the last of the input on its way and the first of the output, and says whether any was."""
        lost, typed = 0, [keys for _, keys, by_person in self.input.pieces if by_person]
        for wire, end in (self.input, -1), (self.output, 0):
            for _ in range(random.randint(0, len(wire.pieces))):
                lost += 1
                due, data, *rest = wire.pieces[end]
                if random.random() < 0.2 and len(data) > 1:
                    at = random.randrange(1, len(data))
                    wire.pieces[end] = (due, data[:at] if end else data[at:], *rest)
                    break
                del wire.pieces[end]
        if typed != [keys for _, keys, by_person in self.input.pieces if by_person]:
            self.input.send(DISOWN, True)
        return lost > 0


class SimulatedTransport(Transport):
    """One daemon's end of the line."""

    name = "pty"
    traits = Traits(reattachable=True)
    backlog = 0

    def __init__(self, line):
        self._line = line
        self._terminal = line.terminal
        self._is_open = True
        self.pid = PID if line.is_local else None

    def start(self, receiver):
        self._line.output.connect(receiver.received)

    def write(self, data):
        if self._is_open:
            self._line.input.send(data.decode(), isinstance(data, PersonsKeys))

    def suspend(self):
        self._is_open = False
        self._line.output.connect(None)

    def discard_backlog(self): ...
    async def drain(self): ...
    def resize(self, cols, rows): ...
    async def stop(self, grace): ...

    def foreground(self):
        terminal = self._terminal
        return self.pid and Foreground(
            command=terminal.program or terminal.dialect,
            is_shell=not terminal.program,
            is_relay=False,
            is_remote=False,
            line_editing=terminal.is_editing(),
            reading=terminal.reading and not self._line.input.pieces,
        )

    def awaits_input(self, foreground):
        return foreground and foreground.reading and not self._line.output.pieces

    def foreground_group(self):
        return self.pid and (1 if self._terminal.program else self._terminal.shells[-1].pid)


class SimulatedDaemon:
    """Starts, stops and crashes, in the order of steps that the real one has."""

    def __init__(self, directory, line, page):
        self._directory = directory
        self._line = line
        self._page = page
        self._lives = count()
        self._consoles = []
        self._state = directory / "state"
        self._bystanders = asyncio.all_tasks()
        self.requests = set()

    @property
    def session(self):
        (session,) = self.services.registry.live.values()
        return session

    async def start(self):
        home = Home(self._directory, self._state)
        self._state.mkdir(exist_ok=True)
        settings = SettingsFile(self._directory / "config.toml")
        settings.current()
        registry = Registry(home, settings)
        registry.keeper = mock.Mock(KeeperLink, **{"stashed.return_value": []})
        transport = SimulatedTransport(self._line)
        registry.opener = mock.Mock(Opener, **{"open.return_value": transport})
        registry.opener.reattach.return_value = transport
        registry.opener.holders = mock.Mock(**{"tidy.return_value": set()})
        registry.opener.containers = mock.AsyncMock(**{"end.return_value": None})
        jobs, crew = Jobs(home.state / "jobs.json"), Crew(home.state / "crew", settings)
        self.services = Services(registry, Starter(registry), jobs, crew, page=self._page)
        await registry.recover()
        self.services.approvals.recover()

    async def stop(self):
        self.services.stopping.set()
        for request in self.requests:
            request.cancel()
        if self.requests:
            await asyncio.wait(self.requests, timeout=2)
        await self.services.shielded.finish(10)
        await self.services.registry.shut_down(keep_sessions=True)
        await self.crash()

    async def crash(self):
        """The next daemon gets a copy of the files as they are now, so nothing that unwinds can reach it."""
        self.session.console.transport.suspend()
        self._consoles.append(self.session.console)
        self._state = shutil.copytree(self._state, self._directory / f"state-{next(self._lives)}")
        for task in asyncio.all_tasks() - self._bystanders:
            task.cancel()
        await asyncio.sleep(0)

    def close(self):
        for console in {*self._consoles, *(each.console for each in self.services.registry.live.values())}:
            console.close()
