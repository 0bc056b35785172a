"""Local files as one stream of blocks, which is the same each time while they are unchanged."""

import hashlib
import os
import stat
import tarfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from ttyhelm.api.errors import BadRequest
from ttyhelm.api.files import (
    BLOCK_BYTES,
    Algorithm,
    changed,
    check_not_contents,
    needs_recursive,
    not_regular,
    same_name,
)
from ttyhelm.client.files.local import Digests, Options, explaining

_END_OF_ARCHIVE = bytes(2 * tarfile.BLOCKSIZE)


class Source(NamedTuple):
    """One local file or directory to upload, as it was when it was found."""

    name: str
    path: Path
    status: os.stat_result

    @property
    def is_directory(self) -> bool:
        return stat.S_ISDIR(self.status.st_mode)

    def read(self) -> Iterator[bytes]:
        left = self.status.st_size
        # It may have become a FIFO or a link since we looked.
        flags = os.O_RDONLY | os.O_NONBLOCK | os.O_NOFOLLOW
        with explaining("read", self.path), os.fdopen(os.open(self.path, flags), "rb") as file:
            self._check_same(os.fstat(file.fileno()))
            while left and (data := file.read(min(left, BLOCK_BYTES))):
                left -= len(data)
                yield data
            if left or file.read(1):
                raise changed(str(self.path))

    def check_unchanged(self) -> None:
        with explaining("read", self.path):
            self._check_same(self.path.stat())

    def _check_same(self, now: os.stat_result) -> None:
        marks = ("st_ino", "st_size", "st_mtime_ns", "st_ctime_ns")
        if any(getattr(now, mark) != getattr(self.status, mark) for mark in marks):
            raise changed(str(self.path))


def find_sources(paths: list[str], options: Options) -> list[Source]:
    """Lists all that is to be uploaded.

    Each directory comes before what it holds. Links are followed, as scp does.
    """
    tops: dict[str, Path] = {}
    for text in paths:
        check_not_contents(text)
        path = options.locate(text)
        name = options.resolve(path).name if path.name == ".." else path.name
        if not name:
            raise BadRequest("the root directory cannot be copied", "name what is in it")
        if name in tops:
            raise same_name(name)
        tops[name] = path
    return [source for name, path in tops.items() for source in _walk(name, path, options, ())]


def _walk(name: str, path: Path, options: Options, above: tuple[Path, ...]) -> Iterator[Source]:
    with explaining("read", path):
        real = options.resolve(path) if not above or path.is_symlink() else path
        source = Source(name, real, real.stat())
        if source.is_directory and not options.recursive:
            raise needs_recursive(str(path))
        children = sorted(child.name for child in real.iterdir()) if source.is_directory else []
    if not source.is_directory and not stat.S_ISREG(source.status.st_mode):
        raise not_regular(str(path))
    if source.is_directory and real in above:
        raise BadRequest(f"{path} is a link to a directory that holds it", "leave it out")
    yield source
    for child in children:
        yield from _walk(f"{name}/{child}", real / child, options, (*above, real))


class Stream:
    """The bytes of an upload.

    A lone file as it is. Anything more is a tar archive: `list` names the files, which are in `tree`.
    """

    def __init__(self, sources: list[Source]) -> None:
        self._sources = sources
        self.files = [source for source in sources if not source.is_directory]
        self._is_archive = len(sources) > 1 or not self.files

    @property
    def size(self) -> int:
        """The stream's length. An archive's is a close guess, as long names take more."""
        sizes = [source.status.st_size for source in self.files]
        if not self._is_archive:
            return sizes[0]
        headers = tarfile.BLOCKSIZE * (len(self._sources) + 3)
        return headers + sum(size + len(_padding(size)) for size in [len(self._list("utf-8")), *sizes])

    def digest(self) -> str:
        """A digest of every name, mode and content. A source that changes after this fails the transfer."""
        whole = hashlib.sha256()
        for source in self._sources:
            whole.update(os.fsencode(f"{source.name}\0{source.status.st_mode}\0"))
            if not source.is_directory:
                whole.update(b"%d\0" % source.status.st_size)
                for data in source.read():
                    whole.update(data)
        return whole.hexdigest()

    def origins(self) -> list[tuple[str, str, int]]:
        """The name, real path and size of each source, and of each thing that a link inside one leads to."""
        paths = {source.name: source.path for source in self._sources}
        sizes: dict[str, int] = {}
        counted_in: dict[str, str] = {}
        for source in self._sources:
            parent, _, base = source.name.rpartition("/")
            is_inside = parent and source.path == paths[parent] / base
            origin = counted_in[source.name] = counted_in[parent] if is_inside else source.name
            sizes[origin] = sizes.get(origin, 0) + (0 if source.is_directory else source.status.st_size)
        return [(name, str(paths[name]), size) for name, size in sizes.items()]

    def blocks(self, algorithm: Algorithm, umask: int, encoding: str) -> Iterator[bytes]:
        """Yields the stream from its start. `sent` and `contents` cover what has been taken so far."""
        self.sent = Digests(algorithm)
        self.contents = Digests(algorithm) if self._is_archive else self.sent
        for block in _in_blocks(self._archive(umask, encoding)) if self._is_archive else self.files[0].read():
            self.sent.add(block)
            yield block
        for source in self.files:
            source.check_unchanged()

    def _list(self, encoding: str) -> bytes:
        return "".join(f"tree/{source.name}\0" for source in self.files).encode(encoding, "surrogateescape")

    def _archive(self, umask: int, encoding: str) -> Iterator[bytes]:
        names = self._list(encoding)
        yield _header("list", tarfile.REGTYPE, len(names), 0o600, 0, encoding) + names + _padding(len(names))
        for source in self._sources:
            name, size = f"tree/{source.name}", source.status.st_size
            mode, modified_at = source.status.st_mode & 0o777 & ~umask, int(source.status.st_mtime)
            if source.is_directory:
                yield _header(name, tarfile.DIRTYPE, 0, mode | stat.S_IRWXU, modified_at, encoding)
                continue
            yield _header(name, tarfile.REGTYPE, size, mode, modified_at, encoding)
            for data in source.read():
                self.contents.add(data)
                yield data
            yield _padding(size)
        yield _END_OF_ARCHIVE


def _header(name: str, kind: bytes, size: int, mode: int, modified_at: int, encoding: str) -> bytes:
    member = tarfile.TarInfo(name)
    member.type, member.size, member.mode, member.mtime = kind, size, mode, max(modified_at, 0)
    return member.tobuf(tarfile.GNU_FORMAT, encoding, "surrogateescape")


def _padding(size: int) -> bytes:
    return bytes(-size % tarfile.BLOCKSIZE)


def _in_blocks(pieces: Iterator[bytes]) -> Iterator[bytes]:
    held = bytearray()
    for piece in pieces:
        held += piece
        while len(held) >= BLOCK_BYTES:
            yield bytes(held[:BLOCK_BYTES])
            del held[:BLOCK_BYTES]
    if held:
        yield bytes(held)
