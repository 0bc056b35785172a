from types import SimpleNamespace

import pytest

from ttyhelm.live.veil import Veil

DRAWN = "\x1b]2;title\x07% h\bhü\x1b[31m中 \x1b[2Dx\r\n".encode()


@pytest.fixture
def run():
    return SimpleNamespace(finished=False)


def test_only_text_is_starred_wherever_the_stream_is_cut(run):
    run.finished = True
    for cut in range(len(DRAWN)):
        veil = Veil(run)
        shown = veil.feed(DRAWN[:cut]) + veil.feed(DRAWN[cut:])
        assert shown == b"\x1b]2;title\x07***\b**\x1b[31m**\x1b[2D*\r\n"


def test_the_run_and_what_follows_an_entered_secret_are_shown_as_they_are(run):
    veil = Veil(run)
    veil.saw_keys(b"hunter2")
    assert veil.feed(DRAWN) == DRAWN
    veil.saw_keys(b"\r")
    run.finished = True
    assert veil.feed(DRAWN) == DRAWN


@pytest.mark.parametrize(("keys", "shown"), [(b"\x03", b"****\r\n$ "), (b"\x15ls", b"last\r\n$ ")])
def test_input_lifts_it_and_ctrl_c_once_the_line_is_left(run, keys, shown):
    veil, run.finished = Veil(run), True
    veil.saw_keys(keys)
    assert veil.feed(b"last\r\n") + veil.feed(b"$ ") == shown
