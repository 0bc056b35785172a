from types import SimpleNamespace

import pytest

from ttyhelm.live.veil import Veil

PROMPT = b"\x1b]2;title\x07here% \x1b[K"
DRAWN = PROMPT + "h\bhü\x1b[31m中 \x1b[2Dx".encode()


@pytest.fixture
def program():
    return SimpleNamespace(has_ended=False)


def veil_of(program, secret="hü中 x"):
    veil = Veil(lambda: program.has_ended)
    veil.expect(secret.encode())
    return veil


def test_only_the_input_lines_text_is_starred_wherever_the_stream_is_cut(program):
    program.has_ended = True
    for cut in range(len(DRAWN)):
        veil = veil_of(program)
        assert veil.feed(DRAWN[:cut]) + veil.feed(DRAWN[cut:]) == PROMPT + b"*\b**\x1b[31m**\x1b[2D*"


def test_the_programs_output_and_what_follows_an_entered_secret_are_shown_as_they_are(program):
    veil = veil_of(program)
    assert veil.feed(DRAWN) == DRAWN
    veil.saw_keys(b"\r")
    program.has_ended = True
    assert veil.feed(DRAWN) == DRAWN


@pytest.mark.parametrize("secret", ["h123", " "])
def test_nothing_is_starred_after_a_secret_that_was_read(program, secret):
    veil, program.has_ended = veil_of(program, secret), True
    assert veil.feed(output := PROMPT + b"a job has finished\r\n") == output


@pytest.mark.parametrize(
    ("keys", "shown"), [(b"\x03", b"****\r\n$ "), (b"\x15ls", b"last\r\n$ "), (b"\x1b[O", b"****\r\n**")]
)
def test_input_lifts_it_and_ctrl_c_once_the_line_is_left(program, keys, shown):
    veil, program.has_ended = veil_of(program), True
    veil.feed(DRAWN)
    veil.saw_keys(keys)
    assert veil.feed(b"last\r\n") + veil.feed(b"$ ") == shown
