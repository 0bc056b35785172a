"""Which policies govern a request, where it would act, and what they say of a line."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from ttyhelm.charsets import read_bytewise
from ttyhelm.live.scheduler import ContextNeeded
from ttyhelm.live.session import Session
from ttyhelm.live.state import Phase
from ttyhelm.policy.caller import default_policy
from ttyhelm.policy.files import load_policy
from ttyhelm.policy.keys import UNJUDGED
from ttyhelm.policy.permissions import Permission, permissions_for
from ttyhelm.policy.places import Place
from ttyhelm.policy.policy import Policy, Verdict, strictest
from ttyhelm.policy.rules import Decision
from ttyhelm.policy.syntax import commands_in
from ttyhelm.policy.wrappers import all_commands
from ttyhelm.service.call import Call
from ttyhelm.service.subjects.subject import PolicySubject
from ttyhelm.service.verdicts import LONG_TEXT
from ttyhelm.shell.exports import names_used

OUT_OF_SANDBOX = Verdict("ask", "a local terminal is outside the sandbox")
_LONGEST_DIRECTORY = 250  # the shell cuts its answer there


def policies_for(call: Call, session: Session, *, may_be_remote: bool = False) -> list[Policy]:
    """The policies that govern this caller in a session. For a human, only one that they ask for."""
    caller = call.caller
    own = session.header.policy or default_policy(remote=may_be_remote or session.is_remote)
    names = {caller.policy, caller.inherited, own if caller.kind == "agent" else None}
    return [named_policy(call, name, session.header.workspace) for name in names if name]


def named_policy(call: Call, name: str, *workspaces: str) -> Policy:
    return load_policy(name, call.registry.home.config, call.caller.workspace, *workspaces)


def is_ungoverned(call: Call, session: Session, policies: list[Policy]) -> bool:
    return all(each.is_open for each in policies) and not leaves_sandbox(call, session)


def holds_typing(policies: list[Policy]) -> bool:
    """Whether keys may come to ask. The shell is then asked for its directory while it still can be."""
    return not all(each.allows(UNJUDGED) for each in policies)


def leaves_sandbox(call: Call, session: Session) -> bool:
    return call.caller.sandboxed and not session.header.remote


def place_of(session: Session, *, between_commands: bool = False, asked_since: float = 0.0) -> Place:
    """Where a line would run. `between_commands` is for a request that does not wait for the prompt.

    An adopted shell can go unnoticed, so what it said before `asked_since` is asked again if it can be.
    """
    state = session.state
    if not state.context or session.header.framing == "verbatim":
        return Place(session.header.site, is_lost=True)
    place = Place(session.header.site, user=state.context.user)
    is_free = state.phase is Phase.AT_PROMPT and state.line.is_empty and not session.keyboard.hold
    is_outdated = is_free and not state.in_own_shell and session.console.last_run_end < asked_since
    if (directory := session.surroundings.directory) is not None and not is_outdated:
        is_whole = len(directory.encode(errors="replace")) < _LONGEST_DIRECTORY
        return place._replace(directory=directory if is_whole else None, is_lost=not is_whole)
    can_ask = is_free or not between_commands
    return place._replace(can_ask=can_ask, is_lost=not can_ask)


def host_of(session: Session) -> str:
    context, target = session.state.context, session.header.target
    if not context:
        return target
    way = "through a local session" if session.is_remote and not session.header.remote else target
    return f"{context.user}@{context.host} ({way})"


def judge_line(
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


def judge_transfer(
    policies: list[Policy], place: Place, ours: list[str], *like: list[str], default: Decision | None = None
) -> list[Verdict]:
    """Judges `wt` with the words `ours`, and the commands that would read or write the same paths."""
    verdicts = []
    for policy in (each for each in policies if not each.is_open):
        verdicts.append(policy.judge_argv(["wt", *ours], place, default="allow")._replace(effect="read"))
        verdicts += [policy.judge_argv(each, place, default=default)._replace(part=None) for each in like]
    return verdicts


def grantable(
    call: Call, session: Session, subject: PolicySubject, needs: Callable[[], tuple[Permission, ...]]
) -> PolicySubject:
    """The subject, with what a grant must give for it. No grant leads out of a sandbox."""
    names = tuple(sorted(each.name for each in policies_for(call, session) if not each.is_open))
    return subject if leaves_sandbox(call, session) else replace(subject, needs=needs, policies=names)


def grantable_line(call: Call, session: Session, subject: PolicySubject, place: Place) -> PolicySubject:
    def needs() -> tuple[Permission, ...]:
        if place.can_ask or (place.directory and session.surroundings.environment is None):
            raise ContextNeeded(names_used(subject.text))
        return permissions_for(subject.text, subject.verdict.parts, place)

    return grantable(call, session, subject, needs)


def in_session(
    call: Call, session: Session, text: str, verdicts: list[Verdict], *details: Any, **rest: Any
) -> PolicySubject:
    verdict = strictest(verdicts + [OUT_OF_SANDBOX] * leaves_sandbox(call, session))
    return PolicySubject(text, verdict, host_of(session), session, details, **rest)
