"""What the next daemon needs to find a Jupyter terminal again. It is kept apart from the journal."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Literal

import msgspec

from ttyhelm.api.errors import Unreachable
from ttyhelm.transports.credential_files import save_credentials
from ttyhelm.transports.direct.route import Route
from ttyhelm.transports.replayed import Bookmark

_BOOKMARK_BYTES = 128


class Access(msgspec.Struct):
    url: str  # with its credentials
    route: Route
    format: Literal[1] = 1
    base_path: str | None = None  # the server's, which a hub's address does not show


class Handover:
    def __init__(self, directory: Path, session_id: str) -> None:
        self._access = directory / f"{session_id}.json"
        self._bookmark = directory / f"{session_id}.bookmark"
        self._descriptor: int | None = None

    def save(self, access: Access) -> None:
        save_credentials(self._access, access)
        self.mark(Bookmark())

    def load(self) -> tuple[Access, Bookmark]:
        try:
            access = msgspec.json.decode(self._access.read_bytes(), type=Access)
            return access, msgspec.json.decode(self._bookmark.read_bytes(), type=Bookmark)
        except (OSError, msgspec.DecodeError):
            raise Unreachable("the way back to its terminal was not kept") from None

    def mark(self, bookmark: Bookmark) -> None:
        """One write in place, cheap enough for each message: the daemon may be killed at any time."""
        try:
            if self._descriptor is None:
                self._descriptor = os.open(self._bookmark, os.O_WRONLY | os.O_CREAT, 0o600)
            os.pwrite(self._descriptor, msgspec.json.encode(bookmark).ljust(_BOOKMARK_BYTES), 0)
        except OSError:
            with suppress(OSError):
                self._bookmark.unlink()  # a stale one would have output delivered twice

    def close(self) -> None:
        if self._descriptor is not None:
            os.close(self._descriptor)
            self._descriptor = None

    def delete(self) -> None:
        self.close()
        self._access.unlink(missing_ok=True)
        self._bookmark.unlink(missing_ok=True)
