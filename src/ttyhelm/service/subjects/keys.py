"""The subjects for typing, at a shell or into a program."""

from dataclasses import replace
from typing import Any

from ttyhelm.api import requests
from ttyhelm.api.interaction import Advance, StepCommand, StepSend
from ttyhelm.live.foreground import View, appearance, asks_for_password
from ttyhelm.live.session import Session
from ttyhelm.policy.effects import Finding
from ttyhelm.policy.keys import UNJUDGED, of_keys, opens_prompt
from ttyhelm.policy.places import DirectoryNeeded
from ttyhelm.policy.policy import Policy, Verdict, strictest
from ttyhelm.service.call import Call
from ttyhelm.service.subjects.judging import (
    grantable_line,
    holds_typing,
    host_of,
    in_session,
    is_ungoverned,
    judge_line,
    leaves_sandbox,
    place_of,
    policies_for,
)
from ttyhelm.service.subjects.subject import PolicySubject, subject_of
from ttyhelm.service.subjects.whereabouts import elsewhere, moment_of
from ttyhelm.shell.verbatim import expands_history
from ttyhelm.terminal.keys import encode_keys

_FURTHER_TYPING = "whatever else it types into this program, until that ends"
_HOST_UNKNOWN = "the host that would get it is not known"
_ONLY_INTERRUPTS = set("\x03\x1a\x1c")


@subject_of.register
def _(request: requests.SendText, call: Call) -> PolicySubject | None:
    subject = _typing(call, request, request.text + "\r" * request.enter)
    if not (request.secret and subject):
        return subject
    # Nothing asks for a password, so this is input like any other, but its text must show nowhere.
    program = _typing_into_program(call.session(request), UNJUDGED)
    hidden = replace(program, host=subject.host, is_elsewhere=subject.is_elsewhere)
    if subject.lasting:
        return replace(hidden, shown=(("types", "(hidden, as it is a secret)"), ("then", _FURTHER_TYPING)))
    refusal = Verdict("deny", "the secret reads as a command that is not allowed without being shown")
    return None if subject.verdict.decision == "allow" else replace(hidden, verdict=refusal)


@subject_of.register
def _(request: requests.SendKeys, call: Call) -> PolicySubject | None:
    return _typing(call, request, "", request.keys, request.click)


@subject_of.register
def _(request: Advance, call: Call) -> PolicySubject | None:
    return _typing(call, request, request.text + "\r" * request.enter, request.keys, request.click)


@subject_of.register
def _(request: StepCommand, call: Call) -> PolicySubject | None:
    return _typing(call, request, request.send + "\r")


@subject_of.register
def _(request: StepSend, call: Call) -> PolicySubject | None:
    return _typing(call, request, request.send or "", request.keys)


def _typing(
    call: Call,
    request: requests.SessionRequest[Any],
    text: str,
    named_keys: list[str] | None = None,
    click: list[int] | None = None,
) -> PolicySubject | None:
    """The subject for keys, which are judged by the lines that they enter."""
    session = call.session(request)
    keys = text + encode_keys(named_keys or [], application_cursor=False).decode(errors="replace")
    typed = text.replace("\r", "<Enter>") + "".join(f"<{key}>" for key in named_keys or [])
    if click:
        keys = session.console.screen.click(click).decode(errors="replace") + keys
        typed = f"<click on column {click[0]}, row {click[1]}>{typed}"
    if set(keys) <= _ONLY_INTERRUPTS:
        return None
    view = session.view()
    other_place = elsewhere(session, view, keys)
    policies = policies_for(call, session, may_be_remote=bool(other_place and other_place.may_be_remote))
    if is_ungoverned(call, session, policies):
        return None
    subject = _judge_keys(call, session, policies, view, keys, typed)
    if not (subject and other_place):
        return subject
    shown = subject.shown
    if session.input_line(view).at_shell:  # its prompt is the best sign of where it is
        facts = ("into", _outer_program(session, view)), ("prompt", view.line.strip())
        shown = tuple((label, value) for label, value in facts if value)
    return replace(
        subject, host=other_place.host, is_elsewhere=True, shown=shown, needs=None, no_grant=_HOST_UNKNOWN
    )


def _judge_keys(
    call: Call, session: Session, policies: list[Policy], view: View, keys: str, typed: str
) -> PolicySubject | None:
    """`typed` is the keys as a person is shown them."""
    line = session.input_line(view)
    left, entered = line.after(keys)
    text = "\n".join(each.text for each in entered if each.exact)
    moment = moment_of(session, view)
    if not line.at_shell:
        run, is_exact = session.runs.current, all(each.exact for each in entered)
        running = _inner_line(session) or (run.command if run else "")
        paging = appearance(view) == "pager"
        finding = of_keys(running, keys, text if is_exact else None, paging=paging)
        program = _typing_into_program(session, finding)
        is_allowed = all(each.allows(finding) for each in policies) and not leaves_sandbox(call, session)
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
        shown = (("into", _program_in(session)),)
        verdict = strictest(own + objections)
        return replace(program, text=text, verdict=verdict, lasting=False, moment=moment, shown=shown)
    if not all(each.exact for each in entered) or any(map(expands_history, text.split("\n"))):
        unknown = Verdict("ask", "the line was edited or recalled, so its text cannot be known")
        moment += session.state.input_offset, line.text
        return in_session(call, session, f"{keys!r} after: {view.line}", [unknown], moment=moment)
    place = place_of(session, between_commands=True, asked_since=call.judged_since)
    if not entered:  # once a line is begun, the shell can no longer be asked where it is
        so_far = strictest(call.verdicts.of(each.judge, left.text, place) for each in policies)
        if so_far.decision == "ask" and place.can_ask:
            raise DirectoryNeeded
        return None
    if place.can_ask and opens_prompt(text) and holds_typing(policies):
        raise DirectoryNeeded
    verdicts = judge_line(call, session, policies, text, place)
    subject = in_session(call, session, text, verdicts, moment=moment)
    if subject.verdict.decision == "ask" and place.can_ask:  # the person is shown where it would run
        raise DirectoryNeeded
    if (run := session.runs.current) and (start := session.state.command_directory):  # a shell within ours
        subject = replace(subject, shown=(("into", f"{run.command}, which started in {start}"),))
    if len(entered) > 1 or not left.is_empty:
        return replace(subject, no_grant="what is typed after the first line may go to a program")
    return grantable_line(call, session, subject, place)


def _typing_into_program(session: Session, finding: Finding) -> PolicySubject:
    verdict = Verdict("ask", finding.reason, effect=finding.effect)
    return PolicySubject(
        f"type into {_program_in(session)}",
        verdict,
        host_of(session),
        session,
        lasting=True,
        known_directory=session.state.command_directory,
        no_grant="what typing into a program does depends on that program's state, which no rule can name",
    )


def _program_in(session: Session) -> str:
    run, inner = session.runs.current, _inner_line(session)
    if run and inner:  # it was started from a shell that the run opened
        return f"{inner}, within {run.command}"
    return session.scheduler.running() or "the program at the terminal"


def _inner_line(session: Session) -> str | None:
    """The line that an agent last entered at a shell, unless that left the shell."""
    line = session.state.last_line
    return None if not line or line.split()[:1] in (["exit"], ["logout"]) else line


def _outer_program(session: Session, view: View) -> str | None:
    """What leads to the shell that is at its prompt, if that is not the known one."""
    is_relayed = view.job and view.job.is_relay and not session.is_remote
    return session.scheduler.running() or (view.job.command if view.job and is_relayed else None)
