import asyncio
import time

import pytest

from ttyhelm.api.errors import Unreachable
from ttyhelm.files import far_side


class StreamWithOnlyChatter:
    """Says that it is ready, and from then on only what a broadcast would."""

    got_ctrl_c = False

    def __init__(self):
        self.unread = [b"<0::%s>" % (b"0" * 32)]

    async def start(self, command): ...
    def write(self, data): ...

    async def read(self, deadline):
        await asyncio.sleep(min(0.02, deadline - time.monotonic()))
        return self.unread.pop() if self.unread else b"The system is going down\r\n"


def test_noise_is_not_progress(monkeypatch):
    monkeypatch.setattr(far_side, "STALL_S", 0.1)
    with pytest.raises(Unreachable, match="no progress"):
        asyncio.run(far_side.FarSide(StreamWithOnlyChatter()).open())
