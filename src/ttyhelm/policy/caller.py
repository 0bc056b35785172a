"""The party behind a request."""

import re
from dataclasses import dataclass

from ttyhelm.api.results import CallerKind

_JOB_TERMINAL = re.compile(r"^job\d{1,9}\+")


@dataclass(frozen=True)
class Caller:
    """Who is asking, from where, and under which limits."""

    kind: CallerKind
    id: str
    workspace: str
    policy: str | None = None  # one that it asks for; a session's own holds as well
    inherited: str | None = None  # the policy of the agent's session that it runs inside
    confined_to: tuple[str, ...] | None = None  # a model's tools reach only their workspace, and these
    sandboxed: bool = False  # the built-in agent, for which anything local is a way out
    waits_for_approval: bool = True
    umask: int | None = None  # for the local sessions that it starts

    @property
    def is_tool(self) -> bool:
        return self.confined_to is not None

    @property
    def is_restricted(self) -> bool:
        return self.is_tool or self.inherited is not None

    @property
    def owner(self) -> str:
        """Whose its jobs and approvals are. Command lines and scripts come and go, so they count as one."""
        return self.id if self.is_tool else ""

    @property
    def reader(self) -> str:
        """Whose read position it moves. A person's look at a run takes nothing from an agent."""
        return self.owner or self.kind

    def reaches(self, name: str, workspace: str) -> bool:
        if self.confined_to is None or workspace == self.workspace:
            return True
        return name in self.confined_to or name_behind(name) in self.confined_to


def default_policy(*, remote: bool) -> str:
    """The one that governs agents in a session that was given none."""
    return "guarded" if remote else "open"


def job_terminal_name(session: str, number: int) -> str:
    """Whoever reaches a session also reaches the terminals of its jobs, which are known by this name."""
    return f"job{number}+{session}"


def name_behind(name: str) -> str:
    """The name of the session whose jobs a terminal runs, or else its own."""
    return _JOB_TERMINAL.sub("", name)
