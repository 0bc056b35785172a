"""An event loop on which waiting takes no time, and whose order of events is always the same."""

import asyncio
import selectors
from unittest import mock

_TICK_S = 1e-6  # of each turn of the loop, so that a deadline is passed and not merely reached
_EPOCH = 1e9


class _Clock(selectors.SelectSelector):
    now = 1000.0

    def select(self, timeout=None):
        assert timeout is not None, "every task waits, and nothing is left to wake one"
        self.now += timeout + _TICK_S
        return []


class _Loop(asyncio.SelectorEventLoop):
    def run_in_executor(self, executor, function, *args):
        async def in_this_thread():
            return function(*args)

        return self.create_task(in_this_thread())


def run_in_virtual_time(work):
    """Runs a coroutine that does no socket I/O. `time.monotonic` and `time.time` follow the loop's clock."""
    clock = _Clock()
    with (
        mock.patch("time.monotonic", lambda: clock.now),
        mock.patch("time.time", lambda: clock.now + _EPOCH),
        asyncio.Runner(loop_factory=lambda: _Loop(clock)) as runner,
    ):
        return runner.run(work)
