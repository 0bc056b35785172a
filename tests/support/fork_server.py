"""Runs `wt` commands without importing it anew for each, which is four fifths of a short one's work."""

import contextlib
import marshal
import os
import select
import signal
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.support.programs import SCRIPTS
from tests.support.waiting import WORK_S

LOCALE = {"LANG": "C.UTF-8"}
_READ_AT_START = ("LANG", "LC_", "LD_", "PYTHON", "TZ")  # by the loader, the C library or Python


class ForkServer:
    def __init__(self, orders):
        self._orders = orders
        self._free = threading.Lock()

    def run(self, command, *, env, cwd, stdin):
        """Like `subprocess.run`, with bytes or a descriptor as `stdin`.

        None where a fork would differ from a new process, or another thread's command still runs.
        """
        if (
            command[0] != SCRIPTS / "wt"
            or {name: env[name] for name in env if name.startswith(_READ_AT_START)} != LOCALE
            or (isinstance(stdin, bytes) and len(stdin) > select.PIPE_BUF)
            or not self._free.acquire(blocking=False)
        ):
            return None
        try:
            return self._fork(command, env, cwd, stdin)
        finally:
            self._free.release()

    def _fork(self, command, env, cwd, stdin):
        os.umask(umask := os.umask(0o022))
        variables = {os.fsencode(name): os.fsencode(value) for name, value in env.items()}
        order = list(map(os.fsencode, command)), variables, os.fsencode(cwd), umask, WORK_S
        (stdout, far_stdout), (stderr, far_stderr) = os.pipe(), os.pipe()
        reply, far_reply = socket.socketpair()
        far_ends = [_input_from(stdin), far_stdout, far_stderr, far_reply.detach()]
        socket.send_fds(self._orders, [b"!"], far_ends)
        for end in far_ends:
            os.close(end)
        with reply, ThreadPoolExecutor() as readers:
            reply.sendall(marshal.dumps(order))
            reply.shutdown(socket.SHUT_WR)
            printed = list(readers.map(_read_to_end, [stdout, stderr]))
            status = int(_read_to_end(reply.detach()))
        if status == -signal.SIGALRM:
            raise subprocess.TimeoutExpired(command, WORK_S, *printed)
        return subprocess.CompletedProcess(command, status, *printed)


@contextlib.contextmanager
def serve_forks():
    orders, far_orders = socket.socketpair()
    command = [sys.executable, "-P", Path(__file__).with_name("forked_wt.py"), str(far_orders.fileno())]
    # Python sets its streams up for the kind that it starts with, and a command gets pipes.
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with far_orders:
        server = subprocess.Popen(command, env=LOCALE, cwd="/", pass_fds=[far_orders.fileno()], **pipes)
    with server, orders:
        yield ForkServer(orders)


def _input_from(stdin):
    """A pipe is filled first, since `wt run` looks at once whether something is piped into it."""
    if not isinstance(stdin, bytes):
        return os.dup(stdin)
    read_end, write_end = os.pipe()
    os.write(write_end, stdin)
    os.close(write_end)
    return read_end


def _read_to_end(fd):
    with os.fdopen(fd, "rb") as stream:
        return stream.read()
