"""Ends the shells that were started unasked, once nobody needs them: a job's, and a model's own."""

import asyncio

import psutil

from ttyhelm.live.session import Session
from ttyhelm.service.registry import Registry
from ttyhelm.transports.process_tree import has_others


async def sweep(registry: Registry, idle_s: float) -> None:
    for session in list(registry.live.values()):
        if _is_unneeded(registry, session, idle_s):
            header, leader = session.header, session.console.transport.pid
            is_used = leader and not header.remote and await asyncio.to_thread(has_others, leader, header.id)
            if not is_used and _is_unneeded(registry, session, idle_s):
                registry.stop_soon(session, "it was no longer used")


def _is_unneeded(registry: Registry, session: Session, idle_s: float) -> bool:
    header = session.header
    if header.job_of:  # on another host, we cannot see what a job has left running
        is_left = not header.remote or registry.is_orphan(session)
    else:
        is_left = bool(header.owner_pid and not psutil.pid_exists(header.owner_pid) and not session.is_remote)
    is_idle = session.console.quiet_for > idle_s and not (session.runs.current or session.keyboard.hold)
    return is_left and is_idle and not registry.job_terminals(session) and session.is_at_prompt()
