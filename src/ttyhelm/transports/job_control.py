"""Gives a local terminal back to its shell, with signals."""

import asyncio
import os
import signal
import termios
from contextlib import suppress

import psutil

from ttyhelm.shell.line_mode import in_line_mode
from ttyhelm.transports.foreground import is_interactive_shell
from ttyhelm.transports.process_tree import end_processes
from ttyhelm.transports.system import system


def find_shell(group: int | None, foreground: int | None) -> int | None:
    """The leader of `group` if it is a shell of ours. With no group, the foreground job's nearest shell."""
    with suppress(OSError, psutil.Error):
        candidates = [psutil.Process(group)] if group else _lineage(foreground) if foreground else []
        for process in candidates:
            if (command := system.command_line(process)) and is_interactive_shell(command):
                os.kill(process.pid, 0)
                return process.pid
    return None


def take_terminal(master: int, shell: int, group: int) -> None:
    """A shell that gets SIGINT itself abandons its line, whatever then becomes of the job in `group`."""
    with suppress(OSError, psutil.Error, termios.error):  # it has ended, or is beyond our reach under sudo
        if group == shell:  # a builtin, or $(...), which is no job
            os.killpg(shell, signal.SIGINT)
            return
        os.kill(shell, signal.SIGINT)
        set_line_mode(master)  # a program gets no chance to do so before SIGSTOP
        lineage = _lineage(group)
        job = next((each for each in lineage if each.ppid() == shell), None)
        if job and os.getpgid(job.pid) != group:
            _kill_nested_shell(job)
        else:
            os.killpg(group, signal.SIGSTOP)


def children_of(shell: int) -> set[psutil.Process]:
    with suppress(psutil.Error):
        return set(psutil.Process(shell).children())
    return set()


async def end_job(job: set[psutil.Process], shell: int, earlier: set[psutil.Process]) -> None:
    """Ends a stopped job, and first the child that zsh has forked since to go on with its line."""
    for child in await asyncio.to_thread(children_of, shell) - earlier:
        with suppress(psutil.Error):
            if child.status() == psutil.STATUS_STOPPED and child.name() == psutil.Process(shell).name():
                child.kill()
                job.add(child)
    await end_processes(job)


def _lineage(group: int) -> list[psutil.Process]:
    """A member of the group, and its ancestors in the same terminal. The leader may have ended."""
    for pid in [group, *psutil.pids()]:
        with suppress(OSError, psutil.Error):
            if os.getpgid(pid) == group:
                member, session = psutil.Process(pid), os.getsid(pid)
                return [member, *(each for each in member.parents() if os.getsid(each.pid) == session)]
    return []


def _kill_nested_shell(job: psutil.Process) -> None:
    """Outright, and parents first: given any time, it would go on with its own line."""
    for process in [job, *job.children(recursive=True)]:
        with suppress(psutil.Error):
            process.kill()


def set_line_mode(master: int) -> None:
    found = termios.tcgetattr(master)
    if (modes := in_line_mode(found)) != found:
        termios.tcsetattr(master, termios.TCSANOW, modes)
