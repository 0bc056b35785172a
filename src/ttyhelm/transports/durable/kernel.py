"""The far kernel's word on a terminal, as its holder reports it."""

from typing import Any

from ttyhelm.transports.base import Foreground
from ttyhelm.transports.foreground import Member, foreground_of
from ttyhelm.transports.holder.streams import Stream
from ttyhelm.transports.system.linux import is_reading_by


class FarKernel:
    """The latest facts. Those about the job say which input and output they came after."""

    def __init__(self, stream: Stream) -> None:
        self.facts: dict[str, Any] = {}
        self._stream = stream

    @property
    def leader(self) -> int | None:
        return self.facts.get("pid")

    @property
    def group(self) -> int | None:
        return self.facts.get("group") or None

    @property
    def hides_input(self) -> bool:
        return bool(self.facts.get("hidden"))

    def foreground(self) -> Foreground | None:
        """None if anything has been typed or printed since the holder looked."""
        is_current = self.facts.get("after") == [self._stream.written, self._stream.received]
        return self.last_foreground() if is_current else None

    def last_foreground(self) -> Foreground | None:
        if not (job := self.facts.get("job")) or job["group"] != self.group:
            return None
        members = [Member(pid, parent, words or ["?"], not words) for pid, parent, words, _ in job["members"]]
        readers = {pid: has_terminal for pid, _, _, has_terminal in job["members"]}
        return foreground_of(
            members,
            job["line_editing"],
            readers.__getitem__,
            lambda found: job["blocked"] or is_reading_by(job["polling"], found),
        )
