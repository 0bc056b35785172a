"""HTTP and WebSockets to one origin, with its credentials. No redirect is ever followed."""

import json
import os
from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from contextlib import asynccontextmanager, contextmanager, suppress
from dataclasses import dataclass
from typing import Any

import aiohttp
from yarl import URL

from ttyhelm.api.errors import Error, Unreachable
from ttyhelm.api.results import DirectInfo
from ttyhelm.transports.addresses import redact
from ttyhelm.transports.direct.jar import Jar
from ttyhelm.transports.direct.route import Route
from ttyhelm.transports.logins import Cookie, first_expiry, login_required
from ttyhelm.transports.targets import Web

HEARTBEAT_S = 20  # a socket that is silent for this long, and half as long again, is lost
_ANSWER_S = 15
_JSON_BYTES = 1024 * 1024


@dataclass(frozen=True, repr=False)
class Reply:
    url: URL  # that was asked for
    status: int
    headers: Mapping[str, str]
    json: Any = None

    @property
    def is_redirect(self) -> bool:
        return self.status in (301, 302, 303, 307, 308)

    @property
    def onward(self) -> URL | None:
        """Where a redirect leads."""
        with suppress(ValueError):
            if self.is_redirect:
                return self.url.join(URL(self.headers.get("Location", ""), encoded=True))
        return None

    @property
    def is_refusal(self) -> bool:
        return self.status in (401, 403)


class NotUpgraded(Exception):
    def __init__(self, reply: Reply) -> None:
        self.reply = reply


class NobodyListens(Unreachable):
    """The network works, and the server is not there."""


