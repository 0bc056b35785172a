"""A shell that goes while a program is being ended, or while a job is on its way."""

import asyncio
from unittest import mock

import pytest

from tests.support.random_use import Story
from tests.support.simulated_daemon import Line, SimulatedTransport
from tests.support.virtual_time import run_in_virtual_time
from ttyhelm.api.errors import Unreachable
from ttyhelm.live.ledger import Ledger
from ttyhelm.shell import state_copy

LOCAL, REMOTE = 0, 1  # a seed chooses the kind of shell
WAYS = ["job kill", "force", "interrupt"]


class Scene:
    """A story whose session may end."""

    def __init__(self, story):
        self.story = story
        self.session = story.daemon.session

    def ask(self, verb, **fields):
        return self.story.request(self.story.agents[0], verb, **fields)

    async def start(self, way):
        """Starts a long program, and gives the function that asks for its end."""
        if way == "job kill":
            job = (await self.ask("StartJob", command="deaf t1 99 0")).job
            return lambda: self.ask("KillJob", job=job)
        await self.ask("RunCommand", command="deaf t1 99 0", timeout=1)
        return lambda: self.ask("Interrupt", force=way == "force")

    def fall_silent(self):
        self.story.line.input.connect(None)

    def stop(self):
        return self.story.request(self.story.person, "StopSession", session=self.session.header.name)

    def logged(self):
        """The first run's state and status, which the journal and the daemon must agree on."""
        live, stored = self.session.runs, Ledger.replay(self.session.journal).runs
        (told,) = {(book.by_serial[1].state, book.by_serial[1].exit_code) for book in (live, stored)}
        return told


@pytest.fixture
def play(tmp_path):
    def play(kind, script):
        async def main():
            story = Story(tmp_path, kind)
            try:
                await story.begin()
                story.daemon.session.header.remote = kind == REMOTE
                await script(Scene(story))
                assert not story.faults
            finally:
                story.daemon.close()

        run_in_virtual_time(main())

    return play


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("loss", ["drop", "stop", "hop"])
def test_keys_that_never_arrived_are_no_success(play, way, loss):
    async def script(scene):
        end = await scene.start(way)
        scene.fall_silent()
        asked, console = end(), scene.session.console
        await asyncio.sleep(0.5)
        if loss == "drop":
            console.closed("the connection was lost")
        elif loss == "stop":
            await scene.stop()
        else:
            console.replaced("another terminal took its place")
        error = await asked
        assert error.code == ("shell_changed" if loss == "hop" else "session_ended")
        assert "may still be running" in error.message
        assert scene.logged() == ("lost", None)
        assert [each.state for each in await scene.ask("ListJobs")] == ["lost"] * (way == "job kill")

    play(REMOTE, script)


@pytest.mark.parametrize("drops", [True, False])
def test_a_program_that_was_only_stopped_is_not_killed(play, drops):
    async def script(scene):
        asked, console = (await scene.start("job kill"))(), scene.session.console
        await console.changed.until(lambda: console.runs.last_serial == 2)
        scene.fall_silent()
        if drops:
            console.closed("the connection was lost")
        assert (await asked).code == ("session_ended" if drops else "unreachable")
        assert scene.logged() == ("lost", None)

    play(REMOTE, script)


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("ending", ["stopped here", "exits", "dies"])
def test_a_session_that_surely_takes_its_program_along_is_a_success(play, way, ending):
    async def script(scene):
        end, console = await scene.start(way), scene.session.console
        scene.fall_silent()
        if ending == "dies":  # as after `exec`
            console.transport.foreground_group = lambda: console.transport.leader
        asked = end()
        await asyncio.sleep(0.5)
        if ending == "stopped here":
            await scene.stop()
        else:
            console.closed("the program ended", orderly=ending == "exits")
        assert (await asked).state == ("killed" if way == "job kill" else "done")

    play(REMOTE if ending == "exits" else LOCAL, script)


def test_a_kill_leaves_no_keys_to_wait_for_the_end_of_an_outage(play):
    async def script(scene):
        end, transport = await scene.start("job kill"), scene.session.console.transport
        scene.fall_silent()
        with mock.patch.object(type(transport), "outage", Unreachable("no route")):
            assert "left running: no route" in (await end()).message
        assert not scene.story.line.input.pieces
        assert (await scene.ask("ListJobs"))[0].state == "running"

    play(REMOTE, script)


@pytest.mark.parametrize("moment", ["opening", "opened", "loading", "typing"])
def test_a_job_does_not_outlive_a_stop_that_comes_as_it_is_launched(play, monkeypatch, moment):
    monkeypatch.setattr(state_copy, "save", lambda *_: "cd /a")
    monkeypatch.setattr(state_copy, "load", lambda _: "cd /a")
    monkeypatch.setattr(state_copy, "RESTORE", "")

    async def script(scene):
        registry, line = scene.story.daemon.services.registry, Line("bash", is_local=True)
        shell = asyncio.create_task(line.terminal.run_shell())
        scene.session.header.program = None

        async def open_slowly(*_):
            await asyncio.sleep(0.05)
            return SimulatedTransport(line)

        def has_come():
            serials = [each.runs.last_serial for each in registry.job_terminals(scene.session)]
            awaited = {"opening": [], "opened": [0], "loading": [1], "typing": [2]}[moment]
            return registry.opener.open.call_count == 2 and serials == awaited

        registry.opener.open.side_effect = open_slowly
        started = scene.ask("StartJob", command="work t1 99 0")
        while not has_come():
            assert not started.done()
            await asyncio.sleep(0.0005)
        (job,) = await scene.ask("ListJobs")
        waiter = scene.ask("ReadJob", job=job.job, wait=9, wait_for="never")
        await scene.stop()
        error = await started
        assert error.code == "session_ended"
        assert ("did not run" in error.message) == (moment != "typing")
        assert (await waiter).state == "lost"
        assert not registry.live
        assert not line.terminal.program
        shell.cancel()

    play(LOCAL, script)
