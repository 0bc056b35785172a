"""Listing and moving files."""

import posixpath
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from ttyhelm.api.errors import BadRequest, Denied, NotFound
from ttyhelm.api.files import (
    GLOB,
    Download,
    FileEntry,
    ListFiles,
    Match,
    MatchFiles,
    Transfer,
    Upload,
    changed,
)
from ttyhelm.files import listing
from ttyhelm.files.carrier import Carrier
from ttyhelm.files.downloader import Downloader
from ttyhelm.files.far_side import FarSide
from ttyhelm.files.local_end import LocalEnd
from ttyhelm.files.uploader import Uploader, locate
from ttyhelm.journal.events import Withheld, storable
from ttyhelm.live.scheduler import no_verdict
from ttyhelm.live.session import Session
from ttyhelm.policy.policy import Verdict
from ttyhelm.service.call import UNREACHED, Call, handler
from ttyhelm.service.subjects.contents import ContentsNeeded, held_files


@handler
async def list_files(call: Call, request: ListFiles) -> list[FileEntry]:
    listing.check_path(request.path)
    with call.session(request) as session:
        async with call.far_side(session, f"ls-files {request.path}") as far:
            return await listing.list_files(far, request.path)


@handler
async def match_files(call: Call, request: MatchFiles) -> list[Match]:
    for pattern in request.patterns:
        listing.check_path(pattern)
    paths: list[str] = []
    with call.session(request) as session:
        async with call.far_side(session, " ".join(["match", *request.patterns])) as far:
            for pattern in request.patterns:
                paths += await listing.match(far, pattern) if GLOB.search(pattern) else [pattern]
    return [Match(path=path) for path in dict.fromkeys(paths)]


@handler
async def upload(call: Call, request: Upload) -> Transfer:
    names = request.files + request.directories
    if not names or any({"", ".", ".."} & set(name.split("/")) for name in names):
        raise BadRequest("an upload needs names that stay inside its destination", "correct them")
    with call.session(request) as session:
        sources = dict.fromkeys(name.partition("/")[0] for name in names)
        label = " ".join(["upload", *sources, "to", request.remote])
        async with _transfer(call, session, label, [request.remote]) as parties:
            done = await Uploader(request, *parties).run()
        return _recorded(session, done, f"file {done.path}", "in")


async def find_destination(call: Call, request: Upload) -> str:
    """Asks the far side where an upload would land. It only reads, so it needs no permit."""
    with call.session(request) as session:
        label = f"# ttyhelm looks where an upload to {request.remote} would land"
        async with call.far_side(session, label, no_verdict) as far:
            with suppress(NotFound, Denied):
                return (await locate(request, far)).path
    # If it can be resolved once a person has approved, that is another request.
    return request.remote + UNREACHED


async def find_held(call: Call, request: Download) -> dict[str, Verdict]:
    """Judges what the sources of a download hold. It reads only names, so it needs no permit."""
    for path in request.remotes:
        listing.check_path(path)
    with call.session(request) as session:
        label = f"# ttyhelm lists what a download of {' '.join(request.remotes)} would copy"
        async with call.far_side(session, label, no_verdict) as far:
            found = await listing.survey(far, request.remotes, recursive=True)
            return await held_files(call, request, far, found)


@handler
async def download(call: Call, request: Download) -> Transfer:
    with call.session(request) as session:
        label = " ".join(["download", *request.remotes])
        async with _transfer(call, session, label, request.remotes) as (far, client, carrier):
            downloader = Downloader(request, far, client, carrier)
            found = await downloader.survey()
            held = await held_files(call, request, far, found)
            judged = call.held_files.get(tuple(request.remotes))
            if unjudged := held.keys() - (judged or {}).keys():
                raise ContentsNeeded(held) if judged is None else changed(posixpath.dirname(min(unjudged)))
            await downloader.fetch(found, block_by_block=session.console.transport.traits.reads_slowly)
        with far.logging_failure():
            done = await downloader.result()
        if grown := downloader.grown:
            which = grown[0] + f" and {len(grown) - 1} more" * (len(grown) > 1)
            kept = (
                f"the first {done.bytes:,} bytes"
                if done.files == len(grown) == 1
                else "what was there at the start"
            )
            call.channel.notify(f"{which} grew during the download; the copy has {kept}")
        return _recorded(session, done, f"file {' '.join(request.remotes)}", "out")


@asynccontextmanager
async def _transfer(
    call: Call, session: Session, label: str, paths: list[str]
) -> AsyncIterator[tuple[FarSide, LocalEnd, Carrier]]:
    for path in paths:
        listing.check_path(path)
    client = LocalEnd(call.channel.send_data)
    call.channel.listen(client.take)
    async with call.far_side(session, label) as far:
        if far.algorithm == "md5":
            call.channel.notify("the far side has no tool for SHA-256, so MD5 verifies this transfer")
        yield far, client, await Carrier.choose(far, session.console.transport.file_api())


def _recorded(session: Session, done: Transfer, label: str, direction: str) -> Transfer:
    session.console.record(Withheld(storable(label), direction, done.bytes, done.sha256))
    return done
