"""Frames of printable text, which survive any terminal and which no shell can run. No I/O.

A frame is `#CHECKSUM KIND STREAM:OFFSET:ENCODING PAYLOAD@`, without the spaces and with numbers in hex. The
checksum is seeded anew for each connection and direction, so an echo or a replay is no frame. What lies
between frames, such as a broadcast message, is noise.

If the holder's end goes away, what we type reaches a shell. So a typed frame has no Enter, and in case
somebody else supplies one, no space and no character that means anything there. Any part of it is one word.
"""

import binascii
import re
import zlib

HELLO = b"h"  # its offset is the new seed, so its own checksum has none
WELCOME = b"w"
FAREWELL = b"f"  # the holder lets go of the terminal, and with a payload has ended
DATA = b"d"
END = b"e"  # it takes up one offset, and its payload says how the stream ended
GAP = b"g"  # what lies before this offset is no longer kept
ACK = b"a"  # all before this offset has come, and the payload is the offset up to which there is room
NAK = b"n"  # the same, and what was sent after it must come again

MAX_PAYLOAD = 64 * 1024
_MAX_FRAME = 4 * MAX_PAYLOAD + 64
_HEAD = re.compile(rb"#([0-9a-f]{8})([a-z])([0-9a-f]{1,16}):([0-9a-f]{1,16}):([tbz])")
_INERT = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789+,-./:_\\"
_WORTH_PACKING = 512
_FRAMES_UNPACKED = 64  # after a try that did not pay


class Frame:
    """One message about one stream."""

    def __init__(self, kind: bytes, stream: int = 0, offset: int = 0, payload: bytes = b"") -> None:
        self.kind = kind
        self.stream = stream
        self.offset = offset
        self.payload = payload


class Codec:
    """One end's writer and reader of frames. The end that `types` is the daemon's."""

    def __init__(self, *, types: bool) -> None:
        self.seed = 0
        self._types = types
        self._unread = b""
        self._unpacked = 0

    def encode(self, frame: Frame, *, as_text: bool = True) -> bytes:
        """As text, the payload can still be searched for in a site's recording."""
        payload = self._escaped(frame.payload) if as_text else self._packed(frame.payload)
        body = b"%b%x:%x:%b" % (frame.kind, frame.stream, frame.offset, payload)
        checksum = zlib.crc32(body, self._seed_for(frame.kind, self._types))
        return b"#%08x%b@%b" % (checksum, body, b"" if self._types else b"\r\n")

    def decode(self, data: bytes) -> list[Frame]:
        """The sound frames that `data` completes. The result is the same however the bytes were cut."""
        *pieces, rest = (self._unread + data).split(b"@")
        start = rest.rfind(b"#")
        self._unread = rest[start:] if start >= 0 and len(rest) - start <= _MAX_FRAME else b""
        return [frame for frame in map(self._parsed, pieces) if frame]

    def _seed_for(self, kind: bytes, is_typed: bool) -> int:
        return (0 if kind == HELLO else 2 * self.seed & 0xFFFFFFFF) + is_typed

    def _escaped(self, payload: bytes) -> bytes:
        text = payload.decode("latin-1").encode("unicode_escape")
        for byte in set(text.translate(None, _INERT)) if self._types else b"#@":
            text = text.replace(b"%c" % byte, b"\\x%02x" % byte)
        return b"t" + text

    def _packed(self, payload: bytes) -> bytes:
        encoding = b"b"
        self._unpacked -= 1
        if self._unpacked < 0 and len(payload) >= _WORTH_PACKING:
            packed = zlib.compress(payload, 1)
            if len(packed) < 0.8 * len(payload):
                encoding, payload = b"z", packed
            else:
                self._unpacked = _FRAMES_UNPACKED
        return encoding + binascii.b2a_base64(payload, newline=False).rstrip(b"=")

    def _parsed(self, piece: bytes) -> Frame | None:
        head = _HEAD.match(piece, max(piece.rfind(b"#"), 0))
        if not head or len(piece) - head.start() > _MAX_FRAME:
            return None
        checksum, kind, stream, offset, encoding = head.groups()
        if int(checksum, 16) != zlib.crc32(piece[head.start(2) :], self._seed_for(kind, not self._types)):
            return None
        try:
            return Frame(kind, int(stream, 16), int(offset, 16), _decoded(encoding, piece[head.end() :]))
        except (ValueError, zlib.error):
            return None


def _decoded(encoding: bytes, text: bytes) -> bytes:
    if encoding == b"t":
        return text.decode("unicode_escape").encode("latin-1")
    payload = binascii.a2b_base64(text + b"==")
    if encoding == b"z":
        inflater = zlib.decompressobj()
        payload = inflater.decompress(payload, MAX_PAYLOAD)
        if not inflater.eof:
            raise ValueError("the payload is too large")
    return payload
