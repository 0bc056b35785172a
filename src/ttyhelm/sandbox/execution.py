"""Running one pipeline to its end, or to a limit."""

import os
import selectors
import signal
import subprocess
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import psutil

from ttyhelm.config import SandboxSettings
from ttyhelm.sandbox.base import Launch, Process, Sandbox, SandboxFailed, Unconfined, descendants
from ttyhelm.sandbox.hard_links import separate
from ttyhelm.sandbox.output import Output
from ttyhelm.sandbox.protection import protecting

Limit = Literal["timeout", "output", "cpu", "memory", "processes"]
Watcher = Callable[[bytes], None]  # gets new output, or nothing at each tick; it may raise to cancel

_TICK_S = 0.05
_CENSUS_S = 0.2
_READ_BYTES = 1 << 16
_COPIED = "sandbox: installed packages had hard links to files outside, so {:,} were replaced by copies"


@dataclass
class Outcome:
    stdout: Output = field(default_factory=Output)
    stderr: Output = field(default_factory=Output)
    exit_codes: list[int] = field(default_factory=list)  # none if we killed it
    stopped_by: Limit | None = None
    notices: list[str] = field(default_factory=list)  # of what we changed in the workspace
    hard_linked: list[Path] = field(default_factory=list)  # what was read-only for that reason


def execute(
    sandbox: Sandbox, pipeline: Sequence[Launch], timeout: float, watcher: Watcher = lambda output: None
) -> Outcome:
    """Each program has a sandbox of its own, and all share the limits."""
    outcome, protection, boundary = Outcome(), None, pipeline[0].boundary
    processes: list[Process] = []
    boundary.home.create()  # only what exists can be hidden, and a daemon may start at any time
    with ExitStack() as stack:
        if any(each.writes for each in pipeline) and not isinstance(sandbox, Unconfined):
            protection = stack.enter_context(protecting(boundary, outcome.notices))
            outcome.hard_linked, copied = separate(boundary, protection.paths, lambda: watcher(b""))
            protection.add(outcome.hard_linked)
            outcome.notices += [_COPIED.format(copied)] * bool(copied)
        watcher(b"")
        try:
            with ExitStack() as running:
                for launch in pipeline:
                    stdin = processes[-1].stdout if processes else None
                    processes.append(
                        running.enter_context(
                            sandbox.start(launch, protection if launch.writes else None, stdin)
                        )
                    )
                    if stdin:
                        stdin.close()  # or the writer would never learn that its reader has left
                deadline = time.monotonic() + timeout
                outcome.stopped_by = _follow(processes, outcome, pipeline[0].limits, deadline, watcher)
        except SandboxFailed as error:
            said = " ".join(outcome.stderr.text().split())
            raise SandboxFailed(f"{error.message}: {said}" if said else error.message, error.advice) from None
    if not outcome.stopped_by:
        outcome.exit_codes = [
            each.returncode if each.returncode >= 0 else 128 - each.returncode for each in processes
        ]
        if 128 + signal.SIGXCPU in outcome.exit_codes:
            outcome.stopped_by = "cpu"
    return outcome


def _follow(
    processes: list[Process], outcome: Outcome, limits: SandboxSettings, deadline: float, watcher: Watcher
) -> Limit | None:
    """The end of its output says nothing: it may close that and go on, or leave it to a child."""
    census_at = time.monotonic() + _CENSUS_S
    with selectors.DefaultSelector() as pipes:
        for pipe, kept in (
            (processes[-1].stdout, outcome.stdout),
            *((each.stderr, outcome.stderr) for each in processes),
        ):
            assert pipe
            pipes.register(pipe, selectors.EVENT_READ, kept)
        while True:
            has_ended = all(each.poll() is not None for each in processes)
            if not pipes.get_map():
                with suppress(subprocess.TimeoutExpired):
                    for each in processes:
                        each.wait(_TICK_S)
                    return None
            output = _read(pipes, 0 if has_ended or not pipes.get_map() else _TICK_S)
            if has_ended and output is None:
                return None
            watcher(output or b"")
            if outcome.stdout.size + outcome.stderr.size > limits.output_mb << 20:
                return "output"
            if time.monotonic() > deadline and not (has_ended and time.monotonic() < deadline + _TICK_S):
                return "timeout"
            if time.monotonic() > census_at:
                if exceeded := _census(processes, limits):
                    return exceeded
                census_at = time.monotonic() + _CENSUS_S


def _read(pipes: selectors.BaseSelector, timeout: float) -> bytes | None:
    """None if no pipe had anything to say."""
    latest = None
    for key, _ in pipes.select(timeout):
        if latest := os.read(key.fd, _READ_BYTES):
            key.data.add(latest)
        else:
            pipes.unregister(key.fileobj)
    return latest


def _census(processes: list[Process], limits: SandboxSettings) -> Limit | None:
    """The kernel's limits are for each process alone, and it does not count those of root."""
    tree, memory, seconds = [each for process in processes for each in descendants(process)], 0, 0.0
    if len(tree) > limits.processes:
        return "processes"
    with suppress(psutil.Error):
        tree += [psutil.Process(each.pid) for each in processes if each.returncode is None]
    for each in tree:
        with suppress(psutil.Error):
            memory += each.memory_info().rss
            seconds += sum(each.cpu_times()[:4])  # its own, and that of the children it has reaped
    if memory > limits.memory_mb << 20:
        return "memory"
    return "cpu" if seconds > limits.cpu_seconds else None
