"""A program on this machine, on a PTY that the keeper holds."""

import asyncio
import os
import shutil
import signal
import termios
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import ClassVar

from ttyhelm.paths import SESSION_VARIABLE
from ttyhelm.transports import ssh_leader
from ttyhelm.transports.base import Foreground, Launch, Receiver, Traits, Transport
from ttyhelm.transports.foreground import awaits_input, inspect_foreground
from ttyhelm.transports.job_control import children_of, end_job, find_shell, set_line_mode, take_terminal
from ttyhelm.transports.keeper_link import KeeperLink, Kept
from ttyhelm.transports.process_tree import (
    end_tree,
    hang_up,
    processes_of_job,
)
from ttyhelm.transports.system.base import has_unread_input, program_side

_READ_BYTES = 64 * 1024
_GATHER_BYTES = 11 * 1024  # three reads: the program would fill the PTY and stall while we digested more
_BURST_BYTES = 2048  # a read this large means that more is on its way
_SAMPLE_BYTES, _SHORT_LINE_BYTES = 128, 20
_NEIGHBOUR_S = 0.2  # for this long after input to another session, a flood takes one read at a time
_PACE_S, _SLOWEST_PACE_S = 0.001, 0.05
_FINAL_READS = 16  # a job that outlives the shell may write for ever

# They describe the caller's terminal, not this one.
_STALE_VARIABLES = {"COLUMNS", "LINES", "STY", "TERM_PROGRAM", "TERM_PROGRAM_VERSION", "TMUX", "TMUX_PANE"}

_leaders: set[int] = set()  # of the terminals that are open


