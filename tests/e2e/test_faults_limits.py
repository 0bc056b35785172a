"""Input past a stated limit is refused, and costs the other requests nothing."""

import pytest

from tests.support.refusals import refusal_code
from tests.support.waiting import PATIENCE_S


@pytest.mark.own_daemon
def test_one_session_too_many(wt, start):
    wt.configure("max_sessions = 2")
    first, _ = start(name="first"), start(name="second")
    assert refusal_code(start, name="third") == "too_large"
    first.stop()
    assert start(name="third").run("echo room").output == "room\n"


def test_sizes_and_names(start, term):
    term.resize(1000, 1000)
    assert refusal_code(term.resize, 1001, 1000) == refusal_code(term.resize, 1000, 1001) == "bad_request"
    assert start(name="n" * 100).status().state == "live"
    assert refusal_code(start, name="n" * 101) == "bad_request"


def test_text_past_4_mb_is_not_typed(term):
    for size in 2**22 + 1, 2**26:
        assert refusal_code(term.send, "a" * size) == "too_large"
    assert term.run("echo clean").output == "clean\n"


@pytest.mark.parametrize("pattern", [r"^(a|aa)+$", "(" * 5000, "(((a{999}){999}){999})"])
def test_pattern_that_takes_too_long(term, pattern):
    term.run_background(f"echo {'a' * 90}b")
    assert refusal_code(term.wait_text, pattern, timeout=PATIENCE_S) == "bad_request"
