"""The keeper: a process that spawns and reaps terminal programs, and holds their PTYs open.

No byte flows through it. It is there so that programs outlive the daemon, and so it is small, uses only the
standard library, and is run as a script. It outlives upgrades too: its messages may grow but never change.

Each message is a line of JSON. The daemon asks, and the answer carries the PTY where there is one:

    {"do": "spawn", "id", "argv", "env", "cwd", "umask", "cols", "rows"}  ->  {"pid", "tty"} or {"error"}
    {"do": "take", "id"}                                                  ->  {"pid", "tty"} or {"error"}
    {"do": "release", "id"}                                               ->  no answer
    {"do": "release", "id": "", "all_but": [ID]}                          ->  no answer

Unasked, the keeper says {"exited": ID, "status": N}, N being negative for a signal.

It also has a stash: data, with a descriptor or without, that one daemon leaves in memory for the next.

    {"do": "release", "id": "", "stash": KEY, "data", "descriptor": BOOL}  ->  no answer
    {"do": "release", "id": "", "unstash": KEY}                            ->  no answer
    {"do": "list", "prefix"}  ->  {"stashed": KEY, "data", "descriptor": BOOL} for each, then {"done"}
    {"do": "clear"}           ->  {"done"}
    {"do": "release", "id": "", "launcher": {"argv", "env"}}               ->  no answer

If somebody connects to a stashed socket while there is no daemon, the keeper runs the launcher, which starts
one. It runs it once: each daemon names it anew once it serves, so one that cannot start is not retried.

Answers go by their order, and a keeper answers an order that it does not know with {"error"}. So a new order
that has no answer must be a "release" of nothing, which every keeper passes over in silence.
"""

import contextlib
import ctypes
import fcntl
import json
import os
import selectors
import signal
import socket
import subprocess
import sys
import termios
import time
from collections import deque
from dataclasses import dataclass
from typing import Any, NamedTuple

PR_SET_CHILD_SUBREAPER = 36
IUTF8 = 0x4000
FIRST_DAEMON_S = 30
NEXT_DAEMON_S = 600  # how long the stash alone is a reason to stay
LAUNCH_AFTER_S = 2  # a restart brings its own daemon, which may be of another version


@dataclass
class Program:
    process: subprocess.Popen[bytes]
    master: int
    tty: str


class Stashed(NamedTuple):
    key: str
    data: dict[str, Any]
    descriptor: int | None

    def close(self) -> None:
        if self.descriptor is not None:
            os.close(self.descriptor)


