"""The REST API of a Jupyter server, alone or under a JupyterHub."""

import re
import secrets
from contextlib import suppress
from typing import Any
from urllib.parse import quote

import aiohttp
from yarl import URL

from ttyhelm.api.errors import Error
from ttyhelm.api.results import DirectInfo
from ttyhelm.transports.direct import jupyter_hub
from ttyhelm.transports.direct.endpoint import Endpoint, Reply
from ttyhelm.transports.direct.server import Server
from ttyhelm.transports.logins import login_required

# The server's own base, then one of its pages. A hub's user may have a name like a page's.
_PAGE = re.compile(
    r"((?:/(?!(?:lab|doc|tree|notebooks|terminals|edit)(?:/|$))(?:user/)?[^/]+)*)(/[^/].*)?/*", re.DOTALL
)


class JupyterServer(Server):
    title = "Jupyter"

    def __init__(self, endpoint: Endpoint, base_path: str | None = None) -> None:
        super().__init__(endpoint)
        page = _PAGE.fullmatch(endpoint.page.raw_path)
        self.base_path = base_path or (page[1] if page else endpoint.page.raw_path.rstrip("/"))
        self._token = endpoint.page.query.get("token")
        self._own_xsrf = secrets.token_hex(16)
        self.is_likely = bool(self._token or (page and page[2]) or "/user/" in self.base_path)
        self.wants_login = False

    async def is_there(self) -> bool:
        reply = await self.call("GET", "api/terminals")
        if reply.status != 200 and jupyter_hub.is_from_hub(reply):
            reply = await self._through_hub(reply)
        match reply.status, reply.json:
            case 200, [] | [{"name": _, "last_activity": _}, *_]:
                return True
            case 403, {"message": _, **rest} if "reason" in rest or jupyter_hub.is_from_hub(reply):
                if self._token:
                    target = self.endpoint.target
                    raise login_required(target, f"{target} refused the token", "give the right ?token=")
                self.wants_login = True
        return False

    def failure(self, reply: Reply, doing: str) -> Error:
        if jupyter_hub.is_stopped(reply):
            return jupyter_hub.ServerStopped(self.endpoint)
        return self.endpoint.failure(reply, doing)

    def describe(self, terminal: str = "NAME") -> DirectInfo:
        url = self._socket_url(terminal)
        return self.endpoint.describe("jupyter", url, self.headers(url), None)

    def url(self, path: str) -> URL:
        url = self.endpoint.at(f"{self.base_path}/{quote(path)}")
        # A password for a proxy in front has taken the Authorization header.
        return url.with_query(token=self._token) if self._token and self.endpoint.has_password else url

    def headers(self, url: URL) -> dict[str, str]:
        """Unless a token is good, Jupyter wants the same XSRF value in a header and in a cookie."""
        headers = {}
        if self._token and not self.endpoint.has_password:
            headers["Authorization"] = f"token {self._token}"
        xsrf = [cookie.value for cookie in self.endpoint.cookies(url) if cookie.name == "_xsrf"]
        if xsrf or not self._token:
            value = xsrf[0] if xsrf else self._own_xsrf  # of several, the one for the nearest path
            headers |= {"X-XSRFToken": value, "Cookie": f"_xsrf={value}"}
        return headers

    async def call(self, method: str, path: str, **options: Any) -> Reply:
        url = self.url(path)
        return await self.endpoint.fetch(method, url, self.headers(url), **options)

    async def create_terminal(self, name: str) -> str:
        """Its real name. Jupyter's own numbers are used again, so one could lead to someone else's shell."""
        # Jupyter exports a size of 80x25, which some programs would believe.
        wanted = {"name": name, "extra_env": {"COLUMNS": None, "LINES": None}}
        reply = await self.call("POST", "api/terminals", json=wanted)
        match reply.status, reply.json:
            case 200, {"name": str(created)}:
                return created
        raise self.failure(reply, "start a terminal")

    async def connect(self, terminal: str) -> aiohttp.ClientWebSocketResponse:
        url = self._socket_url(terminal)
        return await self.endpoint.upgrade(url, self.headers(url))

    async def delete_terminal(self, name: str) -> bool:
        """Whether it is known to be gone."""
        with suppress(Error):
            timeout = aiohttp.ClientTimeout(total=5)
            return (await self.call("DELETE", f"api/terminals/{name}", timeout=timeout)).status in (204, 404)
        return False

    async def _through_hub(self, reply: Reply) -> Reply:
        """Finds the user's server and gets into it. Gives its list of terminals, or a refusal."""
        if not jupyter_hub.is_stopped(reply):
            found = await jupyter_hub.find_server(
                self.endpoint, self.base_path, reply, self.headers(reply.url)
            )
            if isinstance(found, Reply):
                return found
            if found != self.base_path:
                self.base_path = found
                reply = await self.call("GET", "api/terminals")
        if jupyter_hub.is_stopped(reply):
            raise jupyter_hub.ServerStopped(self.endpoint)
        if (reply.is_refusal or reply.is_redirect) and "/user/" in self.base_path and self.endpoint.has_login:
            await jupyter_hub.enter_server(self.endpoint, self.base_path)
            return await self.call("GET", "api/terminals")
        return reply

    def _socket_url(self, terminal: str) -> URL:
        return self.url(f"terminals/websocket/{terminal}")
