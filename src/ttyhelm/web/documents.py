"""The HTML around the built scripts: the page, and a recording as one file."""

import asyncio
import json
import secrets
from functools import cache
from html import escape
from pathlib import Path
from typing import Any

from ttyhelm.api.errors import NotFound
from ttyhelm.api.record import as_json
from ttyhelm.api.timeline import MASKING, ExportHtml
from ttyhelm.incident.mask import Mask
from ttyhelm.incident.report import entries_of
from ttyhelm.incident.timeline import Incident
from ttyhelm.journal.journal import Journal
from ttyhelm.journal.replay import cast_lines
from ttyhelm.live.operations import Run
from ttyhelm.live.state import RAW_KINDS
from ttyhelm.service.call import Call
from ttyhelm.service.verbs.evidence import incident_of, mask_for, recorded_journals, send_text
from ttyhelm.terminal.ghostty.widths import width_runs

_BUILT = Path(__file__).with_name("built")
_LOCKED = "default-src 'none'; base-uri 'none'; form-action 'none'"
_HEAD = (
    '<!doctype html><html lang="en"><meta charset="utf-8">'
    '<meta name="viewport" content="width=device-width, initial-scale=1, interactive-widget=resizes-content">'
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
    """One file, with a recording for each name. With `all`, it opens on their timeline."""
    incident = await incident_of(call, request)
    journals = incident.journals if request.all else await recorded_journals(call, request)
    mask = await mask_for(incident._replace(journals=journals), keep_secrets=request.keep_secrets)
    recorded: dict[str, list[Journal]] = {}
    for journal in journals:
        # All that `wsh -- COMMAND` and `wcp` have shown is our own plumbing.
        if not request.all or any(
            _has_replay(each, run) for each, run in incident.runs.values() if each is journal
        ):
            recorded.setdefault(journal.header.name, []).append(journal)
    about = await asyncio.to_thread(_about, request, incident, recorded, mask)
    nonce, title = secrets.token_urlsafe(16), "Terminal record" if request.all else call.name(request)
    policy = f"{_LOCKED}; script-src 'nonce-{nonce}'; style-src 'nonce-{nonce}'"
    head = (
        f'{_HEAD}<meta http-equiv="Content-Security-Policy" content="{policy}">'
        f'<title>{escape(title)} · ttyhelm</title><style nonce="{nonce}">{built("export.css")}</style>'
        f"<body>{_settings(call.registry.settings.last_good.page_scrollback)}{about}"
    )
    await call.channel.send_data(head.encode())
    for namesakes in recorded.values():
        await call.channel.send_data(b'<script type="text/plain" class="cast">')
        lines = cast_lines(namesakes, request.since or 0, mask.frames)
        await send_text(call, (_inert(line) + "\n" for line in lines))
        await call.channel.send_data(b"</script>")
    await call.channel.send_data(f'<script nonce="{nonce}">{built("export.js")}</script>'.encode())


def _has_replay(journal: Journal, run: Run) -> bool:
    return run.kind not in (*RAW_KINDS, "forward") and (journal.header.record or not journal.header.ending)


def _about(request: ExportHtml, incident: Incident, recorded: dict[str, list[Journal]], mask: Mask) -> str:
    """The file is for other people, so it leaves out this machine's paths."""
    sessions = []
    for name, (*_, last) in recorded.items():
        runs = [run.as_dict() for run in incident.timeline.commands if run.session == name]
        for run in runs:
            run["command"], run["reason"] = (
                mask.text(run["command"]),
                run["reason"] and mask.text(run["reason"]),
            )
        ending, latest = last.header.ending, runs[-1] if runs else {}
        status = {
            "name": name,
            "target": mask.text(last.header.target),
            "reason": ending and mask.text(ending.reason),
        }
        sessions.append({"status": status | {key: latest.get(key) for key in ("user", "host")}, "runs": runs})
    timeline = [
        row._asdict() | {"run": row.run and row.run.run, "output": output}
        for row, output in (entries_of(incident, mask) if request.all else [])
    ]
    masking = "Credentials are not masked." if request.keep_secrets else MASKING
    return _data(
        "about", {"sessions": sessions, "timeline": timeline if request.all else None, "masking": masking}
    )


def _settings(scrollback: int) -> str:
    return _data("settings", {"scrollback": scrollback, "widths": width_runs()})


def _data(name: str, value: Any) -> str:
    text = json.dumps(value, separators=(",", ":"), default=as_json)
    return f'<script type="application/json" id="{name}">{_inert(text)}</script>'


def _inert(encoded: str) -> str:
    """The same JSON, unable to end the element that holds it."""
    return encoded.replace("<", "\\u003c")
