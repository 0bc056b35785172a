"""What both directions share: the options, local paths, and the digests of what passes."""

import hashlib
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from ttyhelm.api.errors import BadRequest, Denied
from ttyhelm.api.files import Algorithm, failure
from ttyhelm.client.types import FilePath, OnProgress


class Options(NamedTuple):
    """How a caller wants a transfer to be done."""

    force: bool
    recursive: bool
    preserve: bool
    on_progress: OnProgress | None
    within: Path | None

    def locate(self, path: str) -> Path:
        """The absolute form of a local path, with its links still in it."""
        if not path or "\0" in path:
            raise BadRequest(f"{path!r} is not a path", "name a file or a directory")
        return Path(self.within or "", os.path.expanduser(path)).absolute()  # noqa: PTH111  (never raises)

    def resolve(self, path: Path) -> Path:
        real = Path(os.path.realpath(path))
        if self.within and not real.is_relative_to(os.path.realpath(self.within)):
            raise Denied(f"{path} leads outside {self.within}", "use a path inside that directory")
        return real

    def report(self, done: int, total: int) -> None:
        if self.on_progress:
            self.on_progress(done, total)


class Digests:
    """Running checksums: SHA-256 for the result, and whatever the far side can check."""

    def __init__(self, algorithm: Algorithm) -> None:
        self._algorithm = algorithm
        self._hashes = {name: hashlib.new(name, usedforsecurity=False) for name in {"sha256", algorithm}}
        self.size = 0

    def add(self, data: bytes) -> None:
        self.size += len(data)
        for each in self._hashes.values():
            each.update(data)

    @property
    def sha256(self) -> str:
        return self._hashes["sha256"].hexdigest()

    @property
    def digest(self) -> str:
        return self._hashes[self._algorithm].hexdigest()


def listed(paths: FilePath | Sequence[FilePath]) -> list[str]:
    if not (found := [paths] if isinstance(paths, str | os.PathLike) else paths):
        raise BadRequest("there is nothing to copy", "name a source")
    return [os.fspath(path) for path in found]


@contextmanager
def explaining(verb: str, path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise failure(f"cannot {verb} {path}: {error.strerror}") from None
