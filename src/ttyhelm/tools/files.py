"""Files on the far side of a terminal. On this side, only the workspace is in reach."""

from functools import partial
from typing import Annotated

import msgspec
from msgspec import Meta

from ttyhelm.api.files import FileType, Transfer
from ttyhelm.tools.context import Context
from ttyhelm.tools.tool import Effect, Result, SessionName, tool

_LISTED_FILES = 200


class File(msgspec.Struct):
    name: str
    type: FileType
    size: int


class Files(Result):
    truncated: bool = False
    files: list[File] = []


class Copied(Result):
    path: str
    files: int
    bytes: int
    sha256: str
    verified: bool


@tool(Effect.READS, idempotent=True)
def file_list(
    context: Context,
    path: str = ".",
    session: SessionName = None,
    offset: Annotated[int, Meta(ge=0)] = 0,
) -> Files:
    """List a directory on the session's host, with sizes."""
    entries, end = context.shell(session).ls_files(path), offset + _LISTED_FILES
    files = [File(entry.name, entry.type, entry.size) for entry in entries[offset:end]]
    hint = f"there are {len(entries)}: ask again with offset={end}" if len(entries) > end else None
    return Files(files=files, truncated=hint is not None, next=hint)


@tool(Effect.ANYTHING)
def file_upload(
    context: Context,
    local: str,
    remote: str,
    session: SessionName = None,
    force: bool = False,
    recursive: bool = False,
) -> Copied:
    """Copy from the workspace to the session's host, verified."""
    upload, show = context.shell(session).upload, partial(_show, context)
    return _copied(
        upload(local, remote, force=force, recursive=recursive, on_progress=show, within=context.workspace)
    )


@tool(Effect.ANYTHING)
def file_download(
    context: Context,
    remote: str,
    local: str,
    session: SessionName = None,
    force: bool = False,
    recursive: bool = False,
) -> Copied:
    """Copy from the session's host to the workspace, verified."""
    download, show = context.shell(session).download, partial(_show, context)
    return _copied(
        download(remote, local, force=force, recursive=recursive, on_progress=show, within=context.workspace)
    )


def _show(context: Context, done: int, total: int) -> None:
    context.progress = f"{done} of {total} bytes"


def _copied(transfer: Transfer) -> Copied:
    return Copied(transfer.path, transfer.files, transfer.bytes, transfer.sha256, transfer.verified)


TOOLS = [file_list, file_upload, file_download]