class Keeper:
    def __init__(self, listener: socket.socket) -> None:
        self.listener = listener
        self.daemon: socket.socket | None = None
        self.unread = b""
        self.descriptors: deque[int | None] = deque()  # of orders that are not yet read whole
        self.programs: dict[str, Program] = {}
        self.stash: dict[str, Stashed] = {}
        self.launcher: dict[str, Any] | None = None
        self.daemon_left = 0.0

    def serve(self) -> None:
        """Until there is neither a daemon nor anything to keep."""
        signals, wakeup = socket.socketpair()
        wakeup.setblocking(False)
        signal.set_wakeup_fd(wakeup.fileno(), warn_on_full_buffer=False)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        self.listener.settimeout(FIRST_DAEMON_S)
        self.daemon, _ = self.listener.accept()
        while self.daemon or self.programs or (self.stash and self.alone_for() < NEXT_DAEMON_S):
            ready = self.wait(signals.fileno())
            if signals.fileno() in ready:
                signals.recv(4096)
                self.reap()
            elif self.daemon:
                self.read(self.daemon)
            elif self.listener.fileno() in ready:
                self.daemon, _ = self.listener.accept()
            elif ready:
                self.launch_daemon()

    def alone_for(self) -> float:
        return time.monotonic() - self.daemon_left

    def wait(self, signals: int) -> list[int]:
        """The descriptors that can be read, or none if one of our times has run out."""
        watched, timeout = [signals, (self.daemon or self.listener).fileno()], None
        if not self.daemon:
            alone_for = self.alone_for()
            if self.launcher and alone_for >= LAUNCH_AFTER_S:
                watched += [each.descriptor for each in self.stash.values() if each.descriptor is not None]
            ahead = [limit - alone_for for limit in (LAUNCH_AFTER_S, NEXT_DAEMON_S) if limit > alone_for]
            timeout = min(ahead, default=None if self.programs else 0)
        with selectors.PollSelector() as selector:
            for descriptor in watched:
                selector.register(descriptor, selectors.EVENT_READ)
            return [key.fd for key, _ in selector.select(timeout)]

    def launch_daemon(self) -> None:
        launcher, self.launcher = self.launcher, None
        if launcher:
            with contextlib.suppress(OSError):  # uninstalled or moved: the next `wt` starts a daemon
                subprocess.Popen(launcher["argv"], env=launcher["env"], cwd="/")

    def read(self, daemon: socket.socket) -> None:
        data = receive(daemon, self.descriptors)
        *lines, self.unread = (self.unread + data).split(b"\n")
        for line in lines:
            try:
                self.obey(json.loads(line))
            except (OSError, ValueError, KeyError, subprocess.SubprocessError) as error:
                self.say({"error": str(error)})
        if not data:
            daemon.close()
            close_all(self.descriptors)
            self.daemon, self.unread, self.daemon_left = None, b"", time.monotonic()

    def obey(self, order: dict[str, Any]) -> None:
        match order:
            case {"stash": key, "data": data, "descriptor": has_descriptor}:
                descriptor = self.descriptors.popleft() if has_descriptor and self.descriptors else None
                if has_descriptor and descriptor is None:  # both or neither
                    self.unstash(key)
                else:  # a key keeps its place in the order
                    replaced, self.stash[key] = self.stash.get(key), Stashed(key, data, descriptor)
                    if replaced:
                        replaced.close()
            case {"launcher": launcher}:
                self.launcher = launcher
            case {"unstash": key}:
                self.unstash(key)
            case {"do": "list", "prefix": prefix}:
                for key, data, descriptor in self.stash.values():
                    if key.startswith(prefix):
                        item = {"stashed": key, "data": data, "descriptor": descriptor is not None}
                        self.say(item, descriptor)
                self.say({"done": True})
            case {"do": "clear"}:
                for key in list(self.stash):
                    self.unstash(key)
                self.say({"done": True})
            case _:
                self.obey_for_program(order)

    def unstash(self, key: str) -> None:
        if dropped := self.stash.pop(key, None):
            dropped.close()

    def obey_for_program(self, order: dict[str, Any]) -> None:
        key = order["id"]
        if order["do"] == "release":
            for each in self.programs.keys() - order["all_but"] if "all_but" in order else [key]:
                if released := self.programs.pop(each, None):
                    os.close(released.master)
            return
        if order["do"] == "spawn":
            self.programs[key] = spawn(order)
        program = self.programs[key]
        self.say({"pid": program.process.pid, "tty": program.tty}, program.master)
        self.report_exit(key)

    def reap(self) -> None:
        with contextlib.suppress(ChildProcessError):
            while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                for key, program in self.programs.items():
                    if program.process.pid == ended[0] and program.process.returncode is None:
                        program.process.returncode = os.waitstatus_to_exitcode(ended[1])
                        self.report_exit(key)

    def report_exit(self, key: str) -> None:
        if (status := self.programs[key].process.returncode) is not None:
            self.say({"exited": key, "status": status})

    def say(self, message: dict[str, Any], descriptor: int | None = None) -> None:
        if self.daemon:
            with contextlib.suppress(ConnectionError):
                send(self.daemon, message, descriptor)


def send(link: socket.socket, message: dict[str, Any], descriptor: int | None) -> None:
    """Sends one whole line, with the descriptor on its first byte."""
    line = json.dumps(message).encode() + b"\n"
    sent = 0 if descriptor is None else socket.send_fds(link, [line], [descriptor])
    if sent < len(line):
        link.sendall(line[sent:])


def receive(link: socket.socket, descriptors: deque[int | None]) -> bytes:
    """Reads what has come, and queues its descriptors. None stands for one that we had no room for."""
    try:
        data, received, flags, _ = socket.recv_fds(link, 65536, 16)
    except ConnectionError:
        return b""
    for descriptor in received:
        os.set_inheritable(descriptor, False)
    descriptors += received
    if flags & socket.MSG_CTRUNC:
        descriptors.append(None)
    return data


def close_all(descriptors: deque[int | None]) -> None:
    while descriptors:
        if (descriptor := descriptors.pop()) is not None:
            os.close(descriptor)


def spawn(order: dict[str, Any]) -> Program:
    master, slave = os.openpty()
    try:
        termios.tcsetwinsize(slave, (order["rows"], order["cols"]))
        modes = termios.tcgetattr(slave)
        modes[0] |= IUTF8
        termios.tcsetattr(slave, termios.TCSANOW, modes)
        process = subprocess.Popen(
            order["argv"],
            env=order["env"],
            cwd=order["cwd"],
            umask=order.get("umask", -1),
            stdin=slave,
            stdout=slave,
            stderr=slave,
            start_new_session=True,
            preexec_fn=take_terminal,
        )
        return Program(process, master, os.ttyname(slave))
    except BaseException:
        os.close(master)
        raise
    finally:
        os.close(slave)


def take_terminal() -> None:
    fcntl.ioctl(0, termios.TIOCSCTTY, 0)
    # A caller started with `&` or nohup passes on ignored signals, and Ctrl-C would do nothing.
    signal.pthread_sigmask(signal.SIG_SETMASK, [])
    for number in signal.valid_signals() - {signal.SIGKILL, signal.SIGSTOP}:
        signal.signal(number, signal.SIG_DFL)


if __name__ == "__main__":
    if os.fork():  # nobody has to wait for us
        os._exit(0)
    if sys.platform == "linux":  # orphans come to us, so none stays a zombie under an init that does not reap
        ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    Keeper(socket.socket(fileno=int(sys.argv[1]))).serve()
