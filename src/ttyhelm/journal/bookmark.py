"""How far a journal has got in a terminal that can be resumed at any byte.

Taking in a piece of output means several writes, and the daemon may be killed between any two. So the sizes
of the journal's files are noted before each piece, and the terminal's new position after it. The next daemon
cuts off what an unfinished piece left, and asks the far side for that piece again.
"""

import os
import struct
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import msgspec

_UNDO = struct.Struct(">?QQ")  # whether a piece is unfinished, and the sizes of output and events before it
_LENGTH = struct.Struct(">H")


class ResumePoint(msgspec.Struct, array_like=True):
    """The terminal's position, and what had been read from it but was not in the journal yet."""

    received: int = 0
    typed: int = 0
    marker: bytes = b""  # the start of one
    character: bytes = b""  # the start of one, in the terminal's own encoding
    is_whole: bool = False  # nothing else was held back


class Sizes(NamedTuple):
    output: int
    events: int


class Bookmark:
    """A small file that is written in place. One write is never cut short by a kill."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._descriptor: int | None = None

    def begin(self, sizes: Sizes) -> None:
        self._write(_UNDO.pack(True, *sizes))

    def commit(self, place: ResumePoint, output_size: int) -> None:
        body = msgspec.msgpack.encode(place)
        self._write(_UNDO.pack(False, output_size, 0) + _LENGTH.pack(len(body)) + body)

    def read(self) -> tuple[ResumePoint, Sizes, bool] | None:
        """The last place, the sizes, and whether a piece was unfinished."""
        with suppress(OSError, struct.error, msgspec.DecodeError):
            stored = self._path.read_bytes()
            is_unfinished, *sizes = _UNDO.unpack_from(stored)
            (length,) = _LENGTH.unpack_from(stored, _UNDO.size)
            body = stored[_UNDO.size + _LENGTH.size :][:length]
            return msgspec.msgpack.decode(body, type=ResumePoint), Sizes(*sizes), is_unfinished
        return None

    def close(self) -> None:
        if self._descriptor is not None:
            os.close(self._descriptor)
            self._descriptor = None

    def _write(self, data: bytes) -> None:
        try:
            if self._descriptor is None:
                self._descriptor = os.open(self._path, os.O_WRONLY | os.O_CREAT, 0o600)
            os.pwrite(self._descriptor, data, 0)
        except OSError:
            self.close()
            with suppress(OSError):
                self._path.unlink()  # a stale one would have output delivered twice, with no gap to show it
