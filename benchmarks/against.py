"""This checkout against another one, taking turns in one run."""

import subprocess
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmarks.harness import Contender, Row, WrongResult, latencies, ratio, throughputs
from benchmarks.scratch import Installed
from benchmarks.throughput import COMMAND, write_base64_text

COMPOUND = 'cd . && for word in a b; do echo "$word"; done | tr ab AB; test -d /'
TOLERANCE = 1.1

# It uses only the public API, which both checkouts have.
_CALLER = """
import sys, zlib, ttyhelm
with ttyhelm.start() as term:
    for command in sys.stdin:
        result = term.run(command.rstrip())
        print(result.exit_code, zlib.crc32(result.output.encode()), flush=True)
"""


class Caller:
    """A program that uses an installed copy, in a session of its own."""

    def __init__(self, installed: Installed, process: subprocess.Popen[str]) -> None:
        self._installed = installed
        self._name = installed.name
        self._process = process

    def api(self, label: str, command: str, output: bytes) -> Contender:
        def run() -> str:
            assert self._process.stdin and self._process.stdout
            print(command, file=self._process.stdin, flush=True)
            if not (answer := self._process.stdout.readline()):
                raise WrongResult(f"the Python API of {self._name} failed")
            return answer

        return Contender(f"{label}, {self._name}", run, f"0 {zlib.crc32(output)}\n")

    def cli(self, label: str) -> Contender:
        return Contender(f"{label}, {self._name}", lambda: self._installed.wt("run", "--", "true"), b"")


def against(venv: Path) -> list[Row]:
    """The round trip, the command line and throughput, each as a ratio to the other checkout's."""
    text = write_base64_text(50_000_000)
    with _started("ours", Path(sys.prefix)) as ours, _started("theirs", venv) as theirs:

        def timed(contender: Callable[[Caller], Contender], rounds: int) -> list[Row]:
            rows = latencies([contender(ours), contender(theirs)], rounds)
            return [*rows, ratio(rows[0], rows[1], ("<=", TOLERANCE))]

        rows = timed(lambda each: each.api("true", "true", b""), rounds=1000)
        rows += timed(lambda each: each.api("compound", COMPOUND, b"A\nB\n"), rounds=1000)
        rows += timed(lambda each: each.cli("wt run"), rounds=30)
        floods = [each.api("50 MB", COMMAND, text) for each in (ours, theirs)]
        rates = throughputs(floods, rounds=7, size=len(text))
    return [*rows, *rates, ratio(rates[0], rates[1], (">=", round(1 / TOLERANCE, 2)))]


@contextmanager
def _started(name: str, venv: Path) -> Iterator[Caller]:
    """Both callers are child processes, so the pipe to them costs both the same."""
    command, pipe = [str(venv / "bin" / "python"), "-c", _CALLER], subprocess.PIPE
    with (
        Installed(name, venv) as installed,
        subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True, env=installed.env) as process,
    ):
        yield Caller(installed, process)
