"""`wt run` on several sessions side by side."""

import hashlib
import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from tempfile import SpooledTemporaryFile
from typing import Any

from ttyhelm.api.errors import Error, StorageFailed
from ttyhelm.api.results import RunResult
from ttyhelm.cli.connection import client, fleet_names, is_pattern
from ttyhelm.cli.output import one_line, remark, report, wants_json, write
from ttyhelm.cli.results import remarks, result_fields
from ttyhelm.client.session import OnOutput, Session

Task = Callable[[Session, OnOutput | None], RunResult]

_CHUNK_BYTES = 1024 * 1024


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


class Kept:
    """Keeps a session's output, on disk if it is long, to compare it with the others'."""

    def __init__(self) -> None:
        self._file = SpooledTemporaryFile(_CHUNK_BYTES)  # noqa: SIM115  (it is read after the run)
        self.digest = hashlib.sha256()

    def __call__(self, data: bytes) -> None:
        try:
            self._file.write(data)
        except OSError as error:
            raise StorageFailed(f"cannot keep the output: {error.strerror}", "use --stream") from None
        self.digest.update(data)

    def print(self) -> None:
        self._file.seek(0)
        last = b"\n"
        while data := self._file.read(_CHUNK_BYTES):
            write(last := data)
        write(b"" if last.endswith(b"\n") else b"\n")


def run_on_all(given: Sequence[str], task: Task, *, group: bool | None = None) -> int:
    """Reports each session that `-s` stands for, and gives 1 unless the command succeeded on all of them."""
    names, group = fleet_names(given), any(map(is_pattern, given)) if group is None else group
    caller, width = client(), max(map(len, names))
    batch = os.urandom(8).hex(), len(names)  # those that policy holds share one approval
    kept = {name: Kept() for name in names if group}
    outcomes: dict[str, RunResult | Error] = {}

    def on_one(name: str) -> None:
        lines = Labelled(f"{name:<{width}} | ")
        on_output = None if wants_json() else kept.get(name, lines)
        try:
            outcomes[name] = task(Session(caller, name, batch=batch), on_output)
        except Error as error:
            outcomes[name] = error
        finally:
            lines.close()

    try:
        with ThreadPoolExecutor(len(names)) as pool:
            try:
                list(pool.map(on_one, names))
            except KeyboardInterrupt:
                caller.interrupt_all()
                raise
    finally:  # one host that hangs until Ctrl-C must not cost the answers of the others
        outcomes = {name: outcomes[name] for name in names if name in outcomes}
        if group and not wants_json():
            _print_groups(outcomes, kept)
    report({"results": [_fields(name, outcome) for name, outcome in outcomes.items()]})
    if not group:
        remark(*(f"{name}: {_summary(outcome)}" for name, outcome in outcomes.items()))
    commands = {name: outcome.command for name, outcome in outcomes.items() if isinstance(outcome, RunResult)}
    if len(set(commands.values())) > 1:  # as when one host had refused the command that is waited for
        listed = "; ".join(f"{name}: `{command[:80]}`" for name, command in commands.items())
        remark(f"these are the results of different commands ({listed})")
    return int(any(isinstance(outcome, Error) or outcome.exit_code != 0 for outcome in outcomes.values()))


def _print_groups(outcomes: dict[str, RunResult | Error], kept: dict[str, Kept]) -> None:
    """Prints each answer once, the commonest first. Two are the same in every byte, status and caveat."""
    groups: dict[tuple[str, bytes], list[str]] = {}
    for name, outcome in outcomes.items():
        groups.setdefault((_summary(outcome, "NAME"), kept[name].digest.digest()), []).append(name)
    for (summary, _), names in sorted(groups.items(), key=lambda each: -len(each[1])):
        summary = summary if len(names) > 1 else _summary(outcomes[names[0]])
        write(one_line(f"== {', '.join(names)}: {summary}").encode() + b"\n")
        kept[names[0]].print()


def _fields(name: str, outcome: RunResult | Error) -> dict[str, Any]:
    if isinstance(outcome, Error):
        return {"session": name, "ok": False, "exit_code": None, "error": outcome.as_dict()}
    return {"ok": True, **result_fields(outcome)}


def _summary(outcome: RunResult | Error, session: str | None = None) -> str:
    """`session` stands in the hints for the outcome's own."""
    if isinstance(outcome, Error):
        return f"{outcome.code}: {outcome}"
    status = [] if outcome.exit_code is None else [f"exit {outcome.exit_code}"]
    return "; ".join(status + remarks(outcome, session))
