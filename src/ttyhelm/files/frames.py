"""What passes over the terminal during a transfer. No I/O.

A request is the line `%run SUM LENGTH`, then shell code in base64, which runs only if the sum is right. A
block is the line `%put SUM ID INDEX UNITS`, then that many units of base64 and padding. A reply is
`<ID:BASE64:SUM>`. Reply 0 says at first that the far side is ready, and later that a request was damaged.
Anything between replies, such as a broadcast message, is noise.

A block or a reply may be compressed with gzip. Its sum is always that of the plain bytes.
"""

import binascii
import hashlib
import re
import zlib
from typing import NamedTuple

import pybase64

from ttyhelm.api.errors import TooLarge
from ttyhelm.api.files import BLOCK_BYTES
from ttyhelm.shell.framing import one_line_script, quoted, script

END_OF_DRAIN = b"\n.\n"

_UNIT_BYTES = 16384  # as in verbs.sh
_GZIP = 16 + zlib.MAX_WBITS
_SAMPLE_BYTES, _SHRUNK_BYTES = 16384, 13000  # as in verbs.sh
_GONE = b"<gone>"
_HEAD = re.compile(rb"<(\d{1,12}):")
_TAIL = re.compile(rb":([0-9a-f]*)>\Z")
_TAIL_BYTES = 66
_MAX_REPLY_BYTES = 64 * 1024 * 1024
_HOME = re.compile(r"~[\w.-]*(?=/|\Z)", re.ASCII)


class Code(str):
    """A word that is quoted already."""


class Reply(NamedTuple):
    id: int  # 0 if it cannot be read
    data: bytes
    sum: str


def verbs() -> str:
    return script("verbs", __package__)


def command_line() -> str:
    """The line that serves requests, and then restores the terminal within the same job.

    A shell drops the rest of its line at a Ctrl-C between two jobs, so the second is only for a first one
    that is killed outright.
    """
    serve, restore = (one_line_script(name, __package__).replace("; ", ";") for name in ("serve", "restore"))
    return f"__wm=m=$(stty -g)';{restore}';r=$__wm sh -c '{serve}'||sh -c \"$__wm\" $?"


def quit_line(*, failed: bool) -> bytes:
    return b"\n%quit9\n" if failed else b"\n%quit0\n"


def checksum(algorithm: str, data: bytes) -> str:
    return hashlib.new(algorithm, data, usedforsecurity=False).hexdigest()


def command(*words: str | int) -> str:
    return " ".join(word if isinstance(word, Code) else quoted(str(word)) for word in words)


def path_word(path: str) -> Code:
    """A path as a user gives it: only a leading ~ or ~USER means anything to the shell."""
    if home := _HOME.match(path):
        rest = path[home.end() + 1 :]
        expanded = f'"$(p={home[0]}; case $p in /*) ;; *) p=./$p;; esac; printf %s "$p")"'
        return Code(expanded + (quoted(f"/{rest}") if path != home[0] else ""))
    return Code(quoted(path if path.startswith("/") else f"./{path}"))


def request(algorithm: str, code: bytes) -> bytes:
    text = pybase64.b64encode(code) + b"\n"
    return f"\n%run {checksum(algorithm, code)} {len(text)}\n".encode() + text


def is_worth_packing(block: bytes) -> bool:
    """A block that fits one unit would be padded to the same size."""
    return len(block) > _UNIT_BYTES // 2 and len(zlib.compress(block[:_SAMPLE_BYTES], 1)) < _SHRUNK_BYTES


def pack(block: bytes) -> bytes:
    return zlib.compress(block, 4, _GZIP)


def unpack(data: bytes) -> bytes:
    """Gives nothing for what is not gzip's, and no more than two blocks for what is."""
    try:
        return zlib.decompressobj(_GZIP).decompress(data, 2 * BLOCK_BYTES)
    except zlib.error:
        return b""


def put(algorithm: str, reply: int, index: int, block: bytes, packed: bytes | None = None) -> bytes:
    text = pybase64.b64encode(packed or block) + b"\n"
    units = -(-len(text) // _UNIT_BYTES)
    head = f"\n%put {checksum(algorithm, block)} {reply} {index} {units}{' packed' * bool(packed)}\n".encode()
    return b"".join([head, text, b"\n" * (-len(text) % _UNIT_BYTES)])


class ReplyReader:
    def __init__(self) -> None:
        self.unread = bytearray()
        self.gone = False  # the far side's script has ended, and what we still send is thrown away

    def feed(self, data: bytes) -> list[Reply]:
        searched, replies = len(self.unread), []
        self.unread += data
        while end := self.unread.find(b">", searched) + 1:
            searched = end
            self.gone |= self.unread.endswith(_GONE, 0, end)
            if tail := _TAIL.search(self.unread, max(end - _TAIL_BYTES, 0), end):
                if reply := self._reply(tail.start(), tail[1].decode()):
                    replies.append(reply)
                del self.unread[:end]
                searched = 0
        if len(self.unread) > _MAX_REPLY_BYTES:
            raise TooLarge("the far side's answer is over 64 MB", "copy fewer files at once")
        return replies

    def _reply(self, end: int, claimed: str) -> Reply | None:
        head = _HEAD.match(self.unread, max(self.unread.rfind(b"<", 0, end), 0), end)
        if not head:
            return Reply(0, b"", claimed) if len(claimed) >= 32 else None
        try:
            return Reply(int(head[1]), pybase64.b64decode(self.unread[head.end() : end]), claimed)
        except binascii.Error:
            return Reply(int(head[1]), b"", "")
