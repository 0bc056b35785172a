"""The machine that `wsh`, `wcp` and `wt-ssh` are given: a live session, else a site, else a host."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from ttyhelm.api.errors import BadRequest, Error
from ttyhelm.api.requests import FindSession, GetStatus, ListSessions, StartSession, StopSession
from ttyhelm.api.results import Status
from ttyhelm.cli.connection import start_transient
from ttyhelm.client.attach import attach
from ttyhelm.client.link import Client
from ttyhelm.client.pipe import output_of

_SSH = "ssh://"
_WITH_USER = re.compile(r"([^:/]+)@([^@/]+)")


@contextmanager
def reach(
    caller: Client, request: StartSession, user: str | None = None, *, may_ask: bool = True
) -> Iterator[Status]:
    """Gives the session for the request's target, and stops it afterwards if it was started for this.

    Only ssh can choose whom it logs in as. Anywhere else, `user` must be the one that the shell runs as.
    """
    found = _live(caller, request)
    # A site that is named gets the host as it is written, since its gateway may take USER@HOST.
    if not found and not request.site and (named := _WITH_USER.fullmatch(request.target or "")):
        user, request.target = _one_user(user, named[1]), named[2]
        found = _live(caller, request)
    if user and request.target and request.target.startswith(_SSH):
        own, _, host = request.target.removeprefix(_SSH).rpartition("@")
        request.target = f"{_SSH}{_one_user(own, user)}@{host}"
        user = None
    status = found or _start(caller, request, may_ask)
    try:
        if status.state == "login_pending" and may_ask and os.isatty(0) and os.isatty(1):
            attach(caller, status.name, until_login=True)
        if user:
            _check_user(caller, status.name, user)
        yield status
    finally:
        if status.transient and not found:
            with suppress(Error):
                caller.call(StopSession(session=status.name))


def _live(caller: Client, request: StartSession) -> Status | None:
    if request.target is None and not request.site and not request.like:
        return caller.call(GetStatus(session=request.session))
    if request.session or request.site or not request.target or "://" in request.target:
        return None
    return next(iter(caller.call(FindSession(name=request.target))), None)


def _start(caller: Client, request: StartSession, may_ask: bool) -> Status:
    """A name that leads nowhere may be a session's, mistyped."""
    try:
        return start_transient(caller, request, may_ask=may_ask)
    except BadRequest as error:
        names = [each.name for each in caller.call(ListSessions()) if not each.transient]
        from difflib import get_close_matches  # only a mistake pays for it

        if near := get_close_matches(request.target or "", set(names) - {request.target}, n=1):
            error.advice = f"did you mean the session {near[0]}? If not, " + error.advice
        raise


def _one_user(first: str | None, second: str) -> str:
    if first and first != second:
        raise BadRequest(f"two users are named, {first} and {second}", "give one")
    return second


def _check_user(caller: Client, name: str, user: str) -> None:
    actual = output_of(caller, name, "id -un").decode(errors="replace").strip().rpartition("\n")[2]
    if actual != user:
        message = f"the terminal is logged in as {actual or 'a user with no name'}, not as {user}"
        raise BadRequest(f"{message}, so nothing ran", "it cannot choose its user: leave out USER@ or -l")
