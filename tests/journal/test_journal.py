import json

import pytest

from ttyhelm.journal import events
from ttyhelm.journal.journal import Header, Journal
from ttyhelm.journal.output import Checkpoint
from ttyhelm.journal.replay import cast_lines, rebuild_screen
from ttyhelm.terminal.screen import Screen

LIMIT = 4000


def open_journal(directory):
    header = Header(
        id="1",
        name="a",
        workspace="/",
        target="local",
        program=None,
        transport="pty",
        token="0",
        cols=40,
        rows=5,
        started_at=0,
        record=True,
    )
    return Journal(directory, header, LIMIT)


@pytest.fixture
def filled(tmp_path):
    """A journal that has outgrown its limit, all that was written to it, and the screen that it made."""
    journal, screen, written = open_journal(tmp_path), Screen(40, 5), b""
    for number in range(600):
        data = f"\x1b[3{number % 8}mline {number} 中\r\n".encode()
        for part in data[:-4], data[-4:]:  # so that segments start inside characters too
            journal.output.append(part, lambda: Checkpoint(*screen.size, screen.repaint()))
            screen.feed(part)
        written += data
        if number == 590:
            journal.record(events.Resized(30, 4))
            screen.resize(30, 4)
    yield journal, written, screen
    journal.close()


def test_old_segments_are_dropped_and_offsets_stay_true(filled):
    journal, written, _ = filled
    found, data = journal.output.read(0, len(written))
    assert 0 < len(data) <= LIMIT + 50
    assert data == written[found:]


def test_the_screen_is_rebuilt_from_the_last_segment(filled, tmp_path):
    _, _, screen = filled
    rebuilt = rebuild_screen(open_journal(tmp_path), 100)
    assert (rebuilt.size, rebuilt.lines(), rebuilt.cursor) == (screen.size, screen.lines(), screen.cursor)


def test_a_recording_ends_on_the_same_screen(filled):
    journal, _, screen = filled
    header, *frames = map(json.loads, cast_lines([journal]))
    player = Screen(header["width"], header["height"])
    for _, kind, text in frames:
        if kind == "o":
            player.feed(text.encode())
        elif kind == "r":
            player.resize(*map(int, text.split("x")))
    assert player.lines() == screen.lines()


def test_files_cut_at_any_byte_still_open(tmp_path):
    journal = open_journal(tmp_path)
    journal.output.append(b"one\r\n", lambda: Checkpoint(40, 5, b""))
    journal.record(events.Input("cli", "é"))
    journal.close()
    for path in list(tmp_path.iterdir()):
        whole = path.read_bytes()
        for length in range(len(whole)):
            path.write_bytes(whole[:length])
            reopened = open_journal(tmp_path)
            reopened.record(events.Gap("cut"))
            assert isinstance(list(reopened.events())[-1], events.Gap)
            assert "one".startswith(rebuild_screen(reopened, 0).lines()[0])
            reopened.close()
        path.write_bytes(whole)


def test_output_that_the_disk_refused_is_a_hole(tmp_path):
    journal = open_journal(tmp_path / "missing")
    journal.output.append(b"lost", lambda: Checkpoint(40, 5, b""))
    journal.directory.mkdir()
    journal.output.append(b"kept", lambda: Checkpoint(40, 5, b""))
    assert journal.output.read(0, 8) == (4, b"kept")
    journal.close()
