"""What a tool may reach, and one call's means of reaching it."""

import os
import pwd
import secrets
import socket
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from ttyhelm.api.advice import Advice
from ttyhelm.api.errors import Denied
from ttyhelm.api.record import Request
from ttyhelm.api.requests import STARTED_LOCAL, RunCommand
from ttyhelm.client.link import Client, Exchange, Link, Listener, OnNotice
from ttyhelm.client.run_follower import RunFollower
from ttyhelm.client.session import Session, start_unnamed
from ttyhelm.tools.advice import for_model
from ttyhelm.tools.call_job import CallJob

_LAST_LOOK_S = 1.0  # the least that a wait is cut to: enough to tell a prompt from a pause


class Scope:
    """One agent: the workspace that it works in, and the sessions from elsewhere that it was given."""

    def __init__(
        self,
        kind: str,
        workspace: Path,
        sessions: Sequence[str] = (),
        *,
        id: str | None = None,
        sandboxed: bool = False,
    ) -> None:
        self.caller = f"{kind}:{id or secrets.token_hex(4)}"
        self.sandboxed = sandboxed  # the built-in agent, which does its own asking
        self.workspace = workspace.resolve()
        self.sessions = list(sessions)
        self.call_jobs: dict[str, CallJob] = {}
        self.files_seen: defaultdict[str | None, dict[str, str]] = defaultdict(dict)  # digests, by session
        self.own_place = socket.gethostname(), _own_user()
        self._told: dict[object, object] = {}

    def is_news(self, topic: object, value: object, assumed: object = None) -> bool:
        """Whether it differs from what the agent was last told, or else assumes. It now counts as told."""
        before, self._told[topic] = self._told.get(topic, assumed), value
        return value != before


class Cancelled(Exception):
    """Ends a tool whose result nobody wants any more."""


class Context:
    """The first argument of every tool."""

    def __init__(self, scope: Scope) -> None:
        self.scope = scope
        self.workspace = scope.workspace
        self.notices: list[str] = []
        self.client = _CancellableClient(scope, self._notice)
        self.progress: str | None = None  # a line for whoever waits on the call
        self.is_job = False  # the call has been answered with `running`, and goes on

    @property
    def was_cancelled(self) -> bool:
        return self.client.cancelled_at is not None

    def cancel(self) -> None:
        self.client.cancel()

    def shell(self, name: str | None) -> Session:
        """The session, for a tool that needs its shell. The agent's own is started if need be."""
        if name is None:
            start_unnamed(self.client)
        return self.session(name)

    def once(self, *hints: str | None) -> str | None:
        """Those of the hints that this agent has not been given yet, as a result's `next`."""
        return "; ".join(hint for hint in hints if hint and self.scope.is_news(hint, True)) or None

    def session(self, name: str | None) -> Session:
        return Session(self.client, name)

    def local_path(self, path: str) -> Path:
        """Relative to the workspace, and inside it once links are followed."""
        with suppress(OSError, RuntimeError, ValueError):  # a loop of links, or a NUL
            if (self.workspace / path).resolve().is_relative_to(self.workspace):
                return self.workspace / path
        raise Denied(f"{path!r} is not inside the workspace", f"give a path under {self.workspace}")

    def show_output(self, output: bytes) -> None:
        if lines := output[-1024:].strip().splitlines():
            self.progress = lines[-1].decode(errors="ignore")

    def _notice(self, notice: Advice) -> None:
        # The first shell is no surprise. A later one is: the directory and variables have gone.
        if not (str(notice).startswith(STARTED_LOCAL) and self.scope.is_news(STARTED_LOCAL, True)):
            self.notices.append(for_model(notice))


class _CancellableClient(Client):
    def __init__(self, scope: Scope, on_notice: OnNotice) -> None:
        super().__init__(
            caller=scope.caller,
            directory=scope.workspace,
            confined_to=scope.sessions,
            sandboxed=scope.sandboxed,
            waits_for_approval=not scope.sandboxed,
            on_notice=on_notice,
        )
        self.cancelled_at: float | None = None
        self.deadline: float | None = None  # for all the waiting of this call, on the monotonic clock
        self.was_cut_short = False
        self._runs_command = False

    def limit(self, seconds: float) -> float:
        """How long a wait may last that was asked to last this long."""
        if not (deadline := self.deadline):
            return seconds
        left = max(deadline - time.monotonic(), _LAST_LOOK_S)
        self.was_cut_short |= left < seconds - _LAST_LOOK_S
        return min(seconds, left)

    def stop_following(self) -> None:
        """From any thread. A command goes on: its follower connects again, and finds the time used up.

        The daemon counts a run's timeout from its approval, so that timeout alone may end too late.
        """
        for exchange in list(self._exchanges):
            if isinstance(exchange.listener, RunFollower) and exchange.listener.position:
                _hang_up(exchange)

    def cancel(self) -> None:
        """From any thread. A command of this call is interrupted, or never typed; a mere wait just ends."""
        self.cancelled_at = self.cancelled_at or time.monotonic()
        if self._runs_command:
            return self.interrupt_all()
        for exchange in list(self._exchanges):
            _hang_up(exchange)
        return None

    @contextmanager
    def exchange(self, request: Request[Any], listener: Listener | None = None) -> Iterator[Exchange]:
        self._runs_command |= isinstance(request, RunCommand)
        for field in "timeout", "wait":
            if seconds := getattr(request, field, None):
                setattr(request, field, self.limit(seconds))
        with super().exchange(request, listener) as exchange:
            if self.cancelled_at:  # while the request was being sent
                self.cancel()
            yield exchange

    def _link(self) -> Link:
        link = super()._link()  # which may take as long as starting the daemon
        if self.cancelled_at:
            raise Cancelled
        return link


def _own_user() -> str | None:
    with suppress(KeyError):
        return pwd.getpwuid(os.geteuid()).pw_name
    return None


def _hang_up(exchange: Exchange) -> None:
    with suppress(OSError):  # it has just ended
        exchange.link.socket.shutdown(socket.SHUT_RDWR)
