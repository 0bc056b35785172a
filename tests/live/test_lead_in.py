"""What a reader who starts far into the output is given first."""

import asyncio

import pytest

from ttyhelm.journal.output import Checkpoint, OutputLog
from ttyhelm.live.lead_in import lead_in

LINES = b"line\r\n" * 30_000


@pytest.fixture
def log(tmp_path):
    log = OutputLog(tmp_path, 1 << 30)
    yield log
    log.close()


def opening_after(log, data, start=0):
    log.append(data, lambda: Checkpoint(80, 24, b""))
    return asyncio.run(lead_in(log, start, log.size)).partition(b"line")[0]


def test_a_later_poll_keeps_the_settings_and_reads_only_what_is_new(log, monkeypatch):
    assert opening_after(log, b"\x1b[?7l\x1b[?1049h" + LINES) == b"\x1b[?7l\x1b[?1049h"
    offsets, read = [], log.read
    monkeypatch.setattr(log, "read", lambda offset, stop: offsets.append(offset) or read(offset, stop))
    assert opening_after(log, b"\x1b[?1049l\x1b_G" + LINES) == b"\x1b[?7l\x1b_"
    assert opening_after(log, LINES) == b"\x1b[?7l\x1b_"
    assert min(offsets) > len(LINES) // 2


def test_another_run_or_an_earlier_offset_has_its_own_settings(log):
    assert opening_after(log, LINES + b"\x1b[4h" + LINES) == b"\x1b[4h"
    assert asyncio.run(lead_in(log, 0, len(LINES))).startswith(b"line")
    assert opening_after(log, b"") == b"\x1b[4h"
    assert opening_after(log, LINES, start=log.size) == b""
