"""Starting a session, or finding that it is already there."""

import asyncio
import math
import secrets
import shlex
import socket
import time
from copy import copy
from pathlib import Path
from typing import Literal, NamedTuple
from weakref import WeakValueDictionary

from ttyhelm.api.advice import Notify, step
from ttyhelm.api.errors import BadRequest, Error, Exists, NoSession, StorageFailed, TooLarge
from ttyhelm.api.requests import STARTED_LOCAL, StartSession
from ttyhelm.charsets import UTF8, charset_named
from ttyhelm.journal.events import Greeted, storable
from ttyhelm.journal.journal import Header
from ttyhelm.live.console import check_size
from ttyhelm.live.ledger import Ledger
from ttyhelm.live.session import Session
from ttyhelm.live.state import Phase
from ttyhelm.policy.caller import Caller
from ttyhelm.policy.files import load_policy
from ttyhelm.service.consent import framing_of, is_durable, site_of
from ttyhelm.service.names import session_name
from ttyhelm.service.registry import Registry
from ttyhelm.shell.prompts import is_menu
from ttyhelm.terminal.screen import Screen
from ttyhelm.transports.addresses import redact_text
from ttyhelm.transports.base import Launch, Transport
from ttyhelm.transports.opener import is_remote
from ttyhelm.transports.targets import Local, Target, parse_target

DEFAULT_COLS, DEFAULT_ROWS = 100, 30
STOPPED = "it was stopped"
_TRANSIENT_EXPIRY_S = 3600.0  # of a holder that only a `wsh` or `wcp` needs


class Wanted(NamedTuple):
    """What a request to start a session asks for, once its defaults are filled in."""

    target: Target
    program: list[str] | None
    policy: str | None  # None is the default for its kind of target
    encoding: str
    resumes: Header | None = None  # the ended session whose place it takes, or the one whose jobs it runs
    durable: bool = False
    beside: Transport | None = None  # of the durable session whose holder it is to share
    job_of: str | None = None


