"""Real terminals for AI agents, that humans can watch and take over.

    with ttyhelm.start("local", name="build") as term:
        result = term.run("make test", timeout=600)

What this module exports is the public API; everything in the subpackages may change.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from ttyhelm.version import VERSION as __version__

if TYPE_CHECKING:
    from ttyhelm.agent.loop import Agent
    from ttyhelm.api.errors import Error
    from ttyhelm.api.files import FileEntry, Transfer
    from ttyhelm.api.results import Interrupted, LogEntry, RunResult, Snapshot, Status, WaitResult
    from ttyhelm.client.crew import Crew
    from ttyhelm.client.session import Session
    from ttyhelm.client.sessions import session, sessions, start

__all__ = [
    "Agent",
    "Crew",
    "Error",
    "FileEntry",
    "Interrupted",
    "LogEntry",
    "RunResult",
    "Session",
    "Snapshot",
    "Status",
    "Transfer",
    "WaitResult",
    "__version__",
    "session",
    "sessions",
    "start",
]

# Each is loaded at its first use, as every process of ours imports this package first.
_EXPORTS = {
    "agent.loop": ["Agent"],
    "api.errors": ["Error"],
    "api.files": ["FileEntry", "Transfer"],
    "api.results": ["Interrupted", "LogEntry", "RunResult", "Snapshot", "Status", "WaitResult"],
    "client.crew": ["Crew"],
    "client.session": ["Session"],
    "client.sessions": ["session", "sessions", "start"],
}


def __getattr__(name: str) -> Any:
    for module, names in _EXPORTS.items():
        if name in names:
            return getattr(import_module(f"ttyhelm.{module}"), name)
    raise AttributeError(f"module 'ttyhelm' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
