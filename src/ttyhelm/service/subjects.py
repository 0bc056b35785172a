"""What a request would do, in words that a policy can judge and a human can approve."""

import hashlib
import os
import posixpath
import pwd
import re
import shlex
import socket
from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import singledispatch
from typing import Any

from ttyhelm.api import crew, requests
from ttyhelm.api.approvals import AskApproval
from ttyhelm.api.errors import DigestNeeded
from ttyhelm.api.files import Download, Upload
from ttyhelm.api.interaction import Advance, StartInteraction, StepCommand, StepSend
from ttyhelm.api.jobs import StartJob
from ttyhelm.api.record import Request
from ttyhelm.charsets import read_bytewise
from ttyhelm.live.foreground import appearance, asks_for_password
from ttyhelm.live.scheduler import ContextNeeded
from ttyhelm.live.session import Session
from ttyhelm.live.state import Phase
from ttyhelm.policy.effects import Finding
from ttyhelm.policy.files import load_policy
from ttyhelm.policy.keys import of_keys
from ttyhelm.policy.permissions import NoSafeGrant
from ttyhelm.policy.places import DirectoryNeeded, Place
from ttyhelm.policy.policy import Policy, Verdict, strictest
from ttyhelm.policy.syntax import commands_in
from ttyhelm.policy.wrappers import all_commands
from ttyhelm.service.call import Call
from ttyhelm.service.grants import Offer, offer_for
from ttyhelm.service.verdicts import LONG_TEXT
from ttyhelm.shell.framing import context_key
from ttyhelm.shell.verbatim import expands_history
from ttyhelm.terminal.keys import encode_keys
from ttyhelm.transports.foreground import is_interactive_shell
from ttyhelm.transports.opener import is_remote
from ttyhelm.transports.targets import Docker, Local, Ssh, Target, Web

_OUT_OF_SANDBOX = Verdict("ask", "a local terminal is outside the sandbox")
_FURTHER_TYPING = "whatever else it types into this program, until that ends"
_ONLY_INTERRUPTS = set("\x03\x1a\x1c")
_LONGEST_DIRECTORY = 250  # the shell cuts its answer there
_VARIABLE = re.compile(r"\$\{?[#!]?([A-Za-z_]\w*)", re.ASCII)
_EVER_CHANGING = re.compile(r"_|S?RANDOM|SECONDS|LINENO|EPOCH\w+|BASHPID|BASH_\w+|HISTCMD|PIPESTATUS|__w\w*")


class DestinationNeeded(Exception):
    """An upload asks, and the far side must first say where it would land."""


