"""What the daemon holds, and whether that grows."""

import gc
import os
import time
from typing import NamedTuple

import psutil

import ttyhelm
from benchmarks.harness import Row
from benchmarks.scratch import daemon_process

SETTLE_S = 15  # quiet screens are compacted within this

_LIMITS = {"megabytes": 1.1, "descriptors": 1, "processes": 1}


class Usage(NamedTuple):
    megabytes: float
    descriptors: int
    processes: int


def measure() -> Usage:
    """Of the daemon at rest. Descriptors include the keeper's, and processes are all of this home's."""
    gc.collect()  # closes the connections of clients that only a traceback still holds
    time.sleep(SETTLE_S)
    daemon = daemon_process()
    keeper = psutil.Process(ttyhelm.session("soak-0").status().pid).parent()
    assert keeper
    everyone = psutil.process_iter(["environ"])
    ours = [each for each in everyone if (each.info["environ"] or {}).get("HOME") == os.environ["HOME"]]
    zombies = [child for child in keeper.children() + daemon.children() if child not in ours]
    descriptors = daemon.num_fds() + keeper.num_fds()
    return Usage(daemon.memory_info().rss / 1e6, descriptors, len(ours + zombies))


def growth(when: str, first: Usage, last: Usage, names: tuple[str, ...] = Usage._fields) -> list[Row]:
    rows = []
    for name in names:
        before, after = getattr(first, name), getattr(last, name)
        label = f"{when}, {name}: {before:.0f}, then {after:.0f}"
        rows.append(Row(label, after / before, "x", ("<=", _LIMITS[name])))
    return rows
