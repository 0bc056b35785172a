"""One request in progress, as its handler sees it."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Protocol, TypeVar, get_type_hints

from ttyhelm.api.record import Request
from ttyhelm.api.requests import SessionRequest
from ttyhelm.crew.crew import Crew
from ttyhelm.live.chores import Chores
from ttyhelm.live.interaction import Interaction
from ttyhelm.live.run import Run
from ttyhelm.live.session import Session
from ttyhelm.policy.caller import Caller
from ttyhelm.service.approvals import Approvals
from ttyhelm.service.board import Board
from ttyhelm.service.jobs import Jobs
from ttyhelm.service.names import session_name
from ttyhelm.service.registry import Registry
from ttyhelm.service.starting import Starter
from ttyhelm.service.workspaces import Workspaces


class Channel(Protocol):
    """The caller's end, for what passes between a request and its result."""

    def notify(self, notice: str) -> None: ...

    async def send_data(self, data: bytes) -> None: ...

    async def send_output(self, run: Run, offset: int, output: bytes) -> None: ...

    def when_closed(self, action: Callable[[], None]) -> None:
        """Outlasts the request: it is for when the caller itself goes away."""

    def listen(self, listener: Callable[[bytes | dict[str, Any]], None]) -> None:
        """Has what the caller sends from now on given to `listener`."""


class NoChannel:
    """For a request that nobody listens to, or where nothing passes but the result."""

    def notify(self, notice: str) -> None: ...
    async def send_data(self, data: bytes) -> None: ...
    async def send_output(self, run: Run, offset: int, output: bytes) -> None: ...
    def when_closed(self, action: Callable[[], None]) -> None: ...
    def listen(self, listener: Callable[[bytes | dict[str, Any]], None]) -> None: ...


@dataclass(frozen=True)
class Services:
    registry: Registry
    starter: Starter
    jobs: Jobs
    crew: Crew
    interactions: dict[str, Interaction] = field(default_factory=dict)  # by session
    board: Board = field(default_factory=Board)
    chores: Chores = field(default_factory=Chores)  # typing that must not stop half way
    on_shutdown: list[Callable[[], Awaitable[None]]] = field(default_factory=list)

    @cached_property
    def workspaces(self) -> Workspaces:
        return Workspaces(self.registry.keeper)

    @cached_property
    def approvals(self) -> Approvals:
        return Approvals(self.board.changed)


@dataclass(frozen=True)
class Call:
    caller: Caller
    channel: Channel
    services: Services

    @property
    def registry(self) -> Registry:
        return self.services.registry

    def name(self, request: SessionRequest[Any]) -> str:
        return session_name(request.session, self.caller.workspace)

    def session(self, request: SessionRequest[Any], *, ended_too: bool = False) -> Session:
        return self.registry.find(self.name(request), self.caller, ended_too=ended_too)


Handler = TypeVar("Handler", bound=Callable[[Call, Any], Awaitable[Any]])
HANDLERS: dict[str, tuple[type[Request[Any]], Callable[[Call, Any], Awaitable[Any]]]] = {}


def handler(function: Handler) -> Handler:
    """Makes a function the handler of the type that its `request` argument has."""
    kind = get_type_hints(function)["request"]
    HANDLERS[kind.__name__] = kind, function
    return function
