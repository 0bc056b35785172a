"""Passing the keyboard with no page open."""

from tests.support.cli import finish
from ttyhelm.tools.context import Context, Scope
from ttyhelm.tools.help_requests import ask_human


def test_ask_human_says_how_to_watch_and_returns_the_note(wt, term):
    asking = wt.spawn("ask-human", "Look at this")
    assert b"wt ui" in asking.stderr.readline()
    wt.ok("hand-back", "seen it")
    outcome = finish(asking)
    assert (outcome.status, outcome.stdout) == (0, "seen it\n")


def test_an_unanswered_ask_is_never_a_success(wt, term):
    assert wt.json("ask-human", "--timeout", 0.1, "Anyone?", status=124)["state"] == "running"
    answer = ask_human.run(
        Context(Scope("test", wt.cwd)), {"session": term.name, "message": "Anyone?", "timeout": 0.1}
    )
    assert not answer.handed_back
    assert "wt ui" in answer.next
    asking = wt.spawn("ask-human", "Anyone?")
    asking.stderr.readline()
    term.stop()
    assert finish(asking).status == 255


def test_a_message_is_neither_empty_nor_huge(wt, term):
    assert wt.error("ask-human", " ")["code"] == "bad_request"
    assert wt.error("ask-human", "x" * 2001)["code"] == "too_large"
