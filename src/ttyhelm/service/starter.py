"""Starting a session, or finding that it is already there."""

import asyncio
import math
import secrets
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from copy import copy
from pathlib import Path
from typing import Literal
from weakref import WeakValueDictionary

from ttyhelm.api.advice import Notify, step
from ttyhelm.api.errors import BadRequest, Error, Exists, NoSession, StorageFailed, TooLarge, Unreachable
from ttyhelm.api.requests import STARTED_LOCAL, StartSession
from ttyhelm.charsets import UTF8
from ttyhelm.journal.events import storable
from ttyhelm.journal.journal import Header
from ttyhelm.live.console import check_size
from ttyhelm.live.ledger import Ledger
from ttyhelm.live.session import Session
from ttyhelm.live.state import Phase
from ttyhelm.paths import outside_sessions
from ttyhelm.policy.caller import Caller
from ttyhelm.policy.files import load_policy
from ttyhelm.service.consent import framing_of, site_of
from ttyhelm.service.names import session_name
from ttyhelm.service.registry import Registry
from ttyhelm.service.wanted import Wanted, check_same, wanted_by
from ttyhelm.shell.prompts import is_menu
from ttyhelm.terminal.screen import Screen
from ttyhelm.transports.base import Launch
from ttyhelm.transports.opener import is_remote

DEFAULT_COLS, DEFAULT_ROWS = 100, 30
_TRANSIENT_EXPIRY_S = 3600.0  # of a holder that only a `wsh` or `wcp` needs


