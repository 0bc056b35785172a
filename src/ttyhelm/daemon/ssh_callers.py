"""The programs that run `wsh` or `wt-ssh` in place of ssh.

They give it streams of their own making. git and rsync give pipes, so a person would pass for an agent, and
Ansible a terminal, so an agent would pass for a person. What counts is how they themselves were started.
"""

import re
from contextlib import suppress
from posixpath import basename

import psutil

from ttyhelm.transports.system import system

_CALLS_SSH = re.compile(r"rsync|scp|sftp|git(-[\w-]+)?|ansible(-\w+)?")
_PASSES_ON = re.compile(r"(ba|da|a|k|z)?sh|sshpass|timeout")


def outermost_caller(pid: int) -> psutil.Process | None:
    """The first such program in the unbroken line of them, and of shells, that led to this process."""
    found = None
    with suppress(psutil.Error):
        process = psutil.Process(pid)
        while (parent := process.ppid()) > 1:
            if _CALLS_SSH.fullmatch(name := _program(process := psutil.Process(parent))):
                found = process
            elif not _PASSES_ON.fullmatch(name):
                break
    return found


def is_ansible(process: psutil.Process) -> bool:
    return _program(process).startswith("ansible")


def _program(process: psutil.Process) -> str:
    """A process's name, or that of the script or module that it runs if it is Python."""
    if not (name := system.name(process)).lower().startswith("python"):
        return name
    words = (system.command_line(process) or [])[1:]
    return next((basename(word) for word in words if not word.startswith("-")), name)
