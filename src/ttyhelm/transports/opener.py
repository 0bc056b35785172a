"""Chooses the transport for a target."""

from functools import cached_property
from typing import TYPE_CHECKING, Any

from ttyhelm.api.advice import step
from ttyhelm.api.errors import BadRequest, Unreachable
from ttyhelm.config import SettingsFile
from ttyhelm.paths import Home
from ttyhelm.transports.base import Launch, Transport
from ttyhelm.transports.containers import Containers
from ttyhelm.transports.durable.holders import Holders
from ttyhelm.transports.foreground import program_name
from ttyhelm.transports.gateway import GatewayTransport
from ttyhelm.transports.keeper_link import KeeperLink
from ttyhelm.transports.pty import PtyTransport
from ttyhelm.transports.relays import REMOTE_RELAYS
from ttyhelm.transports.remote_programs import REMOTE_PROGRAMS, spawn_exec, spawn_ssh
from ttyhelm.transports.targets import Docker, Gateway, Kubernetes, Local, Ssh, Target, Web

if TYPE_CHECKING:
    from ttyhelm.transports.web import WebTerminals

_KEPT = {kind.name: kind for kind in (PtyTransport, *REMOTE_PROGRAMS)}


class Opener:
    def __init__(self, keeper: KeeperLink, home: Home, settings: SettingsFile) -> None:
        self._keeper = keeper
        self._home = home
        self._settings = settings
        self.containers = Containers(keeper)
        self.holders = Holders(home.state / "holders", self, keeper)

    @cached_property
    def web(self) -> "WebTerminals":
        from ttyhelm.transports.web import WebTerminals  # local sessions need not load aiohttp

        return WebTerminals(self._home, self._settings)

    async def open(self, target: Target, launch: Launch) -> Transport:
        if isinstance(target, Local):
            argv = launch.program or [launch.env.get("SHELL") or "/bin/sh"]
            return await PtyTransport.spawn(self._keeper, argv, launch)
        if isinstance(target, Ssh):
            return await spawn_ssh(self._keeper, target, launch)
        if isinstance(target, Docker | Kubernetes):
            return await spawn_exec(self._keeper, target, await self.containers.mark(target, launch), launch)
        if launch.program:
            kind = "a web terminal" if isinstance(target, Web) else "a gateway"
            raise BadRequest(f"{kind} chooses its own program", "start the session, then use " + step("run"))
        if isinstance(target, Gateway):
            return await GatewayTransport.open(self._keeper, target, launch, self._home.config)
        return await self.web.open(target, launch)

    async def reattach(
        self, transport_name: str, session_id: str, handle: dict[str, Any], site: str | None
    ) -> Transport:
        """The terminal of a session that an earlier daemon left running."""
        if kept := _KEPT.get(transport_name):
            return kept(self._keeper, await self._keeper.take(session_id))
        if transport_name == GatewayTransport.name:
            return await GatewayTransport.take_back(self._keeper, session_id)
        if transport_name == "jupyter":
            return self.web.reattach(session_id, handle, site)
        raise Unreachable("the connection went with it")

    async def close(self) -> None:
        """For when every session has been stopped or suspended."""
        await self.holders.close()
        if "web" in vars(self):
            await self.web.close()


def is_remote(target: Target, program: list[str] | None) -> bool:
    return not isinstance(target, Local) or bool(program and program_name(program) in REMOTE_RELAYS)