@dataclass(frozen=True)
class PolicySubject:
    """What a request would do, with policy's verdict on it, and what an approval of it would be bound to."""

    text: str
    verdict: Verdict
    host: str
    session: Session | None = None
    details: tuple[Any, ...] = ()  # what else tells it from another request with that text
    is_command: bool = False  # the scheduler types it, and so can first ask the shell about its state
    lasting: bool = False  # an approval holds for as long as the context does, not just once
    moment: tuple[Any, ...] = ()  # if it is no command: an approval goes stale when this changes
    shown: tuple[tuple[str, str], ...] = ()  # labelled facts that a person needs besides the text
    local_directory: str | None = None  # where it acts, if that is not where a shell of ours stands
    grantable: tuple[Place, tuple[str, ...]] | None = None  # a command line's place, and its policies

    def offer(self) -> Offer:
        """What a grant must give for it not to ask. Raises NoSafeGrant, or ContextNeeded."""
        if not (self.session and self.grantable):
            raise NoSafeGrant("only a command that is run, and that policy alone holds, can be granted")
        place, policies = self.grantable
        if place.can_ask:
            raise ContextNeeded(variables_in(self.text))
        return offer_for(self.session, self.text, self.verdict, place, policies)

    @property
    def user(self) -> str | None:
        """Whom it would run as, if that is known."""
        if self.session and (context := self.session.state.context):
            return context.user or None
        if not self.local_directory:
            return None
        try:
            return pwd.getpwuid(os.geteuid()).pw_name
        except KeyError:
            return str(os.geteuid())

    @property
    def outlives_session(self) -> bool:
        """Whether an approval must last beyond this session.

        `wsh` opens a session for each call, so the request that is sent again comes in a new one.
        """
        return self.session is not None and self.session.header.transient and self.session.header.remote

    @property
    def directory(self) -> str | None:
        """The shell's real directory, if it has just been asked."""
        state = self.session.state if self.session else None
        return state.context.directory if state and state.context and state.stamps else self.local_directory

    @property
    def key(self) -> str:
        """The request's identity. It is the same wherever the shell has gone meanwhile."""
        where: object = None
        if self.session:
            header = self.session.header
            where = (
                (header.target_identity, header.site, header.program) if self.outlives_session else header.id
            )
        return _digest(self.text, self.details, where)

    def context(self) -> str:
        """What an approval is bound to.

        Changes when the request could come to mean something else. It may raise ContextNeeded.
        """
        if not self.session:
            return ""
        state = self.session.state
        if not (self.is_command and state.context):  # any command since may have changed anything
            return _digest(state.context and state.context.shell, state.commands, self.moment)
        variables = variables_in(self.text)
        if not (stamp := state.stamps.get(context_key(variables))):
            raise ContextNeeded(variables)
        if self.outlives_session:
            return _digest(state.context.user, state.context.directory)
        return _digest(state.context.shell, stamp)


@singledispatch
def subject_of(request: Request[Any], call: Call) -> PolicySubject | None:
    """What policy should judge about a request. None if it only reads, or no policy governs it."""
    return None


@subject_of.register
def _(
    request: requests.RunCommand | requests.PipeCommand | StartJob | StartInteraction, call: Call
) -> PolicySubject | None:
    session = call.session(request)
    if _is_free(call, session, policies := _policies(call, session)):
        return None
    place = place_of(session)._replace(piped=isinstance(request, requests.PipeCommand))
    verdicts = _verdicts(call, session, policies, request.command, place, is_run=True)
    subject = _in_session(call, session, request.command, verdicts, type(request).__name__, is_command=True)
    names = tuple(sorted(each.name for each in policies if not each.is_open))
    return subject if _leaves_sandbox(call, session) else replace(subject, grantable=(place, names))


@subject_of.register
def _(request: requests.SendText, call: Call) -> PolicySubject | None:
    return _typing(call, request, request.text + "\r" * request.enter)


@subject_of.register
def _(request: requests.SendKeys, call: Call) -> PolicySubject | None:
    return _typing(call, request, "", request.keys)


@subject_of.register
def _(request: Advance, call: Call) -> PolicySubject | None:
    return _typing(call, request, request.text + "\r" * request.enter, request.keys)


@subject_of.register
def _(request: StepCommand, call: Call) -> PolicySubject | None:
    return _typing(call, request, request.send + "\r")


@subject_of.register
def _(request: StepSend, call: Call) -> PolicySubject | None:
    return _typing(call, request, request.send or "", request.keys)


