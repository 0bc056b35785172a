"""Ends everything that a session started, except an ssh connection or a tmux that others may share."""

import asyncio
import os
import signal
import time
from collections.abc import Iterable, Set
from contextlib import suppress
from typing import NamedTuple

import psutil

from ttyhelm.paths import SESSION_VARIABLE
from ttyhelm.transports.shared_ssh import carriers
from ttyhelm.transports.system import system

_POLL_S = 0.02
_KILL_WAIT_S = 5
_JOB_GRACE_S = 0.3

_hung_up: dict[str, tuple[int, float]] = {}  # the leader of each session that ended by itself, and when


class _Tree(NamedTuple):
    own: set[psutil.Process]
    shared: set[psutil.Process]  # what carries a shared connection or is in tmux, and is left alone


async def end_tree(leader: int | None, session_id: str, grace: float, others: Set[int] = frozenset()) -> None:
    """With no leader, ends what an ended session left behind. `others` lead sessions that need no look."""
    deadline = time.monotonic() + grace
    warned: set[psutil.Process] = set()
    left = await asyncio.to_thread(_left_by, *_hung_up.pop(session_id)) if session_id in _hung_up else set()
    while (tree := await asyncio.to_thread(_tree, leader, session_id, warned | left, others)).own:
        if time.monotonic() > deadline + _KILL_WAIT_S:
            return  # stuck in the kernel, or another user's
        if not warned:
            warned = await _end_shared_jobs(tree, leader, deadline)
        await _end(tree.own, deadline, warned)
        warned |= tree.own


async def hang_up(leader: int, session_id: str) -> None:
    """What closing a terminal window does: jobs end, unless they were started with nohup or setsid."""
    _hung_up[session_id] = leader, time.time()
    tree = await asyncio.to_thread(lambda: _divide(_in_session(leader)))
    _signal(tree.own, signal.SIGHUP, signal.SIGCONT)


def has_others(leader: int, session_id: str) -> bool:
    """Whether ending a session would end anything but its own program."""
    return any(each.pid != leader for each in _tree(leader, session_id, set(), frozenset()).own)


def processes_of_job(group: int) -> set[psutil.Process]:
    """The members of a process group, and all that descend from them."""
    everyone = psutil.pids()
    members = _processes(pid for pid in everyone if _group(pid) == group)
    return _divide(_with_descendants(members, everyone)).own


async def end_processes(processes: set[psutil.Process]) -> None:
    await _end({each for each in processes if each.is_running()}, time.monotonic() + _JOB_GRACE_S)


async def _end(
    processes: set[psutil.Process], deadline: float, warned: Set[psutil.Process] = frozenset()
) -> None:
    _signal(processes - warned, signal.SIGHUP, signal.SIGTERM, signal.SIGCONT)
    while time.monotonic() < deadline and any(process.is_running() for process in processes):
        await asyncio.sleep(_POLL_S)
    if _signal(processes, signal.SIGKILL):
        await asyncio.sleep(_POLL_S)


async def _end_shared_jobs(tree: _Tree, leader: int | None, deadline: float) -> set[psutil.Process]:
    """Ends our part of each job that holds a shared process, and returns it.

    It goes first, as a shell that is hung up on passes that to the whole of each job that it still has.
    """
    groups = {_group(each.pid) for each in tree.shared} - {None}
    members = {each for each in tree.own if each.pid != leader and _group(each.pid) in groups}
    parents = set()
    for member in members:
        with suppress(psutil.Error):
            parents.add(member.parent())
    _signal((tree.own - members) & parents, signal.SIGINT)  # or a shell would go on to its next command
    await _end(members, deadline)
    return members


def _group(pid: int) -> int | None:
    with suppress(OSError):
        return os.getpgid(pid)
    return None


def _session(pid: int) -> int | None:
    with suppress(OSError):
        return os.getsid(pid)
    return None


def _divide(processes: set[psutil.Process]) -> _Tree:
    found = carriers(processes) | set(filter(_is_tmux_server, processes))
    shared = _with_descendants(found, [each.pid for each in processes]) if found else found
    return _Tree(processes - shared, shared)


def _is_tmux_server(process: psutil.Process) -> bool:
    """Whichever terminal happened to start it, it holds all of the user's tmux sessions."""
    name = system.name(process)
    if name == "tmux":  # off Linux it keeps that name, and so do its clients
        with suppress(psutil.Error):
            return _session(process.pid) == process.pid and not process.terminal()
    return name == "tmux: server"


def _in_session(leader: int | None) -> set[psutil.Process]:
    return _processes(pid for pid in psutil.pids() if _session(pid) == leader) if leader else set()


def _left_by(leader: int, ended: float) -> set[psutil.Process]:
    """What is still in a dead leader's session, and older than its end: since then its id may be reused."""
    left = set()
    for process in _in_session(leader):
        with suppress(psutil.Error):
            if process.create_time() <= ended:
                left.add(process)
    return left


def _tree(leader: int | None, session_id: str, known: set[psutil.Process], others: Set[int]) -> _Tree:
    tree = _in_session(leader) | {process for process in known if process.is_running()}
    everyone = [pid for pid in psutil.pids() if not others or _session(pid) not in others]
    marks = {pid: system.variable_of(pid, SESSION_VARIABLE) for pid in everyone}
    tree |= _processes(pid for pid in everyone if marks[pid] == session_id)
    hidden = [pid for pid in everyone if marks[pid] is None]
    if tree and hidden:  # a process session is joined only by birth, so one member speaks for the rest
        sessions = {_session(each.pid) for each in _with_descendants(tree, everyone)} - {None, os.getsid(0)}
        tree |= _processes(pid for pid in hidden if _session(pid) in sessions)
    return _divide(_with_descendants(tree, everyone) if tree else tree)


def _with_descendants(roots: set[psutil.Process], among: Iterable[int]) -> set[psutil.Process]:
    children: dict[int | None, list[int]] = {}
    for pid in among:
        children.setdefault(system.parent_of(pid), []).append(pid)
    tree, parents = set(roots), [each.pid for each in roots]
    while parents:
        offspring = children.pop(parents.pop(), [])
        tree |= _processes(offspring)
        parents += offspring
    return tree


def _processes(pids: Iterable[int]) -> set[psutil.Process]:
    """Those that are still there. Unlike a pid, each is never taken for a later process."""
    found = set()
    for pid in pids:
        with suppress(OSError, psutil.Error):
            found.add(psutil.Process(pid))
    return found


def _signal(processes: set[psutil.Process], *numbers: signal.Signals) -> bool:
    """Whether any process was there to take a signal."""
    reached = False
    for process in processes:
        with suppress(psutil.Error):
            for number in numbers:
                process.send_signal(number)
                reached = True
    return reached
