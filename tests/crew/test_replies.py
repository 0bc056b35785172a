"""Reading a reply off the screen."""

import pytest

from ttyhelm.config import CrewSettings
from ttyhelm.crew.replies import read_reply
from ttyhelm.crew.roster import Member, roster
from ttyhelm.crew.turns import Turn

GENERIC = Member(id="any", label="any", command="any")
ECHOING = Member(id="any", label="any", command="any", echo="^> ")


def read_screen(member, message, rows, *, before=(), shared=False):
    turn = Turn(
        id="a.t1",
        state="running",
        number=1,
        message=message,
        as_command=False,
        offset=0,
        before=list(before),
        top=0,
        shared=shared,
    )
    return read_reply(member, turn, rows, has_scrollback=False)


def read(*args, **options):
    return read_screen(*args, **options)[:2]


def test_a_repeated_message_gets_the_new_reply():
    before = ["> go on", "old"]
    for member in GENERIC, ECHOING:
        assert read(member, "go on", [*before, "> go on", "new"], before=before) == ("new", True)


def test_a_reply_may_quote_the_message():
    assert read(GENERIC, "hi", ["> hi", "You said:", "> hi", "hello"]) == ("You said:\n> hi\nhello", True)


def test_the_end_of_a_long_message_is_no_part_of_the_reply():
    lines = [f"line {number}" for number in range(120)]
    assert read(ECHOING, "\n".join(lines), [f"> {line}" for line in lines[-28:]] + ["ok"]) == ("ok", True)


def test_a_reply_whose_start_is_gone_is_not_whole():
    assert read(ECHOING, "hi", ["> a quote", "the end"]) == ("> a quote\nthe end", False)


def test_a_turn_that_a_human_added_is_left_out():
    assert read(ECHOING, "hi", ["> hi", "ours", "> mine", "theirs"], shared=True) == ("ours", False)


@pytest.mark.parametrize(
    ("member", "screen", "error"),
    [
        ("gemini", " > go\n✕ [API Error: 400]\n\nℹ This request failed.", "[API Error: 400]"),
        ("gemini", " > go\n✦ ✕ one test fails\n  ✕ and another", None),
        ("opencode", "  ┃  go\n\n  ┃\n  ┃  Bad Request\n  ┃\n\n     ▣  Build · m", "Bad Request"),
        ("opencode", "  ┃  go\n\n  ┃\n  ┃  $ ls\n  ┃\n\n     ▣  Build · m · 1.2s", None),
        ("aider", "> go\n\nlitellm.BadRequestError: no\n<html>", "litellm.BadRequestError: no"),
        ("aider", "> go\n\nlitellm.RateLimitError: wait\nRetrying...\nDone.\n\nTokens: 2k sent", None),
    ],
)
def test_a_members_own_error_is_told_from_an_answer(member, screen, error):
    assert read_screen(roster(CrewSettings())[member], "go", screen.split("\n")).error == error
