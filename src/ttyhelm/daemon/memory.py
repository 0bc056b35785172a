"""Gives back the memory that the daemon no longer needs."""

import gc
import sys
from collections.abc import Sequence

from ttyhelm.live.console import Console
from ttyhelm.transports.system import system

_SPARE_BLOCKS = 8000  # about a megabyte


class MemoryReclaimer:
    """Compacts quiet screens, and collects ended sessions and cancelled requests.

    Those are old and refer to themselves, so Python lets megabytes of them pile up. What is made meanwhile
    lands between them, and their pages can then never be given back.
    """

    def __init__(self, period_s: float) -> None:
        self._period_s = period_s
        self._blocks = sys.getallocatedblocks()  # after the last collection

    def tick(self, consoles: Sequence[Console]) -> None:
        """Call it once in each period. It collects when all have fallen quiet, or when much has piled up."""
        settled = [each for each in consoles if 1 <= each.quiet_for / self._period_s < 2.5]
        for console in settled:
            console.screen.compact()
        is_at_rest = settled and all(each.quiet_for >= self._period_s for each in consoles)
        if is_at_rest or sys.getallocatedblocks() > self._blocks + _SPARE_BLOCKS:
            gc.collect()
            system.return_free_memory()
            self._blocks = sys.getallocatedblocks()
