import asyncio
import math

import pytest

from tests.support.in_process import session_in_process
from ttyhelm.api.errors import Busy
from ttyhelm.journal.events import Withheld
from ttyhelm.live.raw_stream import open_raw
from ttyhelm.live.scheduler import no_verdict


@pytest.mark.needs("dash")
def test_a_raw_stream_bypasses_screen_and_journal(tmp_path):
    async def use_raw_stream():
        async with session_in_process(tmp_path, ["dash"]) as (session, caller):
            async with open_raw(session, caller, no_verdict, "pipe", "a test", math.inf) as stream:
                await stream.start("head -n 1 | tr a-z A-Z")
                with pytest.raises(Busy):
                    session.press(caller, b"intruder\r")
                stream.write(b"payload\n")
                received = b""
                while data := await stream.read(math.inf):
                    received += data
            return received, session.snapshot().lines, session.journal

    received, lines, journal = asyncio.run(use_raw_stream())
    assert received == b"payload\r\nPAYLOAD\r\n"
    assert "payload" not in "".join(lines).lower()
    assert not any(b"payload" in path.read_bytes().lower() for path in journal.directory.iterdir())
    assert [(each.size, each.sha256) for each in journal.events() if isinstance(each, Withheld)] == [
        (len(data), "") for data in (b"payload\n", received)
    ]
