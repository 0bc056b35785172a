"""The encoding of a terminal's text. Within ttyhelm all is UTF-8, and it is converted at the terminal."""

import codecs

from ttyhelm.api.errors import BadRequest

UTF8 = "utf-8"
NO_TEXT = b"\xff"  # stands for a byte that was no text: unlike that byte, it is valid UTF-8 beside no other

# All of ASCII, and what shifts ISO 2022, HZ, UTF-7 and Python's escape codecs into another state.
_ASCII = bytes(range(128)) + b"\x1b$B~{+A-\\u0041"
_SYNTAX = "|\\`"  # no multibyte character has a quote, a space, `;` or `&` among its bytes
_MARK = "ttyhelm-mark"

codecs.register_error(
    _MARK,
    lambda error: (NO_TEXT.decode(errors="surrogateescape"), error.start + 1),
)


def charset_named(name: str) -> str:
    """The codec's own name. Raises ValueError unless it leaves ASCII as it is, as our own lines need."""
    try:
        codec = codecs.lookup(name).name
    except (LookupError, ValueError):
        raise ValueError(f"{name!r} is no known encoding, such as gbk, shift_jis or latin-1") from None
    try:
        if _ASCII.decode(codec) == _ASCII.decode() and _ASCII.decode().encode(codec) == _ASCII:
            return codec
    except (LookupError, ValueError):
        pass
    raise ValueError(f"the encoding {name!r} does not leave ASCII as it is, so no shell can work in it")


def encode_exactly(text: str, encoding: str, *, is_secret: bool = False) -> bytes:
    """Raises unless the bytes mean that very text. Shift JIS, for one, would make a backslash of a ¥."""
    if encoding == UTF8 or text.isascii():
        return text.encode(errors="surrogateescape")
    if (data := _round_trip(text, encoding)) is not None:
        return data
    unfit = (each for each in dict.fromkeys(text) if not is_secret and _round_trip(each, encoding) is None)
    raise BadRequest(
        f"this session's encoding, {encoding}, cannot hold {next(map(repr, unfit), 'that text')}",
        "it was not sent; leave that out, or upload it in a file",
    )


def read_bytewise(text: str, encoding: str) -> str | None:
    """What a shell that ignores the encoding makes of the text, if it would find syntax in a character."""
    if encoding == UTF8:
        return None
    bytewise = text.encode(encoding, "replace").decode("latin-1")
    return bytewise if any(bytewise.count(each) != text.count(each) for each in _SYNTAX) else None


class Transcoder:
    """A converter between a terminal's encoding and UTF-8. Output may be cut anywhere."""

    def __init__(self, encoding: str) -> None:
        self.encoding = encoding
        self._output = codecs.getincrementaldecoder(encoding)(_MARK)
        self._keys = codecs.getincrementaldecoder(UTF8)("surrogateescape")

    @property
    def unfinished(self) -> bytes:
        """The output's last bytes, if they are only the start of a character."""
        return self._output.getstate()[0]

    def from_terminal(self, data: bytes) -> bytes:
        if self.encoding == UTF8 or (data.isascii() and not self._output.getstate()[0]):
            return data
        return self._output.decode(data).encode(errors="surrogateescape")

    def to_terminal(self, data: bytes, *, is_secret: bool = False) -> bytes:
        if self.encoding == UTF8 or data.isascii():
            return data
        return encode_exactly(data.decode(errors="surrogateescape"), self.encoding, is_secret=is_secret)

    def typeable(self, keys: bytes) -> bytes:
        """The whole characters of a person's keys so far; none, if the encoding cannot hold them all."""
        if self.encoding == UTF8:
            return keys
        text = self._keys.decode(keys)
        return b"" if _round_trip(text, self.encoding) is None else text.encode(errors="surrogateescape")


def _round_trip(text: str, encoding: str) -> bytes | None:
    try:
        data = text.encode(encoding, "surrogateescape")
    except UnicodeEncodeError:
        return None
    return data if data.decode(encoding, "surrogateescape") == text else None