@subject_of.register
def _(request: Upload, call: Call) -> PolicySubject:
    # Whether the destination is a directory is not known yet, so it is judged as both.
    paths = [request.remote, *(posixpath.join(request.remote, name) for name in request.files)]
    ours = ["upload", request.remote]
    subject = _transfer(call, request, shlex.join(["wt", *ours]), ours, [">", *paths], request.digest)
    options = ["--force"] * request.force + ["-p"] * request.preserve
    if subject.verdict.decision != "ask":
        tops = sorted({name.partition("/")[0] for name in request.files + request.directories})
        return replace(subject, text=shlex.join(["wt", "upload", *options, *tops, request.remote]))
    if not (request.digest and request.sources):
        raise DigestNeeded("an upload that needs approval must give its digest", "use ttyhelm's client")
    if (destination := call.destinations.get(request.remote)) is None:
        raise DestinationNeeded
    tops = [path for name, path, _ in request.sources if "/" not in name]
    total = sum(size for _, _, size in request.sources)
    shown = [
        ("from", f"{path} ({size} bytes{f', as {name}' * (name != posixpath.basename(path))})")
        for name, path, size in request.sources
    ]
    return replace(
        subject,
        text=f"{shlex.join(['wt', 'upload', *options, *tops, destination])}  # {total} bytes",
        verdict=subject.verdict._replace(parts=()),  # they name the command that it is like, which never runs
        shown=(*shown, ("to", destination), ("files", str(len(request.files)))),
    )


@subject_of.register
def _(request: Download, call: Call) -> PolicySubject:
    text = shlex.join(["wt", "download", *["-r"] * request.recursive, *request.remotes])
    return _transfer(call, request, text, ["download", *request.remotes], ["cat", *request.remotes])


@subject_of.register
def _(request: requests.StartSession, call: Call) -> PolicySubject | None:
    if request.implicit or call.caller.kind == "human":
        return None
    wanted = call.services.starter.wanted(request, call.caller)
    remote = is_remote(wanted.target, None)
    site = wanted.target.site_name if isinstance(wanted.target, Web) else None
    verdicts = [_OUT_OF_SANDBOX] if call.caller.sandboxed and _is_this_machine(wanted.target) else []
    if wanted.program and not is_interactive_shell(wanted.program):
        names = {wanted.policy or ("guarded" if remote else "open"), call.caller.inherited} - {None}
        verdicts += [_load(call, name).judge_argv(wanted.program, Place(site)) for name in names if name]
    words = [
        "wt",
        "session",
        "start",
        str(wanted.target),
        *(["--", *wanted.program] if wanted.program else []),
    ]
    directory = None if remote else request.cwd or call.caller.workspace
    return PolicySubject(
        shlex.join(words), strictest(verdicts), str(wanted.target), local_directory=directory
    )


@subject_of.register
def _(request: crew.SeatMember, call: Call) -> PolicySubject | None:
    held = "a crew member runs outside the sandbox" if call.caller.sandboxed else None
    return _crew_subject(call, ["seat", request.member], held)


@subject_of.register
def _(request: crew.AnswerDialog, call: Call) -> PolicySubject | None:
    held = "it answers a member's dialog" if call.caller.is_tool else None
    return _crew_subject(call, ["answer", request.pane, request.option], held, request.pane, request.option)


@subject_of.register
def _(request: crew.SendMessage, call: Call) -> PolicySubject | None:
    if request.message and not request.as_command:
        return None
    if (
        call.services.crew.find(request.pane, call.caller.workspace).book.sent_with(request.token)
        and request.message
    ):
        return None  # it has been typed, and only its result is wanted
    held = "it runs a member's command, or answers its dialog" if call.caller.is_tool else None
    option = None if request.message else ""
    return _crew_subject(call, ["send", request.pane, request.message], held, request.pane, option)


@subject_of.register
def _(request: AskApproval, call: Call) -> PolicySubject:
    verdict = Verdict("ask", request.reason)
    return PolicySubject(request.text, verdict, socket.gethostname(), local_directory=call.caller.workspace)


