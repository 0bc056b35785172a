"""Each order gets its own answer from a real keeper, on the daemon's kind of loop."""

import asyncio
import os
import resource

import psutil
import pytest
import uvloop

from tests.support.waiting import PATIENCE_S
from ttyhelm.api.errors import Unreachable
from ttyhelm.transports.keeper_link import KeeperLink


def with_keeper(tmp_path, test):
    async def main():
        link, spawned = KeeperLink(tmp_path / "keeper"), []

        async def spawn(key, **env):
            program = {"argv": ["/bin/cat"], "env": env | {"WHO": key}, "cwd": "/", "cols": 80, "rows": 24}
            spawned.append(kept := await link.spawn(key, **program))
            return psutil.Process(kept.pid).environ()["WHO"]

        try:
            await asyncio.wait_for(test(spawn), PATIENCE_S)
        finally:
            for kept in spawned:
                os.close(kept.master)
            link.keep_only([])
            link.close()

    uvloop.run(main())


def test_orders_that_overfill_the_socket(tmp_path):
    async def test(spawn):
        keys, large = [*"abcdef"], dict.fromkeys("ABCD", "x" * 100_000)
        assert await asyncio.gather(*(spawn(key, **large) for key in keys)) == keys

    with_keeper(tmp_path, test)


def test_a_terminal_that_we_have_no_descriptor_for(tmp_path):
    async def test(spawn):
        assert await spawn("a") == "a"
        limits = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (0, limits[1]))
        try:
            with pytest.raises(Unreachable, match="too many files open"):
                await spawn("b")
        finally:
            resource.setrlimit(resource.RLIMIT_NOFILE, limits)
        assert await spawn("c") == "c"

    with_keeper(tmp_path, test)
