"""The HTML around the built scripts: the page, and a recording as one file."""

import asyncio
import json
import secrets
from dataclasses import replace
from functools import cache
from html import escape
from pathlib import Path
from typing import Any

from ttyhelm.api.errors import NotFound
from ttyhelm.api.record import as_json
from ttyhelm.api.requests import ExportCast, GetStatus, ListRuns
from ttyhelm.api.viewers import ExportHtml
from ttyhelm.service.call import Call, Channel, NoChannel
from ttyhelm.service.dispatcher import dispatch
from ttyhelm.service.verbs.evidence import recorded_journals
from ttyhelm.terminal.ghostty.widths import width_runs

_BUILT = Path(__file__).with_name("built")
_LOCKED = "default-src 'none'; base-uri 'none'; form-action 'none'"
_HEAD = (
    '<!doctype html><html lang="en"><meta charset="utf-8">'
    '<meta name="viewport" content="width=device-width, initial-scale=1">'
)


@cache
def built(name: str) -> str:
    try:
        return (_BUILT / name).read_text(encoding="utf-8")
    except FileNotFoundError:
        raise NotFound("this install lacks the built page", "install ttyhelm again with pip") from None


def page(scrollback: int) -> tuple[str, str]:
    """The document, and its content security policy."""
    nonce = secrets.token_urlsafe(16)  # for the style sheets that xterm.js writes
    policy = (
        f"{_LOCKED}; script-src 'self'; style-src 'self' 'nonce-{nonce}'; img-src 'self'; "
        "connect-src 'self'; frame-ancestors 'none'"
    )
    document = (
        f'{_HEAD}<title>ttyhelm</title><link rel="icon" href="icon.svg">'
        f'<link rel="stylesheet" href="page.css"><body>{_settings(scrollback)}'
        f'<script nonce="{nonce}" src="page.js"></script>'
    )
    return document, policy


async def export(call: Call, request: ExportHtml) -> None:
    fields, nonce = request.as_dict(), secrets.token_urlsafe(16)
    status = await dispatch(call, GetStatus.__name__, fields)
    runs = await dispatch(call, ListRuns.__name__, fields)
    await recorded_journals(call, request)  # it refuses before any of the file is written
    # The file is for other people, so it leaves out this machine's paths.
    shown = {key: getattr(status, key) for key in ("name", "target", "reason", "user", "host")}
    about = await asyncio.to_thread(_data, "about", {"status": shown, "runs": runs})
    policy = f"{_LOCKED}; script-src 'nonce-{nonce}'; style-src 'nonce-{nonce}'"
    head = (
        f'{_HEAD}<meta http-equiv="Content-Security-Policy" content="{policy}">'
        f'<title>{escape(status.name)} · ttyhelm</title><style nonce="{nonce}">{built("export.css")}</style>'
        f"<body>{_settings(call.registry.settings.last_good.page_scrollback)}{about}"
        '<script type="text/plain" id="cast">'
    )
    await call.channel.send_data(head.encode())
    await dispatch(replace(call, channel=_Inert(call.channel)), ExportCast.__name__, fields)
    await call.channel.send_data(f'</script><script nonce="{nonce}">{built("export.js")}</script>'.encode())


def _settings(scrollback: int) -> str:
    return _data("settings", {"scrollback": scrollback, "widths": width_runs()})


def _data(name: str, value: Any) -> str:
    text = json.dumps(value, separators=(",", ":"), default=as_json)
    return f'<script type="application/json" id="{name}">{_inert(text.encode()).decode()}</script>'


def _inert(encoded: bytes) -> bytes:
    """The same JSON, unable to end the element that holds it."""
    return encoded.replace(b"<", b"\\u003c")


class _Inert(NoChannel):
    def __init__(self, channel: Channel) -> None:
        self._channel = channel

    async def send_data(self, data: bytes) -> None:
        await self._channel.send_data(_inert(data))