class PtyTransport(Transport):
    name = "pty"
    traits = Traits(reattachable=True)

    _last_written: ClassVar[tuple[int, float]] = (0, 0.0)  # which program, and when

    def __init__(self, keeper: KeeperLink, kept: Kept) -> None:
        self.pid = kept.pid
        self._keeper = keeper
        self._kept = kept
        self._loop = asyncio.get_running_loop()
        self._open = True
        self._watcher: asyncio.Task[None] | None = None
        self._unsent = bytearray()
        self._sent = asyncio.Event()
        self._sent.set()
        self._piece_head = b""
        self._next_piece: asyncio.TimerHandle | None = None
        _leaders.add(kept.pid)
        os.set_blocking(kept.master, False)
        os.set_inheritable(kept.master, False)

    @classmethod
    async def spawn(cls, keeper: KeeperLink, argv: list[str], launch: Launch) -> "PtyTransport":
        env = {name: value for name, value in launch.env.items() if name not in _STALE_VARIABLES}
        env |= {"TERM": "xterm-256color", "COLORTERM": "truecolor", "PWD": launch.cwd}
        env[SESSION_VARIABLE] = launch.id
        if _runs_ssh(argv, env, launch.cwd):
            argv = ssh_leader.wrap(argv, env)
        umask = -1 if launch.umask is None else launch.umask
        kept = await keeper.spawn(
            launch.id, argv=argv, env=env, cwd=launch.cwd, umask=umask, cols=launch.cols, rows=launch.rows
        )
        return cls(keeper, kept)

    def start(self, receiver: Receiver) -> None:
        self._receiver = receiver
        self._loop.add_reader(self._kept.master, self._read)
        self._watcher = asyncio.create_task(self._watch_exit())

    def write(self, data: bytes) -> None:
        if self._open:
            PtyTransport._last_written = (self._kept.pid, self._loop.time())
            self._unsent += data
            if self._sent.is_set():
                self._write_unsent()

    @property
    def backlog(self) -> int:
        return len(self._unsent)

    def pace(self, head: bytes) -> None:
        self._piece_head = head if self._sent.is_set() else b""

    def discard_backlog(self) -> None:
        self._unsent.clear()
        self._piece_head = b""
        if not self._sent.is_set():
            if self._next_piece:
                self._next_piece.cancel()
            self._loop.remove_writer(self._kept.master)
            self._sent.set()

    async def drain(self) -> None:
        await self._sent.wait()

    def resize(self, cols: int, rows: int) -> None:
        termios.tcsetwinsize(self._kept.master, (rows, cols))

    async def stop(self, grace: float) -> None:
        self._stop_watching()
        # Reading goes on meanwhile, or a program that prints as it ends would block.
        await end_tree(self._kept.pid, self._kept.id, grace, others=_leaders - {self._kept.pid})
        self._release()

    def suspend(self) -> None:
        self._stop_watching()
        self._close()

    def foreground(self) -> Foreground | None:
        return inspect_foreground(self._kept.master, self._kept.tty) if self._open else None

    def awaits_input(self, foreground: Foreground | None) -> bool | None:
        return awaits_input(self._kept.master, foreground) if self._open else None

    def local_shell(self, group: int | None) -> int | None:
        if group is None and (job := self.foreground()) and job.is_remote:
            return None
        return find_shell(group, self.foreground_group())

    def stop_foreground(self, shell: int) -> Callable[[], Awaitable[None]] | None:
        if not (group := self.foreground_group()):
            return None
        earlier = children_of(shell)
        take_terminal(self._kept.master, shell, group)
        return partial(end_job, processes_of_job(group), shell, earlier) if group != shell else None

    def set_line_mode(self) -> None:
        with suppress(OSError, termios.error):
            set_line_mode(self._kept.master)

    def hides_input(self) -> bool:
        local_modes: int = termios.tcgetattr(self._kept.master)[3] if self._open else 0
        return local_modes & (termios.ICANON | termios.ECHO) == termios.ICANON

    def has_unread_input(self) -> bool:
        return self._open and has_unread_input(self._kept.tty)

    def discard_unread_input(self) -> None:
        if self._open:  # its name may be another terminal's by now
            with suppress(OSError, termios.error), program_side(self._kept.tty) as terminal:
                termios.tcflush(terminal, termios.TCIFLUSH)

    def foreground_group(self) -> int | None:
        with suppress(OSError):
            return os.tcgetpgrp(self._kept.master) if self._open else None
        return None

    def _read(self, *, to_the_end: bool = False) -> None:
        """A PTY hands over 4 KB at a time; passing on more at once is what makes a flood cheap."""
        data = bytearray()
        try:
            while len(data) < _GATHER_BYTES and (more := os.read(self._kept.master, _READ_BYTES)):
                data += more
                if not to_the_end and (len(more) < _BURST_BYTES or not self._is_worth_gathering(more)):
                    break
            if not data:
                self._hung_up()
        except BlockingIOError:
            pass
        except OSError:
            self._hung_up()
        if data:
            self._receiver.received(bytes(data))

    def _is_worth_gathering(self, burst: bytes) -> bool:
        """Short lines are not: the program would stall while the screen scrolls through a heap of them."""
        written_to, when = self._last_written
        if written_to != self.pid and self._loop.time() - when < _NEIGHBOUR_S:
            return False
        return burst.count(b"\n", 0, _SAMPLE_BYTES) * _SHORT_LINE_BYTES < _SAMPLE_BYTES

    def _hung_up(self) -> None:
        """Nothing has the terminal open now. Whether the program has ended is for the keeper to say."""
        self._loop.remove_reader(self._kept.master)
        self.discard_backlog()

    def _write_unsent(self) -> None:
        cut = self._unsent.find(self._piece_head, 1) if self._piece_head else -1
        try:
            del self._unsent[: os.write(self._kept.master, self._unsent[: cut if cut > 0 else _READ_BYTES])]
        except BlockingIOError:
            pass
        except OSError:
            self._unsent.clear()
        if not self._unsent:
            self.discard_backlog()
        elif self._piece_head:
            self._sent.clear()
            self._next_piece = self._loop.call_later(_PACE_S, self._write_once_read, _PACE_S)
        elif self._sent.is_set():
            self._sent.clear()
            self._loop.add_writer(self._kept.master, self._write_unsent)

    def _write_once_read(self, waited: float) -> None:
        """No event tells that a terminal's input has been read."""
        if self.has_unread_input():
            pause = min(2 * waited, _SLOWEST_PACE_S)
            self._next_piece = self._loop.call_later(pause, self._write_once_read, pause)
        else:
            self._write_unsent()

    async def _watch_exit(self) -> None:
        status = await asyncio.shield(self._kept.exited)
        if status is None:
            await self._outlast_keeper()
        for _ in range(_FINAL_READS):
            self._read(to_the_end=True)
        self._release()
        if status is None:
            self._receiver.closed("the program ended, and its status is unknown as the keeper had died")
        elif status < 0:
            self._receiver.closed(f"the program was killed by signal {-status} ({signal.strsignal(-status)})")
        else:
            self._receiver.closed(f"the program exited with status {status}", status, orderly=True)
        await hang_up(self._kept.pid, self._kept.id)

    async def _outlast_keeper(self) -> None:
        """Our copy of the PTY still works, but nobody is left to tell us when the program ends."""
        while PtyTransport.foreground_group(self):  # a subclass may keep it to itself
            await asyncio.sleep(0.25)

    def _stop_watching(self) -> None:
        if self._watcher:  # a session whose journal could not be made is stopped before it starts
            self._watcher.cancel()

    def _release(self) -> None:
        self._close()
        self._keeper.release(self._kept.id)

    def _close(self) -> None:
        if self._open:
            self._hung_up()
            os.close(self._kept.master)
            _leaders.discard(self._kept.pid)
            self._open = False


def _runs_ssh(argv: list[str], env: dict[str, str], cwd: str) -> bool:
    """Itself, or behind the likes of `env` and `sh -c`. A missing program is for the keeper to report."""
    if not any(word.rpartition("/")[2] == "ssh" for word in " ".join(argv).split()):
        return False
    program = Path(cwd, argv[0]) if "/" in argv[0] else argv[0]
    return shutil.which(program, path=env.get("PATH", os.defpath)) is not None
