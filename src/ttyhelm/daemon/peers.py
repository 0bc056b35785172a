"""Who is at the other end of the socket."""

import os
import socket
import struct
import sys
from contextlib import suppress
from typing import Any

import psutil

from ttyhelm.api.requests import Claim
from ttyhelm.daemon.ssh_callers import is_ansible, outermost_caller
from ttyhelm.journal.events import storable
from ttyhelm.live.session import Session
from ttyhelm.paths import SESSION_VARIABLE
from ttyhelm.policy.caller import Caller
from ttyhelm.service.dispatcher import parse
from ttyhelm.service.registry import Registry
from ttyhelm.transports.system import system

_SOL_LOCAL, _LOCAL_PEERPID = 0, 2  # macOS


class Peer:
    """One connection's process. It makes the same claim in request after request."""

    def __init__(self, connection: socket.socket) -> None:
        self._pid = _pid_of(connection)
        self._inside: Session | None = None
        self._last: tuple[Any, Caller] | None = None

    def caller(self, claim: Any, registry: Registry) -> Caller:
        """Who is asking, from the client's claim and where its process runs.

        What runs inside a session that an agent drives is that agent's doing, terminal or no terminal.
        """
        if not self._last:
            self._inside = _session_around(self._pid, registry)
        host = self._inside if self._inside and self._inside.agent_driven else None
        if not self._last or host or claim != self._last[0]:
            self._last = claim, _identify(self._checked(parse(claim, Claim)), host)
        return self._last[1]

    def _checked(self, claim: Claim) -> Claim:
        if claim.as_ssh and (program := outermost_caller(self._pid)):
            found = system.has_terminal(program)
            # Where the system will not tell, only Ansible is known to make up a terminal.
            claim.has_terminal = claim.has_terminal and not is_ansible(program) if found is None else found
        return claim


def _pid_of(connection: socket.socket) -> int:
    if sys.platform == "darwin":
        return connection.getsockopt(_SOL_LOCAL, _LOCAL_PEERPID)
    pid, _, _ = struct.unpack("3i", connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))
    return int(pid)


def _identify(claim: Claim, host: Session | None) -> Caller:
    return Caller(
        kind="human" if claim.has_terminal and not host and claim.confined_to is None else "agent",
        id=storable(claim.id),
        workspace=host.header.workspace if host else storable(claim.workspace),
        policy=claim.policy,
        inherited=host.policy if host else None,
        confined_to=None if claim.confined_to is None else tuple(claim.confined_to),
        sandboxed=claim.sandboxed,
        waits_for_approval=claim.waits_for_approval,
        umask=None if claim.umask is None else claim.umask & 0o777,
    )


def _session_around(pid: int, registry: Registry) -> Session | None:
    """The session that a process runs in: by its terminal, else its parents, else its environment."""
    by_leader = {session.console.transport.pid: session for session in registry.live.values()}
    by_leader.pop(None, None)
    with suppress(psutil.Error, OSError):
        if not by_leader or os.getsid(pid) in by_leader:
            return by_leader.get(os.getsid(pid))
        ancestor = pid
        while (ancestor := psutil.Process(ancestor).ppid()) > 1:
            if ancestor in by_leader:
                return by_leader[ancestor]
        marked = (system.environment(psutil.Process(pid)) or {}).get(SESSION_VARIABLE)
        return next((each for each in by_leader.values() if each.header.id == marked), None)
    return None
