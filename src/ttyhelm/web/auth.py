"""Authenticates the page's requests. Anyone on this machine can reach the port, and so can any web page."""

import secrets
import time
from collections.abc import Collection

from aiohttp import web

from ttyhelm.api.errors import BadRequest, Denied
from ttyhelm.web import servers

TICKET_S = 30.0
MAX_BODY_BYTES = 64 * 1024
MAX_MESSAGE_BYTES = 64 * 1024
HEADERS = {
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
}
_USE_THE_PAGE = "open the address that `wt ui` prints"


class Tickets:
    """Secrets that are good once, and not for long."""

    def __init__(self) -> None:
        self._expiry: dict[str, float] = {}

    def issue(self) -> str:
        now = time.monotonic()
        self._expiry = {ticket: expiry for ticket, expiry in self._expiry.items() if expiry > now}
        self._expiry[ticket := secrets.token_urlsafe(24)] = now + TICKET_S
        return ticket

    def redeem(self, ticket: str) -> bool:
        return self._expiry.pop(ticket, 0) > time.monotonic()


def check_source(request: web.BaseRequest, trusted_hosts: Collection[str]) -> None:
    servers.check_host(request, [host.lower() for host in trusted_hosts])
    headers = request.headers
    host = headers["Host"].lower()
    if headers.get("Origin", f"http://{host}").lower() not in (f"http://{host}", f"https://{host}"):
        raise Denied("the request's Origin is another site", _USE_THE_PAGE)
    # A link may lead here from anywhere: the document holds no secret, and does nothing without one.
    follows_link = (request.method, request.path, headers.get("Sec-Fetch-Dest")) == ("GET", "/", "document")
    if headers.get("Sec-Fetch-Site", "none") not in ("same-origin", "none") and not follows_link:
        raise Denied("the request comes from another site", _USE_THE_PAGE)


def check_json(request: web.BaseRequest) -> None:
    """A form on another site can post anything but this."""
    if request.content_type != "application/json":
        raise BadRequest("this route takes only application/json", "set Content-Type")


def bearer(request: web.BaseRequest) -> str:
    """In a header, because a cookie would go to every other port of this host too."""
    return request.headers.get("Authorization", "").removeprefix("Bearer ")


def check_secret(request: web.BaseRequest, secret: str) -> None:
    if not secrets.compare_digest(bearer(request).encode(errors="replace"), secret.encode()):
        raise Denied("the request lacks this page's secret", _USE_THE_PAGE)
