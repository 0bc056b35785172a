"""What a streaming caller and a caller who polls get of text that is redrawn."""

from types import SimpleNamespace

import pytest

from ttyhelm.client import text_reader
from ttyhelm.client.text_reader import TextReader


def frame(number, above=""):
    return f"\x1b[2A\x1b[J{above}a {number}\r\nb {number}\r\n".encode()


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=0.0, monotonic=lambda: clock.now)
    monkeypatch.setattr(text_reader, "time", clock)
    return clock


def test_lines_above_a_redraw_are_streamed_and_old_frames_are_not(clock):
    stream = bytearray()
    reader = TextReader(80, 24, stream=stream.extend)
    kept = reader.feed(b"a 0\r\nb 0\r\n")
    for number in range(1, 100):
        clock.now += 0.1
        kept += reader.feed(frame(number, "warning\r\n" * (number == 10)))
    assert stream == b"warning\n"
    assert kept + reader.finish() == stream == b"warning\na 99\nb 99\n"
    assert not reader.streamed.corrections


def test_lines_above_a_pinned_bar_are_streamed_once(clock):
    stream = bytearray()
    reader = TextReader(80, 24, stream=stream.extend)
    reader.feed(b"\x1b[1;23r\x1b[23Hlog\r\n")
    for number in range(100):
        clock.now += 0.1
        reader.feed(b"\x1b[23H\x1b[24Hbar %d" % number)
    assert stream == b"log\n"
    reader.feed(b"\x1b[23Hmore\r\n")
    assert reader.finish() == stream == b"log\nmore\nbar 99"


def test_a_streamed_line_that_is_redrawn_comes_again(clock):
    stream = bytearray()
    reader = TextReader(80, 24, stream=stream.extend)
    kept = reader.feed(b"top\r\na 0\r\nb 0\r\n")
    clock.now = reader.due
    reader.stream_still_lines()
    assert (stream, reader.due) == (b"top\na 0\nb 0\n", None)
    assert kept + reader.feed(frame(1)) + reader.finish() == b"top\na 1\nb 1\n"
    assert (stream, reader.streamed.corrections) == (b"top\na 0\nb 0\na 1\nb 1\n", 1)


@pytest.mark.parametrize(
    ("earlier", "later", "news", "redrawn"),
    [
        (b"top\r\nName: ", b"me\r\n", b"me\n", False),
        (b"top\r\na 0\r\nb 0\r\n", frame(0) + b"end\r\n", b"end\n", False),
        (b"top\r\nfile 1 of 9\r\n", b"\x1b[A\x1b[6G2\r\n", b"file 2 of 9\n", True),
        (b"top\r\nwait\r\n", b"\x1b[A\x1b[K", b"", True),
    ],
)
def test_a_later_reading_gives_what_is_new_or_changed(earlier, later, news, redrawn):
    reader = TextReader(80, 24, earlier)
    assert (reader.feed(later) + reader.finish(), bool(reader.returned.corrections)) == (news, redrawn)
