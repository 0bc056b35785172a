import asyncio
import math

import pytest

from tests.support.in_process import session_in_process
from ttyhelm.api.errors import Busy
from ttyhelm.journal.events import RunTyped, Withheld
from ttyhelm.live import recovery
from ttyhelm.live.change_signal import deadline_in
from ttyhelm.live.ledger import Ledger
from ttyhelm.live.raw_stream import open_raw
from ttyhelm.live.scheduler import no_verdict
from ttyhelm.live.spill import Spill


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
            return received, session.console.screen.lines(), session.journal

    received, lines, journal = asyncio.run(use_raw_stream())
    assert received == b"payload\r\nPAYLOAD\r\n"
    assert "payload" not in "".join(lines).lower()
    assert not any(b"payload" in path.read_bytes().lower() for path in journal.directory.iterdir())
    assert [(each.size, each.sha256) for each in journal.events() if isinstance(each, Withheld)] == [
        (len(data), "") for data in (b"payload\n", received)
    ]


@pytest.mark.needs("dash")
def test_a_raw_stream_that_ends_as_a_daemon_starts_takes_no_later_output(tmp_path):
    async def recover():
        async with (
            session_in_process(tmp_path, ["dash"]) as (first, caller),
            open_raw(first, caller, no_verdict, "pipe", "a test", math.inf) as stream,
        ):
            await stream.start("cat")
            session = recovery.restore(first.journal, Ledger.replay(first.journal), 100)
            shell, serial = session.state.context.shell, stream.run.serial
            marker = f"\033]7770;{session.header.token};"
            session.console.received(f"payload{marker}end;{shell}.{serial};130\a".encode())
            await recovery.settle(session)
            session.console.record(RunTyped(serial + 1, shell, "echo later", "agent", "test", kind="run"))
            session.console.received(f"{marker}start;{shell}.{serial + 1}\alater".encode())
            return "".join(session.console.screen.lines())

    shown = asyncio.run(recover())
    assert "later" in shown
    assert "payload" not in shown


@pytest.mark.needs("dash")
def test_input_that_a_raw_stream_has_yet_to_send_ends_with_it(tmp_path):
    async def end_early():
        async with (
            session_in_process(tmp_path, ["dash"]) as (session, caller),
            open_raw(session, caller, no_verdict, "pipe", "a test", math.inf) as stream,
        ):
            await stream.start("read line")
            stream.write(b"\n" + b": payload\n" * 100_000)
            while await stream.read(math.inf):
                pass
            return session.console.transport.backlog

    assert asyncio.run(end_early()) == 0


@pytest.mark.needs("dash")
def test_keys_that_are_pressed_during_a_spill_arrive_after_it(tmp_path):
    async def type_meanwhile():
        async with session_in_process(tmp_path, ["dash"]) as (session, _):
            console = session.console
            assert await console.changed.until(lambda: console.offset, deadline_in(20))

            def end():
                session.reader.spill.cancel()
                session.reader.spill = None

            session.reader.spill = Spill(console, end)
            session.human_typed(b"echo $((6 * 7))th\r", "a page")
            return await console.changed.until(lambda: b"42th" in console.tail(200), deadline_in(20))

    assert asyncio.run(type_meanwhile())
