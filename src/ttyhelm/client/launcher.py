"""Starts the daemon when none answers."""

import fcntl
import os
import select
import subprocess
import sys
from collections.abc import Callable

from ttyhelm.paths import Home, outside_sessions

_START_S = 60
_MAX_LOG_BYTES = 1024 * 1024


def start_daemon(home: Home, answers: Callable[[], object], *, wait: bool = True) -> None:
    """Starts the daemon.

    Returns once it has started or failed to. Of many clients that come at once, one does the work.

    Without `wait`, the others raise BlockingIOError.
    """
    with (home.state / "start.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
        if not answers():
            _spawn(home)


def _spawn(home: Home) -> None:
    env = outside_sessions(os.environ)
    command = [sys.executable, "-P", "-m", "ttyhelm.daemon", str(home.config), str(home.state)]
    with open(home.daemon_log, "ab", opener=lambda name, flags: os.open(name, flags, 0o600)) as log:
        if log.tell() > _MAX_LOG_BYTES:
            log.truncate(0)
        with subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=log,
            cwd="/",
            env=env,
            start_new_session=True,
        ) as starter:
            assert starter.stdout
            select.select([starter.stdout], [], [], _START_S)
