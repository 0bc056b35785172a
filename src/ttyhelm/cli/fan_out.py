"""`wt run` on several sessions side by side."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from ttyhelm.api.errors import Error
from ttyhelm.api.results import RunResult
from ttyhelm.cli.connection import client
from ttyhelm.cli.output import notify, report, wants_json, write
from ttyhelm.cli.results import remarks, result_fields
from ttyhelm.client.session import OnOutput, Session

Task = Callable[[Session, OnOutput | None], RunResult]


class Labelled:
    """Prints whole lines, each after its session's name."""

    def __init__(self, label: str) -> None:
        self._label = label.encode()
        self._unfinished = b""

    def __call__(self, data: bytes) -> None:
        *lines, self._unfinished = (self._unfinished + data).split(b"\n")
        write(b"".join(self._label + line + b"\n" for line in lines))

    def close(self) -> None:
        if self._unfinished:
            self(b"\n")


def run_on_all(names: Sequence[str], task: Task) -> int:
    """Reports each session, and gives 1 unless the command succeeded on all of them."""
    caller, width = client(), max(map(len, names))
    batch = os.urandom(8).hex(), len(names)  # those that policy holds share one approval

    def on_one(name: str) -> RunResult | Error:
        lines = Labelled(f"{name:<{width}} | ")
        try:
            return task(Session(caller, name, batch=batch), None if wants_json() else lines)
        except Error as error:
            return error
        finally:
            lines.close()

    with ThreadPoolExecutor(len(names)) as pool:
        try:
            outcomes = dict(zip(names, pool.map(on_one, names), strict=True))
        except KeyboardInterrupt:
            caller.interrupt_all()
            raise
    report({"results": [_fields(name, outcome) for name, outcome in outcomes.items()]})
    if not wants_json():
        for name, outcome in outcomes.items():
            notify(f"{name}: {_summary(outcome)}")
    return int(any(isinstance(outcome, Error) or outcome.exit_code != 0 for outcome in outcomes.values()))


def _fields(name: str, outcome: RunResult | Error) -> dict[str, Any]:
    if isinstance(outcome, Error):
        return {"session": name, "ok": False, "exit_code": None, "error": outcome.as_dict()}
    return {"ok": True, **result_fields(outcome)}


def _summary(outcome: RunResult | Error) -> str:
    if isinstance(outcome, Error):
        return f"{outcome.code}: {outcome}"
    status = [] if outcome.exit_code is None else [f"exit {outcome.exit_code}"]
    return "; ".join(status + remarks(outcome))
