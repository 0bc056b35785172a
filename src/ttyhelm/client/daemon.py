"""Looking at the daemon, stopping it and restarting it."""

import fcntl
import time
from contextlib import suppress

from ttyhelm.api.errors import BadConfig, DaemonLost
from ttyhelm.api.requests import GetDaemon, StopDaemon
from ttyhelm.api.results import DaemonInfo
from ttyhelm.client.link import Client, Link
from ttyhelm.config import SettingsFile
from ttyhelm.paths import Home

_PATIENCE_S = 25.0


def daemon_status(client: Client) -> DaemonInfo | None:
    if not Link.connect(client.home.socket):
        return None
    request = GetDaemon()
    try:
        with client.exchange(request) as exchange:
            return request.parse_result(exchange.finish(time.monotonic() + _PATIENCE_S))
    except TimeoutError:
        raise _stuck(client.home, f"answered in {_PATIENCE_S:g} s") from None


def stop_daemon(client: Client, *, keep_sessions: bool = False) -> DaemonInfo | None:
    """Stops the daemon.

    Returns once it is gone. If only the keeper is left, a daemon is started to stop the sessions.
    """
    home = client.home
    if not (Link.connect(home.socket) or Link.connect(home.keeper_socket)):
        return None
    request, patience = StopDaemon(keep_sessions=keep_sessions), _PATIENCE_S + _grace(home)
    try:
        with client.exchange(request) as exchange:
            deadline = time.monotonic() + patience
            stopped = request.parse_result(exchange.finish(deadline))
            _wait_gone(home, exchange.link, deadline)
    except TimeoutError:
        raise _stuck(home, f"stopped in {patience:g} s, though it may yet") from None
    return stopped


def restart_daemon(client: Client) -> DaemonInfo:
    stop_daemon(client, keep_sessions=True)
    return client.call(GetDaemon())


def _wait_gone(home: Home, link: Link, deadline: float) -> None:
    """Waits for the daemon to exit.

    Goes by the daemon's socket and lock. In another PID namespace its pid is some other process's.
    """
    with suppress(DaemonLost):
        while True:
            link.receive(deadline)
    # It has stopped listening, so whatever answers now is the next daemon, with the lock as its own.
    while _is_locked(home) and not Link.connect(home.socket):
        if time.monotonic() > deadline:
            raise TimeoutError
        time.sleep(0.01)


def _is_locked(home: Home) -> bool:
    try:
        with home.daemon_lock.open() as lock:
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False


def _grace(home: Home) -> float:
    settings = SettingsFile(home.config_file)
    with suppress(BadConfig):  # a broken config must not keep the daemon alive
        settings.current()
    return settings.last_good.grace


def _stuck(home: Home, what: str) -> DaemonLost:
    hint = f"see {home.daemon_log}; if it is stuck, kill the process that has {home.daemon_lock} open"
    return DaemonLost(f"the daemon has not {what}", hint)
