"""The output before an offset, which a reader who starts there needs in order to render what follows."""

import asyncio
import re
from weakref import WeakKeyDictionary

from ttyhelm.journal.output import OutputLog
from ttyhelm.plain.sequences import SCREEN_SWITCHES, lasting_settings, unfinished_sequence

_LEAD_IN_BYTES = 64 * 1024
_BLOCK_BYTES = 1024 * 1024
_ALT_SCREEN = b"\x1b[?1049h"

# The start, the stop and the result of each log's latest `_opening`, from which the next poll goes on.
_latest: WeakKeyDictionary[OutputLog, tuple[int, int, bytes]] = WeakKeyDictionary()


async def lead_in(output: OutputLog, start: int, offset: int) -> bytes:
    """The last of the output from `start` to `offset`, opened by its settings, screen and sequence."""
    end, data = output.read(max(start, offset - _LEAD_IN_BYTES), offset)
    if end == start or end + len(data) < offset:
        return data
    whole = data[data.find(b"\n", 0, len(data) // 2) + 1 :].lstrip(bytes(range(0x80, 0xC0)))
    return await _opening(output, start, offset - len(whole)) + whole


async def _opening(output: OutputLog, start: int, stop: int) -> bytes:
    """What stands in for the output between two offsets. A setting lasts, so no part can be skipped."""
    known_start, offset, opening = _latest.get(output, (start, start, b""))
    if known_start != start or offset > stop:
        offset, opening = start, b""
    while offset < stop:
        end = min(offset + _BLOCK_BYTES, stop)
        found, block = output.read(offset, end)
        opening = _lasting(opening + block if found == offset else block)  # a hole may have undone it
        offset = found + len(block) if block else end
        await asyncio.sleep(0)
    _latest[output] = start, stop, opening
    return opening


def _lasting(data: bytes) -> bytes:
    if b"\x1b" not in data:
        return b""
    switches = re.findall(SCREEN_SWITCHES.encode(), data)
    screen = _ALT_SCREEN if switches and switches[-1].endswith(b"h") else b""
    return lasting_settings(data) + screen + unfinished_sequence(data)
