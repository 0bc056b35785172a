"""The subjects for running a command, starting a session, and an action that a caller describes."""

import shlex
import socket

from ttyhelm.api import requests
from ttyhelm.api.approvals import AskApproval
from ttyhelm.api.interaction import StartInteraction
from ttyhelm.api.jobs import StartJob
from ttyhelm.policy.caller import default_policy
from ttyhelm.policy.keys import opens_prompt
from ttyhelm.policy.permissions import Permission
from ttyhelm.policy.places import DirectoryNeeded, Place
from ttyhelm.policy.policy import Policy, Verdict, strictest
from ttyhelm.service.call import Call
from ttyhelm.service.consent import consent_for, site_of
from ttyhelm.service.subjects.judging import (
    OUT_OF_SANDBOX,
    grantable_line,
    holds_typing,
    in_session,
    is_ungoverned,
    judge_line,
    named_policy,
    place_of,
    policies_for,
)
from ttyhelm.service.subjects.subject import PolicySubject, subject_of
from ttyhelm.service.wanted import wanted_by
from ttyhelm.transports.foreground import is_interactive_shell
from ttyhelm.transports.opener import is_remote
from ttyhelm.transports.targets import Docker, Gateway, Local, Ssh, Target, Web


@subject_of.register
def _(
    request: requests.RunCommand | requests.PipeCommand | StartJob | StartInteraction, call: Call
) -> PolicySubject | None:
    session = call.session(request)
    if is_ungoverned(call, session, policies := policies_for(call, session)):
        return None
    place = place_of(session)._replace(piped=isinstance(request, requests.PipeCommand))
    verdicts = judge_line(call, session, policies, request.command, place, is_run=True)
    kind = type(request).__name__
    if isinstance(request, requests.PipeCommand) and request.terminal:
        verdicts += [_of_unseen_keys(each, place) for each in policies]
        kind += " on a terminal"
    subject = in_session(call, session, request.command, verdicts, kind, is_command=True)
    if place.can_ask and opens_prompt(request.command) and holds_typing(policies):
        raise DirectoryNeeded
    return grantable_line(call, session, subject, place)


@subject_of.register
def _(request: requests.StartSession, call: Call) -> PolicySubject | None:
    if request.implicit or call.caller.kind == "human":
        return None
    wanted = wanted_by(call.registry, request, call.caller)
    remote = is_remote(wanted.target, None)
    site = wanted.target.site_name if isinstance(wanted.target, Web | Gateway) else None
    directory = None if remote else request.cwd or call.caller.workspace
    place = Place(site, directory, is_lost=remote)
    verdicts = [OUT_OF_SANDBOX] if call.caller.sandboxed and _is_this_machine(wanted.target) else []
    if wanted.program and not is_interactive_shell(wanted.program):
        names = {wanted.policy or default_policy(remote=remote), call.caller.inherited}
        verdicts += [named_policy(call, name).judge_argv(wanted.program, place) for name in names if name]
    needs_consent = wanted.durable and not wanted.beside and not _is_live(call, request)
    if needs_consent or request.forwards:
        verdicts += consent_for(site_of(wanted.target))
    words = [
        "wt",
        "session",
        "start",
        *["--durable"] * wanted.durable,
        *(word for each in request.forwards or () for word in ("-L", each)),
        str(wanted.target),
        *(["--", *wanted.program] if wanted.program else []),
    ]
    return PolicySubject(
        shlex.join(words), strictest(verdicts), str(wanted.target), known_directory=directory
    )


@subject_of.register
def _(request: AskApproval, call: Call) -> PolicySubject:
    directory, permission = request.cwd or call.caller.workspace, None
    if request.grantable and call.caller.sandboxed:
        permission = Permission(request.grantable, directory, any_arguments=request.any_arguments)
    return PolicySubject(
        request.text,
        Verdict("ask", request.reason, effect=request.effect),
        socket.gethostname(),
        details=(request.reason, directory),  # an approval for the sandbox is none for the network
        known_directory=directory,
        in_sandbox=(permission, call.caller.workspace) if permission else None,
        no_grant="what goes beyond the sandbox, or shows secrets, is approved one call at a time",
    )


def _of_unseen_keys(policy: Policy, place: Place) -> Verdict:
    """Keys can make even `less` run anything, so a terminal counts as a program that is not known."""
    verdict, reason = policy.judge_argv(["wsh", "-t"], place), "it gets a terminal, whose keys are not judged"
    parts = tuple(part._replace(command=None, reason=reason) for part in verdict.parts)
    return verdict._replace(reason=reason, parts=parts)


def _is_live(call: Call, request: requests.StartSession) -> bool:
    """Whether it would only find a session. Then it needs no consent, and `Starter` opens none."""
    return call.name(request) in call.registry.live


def _is_this_machine(target: Target) -> bool:
    if isinstance(target, Gateway) and target.argv[0].rpartition("/")[2] in ("docker", "podman"):
        return True
    if isinstance(target, Ssh | Gateway):
        host = target.host.rpartition("@")[2].lower()
        return host in ("localhost", "::1", socket.gethostname()) or host.startswith("127.")
    return isinstance(target, Local | Docker)
