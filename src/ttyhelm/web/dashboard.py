"""The HTTP server of `wt ui`. Once authenticated, each request goes to the dispatcher as a human's."""

import asyncio
import logging
import secrets
import socket
from contextlib import suppress
from typing import Any

from aiohttp import web

from ttyhelm.api import approvals, crew, grants, requests, timeline, viewers
from ttyhelm.api.errors import BadRequest, Denied, Error, Exists, NotFound
from ttyhelm.api.forwards import LOOPBACK
from ttyhelm.api.record import Request, field_names
from ttyhelm.policy.caller import Caller
from ttyhelm.service.call import Call, Channel, NoChannel, Services
from ttyhelm.service.dispatcher import dispatch
from ttyhelm.web import auth, documents, servers
from ttyhelm.web.socket_channel import SocketChannel, parse

USUAL_PORT = 8760  # the browser keeps the theme and the leave to notify by port

# All that the page may ask. None of these takes a directory, an environment or a command line.
CALLS: tuple[type[Request[Any]], ...] = (
    approvals.Approve,
    approvals.Deny,
    approvals.RecheckApproval,
    crew.BroadcastFromPage,
    crew.DiffFromPage,
    crew.DismissFromPage,
    crew.SeatFromPage,
    crew.SendFromPage,
    grants.ApproveAlways,
    grants.OfferGrant,
    grants.Revoke,
    requests.ListRuns,
    requests.ListSessions,
    requests.Resize,
    requests.StopSession,
    viewers.HandBack,
    viewers.OpenSession,
    viewers.TakeKeyboard,
)
STREAMS: tuple[type[Request[Any]], ...] = (
    requests.ExportCast,
    timeline.ExportHtml,
    timeline.ExportMarkdown,
    viewers.FollowPageState,
    viewers.Watch,
)

_FILES = {"/page.js": "text/javascript", "/page.css": "text/css", "/icon.svg": "image/svg+xml"}
_HEARTBEAT_S = 30.0
_FAREWELL_S = 0.2

log = logging.getLogger(__name__)


