"""The page's one feed of state."""

import asyncio
import json
from collections.abc import Callable, Mapping
from typing import Any

from ttyhelm.api.errors import LoginRequired
from ttyhelm.api.record import as_json
from ttyhelm.api.viewers import FollowPageState
from ttyhelm.live.session import Session
from ttyhelm.live.status import status_of
from ttyhelm.service.call import Call, handler
from ttyhelm.service.page_parts import PARTS, part

_SETTLE_S = 0.1
_TEXT_CHARACTERS = 300


@part
def workspaces(call: Call) -> dict[str, Any]:
    opened = call.services.workspaces.page_opened_at
    return {path: {"path": path, "opened_at": at} for path, at in opened.items()}


@handler
async def follow_page_state(call: Call, request: FollowPageState) -> None:
    cards: dict[Session, _Card] = {}
    sent: dict[str, Mapping[str, Any]] = {}
    with call.services.page.follow() as stale:
        try:
            while True:
                stale.clear()
                live = set(call.registry.live.values())
                for session in cards.keys() - live:
                    cards.pop(session).close()
                cards |= {session: _Card(session, stale.set) for session in live - cards.keys()}
                state = {name: read(call) for name, read in PARTS.items()}
                state["sessions"] = {session.header.id: card.fields for session, card in cards.items()}
                if state != sent:
                    news = {name: _changes(sent.get(name, {}), items) for name, items in state.items()}
                    await call.channel.send_data(json.dumps(news, default=as_json).encode())
                    sent = state
                await stale.wait()
        finally:
            for card in cards.values():
                card.close()


def _changes(old: Mapping[str, Any], new: Mapping[str, Any]) -> dict[str, Any]:
    return {key: new.get(key) for key in {**old, **new} if old.get(key) != new.get(key)}


class _Card:
    """What the page says of one session. Asking the kernel what runs is slow, so idle ones are not asked."""

    def __init__(self, session: Session, on_change: Callable[[], None]) -> None:
        self._session = session
        self.fields = self._describe()
        self._task = asyncio.create_task(self._keep_fresh(on_change))

    def close(self) -> None:
        self._task.cancel()

    async def _keep_fresh(self, on_change: Callable[[], None]) -> None:
        console = self._session.console
        while True:
            await asyncio.sleep(_SETTLE_S)
            if console.ending:
                return
            self.fields = self._describe()
            on_change()
            await console.changed.wait()

    def _describe(self) -> dict[str, Any]:
        session, console = self._session, self._session.console
        status = status_of(session)
        runs = [
            run.log_entry(status.name)
            for run in session.runs.recent()
            if run.kind not in ("internal", "launch")
        ]
        for run in runs:
            run.command = run.command[:_TEXT_CHARACTERS]
        status.running = status.running and status.running[:_TEXT_CHARACTERS]
        return status.as_dict() | {
            "id": session.header.id,
            "title": console.screen.title[:_TEXT_CHARACTERS],
            "hold": session.keyboard.hold,
            "half_line": session.keyboard.has_half_line,
            "agent_driven": session.agent_driven,
            "raw_stream": session.raw_run is not None,
            "needs_login": console.login_pending or isinstance(console.transport.outage, LoginRequired),
            "prompt_expired": session.password_guard.refuses_keys,
            "asks": [
                {"id": ask_id, "message": ask.message, "at": ask.at, "run": ask.run and ask.run.number}
                for ask_id, ask in session.ledger.open_asks().items()
            ],
            "runs": runs,
        }
