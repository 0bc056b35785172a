"""When a session that finds itself inside tmux steps out of it."""

import time

from ttyhelm.api.advice import Notify
from ttyhelm.live.console import Console
from ttyhelm.transports import tmux

_SEARCHED_BYTES = 256 * 1024


def may_step_out(console: Console) -> bool:
    """Whether the terminal shows a tmux that nobody here has asked for, or has worked in.

    After a line such as `ssh db1` in the pane, a shell beside tmux would be on the wrong host.
    """
    if not console.screen.alt_screen or console.transport.connecting or console.is_reconnecting:
        return False
    state, read = console.state, console.journal.output.read
    offset, output = read(max(0, console.offset - _SEARCHED_BYTES), console.offset)
    if tmux.ALT_SCREEN not in output:  # a status line has been redrawn for hours
        offset, output = read(0, min(console.offset, _SEARCHED_BYTES))
    if (start := tmux.started_at(output)) is None or (state.entries and state.input_offset > offset + start):
        return False
    last_line = b"".join(output[:start].rsplit(b"\n", 2)[-2:])
    return not (state.context and b"tmux" in last_line)


async def step_out(console: Console, notify: Notify) -> None:
    async def pause(seconds: float) -> None:
        await console.changed.wait(time.monotonic() + seconds)
        console.check_live()

    await tmux.TmuxClient(console.screen, console.write, pause).step_out()
    notify(tmux.STEPPED_OUT)
