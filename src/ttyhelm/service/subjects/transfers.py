"""The subjects for uploads and downloads."""

import posixpath
import shlex
from dataclasses import replace
from typing import Any

from ttyhelm.api.errors import DigestNeeded
from ttyhelm.api.files import Download, Upload
from ttyhelm.live.scheduler import ContextNeeded
from ttyhelm.policy.permissions import NoSafeGrant, Permission, download_permissions, upload_permissions
from ttyhelm.service.call import UNREACHED, Call
from ttyhelm.service.subjects.judging import grantable, in_session, place_of, policies_for
from ttyhelm.service.subjects.subject import PolicySubject, subject_of


class DestinationNeeded(Exception):
    """An upload asks, and the far side must first say where it would land."""


@subject_of.register
def _(request: Upload, call: Call) -> PolicySubject:
    # Whether the destination is a directory is not known yet, so it is judged as both.
    paths = [request.remote, *(posixpath.join(request.remote, name) for name in request.files)]
    ours = ["upload", request.remote]
    subject = _transfer(call, request, shlex.join(["wt", *ours]), ours, [">", *paths], request.digest)
    tops = sorted({name.partition("/")[0] for name in request.files + request.directories})
    destination = call.destinations.get(request.remote)
    if subject.verdict.decision == "ask" and place_of(call.session(request)).is_lost:
        if destination is None:  # the shell cannot say where it is, but the far side of a transfer can
            raise DestinationNeeded
        if not destination.endswith(UNREACHED):
            real = [_landing(name, tops, destination) for name in tops + request.files]
            ours = ["upload", destination]
            subject = _transfer(call, request, subject.text, ours, [">", *real], request.digest)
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
    subject = _transfer(call, request, text, ["download", *request.remotes], ["cat", *request.remotes])
    session = call.session(request)

    def needs() -> tuple[Permission, ...]:
        if (place := place_of(session)).can_ask:
            raise ContextNeeded(())
        return download_permissions(request.remotes, place, recursive=request.recursive)

    return grantable(call, session, subject, needs)


def _landing(name: str, tops: list[str], destination: str) -> str:
    """Where one of an upload's names ends up. The destination of a lone source has its new name in it."""
    return posixpath.join(destination, name) if len(tops) > 1 else destination + name.removeprefix(tops[0])


def _transfer(
    call: Call, request: Upload | Download, text: str, ours: list[str], like: list[str], *details: Any
) -> PolicySubject:
    """The subject for an upload or a download.

    The rules for the command that it is `like`, which writes or reads its paths, hold for it too.
    """
    session = call.session(request)
    place, verdicts = place_of(session), []
    for policy in policies_for(call, session):
        if not policy.is_open:
            verdicts.append(policy.judge_argv(["wt", *ours], place, default="allow")._replace(effect="read"))
            verdicts.append(policy.judge_argv(like, place)._replace(part=None))
    return in_session(call, session, text, verdicts, *details, is_command=True)