class Starter:
    """The one way in which sessions start. It reuses a live one that matches the request."""

    def __init__(self, registry: Registry) -> None:
        self._registry = registry
        self._starting: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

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
            wanted = self.wanted(request, caller)
            if live := self._registry.live.get(name):
                if not caller.reaches(name, live.header.workspace):
                    raise Exists(f"another workspace has a session {name!r}", "choose another name")
                if member:
                    raise Exists(f"a session has just taken the name {name!r}", "seat the member again")
                if not request.implicit:
                    self._check_same(live, request, wanted, caller)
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

    def wanted(self, request: StartSession, caller: Caller) -> Wanted:
        settings = self._registry.settings.last_good
        program, policy, resumes, beside = request.program, None, None, None
        encoding = None if request.encoding is None else _checked_encoding(request.encoding)
        if "" in (request.target, request.host, request.site):  # an unset "$HOST" must not mean this machine
            raise BadRequest(
                "the target, host or site is empty", "name one, or give `local` for this machine"
            )
        if request.host is not None:
            site = request.site or request.target or settings.default_site
            if not site or request.like or (request.site and request.target):
                raise BadRequest(
                    "--target-ip needs exactly one site",
                    "give " + step("option_site") + ", or set default_site",
                )
            target = parse_target(request.host, settings, site)
        elif not _names_target(request):
            target = Local()
            if resumes := self._dropped_remote(request, caller):
                target, program, policy = self._registry.targets.of(resumes), resumes.program, resumes.policy
                encoding = encoding or resumes.encoding
        elif request.like is None:
            target = parse_target(request.target or ("" if request.site else "local"), settings, request.site)
        elif request.target:
            raise BadRequest("a session to copy and a target were both given", "give one of them")
        else:
            with self._registry.find(session_name(request.like, caller), caller) as model:
                _check_can_be_copied(model, program)
                target = self._registry.targets.of(model.header)
                program, policy = program or model.header.program, model.header.policy
                encoding = encoding or model.header.encoding
                is_same_way = not isinstance(target, Local) or program == model.header.program
                beside = model.console.transport if model.header.durable and is_same_way else None
        inherited = None if caller.inherited == "open" else caller.inherited
        through = site_of(target)
        of_site = through.policy if through else None
        encoding = encoding or (through.encoding if through else UTF8)
        durable = is_durable(
            target, program, request.durable, was=bool(beside or (resumes and resumes.durable))
        )
        policy = caller.policy or policy or of_site or inherited
        return Wanted(target, program, policy, encoding, resumes, durable, beside if durable else None)

    def _dropped_remote(self, request: StartSession, caller: Caller) -> Header | None:
        """The session to connect again, for a request that names no target. None if it is to be local.

        Where the name has been remote and the way back is in doubt, it raises: either guess could be wrong.
        """
        registry, name = self._registry, session_name(request.session, caller)
        if name in registry.live:
            return None
        is_dropped = name in registry.remotes.all_names()
        if is_dropped and request.implicit:  # a run is refused, and connects nothing
            raise registry.ended(name, caller)
        headers = registry.archive.headers(name)
        lasting = [each for each in headers if not each.transient] or headers
        last = lasting[-1] if lasting else None
        moved_to = self._host_moved_to(last) if last else None
        if request.session is None:  # stopping gives a workspace its own session back
            was_remote = bool(moved_to and last and last.ending and last.ending.reason != STOPPED)
        else:
            was_remote = bool(moved_to or (last and last.remote)) or registry.remotes.was_stopped(name)
        if not (is_dropped or was_remote):
            return None
        if last and not caller.reaches(name, last.workspace):
            why = "was a remote session of another workspace"
        elif moved_to:
            why = f"was last on {moved_to}, which was reached from inside its shell"
        elif not last or not last.remote:
            why = "has been on another host"
        elif not is_dropped or last.transient:
            why = f"was on {describe(last)} until it was stopped"
        elif request.program and request.program != last.program:
            why = f"was on {describe(last)}, and that is another program"
        else:
            return last
        there, here = step("start_on", session=name), step("start_local", session=name)
        hint = "say where it is to be: " + there + ", or " + here + " only if you mean this machine"
        raise BadRequest(f"no target was given, and {name!r} {why}", hint)

    def _host_moved_to(self, header: Header) -> str | None:
        """Where an ended session had gone by a command such as `ssh`, typed into its first shell."""
        journal = self._registry.archive.open(header)
        first = journal.find(Greeted)
        if not first or not (last := journal.find(Greeted, last=True)) or last.is_program:
            return None
        home = first.host if header.remote or first.is_program else socket.gethostname()
        return last.host if last.host != home or (last.behind_relay and not header.remote) else None

    def _check_same(self, session: Session, request: StartSession, wanted: Wanted, caller: Caller) -> None:
        live = session.header
        stop = step("stop", session=live.name)
        hint = "choose another name with " + step("option_session") + ", or end it with " + stop
        if _names_target(request) or request.program:
            where = describe(live)
            is_same = self._registry.targets.identity(wanted.target) == (live.target_identity or live.target)
            if not is_same and live.target == str(wanted.target):
                where += ", which differs in a part that is not shown"
            if request.target == "local" and not wanted.program and (host := other_host(session)):
                where, is_same = host, False
            if (
                not is_same
                or (wanted.program and wanted.program != live.program)
                or live.remote != is_remote(wanted.target, wanted.program)
            ):
                raise Exists(f"session {live.name!r} is already live on {where}", hint)
        if caller.policy not in (None, session.policy):
            raise Exists(f"session {live.name!r} is already live, with the policy {session.policy}", hint)
        if request.encoding and wanted.encoding != live.encoding:
            raise Exists(f"session {live.name!r} is already live, with the encoding {live.encoding}", hint)
        if request.durable not in (None, live.durable):
            raise Exists(
                f"session {live.name!r} is already live, and {'' if live.durable else 'not '}durable", hint
            )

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
            env=request.env,
            cwd=request.cwd,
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


def describe(header: Header) -> str:
    """Where a session is, for a message."""
    program = redact_text(shlex.join(header.program or ()))
    if header.target == "local" and header.remote:
        return f"`{program}`"
    return f"{header.target} {program}".rstrip()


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


def _checked_encoding(name: str) -> str:
    try:
        return charset_named(name)
    except ValueError as error:
        raise BadRequest(str(error), "give what `locale charmap` prints on the far side") from None


def _names_target(request: StartSession) -> bool:
    """Whether the request says where the session is to be. A program such as `ssh db1` does too."""
    named = (request.target, request.host, request.site, request.like)
    return any(each is not None for each in named) or is_remote(Local(), request.program)


def _as_before(request: StartSession, earlier: Header) -> StartSession:
    """The request, with what it leaves open taken from the session that it connects again."""
    again = copy(request)
    again.transport = request.transport or ("browser" if earlier.transport == "browser" else "direct")
    again.headless = request.headless or earlier.headless
    again.record = request.record and earlier.record
    again.cols = earlier.cols if request.cols is None else request.cols
    again.rows = earlier.rows if request.rows is None else request.rows
    return again


def other_host(session: Session) -> str | None:
    """The host of a session that was started on this machine, if its shell is now elsewhere."""
    context = session.state.context
    is_elsewhere = context and not context.is_program and session.is_remote and not session.header.remote
    return context.host if context and is_elsewhere else None


def _check_can_be_copied(model: Session, program: list[str] | None) -> None:
    """Raises if a second shell on the model's target would be on this machine, while the model is not."""
    header = model.header
    hint = "leave out " + step("option_like") + ", and give the target, such as ssh://HOST"
    if host := other_host(model):
        raise BadRequest(f"{header.name!r} is on {host}, which was reached from inside its shell", hint)
    if header.target == "local" and header.remote and program and not is_remote(Local(), program):
        raise BadRequest(f"{header.name!r} is remote only through {describe(header)}", hint)
