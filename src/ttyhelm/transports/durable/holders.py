"""The daemon's holders: starting a shell in one, and finding it again."""

import asyncio
import os
import secrets
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec

from ttyhelm.api.errors import Unreachable
from ttyhelm.transports.base import Launch, Position, Transport
from ttyhelm.transports.durable.connection import Connection
from ttyhelm.transports.durable.dialer import STASH, Carriers, Dialer, Record
from ttyhelm.transports.durable.transport import DurableTransport
from ttyhelm.transports.durable.typed_input import TypedInput
from ttyhelm.transports.keeper_link import KeeperLink
from ttyhelm.transports.shielded_tasks import ShieldedTasks
from ttyhelm.transports.targets import Local, Target

_START_S = 60.0  # from the moment when the holder runs
_CLOSE_S = 5.0
_NOT_YET_RESUMED = -1  # stands for a holder's other shells, so that it does not quit with the first


class Holders:
    """The connections to holders. Sessions that are copies of each other share one."""

    def __init__(self, directory: Path, carriers: Carriers, keeper: KeeperLink) -> None:
        self._directory = directory
        self._carriers = carriers
        self._keeper = keeper
        self._connections: dict[str, Connection] = {}
        self._undoing = ShieldedTasks()  # starts that failed or were called off
        self._closing = ShieldedTasks()  # lines that were hung up

    async def start(self, target: Target, launch: Launch, site: str | None, expiry: float) -> Transport:
        """Returns once the shell runs, or the login asks a question."""
        record = Record(
            id=secrets.token_hex(8),
            expiry=expiry,
            cwd=launch.cwd,
            site=site,
            transport=launch.transport,
            headless=launch.headless,
        )
        outer, inner = _programs(target, launch.program)
        return await self._spawn(self._connect(record, target, replace(launch, program=outer)), launch, inner)

    async def start_beside(self, model: Transport, target: Target, launch: Launch) -> Transport:
        """Another shell in the holder of a durable session."""
        connection = self._connections[model.handle()["holder"]]
        if outage := connection.outage:
            raise type(outage)(f"the session to copy is reconnecting: {outage.message}", outage.advice)
        return await self._spawn(connection, launch, _programs(target, launch.program)[1])

    async def kept_address(self, handle: dict[str, Any]) -> str | None:
        """The whole address of a session that an earlier daemon left."""
        return (await self._stashed(handle["holder"])).get("url")

    async def resume(
        self,
        session_id: str,
        handle: dict[str, Any],
        target: Target,
        program: list[str] | None,
        position: Position,
        size: tuple[int, int],
    ) -> Transport:
        """The shell that an earlier daemon left. It connects in the background."""
        typed_input = TypedInput(self._keeper, session_id)
        if not (connection := self._connections.get(handle["holder"])):
            record = self._load(handle["holder"])
            env = (await self._stashed(record.id)).get("env") or dict(os.environ)
            outer = _programs(target, program)[0]
            launch = Launch(id="", program=outer, env=env, cwd="/", cols=0, rows=0, notify=lambda _: None)
            connection = self._connect(record, target, launch)
            connection.shells.add(_NOT_YET_RESUMED)
        transport = DurableTransport(connection, handle["stream"], typed_input)
        await transport.resume(position, size)
        return transport

    def tidy(self) -> set[str]:
        """Call it when all sessions have been resumed. Gives the ids of the carriers in use."""
        for connection in self._connections.values():
            connection.release(_NOT_YET_RESUMED)
        for path in self._directory.glob("*.json"):
            if path.stem not in self._connections:
                path.unlink(missing_ok=True)
                self._keeper.unstash(STASH + path.stem)
        return {each.dialer.record.carrier_id for each in self._connections.values()}

    def hurry(self) -> None:
        """Has those that are reconnecting try now."""
        for connection in self._connections.values():
            connection.hurry()

    async def close(self) -> None:
        await self._undoing.finish()
        connections = list(self._connections.values())
        for connection in connections:
            connection.task.cancel()
        if connections:
            await asyncio.wait([each.task for each in connections])
        await self._closing.finish(_CLOSE_S)

    def _connect(self, record: Record, target: Target, launch: Launch) -> Connection:
        self._connections = {key: each for key, each in self._connections.items() if not each.task.done()}
        path = self._path(record.id)
        dialer = Dialer(record, path, target, launch, self._carriers, self._keeper, self._closing)
        connection = self._connections[record.id] = Connection(dialer)
        return connection

    async def _spawn(self, connection: Connection, launch: Launch, argv: list[str] | None) -> Transport:
        transport = DurableTransport(connection, connection.new_number(), TypedInput(self._keeper, launch.id))
        transport.spawn(argv or [], launch.cols, launch.rows)
        try:
            while transport.connecting and not transport.login_pending and not transport.failure:
                transport.changed.clear()
                async with asyncio.timeout(_START_S if connection.dialer.record.directory else None):
                    await transport.changed.wait()
            if transport.failure:
                raise transport.failure
        except BaseException as error:
            await self._undoing.run(transport.stop(0))
            if isinstance(error, TimeoutError):
                raise Unreachable("the holder does not answer", "try again") from None
            raise
        return transport

    def _path(self, holder: str) -> Path:
        return self._directory / f"{holder}.json"

    def _load(self, holder: str) -> Record:
        with suppress(OSError, msgspec.DecodeError):
            if (record := msgspec.json.decode(self._path(holder).read_bytes(), type=Record)).directory:
                return record
        raise Unreachable("the way back to its holder was not kept")

    async def _stashed(self, holder: str) -> dict[str, Any]:
        return next((each.data for each in await self._keeper.stashed(STASH + holder)), {})


def _programs(target: Target, program: list[str] | None) -> tuple[list[str] | None, list[str] | None]:
    """What is run to get there, and what is run there. A local program, such as ssh, is the way."""
    return (program, None) if isinstance(target, Local) else (None, program)
