"""Fixtures for tests that use ttyhelm from outside. None of them touches the developer's own daemon."""

import contextlib
import gc
import os
import signal
import sys
import uuid
from collections import Counter
from unittest import mock

import pytest
from hypothesis import HealthCheck, settings

pytest.register_assert_rewrite("tests.support", "tests.e2e.cases")

import ttyhelm  # noqa: E402
from tests.support.cli import AS_MACOS, Wt, shared_daemon  # noqa: E402
from tests.support.fork_server import serve_forks  # noqa: E402
from tests.support.programs import SHELLS, require, shells_among  # noqa: E402
from tests.support.terminal import Terminal  # noqa: E402
from tests.support.ttyd import serve_ttyd  # noqa: E402
from tests.support.waiting import Gate  # noqa: E402
from ttyhelm.client.link import Client  # noqa: E402

# Property tests are seeded, and not timed: a busy machine is no fault.
settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--macos", action="store_true", help="put the daemon's macOS side in force")
    parser.addoption("--no-forks", action="store_true", help="start a new process for every `wt` command")


def pytest_configure(config):
    config.addinivalue_line("markers", "kernel: it needs what only Linux tells about a process")
    config.addinivalue_line("markers", "own_daemon: the test gets a new WT_HOME, not its worker's shared one")
    config.addinivalue_line("markers", "default_policy: `guarded` asks about changes, as it does for users")
    config.addinivalue_line("markers", "needs(*programs): without them it is skipped, or in CI fails")
    # Started with `&` or nohup, we ignore these, and so would the clients that tests send them to.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    for number in signal.SIGHUP, signal.SIGQUIT:
        signal.signal(number, signal.SIG_DFL)


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """What is imported stays, so looking for garbage in it would only cost each worker seconds."""
    gc.disable()
    try:
        return (yield)
    finally:
        gc.freeze()
        gc.enable()


def pytest_runtest_setup(item):
    if item.get_closest_marker("kernel") and (item.config.getoption("macos") or sys.platform != "linux"):
        pytest.skip("it needs what only Linux tells about a process")
    for mark in item.iter_markers("needs"):
        require(*mark.args)
    if hasattr(item, "callspec"):
        require(*shells_among(item.callspec.params.values()))


def pytest_terminal_summary(terminalreporter):
    skipped = Counter(report.longrepr[-1] for report in terminalreporter.stats.get("skipped", []))
    if skipped:
        terminalreporter.section("skipped", yellow=True)
        for reason, count in sorted(skipped.items()):
            terminalreporter.line(f"{count:5}  {reason.removeprefix('Skipped: ')}")


def pytest_xdist_auto_num_workers():
    return min(3 * (os.cpu_count() or 1), 8)  # most tests spend their time waiting for a shell


@pytest.fixture(scope="session")
def shared_wt_home(tmp_path_factory):
    yield from shared_daemon(tmp_path_factory.mktemp("shared"))


@pytest.fixture(scope="session")
def shared_wt_home_with_default_policy(tmp_path_factory):
    yield from shared_daemon(tmp_path_factory.mktemp("shared"))


@pytest.fixture(scope="session")
def forks(request):
    if request.config.getoption("no_forks"):
        yield None
    else:
        with serve_forks() as forks:
            yield forks


@pytest.fixture
def wt(request, tmp_path, forks, shared_wt_home, shared_wt_home_with_default_policy):
    """Runs `wt` as a new user in an empty workspace. The Python API gets the same surroundings."""
    own_daemon = request.node.get_closest_marker("own_daemon")
    default_policy = request.node.get_closest_marker("default_policy")
    shared = shared_wt_home_with_default_policy if default_policy else shared_wt_home
    wt = Wt.fresh(tmp_path, tmp_path / "wt" if own_daemon else shared, forks)
    if request.config.getoption("macos"):
        wt = wt.with_env(**AS_MACOS)
    if not default_policy:
        wt.relax_default_policy()
    with mock.patch.dict(os.environ, wt.env, clear=True), contextlib.chdir(wt.cwd):
        yield wt
        wt.end_clients()
        if own_daemon:
            wt.stop_daemon()
        else:
            stop_sessions()
            (wt.wt_home / "config.toml").unlink(missing_ok=True)  # the next test must not inherit it
            if default_policy:
                assert not wt.json("approvals")["approvals"], "one that has no session needs `own_daemon`"


def stop_sessions():
    person = Client(has_terminal=True)  # who may stop a session whatever the state of its keyboard
    for status in ttyhelm.sessions():
        with contextlib.suppress(ttyhelm.Error):  # it may have ended by itself since
            ttyhelm.Session(person, status.name).stop()


@pytest.fixture
def name():
    """A session name that no other test on the shared daemon has."""
    return f"test-{uuid.uuid4().hex[:8]}"


@pytest.fixture
def start(wt, ttyd):
    """Starts the workspace's unnamed session on one of SHELLS, another program, or "ttyd"."""

    def start(kind="bash", **options):
        if kind == "ttyd":
            return ttyhelm.start(ttyd().url, **{"policy": "open"} | options)
        command = SHELLS.get(kind, [kind])
        require(command[0])
        return ttyhelm.start(program=command, **options)

    return start


@pytest.fixture
def term(start):
    """A local bash. It is the unnamed session, so `wt` reaches it without -s."""
    return start()


@pytest.fixture(params=["bash", "ttyd"])
def any_term(request, start):
    """Like `term`, once for each transport."""
    return start(request.param)


@pytest.fixture
def ttyd(wt):
    """Starts a ttyd with the given options, in the workspace."""
    with contextlib.ExitStack() as servers:
        yield lambda *args, **options: servers.enter_context(
            serve_ttyd(*args, env=wt.env, cwd=wt.cwd, **options)
        )


@pytest.fixture
def terminal(wt):
    """Runs a command in a person's terminal, such as terminal("wt", "attach")."""
    with contextlib.ExitStack() as terminals:
        yield lambda *command, **size: terminals.enter_context(
            contextlib.closing(Terminal(command, env=wt.env, cwd=wt.cwd, **size))
        )


@pytest.fixture
def gate(tmp_path):
    gate = Gate(tmp_path)
    yield gate
    gate.open()  # nothing else ends a background job on the far side
