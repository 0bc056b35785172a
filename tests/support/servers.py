"""What the real servers that tests start have in common."""

import contextlib
import socket

import psutil

from tests.support.waiting import wait_until


def free_port():
    """For a server that cannot choose one itself."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def wait_listening(process):
    """The port that the process chose."""

    def port():
        return next((c.laddr.port for c in process.net_connections() if c.status == psutil.CONN_LISTEN), None)

    return wait_until(port, f"{process} to listen")


def end_server(process):
    """Kills it, and the shells that it still has."""
    family = [process]
    with contextlib.suppress(psutil.NoSuchProcess):
        family += process.children(recursive=True)
    for member in family:
        with contextlib.suppress(psutil.NoSuchProcess):
            member.kill()
    process.wait()
