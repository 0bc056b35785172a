"""Places where features meet, each as a short story at a simulated shell. The promises are checked too."""

import asyncio
import time

import pytest

from tests.support.random_use import play_story
from tests.support.simulated_shell import CTRL_C, CTRL_U
from ttyhelm.shell.echo import UNKNOWN_COMMAND

LOCAL_BASH, REMOTE_BASH, LOCAL_DASH, REMOTE_DASH = range(4)  # a seed chooses the kind of shell


@pytest.fixture
def tell(tmp_path):
    return lambda kind, script: play_story(tmp_path, kind, script)


def run(story, command, **options):
    return story.request(story.agents[0], "RunCommand", command=command, **options)


def send(story, text, enter=True):
    return story.request(story.agents[0], "SendText", text=text, enter=enter)


async def until_phase(story, name):
    while story.daemon.session.state.phase.name != name:
        await asyncio.sleep(0.0001)


async def crash_and_lose(story, wire, seconds):
    """The daemon dies, and all that the wire has taken after that many seconds is lost."""
    await story.daemon.crash()
    await asyncio.sleep(seconds)
    wire.pieces.clear()
    await story.daemon.start()


def test_keys_that_follow_a_command_at_once_are_for_its_program(tell):
    async def script(story):
        await run(story, "cd /a")
        run(story, "asks t90 5 0")
        await until_phase(story, "TYPED")
        assert "type into asks" in (await send(story, "work t91 0 0")).message

    tell(REMOTE_BASH, script)


def test_approved_keys_are_not_typed_into_the_shell_that_an_unknown_one_leaves(tell):
    async def script(story):
        await run(story, "nest", timeout=1)
        await send(story, "work t91 1 0")
        held = await send(story, "wipe t90 0 0")  # the inner shell's prompt is still on the screen
        await asyncio.sleep(0.5)
        story.person_types("exit\r")
        await asyncio.sleep(10)
        assert (await story.approve(held.id)).code == "shell_changed"

    tell(LOCAL_BASH, script)


def test_a_cd_that_dash_had_typed_ahead_makes_an_approval_stale(tell):
    async def script(story):
        await run(story, "cd /a")
        await asyncio.sleep(1)
        held = await run(story, "wipe t90 0 0")
        await run(story, "work t91 0 0")
        await asyncio.sleep(1)
        run(story, "wipe t90 0 0")
        await until_phase(story, "GREETING")
        story.person_types("cd /b\r")
        await asyncio.sleep(10)
        assert (await story.approve(held.id)).code == "shell_changed"

    tell(LOCAL_DASH, script)


@pytest.mark.parametrize("kind", [LOCAL_BASH, LOCAL_DASH])
def test_a_run_whose_end_was_lost_does_not_get_the_next_commands_status(tell, kind):
    async def script(story):
        await run(story, "work t90 1 7", timeout=0.5)
        await crash_and_lose(story, story.line.output, 2)
        story.person_types("mine t91 0 0\r")
        assert (await story.request(story.agents[0], "WaitDone")).code == "daemon_lost"

    tell(kind, script)


def test_half_a_line_that_a_crash_may_have_lost_is_not_judged_as_if_it_stood(tell):
    async def script(story):
        await run(story, "cd /a")
        await asyncio.sleep(1)
        await send(story, "echo ", enter=False)
        await crash_and_lose(story, story.line.input, 0)
        assert "cannot be known" in (await send(story, "ruin t90 0 0")).message
        await story.request(story.agents[0], "Interrupt")

    tell(REMOTE_BASH, script)


def test_a_command_whose_echo_was_lost_is_not_logged_under_another_name(tell):
    async def script(story):
        await run(story, "cd /a")
        await asyncio.sleep(1)
        story.person_types("mine t90 0 3\r")
        await story.daemon.crash()
        await asyncio.sleep(1)
        due, echo = story.line.output.pieces[0]
        story.line.output.pieces[0] = due, echo[5:]
        await story.daemon.start()

    assert not tell(LOCAL_BASH, script)["by_hand done"]


@pytest.mark.parametrize("crashes_after", [False, True])
def test_a_half_line_from_before_a_restart_can_be_erased(tell, crashes_after):
    async def script(story):
        await run(story, "cd /a")
        await asyncio.sleep(1)
        story.person_types("mine")
        await story.restart()
        story.person_types(CTRL_U)
        await asyncio.sleep(0.01)
        if crashes_after:
            await crash_and_lose(story, story.line.input, 0)
        await asyncio.sleep(10)
        assert (await run(story, "work t90 0 4")).exit_code == 4

    tell(LOCAL_DASH, script)


