import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ttyhelm.transports.replayed import WINDOW, Replayed

MARKER = b"\x1b]7770;0a1b2c3d;start;s1.%d\a"
LINES = b"".join(MARKER % number + b"line %d\r\n" % number for number in range(150))
places = st.integers(0, len(LINES))


def having_seen(output):
    replayed = Replayed()
    for start in range(0, len(output), 100):
        replayed.note(output[start : start + 100])
    return replayed


@settings(max_examples=300)
@given(seen=places, forgotten=places, by_another_daemon=st.booleans())
def test_nothing_comes_twice_and_every_loss_is_reported(seen, forgotten, by_another_daemon):
    replayed = having_seen(LINES[:seen])
    if by_another_daemon:
        replayed = Replayed(replayed.bookmark)
    forgotten = forgotten if seen else 0  # with nothing seen, a loss cannot be told
    data, certain = replayed.fresh(LINES[forgotten:])
    assert LINES[seen:].endswith(data)
    assert certain == (forgotten <= max(seen - WINDOW, 0))
    if certain:
        assert data == LINES[seen:]


def test_a_gap_is_reported_in_output_that_repeats_over_more_than_a_replay():
    report = b"".join(b"line %d\r\n" % number for number in range(600))
    replayed = having_seen(MARKER % 1 + report[:3000])
    assert replayed.fresh(report[1000:5000]) == (report[3000:5000], False)  # it may be a second printing


def test_one_replay_after_another():
    replayed = having_seen(LINES[:1000])
    assert replayed.fresh(LINES[:2000]) == (LINES[1000:2000], True)
    assert replayed.fresh(LINES[1000:2000]) == (b"", True)
    replayed.note(LINES[2000:2100])
    assert replayed.fresh(LINES[1200:]) == (LINES[2100:], True)


@pytest.mark.parametrize(
    ("start", "fresh"), [(b"$ yes\n", (b"y\n" * 500 + b"end", True)), (b"", (b"end", False))]
)
def test_output_that_repeats_is_certain_only_while_its_start_is_kept(start, fresh):
    assert having_seen(b"$ yes\n" + b"y\n" * 1000).fresh(start + b"y\n" * 1500 + b"end") == fresh
