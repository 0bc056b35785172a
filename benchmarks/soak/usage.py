"""What the daemon holds, and whether that grows."""

import gc
import os
import time
from collections import Counter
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
    commands: Counter[str]  # of the processes

    @property
    def figures(self) -> dict[str, float]:
        return {
            "megabytes": self.megabytes,
            "descriptors": self.descriptors,
            "processes": self.commands.total(),
        }


def measure() -> Usage:
    """Of the daemon at rest. Descriptors include the keeper's, and processes are all of this home's."""
    gc.collect()  # closes the connections of clients that only a traceback still holds
    time.sleep(SETTLE_S)
    daemon = daemon_process()
    keeper = psutil.Process(ttyhelm.session("soak-0").status().pid).parent()
    assert keeper
    everyone = list(psutil.process_iter(["environ", "cmdline", "name"]))
    ours = [each for each in everyone if (each.info["environ"] or {}).get("HOME") == os.environ["HOME"]]
    children = keeper.children() + daemon.children()
    zombies = [each for each in everyone if each in children and each not in ours]
    commands = Counter(" ".join(each.info["cmdline"] or [each.info["name"]]) for each in ours + zombies)
    return Usage(daemon.memory_info().rss / 1e6, daemon.num_fds() + keeper.num_fds(), commands)


def growth(when: str, first: Usage, last: Usage, names: tuple[str, ...] = tuple(_LIMITS)) -> list[Row]:
    rows = []
    for name in names:
        before, after = first.figures[name], last.figures[name]
        label = f"{when}, {name}: {before:.0f}, then {after:.0f}"
        rows.append(Row(label, after / before, "x", ("<=", _LIMITS[name])))
    return rows
