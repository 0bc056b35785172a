"""Starts the daemon when none answers."""

import fcntl
import os
import select
import subprocess
import sys

from ttyhelm.api.errors import DaemonLost
from ttyhelm.client.link import Link, out_of_reach
from ttyhelm.paths import Home

_START_S = 60
_MAX_LOG_BYTES = 1024 * 1024


def start_daemon(home: Home) -> Link:
    home.create()
    try:
        with (home.state / "start.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)  # of many clients that start at once, one does the work
            if not (link := Link.connect(home.socket)):
                _spawn(home)
                link = Link.connect(home.socket)
    except OSError as error:
        raise out_of_reach(f"start the daemon in {home.state}", error) from None
    if not link:
        raise DaemonLost("the daemon did not start", f"{home.daemon_log} says why")
    return link


def _spawn(home: Home) -> None:
    # Started from inside a session, the daemon must not be taken for a part of it and stopped with it.
    env = {name: value for name, value in os.environ.items() if name != "TTYHELM_SESSION_ID"}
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
