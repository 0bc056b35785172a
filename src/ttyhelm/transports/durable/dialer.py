"""The way to one holder, and what the next daemon needs of it."""

import logging
import secrets
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal, Protocol

import msgspec

from ttyhelm.api.advice import Notify
from ttyhelm.api.errors import Error, Unreachable
from ttyhelm.api.requests import TransportChoice
from ttyhelm.transports.base import Launch, Transport
from ttyhelm.transports.containers import Containers
from ttyhelm.transports.credential_files import save_credentials
from ttyhelm.transports.durable.line import SIZE, Line
from ttyhelm.transports.keeper_link import KeeperLink
from ttyhelm.transports.shielded_tasks import ShieldedTasks
from ttyhelm.transports.targets import Target, Web

STASH = "holder/"
_GRACE_S = 0.5

log = logging.getLogger(__name__)


class Record(msgspec.Struct, kw_only=True):
    """What is stored of a holder. The address and the caller's environment stay in the keeper's memory."""

    format: Literal[1] = 1
    id: str
    expiry: float
    cwd: str
    site: str | None = None
    transport: TransportChoice | None = None
    headless: bool = False
    directory: str = ""  # on the far side; empty until the holder has started
    python: str = ""
    carrier: str = ""  # the name of the transport that was opened last, and its id and handle
    carrier_id: str = ""
    carrier_handle: dict[str, Any] = {}


class Carriers(Protocol):
    """The source of the transports that are wrapped."""

    containers: Containers

    async def open(self, target: Target, launch: Launch) -> Transport: ...

    async def reattach(
        self, transport_name: str, session_id: str, handle: dict[str, Any], site: str | None
    ) -> Transport: ...


class Dialer:
    """Opens the same target again and again."""

    def __init__(
        self,
        record: Record,
        path: Path,
        target: Target,
        launch: Launch,
        carriers: Carriers,
        keeper: KeeperLink,
        closing: ShieldedTasks,
    ) -> None:
        self.record = record
        self._closing = closing
        self._path: Path | None = path
        self._target = target
        self._launch = replace(launch, cols=SIZE[0], rows=SIZE[1], headless=record.headless)
        self._carriers = carriers
        self._keeper = keeper
        self._has_old_carrier = bool(record.carrier)
        url = target.url if isinstance(target, Web) else None
        keeper.stash(STASH + record.id, {"url": url, "env": launch.env})

    @property
    def notify(self) -> Notify:
        """Reaches the caller until the first `dial`."""
        return self._launch.notify

    async def take_back(self) -> Transport | None:
        """The carrier that the last daemon left, which needs no new login."""
        record, has_one, self._has_old_carrier = self.record, self._has_old_carrier, False
        with suppress(Error):
            if has_one:
                return await self._carriers.reattach(
                    record.carrier, record.carrier_id, record.carrier_handle, record.site
                )
        return None

    async def dial(self) -> Transport:
        record = self.record
        cwd = record.cwd if Path(record.cwd).is_dir() else "/"
        launch = replace(self._launch, id=secrets.token_hex(6), cwd=cwd, transport=record.transport)
        try:
            carrier = await self._carriers.open(self._target, launch)
        except OSError as error:
            raise Unreachable(f"cannot connect: {error.strerror}", "check this machine") from None
        finally:
            self._carriers.containers.forget(launch.id)  # the holder ends what runs there
        self._launch = replace(self._launch, notify=lambda _: None)  # its caller has gone by the next time
        record.transport = "browser" if carrier.name == "browser" else "direct"
        record.carrier, record.carrier_id, record.carrier_handle = carrier.name, launch.id, carrier.handle()
        self._save()
        return carrier

    def attached(self, directory: str, python: str) -> None:
        self.record.directory, self.record.python = directory, python
        self._save()

    def hang_up(self, line: Line, *, keep: bool) -> None:
        """In the background: closing a dead connection takes seconds, and the next need not wait."""
        self._closing.run(line.close(_GRACE_S, keep=keep))

    def forget(self) -> None:
        if self._path:
            with suppress(OSError):
                self._path.unlink()
            self._path = None
            self._keeper.unstash(STASH + self.record.id)

    def _save(self) -> None:
        try:
            if self._path:
                save_credentials(self._path, self.record)
        except Error as error:
            log.warning("a durable session will not outlive this daemon: %s", error)
