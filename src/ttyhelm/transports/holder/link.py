"""Many streams over one terminal: whose turn it is, how much may be on its way, and what goes again. No I/O.

Both ends run this same code. Whatever is on its way stands before the next keystroke, so the amount follows
the round trip: enough to fill the line, and little more.
"""

import math

from ttyhelm.transports.holder.frames import ACK, DATA, END, GAP, MAX_PAYLOAD, NAK, Codec, Frame
from ttyhelm.transports.holder.streams import PROMPT_ACK_BYTES, ROOM, Stream

TICK_S = 0.02  # the longest pause between calls of `output`, unless the link is idle
_BURST_S = 0.002
_LEAST_WINDOW = 32 * 1024
_LEAST_FRAME = 256
_URGENT_BYTES = 4096
_LEAST_QUEUE_S = 0.008
_QUEUE_WITHOUT_KEYS_S = 0.04  # on a busy host, the waits for the processor alone are longer than the least
_TYPING_S = 5.0
_RESEND_S, _LATEST_RESEND_S = 0.2, 5.0


class Window:
    """How many bytes may be on their way. It aims at a queue of a fifth of the bare round trip.

    While nobody types, it may be longer.
    """

    def __init__(self) -> None:
        self.size = _LEAST_WINDOW
        self.usual_trip = 0.1
        self.was_full = False
        self.paced_until = 0.0
        self.typed_at = -_TYPING_S
        self._bare_trip = math.inf
        self._trips: list[float] = []  # of this round
        self._round_began = 0.0
        self._is_starting = True

    def measure(self, size: int, sent_at: float, now: float) -> None:
        """Takes note of a frame that has been confirmed."""
        trip = max(now - sent_at, 1e-6)
        self.usual_trip += (trip - self.usual_trip) / 8
        self._bare_trip = min(self._bare_trip, trip)
        if size < PROMPT_ACK_BYTES or sent_at < self._round_began:  # it says nothing of the present size
            return
        self._trips.append(trip)
        if len(self._trips) >= 4:
            quickest = sum(sorted(self._trips)[:2]) / 2  # jitter slows some frames, and a queue all
            self._adjust(
                quickest, _LEAST_QUEUE_S if now < self.typed_at + _TYPING_S else _QUEUE_WITHOUT_KEYS_S
            )
            self._trips, self._round_began, self.was_full = [], now, False

    def pace(self, size: int, now: float) -> None:
        """Spreads frames over the round trip. A server holds a burst back until all of it has come."""
        if self._bare_trip < math.inf:
            self.paced_until = max(self.paced_until, now - _BURST_S) + size / self.size * self._bare_trip

    def _adjust(self, trip: float, least_queue: float) -> None:
        queue = max(self._bare_trip / 5, least_queue)
        self._is_starting &= trip < self._bare_trip + queue / 2
        factor = 2 if self._is_starting else max(0.5, min((self._bare_trip + queue) / trip, 1.5))
        if factor < 1 and self.size == _LEAST_WINDOW:  # the queue is not ours, so the way has become longer
            self._bare_trip = min(self._trips)
        if factor < 1 or self.was_full:
            self.size = max(_LEAST_WINDOW, min(int(self.size * factor), ROOM))


