"""Input that the holder may not have yet. It waits in the keeper's memory, as it may hold secrets."""

import asyncio
import base64
from collections import deque

from ttyhelm.transports.keeper_link import KeeperLink

STASH = "input/"
_STASH_S, _TIDY_S = 0.01, 1.0


class TypedInput:
    """One session's input, kept for the next daemon until it is confirmed."""

    def __init__(self, keeper: KeeperLink, session_id: str) -> None:
        self._keeper = keeper
        self._prefix = f"{STASH}{session_id}/"
        self._pieces: deque[tuple[int, int]] = deque()  # the number of each, and where it ends
        self._unstashed: deque[tuple[int, bytes]] = deque()  # with its offset
        self._stashing: asyncio.TimerHandle | None = None
        self._count = 0
        self._confirmed = 0
        self._tidying: asyncio.TimerHandle | None = None

    async def restore(self, typed: int) -> bytes:
        """The last of the input, up to that offset."""
        found = sorted(await self._keeper.stashed(self._prefix), key=lambda each: each.data["number"])
        start, kept = 0, bytearray()
        for each in found:
            self._count, offset, data = each.data["number"], each.data["offset"], each.data["data"]
            if not start <= offset <= start + len(kept):
                start, kept = offset, bytearray()
            kept[offset - start :] = base64.b64decode(data)  # what it overlaps was discarded
            self._pieces.append((self._count, start + len(kept)))
        return bytes(kept[: typed - start]) if start <= typed <= start + len(kept) else b""

    def keep(self, offset: int, data: bytes) -> None:
        """It is stashed in a moment. By then a short command is confirmed, and is spared the cost."""
        self._unstashed.append((offset, data))
        self._stashing = self._stashing or asyncio.get_running_loop().call_later(_STASH_S, self.stash_now)

    def stash_now(self) -> None:
        self._stashing = None
        while self._unstashed:
            offset, data = self._unstashed.popleft()
            if offset + len(data) > self._confirmed:
                self._count += 1
                piece = {"number": self._count, "offset": offset, "data": base64.b64encode(data).decode()}
                self._keeper.stash(f"{self._prefix}{self._count}", piece)
                self._pieces.append((self._count, offset + len(data)))

    def confirm(self, offset: int) -> None:
        self._confirmed = offset
        if self._pieces and not self._tidying:
            self._tidying = asyncio.get_running_loop().call_later(_TIDY_S, self._tidy)

    def clear(self) -> None:
        self._confirmed = 2**63
        self._tidy()

    def _tidy(self) -> None:
        self._tidying = None
        while self._pieces and self._pieces[0][1] <= self._confirmed:
            self._keeper.unstash(f"{self._prefix}{self._pieces.popleft()[0]}")
