"""Turns a run's bytes into what the caller asked for: plain or raw, streamed or kept, whole or cut."""

from collections.abc import Callable

from ttyhelm.api.results import RunOutcome, RunResult
from ttyhelm.client.link import Listener
from ttyhelm.plain import PlainText, plain, whole_prefix


class Output:
    """A run's output as it arrives. With a `limit`, only the head and the tail are kept in memory."""

    def __init__(self, *, raw: bool, limit: int | None, on_output: Callable[[bytes], object] | None) -> None:
        self._raw = raw
        self._text: PlainText | None = None  # many commands print nothing
        self._limit = limit
        self._on_output = on_output
        self._kept = bytearray()
        self._dropped = 0

    def add(self, data: bytes) -> None:
        if self._raw:
            self._keep(data)
        elif data:
            self._text = self._text or PlainText()
            self._keep(self._text.feed(data).encode())

    def listener(self) -> Listener:
        """Takes the output from the daemon's frames."""
        return _Into(self)

    def flush(self) -> None:
        if self._text:
            self._keep(self._text.flush().encode())

    def result(self, outcome: RunOutcome) -> RunResult:
        where = f"wt output -s {outcome.session} {outcome.run}" + " --raw" * self._raw
        text, omitted = self.text(where)
        return RunResult(
            **outcome.as_dict(),
            output=text,
            raw=b"".join(self._head_and_tail()) if self._raw else None,
            truncated=bool(omitted),
            omitted_bytes=omitted,
            full_output=where if omitted else None,
        )

    def text(self, where: str) -> tuple[str, int]:
        """What was kept, and how many bytes were not. `where` is the command that prints them all."""
        if not self._dropped:
            return plain(bytes(self._kept)) if self._raw else self._kept.decode(), 0
        head, tail = self._head_and_tail()
        omitted = self._dropped + len(self._kept) - len(head) - len(tail)
        decode = plain if self._raw else bytes.decode
        gap = f"[... {omitted} bytes left out; all of it: {where} ...]\n"
        return decode(head) + ("" if head.endswith(b"\n") else "\n") + gap + decode(tail), omitted

    def _keep(self, data: bytes) -> None:
        if data and self._on_output:
            self._on_output(data)
        self._kept += data
        if self._limit is not None and (excess := len(self._kept) - self._limit) > 0:
            del self._kept[self._limit // 2 : self._limit // 2 + excess]
            self._dropped += excess

    def _head_and_tail(self) -> tuple[bytes, bytes]:
        kept = bytes(self._kept)
        if not self._dropped:
            return kept, b""
        head, tail = kept[: len(kept) // 2], kept[len(kept) // 2 :]
        # Cut at the end of a line where one is near, and never inside a character.
        head = head[: head.rfind(b"\n", len(head) // 2) + 1 or whole_prefix(head)]
        return head, tail[tail.find(b"\n", 0, len(tail) // 2) + 1 :].lstrip(bytes(range(0x80, 0xC0)))


class _Into(Listener):
    """A listener that feeds an `Output`."""

    def __init__(self, output: Output) -> None:
        self._output = output

    def output(self, run: str, offset: int, output: bytes) -> None:
        self._output.add(output)

    def data(self, data: bytes) -> None:
        self._output.add(data)
