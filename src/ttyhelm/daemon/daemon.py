"""Serves the socket until told to stop, or until there has been nothing to do for a while."""

import asyncio
import logging
import os
import signal
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from ttyhelm.api.advice import step
from ttyhelm.api.errors import Error, HeldByHuman, VersionMismatch
from ttyhelm.api.requests import GetDaemon, StopDaemon
from ttyhelm.api.results import DaemonInfo
from ttyhelm.config import SettingsFile
from ttyhelm.crew.crew import Crew
from ttyhelm.daemon.connection import Connection
from ttyhelm.daemon.memory import MemoryReclaimer
from ttyhelm.live.change_signal import deadline_in
from ttyhelm.live.keyboard import IDLE_S
from ttyhelm.paths import Home
from ttyhelm.policy.caller import Caller
from ttyhelm.service.call import Call, Services
from ttyhelm.service.dispatcher import dispatch, parse
from ttyhelm.service.jobs import Jobs
from ttyhelm.service.registry import Registry
from ttyhelm.service.starter import Starter
from ttyhelm.service.sweeper import sweep
from ttyhelm.version import VERSION
from ttyhelm.web import verbs  # also registers the handlers

_TICK_S = 5.0
_PRUNE_EVERY_S = 3600.0
_FAREWELL_S = 2.0
_UNFINISHED_WORK_S = 10.0

log = logging.getLogger(__name__)


