import difflib
import random

import pytest

from ttyhelm.diffs import shared_ends, unified_diff


def patched(before, rows):
    """Applies hunks by their line numbers, and checks each line that they claim is there."""
    old, new, at = before.splitlines(), [], 0
    for row in rows:
        if row.startswith("@@"):
            first, count = map(int, row.split()[1][1:].split(","))
            new, at = new + old[at : first - bool(count)], first - bool(count)
            continue
        if row[0] != "+":
            assert old[at] == row[1:]
            at += 1
        new += [row[1:]] * (row[0] != "-")
    return "".join(line + "\n" for line in new + old[at:])


@pytest.mark.parametrize("lines", [0, 5, 40, 5000])
def test_a_diff_turns_the_one_text_into_the_other(lines):
    chance = random.Random(lines)
    for _ in range(50 if lines < 100 else 2):
        old = [f"{chance.randrange(lines)}\n" for _ in range(lines)]
        new = [f"x{line}" if chance.random() < 0.1 else line for line in old if chance.random() > 0.1]
        before, after = "".join(old), "".join(new) + "end\n" * chance.randrange(2)
        assert patched(before, unified_diff(before, after)) == after


def test_a_diff_is_as_short_as_the_usual_one():
    old = [f"{number}\n" for number in range(100)]
    new = [*old[:50], "new\n", *old[51:]]
    usual = [row.rstrip("\n") for row in difflib.unified_diff(old, new)][2:]
    assert unified_diff("".join(old), "".join(new)) == usual


def test_a_change_of_line_endings_shows():
    assert unified_diff("a\r\nb\n", "a\nb")[1:] == ["-a\r", "-b", "+a", "+b", "\\ No newline at end of file"]


def test_the_shared_ends_do_not_overlap():
    assert shared_ends(b"aaa", b"aaaa") == (3, 0)
    assert shared_ends(b"abcd", b"axd") == (1, 1)