def test_a_persons_line_of_the_same_size_does_not_pass_for_a_lost_command(tell):
    async def script(story):
        await run(story, "cd /a")
        run(story, "work t90 0 3")
        while not (story.daemon.session.state.run and story.daemon.session.state.run.sent):
            await asyncio.sleep(0.001)
        await crash_and_lose(story, story.line.input, 0)
        story.person_types("mine t91 0 0\r")
        await asyncio.sleep(10)
        assert [each.command for each in story.terminal.executions if each.serial] == ["cd /a"]

    tell(REMOTE_BASH, script)


def test_a_half_line_whose_echo_went_with_ours_still_stands(tell):
    async def script(story):
        run(story, "work t90 0 0")
        await until_phase(story, "GREETING")
        story.person_types("mine")
        await asyncio.sleep(10)
        assert (await run(story, "work t91 0 0")).code == "held_by_human"

    tell(LOCAL_DASH, script)


@pytest.mark.parametrize("ending", [" 7\r", CTRL_U])
def test_a_greeting_is_called_off_only_once_a_persons_half_line_has_gone(tell, ending):
    async def script(story):
        run(story, "work t90 0 0")
        await until_phase(story, "GREETING")
        story.person_types("mine t91 0")
        await story.restart()
        await asyncio.sleep(1)
        story.person_types(ending)
        await asyncio.sleep(10)
        assert [each.command for each in story.terminal.executions] == ["mine t91 0 7"] * (ending != CTRL_U)
        assert (await run(story, "work t92 0 4")).exit_code == 4

    tell(REMOTE_BASH, script)


@pytest.mark.parametrize("kind", [LOCAL_DASH, REMOTE_DASH])
@pytest.mark.parametrize(
    ("program", "ahead", "later", "statuses"),
    [
        ("work", "mine t91 0 1\r", "", [1]),
        ("work", "mute t91 5 1\r", "", [1]),
        ("work", "mine t91 0 1\r", "mine t92 0 2\r", [1, 2]),
        ("work", "mine t91 0 1\rmine t92 0 2\r", "", [1, 2]),
        ("work", "mine t91 5 1\r", "mine t92 0 2\r", [1, 2]),
        ("work", "mute t91 5 1\r", "mine t92 0 2\r", [1, 2]),
        ("work", "asks t91 5 1\r", "hunter2\r", [1]),
        ("work", "\rmine t91 0 1\r", "", [None]),
        ("work", "mine t91 0 1\r\r", "", [None]),
        ("work", "\r\r", "\r", []),
        ("asks", "hunter2\r", "\r", []),
        ("asks", "hunter2\r\r", "", []),
        ("asks", "hunter2\r", CTRL_C, []),
        ("asks", "hunter2\rmine t91 0 1\r", "", [1]),
    ],
)
def test_the_lines_that_dash_had_typed_ahead_are_logged(tell, kind, program, ahead, later, statuses):
    async def script(story):
        await run(story, f"{program} t90 1 0", timeout=0.5)
        story.person_types(ahead)
        await asyncio.sleep(2)
        if later:
            story.person_types(later)
        await asyncio.sleep(10)
        told = story.daemon.session.runs.human_commands("anyone")
        assert [each.exit_code for each in told] == statuses
        assert {each.command for each in told} <= {UNKNOWN_COMMAND, "mine t92 0 2"}

    tell(kind, script)


@pytest.mark.parametrize("kind", [LOCAL_DASH, REMOTE_DASH])
def test_a_half_line_that_dash_holds_unseen_still_stands(tell, kind):
    async def script(story):
        await run(story, "cd /a")
        await asyncio.sleep(1)
        story.person_types("mine t90 1 0\r")
        story.person_types("mine")
        await asyncio.sleep(10)
        assert (await run(story, "work t91 0 0")).code == "held_by_human"

    tell(kind, script)


@pytest.mark.parametrize("outage", ["restart", "crash"])
@pytest.mark.parametrize("is_typed_first", [True, False])
def test_a_line_that_dash_had_typed_ahead_is_logged_around_an_outage(tell, outage, is_typed_first):
    async def script(story):
        await run(story, "cd /a")
        if not is_typed_first:
            await getattr(story, outage)()
        await run(story, "work t90 3 0", timeout=0.5)
        await asyncio.sleep(0.5)
        story.person_types("mine t91 0 7" + "\t\x7f" * (not is_typed_first))
        await asyncio.sleep(5)
        if is_typed_first:
            await getattr(story, outage)()
        story.person_types("\r")
        await asyncio.sleep(5)
        (command,) = story.daemon.session.runs.human_commands("anyone")
        assert (command.command, command.exit_code) == (UNKNOWN_COMMAND, 7)

    tell(LOCAL_DASH, script)


