"""One ordered stream of bytes each way, over frames that may be lost. No I/O.

Each byte has an offset. That alone gives resending, input that is applied once, and resuming by a daemon
that knows only how far its journal goes.
"""

import json
from collections import deque
from typing import Any

from ttyhelm.transports.holder.frames import ACK, DATA, END, GAP, NAK, Frame

ROOM = 4 * 1024 * 1024  # what a receiver holds for a reader that is slow
ROOM_FOR_KEYS = 256 * 1024
PROMPT_ACK_BYTES = 1024  # the answer to less may wait for something to ride on


class Stream:
    """One end of a stream. Its owner writes and takes; a `Link` moves the bytes and calls the hooks."""

    is_text = False  # it goes as escaped text, and not as base64
    is_urgent = False  # a little of it may pass a full link
    room = ROOM

    def __init__(self, number: int) -> None:
        self.number = number
        self.outbox = bytearray()  # from `kept` on
        self.kept = 0
        self.confirmed = 0  # how much the peer has
        self.sent = 0  # it goes back when something is lost
        self.furthest = 0  # that was ever sent
        self.limit = ROOM_FOR_KEYS  # up to which the peer has room
        self.ending: bytes | None = None
        self.in_transit: deque[tuple[int, int, float]] = deque()  # each frame's end, size and time
        self.resend_at = 0.0
        self.timeouts = 0  # since the last progress
        self.turn = 0

        self.inbox = bytearray()
        self.received = 0
        self.peer_ending: bytes | None = None
        self.owed = b""  # the kind of answer that the peer is to get
        self.owes_now = False
        self._promised = ROOM_FOR_KEYS
        self._stray = -1  # the offset of the last frame that came too early

    def arrived(self) -> None:
        """A hook: there is more in the inbox, or an end, or the peer has confirmed more."""

    def skipped(self, size: int) -> None:
        """A hook: so many bytes after what is in the inbox will never come."""

    @property
    def written(self) -> int:
        return self.kept + len(self.outbox)

    @property
    def end(self) -> int:
        """The offset after all that there is to send. An ending takes one place."""
        return self.written + (self.ending is not None)

    @property
    def is_settled(self) -> bool:
        """Whether the peer has all that there is."""
        return self.confirmed >= self.end

    def finish(self, ending: bytes = b"") -> None:
        if self.ending is None:
            self.ending = ending

    def take(self, size: int = ROOM) -> bytes:
        data = bytes(self.inbox[:size])
        del self.inbox[:size]
        if self._room_until() - self._promised >= self.room // 4:
            self.owe(ACK, now=True)
        return data

    def drop_before(self, offset: int) -> None:
        """Gives up what the peer has, or what there is no room to keep for it."""
        size = min(offset - self.kept, len(self.outbox))
        if size > 0:
            del self.outbox[:size]
            self.kept += size

    def go_back(self) -> None:
        self.sent, self.resend_at = self.confirmed, 0.0
        self.in_transit.clear()

    def owe(self, kind: bytes, *, now: bool) -> None:
        self.owed = NAK if self.owed == NAK else kind
        self.owes_now |= now

    def answer(self) -> Frame:
        self._promised = self._room_until()
        frame = Frame(self.owed, self.number, self.received, b"%x" % self._promised)
        self.owed, self.owes_now = b"", False
        return frame

    def next_frame(self, size: int) -> Frame | None:
        """What is to be sent next, which then counts as sent."""
        start = self.sent - self.kept
        if start < 0:
            self.sent = self.kept
            return Frame(GAP, self.number, self.kept)
        if start == len(self.outbox) and self.ending is not None:
            frame = Frame(END, self.number, self.sent, self.ending)
        elif start < len(self.outbox) and self.sent < self.limit:
            end = start + min(size, self.limit - self.sent)
            frame = Frame(DATA, self.number, self.sent, bytes(self.outbox[start:end]))
        else:
            return None
        self.sent += len(frame.payload) if frame.kind == DATA else 1
        return frame

    def confirm(self, offset: int, limit: int) -> None:
        if offset > self.confirmed:
            self.resend_at, self.timeouts = 0.0, 0
        self.confirmed, self.limit, self.sent = offset, limit, max(self.sent, offset)
        self.drop_before(offset)

    def accept(self, frame: Frame) -> None:
        """Takes what is new in a frame of data, a gap or an end."""
        known = self.received - frame.offset
        if known < 0 and frame.kind != GAP:
            if self._stray < 0 or frame.offset <= self._stray:  # once for each time that the peer went back
                self.owe(NAK, now=True)
            self._stray = frame.offset
            return
        self.owe(ACK, now=known != 0 or frame.kind != DATA or not 0 < len(frame.payload) < PROMPT_ACK_BYTES)
        if self.peer_ending is not None:
            return
        before = self.received
        if frame.kind == GAP and known < 0:
            self.skipped(-known)
            self.received = frame.offset
        elif frame.kind == END and not known:
            self.peer_ending = frame.payload
            self.received += 1
        elif frame.kind == DATA:
            fresh = frame.payload[known : known + self.room - len(self.inbox)]
            self.inbox += fresh
            self.received += len(fresh)
        if self.received > before:
            self._stray = -1

    def _room_until(self) -> int:
        return self.received - len(self.inbox) + self.room


class Control(Stream):
    """Stream 0, which has a line of JSON for each of the daemon's orders and the holder's reports."""

    is_text = is_urgent = True

    def __init__(self) -> None:
        super().__init__(0)

    def say(self, **message: Any) -> None:
        self.outbox += json.dumps(message, separators=(",", ":")).encode() + b"\n"

    def messages(self) -> list[dict[str, Any]]:
        return [json.loads(line.decode()) for line in self.take(self.inbox.rfind(b"\n") + 1).splitlines()]
