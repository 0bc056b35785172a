"""Running one command to its end, or to a limit."""

import os
import selectors
import signal
import subprocess
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from typing import Literal

import psutil

from ttyhelm.config import SandboxSettings
from ttyhelm.sandbox.base import Process, Sandbox, SandboxFailed, Unconfined, descendants
from ttyhelm.sandbox.output import Output
from ttyhelm.sandbox.protection import protecting

Limit = Literal["timeout", "output", "cpu", "memory", "processes"]
Watcher = Callable[[bytes], None]  # gets new output, or nothing at each tick; it may raise to cancel

_TICK_S = 0.05
_CENSUS_S = 0.2
_READ_BYTES = 1 << 16


@dataclass
class Outcome:
    stdout: Output = field(default_factory=Output)
    stderr: Output = field(default_factory=Output)
    exit_code: int | None = None  # None if we killed it
    stopped_by: Limit | None = None
    undone: list[str] = field(default_factory=list)  # what it did to protected paths


def execute(
    sandbox: Sandbox,
    argv: Sequence[str],
    limits: SandboxSettings,
    timeout: float,
    *,
    writes: bool = False,
    watcher: Watcher = lambda output: None,
) -> Outcome:
    outcome, protection = Outcome(), None
    sandbox.boundary.home.create()  # only what exists can be hidden, and a daemon may start at any time
    with ExitStack() as stack:
        if writes and not isinstance(sandbox, Unconfined):
            protection = found = stack.enter_context(protecting(sandbox.boundary))
            stack.callback(lambda: outcome.undone.extend(found.restore()))
        watcher(b"")
        try:
            with sandbox.start(argv, limits, protection) as process:
                outcome.stopped_by = _follow(process, outcome, limits, time.monotonic() + timeout, watcher)
        except SandboxFailed as error:
            said = " ".join(outcome.stderr.text().split())
            raise SandboxFailed(f"{error.message}: {said}" if said else error.message, error.advice) from None
    if not outcome.stopped_by:
        outcome.exit_code = process.returncode if process.returncode >= 0 else 128 - process.returncode
        if outcome.exit_code == 128 + signal.SIGXCPU:
            outcome.stopped_by = "cpu"
    return outcome


def _follow(
    process: Process, outcome: Outcome, limits: SandboxSettings, deadline: float, watcher: Watcher
) -> Limit | None:
    """The end of its output says nothing: it may close that and go on, or leave it to a child."""
    assert process.stdout and process.stderr
    census_at = time.monotonic() + _CENSUS_S
    with selectors.DefaultSelector() as pipes:
        pipes.register(process.stdout, selectors.EVENT_READ, outcome.stdout)
        pipes.register(process.stderr, selectors.EVENT_READ, outcome.stderr)
        while True:
            has_ended = process.poll() is not None
            if not pipes.get_map():
                with suppress(subprocess.TimeoutExpired):
                    process.wait(_TICK_S)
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
                if exceeded := _census(process, limits):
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


def _census(process: Process, limits: SandboxSettings) -> Limit | None:
    """The kernel's limits are for each process alone, and it does not count those of root."""
    tree, memory, seconds = descendants(process), 0, 0.0
    if len(tree) > limits.processes:
        return "processes"
    with suppress(psutil.Error):
        tree += [psutil.Process(process.pid)] if process.returncode is None else []
    for each in tree:
        with suppress(psutil.Error):
            memory += each.memory_info().rss
            seconds += sum(each.cpu_times()[:4])  # its own, and that of the children it has reaped
    if memory > limits.memory_mb << 20:
        return "memory"
    return "cpu" if seconds > limits.cpu_seconds else None
