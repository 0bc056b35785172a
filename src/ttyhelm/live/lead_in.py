"""The output before an offset, which a reader who starts there needs in order to render what follows."""

import asyncio
import re

from ttyhelm.journal.output import OutputLog
from ttyhelm.plain.sequences import SCREEN_SWITCHES, lasting_settings, unfinished_sequence

_LEAD_IN_BYTES = 64 * 1024
_BLOCK_BYTES = 1024 * 1024
_OVERLAP_BYTES = 512  # longer than any sequence but a string
_ALT_SCREEN = b"\x1b[?1049h"


async def lead_in(output: OutputLog, start: int, offset: int) -> bytes:
    """The last of the output from `start` to `offset`, opened by its settings, screen and sequence."""
    end, data = output.read(max(start, offset - _LEAD_IN_BYTES), offset)
    if end == start or end + len(data) < offset:
        return data
    whole = data[data.find(b"\n", 0, len(data) // 2) + 1 :].lstrip(bytes(range(0x80, 0xC0)))
    end = stop = offset - len(whole)
    settings, screen, sequence = b"", None, None
    while end > start:
        wanted = max(start, end - _BLOCK_BYTES)
        found, block = output.read(wanted, min(end + _OVERLAP_BYTES, stop))
        if b"\x1b" in block:
            if sequence is None:
                sequence = unfinished_sequence(block)
            settings = lasting_settings(block + settings)
            if screen is None and (switches := re.findall(SCREEN_SWITCHES.encode(), block)):
                screen = _ALT_SCREEN if switches[-1].endswith(b"h") else b""
        elif sequence is None and b"\x07" in block:
            sequence = b""  # it ends any OSC string
        if found > wanted:  # the journal no longer has what came before
            break
        end = wanted
        await asyncio.sleep(0)
    return settings + (screen or b"") + (sequence or b"") + whole
