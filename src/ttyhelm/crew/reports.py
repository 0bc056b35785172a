"""What a member says of its own state, in `OSC 7501 ; state=working:app=codex ST`."""

import base64
import re
from typing import NamedTuple

from ttyhelm.api.crew import State

QUERY_ANSWER = b"\x1b]7501;?\x1b\\"  # Claude Code reports only to a terminal that gives it

_START = b"\x1b]7501;"
_REPORT = re.compile(rb"\x1b\]7501;([^\x07\x1b]*)(?:\x07|\x1b\\)")
_HOLD_BYTES = 8192
_STATES: dict[str, State] = {"working": "working", "blocked": "blocked"}
_STATES |= dict.fromkeys(("idle", "done", "error"), "idle")


class Outcome(NamedTuple):
    """A member's report that its work has ended."""

    offset: int
    failed: bool
    message: str


class Reports:
    """The state that a member has reported, read from its output in pieces of any size.

    A member keeps one record for itself and one for each `id`.
    """

    def __init__(self) -> None:
        self.last_worked = -1  # the offset at which it last said that it works
        self._outcome: Outcome | None = None
        self._records: dict[str, str] = {}
        self._held = b""

    @property
    def state(self) -> State | None:
        return "blocked" if "blocked" in self._records.values() else _STATES.get(self._records.get("", ""))

    @property
    def done(self) -> bool:
        """Rather than cancelled or failed."""
        return self._records.get("") == "done"

    def has_worked_since(self, offset: int) -> bool:
        """Whether it reported work from `offset` on. A turn can fail before it says that it works."""
        outcome = self.outcome_since(offset)
        return self.last_worked >= offset or bool(outcome and outcome.failed)

    def outcome_since(self, offset: int) -> Outcome | None:
        """How the latest work ended, if it did from `offset` on. Codex says `idle` straight afterwards."""
        return self._outcome if self._outcome and self._outcome.offset >= offset else None

    def forget(self) -> None:
        self._records.clear()

    def feed(self, data: bytes, offset: int) -> bool:
        """Whether the member asked if we take reports. `offset` is that of the first byte."""
        data, offset, asked, end = self._held + data, offset - len(self._held), False, 0
        for report in _REPORT.finditer(data):
            asked |= report[1] == b"?"
            self._take(report[1].decode(errors="replace"), offset + report.start())
            end = report.end()
        unfinished = data.rfind(_START, max(end, len(data) - _HOLD_BYTES))
        self._held = data[unfinished if unfinished >= 0 else max(end, len(data) - len(_START)) :]
        return asked

    def _take(self, report: str, offset: int) -> None:
        fields = dict(field.partition("=")[::2] for field in report.split(":"))
        state, name = fields.get("state"), fields.get("id", "")
        if state == "clear":
            self._records = {key: value for key, value in self._records.items() if name and key != name}
        elif state in _STATES:
            self._records[name] = state
            if state == "working" and not name:
                self.last_worked, self._outcome = offset, None
            elif state in ("done", "error") and not name:
                self._outcome = Outcome(offset, state == "error", _decode(fields.get("msg", "")))


def _decode(message: str) -> str:
    """One printable line from base64, whose padding may be left out."""
    try:
        text = base64.b64decode(message + "==").decode(errors="replace")
    except ValueError:
        return ""
    return "".join(filter(str.isprintable, " ".join(text.split())))
