"""A full disk and a clock that jumps."""

import contextlib
import os
import resource
import subprocess
from pathlib import Path

import pytest

import ttyhelm
from tests.support.daemons import daemon_process, kill_daemon, restart_daemon
from tests.support.programs import unavailable
from tests.support.runs import leave_at
from tests.support.screens import wait_line, wait_prompt
from tests.support.waiting import PATIENCE_S

pytestmark = pytest.mark.own_daemon

NUMBERS = "".join(f"{n}\n" for n in range(1, 50_001))


@contextlib.contextmanager
def refusing_writes():
    daemon = daemon_process()
    limits = daemon.rlimit(resource.RLIMIT_FSIZE)
    daemon.rlimit(resource.RLIMIT_FSIZE, (0, limits[1]))
    yield
    if daemon.is_running():
        daemon.rlimit(resource.RLIMIT_FSIZE, limits)


@pytest.fixture
def small_disk(wt):
    """Puts the state on a file system of its own. Yields a context in which that is full."""
    state = wt.wt_home / "state"
    state.mkdir(parents=True)
    mounting = subprocess.run(["mount", "-t", "tmpfs", "-o", "size=2m,mode=700", "tmpfs", state])
    if mounting.returncode:
        unavailable("only root can make a small disk; the other tests here limit the daemon instead")

    @contextlib.contextmanager
    def full():
        with contextlib.suppress(OSError):
            (state / "filler").write_bytes(bytes(2**21))
        yield
        (state / "filler").unlink()

    yield full
    wt("daemon", "stop")
    subprocess.run(["umount", "--lazy", state], check=True)


def test_daemon_that_cannot_write(wt, start, gate):
    term, ending = start(), start(name="ending")
    ending.run("true")
    leave_at(gate, term, "seq 50000; (exit 5)")
    with refusing_writes():
        gate.open()
        result = term.wait_done()
        assert (result.exit_code, result.incomplete) == (5, True)
        wait_line(term, "50000")
        assert wt.error("run", "--", "touch ran")["code"] == "storage_failed"
        assert wt.error("session", "start", "-s", "new")["code"] == "storage_failed"
        ending.stop()
    assert ending.wait_exit(timeout=PATIENCE_S).state == "done"
    assert term.run("ls; echo next").output == "next\n"
    restart_daemon(wt)
    assert [entry.exit_code for entry in term.log()] == [5, 0]
    assert (term.output(1).incomplete, term.output(2).output) == (True, "next\n")
    assert [status.name for status in ttyhelm.sessions()] == [term.name]


@pytest.mark.parametrize(
    "replace_daemon", [restart_daemon, pytest.param(kill_daemon, marks=pytest.mark.slow)]
)
def test_new_daemon_on_a_full_disk(wt, small_disk, start, replace_daemon):
    term = start()
    term.run("K=kept")
    with small_disk():
        result = term.run("seq 50000; (exit 5)")
        assert (result.exit_code, result.incomplete) == (5, True)
        wait_prompt(term)
        replace_daemon(wt)
        assert term.output(2).incomplete
    assert term.run("echo $K").output == "kept\n"
    assert term.run("seq 50000").output == NUMBERS
    lost = term.output(2)
    assert lost.incomplete and "kept" not in lost.output


@pytest.fixture
def set_clock(wt, tmp_path):
    """Moves the time of day of the daemon alone, as in set_clock("+1d")."""
    library = next(Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1"), None)
    offset, draft = tmp_path / "offset", tmp_path / "offset.new"

    def set_clock(jump):
        draft.write_text(jump)
        draft.replace(offset)

    set_clock("+0")
    wt.with_env(
        LD_PRELOAD=os.fspath(library or unavailable("libfaketime is not installed")),
        FAKETIME_TIMESTAMP_FILE=str(offset),
        FAKETIME_NO_CACHE="1",
        FAKETIME_DONT_FAKE_MONOTONIC="1",
    ).ok("session", "list")
    return set_clock


@pytest.mark.parametrize("jump", ["+1d", "-1d"])
def test_clock_jump_ends_no_wait_and_stretches_no_duration(set_clock, start, gate, jump):
    term = start()
    leave_at(gate, term, "(exit 5)")
    set_clock(jump)
    assert term.wait_done(timeout=0.3).state == "running"
    gate.open()
    result = term.wait_done()
    assert (result.exit_code, 0.3 < result.duration_s < 3600) == (5, True)
    term.run("true")
    before, after = term.log()
    assert abs(after.started_at - before.started_at) > 80_000


def test_last_session_of_a_name_stays_the_last_when_the_clock_goes_back(wt, set_clock, start):
    for status in 0, 7:
        term = start()
        term.run(f"exit {status}")
        term.wait_exit()
        set_clock("-1d")
    assert wt.json("wait", "--done", status=7)["exit_code"] == 7
