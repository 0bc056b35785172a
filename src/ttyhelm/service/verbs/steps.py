"""A model's steps: typing into whatever runs, and waiting for what comes of it."""

import time
from contextlib import suppress

from ttyhelm.api.errors import SessionEnded
from ttyhelm.api.interaction import Advance, Progress
from ttyhelm.live import waits
from ttyhelm.live.change_signal import deadline_in
from ttyhelm.live.foreground import asks_for_password
from ttyhelm.live.pauses import watches
from ttyhelm.live.session import Session
from ttyhelm.live.stepper import Stepper, settle
from ttyhelm.patterns import compile_pattern
from ttyhelm.service.call import Call, handler
from ttyhelm.service.verbs.runs import follow

_SETTLED_S = 0.3
_GLANCE_S = 1.0  # long enough to tell a prompt on a remote host from a pause


@handler
async def advance(call: Call, request: Advance, *, already_typed: bool = False) -> Progress:
    # All is checked first: an error must not hide that some of it was typed.
    pattern = None if request.wait_for is None else compile_pattern(request.wait_for)
    deadline = deadline_in(request.timeout)
    with await call.any_session(request, with_screen=True) as session:
        keys = b"" if already_typed else _encoded(session, request)
        await session.get_ready_for(call.caller, keys)
        run = session.runs.current if keys else session.runs.current or waits.watched_run(session)
        matched, line, is_at_rest = None, None, False
        is_watcher = bool(run and keys) and watches(session.view())  # a key sets it to work
        if keys and run and not pattern:
            outcome, _ = await Stepper.from_here(session, run).step(call.caller, keys, call.permit, deadline)
            is_at_rest = outcome not in ("timeout", "exited") and not is_watcher
        else:
            if keys:
                session.press(call.caller, keys, call.permit)
            matched = False
            with suppress(SessionEnded):  # the result says so, with its last words
                if pattern:
                    waited = await waits.wait_text(session, pattern, call.caller.reader, deadline)
                    matched, line = waited.matched, waited.line
                elif request.quiet:
                    matched = (await waits.wait_quiet(session, request.quiet, deadline)).matched
                else:
                    matched = await settle(session, _SETTLED_S, deadline)
        news = None
        if run:
            glance = time.monotonic() + (0 if matched is None else _GLANCE_S)
            if is_watcher and matched is None and run.kind != "job":
                glance = deadline
            news = await follow(
                call, session, run, run.position(call.caller.reader), glance, until_input=True
            )
            if is_at_rest and news.state == "running":
                news.state, news.inferred = "waiting_input", not session.view().reading
                news.asks_secret = asks_for_password(session.view())
        return Progress(
            session=session.header.name,
            run=news.as_dict() if news else None,
            matched=matched,
            line=line,
            session_ended=session.console.ending is not None,
        )


async def type_unattended(call: Call, request: Advance) -> None:
    with call.session(request) as session:
        await session.get_ready_for(call.caller, keys := _encoded(session, request))
        session.press(call.caller, keys, call.permit)


def _encoded(session: Session, request: Advance) -> bytes:
    return session.encode(request.text, enter=request.enter, keys=request.keys or [], click=request.click)
