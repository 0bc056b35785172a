"""What a viewer is sent: a repaint, then the output as it comes."""

import asyncio
import math
import time
from collections.abc import AsyncIterator
from typing import NamedTuple

from ttyhelm.live.console import Console
from ttyhelm.terminal.queries import QueryFilter

_MAX_LAG_BYTES = 512 * 1024
_PIECE_BYTES = 16 * 1024  # a browser draws each piece without a pause for keys
_FLOOD_FRAME_S = 0.1
_FLOOD_OVER_S = 0.5


class Repaint(NamedTuple):
    """The bytes that bring a freshly reset terminal of this size to the session's screen."""

    cols: int
    rows: int
    data: bytes


async def watch(
    console: Console, *, history: bool = False, shows_outage: bool = False
) -> AsyncIterator[Repaint | bytes]:
    """Follows the output to the session's end. A slow viewer is repainted, and never slows the program.

    Scrollback is costly to paint, so in a flood it is left out, and sent once the flood is over.
    """

    def layout() -> tuple[tuple[int, int], bytes]:
        return console.screen.size, _outage_banner(console) if shows_outage else b""

    fell_behind = False
    while True:
        (size, banner), offset = layout(), console.offset
        queries = QueryFilter()  # our own screen gives the one answer
        yield Repaint(
            *size, queries.feed(console.screen.repaint(history=history and not fell_behind)) + banner
        )
        if fell_behind:
            await asyncio.sleep(_FLOOD_FRAME_S)
        owes_history = history and fell_behind
        while not (fell_behind := console.offset - offset > _MAX_LAG_BYTES) and layout() == (size, banner):
            if offset < console.offset:
                found, data = console.journal.output.read(offset, min(console.offset, offset + _PIECE_BYTES))
                if found > offset:
                    break
                offset += len(data)
                yield queries.feed(data)
            elif console.ending:
                return
            elif owes_history and time.monotonic() >= console.last_output + _FLOOD_OVER_S:
                break
            else:
                await console.changed.wait(console.last_output + _FLOOD_OVER_S if owes_history else math.inf)


def _outage_banner(console: Console) -> bytes:
    """Covers the top row. Without it a person would see a frozen screen, and not a login's question."""
    if not (console.is_reconnecting and (outage := console.transport.outage)):
        return b""
    text = "".join(filter(str.isprintable, f" reconnecting: {outage.message} "))[: console.screen.size[0]]
    return f"\x1b7\x1b[H\x1b[0m\x1b[2K\x1b[7m{text}\x1b8".encode(errors="replace")
