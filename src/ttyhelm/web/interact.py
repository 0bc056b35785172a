"""The HTTP server of `wt interact`."""

import asyncio
import secrets
import socket
from dataclasses import replace
from typing import Any

from aiohttp import web

from ttyhelm.api import interaction as api
from ttyhelm.api.errors import BadRequest, Denied, Error, NotFound, SessionEnded
from ttyhelm.api.requests import SessionRequest, TakeSnapshot
from ttyhelm.live.interaction import Interaction
from ttyhelm.service.call import Call, NoChannel
from ttyhelm.service.dispatcher import dispatch
from ttyhelm.service.verbs.interaction import start
from ttyhelm.web import serving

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
    """Acts for the caller that started it, and never as a human."""

    def __init__(self, call: Call, interaction: Interaction, listener: socket.socket, secret: str) -> None:
        self._call = replace(call, channel=NoChannel(), caller=replace(call.caller, kind="agent"))
        self.interaction = interaction
        self._prefix = f"/{secret}" if secret else ""
        self._listener = listener
        self.port = listener.getsockname()[1]
        self.url = f"http://{serving.LOOPBACK}:{self.port}{self._prefix}"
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

    def stop_soon(self) -> "asyncio.Task[None]":
        if not self._stopping:
            self._stopping = asyncio.create_task(self._runner.cleanup())
            self._stopping.add_done_callback(lambda _: _servers.discard(self))
        return self._stopping

    async def _answer(self, request: web.BaseRequest) -> web.Response:
        try:
            kind = self._route(request)
            fields = await serving.json_body(request)
            if unknown := fields.keys() - kind.__annotations__.keys():
                known = ", ".join(kind.__annotations__) or "none"
                raise BadRequest(f"unknown field {min(unknown)!r}", f"the fields here are: {known}")
            name = self.interaction.session.header.name
            if self._call.services.interactions.get(name, self.interaction) is not self.interaction:
                self.stop_soon()
                raise SessionEnded("the program has ended, and its session drives another", "start it again")
            result = await dispatch(self._call, kind.__name__, fields | {"session": name})
        except Error as error:
            return serving.error_reply(error)
        if kind is api.StepClose:
            await self._site.stop()  # the port is free by the time that the caller hears
            self.stop_soon()
        return serving.reply(result={"steps": result} if kind is api.ListSteps else result)

    def _route(self, request: web.BaseRequest) -> type[SessionRequest[Any]]:
        serving.check_host(request)
        headers = request.headers
        if "Origin" in headers or "Referer" in headers or headers.get("Sec-Fetch-Site", "none") != "none":
            raise Denied("a web page may not drive a terminal", "use curl or a script")
        prefix, _, name = request.path.rstrip("/").rpartition("/")
        if not secrets.compare_digest(prefix.encode(errors="replace"), self._prefix.encode()):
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
    listener = serving.listen(request.port)  # first, so that nothing is started that could not be reached
    try:
        await start(call, request)  # not dispatched: it has been judged, and perhaps approved, already
    except BaseException:
        listener.close()
        raise
    secret = secrets.token_urlsafe(18) if request.token else ""
    server = InteractServer(call, call.services.interactions[name], listener, secret)
    await server.start()
    return api.InteractionInfo(session=name, url=server.url)
