"""What a request would do, in words that a policy can judge and a human can approve."""

import posixpath
import shlex
import socket
import time
from dataclasses import dataclass
from functools import singledispatch
from typing import Any

from ttyhelm.api import crew, requests
from ttyhelm.api.approvals import AskApproval
from ttyhelm.api.errors import Denied
from ttyhelm.api.files import Download, Upload
from ttyhelm.api.interaction import StartInteraction, StepCommand, StepSend
from ttyhelm.api.jobs import StartJob
from ttyhelm.api.record import Request
from ttyhelm.live.run import Run
from ttyhelm.live.session import Session
from ttyhelm.policy.files import load_policy
from ttyhelm.policy.policy import Policy, Verdict, strictest
from ttyhelm.service.call import Call
from ttyhelm.shell.verbatim import expands_history
from ttyhelm.terminal.keys import encode_keys
from ttyhelm.transports.foreground import is_interactive_shell
from ttyhelm.transports.opener import is_remote
from ttyhelm.transports.targets import Docker, Local, Ssh, Target, Web

_OUT_OF_SANDBOX = Verdict("ask", "a local terminal is outside the sandbox")
_ONLY_INTERRUPTS = set(b"\x03\x1a\x1c")
_PROMPT_RETURNS_S = 0.5


@dataclass(frozen=True)
class Act:
    text: str
    verdict: Verdict
    host: str
    session: Session | None = None
    bound_to: tuple[Any, ...] = ()  # besides the text and the caller: an approval holds only for these
    lasting: bool = False  # an approval holds for as long as they do, not just once
    run: Run | None = None  # it is moot once this has ended
    place: tuple[int, ...] | None = None  # the session's; an approval holds only there
    outlives_session: bool = False


@singledispatch
async def act_of(request: Request[Any], call: Call) -> Act | None:
    """None for a request that only reads, or that no policy governs."""
    return None


@act_of.register
async def _(
    request: requests.RunCommand | requests.PipeCommand | StartJob | StartInteraction, call: Call
) -> Act | None:
    session = call.session(request)
    _check_not_a_pane(call, session)
    if _is_free(call, session, policies := _policies(call, session)):
        return None
    verdicts = [each.judge(request.command, site=session.header.site) for each in policies]
    adopts = getattr(request, "adopt_shell", False)
    return _in_session(call, session, request.command, verdicts, type(request), adopts)


@act_of.register
async def _(request: requests.SendText, call: Call) -> Act | None:
    keys = b"" if request.secret else (request.text + "\r" * request.enter).encode(errors="replace")
    return await _typing(call, request, keys + encode_keys(request.keys or [], application_cursor=False))


@act_of.register
async def _(request: requests.SendKeys, call: Call) -> Act | None:
    return await _typing(call, request, encode_keys(request.keys, application_cursor=False))


@act_of.register
async def _(request: StepCommand, call: Call) -> Act | None:
    return await _typing(call, request, request.send.encode(errors="replace") + b"\r")


@act_of.register
async def _(request: StepSend, call: Call) -> Act | None:
    keys = encode_keys(request.keys or [], application_cursor=False)
    return await _typing(call, request, (request.send or "").encode(errors="replace") + keys)


@act_of.register
async def _(request: Upload, call: Call) -> Act:
    sources = sorted({name.partition("/")[0] for name in request.files + request.directories})
    options = ["--force"] * request.force + ["-p"] * request.preserve
    text = f"{shlex.join(['wt', 'upload', *options, *sources, request.remote])}  # {request.size} bytes"
    # Whether the destination is a directory is not known yet, so it is judged as both.
    paths = [request.remote, *(posixpath.join(request.remote, name) for name in request.files)]
    return _transfer(
        call, request, text, ["upload", request.remote], [">", *paths], request.modified_at, *request.files
    )


@act_of.register
async def _(request: Download, call: Call) -> Act:
    text = shlex.join(["wt", "download", *["-r"] * request.recursive, *request.remotes])
    return _transfer(call, request, text, ["download", *request.remotes], ["cat", *request.remotes])


@act_of.register
async def _(request: requests.StartSession, call: Call) -> Act | None:
    if request.implicit or call.caller.kind == "human":
        return None
    wanted = call.services.starter.wanted(request, call.caller)
    remote = is_remote(wanted.target, None)
    site = wanted.target.site_name if isinstance(wanted.target, Web) else None
    verdicts = [_OUT_OF_SANDBOX] if call.caller.sandboxed and _is_this_machine(wanted.target) else []
    if wanted.program and not is_interactive_shell(wanted.program):
        names = {wanted.policy or ("guarded" if remote else "open"), call.caller.inherited} - {None}
        verdicts += [_load(call, name).judge_argv(wanted.program, site=site) for name in names if name]
    words = [
        "wt",
        "session",
        "start",
        str(wanted.target),
        *(["--", *wanted.program] if wanted.program else []),
    ]
    return Act(shlex.join(words), strictest(verdicts), str(wanted.target))