def _typing(
    call: Call, request: requests.SessionRequest[Any], text: str, named_keys: list[str] | None = None
) -> PolicySubject | None:
    """The subject for keys, which are judged by the lines that they enter."""
    session = call.session(request)
    keys = text + encode_keys(named_keys or [], application_cursor=False).decode(errors="replace")
    typed = text.replace("\r", "<Enter>") + "".join(f"<{key}>" for key in named_keys or [])
    policies = _policies(call, session)
    if _is_free(call, session, policies) or set(keys) <= _ONLY_INTERRUPTS:
        return None
    view = session.view()
    line = session.input_line(view)
    left, entered = line.after(keys)
    text = "\n".join(each.text for each in entered if each.exact)
    entries = (session.state.entries,)  # any of them may have been a `cd` in a shell that we do not know
    if not line.at_shell:
        run, is_exact = session.runs.current, all(each.exact for each in entered)
        running, paging = run.command if run else session.state.last_line, appearance(view) == "pager"
        finding = of_keys(running or "", keys, text if is_exact else None, paging=paging)
        program = _typing_into_program(session, finding)
        is_allowed = all(each.allows(finding) for each in policies) and not _leaves_sandbox(call, session)
        # A change that is known for one is approved by itself, and never with all that may be typed after it.
        is_known_change = finding.effect in ("change", "destroy") and not asks_for_password(view)
        own = [program.verdict] if is_known_change and not is_allowed else []
        if not is_allowed and not own:
            approval = call.services.approvals.find(call.caller, program.key)
            if not approval or (approval.state, approval.context) != ("approved", program.context()):
                typed = "(hidden, as a password may be asked for)" if asks_for_password(view) else typed
                return replace(program, shown=(("types", typed), ("then", _FURTHER_TYPING)))
        elif paging and finding.kind == "read":
            return None
        # A line that the program leaves unread goes to the shell. A password must not show in a request.
        is_judged = (is_allowed or not view.alt_screen) and not asks_for_password(view)
        place = place_of(session, between_commands=True)
        objections = [call.verdicts.of(each.objections, text, place) for each in policies if is_judged]
        return PolicySubject(text, strictest(own + objections), program.host, session, moment=entries)
    if not all(each.exact for each in entered) or any(map(expands_history, text.split("\n"))):
        unknown = Verdict("ask", "the line was edited or recalled, so its text cannot be known")
        moment = session.state.input_offset, line.text
        return _in_session(call, session, f"{keys!r} after: {view.line}", [unknown], moment=moment)
    place = place_of(session, between_commands=True)
    if not entered:
        for each in policies:  # once a line is begun, the shell can no longer be asked where it is
            call.verdicts.of(each.judge, left.text, place)
        return None
    verdicts = _verdicts(call, session, policies, text, place)
    subject = _in_session(call, session, text, verdicts, moment=entries)
    if subject.verdict.decision == "ask" and place.can_ask:  # the person is shown where it would run
        raise DirectoryNeeded
    return subject


def place_of(session: Session, *, between_commands: bool = False) -> Place:
    """Where a line would run. `between_commands` is for a request that does not wait for the prompt."""
    state = session.state
    if not state.context or session.header.framing == "verbatim":
        return Place(session.header.site)
    place = Place(session.header.site, user=state.context.user)
    if state.stamps:
        is_whole = len(state.context.directory.encode(errors="replace")) < _LONGEST_DIRECTORY
        return place._replace(directory=state.context.directory if is_whole else None)
    is_free = state.phase is Phase.AT_PROMPT and state.line.is_empty and not session.keyboard.hold
    return place._replace(can_ask=is_free or not between_commands)


def _verdicts(
    call: Call, session: Session, policies: list[Policy], line: str, place: Place, *, is_run: bool = False
) -> list[Verdict]:
    """Judges a line, and also what a shell in another locale would make of its bytes.

    The shell that gets a run checks its own locale, but one that the run starts does not.
    """
    readings = [line]
    if bytewise := read_bytewise(line, session.header.encoding):
        is_checked = is_run and session.header.framing == "exact" and len(line) <= LONG_TEXT
        if not is_checked or any(list(all_commands(each)) != [each] for each in commands_in(line)):
            readings.append(bytewise)
    return [call.verdicts.of(each.judge, reading, place) for reading in readings for each in policies]


