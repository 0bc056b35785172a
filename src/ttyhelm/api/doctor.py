"""Checks of the set-up."""

from typing import Literal

from ttyhelm.api.errors import Error
from ttyhelm.api.record import Record, Request


class Finding(Record):
    """The result of one of `wt doctor`'s checks."""

    name: str
    state: Literal["ok", "missing", "fault"]  # what is missing is needed only by some commands
    detail: str
    fix: str | None = None

    @classmethod
    def of(cls, name: str, error: Error, state: Literal["missing", "fault"] = "fault") -> "Finding":
        return cls(name=name, state=state, detail=error.message, fix=error.hint)


class Diagnose(Request[list[Finding]]):
    """Runs the checks that only the daemon's side knows how to make."""

    env: dict[str, str]
