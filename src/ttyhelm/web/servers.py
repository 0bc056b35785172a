"""What our HTTP servers share: a loopback port, the Host check, and errors as JSON."""

import errno
import json
import socket
from collections.abc import Collection
from typing import Any

from aiohttp import web

from ttyhelm.api.errors import BadRequest, Denied, Error, Exists, TooLarge
from ttyhelm.api.forwards import LOOPBACK
from ttyhelm.api.record import as_json

_LOOPBACK_NAMES = (LOOPBACK, "localhost", "[::1]")
_STATUSES = {"bad_request": 400, "denied": 403, "needs_approval": 403, "not_found": 404, "too_large": 413}
_CONFLICT, _FAULT = 409, 500


def listen(port: int) -> socket.socket:
    try:
        return socket.create_server((LOOPBACK, port))
    except (OSError, OverflowError) as error:
        kind = Exists if getattr(error, "errno", None) == errno.EADDRINUSE else BadRequest
        cause = "it is in use" if kind is Exists else error
        raise kind(f"cannot listen on port {port}: {cause}", "choose another, or any with --port 0") from None


def check_host(request: web.BaseRequest, trusted: Collection[str] = ()) -> None:
    """A page on another site can point its own name at 127.0.0.1, but cannot change the Host it sends."""
    host = request.headers.get("Host", "").lower()
    name, _, port = host.rpartition(":")
    bare = name if port.isdigit() else host
    if bare not in _LOOPBACK_NAMES and not {host, bare} & set(trusted):
        raise Denied("the request's Host is not this machine's loopback", f"use http://{LOOPBACK}:PORT")


async def json_body(request: web.BaseRequest) -> dict[str, Any]:
    try:
        body = json.loads(await request.read() or "{}")
    except (ValueError, RecursionError) as error:
        raise BadRequest(f"the body is not JSON: {error}", 'send an object such as {"send": "bt"}') from None
    except web.HTTPRequestEntityTooLarge:
        raise TooLarge("the body is too large", "send less at once") from None
    if not isinstance(body, dict):
        raise BadRequest("the body is not a JSON object", 'send one such as {"send": "bt"}')
    return body


def reply(status: int = 200, **fields: Any) -> web.Response:
    text = json.dumps({"ok": status == 200, **fields}, default=as_json)
    return web.Response(status=status, text=text + "\n", content_type="application/json")


def error_reply(error: Error) -> web.Response:
    return reply(_FAULT if type(error) is Error else _STATUSES.get(error.code, _CONFLICT), error=error)
