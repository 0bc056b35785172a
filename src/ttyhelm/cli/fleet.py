"""Starting, stopping and otherwise acting on many sessions at once."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from copy import copy
from typing import Any, TypeVar
from urllib.parse import urlsplit

from ttyhelm.api.errors import Error, LoginRequired
from ttyhelm.api.record import Record
from ttyhelm.api.requests import StartSession
from ttyhelm.api.results import Status
from ttyhelm.cli.connection import client, start_session
from ttyhelm.cli.output import remark, report
from ttyhelm.client.session import Session

Outcome = TypeVar("Outcome", bound=Record)

_STARTS_AT_ONCE = 8  # a bastion's sshd begins to drop logins at ten
_NAME_CHARACTERS = 90


def start_each(targets: Sequence[str], template: StartSession, policy: str | None) -> int:
    """Starts a session for each target, and gives 1 unless all were started."""
    requests = {}
    for target, name in names_for(targets).items():
        requests[name] = request = copy(template)
        request.session, request.target = name, target

    def start(name: str) -> Status:
        return client(policy, label=name).call(requests[name])

    outcomes = on_each(list(requests), start, at_once=_STARTS_AT_ONCE)
    for name, outcome in outcomes.items():
        if isinstance(outcome, LoginRequired):  # one at a time, as one sign-in may serve them all
            outcomes[name] = _tried(lambda at: start_session(client(policy, label=at), requests[at]), name)
    return report_each(outcomes, names_of)


def names_of(sessions: list[Status]) -> str:
    return "\n".join(each.name for each in sessions)


def names_for(targets: Sequence[str]) -> dict[str, str]:
    """A session's name for each target: its host, and more of the target only where two would clash."""
    choices = {target: _names(target) for target in targets}
    shorts = Counter(short for short, _ in choices.values())
    names: dict[str, str] = {}
    for target, (short, full) in choices.items():
        name = base = short if shorts[short] == 1 else full
        for number in range(2, len(choices) + 2):
            if name in names.values() or (name != short and name in shorts):
                name = f"{base}-{number}"
        names[target] = name
    return names


def _names(target: str) -> tuple[str, str]:
    """Its short name and its full one. Neither has any part of an address that may be a credential."""
    scheme, is_address, rest = target.partition("://")
    parts = rest.strip("/").split("/")
    if not is_address:
        short = full = "target" if re.search(r":.*@|[?#]", target) else target
    elif scheme.lower() in ("k8s", "site"):
        short, full = "-".join(parts[1:]) or parts[0], "-".join(parts)
    else:
        try:
            address = urlsplit(target)
            short = full = f"{address.hostname}-{address.port}" if address.port else str(address.hostname)
            if scheme.lower() == "docker":
                short = full = parts[0]
            if scheme.lower() == "ssh" and address.username:
                full = f"{address.username}@{short}"
        except ValueError:
            short = full = "target"
    return _as_name(short), _as_name(full)


def _as_name(text: str) -> str:
    return re.sub(r"[^\w.@+-]+", "-", text)[-_NAME_CHARACTERS:].lstrip(".@+-") or "target"


def on_sessions(names: Sequence[str], action: Callable[[Session], Outcome]) -> dict[str, Outcome | Error]:
    return on_each(names, lambda name: action(Session(client(label=name), name)), at_once=len(names))


def on_each(
    names: Sequence[str], action: Callable[[str], Outcome], *, at_once: int
) -> dict[str, Outcome | Error]:
    """What came of the action for each name. One that fails does not keep it from the others."""
    pool = ThreadPoolExecutor(at_once)
    try:
        return dict(zip(names, pool.map(lambda name: _tried(action, name), names), strict=True))
    finally:
        pool.shutdown(wait=False, cancel_futures=True)  # after Ctrl-C


def report_each(
    outcomes: dict[str, Outcome | Error], text: Callable[[list[Outcome]], str] | None = None
) -> int:
    """Prints the `text` for the successes and an error for each failure, and gives 1 if any failed."""
    results: list[dict[str, Any]] = []
    for name, outcome in outcomes.items():
        if isinstance(outcome, Error):
            results.append({"session": name, "ok": False, "error": outcome.as_dict()})
            remark(f"{name}: {outcome.code}: {outcome}")
        else:
            results.append({"session": name, "ok": True, **outcome.as_dict()})
    successes = [each for each in outcomes.values() if not isinstance(each, Error)]
    report({"results": results}, text(successes) if text and successes else None)
    return int(len(successes) < len(outcomes))


def _tried(action: Callable[[str], Outcome], name: str) -> Outcome | Error:
    try:
        return action(name)
    except Error as error:
        return error