@pytest.mark.parametrize("kind", [LOCAL_DASH, REMOTE_DASH])
@pytest.mark.parametrize("ahead", ["\r\r", "mine t91 0 1\r"])
def test_once_dash_has_run_the_lines_ahead_the_next_is_logged_in_full(tell, kind, ahead):
    async def script(story):
        await run(story, "work t90 1 0", timeout=0.5)
        story.person_types(ahead)
        await asyncio.sleep(5)
        story.person_types("mine t92 0 2\r")
        await asyncio.sleep(5)
        last = story.daemon.session.runs.recent()[-1]
        assert (last.command, last.exit_code, last.incomplete) == ("mine t92 0 2", 2, False)

    tell(kind, script)


@pytest.mark.parametrize("kind", [LOCAL_DASH, REMOTE_DASH])
def test_after_a_restart_a_line_does_not_get_the_status_of_one_typed_ahead(tell, kind):
    async def script(story):
        await run(story, "work t90 1 0", timeout=0.5)
        story.person_types("mute t91 20 1\r")
        await asyncio.sleep(2)
        await story.restart()
        await asyncio.sleep(2)
        story.person_types("mine t92 0 2\r")

    tell(kind, script)


def test_a_shell_that_dash_had_typed_ahead_is_adopted_at_the_first_try(tell):
    async def script(story):
        await run(story, "work t90 1 0", timeout=0.5)
        story.person_types("nest\r")
        await asyncio.sleep(10)
        assert (await run(story, "work t91 0 4", adopt_shell=True)).exit_code == 4

    tell(REMOTE_DASH, script)


@pytest.mark.parametrize(("timeout", "each_line_s"), [(1, 1.5), (3, 2.9), (5, 2.4)])
def test_all_the_waits_for_a_slow_shell_end_within_the_timeout(tell, timeout, each_line_s):
    async def script(story):
        take = story.terminal._take

        async def take_slowly(*line):
            await asyncio.sleep(each_line_s)
            return await take(*line)

        story.terminal._take, began = take_slowly, time.monotonic()
        await run(story, "wipe t90 0 0", timeout=timeout)
        assert time.monotonic() - began < timeout + 0.01
        story.terminal._take = take
        await asyncio.sleep(5)
        assert (await run(story, "work t91 0 3")).exit_code == 3

    tell(REMOTE_BASH, script)


def test_a_line_that_a_person_once_began_early_does_not_hide_their_later_ones(tell):
    async def script(story):
        await run(story, "work t90 3 0", timeout=0.5)
        await asyncio.sleep(0.5)
        story.person_types("mine t91 0 7")
        await asyncio.sleep(5)
        story.person_types("\r")
        await asyncio.sleep(10)
        await run(story, "asks t92 30 0", timeout=1)
        await story.approve((await send(story, "yes")).id)
        await send(story, "yes")
        await asyncio.sleep(10)
        story.person_types("mine t93 0 8\r")
        await asyncio.sleep(5)
        last = story.daemon.session.runs.human_commands("anyone")[-1]
        assert (last.command, last.exit_code) == ("mine t93 0 8", 8)

    tell(LOCAL_DASH, script)


def test_a_wait_for_an_approval_gives_its_runs_status_however_many_have_followed(tell):
    async def script(story):
        held = await run(story, "wipe t90 0 3")
        await story.approve(held.id)
        await run(story, "wipe t90 0 3")
        for number in range(100, 120):
            await run(story, f"work t{number} 0 0")
        waited = await story.request(story.agents[0], "WaitOperations", ids=[held.id])
        assert (waited.state, waited.exit_code) == ("done", 3)

    tell(REMOTE_BASH, script)


@pytest.mark.parametrize("wanted", ["9" * 5000, "a." + "9" * 5000], ids=["number", "id"])
def test_a_wait_for_a_huge_number_finds_nothing(tell, wanted):
    async def script(story):
        assert (await story.request(story.agents[0], "WaitOperations", ids=[wanted])).code == "not_found"

    tell(LOCAL_BASH, script)


def test_a_request_whose_approval_went_stale_is_not_said_to_have_run(tell):
    async def script(story):
        await run(story, "cd /a")
        held = await run(story, "wipe t90 0 0")
        await run(story, "cd /b")
        assert (await story.approve(held.id)).code == "shell_changed"
        again = await run(story, "wipe t90 0 0")
        assert again.code == "needs_approval" and "may have run" not in again.message

    tell(REMOTE_BASH, script)