class Daemon:
    """The process that holds the sessions."""

    def __init__(self, home: Home) -> None:
        self._home = home
        self._settings = SettingsFile(home.config_file)
        self._registry = Registry(home, self._settings)
        jobs, crew = Jobs(home.state / "jobs.json"), Crew(home.state / "crew", self._settings)
        self._services = Services(self._registry, Starter(self._registry), jobs, crew)
        crew.on_change = self._services.page.changed
        crew.on_seat_change = self._services.notifier.member_changed
        self._services.on_shutdown.append(self._services.notifier.close)
        self._registry.on_change = self._services.page.changed
        self._connections: set[Connection] = set()
        self._stopping = self._services.stopping
        self._keep_sessions = True
        self._sessions_stopped = asyncio.Event()
        self._last_needed = time.monotonic()
        self._memory = MemoryReclaimer(_TICK_S)

    async def serve(self, on_ready: Callable[[], object]) -> None:
        loop = asyncio.get_running_loop()
        for number in signal.SIGTERM, signal.SIGINT:
            loop.add_signal_handler(number, self._stopping.set)
        with suppress(Error):  # the first request reports it
            self._settings.current()
        await self._registry.recover()
        panes = [session for session in self._registry.live.values() if session.header.member]
        self._services.crew.recover(panes, self._registry.archive)
        self._services.notifier.recover(self._services.crew.seats())
        self._services.approvals.recover()
        self._services.grants.recover()
        await self._services.workspaces.recover()
        await verbs.recover_servers(self._services)
        server = await self._listen()
        launcher = [sys.executable, "-P", "-m", "ttyhelm.client.autostart"]
        self._registry.keeper.set_launcher([*launcher, str(self._home.config), str(self._home.state)])
        on_ready()
        next_prune = next_sweep = 0.0
        while not await self._tick():
            if not self._home.socket.exists():  # a cleaner of temporary files took it
                server.close()
                server = await self._listen()
            if time.monotonic() > next_sweep:
                idle_s = self._settings.last_good.idle_exit
                next_sweep = time.monotonic() + idle_s / 10
                await sweep(self._registry, idle_s)
            if time.monotonic() > next_prune:
                next_prune = time.monotonic() + _PRUNE_EVERY_S
                with suppress(Error, OSError):
                    await self._registry.prune()
        server.close()
        self._home.socket.unlink(missing_ok=True)
        await self._shut_down()

    async def _listen(self) -> asyncio.AbstractServer:
        self._home.create()
        self._home.socket.unlink(missing_ok=True)
        return await asyncio.get_running_loop().create_unix_server(
            lambda: Connection(self._answer, self._connections), self._home.socket, backlog=1024
        )

    async def _tick(self) -> bool:
        """Whether it is time to go."""
        idle_exit = self._settings.last_good.idle_exit
        with suppress(TimeoutError):
            await asyncio.wait_for(self._stopping.wait(), min(_TICK_S, idle_exit / 2))
        if not self._home.state.exists():  # nobody can reach these sessions again
            self._keep_sessions = False
            return True
        self._memory.tick([session.console for session in self._registry.live.values()])
        is_answering = any(connection.task for connection in self._connections)
        if self._registry.live or is_answering or self._services.page.watched:
            self._last_needed = time.monotonic()
        if self._stopping.is_set():
            return True
        if is_idle := time.monotonic() - self._last_needed > idle_exit:
            self._keep_sessions = False  # there are none, and no next daemon is expected
        return is_idle

    async def _shut_down(self) -> None:
        if self._keep_sessions:  # their clients go on with the next daemon
            await self._services.approvals.dismiss_waiters()
            leaving = [connection.task for connection in self._connections if connection.task]
            for connection in list(self._connections):
                connection.close()
            if leaving:  # a transfer, for one, gives the terminal back as it goes
                await asyncio.wait(leaving, timeout=_FAREWELL_S)
            await self._services.shielded.finish(_UNFINISHED_WORK_S)
        await asyncio.gather(*(close() for close in self._services.on_shutdown))
        await self._services.starter.close()
        await self._registry.shut_down(keep_sessions=self._keep_sessions)
        self._sessions_stopped.set()
        if answering := [connection.task for connection in self._connections if connection.task]:
            await asyncio.wait(answering, timeout=_FAREWELL_S)

    async def _respect_holds(self, caller: Caller, keep_sessions: bool) -> None:
        """Refuses an agent that would end a session whose keyboard a person holds."""
        for session in list(self._registry.live.values()) if caller.kind == "agent" else ():
            console, keyboard = session.console, session.keyboard
            if not (keep_sessions and console.transport.traits.reattachable):
                await console.changed.until(lambda: keyboard.hold != "typing", deadline_in(IDLE_S + 1))  # noqa: B023
                if keyboard.hold and not console.ending:
                    message = f"a human holds the keyboard of {session.header.name!r}, which would be ended"
                    raise HeldByHuman(message, "wait until they hand it back, or ask them to stop the daemon")

    async def _tell_of_shells_left(self, connection: Connection) -> None:
        """Waits for the sessions to be stopped, and names those whose far side the order did not reach."""
        sessions = list(self._registry.live.values())
        await self._sessions_stopped.wait()
        for session in sessions:
            if session.console.transport.outage and not self._keep_sessions:
                connection.notify(
                    f"the far side of {session.header.name!r} cannot be reached,"
                    " so its shell may still run until `durable_expiry` is up"
                )

    async def _answer(self, connection: Connection, envelope: dict[str, Any]) -> Any:
        self._last_needed = time.monotonic()
        verb, fields = envelope.get("verb", ""), envelope.get("fields")
        sessions = len(self._registry.live)
        if verb == StopDaemon.__name__:
            keep_sessions = parse(fields, StopDaemon).keep_sessions
            await self._respect_holds(
                connection.peer.caller(envelope.get("claim"), self._registry), keep_sessions
            )
            self._keep_sessions = keep_sessions
            self._stopping.set()
            if not keep_sessions:
                await self._tell_of_shells_left(connection)
        if verb in (GetDaemon.__name__, StopDaemon.__name__):
            return DaemonInfo(
                pid=os.getpid(), version=VERSION, sessions=sessions, socket=str(self._home.socket)
            )
        if (version := envelope.get("version")) != VERSION:
            hint = "run " + step("restart_daemon") + ", which keeps local and ssh sessions"
            raise VersionMismatch(f"this client is version {version}, and the daemon is {VERSION}", hint)
        if self._stopping.is_set():
            connection.close()
            await asyncio.Future()
        caller = connection.peer.caller(envelope.get("claim"), self._registry)
        return await dispatch(Call(caller, connection, self._services), verb, fields)
