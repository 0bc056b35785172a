"""A session's output on disk, in segments named by the absolute offset of their first byte.

OFFSET.out is the bytes, OFFSET.time says when they came, and OFFSET.screen is the screen just before
them, so that each segment replays by itself and old ones can be dropped.
"""

import math
import os
import struct
import time
from bisect import bisect_right
from collections.abc import Callable, Iterator
from contextlib import suppress
from io import FileIO
from pathlib import Path
from typing import NamedTuple

from ttyhelm.journal.storage import append, open_private, replace_private
from ttyhelm.terminal.screen import MAX_SIDE

MAX_SEGMENT_BYTES = 16 * 1024 * 1024  # a flood stalls at each checkpoint, and a restart replays a segment
_TICK = struct.Struct(">dQ")  # a time, and the offset of the first byte that came then
_TICK_S = 0.01
_SIZE = struct.Struct(">HH")
_SUFFIXES = (".out", ".time", ".screen")


class Checkpoint(NamedTuple):
    """The screen at the head of a segment, as a size and the bytes that repaint it."""

    cols: int
    rows: int
    repaint: bytes


class OutputLog:
    """A session's output on disk, in segments with absolute offsets. The oldest are dropped at a limit."""

    def __init__(self, directory: Path, max_bytes: int) -> None:
        self._directory = directory
        self._max_bytes = max_bytes
        self._segment_bytes = min(MAX_SEGMENT_BYTES, max_bytes // 4)
        self._files: tuple[FileIO, FileIO] | None = None
        self._last_tick = 0.0
        self.segments = sorted(int(path.stem) for path in directory.glob("[0-9]" * 16 + ".out"))
        self.size = self._end_of(self.segments[-1]) if self.segments else 0

    def append(self, data: bytes, checkpoint: Callable[[], Checkpoint]) -> None:
        """Adds output. Offsets advance even when the disk refuses the bytes, so that readers see the hole."""
        try:
            if not self._files or self.size - self.segments[-1] >= self._segment_bytes:
                self._files = self._start_segment(checkpoint())
            out, ticks = self._files
            if abs((now := time.time()) - self._last_tick) >= _TICK_S:
                append(ticks, _TICK.pack(now, self.size))
                self._last_tick = now
            append(out, data)
        except OSError:
            self.close()
        self.size += len(data)

    def read(self, offset: int, stop: int) -> tuple[int, bytes]:
        """Some bytes before `stop`, and their offset: later than `offset` if those are gone."""
        if self._files and self.segments[-1] <= offset <= stop:
            return offset, os.pread(self._files[0].fileno(), stop - offset, offset - self.segments[-1])
        data = b""
        for start in self.segments[max(0, bisect_right(self.segments, offset) - 1) :]:
            if not data:
                offset = max(offset, start)
            position = offset + len(data)
            if not start <= position < stop:
                break
            with suppress(FileNotFoundError), self._path(start, ".out").open("rb") as file:
                data += os.pread(file.fileno(), stop - position, position - start)
        return (offset, data) if data else (stop, b"")

    def last_segments(self, at_least: int) -> list[int]:
        """The fewest latest segments that hold that many bytes, or as many as have no hole between them."""
        last = self.segments[-1:]
        for segment in reversed(self.segments[:-1]):
            if self.size - last[0] >= at_least or self._end_of(segment) != last[0]:
                break
            last.insert(0, segment)
        return last

    def checkpoint(self, segment: int) -> Checkpoint | None:
        with suppress(FileNotFoundError, struct.error):
            stored = self._path(segment, ".screen").read_bytes()
            cols, rows = _SIZE.unpack_from(stored)
            if 1 <= cols <= MAX_SIDE and 1 <= rows <= MAX_SIDE:  # a power cut may leave zeroes
                return Checkpoint(cols, rows, stored[_SIZE.size :])
        return None

    def timed(self, segment: int) -> Iterator[tuple[float, int, bytes]]:
        """A segment's bytes in the bursts that they came in, each with its time and offset."""
        try:
            data, stored = (self._path(segment, suffix).read_bytes() for suffix in (".out", ".time"))
        except FileNotFoundError:
            return
        ticks = [(0.0, segment)]  # whatever is wrong with the times, each byte comes once and in order
        for at, offset in _TICK.iter_unpack(stored[: len(stored) - len(stored) % _TICK.size]):
            if math.isfinite(at) and ticks[-1][1] <= offset <= segment + len(data):
                ticks.append((at, offset))
        ends = [offset for _, offset in ticks[1:]] + [segment + len(data)]
        for (at, offset), end in zip(ticks, ends, strict=True):
            if end > offset:
                yield at, offset, data[offset - segment : end - segment]

    def truncate(self, size: int) -> None:
        """Drops what lies beyond that offset."""
        self.close()
        while self.segments and self.segments[-1] >= size:
            self._unlink(self.segments.pop())
        if self.segments and self._end_of(self.segments[-1]) > size:
            os.truncate(self._path(self.segments[-1], ".out"), size - self.segments[-1])
        self.size = min(self.size, size)

    def delete(self) -> None:
        self.close()
        self.segments.clear()
        for path in self._directory.glob("[0-9]*"):  # with what a crash left half made
            path.unlink(missing_ok=True)

    def close(self) -> None:
        for file in self._files or ():
            file.close()
        self._files = None

    def _start_segment(self, checkpoint: Checkpoint) -> tuple[FileIO, FileIO]:
        self.close()
        while self.segments and self.size + self._segment_bytes - self.segments[0] > self._max_bytes:
            self._unlink(self.segments.pop(0))
        screen = _SIZE.pack(checkpoint.cols, checkpoint.rows) + checkpoint.repaint
        replace_private(self._path(self.size, ".screen"), screen)
        files = open_private(self._path(self.size, ".out")), open_private(self._path(self.size, ".time"))
        if self.size not in self.segments[-1:]:
            self.segments.append(self.size)
        self._last_tick = 0.0
        return files

    def _unlink(self, segment: int) -> None:
        for suffix in _SUFFIXES:
            self._path(segment, suffix).unlink(missing_ok=True)

    def _end_of(self, segment: int) -> int:
        return segment + self._path(segment, ".out").stat().st_size

    def _path(self, segment: int, suffix: str) -> Path:
        return self._directory / f"{segment:016d}{suffix}"
