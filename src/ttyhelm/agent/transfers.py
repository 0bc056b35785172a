"""Transfers run in our own process, outside the sandbox, so their local end is held to its rules here."""

import shlex
from collections.abc import Callable
from functools import partial, wraps
from typing import Any

from ttyhelm.api.approvals import AskApproval
from ttyhelm.api.errors import Denied
from ttyhelm.sandbox.boundary import is_within, real
from ttyhelm.sandbox.credentials import Credentials
from ttyhelm.sandbox.files import writable
from ttyhelm.sandbox.protection import files_under
from ttyhelm.tools.context import Context
from ttyhelm.tools.files import file_download, file_upload
from ttyhelm.tools.local_files import boundary_of, disclosure
from ttyhelm.tools.tool import Result, Tool


def transfers(credentials: Credentials) -> list[Tool]:
    return [
        _checked(file_download, _check_download),
        _checked(file_upload, partial(_check_upload, credentials)),
    ]


def _check_download(
    context: Context, *, remote: str, local: str, recursive: bool, force: bool, **_: Any
) -> None:
    path, reason = writable(boundary_of(context), local), None
    if recursive or path.is_dir() or local.endswith(("/", "/.")):
        reason = "into a directory, it could write read-only paths; a download to a named file does not ask"
    elif force and path.exists():
        reason = "it would replace a file of the workspace, which cannot be undone"
    if reason:
        words = ["wt", "download", *["-r"] * recursive, *["--force"] * force, remote, local]
        context.client.call(AskApproval(text=shlex.join(words), reason=reason))


def _check_upload(
    credentials: Credentials, context: Context, *, local: str, remote: str, session: str | None, **_: Any
) -> None:
    boundary = boundary_of(context)
    path = boundary.inside(local)
    if any(is_within(each, path) for each in boundary.private):
        raise Denied(f"path boundary: {local!r} holds ttyhelm's own state", "upload something narrower")
    sources = {real(each) for each in (path, *files_under(path))}  # a link is sent as what it leads to
    if secrets := [each for each in credentials.withheld(boundary) if each in sources]:
        words = ["wt", "upload", *(["-s", session] if session else []), local, remote]
        context.client.call(AskApproval(text=shlex.join(words), reason=disclosure(secrets, boundary)))
        credentials.disclose(secrets)  # it can read them on the far side


def _checked(tool: Tool, check: Callable[..., None]) -> Tool:
    @wraps(tool.function)
    def function(context: Context, /, **arguments: Any) -> Result:
        check(context, **arguments)
        return tool.function(context, **arguments)

    return Tool(function, tool.effect, idempotent=tool.idempotent, open_world=tool.open_world)
