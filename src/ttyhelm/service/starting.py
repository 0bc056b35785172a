"""Starting a session, or finding that it is already there."""

import asyncio
import secrets
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple
from weakref import WeakKeyDictionary, WeakValueDictionary

from ttyhelm.api.errors import BadRequest, Exists, NoSession, StorageFailed, TooLarge
from ttyhelm.api.requests import StartSession
from ttyhelm.journal.events import storable
from ttyhelm.journal.journal import Header
from ttyhelm.live.console import check_size
from ttyhelm.live.session import Session
from ttyhelm.policy.caller import Caller
from ttyhelm.policy.files import load_policy
from ttyhelm.service.names import session_name
from ttyhelm.service.registry import Registry
from ttyhelm.terminal.screen import Screen
from ttyhelm.transports.base import Launch
from ttyhelm.transports.browser.recipes import find_recipe
from ttyhelm.transports.opening import is_remote
from ttyhelm.transports.targets import Target, Web, parse_target

DEFAULT_COLS, DEFAULT_ROWS = 100, 30


class Wanted(NamedTuple):
    target: Target
    program: list[str] | None
    policy: str | None  # None is the default for its kind of target


class Starter:
    def __init__(self, registry: Registry) -> None:
        self._registry = registry
        self._starting: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        self._targets: WeakKeyDictionary[Session, Target] = WeakKeyDictionary()  # with their credentials

    async def start(
        self,
        request: StartSession,
        caller: Caller,
        notify: Callable[[str], None],
        *,
        member: str | None = None,
    ) -> tuple[Session, bool]:
        """The session, and whether it is new."""
        name = session_name(request.session, caller.workspace)
        wanted = self.wanted(request, caller)
        async with self._starting.setdefault(name, asyncio.Lock()):
            if live := self._registry.live.get(name):
                if not caller.reaches(name, live.header.workspace):
                    raise Exists(f"another workspace has a session {name!r}", "choose another name")
                if member:
                    raise Exists(f"a session has just taken the name {name!r}", "seat the member again")
                if not request.implicit:
                    _check_same(live, wanted, caller)
                return live, False
            if request.implicit:
                self._check_never_remote(name, caller)
            session = await self._open(name, wanted, request, caller, notify, member)
        if request.implicit:
            notify(f"started the local session {name}")
        return session, True

    def wanted(self, request: StartSession, caller: Caller) -> Wanted:
        settings = self._registry.settings.last_good
        program, policy = request.program, None
        if "" in (request.target, request.host, request.site):  # an unset "$HOST" must not mean this machine
            raise BadRequest(
                "the target, host or site is empty", "name one, or give `local` for this machine"
            )
        if request.host is not None:
            site = request.site or request.target or settings.default_site
            if not site or request.like or (request.site and request.target):
                raise BadRequest("--target-ip needs exactly one site", "give --site, or set default_site")
            target = parse_target(request.host, settings, site)
        elif request.like is None:
            target = parse_target(request.target or ("" if request.site else "local"), settings, request.site)
        elif request.target:
            raise BadRequest("--like and a target were both given", "give one of them")
        else:
            with self._registry.find(session_name(request.like, caller.workspace), caller) as model:
                target = self.target_of(model)
                program, policy = program or model.header.program, model.header.policy
        inherited = None if caller.inherited == "open" else caller.inherited
        of_site = target.site.policy if isinstance(target, Web) and target.site else None
        return Wanted(target, program, caller.policy or policy or of_site or inherited)

    def target_of(self, session: Session) -> Target:
        """With its credentials, if this daemon started it."""
        return self._targets.get(session) or parse_target(
            session.header.target, self._registry.settings.last_good
        )

    def _check_never_remote(self, name: str, caller: Caller) -> None:
        if names := self._registry.remotes.names(caller.workspace):
            if name in names:
                raise self._registry.ended(name, caller)
            message = f"no session was named, and this workspace has remote ones ({', '.join(names)})"
            raise NoSession(message, self._registry.choices(caller))

    async def _open(
        self,
        name: str,
        wanted: Wanted,
        request: StartSession,
        caller: Caller,
        notify: Callable[[str], None],
        member: str | None,
    ) -> Session:
        registry, settings = self._registry, self._registry.settings.last_good
        target, program = wanted.target, wanted.program
        cols = DEFAULT_COLS if request.cols is None else request.cols
        rows = DEFAULT_ROWS if request.rows is None else request.rows
        check_size(cols, rows)
        if not Path(request.cwd).is_dir():
            raise BadRequest(f"{request.cwd} is not a directory", "give an existing one with --cwd")
        if len(registry.live) >= settings.max_sessions:
            raise TooLarge(f"{settings.max_sessions} sessions are live", "stop some, or raise max_sessions")
        launch = Launch(
            id=secrets.token_hex(6),
            program=program,
            env=request.env,
            cwd=request.cwd,
            cols=cols,
            rows=rows,
            notify=notify,
            transport=request.transport,
            headless=request.headless,
        )
        site = target.site if isinstance(target, Web) else None
        framing = site and (site.framing or (site.recipe and find_recipe(site.recipe).framing))
        if wanted.policy:
            load_policy(wanted.policy, registry.home.config)  # an unknown one is refused before connecting
        transport = await registry.opener.open(target, launch)
        cols, rows = transport.initial_size or (cols, rows)
        header = Header(
            id=launch.id,
            name=name,
            workspace=caller.workspace,
            target=str(target),
            program=program and list(map(storable, program)),
            transport=transport.name,
            handle=transport.handle(),
            token=secrets.token_hex(4),
            cols=cols,
            rows=rows,
            started_at=time.time(),
            record=request.record,
            framing=framing or "exact",
            policy=wanted.policy,
            site=target.site_name if isinstance(target, Web) else None,
            started_by=caller.kind,
            remote=is_remote(target, program),
            transient=request.transient,
            member=member,
        )
        try:
            journal = registry.archive.create(header)
            if header.remote and not header.transient:
                registry.remotes.add(caller.workspace, name)
        except OSError as error:
            await transport.stop(settings.grace)
            raise StorageFailed(f"cannot create the journal: {error.strerror}", "free some space") from None
        session = Session(journal, Screen(cols, rows, scrollback_rows=settings.scrollback), transport)
        self._targets[session] = target
        registry.add(session)
        return session


def _check_same(session: Session, wanted: Wanted, caller: Caller) -> None:
    live = session.header
    hint = f"choose another name with -s, or end it with `wt session stop -s {live.name}`"
    if live.target != str(wanted.target) or (wanted.program and wanted.program != live.program):
        running = " ".join([live.target, *(live.program or ())])
        raise Exists(f"session {live.name!r} is already live on {running}", hint)
    if caller.policy not in (None, session.policy):
        raise Exists(f"session {live.name!r} is already live, with the policy {session.policy}", hint)
