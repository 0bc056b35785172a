"""Where downloaded files go. The far side names them, and is not trusted."""

import fcntl
import hashlib
import os
import shutil
import stat
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO

from ttyhelm.api.errors import BadRequest, Busy, ChecksumMismatch, Denied, Exists, StorageFailed
from ttyhelm.api.files import BLOCK_BYTES, FileEntry, failure, misnamed, not_regular
from ttyhelm.client.files.local import Options, explaining
from ttyhelm.paths import current_umask


class Destination:
    """Where a download lands.

    Makes only directories and regular files, and follows no link but one that the caller named.
    """

    def __init__(self, local: str, entries: list[FileEntry], options: Options) -> None:
        _check_names(entries)
        self._entries = entries
        self._options = options
        named = options.resolve(options.locate(local))
        tops = [entry for entry in entries if "/" not in entry.name]
        with explaining("write", named):
            if named.is_dir():
                self._tops = {top.name: named / top.name for top in tops}
            elif len(tops) > 1 or (local.endswith("/") and tops[0].type == "file"):
                raise failure(f"cannot write into {local}: Not a directory")
            else:
                self._tops = {tops[0].name: options.resolve(named.parent) / named.name}
        first = self._tops[tops[0].name]
        self.path = first if len(tops) == 1 else named
        key = hashlib.sha256(os.fsencode(first.name)).hexdigest()[:12]
        self.part = first.with_name(f"ttyhelm-{key}.part")
        self._check_free()

    @contextmanager
    def open_part(self) -> Iterator[BinaryIO]:
        """Opens the part file. It outlasts an interruption, but not a failure that would only come again."""
        with explaining("write", self.path):
            part = self._lock_part()
        with part:
            try:
                yield part
            except BaseException as error:
                is_final = isinstance(error, BadRequest | ChecksumMismatch | Denied | StorageFailed)
                if (is_final or not os.fstat(part.fileno()).st_size) and self._is_part(part):
                    self.part.unlink(missing_ok=True)
                raise

    def fill(self, part: BinaryIO) -> None:
        """Puts the verified bytes in place."""
        with explaining("write", self.path):
            if [entry.type for entry in self._entries] == ["file"]:
                os.fsync(part.fileno())  # some file systems report a full disk only now
                self._check_free()
                self._set_attributes(self.part, self._entries[0], current_umask())
                self.part.replace(self.path)
                return
            with TemporaryDirectory(prefix="ttyhelm-", dir=self.part.parent) as stage:
                self._unpack(part, Path(stage))
                self._check_free()
                for name, place in self._tops.items():
                    _merge(Path(stage, name), place)
            self.part.unlink()

    def _lock_part(self) -> BinaryIO:
        """Opens the part file for us alone.

        Between opening and locking, another download may put it in place.
        """
        while True:
            with ExitStack() as unless_ours:
                descriptor = os.open(self.part, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o600)
                part = unless_ours.enter_context(os.fdopen(descriptor, "r+b", buffering=0))
                found = os.fstat(descriptor)
                if not stat.S_ISREG(found.st_mode) or found.st_nlink > 1:
                    raise Denied(f"{self.part} is not a file of ours", "remove it")
                try:
                    fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                except BlockingIOError:
                    raise Busy(f"another download is writing {self.path}", "wait for it to end") from None
                if self._is_part(part):
                    unless_ours.pop_all()
                    return part
            self._check_free()

    def _is_part(self, file: BinaryIO) -> bool:
        with suppress(FileNotFoundError):
            return os.path.samestat(os.fstat(file.fileno()), self.part.lstat())
        return False

    def _place(self, entry: FileEntry) -> Path:
        top, _, rest = entry.name.partition("/")
        return self._tops[top] / rest

    def _check_free(self) -> None:
        new: set[str] = set()  # directories that are not there yet
        for entry in self._entries:
            place = None if entry.name.rpartition("/")[0] in new else self._place(entry)
            if not place or not os.path.lexists(place):
                new.add(entry.name)
                continue
            mode = place.lstat().st_mode
            if stat.S_ISDIR(mode) != (entry.type == "directory"):
                what = "a link" if stat.S_ISLNK(mode) else "a directory" if stat.S_ISDIR(mode) else "a file"
                raise Exists(f"{place} is {what}, where a {entry.type} is to go", "move it away")
            if entry.type == "file" and not (stat.S_ISREG(mode) or stat.S_ISLNK(mode)):
                raise not_regular(str(place))
            if entry.type == "file" and not self._options.force:
                raise failure(f"cannot write {place}: File exists")

    def _unpack(self, part: BinaryIO, stage: Path) -> None:
        part.seek(0)
        for entry in self._entries:
            if entry.type == "directory":
                (stage / entry.name).mkdir()
                continue
            with (stage / entry.name).open("xb") as file:
                for start in range(0, entry.size, BLOCK_BYTES):
                    file.write(part.read(min(entry.size - start, BLOCK_BYTES)))
        umask = current_umask()
        for entry in reversed(self._entries):
            self._set_attributes(stage / entry.name, entry, umask)

    def _set_attributes(self, path: Path, entry: FileEntry, umask: int) -> None:
        mode = entry.mode & 0o777 | (stat.S_IRWXU if entry.type == "directory" else 0)
        replaces = self._options.force and (old := self._place(entry)).is_file() and not old.is_symlink()
        if replaces:
            with suppress(PermissionError):  # only root can give a file away
                os.chown(path, old.stat().st_uid, old.stat().st_gid)
        if self._options.preserve:
            path.chmod(mode)
            os.utime(path, (entry.modified_at, entry.modified_at))
        elif replaces:
            shutil.copymode(old, path)
        else:
            path.chmod(mode & ~umask)


def _check_names(entries: list[FileEntry]) -> None:
    """Refuses a name unless it lies at the top, or directly in a directory that came before it."""
    directories: set[str] = set()
    for entry in entries:
        parent, slash, name = entry.name.rpartition("/")
        if name in ("", ".", "..") or "\0" in name or (slash and parent not in directories):
            raise misnamed(entry.name)
        if entry.type == "directory":
            directories.add(entry.name)


def _merge(staged: Path, place: Path) -> None:
    if staged.is_dir() and place.is_dir() and not place.is_symlink():
        for child in list(staged.iterdir()):
            _merge(child, place / child.name)
    else:
        staged.replace(place)
