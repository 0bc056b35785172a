"""Works out which session a request means to start, and refuses where a guess could be the wrong host."""

import shlex
import socket
from typing import NamedTuple

from ttyhelm.api.advice import step
from ttyhelm.api.errors import BadRequest, Exists
from ttyhelm.api.requests import StartSession
from ttyhelm.charsets import UTF8, charset_named
from ttyhelm.journal.events import Greeted
from ttyhelm.journal.journal import Header
from ttyhelm.live.session import Session
from ttyhelm.policy.caller import Caller
from ttyhelm.service.consent import is_durable, site_of
from ttyhelm.service.names import session_name
from ttyhelm.service.registry import Registry
from ttyhelm.transports.addresses import redact_text
from ttyhelm.transports.base import Transport
from ttyhelm.transports.opener import is_remote
from ttyhelm.transports.targets import Local, Target, parse_target

STOPPED = "it was stopped"  # the reason in the ending of a session that somebody stopped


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


def wanted_by(registry: Registry, request: StartSession, caller: Caller) -> Wanted:
    """Fills in a request from its site, the session that it copies, or the one that it connects again."""
    settings = registry.settings.last_good
    program, policy, resumes, beside = request.program, None, None, None
    encoding = None if request.encoding is None else _checked_encoding(request.encoding)
    if "" in (request.target, request.host, request.site):  # an unset "$HOST" must not mean this machine
        raise BadRequest("the target, host or site is empty", "name one, or give `local` for this machine")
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
        if resumes := _dropped_remote(registry, request, caller):
            target, program, policy = registry.targets.of(resumes), resumes.program, resumes.policy
            encoding = encoding or resumes.encoding
    elif request.like is None:
        target = parse_target(request.target or ("" if request.site else "local"), settings, request.site)
    elif request.target:
        raise BadRequest("a session to copy and a target were both given", "give one of them")
    else:
        with registry.find(session_name(request.like, caller), caller) as model:
            _check_can_be_copied(model, program)
            target = registry.targets.of(model.header)
            program, policy = program or model.header.program, model.header.policy
            encoding = encoding or model.header.encoding
            is_same_way = not isinstance(target, Local) or program == model.header.program
            beside = model.console.transport if model.header.durable and is_same_way else None
    inherited = None if caller.inherited == "open" else caller.inherited
    through = site_of(target)
    of_site = through.policy if through else None
    encoding = encoding or (through.encoding if through else UTF8)
    durable = is_durable(target, program, request.durable, was=bool(beside or (resumes and resumes.durable)))
    policy = caller.policy or policy or of_site or inherited
    return Wanted(target, program, policy, encoding, resumes, durable, beside if durable else None)


def _dropped_remote(registry: Registry, request: StartSession, caller: Caller) -> Header | None:
    """The session to connect again, for a request that names no target. None if it is to be local.

    Where the name has been remote and the way back is in doubt, it raises: either guess could be wrong.
    """
    name = session_name(request.session, caller)
    if name in registry.live:
        return None
    is_dropped = name in registry.remotes.all_names()
    if is_dropped and request.implicit:  # a run is refused, and connects nothing
        raise registry.ended(name, caller)
    headers = registry.archive.headers(name)
    lasting = [each for each in headers if not each.transient] or headers
    last = lasting[-1] if lasting else None
    moved_to = _host_moved_to(registry, last) if last else None
    if request.session is None:  # stopping gives a workspace its own session back
        was_remote = bool(moved_to and last and last.ending and last.ending.reason != STOPPED)
        # An agent that did not stop it would take this machine for that host.
        was_remote |= request.implicit and caller.kind == "agent" and registry.remotes.was_taken(name)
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


def _host_moved_to(registry: Registry, header: Header) -> str | None:
    """Where an ended session had gone by a command such as `ssh`, typed into its first shell."""
    journal = registry.archive.open(header)
    first = journal.find(Greeted)
    if not first or not (last := journal.find(Greeted, last=True)) or last.is_program:
        return None
    home = first.host if header.remote or first.is_program else socket.gethostname()
    return last.host if last.host != home or (last.behind_relay and not header.remote) else None


def check_same(
    registry: Registry, session: Session, request: StartSession, wanted: Wanted, caller: Caller
) -> None:
    """Raises unless the live session of that name is what the request asks for."""
    live = session.header
    stop = step("stop", session=live.name)
    hint = "choose another name with " + step("option_session") + ", or end it with " + stop
    if _names_target(request) or request.program:
        where = describe(live)
        is_same = registry.targets.identity(wanted.target) == (live.target_identity or live.target)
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


def describe(header: Header) -> str:
    """Where a session is, for a message."""
    program = redact_text(shlex.join(header.program or ()))
    if header.target == "local" and header.remote:
        return f"`{program}`"
    return f"{header.target} {program}".rstrip()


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


def _checked_encoding(name: str) -> str:
    try:
        return charset_named(name)
    except ValueError as error:
        raise BadRequest(str(error), "give what `locale charmap` prints on the far side") from None


def _names_target(request: StartSession) -> bool:
    """Whether the request says where the session is to be. A program such as `ssh db1` does too."""
    named = (request.target, request.host, request.site, request.like)
    return any(each is not None for each in named) or is_remote(Local(), request.program)
