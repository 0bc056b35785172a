"""What the daemon gives back while some session is never quiet."""

import gc
import weakref
from types import SimpleNamespace

import pytest

from ttyhelm.daemon.memory import MemoryReclaimer


class Cycle:
    def __init__(self, blocks):
        self.itself, self.held = self, [object() for _ in range(blocks)]


@pytest.mark.parametrize(("blocks", "is_collected"), [(10, False), (20_000, True)])
def test_garbage_is_collected_once_much_has_piled_up(blocks, is_collected):
    gc.collect()
    reclaimer, cycle = MemoryReclaimer(5), Cycle(blocks)
    gc.collect()  # it is now old
    left = weakref.ref(cycle)
    del cycle
    reclaimer.tick([SimpleNamespace(quiet_for=0)])
    assert (left() is None) == is_collected