@act_of.register
async def _(request: crew.SeatMember, call: Call) -> Act | None:
    held = "a crew member runs outside the sandbox" if call.caller.sandboxed else None
    return _crew_act(call, ["seat", request.member], held)


@act_of.register
async def _(request: crew.AnswerDialog, call: Call) -> Act | None:
    held = "it answers a member's dialog" if call.caller.is_tool else None
    return _crew_act(call, ["answer", request.pane, request.option], held, request.pane)


@act_of.register
async def _(request: crew.SendMessage, call: Call) -> Act | None:
    if request.message and not request.as_command:
        return None
    held = "it runs a member's command, or answers its dialog" if call.caller.is_tool else None
    return _crew_act(call, ["send", request.pane, request.message], held, request.pane)


@act_of.register
async def _(request: AskApproval, call: Call) -> Act:
    return Act(request.text, Verdict("ask", request.reason), socket.gethostname())


async def _typing(call: Call, request: requests.SessionRequest[Any], keys: bytes) -> Act | None:
    with call.session(request) as session:
        _check_not_a_pane(call, session)
        policies, site = _policies(call, session), session.header.site
        if _is_free(call, session, policies) or set(keys) <= _ONLY_INTERRUPTS:
            return None
        approvals = call.services.approvals
        if not approvals.stands(call.caller, _typing_into_program(call, session)):
            # What was just entered, such as `cd`, is no program to ask about.
            await session.console.pulse.until(
                lambda: session.entry.at_shell, time.monotonic() + _PROMPT_RETURNS_S
            )
        entry = session.entry
        _, lines = entry.after(keys)
        text = "\n".join(line or "" for line in lines)
        if not entry.at_shell:
            program = _typing_into_program(call, session)
            if not approvals.stands(call.caller, program):
                return program
            # A line that the program leaves unread goes to the shell.
            named = (
                []
                if session.console.screen.alt_screen
                else [each.objections(text, site=site) for each in policies]
            )
            return Act(text, strictest(named), program.host, session, program.bound_to)
        if None in lines or any(map(expands_history, text.split("\n"))):
            unknown = Verdict("ask", "the line was edited or recalled, so its text cannot be known")
            shown = session.console.screen.before_cursor()
            return _in_session(
                call, session, f"{keys.decode()!r} after: {shown}", [unknown], session.console.last_input
            )
        return (
            _in_session(call, session, text, [each.judge(text, site=site) for each in policies])
            if lines
            else None
        )


def _typing_into_program(call: Call, session: Session) -> Act:
    verdict = Verdict("ask", "what is typed into a program that is not a shell cannot be judged")
    program = session.runner.readiness.holder() or "the program at the terminal"
    book = session.console.book
    bound_to = (session.header.id, book.last_number, session.shell_lines)
    return Act(
        f"type into {program}", verdict, _host(session), session, bound_to, lasting=True, run=book.current
    )


def _in_session(call: Call, session: Session, text: str, verdicts: list[Verdict], *more: Any) -> Act:
    verdict = strictest(verdicts + [_OUT_OF_SANDBOX] * _leaves_sandbox(call, session))
    header = session.header
    # `wsh` opens a session for each call. The request that is sent again comes in a new one.
    is_one_off = header.transient and header.remote
    bound_to = ((header.target_identity, header.site, header.program) if is_one_off else header.id, *more)
    return Act(
        text, verdict, _host(session), session, bound_to, place=session.place, outlives_session=is_one_off
    )


def _crew_act(call: Call, words: list[str], held: str | None, pane: str | None = None) -> Act | None:
    if call.caller.kind == "human":
        return None
    words = ["wt", "crew", *words]
    policy = _load(call, call.caller.inherited or "open")
    verdict = policy.judge_argv(words, default="ask" if held else None)
    if held and verdict.reason.startswith("no rule"):
        verdict = Verdict("ask", held)
    session = call.services.crew.find(pane, call.caller.workspace).session if pane else None
    # The screen stands for the dialog: an approval must not answer the next one.
    dialog = (session.header.id, session.console.last_input) if session else ()
    return Act(shlex.join(words), verdict, socket.gethostname(), session, dialog)


def _transfer(
    call: Call, request: Upload | Download, text: str, ours: list[str], like: list[str], *more: Any
) -> Act:
    """The rules for the command that it is `like`, which writes or reads its paths, hold for it too."""
    with call.session(request) as session:
        site, verdicts = session.header.site, []
        for policy in _policies(call, session):
            if not policy.is_open:
                verdicts.append(policy.judge_argv(["wt", *ours], site=site, default="allow"))
                verdicts.append(policy.judge_argv(like, site=site)._replace(part=None))
        return _in_session(call, session, text, verdicts, *more)


def _policies(call: Call, session: Session) -> list[Policy]:
    """A human is governed only by a policy that they ask for."""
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
    identity = session.console.book.identity
    return f"{identity.user}@{identity.host} ({session.header.target})" if identity else session.header.target


def _check_not_a_pane(call: Call, session: Session) -> None:
    if session.header.member and call.caller.is_tool:
        raise Denied(f"{session.header.name} is a crew member's pane", "use crew_send or crew_answer")
