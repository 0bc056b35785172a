"""Turns a run's bytes into what the caller asked for: plain or raw, streamed or kept, whole or cut."""

import re
from collections.abc import Callable
from typing import Any

from ttyhelm.api.results import RunOutcome, RunResult
from ttyhelm.client.link import Listener, Size
from ttyhelm.client.text_reader import TextReader
from ttyhelm.plain import undo_crlf, whole_prefix

_UNKNOWN_SIZE = 100, 30  # for text that comes from no terminal, as a crew member's reply does


class Output(Listener):
    """A run's output as it arrives. With a `limit`, only the head and the tail are kept in memory."""

    def __init__(self, *, raw: bool, limit: int | None, on_output: Callable[[bytes], object] | None) -> None:
        self._raw = raw
        self._reader: TextReader | None = None  # many commands print nothing
        self._size: Size = _UNKNOWN_SIZE
        self._earlier = b""
        self._limit = limit
        self._on_output = on_output
        self._kept = bytearray()
        self._marked = bytearray()  # the raw bytes that are kept, with VT for each LF that had no CR
        self._dropped = 0

    def lead_in(self, earlier: bytes, size: Size) -> None:
        self._earlier, self._size = earlier, size

    def output(self, run: str, offset: int, output: bytes, size: Size, crlf: bool) -> None:
        if not output:
            return
        if not self._earlier:
            self._size = size
        if self._raw:
            self._take_raw(output, crlf)
        else:
            self._reader = self._reader or TextReader(*self._size, self._earlier, self._on_output)
            self._reader.text.resize(*size)
            self.keep(self._reader.feed(output))

    def data(self, data: bytes) -> None:
        """Takes text that comes from no terminal, in which an LF is a whole newline."""
        self.output("", 0, data.replace(b"\n", b"\r\n"), _UNKNOWN_SIZE, crlf=True)

    def due(self) -> float | None:
        return self._reader.due if self._reader else None

    def wake(self) -> None:
        if self._reader:
            self._reader.stream_still_lines()

    def flush(self) -> None:
        if self._reader:
            self.keep(self._reader.finish())

    def result(self, outcome: RunOutcome) -> RunResult:
        where = f"wt output -s {outcome.session} {outcome.run}" + " --raw" * self._raw
        text, omitted = self.text(where)
        return RunResult(
            **outcome.as_dict() | self.flags(outcome.incomplete, ended=outcome.state == "done"),
            output=text,
            raw=b"".join(self._head_and_tail()) if self._raw else None,
            truncated=bool(omitted),
            omitted_bytes=omitted,
            full_output=where if omitted else None,
        )

    def flags(self, incomplete: bool, *, ended: bool) -> dict[str, Any]:
        """The fields of a result that say what rendering did. Call it after `text`."""
        if not (reader := self._reader):
            return {}
        is_hiding = not self._raw and reader.text.may_have_hidden_text(ended=ended)
        return {
            "incomplete": incomplete or is_hiding,
            "replaced": reader.text.filter.replaced,
            "redrawn": bool(reader.returned.corrections),
            "stream_redrawn": bool(reader.streamed.corrections),
        }

    def text(self, where: str) -> tuple[str, int]:
        """What was kept, and how many bytes were not. `where` is the command that prints them all."""
        head, tail = self._head_and_tail()
        omitted = self._dropped + len(self._kept) - len(head) - len(tail)
        gap = b"" if head.endswith(b"\n") else b"\n"
        gap += f"[... {omitted} bytes left out; all of it: {where} ...]\n".encode()
        if self._raw and self._kept:
            self._reader = TextReader(*self._size, self._earlier)
            head = _rendered(self._reader, self._marked[: len(head)])
            tail = _rendered(self._reader, self._marked[len(self._marked) - len(tail) :])
        return (head + gap + tail if self._dropped else head).decode(), omitted

    def keep(self, data: bytes) -> None:
        """Takes the next piece. A subclass that keeps something else overrides this and `text`."""
        self._kept += data
        self._dropped += self._cut_middle(self._kept)

    def _take_raw(self, output: bytes, crlf: bool) -> None:
        data = undo_crlf(output) if crlf else output
        if self._on_output:
            self._on_output(data)
        self.keep(data)
        if self._limit == 0:  # it is only streamed, and a flood must not pay for the marks
            return
        if len(output) - len(data) < data.count(b"\n"):
            marked = re.sub(rb"\n(?<!\r\n)", b"\v", output)
            data = undo_crlf(marked) if crlf else marked
        self._marked += data
        self._cut_middle(self._marked)

    def _cut_middle(self, kept: bytearray) -> int:
        """Cuts it to the limit, and returns how many bytes that took."""
        if self._limit is None or (excess := len(kept) - self._limit) <= 0:
            return 0
        del kept[self._limit // 2 : self._limit // 2 + excess]
        return excess

    def _head_and_tail(self) -> tuple[bytes | bytearray, bytes]:
        if not self._dropped:
            return self._kept, b""  # a copy would add to the wait for a large result
        kept = bytes(self._kept)
        head, tail = kept[: len(kept) // 2], kept[len(kept) // 2 :]
        # Cut at the end of a line where one is near, and never inside a character.
        head = head[: head.rfind(b"\n", len(head) // 2) + 1 or whole_prefix(head)]
        return head, tail[tail.find(b"\n", 0, len(tail) // 2) + 1 :].lstrip(bytes(range(0x80, 0xC0)))


def _rendered(reader: TextReader, marked: bytearray) -> bytes:
    return reader.feed(bytes(marked).replace(b"\n", b"\r\n").replace(b"\v", b"\n")) + reader.finish()