def _typing_into_program(session: Session, finding: Finding) -> PolicySubject:
    verdict = Verdict("ask", finding.reason, effect=finding.effect)
    program = session.scheduler.holder() or "the program at the terminal"
    return PolicySubject(f"type into {program}", verdict, _host(session), session, lasting=True)


def _in_session(
    call: Call, session: Session, text: str, verdicts: list[Verdict], *details: Any, **rest: Any
) -> PolicySubject:
    verdict = strictest(verdicts + [_OUT_OF_SANDBOX] * _leaves_sandbox(call, session))
    return PolicySubject(text, verdict, _host(session), session, details, **rest)


def _crew_subject(
    call: Call, words: list[str], held: str | None, pane: str | None = None, option: str | None = None
) -> PolicySubject | None:
    """`option` is what would be chosen in the pane's dialog. An empty one is Enter."""
    if call.caller.kind == "human":
        return None
    words = ["wt", "crew", *words]
    policy = _load(call, call.caller.inherited or "open")
    verdict = policy.judge_argv(words, default="ask" if held else None)
    if held and verdict.parts and all(each.by_default for each in verdict.parts):
        verdict = Verdict("ask", held)
    subject = PolicySubject(
        shlex.join(words), verdict, socket.gethostname(), local_directory=call.caller.workspace
    )
    if not pane:
        return subject
    seat = call.services.crew.find(pane, call.caller.workspace)
    shown: tuple[tuple[str, str], ...] = ()
    if option is not None and verdict.decision == "ask" and (dialog := seat.look().dialog):
        chosen = dialog.find(option) if option else dialog.highlight
        label = "none is highlighted" if chosen is None else dialog.options[chosen]
        shown = (("question", dialog.question), ("option", label))
    # The last input stands for the dialog too: an approval must not answer the next one, even if it is alike.
    return replace(
        subject, session=seat.session, shown=shown, moment=(seat.session.state.input_offset, shown)
    )


def _transfer(
    call: Call, request: Upload | Download, text: str, ours: list[str], like: list[str], *details: Any
) -> PolicySubject:
    """The subject for an upload or a download.

    The rules for the command that it is `like`, which writes or reads its paths, hold for it too.
    """
    session = call.session(request)
    place, verdicts = place_of(session), []
    for policy in _policies(call, session):
        if not policy.is_open:
            verdicts.append(policy.judge_argv(["wt", *ours], place, default="allow")._replace(effect="read"))
            verdicts.append(policy.judge_argv(like, place)._replace(part=None))
    return _in_session(call, session, text, verdicts, *details, is_command=True)


def _policies(call: Call, session: Session) -> list[Policy]:
    """The policies that govern this caller in a session. For a human, only one that they ask for."""
    caller = call.caller
    names = {caller.policy, caller.inherited, session.policy if caller.kind == "agent" else None}
    return [_load(call, name, session.header.workspace) for name in names if name]


def _load(call: Call, name: str, *workspaces: str) -> Policy:
    return load_policy(name, call.registry.home.config, call.caller.workspace, *workspaces)


def _is_free(call: Call, session: Session, policies: list[Policy]) -> bool:
    return all(each.is_open for each in policies) and not _leaves_sandbox(call, session)


def _leaves_sandbox(call: Call, session: Session) -> bool:
    return call.caller.sandboxed and not session.header.remote


def _is_this_machine(target: Target) -> bool:
    if isinstance(target, Ssh):
        return target.host.lower() in ("localhost", "::1", socket.gethostname()) or target.host.startswith(
            "127."
        )
    return isinstance(target, Local | Docker)


def _host(session: Session) -> str:
    context, target = session.state.context, session.header.target
    if not context:
        return target
    way = "through a local session" if session.is_remote and not session.header.remote else target
    return f"{context.user}@{context.host} ({way})"


def variables_in(text: str) -> Collection[str]:
    return {name for name in _VARIABLE.findall(text) if not _EVER_CHANGING.fullmatch(name)}


def _digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()
