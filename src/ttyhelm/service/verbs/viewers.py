"""Watching a session, and passing its keyboard between an agent and a human."""

import secrets
import struct
import time
from dataclasses import replace
from itertools import count
from typing import Any

from ttyhelm.api import viewers as api
from ttyhelm.api.advice import step
from ttyhelm.api.errors import BadRequest, Exists, NotFound, TooLarge
from ttyhelm.api.requests import StartSession
from ttyhelm.api.results import Status
from ttyhelm.journal.events import Asked, storable
from ttyhelm.live.change_signal import deadline_in
from ttyhelm.live.operations import Run
from ttyhelm.live.password_guard import ESCAPE
from ttyhelm.live.viewer import Repaint, watch
from ttyhelm.service.call import Call, handler
from ttyhelm.service.verbs import sessions

_MAX_MESSAGE_CHARACTERS = 2000
_PAGE = "page"
_SIZE = struct.Struct(">HH")


@handler
async def watch_session(call: Call, request: api.Watch) -> None:
    with call.session(request) as session:
        if session.header.id != request.id:
            raise call.registry.missing(session.header.name, call.caller)

        def on_input(sent: bytes | dict[str, Any]) -> None:
            if sent == {"resume": True} and session.password_guard.refuses_keys:
                sent = ESCAPE  # which the guard takes, so no program gets it
            if not isinstance(sent, bytes) or session.console.ending:
                return
            if refusal := session.human_typed(sent, _PAGE):
                call.channel.notify(refusal)

        call.channel.listen(on_input)
        async for update in watch(
            session.console, history=call.registry.settings.last_good.page_scrollback > 0
        ):
            if isinstance(update, Repaint):
                await call.channel.send_data(b"r" + _SIZE.pack(update.cols, update.rows) + update.data)
            elif update:
                await call.channel.send_data(b"o" + update)


@handler
async def take_keyboard(call: Call, request: api.TakeKeyboard) -> None:
    with call.session(request) as session:
        session.keyboard.pin(_PAGE)


@handler
async def hand_back(call: Call, request: api.HandBack) -> None:
    with call.session(request) as session:
        session.keyboard.admit(call.caller.kind)  # only a person ends a person's hold
        if request.ask is not None and request.ask not in session.ledger.open_asks():
            raise NotFound("the agent has stopped waiting, so it did not get your note", "tell it yourself")
        session.keyboard.hand_back(_checked(request.note, "note"), request.ask)


@handler
async def ask_human(call: Call, request: api.AskHuman) -> api.Answer:
    if not request.message.strip():
        raise BadRequest("the message is empty", "say what the human should do")
    message, page = _checked(request.message, "message"), call.services.page
    deadline, ask_id = deadline_in(request.timeout), storable(request.id or secrets.token_hex(4))
    with call.session(request) as session:
        console, name = session.console, session.header.name
        if ask_id not in session.ledger.asks:
            expires_at, run = time.time() + request.timeout if request.timeout else None, session.runs.current
            serial = run.serial if run and run.kind not in ("internal", "by_hand") else None
            console.record(Asked(ask_id, message, expires_at, serial))
            console.changed.notify()
            call.services.notifier.asked(session, message)
            if not page.watched:
                attach = step("attach", session=name)
                call.channel.notify(api.HOW_TO_WATCH + ", or uses " + attach + " and detaches when done")
        ask = session.ledger.asks[ask_id]

        def is_over() -> bool:
            if not ask.is_open or console.ending:
                return True
            session.password_guard.expect_answer()  # the prompt may come after the ask, or come again
            return False

        try:
            await console.changed.until(is_over, min(deadline, deadline_in(request.unwatched_timeout)))
            if page.watched or session.ledger.pins:
                await console.changed.until(is_over, deadline)
        finally:
            if not call.services.stopping.is_set():
                session.keyboard.withdraw(ask_id)
        if ask.note is None:
            console.check_live()
        return api.Answer(
            state="ended" if ask.lapsed else "running" if ask.note is None else "done",
            note=ask.note or "",
            reason=_ended_first(ask.run) if ask.lapsed and ask.run else None,
            watched=page.watched,
            human_commands=session.tell_human_commands(call.caller),
        )


@handler
async def open_session(call: Call, request: api.OpenSession) -> Status:
    env, policy, umask = call.services.workspaces.find(request.workspace)
    live = call.registry.live
    if request.session in live:
        raise Exists(f"session {request.session!r} is already live", "choose another name")
    taken = live.keys() | call.registry.remotes.all_names()
    names = (f"{request.like or 'shell'}-{number}" for number in count(1))
    start = StartSession(
        session=request.session or next(name for name in names if name not in taken),
        like=request.like,
        cwd=request.workspace,
        env=env,
        cols=request.cols,
        rows=request.rows,
    )
    policy = None if request.session in taken else policy  # it reconnects, with the one that it had
    caller = replace(call.caller, workspace=request.workspace, policy=policy, umask=umask)
    return await sessions.start(replace(call, caller=caller), start)


def _ended_first(run: Run) -> str:
    status = run.state if run.exit_code is None else f"exit {run.exit_code}"
    return f"`{run.command[:200]}` ended (run {run.number}: {status}) before anybody answered"


def _checked(text: str, what: str) -> str:
    if len(text) > _MAX_MESSAGE_CHARACTERS:
        raise TooLarge(f"the {what} is over {_MAX_MESSAGE_CHARACTERS} characters", "shorten it")
    return storable(text)