class Dashboard:
    """The page on one port. Its secret must not outlive its hold on that port."""

    def __init__(self, services: Services, listener: socket.socket, workspace: str, secret: str) -> None:
        self._services = services
        self._caller = Caller(kind="human", id="page", workspace=workspace)
        self.listener, self.workspace, self.secret = listener, workspace, secret
        self.port = listener.getsockname()[1]
        self._invitations, self._tickets = auth.Tickets(), auth.Tickets()
        app = web.Application(client_max_size=auth.MAX_BODY_BYTES)
        app.router.add_route("*", "/{path:.*}", self._answer)
        self._runner = web.AppRunner(app, access_log=None, shutdown_timeout=_FAREWELL_S)

    async def start(self) -> None:
        _dashboards.append(self)  # before any await, so that two requests at once get one page
        try:
            await self._runner.setup()
            await web.SockSite(self._runner, self.listener).start()
        except BaseException:
            _dashboards.remove(self)
            raise
        self._services.on_shutdown.append(self._runner.cleanup)

    def invite(self) -> viewers.PageInfo:
        """The secret is in the fragment, which a browser sends to no server or proxy."""
        base = f"http://{LOOPBACK}:{self.port}/#key="
        return viewers.PageInfo(url=base + self.secret, url_for_once=base + self._invitations.issue())

    async def _answer(self, request: web.Request) -> web.StreamResponse:
        settings = self._services.registry.settings
        with suppress(Error):  # the dispatcher reports it
            settings.current()
        try:
            auth.check_source(request, settings.last_good.trusted_hosts)
            if (request.method, request.path) == ("GET", "/stream"):
                return await self._stream(request)
            response = await self._control(request) if request.method == "POST" else self._file(request)
        except Error as error:
            response = servers.error_reply(error)
        response.headers.update(auth.HEADERS)
        response.headers.setdefault("Content-Security-Policy", "default-src 'none'; frame-ancestors 'none'")
        return response

    def _file(self, request: web.Request) -> web.Response:
        if request.method not in ("GET", "HEAD") or request.path not in ("/", *_FILES):
            raise NotFound("there is no such route", "open the address that `wt ui` prints")
        if request.path in _FILES:
            return web.Response(text=documents.built(request.path[1:]), content_type=_FILES[request.path])
        html, policy = documents.page(self._services.registry.settings.last_good.page_scrollback)
        return web.Response(text=html, content_type="text/html", headers={"Content-Security-Policy": policy})

    async def _control(self, request: web.Request) -> web.Response:
        auth.check_json(request)
        name = request.path.removeprefix("/api/")
        if not (name == "enter" and self._invitations.redeem(auth.bearer(request))):
            auth.check_secret(request, self.secret)
        fields = await servers.json_body(request)
        if name == "enter":
            return servers.reply(result=self.secret)
        if name == "ticket":
            return servers.reply(result=self._tickets.issue())
        return servers.reply(result=await self._dispatch(CALLS, name, fields, NoChannel()))

    async def _stream(self, request: web.Request) -> web.WebSocketResponse:
        """One request for each socket. The first message is the request, and the last its outcome."""
        stream = web.WebSocketResponse(
            compress=False, heartbeat=_HEARTBEAT_S, max_msg_size=auth.MAX_MESSAGE_BYTES
        )
        if not self._tickets.redeem(request.query.get("ticket", "")):
            raise Denied("the ticket is missing, used or too old", "get one from POST /api/ticket")
        if not stream.can_prepare(request):
            raise BadRequest("this route is a WebSocket", "upgrade the connection")
        await stream.prepare(request)
        with suppress(TimeoutError):
            asked = parse((await stream.receive(timeout=auth.TICKET_S)).data)
            channel = SocketChannel(stream)
            jobs = self._serve(asked, channel, stream), channel.receive(), channel.send_notices()
            work = [asyncio.create_task(job) for job in jobs]
            try:
                await asyncio.wait(work, return_when=asyncio.FIRST_COMPLETED)
            finally:
                for task in work:
                    task.cancel()
        await stream.close()
        return stream

    async def _serve(self, asked: Any, channel: Channel, stream: web.WebSocketResponse) -> None:
        with suppress(ConnectionError):
            try:
                match asked:
                    case {"verb": str(verb), "fields": dict(fields)}:
                        await self._dispatch(STREAMS, verb, fields, channel)
                    case _:
                        raise BadRequest("the first message is not a request", "send its verb and fields")
            except Error as error:
                await stream.send_json({"ok": False, "error": error.as_dict()})
            else:
                await stream.send_json({"ok": True})

    async def _dispatch(
        self, allowed: tuple[type[Request[Any]], ...], verb: str, fields: dict[str, Any], channel: Channel
    ) -> Any:
        kind = next((kind for kind in allowed if kind.__name__ == verb), None)
        if not kind:
            raise Denied(f"the page may not ask for {verb[:40]!r}", "use `wt`")
        if unknown := fields.keys() - field_names(kind):
            raise BadRequest(f"{verb} has no field {min(unknown)[:40]!r}", "leave it out")
        try:
            return await dispatch(Call(self._caller, channel, self._services), verb, fields)
        except (Error, ConnectionError):
            raise
        except Exception as error:
            log.exception("%s failed", verb)
            raise Error(f"the daemon failed: {error}", "daemon.log has the details") from None


_dashboards: list[Dashboard] = []


async def serve(call: Call, request: viewers.ServePage) -> Dashboard:
    """The page on the port that is asked for, which is started if need be."""
    documents.built("page.js")  # better an error here than an empty page
    call.services.workspaces.remember(call.caller, request.env, opens_page=True)
    call.services.page.changed()
    dashboard = next((each for each in _dashboards if request.port in (None, 0, each.port)), None)
    if not dashboard:
        secret = secrets.token_urlsafe(24)
        dashboard = Dashboard(call.services, _listen(request.port), call.caller.workspace, secret)
        await dashboard.start()
    return dashboard


def _listen(port: int | None) -> socket.socket:
    if port is None:
        with suppress(Exists):
            return servers.listen(USUAL_PORT)
    return servers.listen(port or 0)
