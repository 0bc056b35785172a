"""Asks the kernel what holds a local terminal, and whether it waits for input."""

import os
import re
import select
import shlex
import sys
import termios
from contextlib import suppress
from pathlib import Path

import psutil

from ttyhelm.transports.base import Foreground
from ttyhelm.transports.ssh_leader import unwrap

SHELLS = {"ash", "bash", "dash", "fish", "ksh", "mksh", "sh", "zsh"}
REMOTE_RELAYS = {"docker", "kubectl", "mosh", "mosh-client", "oc", "podman", "ssh", "telnet", "tsh", "wsh"}
RELAYS = REMOTE_RELAYS | {"doas", "screen", "script", "su", "sudo", "tmux"}

_POLLING = re.compile("poll|select|^0?$")  # the kernel function that a thread sleeps in; 0 if it won't say
_SURELY_POLLING = re.compile("poll|select")  # 0 is also what a shell shows just as it waits for a child
_EPOLL = re.compile("ep_poll|epoll")
_SCRIPT_OPTION = re.compile(r"-[a-zA-Z]*c[a-zA-Z]*")


def inspect_foreground(master: int, tty: str) -> Foreground | None:
    try:
        group = os.tcgetpgrp(master)
        local_modes = termios.tcgetattr(master)[3]
    except (OSError, termios.error):
        return None
    members = _members(group)
    if not members:
        return None
    commands = list(members.values())
    is_relay = any(program_name(command) in RELAYS for command in commands)
    is_shell = is_interactive_shell(commands[-1])
    line_editing = not local_modes & termios.ICANON
    reading: bool | None = None
    if _has_blocked_reader(tty):
        reading = True
    elif not any(_may_be_polling(process, tty) for process in members):
        reading = False
    elif not is_relay and (
        line_editing or (is_shell and any(_may_be_polling(each, tty, _SURELY_POLLING) for each in members))
    ):
        reading = True
    return Foreground(
        command=shlex.join(commands[0]),
        is_shell=is_shell,
        is_relay=is_relay,
        is_remote=any(program_name(command) in REMOTE_RELAYS for command in commands),
        line_editing=line_editing,
        reading=reading,
    )


def awaits_input(master: int, foreground: Foreground | None) -> bool | None:
    # Asked last: the reader may be the shell, back after a run whose end we have yet to read.
    if _has_unread_output(master):
        return False
    if foreground:
        return foreground.reading
    return None if _is_hidden(master) else False


def program_name(command: list[str]) -> str:
    return Path(command[0]).name.lstrip("-")


def _members(group: int) -> dict[psutil.Process, list[str]]:
    """The processes of a job, oldest first, with their command lines."""
    members = {}
    for pid in psutil.pids():
        with suppress(OSError, psutil.Error):
            if os.getpgid(pid) == group and (command := (process := psutil.Process(pid)).cmdline()):
                members[process] = unwrap(command)
    return members


def is_interactive_shell(command: list[str]) -> bool:
    if program_name(command) == "busybox" and command[1:]:
        command = command[1:]
    runs_script = any(not first.startswith("-") for first in command[1:2])
    runs_string = any(map(_SCRIPT_OPTION.fullmatch, command[1:]))
    return program_name(command) in SHELLS and not runs_script and not runs_string


def _has_unread_output(master: int) -> bool:
    poller = select.poll()
    poller.register(master, select.POLLIN)
    return any(events & select.POLLIN for _, events in poller.poll(0))


def _is_hidden(master: int) -> bool:
    """A job that shows no process is another user's, or else has just died."""
    try:
        os.killpg(os.tcgetpgrp(master), 0)
    except OSError as error:
        return isinstance(error, PermissionError)
    return False


def _has_blocked_reader(tty: str) -> bool:
    """A process that is blocked reading a Linux terminal holds its read lock, whoever it runs as.

    An empty read takes no input, and fails only if that lock is held.
    """
    if sys.platform != "linux":
        return False
    try:
        terminal = os.open(tty, os.O_RDONLY | os.O_NONBLOCK | os.O_NOCTTY)
    except OSError:
        return False
    try:
        os.read(terminal, 0)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    finally:
        os.close(terminal)
    return False


def _may_be_polling(process: psutil.Process, tty: str, signs: re.Pattern[str] = _POLLING) -> bool:
    try:
        if process.status() != psutil.STATUS_SLEEPING:
            return False
        waits = [thread.read_text() for thread in Path(f"/proc/{process.pid}/task").glob("*/wchan")]
        if process.status() != psutil.STATUS_SLEEPING:  # it woke meanwhile, which also shows as 0
            return False
        polls = [wait for wait in waits if signs.search(wait)]
        if polls and all(map(_EPOLL.search, polls)):
            return _epoll_watches(process.pid, tty)
        return bool(polls) or not waits
    except (FileNotFoundError, ProcessLookupError, psutil.NoSuchProcess):
        return False  # it closes descriptors or ends threads, so it is at work
    except (OSError, psutil.Error):
        return True


def _epoll_watches(pid: int, tty: str) -> bool:
    """Unlike select and poll, epoll shows what it waits for."""
    descriptors = {each.name: str(each.readlink()) for each in Path(f"/proc/{pid}/fd").iterdir()}
    epolls = [number for number, file in descriptors.items() if file == "anon_inode:[eventpoll]"]
    listing = "".join(Path(f"/proc/{pid}/fdinfo/{number}").read_text() for number in epolls)
    return any(
        descriptors.get(number) in (tty, "/dev/tty") for number in re.findall(r"tfd:\s*(\d+)", listing)
    )
