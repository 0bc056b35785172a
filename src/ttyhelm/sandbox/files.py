"""Opening files of the workspace from our own process, which no sandbox holds."""

import os
import secrets
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from ttyhelm.api.errors import BadRequest, Denied, NotFound, StorageFailed
from ttyhelm.sandbox.boundary import Boundary
from ttyhelm.sandbox.protection import Protection, is_private_file


@contextmanager
def reading(boundary: Boundary, text: str) -> Iterator[BinaryIO]:
    path = boundary.inside(text)
    try:
        with _parent_of(path, boundary) as directory:
            _check_regular(os.lstat(path.name, dir_fd=directory), text)
            fd = os.open(path.name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=directory)
        with os.fdopen(fd, "rb") as file:
            if is_private_file(boundary, os.fstat(fd)):
                raise Denied(f"path boundary: {text!r} is a file of ttyhelm's own state", "leave it alone")
            yield file
    except FileNotFoundError:
        raise NotFound(f"there is no file {text!r}", "look for it with ls or find") from None
    except OSError as error:
        raise BadRequest(f"cannot read {text!r}: {error.strerror}", "look at it with ls -l") from None


def writable(boundary: Boundary, text: str) -> Path:
    path = boundary.inside(text)
    if Protection(boundary).covers(path):
        raise Denied(
            f"read-only path: {text!r} is run or obeyed outside the sandbox", "ask the user to change it"
        )
    return path


def replace(boundary: Boundary, path: Path, content: bytes) -> None:
    """All or nothing. It is a new file, so a hard link's other name keeps the old content."""
    name = str(path.relative_to(boundary.workspace))
    try:
        with _parent_of(path, boundary, create=True) as directory:
            mode = None
            with suppress(FileNotFoundError):
                _check_regular(before := os.lstat(path.name, dir_fd=directory), name)
                mode = before.st_mode & 0o777
                if not os.access(path.name, os.W_OK, dir_fd=directory):
                    raise Denied(
                        f"file permissions: {name!r} is not writable", "see `ls -l`, or ask the user"
                    )
            _swap_in(directory, path.name, content, mode)
    except OSError as error:
        raise StorageFailed(f"cannot write {name!r}: {error.strerror}", "look at it with ls -l") from None


def remove(boundary: Boundary, path: Path) -> None:
    try:
        with _parent_of(path, boundary) as directory:
            os.unlink(path.name, dir_fd=directory)
    except OSError as error:
        raise StorageFailed(
            f"cannot remove {path.name!r}: {error.strerror}", "look at it with ls -l"
        ) from None


def _swap_in(directory: int, name: str, content: bytes, mode: int | None) -> None:
    draft = f".ttyhelm-{secrets.token_hex(6)}"
    fd = os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o666, dir_fd=directory)
    try:
        with os.fdopen(fd, "wb") as file:
            if mode is not None:
                os.fchmod(fd, mode)
            file.write(content)
        os.rename(draft, name, src_dir_fd=directory, dst_dir_fd=directory)
    except OSError:
        os.unlink(draft, dir_fd=directory)
        raise


@contextmanager
def _parent_of(path: Path, boundary: Boundary, *, create: bool = False) -> Iterator[int]:
    """The path was resolved, so a link in it now was put there by a command that is still running."""
    if path == boundary.workspace:
        raise BadRequest("that path is the workspace itself", "name a file in it")
    directory = os.open(boundary.workspace, os.O_RDONLY)
    try:
        for name in path.parent.relative_to(boundary.workspace).parts:
            if create:
                with suppress(FileExistsError):
                    os.mkdir(name, dir_fd=directory)
            inner = os.open(name, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=directory)
            os.close(directory)
            directory = inner
        yield directory
    finally:
        os.close(directory)


def _check_regular(found: os.stat_result, text: str) -> None:
    if not stat.S_ISREG(found.st_mode):
        raise BadRequest(f"{text!r} is not a regular file", "look at it with ls -l")
