"""Finds out what is at an address."""

import re
from contextlib import suppress
from enum import Enum, auto

from ttyhelm.api.errors import Error, LoginRequired, Unreachable
from ttyhelm.transports.direct.endpoint import Endpoint, Reply
from ttyhelm.transports.direct.jupyter_server import JupyterServer
from ttyhelm.transports.direct.ttyd import TtydServer

_SIGN_ON_PATH = re.compile(r"(?i)log[io]n|sign[-_]?[io]n|auth|sso|saml|oidc|/cas/")


class Page(Enum):
    SIGN_ON = auto()
    UNKNOWN = auto()


async def recognise(endpoint: Endpoint) -> TtydServer | JupyterServer | Page:
    """The likelier server is asked first, so that one request usually settles it."""
    ttyd, jupyter = TtydServer(endpoint), JupyterServer(endpoint)
    servers: tuple[TtydServer | JupyterServer, ...] = (
        (jupyter, ttyd) if jupyter.is_likely else (ttyd, jupyter)
    )
    for server in servers:
        if await server.is_there():
            return server
    if jupyter.wants_login:  # its login page is an ordinary one
        return Page.SIGN_ON
    reply = await endpoint.fetch("GET", endpoint.page)
    if reply.status == 401 and endpoint.has_password:
        raise LoginRequired(f"{endpoint.target} refused that user and password", "check them")
    if reply.is_refusal or (reply.is_redirect and _leads_to_sign_on(endpoint, reply)):
        return Page.SIGN_ON
    if reply.status in (404, 407, 410) or reply.status >= 500:
        message = f"there is no terminal at {endpoint.target} (HTTP {reply.status})"
        raise Unreachable(message, "check the address, its path and any proxy")
    return Page.UNKNOWN


async def keeps_out_strangers(endpoint: Endpoint) -> bool:
    """Whether a browser that is shown the page needs no more sign-in. `endpoint` has no cookies.

    A bare refusal proves nothing: a firewall may give it to all that is not a browser.
    """
    with suppress(Error):
        found = await recognise(endpoint)
        return found is not Page.UNKNOWN and not (await endpoint.fetch("GET", endpoint.page)).is_refusal
    return False


def _leads_to_sign_on(endpoint: Endpoint, redirect: Reply) -> bool:
    page, onward = endpoint.page, redirect.onward
    if not onward:
        return False
    if (page.scheme, onward.scheme) == ("http", "https") and (page.host, page.path) == (
        onward.host,
        onward.path,
    ):
        raise Unreachable(f"{endpoint.target} redirects to https", "give its https:// address")
    is_elsewhere = (onward.host, onward.port) != (page.host, page.port)
    return is_elsewhere or bool(_SIGN_ON_PATH.search(onward.path.removeprefix(page.path.rstrip("/"))))
