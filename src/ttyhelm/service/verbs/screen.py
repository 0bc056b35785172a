"""Looking at the screen, typing, and waiting for what comes of it."""

import asyncio
import secrets
from contextlib import suppress
from typing import Any

from ttyhelm.api import requests
from ttyhelm.api.errors import BadRequest
from ttyhelm.api.results import Detached, Snapshot, WaitResult
from ttyhelm.live import waits
from ttyhelm.live.change_signal import deadline_in
from ttyhelm.live.keyboard import ATTACHED
from ttyhelm.live.session import Session
from ttyhelm.live.status import snapshot_of
from ttyhelm.live.viewer import Repaint, watch
from ttyhelm.modes import CLEAR, RESET_MODES
from ttyhelm.patterns import compile_pattern
from ttyhelm.service.call import Call, handler
from ttyhelm.shell.prompts import prompt_kind
from ttyhelm.terminal.keys import encode_keys

_STEP_S = 0.05


@handler
async def snapshot(call: Call, request: requests.TakeSnapshot) -> Snapshot:
    with (
        await call.any_session(request, with_screen=True)
        if request.ended_too
        else call.session(request) as session
    ):
        return snapshot_of(session, scrollback=request.scrollback)


@handler
async def send_text(call: Call, request: requests.SendText) -> None:
    with call.session(request) as session:
        if request.secret:
            await session.send_secret(call.caller, request.text, call.permit, enter=request.enter)
        else:
            await _press(call, session, session.encode(request.text, enter=request.enter))


@handler
async def send_keys(call: Call, request: requests.SendKeys) -> None:
    with call.session(request) as session:
        await _press(call, session, session.encode("", keys=request.keys, click=request.click))


async def _press(call: Call, session: Session, keys: bytes) -> None:
    await session.get_ready_for(call.caller, keys)
    session.press(call.caller, keys, call.permit)


@handler
async def check_keys(call: Call, request: requests.CheckKeys) -> None:
    encode_keys(request.keys, application_cursor=False)


@handler
async def resize(call: Call, request: requests.Resize) -> None:
    with call.session(request) as session:
        session.keyboard.admit(call.caller.kind)
        session.console.resize(request.cols, request.rows)


@handler
async def wait_text(call: Call, request: requests.WaitText) -> WaitResult:
    with await call.any_session(request, with_screen=True) as session:
        pattern = compile_pattern(request.pattern)
        return await waits.wait_text(session, pattern, call.caller.reader, deadline_in(request.timeout))


@handler
async def wait_quiet(call: Call, request: requests.WaitQuiet) -> WaitResult:
    with call.session(request) as session:
        return await waits.wait_quiet(session, request.seconds, deadline_in(request.timeout))


@handler
async def wait_exit(call: Call, request: requests.WaitExit) -> WaitResult:
    with await call.any_session(request, with_screen=True) as session:
        return await waits.wait_exit(session, deadline_in(request.timeout))


@handler
async def attach(call: Call, request: requests.Attach) -> Detached:
    with call.session(request) as session:
        mirror = asyncio.create_task(_mirror(call, session, request.until_login))
        viewer = ATTACHED + secrets.token_hex(4)

        def fit(cols: int, rows: int) -> None:
            if not request.read_only:
                with suppress(BadRequest):  # a window with no size, or a terminal that sets its own
                    session.console.resize(cols, rows)

        said: str | None = None

        def on_input(sent: bytes | dict[str, Any]) -> None:
            nonlocal said
            match sent:
                case {"detach": True}:
                    mirror.cancel()
                case {"resize": [int(cols), int(rows)]} if not session.console.ending:
                    fit(cols, rows)
                case bytes() if not request.read_only and not session.console.ending:
                    if (refusal := session.human_typed(sent, viewer)) and refusal != said:
                        call.channel.notify(refusal)
                    said = refusal

        fit(request.cols, request.rows)
        call.channel.listen(on_input)
        try:
            await asyncio.wait([mirror])
        finally:
            mirror.cancel()
            if not call.services.stopping.is_set() and not session.console.ending:
                session.keyboard.leave(viewer)
        if ending := session.console.ending:
            return Detached(
                session_ended=True, orderly=ending.orderly, exit_code=ending.exit_code, reason=ending.reason
            )
        return Detached(session_ended=False, orderly=True, exit_code=None, reason=None)


async def _mirror(call: Call, session: Session, until_login: bool) -> None:
    console = session.console
    async for update in watch(console, shows_outage=True):
        await call.channel.send_data(
            RESET_MODES + CLEAR + update.data if isinstance(update, Repaint) else update
        )
        if until_login and prompt_kind(session.view().line) == "shell":
            shown = console.offset
            while console.transport.connecting and console.offset == shown and not console.ending:
                await asyncio.sleep(_STEP_S)  # it may be a gateway's prompt, with another login behind it
            if not console.transport.connecting:
                return