class Endpoint:
    def __init__(self, target: Web, route: Route, jar: Jar) -> None:
        self.target = target
        self.route = route
        address = URL(target.url)
        self.page = address.with_user(None).with_fragment(None)
        self.has_password = bool(address.user or address.password)
        self._headers = {"Origin": str(self.page.origin())}
        if self.has_password:
            self._headers["Authorization"] = aiohttp.encode_basic_auth(
                address.user or "", address.password or ""
            )
        self._jar = jar
        self.has_login = any(cookie.goes_to(self.page.raw_path) for cookie in jar.cookies)
        tls = route.tls() if self.page.scheme == "https" else True
        self._http, self._unpooled = (
            aiohttp.ClientSession(
                connector=aiohttp.TCPConnector(ssl=tls, force_close=force_close),
                cookie_jar=aiohttp.DummyCookieJar(),
                middlewares=[_upgrade_or_fail, self._with_cookies],
                proxy=route.proxy,
                timeout=aiohttp.ClientTimeout(total=_ANSWER_S),
            )
            for force_close in (False, True)
        )
        self._has_upgraded = False

    async def __aenter__(self) -> "Endpoint":
        return self

    async def __aexit__(self, *error: object) -> None:
        await self.close()

    def at(self, path: str) -> URL:
        """`path` is escaped already."""
        return self.page.with_path(path, encoded=True)

    def cookies(self, url: URL) -> list[Cookie]:
        return self._jar.for_path(url.raw_path)

    @asynccontextmanager
    async def request(
        self, method: str, url: URL, headers: Mapping[str, str] | None = None, **options: Any
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        sent = self._headers_for(url, headers)
        with self._explaining_failures():
            async with self._http.request(
                method, url, headers=sent, allow_redirects=False, **options
            ) as reply:
                yield reply

    async def fetch(
        self, method: str, url: URL, headers: Mapping[str, str] | None = None, **options: Any
    ) -> Reply:
        """The body is read only if it is JSON, and small."""
        async with self.request(method, url, headers, **options) as response:
            content = None
            if response.content_type == "application/json":
                body = b""
                while len(body) < _JSON_BYTES and (more := await response.content.readany()):
                    body += more
                with suppress(ValueError, RecursionError):
                    content = json.loads(body)
            return Reply(url, response.status, response.headers, content)

    async def upgrade(
        self, url: URL, headers: Mapping[str, str] | None = None, protocols: Sequence[str] = ()
    ) -> aiohttp.ClientWebSocketResponse:
        """Raises NotUpgraded if the server answers in any other way. The caller must answer pings."""
        # What dropped the last socket may be about to drop the pooled connections, and Jupyter mutes a
        # terminal for good if a socket closes while it is being opened.
        http, self._has_upgraded = self._unpooled if self._has_upgraded else self._http, True
        with self._explaining_failures():
            return await http.ws_connect(
                url,
                headers=self._headers_for(url, headers),
                protocols=protocols,
                heartbeat=HEARTBEAT_S,
                autoping=False,
                max_msg_size=0,
            )

    def describe(
        self, transport: str, url: URL, headers: Mapping[str, str], protocol: str | None
    ) -> DirectInfo:
        cookies = self.cookies(url)
        return DirectInfo(
            transport=transport,
            endpoint=redact("ws" + str(url).removeprefix("http"), self.target.template),
            subprotocol=protocol,
            headers=sorted({*self._headers_for(url, headers), *["Cookie"] * bool(cookies)}),
            cookies=[cookie.name for cookie in cookies],
            expires_at=first_expiry(cookies),
        )

    def failure(self, reply: Reply, doing: str) -> Error:
        """For an answer that is not the one that a known server gives."""
        if reply.is_redirect or reply.is_refusal:
            return login_required(self.target, f"{self.target} would not {doing} (HTTP {reply.status})")
        return Unreachable(f"{self.target} did not {doing} (HTTP {reply.status})", "check the server")

    async def close(self) -> None:
        await self._http.close()
        await self._unpooled.close()

    def _headers_for(self, url: URL, extra: Mapping[str, str] | None) -> dict[str, str]:
        if url.origin() != self.page.origin():
            raise ValueError("credentials stay with their origin")
        return {**self._headers, **(extra or {})}

    async def _with_cookies(
        self, request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
    ) -> aiohttp.ClientResponse:
        """The one cookie that a request may bring itself takes the place of all with its name."""
        own, path = request.headers.get("Cookie", ""), request.url.raw_path
        async with self._jar.turn():
            before = self._jar.cookies
            pairs = [f"{c.name}={c.value}" for c in self.cookies(request.url) if c.name != own.split("=")[0]]
            if header := "; ".join(filter(None, [*pairs, own])):
                request.headers["Cookie"] = header
            response = await send(request)
            if renewals := response.headers.getall("Set-Cookie", []):
                # Each redirect to a provider may bring a state cookie of a new name. They would pile up.
                onward = Reply(request.url, response.status, response.headers).onward
                is_leaving = onward and (onward.host, onward.port) != (self.page.host, self.page.port)
                self._jar.take(path, renewals, before, adds=not is_leaving)
            return response

    @contextmanager
    def _explaining_failures(self) -> Iterator[None]:
        """aiohttp's own messages may hold an address with its credentials."""
        try:
            yield
        except (aiohttp.ClientError, OSError) as error:
            cause, hint = _explain(error)
            is_refused = isinstance(getattr(error, "os_error", None), ConnectionRefusedError)
            kind = NobodyListens if is_refused else Unreachable
            raise kind(f"cannot reach {self.target}: {cause}", hint) from None


async def _upgrade_or_fail(
    request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
) -> aiohttp.ClientResponse:
    """`ws_connect` would follow a redirect, and has no switch for that."""
    response = await send(request)
    if "Upgrade" in request.headers and response.status != 101:
        response.close()
        raise NotUpgraded(Reply(request.url, response.status, response.headers))
    return response


def _explain(error: Exception) -> tuple[str, str]:
    server, proxy = "check the address and the server", "check HTTPS_PROXY, HTTP_PROXY and NO_PROXY"
    match error:
        case aiohttp.ClientConnectorCertificateError():
            problem = getattr(error.certificate_error, "verify_message", "it is not valid")
            hint = "if a private CA signed it, name that in the site's ca_file or in SSL_CERT_FILE"
            return f"its certificate is not trusted ({problem})", hint
        case aiohttp.ClientSSLError():
            return "the TLS handshake failed", "check the port, and whether it speaks https"
        case aiohttp.ClientHttpProxyError():
            return f"the proxy answered HTTP {error.status}", proxy
        case aiohttp.ClientProxyConnectionError():
            return "the proxy does not answer", proxy
        case TimeoutError():
            return f"no answer in {_ANSWER_S} s", server
        case aiohttp.ClientConnectorDNSError():
            return "its name was not found", server
        case OSError() if error.errno and error.errno > 0:
            return os.strerror(error.errno), server
        case aiohttp.ServerDisconnectedError() | ConnectionError():
            return "it hung up without an answer", server
    return f"its answer was not understood ({type(error).__name__})", server
