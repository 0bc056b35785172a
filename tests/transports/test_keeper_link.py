"""Each order gets its own answer from a real keeper, on the daemon's kind of loop."""

import asyncio
import os
import resource

import psutil
import pytest
import uvloop

from tests.support.processes import wait_gone
from tests.support.waiting import PATIENCE_S, wait_until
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


@pytest.mark.parametrize("turns", range(4))
def test_a_program_ends_if_its_asker_goes_at_any_turn_of_the_loop(tmp_path, turns):
    async def main():
        link = KeeperLink(tmp_path / "keeper")
        pid_file = tmp_path / "pid"
        argv = ["/bin/sh", "-c", f"echo $$ >{pid_file}; read line"]
        asker = asyncio.create_task(link.spawn("a", argv=argv, env={}, cwd="/", cols=80, rows=24))
        try:
            await asyncio.sleep(0)
            # The loop stands still while we wait, so the answer is there for its next turn.
            pid = wait_until(lambda: pid_file.exists() and pid_file.read_text(), "the program")
            program = psutil.Process(int(pid))
            wait_until(lambda: program.parent().status() == psutil.STATUS_SLEEPING, "the keeper's answer")
            for _ in range(turns):
                await asyncio.sleep(0)
            if not asker.cancel():  # it has the terminal, and the duty to give it back
                os.close(asker.result().master)
                link.release("a")
            await asyncio.to_thread(wait_gone, program)
        finally:
            link.keep_only([])
            link.close()

    uvloop.run(main())
