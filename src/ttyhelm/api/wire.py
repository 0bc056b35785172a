"""Frames on the daemon's socket: a kind, a length and a payload.

A client sends one request and reads frames up to its `result` or `error`; the connection is then free
for the next. The header and the first message's `version` and `verb` never change, so that any two
versions can tell each other apart.
"""

import json
import struct
from typing import Any

from ttyhelm.api.record import as_json

HEADER = struct.Struct(">cI")
# A run's id, the journal offset just past the frame's bytes, the terminal's columns and rows, and whether
# it turned LF into CRLF. The client undoes that: in a flood the daemon is the busy one.
POSITION = struct.Struct(">24sQHH?")

MESSAGE = b"M"  # a JSON object
DATA = b"D"  # bytes to or from a terminal
OUTPUT = b"O"  # a POSITION, then a run's output
LEAD_IN = b"L"  # the same, but output that the caller has had; it comes first, to render the rest by

MAX_COMMAND_BYTES = 4 * 1024 * 1024
MAX_FRAME_BYTES = 8 * MAX_COMMAND_BYTES  # JSON spends up to six bytes on one

_ENCODER = json.JSONEncoder(default=as_json, check_circular=False)
_DECODER = json.JSONDecoder()


def frame(kind: bytes, *payload: bytes) -> bytes:
    return b"".join([HEADER.pack(kind, sum(map(len, payload))), *payload])


def message(**fields: Any) -> bytes:
    return frame(MESSAGE, _ENCODER.encode(fields).encode())


def parse(payload: bytes) -> Any:
    """The JSON of a MESSAGE."""
    return _DECODER.raw_decode(payload.decode())[0]
