"""The subject for forwarding a port."""

import shlex

from ttyhelm.api.forwards import Forward, Route
from ttyhelm.policy.effects import Finding
from ttyhelm.policy.policy import Verdict, strictest
from ttyhelm.service.call import Call
from ttyhelm.service.consent import check_allowed, consent_for
from ttyhelm.service.subjects.judging import host_of, place_of, policies_for
from ttyhelm.service.subjects.subject import PolicySubject, subject_of

_OUT_OF_SANDBOX = Verdict("ask", "it listens on this machine, outside the sandbox")
_MAY_WRITE = Verdict("ask", "what passes through it is not judged, and this policy allows only reads")
_LEAST_WRITE = Finding("scratch", "")


@subject_of.register
def _(request: Forward, call: Call) -> PolicySubject:
    session, routes = call.session(request), [Route.parse(each) for each in request.routes]
    site = call.registry.settings.last_good.sites.get(session.header.site or "")
    check_allowed(site)
    policies = policies_for(call, session)
    verdicts = [
        policy.judge_argv(
            ["wt", "forward", f"{each.host}:{each.host_port}"], place_of(session), default="allow"
        )
        for policy in policies
        for each in routes
    ]
    if call.caller.kind == "agent" and request.routes != session.approved_forwards:
        verdicts += consent_for(site)
    verdicts += [_MAY_WRITE for policy in policies if not policy.allows(_LEAST_WRITE)]
    verdicts += [_OUT_OF_SANDBOX] * call.caller.sandboxed
    words = ["wsh", "-s", session.header.name, *(word for each in routes for word in ("-L", str(each)))]
    return PolicySubject(shlex.join(words), strictest(verdicts), host_of(session), session)
