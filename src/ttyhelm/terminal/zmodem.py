"""Cancels a ZMODEM transfer. `sz` and `rz` put the terminal in raw mode, where Ctrl-C is only a byte."""

import re

CANCEL = b"\x18" * 10  # five CANs end a session; an even number leaves a line editor waiting for no more
TAIL_BYTES = 256
_HEX_HEADER = re.compile(rb"\*\*\x18B[0-9a-f]{14}")


def awaits_partner(tail: bytes) -> bool:
    """Whether the last output is from a ZMODEM program that has not given up."""
    return bool(_HEX_HEADER.search(tail.rpartition(CANCEL[:5])[2]))
