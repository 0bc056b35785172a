"""The subjects for uploads and downloads, and for reading and changing a text file where it is."""

import posixpath
import re
import shlex
from dataclasses import replace
from typing import Any

from ttyhelm.api.errors import DigestNeeded
from ttyhelm.api.files import Download, Upload
from ttyhelm.api.requests import SessionRequest
from ttyhelm.api.text_files import ChangeText, ReadText
from ttyhelm.files.frames import checksum
from ttyhelm.live.scheduler import ContextNeeded
from ttyhelm.policy.commands import WRITE
from ttyhelm.policy.permissions import NoSafeGrant, Permission, download_permissions, upload_permissions
from ttyhelm.policy.policy import strictest
from ttyhelm.service.call import UNREACHED, Call
from ttyhelm.service.subjects.contents import ContentsNeeded
from ttyhelm.service.subjects.judging import (
    grantable,
    in_session,
    is_ungoverned,
    judge_transfer,
    place_of,
    policies_for,
)
from ttyhelm.service.subjects.subject import PolicySubject, subject_of

_FILES_SHOWN = 50


class DestinationNeeded(Exception):
    """An upload asks, and the far side must first say where it would land."""


class PreviewNeeded(Exception):
    """A change to a text file is judged by the real path and the diff, which only the far side can tell."""

    def __init__(self, *, is_secret: bool) -> None:
        self.is_secret = is_secret


@subject_of.register
def _(request: Upload, call: Call) -> PolicySubject:
    # Whether the destination is a directory is not known yet, so it is judged as both.
    paths = [request.remote, *(posixpath.join(request.remote, name) for name in request.files)]
    subject = _writing(call, request, "", [request.remote], paths, request.digest)
    tops = sorted({name.partition("/")[0] for name in request.files + request.directories})
    destination = call.destinations.get(request.remote)
    if subject.verdict.decision == "ask" and place_of(call.session(request)).is_lost:
        if destination is None:  # the shell cannot say where it is, but the far side of a transfer can
            raise DestinationNeeded
        if not destination.endswith(UNREACHED):
            real = [_landing(name, tops, destination) for name in tops + request.files]
            subject = _writing(call, request, "", [destination], real, request.digest)
    options = ["--force"] * request.force + ["-p"] * request.preserve
    if subject.verdict.decision != "ask":
        return replace(subject, text=shlex.join(["wt", "upload", *options, *tops, request.remote]))
    if not (request.digest and request.sources):
        raise DigestNeeded("an upload that needs approval must give its digest", "use ttyhelm's client")
    if destination is None:
        raise DestinationNeeded
    sources = [path for name, path, _ in request.sources if "/" not in name]
    total = sum(size for _, _, size in request.sources)
    shown = [
        ("from", f"{path} ({size} bytes{f', as {name}' * (name != posixpath.basename(path))})")
        for name, path, size in request.sources
    ]
    subject = replace(
        subject,
        text=f"{shlex.join(['wt', 'upload', *options, *sources, destination])}  # {total} bytes",
        verdict=subject.verdict._replace(parts=()),  # they name the command that it is like, which never runs
        shown=(*shown, ("to", destination), ("files", str(len(request.files)))),
    )

    def needs() -> tuple[Permission, ...]:
        if destination.endswith(UNREACHED) or subject.verdict.effect == "destroy":
            raise NoSafeGrant("its destination cannot be reached, or is among the system's own files")
        return upload_permissions(
            [_landing(name, tops, destination) for name in tops], replacing=request.force
        )

    return grantable(call, call.session(request), subject, needs)


@subject_of.register
def _(request: Download, call: Call) -> PolicySubject:
    text = shlex.join(["wt", "download", *["-r"] * request.recursive, *request.remotes])
    subject = _reading(call, request, text, request.remotes, recursive=request.recursive)
    held = call.held_files.get(tuple(request.remotes))
    if held is None and request.recursive and subject.verdict.decision == "ask":
        raise ContentsNeeded  # one approval must cover all; a download that is allowed looks for itself
    if not held:
        return subject
    paths = sorted(held)
    shown = paths[:_FILES_SHOWN] + [f"{len(paths) - _FILES_SHOWN} more"] * (len(paths) > _FILES_SHOWN)
    return replace(
        subject,
        verdict=strictest([subject.verdict, *held.values()]),
        details=tuple(paths),
        shown=tuple(("holds", each) for each in shown),
    )


@subject_of.register
def _(request: ReadText, call: Call) -> PolicySubject:
    return _reading(call, request, f"read {shlex.quote(request.path)}", [request.path])


@subject_of.register
def _(request: ChangeText, call: Call) -> PolicySubject | None:
    session = call.session(request)
    if is_ungoverned(call, session, policies_for(call, session)):
        return None
    paths = [request.path]
    if not (preview := call.previews.get(request.path)):
        reading = _reading(call, request, f"read {shlex.quote(request.path)}", paths)
        writing = _writing(call, request, f"edit {shlex.quote(request.path)}", paths, paths)
        if refused := next((each for each in (writing, reading) if each.verdict.decision == "deny"), None):
            return refused
        raise PreviewNeeded(is_secret=reading.verdict.decision == "ask")
    change, diff = preview
    text = f"{'edit' if change.digest else 'create'} {shlex.quote(change.path)}"
    after = checksum("sha256", change.after.encode(errors="surrogateescape"))
    paths.append(change.path)
    subject = _writing(call, request, text, paths, paths, change.digest, after)
    subject = replace(subject, verdict=subject.verdict._replace(parts=()), shown=(("diff", "\n".join(diff)),))
    return grantable(call, session, subject, lambda: upload_permissions([change.path], replacing=True))


def _reading(
    call: Call, request: SessionRequest[Any], text: str, paths: list[str], *, recursive: bool = False
) -> PolicySubject:
    session, words = call.session(request), [*map(_operand, paths)]
    like = [["cat", *words]] + [["grep", "-r", "", *words]] * recursive
    verdicts = judge_transfer(policies_for(call, session), place_of(session), ["download", *words], *like)
    subject = in_session(call, session, text, verdicts, is_command=True)

    def needs() -> tuple[Permission, ...]:
        if (place := place_of(session)).can_ask:
            raise ContextNeeded(())
        return download_permissions(paths, place, recursive=recursive)

    return grantable(call, session, subject, needs)


def _landing(name: str, tops: list[str], destination: str) -> str:
    """Where one of an upload's names ends up. The destination of a lone source has its new name in it."""
    return posixpath.join(destination, name) if len(tops) > 1 else destination + name.removeprefix(tops[0])


def _writing(
    call: Call, request: SessionRequest[Any], text: str, named: list[str], paths: list[str], *details: Any
) -> PolicySubject:
    """The subject for an upload to what is `named`, which may write these `paths`."""
    session = call.session(request)
    ours, like = ["upload", *map(_operand, named)], [WRITE, *map(_operand, paths)]
    verdicts = judge_transfer(policies_for(call, session), place_of(session), ours, like)
    return in_session(call, session, text, verdicts, *details, is_command=True)


def _operand(path: str) -> str:
    """A path as a word that no rule takes for an option, or for a setting such as `if=PATH`."""
    return f"./{path}" if re.match(r"-|[\w-]+=", path) else path