class Starter:
    """The one way in which sessions start. It reuses a live one that matches the request."""

    def __init__(self, registry: Registry) -> None:
        self._registry = registry
        self._starting: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        self._under_way: dict[asyncio.Timeout, asyncio.Event] = {}
        self._is_closed = False

    async def start(
        self,
        request: StartSession,
        caller: Caller,
        notify: Notify,
        *,
        member: str | None = None,
    ) -> tuple[Session, Literal["started", "reused", "reconnected"]]:
        name = session_name(request.session, caller)
        async with self._starting.setdefault(name, asyncio.Lock()):
            if (live := self._registry.live.get(name)) and _is_back_at_gateway(live, caller):
                await self._registry.stop(live, "its shell had ended, and the gateway's prompt was back")
            wanted = wanted_by(self._registry, request, caller)
            if live := self._registry.live.get(name):
                if not caller.reaches(name, live.header.workspace):
                    raise Exists(f"another workspace has a session {name!r}", "choose another name")
                if member:
                    raise Exists(f"a session has just taken the name {name!r}", "seat the member again")
                if not request.implicit:
                    check_same(self._registry, live, request, wanted, caller)
                return live, "reused"
            if request.implicit:
                self._check_never_remote(caller)
            session = await self._open(name, wanted, request, caller, notify, member)
        if request.implicit:
            notify(f"{STARTED_LOCAL} {name}")
        return session, "reconnected" if wanted.resumes else "started"

    async def open_for_jobs(self, model: Session, name: str, env: dict[str, str], caller: Caller) -> Session:
        """A terminal for the model's jobs: on its target, under its policy, and in its workspace."""
        header, (cols, rows) = model.header, model.runs.size
        target = self._registry.targets.of(header)
        beside = model.console.transport if header.durable else None
        wanted = Wanted(
            target, header.program, header.policy, header.encoding, header, header.durable, beside, header.id
        )
        request = StartSession(cwd="/", env=env, cols=cols, rows=rows)
        async with self._starting.setdefault(name, asyncio.Lock()):
            if name in self._registry.live:
                raise Exists(f"a session has just taken the name {name!r}", "start the job again")
            return await self._open(name, wanted, request, caller, lambda _: None, None)

    async def close(self) -> None:
        """Calls off the starts that are still connecting, and waits until they have ended what they began."""
        self._is_closed = True
        for limit in self._under_way:
            limit.reschedule(0)
        for over in list(self._under_way.values()):
            await over.wait()

    @asynccontextmanager
    async def _until_closed(self) -> AsyncIterator[None]:
        called_off = Unreachable("the daemon is stopping, so the session was not started", "start it again")
        if self._is_closed:
            raise called_off
        limit, over = asyncio.timeout(None), asyncio.Event()
        self._under_way[limit] = over
        try:
            async with limit:
                yield
        except TimeoutError:
            if limit.expired():
                raise called_off from None
            raise
        finally:
            del self._under_way[limit]
            over.set()

    def _check_never_remote(self, caller: Caller) -> None:
        if names := self._registry.remotes.names(caller.workspace):
            message = f"no session was named, and this workspace has remote ones ({', '.join(names)})"
            raise NoSession(message, self._registry.choices(caller))

    async def _open(
        self,
        name: str,
        wanted: Wanted,
        request: StartSession,
        caller: Caller,
        notify: Notify,
        member: str | None,
    ) -> Session:
        registry, settings = self._registry, self._registry.settings.last_good
        target, program, earlier = wanted.target, wanted.program, wanted.resumes
        if earlier:
            request = _as_before(request, earlier)
        cols = DEFAULT_COLS if request.cols is None else request.cols
        rows = DEFAULT_ROWS if request.rows is None else request.rows
        check_size(cols, rows)
        if not Path(request.cwd).is_dir():
            raise BadRequest(
                f"{request.cwd} is not a directory", "give an existing one with " + step("option_cwd")
            )
        if len(registry.live) >= settings.max_sessions:
            raise TooLarge(f"{settings.max_sessions} sessions are live", "stop some, or raise max_sessions")
        launch = Launch(
            id=secrets.token_hex(6),
            program=program,
            env=outside_sessions(request.env),
            cwd=request.cwd,
            umask=caller.umask,
            cols=cols,
            rows=rows,
            notify=notify,
            transport=request.transport,
            headless=request.headless,
        )
        framing, site_name = framing_of(site_of(target)), getattr(target, "site_name", None)
        identity = registry.targets.remember(target)
        if wanted.policy:
            load_policy(wanted.policy, registry.home.config)  # an unknown one is refused before connecting
        async with self._until_closed():
            if wanted.beside:
                transport = await registry.opener.holders.start_beside(wanted.beside, target, launch)
            elif wanted.durable:
                expiry = min(settings.durable_expiry, _TRANSIENT_EXPIRY_S if request.transient else math.inf)
                transport = await registry.opener.holders.start(target, launch, site_name, expiry)
            else:
                transport = await registry.opener.open(target, launch)
        cols, rows = transport.initial_size or (cols, rows)
        header = Header(
            id=launch.id,
            name=name,
            workspace=earlier.workspace if earlier else caller.workspace,  # whose policy files hold for it
            target=str(target),
            target_identity=identity,
            program=program and list(map(storable, program)),
            transport=transport.name,
            headless=request.headless,
            handle=transport.handle(),
            token=secrets.token_hex(4),
            cols=cols,
            rows=rows,
            started_at=time.time(),
            record=request.record,
            framing=earlier.framing if earlier and not wanted.durable else framing,
            encoding=wanted.encoding,
            policy=wanted.policy,
            site=site_name,
            durable=wanted.durable,
            started_by=caller.kind,
            remote=is_remote(target, program),
            transient=request.transient,
            unnamed=request.session is None,
            member=member,
            job_of=wanted.job_of,
            owner_pid=request.owner_pid if caller.is_tool and not caller.sandboxed else None,
        )
        try:
            if transport.traits.text_only and header.encoding != UTF8:
                problem = (
                    f"the {transport.name} transport carries only UTF-8, so {header.encoding} cannot pass"
                )
                raise BadRequest(problem, "leave the encoding out and use a UTF-8 locale there, or go by ssh")
            journal = registry.archive.create(header)
            if header.remote and not (header.transient or header.job_of):
                registry.remotes.add(caller.workspace, name)
            elif not header.transient:
                registry.remotes.forget(name)
        except Error:
            await transport.stop(settings.grace)
            raise
        except OSError as error:
            await transport.stop(settings.grace)
            raise StorageFailed(f"cannot create the journal: {error.strerror}", "free some space") from None
        session = Session(
            journal, Ledger(header), Screen(cols, rows, scrollback_rows=settings.scrollback), transport
        )
        registry.add(session)
        return session


def _is_back_at_gateway(session: Session, caller: Caller) -> bool:
    """Whether the host's shell has exited or timed out, and the gateway has kept the terminal."""
    header, state = session.header, session.state
    if not (header.site and caller.reaches(header.name, header.workspace)):
        return False
    is_idle = state.phase in (Phase.UNKNOWN, Phase.AT_PROMPT, Phase.DISCONNECTED) and state.line.is_empty
    if not is_idle or session.keyboard.hold:
        return False
    line = session.view().line
    if session.console.transport.is_gateway_prompt(line) and state.phase is not Phase.AT_PROMPT:
        return True  # at a marked prompt, it may be a shell that was adopted
    return bool(state.context) and is_menu(line) and line.rstrip().endswith(">")


def _as_before(request: StartSession, earlier: Header) -> StartSession:
    """The request, with what it leaves open taken from the session that it connects again."""
    again = copy(request)
    again.transport = request.transport or ("browser" if earlier.transport == "browser" else "direct")
    again.headless = request.headless or earlier.headless
    again.record = request.record and earlier.record
    again.cols = earlier.cols if request.cols is None else request.cols
    again.rows = earlier.rows if request.rows is None else request.rows
    return again