class Link:
    """The streams of one end. Give `receive` the frames that come, and send what `output` gives."""

    def __init__(self, *, types: bool) -> None:
        self.codec = Codec(types=types)
        self.streams: dict[int, Stream] = {}
        self.window = Window()
        self.pause = TICK_S  # after which `output` wants to be called again
        self._types = types
        self._largest_frame = MAX_PAYLOAD  # smaller on a line that damages many
        self._answer_at = 0.0
        self._turns = 0

    def add(self, stream: Stream) -> None:
        self.streams[stream.number] = stream

    def restart(self, seed: int) -> None:
        """Begins on a new connection, where nothing is on its way."""
        self.codec.seed, self.window = seed, Window()
        for stream in self.streams.values():
            stream.go_back()
            stream.timeouts = 0
            stream.owe(ACK, now=True)

    @property
    def is_idle(self) -> bool:
        return all(each.is_settled and not each.owed for each in self.streams.values())

    def receive(self, frames: list[Frame], now: float) -> None:
        touched: dict[int, Stream] = {}
        for frame in frames:
            stream = self.streams.get(frame.stream)
            if stream and frame.kind in (ACK, NAK):
                self._answered(stream, frame, now)
                touched[stream.number] = stream
            elif stream and frame.kind in (DATA, END, GAP):
                stream.accept(frame)
                if stream.is_urgent and stream.number and not self._types:
                    self.window.typed_at = now
                if stream.number:
                    touched[stream.number] = stream
                else:  # the next frame may be for a stream that this one opens
                    stream.arrived()
        for stream in touched.values():
            if self.streams.get(stream.number) is stream:
                stream.arrived()

    def output(self, now: float) -> bytes:
        waiting, owing = [], []
        for stream in self.streams.values():
            if not stream.is_settled:
                waiting.append(stream)
            if stream.owed:
                owing.append(stream)
        self.pause = TICK_S
        frames = self._send(waiting, now) if waiting else []
        if owing:
            self._answer_at = self._answer_at or now + TICK_S
            rides_along = frames and not self._types  # only input has to be stashed until it is confirmed
            if rides_along or now >= self._answer_at or any(each.owes_now for each in owing):
                frames += [self.codec.encode(each.answer()) for each in owing]
                self._answer_at = 0.0
        return b"".join(frames)

    def _answered(self, stream: Stream, frame: Frame, now: float) -> None:
        try:
            limit = int(frame.payload, 16)
        except ValueError:
            return
        if frame.offset > stream.confirmed:
            self._largest_frame = min(self._largest_frame * 9 // 8, MAX_PAYLOAD)
        while stream.in_transit and stream.in_transit[0][0] <= frame.offset:
            _, size, sent_at = stream.in_transit.popleft()
            self.window.measure(size, sent_at, now)
        stream.confirm(frame.offset, limit)
        if frame.kind == NAK:
            self._go_back(stream)
            stream.owe(ACK, now=True)

    def _go_back(self, stream: Stream) -> None:
        if stream.sent > stream.confirmed:
            self._largest_frame = max(self._frame_size() // 2, _LEAST_FRAME)
        stream.go_back()

    def _frame_size(self) -> int:
        return min(self.window.size // 8, self._largest_frame)

    def _send(self, waiting: list[Stream], now: float) -> list[bytes]:
        """Takes a frame from each stream in turn, while there is room. Orders go first."""
        frames, room = [], self.window.size
        for stream in waiting:
            if (not stream.resend_at or now >= stream.resend_at) and self._is_stalled(stream, now):
                frames.append(self.codec.encode(Frame(DATA, stream.number, stream.sent)))
            room -= max(stream.sent - stream.kept, 0)
        if len(waiting) > 1:
            waiting.sort(key=lambda each: each.number and each.turn)
        while waiting:
            stream = waiting.pop(0)
            on_its_way = max(stream.sent - stream.kept, 0)
            if stream.timeouts and on_its_way:  # one frame finds out whether anybody listens
                continue
            early = self.window.paced_until - now
            if (room <= 0 or early > 0) and not (stream.is_urgent and on_its_way < _URGENT_BYTES):
                self.window.was_full |= stream.sent < stream.written
                self.pause = min(self.pause, early) if room > 0 else self.pause
                continue
            frame = stream.next_frame(self._frame_size())
            if frame:
                if frame.offset >= stream.furthest:  # an answer to a repeat could be one to the first
                    stream.in_transit.append((stream.sent, len(frame.payload), now))
                if stream.is_urgent and stream.number and self._types:
                    self.window.typed_at = now
                self._turns = stream.turn = self._turns + 1
                stream.furthest = max(stream.furthest, stream.sent)
                frames.append(self.codec.encode(frame, as_text=stream.is_text))
                room -= len(frame.payload)
                self.window.pace(len(frame.payload), now)
                if stream.sent < stream.end:
                    waiting.append(stream)
        return frames

    def _is_stalled(self, stream: Stream, now: float) -> bool:
        """Goes back if no answer has come in time. Says whether the stream must ask if there is room now."""
        is_stalled = bool(stream.resend_at) and stream.limit <= stream.sent <= stream.confirmed
        if stream.resend_at and stream.sent > stream.confirmed:
            stream.timeouts += 1
            self._go_back(stream)
        patience = max(_RESEND_S, 4 * self.window.usual_trip) * 1.5 ** min(stream.timeouts, 9)
        is_blocked = stream.sent == stream.confirmed >= stream.limit
        stream.resend_at = now + min(max(patience, is_blocked), _LATEST_RESEND_S)
        return is_stalled
