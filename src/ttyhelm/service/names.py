"""Session names."""

import hashlib
import os
import re
from functools import lru_cache
from pathlib import Path

from ttyhelm.api.errors import BadRequest
from ttyhelm.journal.journal import Header
from ttyhelm.policy.caller import Caller

_NAME = re.compile(r"\w[\w.@+-]*")
_MAX_BYTES = 100


def session_name(given: str | None, caller: Caller) -> str:
    """The session that a caller means. With no name, a model has its own, and all others the workspace's."""
    if given is None and caller.is_tool:
        return re.sub(r"[^A-Za-z0-9]+", "-", caller.id).strip("-")[:_MAX_BYTES] or "tool"
    return _of_workspace(caller.workspace) if given is None else _checked(given)


def is_named(header: Header) -> bool:
    """Whether someone chose its name, and it is no crew member's and does not belong to a `wsh` or `wcp`."""
    is_default = header.unnamed or header.name == _of_workspace(header.workspace)
    return not (is_default or header.member or header.transient)


@lru_cache
def _of_workspace(workspace: str) -> str:
    folder = re.sub(r"[^A-Za-z0-9]+", "-", Path(workspace).name).strip("-")[:24] or "root"
    return f"{folder}-{hashlib.sha256(os.fsencode(workspace)).hexdigest()[:8]}"


def _checked(given: str) -> str:
    if not _NAME.fullmatch(given) or len(given.encode()) > _MAX_BYTES:
        hint = f"use up to {_MAX_BYTES} letters, digits and . _ - @ +, starting with a letter or digit"
        if {*"*?["} & {*given}:
            hint = "name one; only run, wait --done, interrupt, status and session stop take a pattern"
        raise BadRequest(f"{given[:_MAX_BYTES]!r} is not a session name", hint)
    return given
