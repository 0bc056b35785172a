"""What a JupyterHub adds to its users' servers: which one is yours, whether it runs, and the way in."""

import asyncio
import re
from collections.abc import Mapping
from urllib.parse import quote
from weakref import WeakValueDictionary

from yarl import URL

from ttyhelm.api.errors import Unreachable
from ttyhelm.transports.direct.endpoint import Endpoint, Reply

_OWN_PAGE = re.compile(r"(?:/hub(?:/home|/login|/spawn)?)?(?:/user-redirect)?")
_REDIRECTS = 8
_admissions: WeakValueDictionary[URL, asyncio.Lock] = WeakValueDictionary()  # by server


class ServerStopped(Unreachable):
    """The hub is there, and the user's server is not."""

    def __init__(self, endpoint: Endpoint) -> None:
        super().__init__(
            f"the JupyterHub server for {endpoint.target} is stopped, or is still starting",
            "start it on the hub's home page, and try again once it is up",
        )


def is_from_hub(reply: Reply) -> bool:
    """Or from one of its servers."""
    return "X-JupyterHub-Version" in reply.headers


def is_stopped(reply: Reply) -> bool:
    """With no server to pass /user/NAME/ to, the hub sends it on to /hub/user/NAME/, which answers 424."""
    onward = reply.onward.path.replace("/hub/user/", "/user/", 1) if reply.onward else ""
    is_sent_on = reply.onward and reply.onward.path != onward == reply.url.path
    return is_from_hub(reply) and bool(is_sent_on or reply.status == 424)


async def find_server(
    endpoint: Endpoint, base_path: str, reply: Reply, headers: Mapping[str, str]
) -> str | Reply:
    """The path of the server that `base_path` stands for, given a reply from below it. Or a refusal."""
    if "/user/" in base_path:
        return base_path.replace("/hub/user/", "/user/", 1) if reply.is_redirect else base_path
    root, is_under_hub, _ = (reply.onward or reply.url).raw_path.rpartition("/hub/")
    if not is_under_hub or not _OWN_PAGE.fullmatch(base_path.removeprefix(root)):
        return base_path
    reply = await endpoint.fetch("GET", endpoint.at(f"{root}/hub/api/user"), headers)
    match reply.status, reply.json:
        case 200, {"name": str(name)}:
            return f"{root}/user/{quote(name, safe='@~')}"
    return reply


async def enter_server(endpoint: Endpoint, base_path: str) -> None:
    """Trades the hub's cookie for the server's own, by the redirects of their OAuth exchange.

    A second exchange would replace the cookies that the first one's session is using, so they take turns.
    """
    url = endpoint.at(f"{base_path}/")
    async with _admissions.setdefault(url, asyncio.Lock()):
        for _ in range(_REDIRECTS):
            onward = (await endpoint.fetch("GET", url)).onward
            if not onward or onward.origin() != url.origin():
                return
            is_in_server = onward.path.startswith(endpoint.at(f"{base_path}/").path)
            if not is_in_server and not onward.path.endswith("/hub/api/oauth2/authorize"):
                return
            url = onward
