"""Asks the kernel what holds a local terminal, and whether it waits for input."""

import os
import re
import select
import shlex
import termios
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

from ttyhelm.policy.commands import SHELLS, Command
from ttyhelm.policy.wrappers import all_commands
from ttyhelm.transports.base import Foreground
from ttyhelm.transports.relays import REMOTE_RELAYS
from ttyhelm.transports.ssh_leader import unwrap
from ttyhelm.transports.system import system
from ttyhelm.transports.system.base import Job, JobKind

_LAUNCHERS = {"doas", "script", "su", "sudo"}  # they pass keys on to what they start, outside their own job
RELAYS = REMOTE_RELAYS | _LAUNCHERS | {"screen", "tmux"}

_FISH_HELPER = "/create_manpage_completions.py"  # it keeps the terminal as its stdin, and never reads it
_TUNNEL_SIGNS = {"ssh": re.compile(r"-[46CfnqTv]*N\S*"), "kubectl": re.compile("port-forward")}
_SCRIPT_OPTION = re.compile(r"-[a-zA-Z]*c[a-zA-Z]*")


class Member(NamedTuple):
    """A process of the job that holds the terminal."""

    pid: int
    parent: int
    command: list[str]
    is_hidden: bool  # only its name is known


def inspect_foreground(master: int, tty: str, relay: int | None = None) -> Foreground | None:
    """`relay` leads a job that is known to reach another host, whatever its programs are called."""
    try:
        group = os.tcgetpgrp(master)
        local_modes = termios.tcgetattr(master)[3]
    except (OSError, termios.error):
        return None
    members = members_of(group)
    return foreground_of(
        list(members.values()),
        not local_modes & termios.ICANON,
        lambda pid: system.can_read(pid, tty),
        lambda kind: system.is_reading(Job(tty, list(members), kind)),
        is_known_relay=group == relay,
        takes_keys_away=takes_keys_away(members, tty),
    )


def foreground_of(
    members: list[Member],
    line_editing: bool,
    can_read: Callable[[int], bool | None],
    is_reading: Callable[[JobKind], bool | None],
    *,
    is_known_relay: bool = False,
    takes_keys_away: bool = False,
) -> Foreground | None:
    """What a job is, on this machine or another. Its members come oldest first."""
    if not members:
        return None
    names = {program_name(each.command) for each in members}
    is_shell = _is_held_by_shell(members, can_read)
    is_remote = bool(names & REMOTE_RELAYS) or (is_known_relay and not is_shell)
    is_relay = is_remote or bool(names & RELAYS) or any(each.is_hidden for each in members)
    reading = is_reading(JobKind(is_shell, is_relay, line_editing))
    if reading and is_remote and line_editing:  # a client may read all the time, whatever runs beyond it
        reading = None
    return Foreground(
        command=shlex.join(members[0].command),
        is_shell=is_shell,
        is_relay=is_relay,
        is_remote=is_remote,
        line_editing=line_editing,
        reading=reading,
        takes_keys_away=takes_keys_away,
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


def members_of(group: int, group_of: Callable[[int], int] = os.getpgid) -> dict[psutil.Process, Member]:
    """The processes of a job, or with `os.getsid` of a terminal, oldest first."""
    processes = []
    for pid in psutil.pids():
        with suppress(OSError, psutil.Error):
            if group_of(pid) == group:
                processes.append(psutil.Process(pid))
    return _describe(processes)


def _describe(processes: list[psutil.Process]) -> dict[psutil.Process, Member]:
    """Those that have not ended, oldest first."""
    members = []
    for process in processes:
        with suppress(OSError, psutil.Error):
            if (command := system.command_line(process)) != []:
                shown = unwrap(command) if command else [system.name(process)]
                member = Member(process.pid, process.ppid(), shown, not command)
                members.append((process.create_time(), process, member))
    return {process: member for _, process, member in sorted(members, key=lambda each: each[0])}


def with_launched(job: dict[psutil.Process, Member]) -> dict[psutil.Process, Member]:
    """A job's members, and what sudo or the like among them has started on another terminal."""
    family = dict(job)
    for process, member in job.items():
        if program_name(member.command) in _LAUNCHERS:
            with suppress(psutil.Error):
                family |= _describe(process.children(recursive=True))
    return family


def takes_keys_away(job: dict[psutil.Process, Member], tty: str) -> bool:
    """Whether ssh or the like reads the terminal, and not a pipe from git or a coding CLI.

    Where the system does not tell, one does that was started by a shell's prompt, or by sudo or the like.
    """
    family = with_launched(job)
    commands = {member.pid: member.command for member in family.values()}

    def reads_keys(process: psutil.Process, member: Member) -> bool:
        if stdin := system.stdin_of(member.pid):
            return stdin in (tty, "/dev/tty") or (process not in job and stdin.startswith("/dev/pts/"))
        parent = commands.get(member.parent)
        return not parent or program_name(parent) in _LAUNCHERS or is_interactive_shell(parent)

    return any(
        reads_keys(process, member)
        for process, member in family.items()
        if program_name(member.command) in REMOTE_RELAYS and not _is_tunnel(member.command)
    )


def _is_tunnel(command: list[str]) -> bool:
    """Whether it only forwards ports, and so leaves the keys to the program that started it."""
    sign = _TUNNEL_SIGNS.get(program_name(command))
    if not (sign and any(map(sign.fullmatch, command))):
        return False
    return len(list(all_commands(Command.of(command)))) == 1  # else the sign may be a remote command's


def _is_held_by_shell(members: list[Member], can_read: Callable[[int], bool | None]) -> bool:
    """Whether the job has an interactive shell, with no program under it that may be using the terminal.

    What a shell starts without job control shares its group: a question in its start-up file, but also a
    helper in the background, such as the one that makes fish's completions.
    """
    shell = next((each for each in reversed(members) if is_interactive_shell(each.command)), None)
    if not shell:
        return False
    family = {shell.pid}
    for each in members:
        if each.parent in family and not any(word.endswith(_FISH_HELPER) for word in each.command):
            if can_read(each.pid) is not False:
                return False
            family.add(each.pid)
    return True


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
