"""Takes files from the daemon, and writes them here."""

import os
from collections.abc import Sequence
from typing import BinaryIO

from ttyhelm.api.files import BLOCK_BYTES, GLOB, Algorithm, Download, FileEntry, MatchFiles, Transfer, changed
from ttyhelm.client.files.destination import Destination
from ttyhelm.client.files.dialogue import Dialogue, converse
from ttyhelm.client.files.local import Digests, Options, explaining, listed
from ttyhelm.client.link import Client
from ttyhelm.client.types import FilePath


def download(
    client: Client, name: str | None, remote: FilePath | Sequence[FilePath], local: FilePath, options: Options
) -> Transfer:
    remotes = listed(remote)
    options.resolve(options.locate(os.fspath(local)))  # a refusal need not wait for the far side
    if any(map(GLOB.search, remotes)):
        remotes = [each.path for each in client.call(MatchFiles(session=name, patterns=remotes))]
    request = Download(session=name, remotes=remotes, recursive=options.recursive)
    with converse(client, request) as daemon:
        with daemon.abandoning_on_error():
            _receive(daemon, request, os.fspath(local), options)
        return daemon.result()


def _receive(daemon: Dialogue, request: Download, local: str, options: Options) -> None:
    far = daemon.hear()
    entries = [FileEntry(**fields) for fields in far["entries"]]
    size = sum(entry.size for entry in entries if entry.type == "file")
    destination = Destination(local, entries, options)
    with destination.open_part() as part:
        with explaining("write", destination.path):
            received = _resume(daemon, part, far["algorithm"])
        options.report(received.size, size)
        while isinstance(heard := daemon.hear(), bytes):
            with explaining("write", destination.path):
                _write(part, heard)
            received.add(heard)
            options.report(received.size, size)
        if (os.fstat(part.fileno()).st_size, received.digest) != (size, heard["digest"]):
            raise changed(", ".join(request.remotes))
        destination.fill(part)
    daemon.say(sha256=received.sha256, path=str(destination.path))


def _resume(daemon: Dialogue, part: BinaryIO, algorithm: Algorithm) -> Digests:
    """Keeps what an earlier try left, if the far side's files still start with it."""
    daemon.say(kept=os.fstat(part.fileno()).st_size)
    far, kept = daemon.hear(), Digests(algorithm)
    while data := part.read(min(far["offset"] - kept.size, BLOCK_BYTES)):
        kept.add(data)
    if kept.digest != far["digest"]:
        kept = Digests(algorithm)
    part.truncate(part.seek(kept.size))
    daemon.say(offset=kept.size)
    return kept


def _write(part: BinaryIO, data: bytes) -> None:
    while data:
        data = data[part.write(data) :]
