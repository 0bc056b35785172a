"""Forwarding a port of this machine through a durable session."""

import re
from typing import NamedTuple

from ttyhelm.api.errors import BadRequest
from ttyhelm.api.requests import SessionRequest
from ttyhelm.api.results import Status

LOOPBACK = "127.0.0.1"
_HOST = r"\[[\da-fA-F:.]+\]|\w[\w.-]*"
_ROUTE = re.compile(rf"(?:({_HOST}|\*|):)?(\d{{1,5}}):({_HOST}):(\d{{1,5}})", re.ASCII)


class Route(NamedTuple):
    """Where to listen here, and where the far side connects to. An IPv6 address has its brackets."""

    bind: str
    port: int
    host: str
    host_port: int

    @classmethod
    def parse(cls, text: str) -> "Route":
        """As in ssh, an empty BIND or `*` is every interface. With port 0, a free one is chosen."""
        found = _ROUTE.fullmatch(text)
        if not found or int(found[2]) > 65535 or not 0 < int(found[4]) <= 65535:
            raise BadRequest(f"{text!r} is no forward", "write it as [BIND:]PORT:HOST:PORT")
        bind = LOOPBACK if found[1] in (None, "localhost") else found[1] or "*"
        return cls(bind, int(found[2]), found[3], int(found[4]))

    def __str__(self) -> str:
        return ":".join(map(str, self))


class Forward(SessionRequest[Status]):
    """Listens for each route until the client's connection closes, even if that is after this request."""

    routes: list[str]
    host: str | None = None  # that the caller means, which is that of the shell in the session that it named
    wait: bool = False  # it gives no result, but notices of failed connections, and an error at the end
