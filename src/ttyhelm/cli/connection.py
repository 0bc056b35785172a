"""How a command reaches the daemon, and gets a session."""

import os
import sys
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

from ttyhelm.api.errors import BadRequest, LoginRequired
from ttyhelm.api.requests import ListSessions, Login, StartSession
from ttyhelm.api.results import Status
from ttyhelm.cli.output import notify, wants_json
from ttyhelm.client.link import Client
from ttyhelm.client.session import Session
from ttyhelm.display import can_show_window


def client(
    policy: str | None = None, *, quiet: bool = False, as_ssh: bool = False, label: str = ""
) -> Client:
    """A terminal on stdin or stderr makes the caller a person: they may pipe into a command, or out of it."""
    on_notice = (lambda _: None) if quiet else lambda notice: notify(f"{label}: " * bool(label) + str(notice))
    has_terminal = os.isatty(0) or os.isatty(2)
    return Client(caller="cli", has_terminal=has_terminal, as_ssh=as_ssh, policy=policy, on_notice=on_notice)


def open_session(name: str | None) -> Session:
    return Session(client(), name)


def first_of(names: Sequence[str]) -> Session:
    """The session of a `-s` that may be repeated, where it is no fleet."""
    return open_session(next(iter(names), None))


def is_pattern(name: str) -> bool:
    return any(sign in name for sign in "*?[")


def is_fleet(names: Sequence[str]) -> bool:
    """Whether these values of `-s` ask for a report on each session. A pattern does, however few it finds."""
    return len(set(names)) > 1 or any(map(is_pattern, names))


def fleet_names(names: Sequence[str]) -> list[str]:
    """The sessions that these values of `-s` stand for. A pattern that finds none is an error."""
    found = []
    for name in names:
        found += (
            [each.name for each in client().call(ListSessions(pattern=name))] if is_pattern(name) else [name]
        )
    return list(dict.fromkeys(found))


def start_session(client: Client, request: StartSession) -> Status:
    """A person at a terminal is offered the sign-in that is missing, if a window can be shown."""
    try:
        return client.call(request)
    except LoginRequired as error:
        is_attended = os.isatty(0) and os.isatty(2) and not wants_json() and can_show_window(request.env)
        names_site = request.target or request.host or request.site
        if not is_attended or "login" not in error.advice.actions or not names_site:
            raise
        notify(error.message)
        print("Open the browser to sign in? [Y/n] ", end="", file=sys.stderr, flush=True)
        if os.read(0, 1024).lower() not in (b"\n", b"y\n", b"yes\n"):
            raise
    client.call(
        Login(
            target=request.host or request.target or "", site=request.site, cwd=request.cwd, env=request.env
        )
    )
    return client.call(request)


def start_transient(client: Client, request: StartSession, *, may_ask: bool = True) -> Status:
    """A session that ends with this process, unless the name is that of a live one."""
    request.transient = True
    request.session = request.session or f"{Path(sys.argv[0]).name}-{os.urandom(4).hex()}"
    return start_session(client, request) if may_ask else client.call(request)


def check_no_misplaced_session(words: Sequence[str]) -> None:
    """Refuses `ls -s prod` and `prod -- ls` if that is a session: they would run on some other machine."""
    named = {name for option, name in pairwise(words) if option in ("-s", "--session")}
    named |= set(words[:1] if list(words[1:2]) == ["--"] else ())
    if named and (meant := sorted(named & {each.name for each in client().call(ListSessions())})):
        hint = f"put `-s {meant[0]}` before the command, or put -- before the command to run it as it is"
        raise BadRequest(
            f"{meant[0]} is a session, but here it is a word of the command, so nothing ran", hint
        )
