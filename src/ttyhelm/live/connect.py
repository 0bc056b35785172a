"""Sees a session that goes through ssh or the like to its first prompt, or to whatever stops it."""

import time

from ttyhelm.api.advice import Notify, step
from ttyhelm.api.errors import Unreachable
from ttyhelm.live.session import Session
from ttyhelm.shell.prompts import is_prompt

_CONNECT_S = 20.0
_SETTLED_S = 1.0
_LOOK_AGAIN_S = 0.1


async def wait_connected(session: Session, notify: Notify) -> None:
    """Waits for a new session's prompt or a question of its login. Raises if the connection fails."""
    console, header = session.console, session.header
    give_up = time.monotonic() + _CONNECT_S
    while time.monotonic() < give_up:
        said = [line for line in console.screen.lines() if line]
        if console.ending:
            if header.program and console.ending.exit_code == 0:
                return
            cause = " ".join(said[-2:]) or console.ending.reason
            if said and said[-1].strip() in console.ending.reason:
                cause = console.ending.reason
            raise Unreachable(f"cannot reach {header.target}: {cause}", "check the target and your access")
        if console.login_pending:
            for line in said:
                notify(line)
            notify("this is for a human to answer: " + step("attach", session=header.name))
            return
        is_connected = bool(said) or not console.transport.login_pending
        is_settled = is_connected and console.quiet_for > _SETTLED_S
        if not console.transport.connecting and (is_prompt(console.screen.before_cursor()) or is_settled):
            return
        await console.changed.wait(time.monotonic() + _LOOK_AGAIN_S)
