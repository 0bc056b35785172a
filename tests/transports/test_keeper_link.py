"""Each order gets its own answer from a real keeper, on the daemon's kind of loop."""

import asyncio
import os
import resource
import socket
from pathlib import Path

import psutil
import pytest
import uvloop

from tests.support.processes import wait_gone
from tests.support.waiting import PATIENCE_S, wait_until
from ttyhelm.api.errors import Unreachable
from ttyhelm.transports import keeper
from ttyhelm.transports.keeper_link import KeeperLink

CAT = {"argv": ["/bin/cat"], "env": {"WHO": "cat"}, "cwd": "/", "cols": 80, "rows": 24}


def started(kept):
    """The keeper may answer while the kernel has yet to give the program its arguments and variables."""
    process = psutil.Process(kept.pid)
    wait_until(process.environ, "the program to be loaded")
    return process


def with_keeper(tmp_path, test):
    async def main():
        link, spawned = KeeperLink(tmp_path / "keeper"), []

        async def spawn(key, **env):
            spawned.append(kept := await link.spawn(key, **CAT | {"env": env | {"WHO": key}}))
            return started(kept).environ()["WHO"]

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


def with_two_links(tmp_path, test):
    """As two daemons have them, one after the other."""

    async def main():
        first, second = KeeperLink(tmp_path / "keeper"), KeeperLink(tmp_path / "keeper")
        try:
            await asyncio.wait_for(test(first, second), PATIENCE_S)
        finally:
            first.close()
            second.keep_only([])
            await second.clear_stash()
            second.close()

    uvloop.run(main())


def test_the_stash_passes_to_the_next_daemon(tmp_path):
    async def test(first, second):
        large = {"text": "x" * 500_000}
        with socket.create_server(("127.0.0.1", 0)) as listener:
            address = listener.getsockname()
            first.stash("a/1", {"old": True}, listener.fileno())
            first.stash("a/1", large, listener.fileno())
            first.stash("a/2", {}, listener.fileno())
        first.stash("b/1", {"n": 1})
        first.unstash("a/2")
        first.close()

        assert await second.stashed("b/") == [("b/1", {"n": 1}, None)]
        (item,) = await second.stashed("a/")
        assert item[:2] == ("a/1", large)
        assert not os.get_inheritable(item.descriptor)
        with socket.socket(fileno=item.descriptor) as listener:
            assert listener.getsockname() == address
        kept = await second.spawn("cat", **CAT)
        os.close(kept.master)
        assert psutil.Process(kept.pid).net_connections() == []
        with pytest.raises(OSError, match="in use"):
            socket.create_server(address)
        await second.clear_stash()
        socket.create_server(address).close()

    with_two_links(tmp_path, test)


def test_a_keeper_that_has_no_stash_stays_in_step(tmp_path, monkeypatch):
    monkeypatch.setattr(keeper, "__file__", str(Path(__file__).parent / "data" / "keeper-0.1.0.txt"))

    async def test(link, _):
        with socket.create_server(("127.0.0.1", 0)) as listener:
            address = listener.getsockname()
            link.stash("cat", {}, listener.fileno())
        link.unstash("other")
        listed, kept, _ = await asyncio.gather(link.stashed(""), link.spawn("cat", **CAT), link.clear_stash())
        os.close(kept.master)
        assert listed == []
        assert started(kept).cmdline() == CAT["argv"]
        socket.create_server(address).close()

    with_two_links(tmp_path, test)


def test_a_keeper_with_only_a_stash_leaves_when_no_daemon_comes(tmp_path, monkeypatch):
    script = tmp_path / "impatient.py"
    script.write_text(Path(keeper.__file__).read_text().replace("NEXT_DAEMON_S = 600", "NEXT_DAEMON_S = 0.1"))
    monkeypatch.setattr(keeper, "__file__", str(script))

    async def test(first, second):
        first.stash("a", {})
        kept = await first.spawn("cat", **CAT)
        process = psutil.Process(kept.pid).parent()
        os.close(kept.master)
        first.release("cat")
        first.close()
        wait_gone(process)
        assert await second.stashed("") == []

    with_two_links(tmp_path, test)
