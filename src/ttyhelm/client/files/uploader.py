"""Feeds local files to the daemon."""

import os
from collections.abc import Sequence
from functools import partial
from itertools import islice

from ttyhelm.api.errors import DigestNeeded
from ttyhelm.api.files import BLOCK_BYTES, BLOCKS_IN_FLIGHT, Transfer, Upload
from ttyhelm.client.files.dialogue import Dialogue, converse
from ttyhelm.client.files.local import Options, listed
from ttyhelm.client.files.sources import Stream, find_sources
from ttyhelm.client.link import Client
from ttyhelm.client.types import FilePath


def upload(
    client: Client, name: str | None, local: FilePath | Sequence[FilePath], remote: FilePath, options: Options
) -> Transfer:
    sources = find_sources(listed(local), options)
    stream = Stream(sources)
    request = Upload(
        session=name,
        remote=os.fspath(remote),
        files=[source.name for source in stream.files],
        directories=[source.name for source in sources if source.is_directory],
        size=stream.size,
        mode=sources[0].status.st_mode & 0o777,
        modified_at=int(sources[0].status.st_mtime),
        force=options.force,
        preserve=options.preserve,
    )
    try:
        return _send(client, request, stream, options)
    except DigestNeeded:
        request.digest, request.sources = stream.digest(), stream.origins()
        return _send(client, request, stream, options)


def _send(client: Client, request: Upload, stream: Stream, options: Options) -> Transfer:
    with converse(client, request) as daemon:
        with daemon.abandoning_on_error():
            _feed(daemon, stream, request.size, options)
        result = daemon.result()
    options.report(request.size, request.size)
    return result


def _feed(daemon: Dialogue, stream: Stream, size: int, options: Options) -> None:
    far = daemon.hear()
    from_start = partial(stream.blocks, far["algorithm"], far["umask"], far["encoding"])
    blocks, offset = from_start(), far["kept"]
    for _ in islice(blocks, offset // BLOCK_BYTES):
        pass
    if offset and stream.sent.digest != far["digest"]:
        blocks, offset = from_start(), 0
    daemon.say(offset=offset)
    options.report(offset, size)

    def await_block() -> None:
        options.report(min(daemon.hear()["stored"], size), size)

    in_flight = 0
    for block in blocks:
        daemon.send(block)
        if in_flight < BLOCKS_IN_FLIGHT:
            in_flight += 1
        else:
            await_block()
    contents = stream.contents
    daemon.say(sent=stream.sent.digest, contents=contents.digest, bytes=contents.size, sha256=contents.sha256)
    for _ in range(in_flight):
        await_block()
