"""Asks a local tmux server whether keys for one of its clients would go on to another host."""

import getopt
import os
import subprocess
import termios
from pathlib import Path
from typing import NamedTuple

import psutil

from ttyhelm.transports.foreground import members_of, program_name, takes_keys_away, with_launched
from ttyhelm.transports.system import system
from ttyhelm.transports.system.base import program_side

_OPTIONS = "2c:CDdf:lL:NqS:T:uUvV"
_CLIENT = "client #{client_pid} #{session_id} #{client_prefix}"
_IN_FRONT = "#{?window_active,#{?pane_synchronized,1,#{pane_active}},0}"
_PANE = "pane #{pane_pid} #{pane_tty} #{session_id} " + _IN_FRONT
_ANSWER_S = 0.5  # the daemon waits meanwhile


class Relay(NamedTuple):
    """ssh or the like, which would get the keys that are typed."""

    line_editing: bool


class Pane(NamedTuple):
    """A terminal of tmux's, and its first process."""

    pid: int
    tty: str


def relay_in_tmux(group: int, *, may_switch: bool) -> Relay | None:
    """The relay in a pane that a job's tmux client shows. Keys that `may_switch` could reach any pane.

    A server that does not answer may have one.
    """
    for client, member in with_launched(members_of(group)).items():
        if program_name(member.command) != "tmux":
            continue
        try:
            for pane in _panes(client, member.command, may_switch=may_switch):
                if takes_keys_away(members_of(pane.pid, os.getsid), pane.tty):
                    with program_side(pane.tty) as terminal:
                        return Relay(may_switch or not termios.tcgetattr(terminal)[3] & termios.ICANON)
        except psutil.NoSuchProcess:
            continue
        except (OSError, termios.error, psutil.Error, subprocess.SubprocessError, getopt.GetoptError):
            return Relay(line_editing=True)
    return None


def _panes(client: psutil.Process, command: list[str], *, may_switch: bool) -> list[Pane]:
    """Those that may get a client's keys."""
    answer = _ask(client, command, "list-clients", "-F", _CLIENT, ";", "list-panes", "-aF", _PANE)
    rows = [line.split(" ") for line in answer]
    ours = [row[2:] for row in rows if row[:2] == ["client", str(client.pid)]]
    return [
        Pane(int(pid), tty)
        for session, after_prefix in ours
        for _, pid, tty, in_session, in_front in (row for row in rows if row[0] == "pane")
        if may_switch or after_prefix == "1" or (in_session, in_front) == (session, "1")
    ]


def _ask(client: psutil.Process, command: list[str], *question: str) -> list[str]:
    """The lines of the answer from the server of a client that was started with `command`."""
    options = getopt.getopt(command[1:], _OPTIONS)[0]
    socket = [word for option in options if option[0] in ("-L", "-S") for word in option]
    directory = Path(client.cwd())  # the socket's path may be relative
    return subprocess.check_output(
        [command[0], *socket, *question],
        stdin=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        cwd=directory if directory.is_dir() else "/",
        env=system.environment(client),
        timeout=_ANSWER_S,
        encoding="utf-8",
        errors="replace",
    ).splitlines()
