"""What the real servers that tests start have in common."""

import contextlib
import socket
import subprocess
import threading

import psutil

from tests.support.waiting import WORK_S, wait_until


def free_port():
    """For a server that cannot choose one itself."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def wait_listening(process):
    """The port that the process chose."""

    def port():
        return next((c.laddr.port for c in process.net_connections() if c.status == psutil.CONN_LISTEN), None)

    return wait_until(port, f"{process} to listen", WORK_S)


@contextlib.contextmanager
def running(command, *, env, cwd=None):
    """A server's process, which is killed at the end with the shells that it still has."""
    quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    process = psutil.Popen(command, env=env, cwd=cwd, **quiet)
    try:
        yield process
    finally:
        end_server(process)


@contextlib.contextmanager
def serving(server):
    """Runs a `socketserver` in a thread."""
    server.daemon_threads = True
    with server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


def end_server(process):
    """Kills it, and the shells that it still has."""
    family = [process]
    with contextlib.suppress(psutil.NoSuchProcess):
        family += process.children(recursive=True)
    for member in family:
        with contextlib.suppress(psutil.NoSuchProcess):
            member.kill()
    process.wait()
