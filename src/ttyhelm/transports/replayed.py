"""Tells new output from the old output that a server replays to a client that connects again."""

from collections.abc import Iterator
from hashlib import blake2b
from itertools import islice
from typing import NamedTuple

from ttyhelm.shell import markers

WINDOW = 512  # Jupyter replays its last 1000 reads, so a replay is never shorter unless it is everything


class Bookmark(NamedTuple):
    """How far the output had got. It holds digests, so storing it gives no output away."""

    length: int = 0
    head: str = ""  # of the first WINDOW bytes; empty once they are out of the server's memory
    tail: str = ""  # of the last WINDOW bytes
    last_byte: int = 0


class Fresh(NamedTuple):
    data: bytes
    certain: bool  # nothing lies between what was received before and `data`


class Replayed:
    """Give `note` all live output, and `fresh` each replay, whole, in its stead.

    A replay must be the end of the terminal's output, byte for byte. Where its overlap with the past is in
    doubt, too much is dropped rather than too little: a marker that came twice would end the wrong run.
    """

    def __init__(self, bookmark: Bookmark | None = None) -> None:
        """With a bookmark from elsewhere, a replay must come first."""
        self.bookmark = bookmark or Bookmark()
        self._head: bytes | None = b""
        self._tail = b""

    def note(self, data: bytes) -> None:
        if not data:
            return
        head = self.bookmark.head
        if self._head is not None and len(self._head) < WINDOW:
            self._head += data[: WINDOW - len(self._head)]
            head = _digest(self._head)
        self._tail = (self._tail + data[-WINDOW:])[-WINDOW:]
        self.bookmark = Bookmark(self.bookmark.length + len(data), head, _digest(self._tail), data[-1])

    def fresh(self, replay: bytes) -> Fresh:
        mark = self.bookmark
        if not replay:
            return Fresh(b"", certain=not mark.length)
        window = min(mark.length, WINDOW)
        from_the_start = not mark.length or (
            _digest(replay[:window]) == mark.head and _ends_at(mark, replay, mark.length)
        )
        ends = [mark.length] if from_the_start else list(islice(_ends_last_first(mark, replay), 2))
        self.bookmark, self._head, self._tail = Bookmark(), b"" if from_the_start else None, b""
        self.note(replay)
        # Any text may be printed again, a whole replay later. Only our markers never are.
        certain = from_the_start or (len(ends) == 1 and markers.OPENING in replay[: ends[0]])
        # With no match, less than a window of the old output can be left at the replay's head.
        return Fresh(replay[ends[0] if ends else window :], certain)


def _ends_last_first(mark: Bookmark, replay: bytes) -> Iterator[int]:
    end = len(replay)
    while (end := replay.rfind(mark.last_byte, 0, end)) >= 0:
        if _ends_at(mark, replay, end + 1):
            yield end + 1


def _ends_at(mark: Bookmark, replay: bytes, end: int) -> bool:
    start = end - min(mark.length, WINDOW)
    return start >= 0 and _digest(replay[start:end]) == mark.tail


def _digest(data: bytes) -> str:
    return blake2b(data, digest_size=12).hexdigest()
