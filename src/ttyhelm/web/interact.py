"""The HTTP server of `wt interact`."""

import asyncio
import secrets
import socket
from dataclasses import replace
from typing import Any

import msgspec
from aiohttp import web

from ttyhelm.api import interaction as api
from ttyhelm.api.errors import BadRequest, Denied, Error, NotFound, SessionEnded
from ttyhelm.api.forwards import LOOPBACK
from ttyhelm.api.requests import SessionRequest, TakeSnapshot
from ttyhelm.live.interaction import Interaction
from ttyhelm.patterns import compile_pattern
from ttyhelm.policy.caller import Caller
from ttyhelm.service.call import Call, NoChannel, Services
from ttyhelm.service.dispatcher import dispatch
from ttyhelm.service.verbs.interaction import start
from ttyhelm.web import servers
from ttyhelm.web.stash import INTERACTIONS

ROUTES: dict[tuple[str, str], type[SessionRequest[Any]]] = {
    ("GET", "health"): api.GetHealth,
    ("GET", "summary"): api.ListSteps,
    ("GET", "snapshot"): TakeSnapshot,
    ("POST", "command"): api.StepCommand,
    ("POST", "send"): api.StepSend,
    ("POST", "drain"): api.StepDrain,
    ("POST", "close"): api.StepClose,
}
_FAREWELL_S = 1.0


class InteractServer:
    """Serves one interaction. It acts for the caller that started it, and never as a person."""

    def __init__(self, call: Call, interaction: Interaction, listener: socket.socket, secret: str) -> None:
        self._call = Call(replace(call.caller, kind="agent"), NoChannel(), call.services)
        self.interaction = interaction
        self._kept = {"secret": secret, "caller": msgspec.to_builtins(call.caller)}
        self._prefix = f"/{secret}" if secret else ""
        self._listener = listener
        self.port = listener.getsockname()[1]
        self.url = f"http://{LOOPBACK}:{self.port}{self._prefix}"
        self._runner = web.ServerRunner(
            web.Server(self._answer, access_log=None), shutdown_timeout=_FAREWELL_S
        )
        self._stopping: asyncio.Task[None] | None = None

    async def start(self) -> None:
        await self._runner.setup()
        self._site = web.SockSite(self._runner, self._listener)
        await self._site.start()
        _servers.add(self)
        self.interaction.session.console.on_end.append(lambda _: self.stop_soon())
        self._stash()
        self.interaction.opening.add_done_callback(lambda _: self._stash())

    def stop_soon(self) -> "asyncio.Task[None]":
        if not self._stopping:
            self._stopping = asyncio.create_task(self._stop())
        return self._stopping

    def _stash(self) -> None:
        """Leaves with the keeper what the next daemon needs to go on."""
        if not self._stopping:
            key = INTERACTIONS + self.interaction.run.id
            kept = self._kept | {"prompt": self.interaction.prompt}
            self._call.registry.keeper.stash(key, kept, self._listener.fileno())

    async def _free_port(self) -> None:
        """The keeper has the socket too. Its answer to any question says that it has let go."""
        keeper, key = self._call.registry.keeper, INTERACTIONS + self.interaction.run.id
        keeper.unstash(key)
        await keeper.stashed(key)

    async def _stop(self) -> None:
        await self._free_port()
        await self._runner.cleanup()
        _servers.discard(self)

    async def _answer(self, request: web.BaseRequest) -> web.Response:
        try:
            kind = self._route(request)
            fields = await servers.json_body(request)
            if unknown := fields.keys() - kind.__annotations__.keys():
                known = ", ".join(kind.__annotations__) or "none"
                raise BadRequest(f"unknown field {min(unknown)!r}", f"the fields here are: {known}")
            name = self.interaction.session.header.name
            if self._call.services.interactions.get(name, self.interaction) is not self.interaction:
                self.stop_soon()
                raise SessionEnded("the program has ended, and its session drives another", "start it again")
            result = await dispatch(self._call, kind.__name__, fields | {"session": name})
        except Error as error:
            return servers.error_reply(error)
        if kind is api.StepClose:
            await self._site.stop()  # the port is free by the time that the caller hears
            await self._free_port()
            self.stop_soon()
        return servers.reply(result={"steps": result} if kind is api.ListSteps else result)

    def _route(self, request: web.BaseRequest) -> type[SessionRequest[Any]]:
        servers.check_host(request)
        headers = request.headers
        if "Origin" in headers or "Referer" in headers or headers.get("Sec-Fetch-Site", "none") != "none":
            raise Denied("a web page may not drive a terminal", "use curl or a script")
        path, root = request.path.rstrip("/") + "/", self._prefix + "/"
        name = path[len(root) : -1]
        if not secrets.compare_digest(path[: len(root)].encode(errors="replace"), root.encode()):
            raise Denied("the address lacks this server's secret", "use the URL that `wt interact` printed")
        if (request.method, name) not in ROUTES:
            routes = ", ".join(f"{method} /{each}" for method, each in ROUTES)
            raise NotFound(f"there is no {request.method} /{name}", f"the routes are: {routes}")
        return ROUTES[request.method, name]


_servers: set[InteractServer] = set()


async def serve(call: Call, request: api.ServeInteraction) -> api.InteractionInfo:
    name = call.name(request)
    for old in list(_servers):  # one whose program has ended only lingers to say so
        in_the_way = old.port == request.port or old.interaction.session.header.name == name
        if in_the_way and old.interaction.run.finished:
            await old.stop_soon()
    listener = servers.listen(request.port)  # first, so that nothing is started that could not be reached
    try:
        await start(call, request)
    except BaseException:
        listener.close()
        raise
    secret = secrets.token_urlsafe(18) if request.token else ""
    server = InteractServer(call, call.services.interactions[name], listener, secret)
    await server.start()
    return api.InteractionInfo(session=name, url=server.url)


async def serve_again(services: Services, run_id: str, kept: dict[str, Any], listener: socket.socket) -> None:
    """Goes on with an interaction that the last daemon left. Raises if its session has gone."""
    call = Call(msgspec.convert(kept["caller"], Caller), NoChannel(), services)
    session, run = await call.runs.by_id(run_id)
    session.console.check_live()
    prompt = None if kept["prompt"] is None else compile_pattern(kept["prompt"])
    interaction = services.interactions[session.header.name] = Interaction(session, run, prompt)
    await InteractServer(call, interaction, listener, kept["secret"]).start()
