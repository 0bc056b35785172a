"""Session names."""

import hashlib
import os
import re
from functools import lru_cache
from pathlib import Path
from typing import Any

from ttyhelm.api import requests
from ttyhelm.api.advice import step
from ttyhelm.api.errors import BadRequest, NotFound
from ttyhelm.api.interaction import Advance
from ttyhelm.api.viewers import AskHuman, HandBack
from ttyhelm.journal.journal import Header
from ttyhelm.live.session import Session
from ttyhelm.policy.caller import Caller, name_behind
from ttyhelm.service.jobs import Job

_NAME = re.compile(r"\w[\w.@+-]*")
_MAX_BYTES = 100
_LOOKS = (requests.TakeSnapshot, requests.WaitText, requests.WaitQuiet)
_TYPES = (requests.SendText, requests.SendKeys, requests.Interrupt, Advance, AskHuman, HandBack)


def session_name(given: str | None, caller: Caller) -> str:
    """The session that a caller means. With no name, a model has its own, and all others the workspace's."""
    if given is None and caller.is_tool:
        return re.sub(r"[^A-Za-z0-9]+", "-", caller.id).strip("-")[:_MAX_BYTES] or "tool"
    return _of_workspace(caller.workspace) if given is None else _checked(given)


def is_named(header: Header) -> bool:
    """Whether someone chose its name, and it is no crew member's and does not belong to a `wsh` or `wcp`."""
    is_default = header.unnamed or header.name == _of_workspace(header.workspace)
    return not (is_default or header.member or header.transient or header.job_of)


def terminal_of_job(live: dict[str, Session], job: Job, request: requests.SessionRequest[Any]) -> str:
    """Where a look or a key goes that names a job as its session. Never to what has come after that job."""
    if not isinstance(request, _LOOKS + _TYPES):
        hint = "name a session; a job's id does only for keys, waits and a look at its screen"
        raise BadRequest(f"{job.id} is a job, and not a session", hint)
    owner = next((each for each in live.values() if each.header.id == job.session_id), None)
    launch = owner.runs.by_serial.get(job.number) if owner else None
    if name := _terminal_running(live, (launch and launch.moved_to) or job.run_id, request):
        return name
    raise NotFound(f"{job.id} is no longer running", step("job_output", job=job.id) + " tells how it ended")


def job_in_front(live: dict[str, Session], name: str, request: requests.SessionRequest[Any]) -> str | None:
    """The terminal that a look or a key is meant for, if a job is the last thing that this session started.

    Once that job has ended, keys are for the session's own shell again.
    """
    session = live.get(name) if isinstance(request, _LOOKS + _TYPES) else None
    if not session or not (launch := session.runs.last) or not launch.moved_to:
        return None
    state, latest = session.state, [each for each in session.runs.recent() if each.kind != "internal"][-1:]
    if latest != [launch] or state.lines_since_run or not state.line.is_empty:
        return None
    return _terminal_running(live, launch.moved_to, request)


def _terminal_running(
    live: dict[str, Session], run_id: str, request: requests.SessionRequest[Any]
) -> str | None:
    """The session whose latest run that is. For keys, the run must still go on."""
    only_looks = isinstance(request, _LOOKS) or (isinstance(request, Advance) and not request.types)
    for terminal in live.values():
        if (job := terminal.runs.last) and job.id == run_id and (only_looks or not job.finished):
            return terminal.header.name
    return None


@lru_cache
def _of_workspace(workspace: str) -> str:
    folder = re.sub(r"[^A-Za-z0-9]+", "-", Path(workspace).name).strip("-")[:24] or "root"
    return f"{folder}-{hashlib.sha256(os.fsencode(workspace)).hexdigest()[:8]}"


@lru_cache
def _checked(given: str) -> str:
    if not _NAME.fullmatch(given) or len(name_behind(given).encode()) > _MAX_BYTES:
        hint = f"use up to {_MAX_BYTES} letters, digits and . _ - @ +, starting with a letter or digit"
        if {*"*?["} & {*given}:
            hint = "name one; only run, wait --done, interrupt, status and session stop of wt take a pattern"
        raise BadRequest(f"{given[:_MAX_BYTES]!r} is not a session name", hint)
    return given
