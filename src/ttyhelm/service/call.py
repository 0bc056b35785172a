"""One request in progress, as its handler sees it."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NoReturn, Protocol, TypeVar, get_type_hints

from ttyhelm.api import wire
from ttyhelm.api.advice import Advice
from ttyhelm.api.record import Request
from ttyhelm.api.requests import SessionRequest
from ttyhelm.crew.crew import Crew
from ttyhelm.files.far_side import FarSide, reach
from ttyhelm.files.text import Preview
from ttyhelm.live.interaction import Interaction
from ttyhelm.live.operations import Run
from ttyhelm.live.scheduler import Permit
from ttyhelm.live.session import Session
from ttyhelm.policy.caller import Caller
from ttyhelm.policy.policy import Verdict
from ttyhelm.service.approvals import Approvals
from ttyhelm.service.grants import Grants
from ttyhelm.service.jobs import Job, Jobs
from ttyhelm.service.names import job_in_front, session_name, terminal_of_job
from ttyhelm.service.notifier import Notifier
from ttyhelm.service.page_state import PageState
from ttyhelm.service.registry import Registry
from ttyhelm.service.run_finder import RunFinder
from ttyhelm.service.starter import Starter
from ttyhelm.service.verdicts import Verdicts
from ttyhelm.service.workspaces import Workspaces
from ttyhelm.transports.shielded_tasks import ShieldedTasks

UNREACHED = " (cannot be reached now)"  # ends one of `Call.destinations` that the far side could not resolve


class Channel(Protocol):
    """The caller's end, for what passes between a request and its result."""

    def notify(self, notice: str | Advice) -> None: ...

    async def send_data(self, data: bytes) -> None: ...

    async def send_output(self, run: Run, offset: int, output: bytes, kind: bytes = wire.OUTPUT) -> None: ...

    def when_closed(self, action: Callable[[], None]) -> None:
        """Has `action` called when the caller goes away, even if that is after this request."""

    def listen(self, listener: Callable[[bytes | dict[str, Any]], None]) -> None:
        """Has what the caller sends from now on given to `listener`."""


class NoChannel:
    """A channel that drops everything, for a request that nobody listens to."""

    def notify(self, notice: str | Advice) -> None: ...
    async def send_data(self, data: bytes) -> None: ...
    async def send_output(self, run: Run, offset: int, output: bytes, kind: bytes = wire.OUTPUT) -> None: ...
    def when_closed(self, action: Callable[[], None]) -> None: ...
    def listen(self, listener: Callable[[bytes | dict[str, Any]], None]) -> None: ...


@dataclass(frozen=True)
class Services:
    """All that the daemon keeps."""

    registry: Registry
    starter: Starter
    jobs: Jobs
    crew: Crew
    interactions: dict[str, Interaction] = field(default_factory=dict)  # by session
    page: PageState = field(default_factory=PageState)
    stopping: asyncio.Event = field(default_factory=asyncio.Event)  # callers now go through no will of theirs
    shielded: ShieldedTasks = field(default_factory=ShieldedTasks)  # typing that must not stop half way
    on_shutdown: list[Callable[[], Awaitable[None]]] = field(default_factory=list)

    @cached_property
    def workspaces(self) -> Workspaces:
        return Workspaces(self.registry.keeper)

    @cached_property
    def notifier(self) -> Notifier:
        return Notifier(self.registry.settings, self.registry.home.state / "notify-failure.json")

    @cached_property
    def approvals(self) -> Approvals:
        directory = self.registry.home.state / "approvals"
        return Approvals(
            directory, self.registry.live, self.registry.archive, self.page.changed, self.notifier.held
        )

    @cached_property
    def grants(self) -> Grants:
        return Grants(self.registry.home.state / "grants", self.registry.live)


def _unjudged() -> NoReturn:
    raise RuntimeError("a request that types must come through the gate")


@dataclass
class Call:
    """A caller, the way back to it, and the permit that its handler must hand to whatever types."""

    caller: Caller
    channel: Channel
    services: Services
    permit: Permit = _unjudged
    previews: dict[str, Preview] = field(default_factory=dict)  # of a change to a text file, by its `path`
    held_files: dict[tuple[str, ...], dict[str, Verdict]] = field(default_factory=dict)  # by `remotes`
    # When it came, or came back approved. The clock is looked up then, as a simulation replaces it.
    judged_since: float = field(default_factory=lambda: time.monotonic())

    @property
    def registry(self) -> Registry:
        return self.services.registry

    def with_permit(self, permit: Permit) -> "Call":
        return Call(self.caller, self.channel, self.services, permit, self.previews, self.held_files)

    def name(self, request: SessionRequest[Any]) -> str:
        if job := self.job(request):
            return terminal_of_job(self.registry.live, job, request)
        name = session_name(request.session, self.caller)
        return job_in_front(self.registry.live, name, request) or name

    def job(self, request: SessionRequest[Any]) -> Job | None:
        """The caller's command job, if a request gives its id in place of a session's name."""
        if not request.session or request.session in self.registry.live:
            return None
        jobs = self.services.jobs.of(self.caller)
        return next((job for job in jobs if job.id == request.session and job.kind == "command"), None)

    def session(self, request: SessionRequest[Any]) -> Session:
        """The live session that a request names."""
        return self.registry.find(self.name(request), self.caller)

    async def any_session(self, request: SessionRequest[Any], *, with_screen: bool = False) -> Session:
        """The live one, or else the last that had the name."""
        return await self.registry.find_last(self.name(request), self.caller, with_screen=with_screen)

    def far_side(
        self, session: Session, label: str, permit: Permit | None = None
    ) -> AbstractAsyncContextManager[FarSide]:
        """Opens the way to a session's files, under this call's permit unless another is given."""
        return reach(session, self.caller, permit or self.permit, label, self.channel.notify)

    @cached_property
    def runs(self) -> RunFinder:
        return RunFinder(self.registry, self.caller)

    @cached_property
    def destinations(self) -> dict[str, str]:
        """What the far side has just made of an upload's `remote`."""
        return {}

    @cached_property
    def verdicts(self) -> Verdicts:
        return Verdicts()


Handle = Callable[[Call, Any], Coroutine[Any, Any, Any]]
Handler = TypeVar("Handler", bound=Handle)
HANDLERS: dict[str, tuple[type[Request[Any]], Handle]] = {}


def handler(function: Handler) -> Handler:
    """Makes a function the handler of the type that its `request` argument has."""
    kind = get_type_hints(function)["request"]
    HANDLERS[kind.__name__] = kind, function
    return function
