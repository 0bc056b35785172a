"""Cutting, searching and paging output, with no terminal."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ttyhelm.api.errors import BadRequest
from ttyhelm.client.search import Search
from ttyhelm.tools.budget import capped, size
from ttyhelm.tools.excerpt import Excerpt


def fed(output, text, piece=4096):
    data = text.encode()
    pieces = [text[at : at + piece].encode() for at in range(0, len(text), piece)]
    assert b"".join(pieces) == data
    for each in pieces:
        output.keep(each)
    return output.text("")


def log_with(*middle, noise="compiled unit {} of the project"):
    return "\n".join([*map(noise.format, range(500)), *middle, *map(noise.format, range(500)), ""])


@pytest.mark.parametrize(
    "line",
    [
        "src/a.c:3:5: error: expected ';'",
        "error[E0308]: mismatched types",
        "src/a.ts(3,5): error TS2322: Type 'string' is not assignable",
        "E       assert 1 == 2",
        "--- FAIL: TestParse (0.00s)",
        "KeyError: 'user'",
        "npm ERR! code ERESOLVE",
        '{"level":"error","msg":"lost the database"}',
        "make: *** [all] Error 2",
        "thread 'main' panicked at src/main.rs:2:5:",
        "not ok 7 - parses dates",
        "cp: cannot stat 'x': No such file or directory",
    ],
)
@pytest.mark.parametrize(
    "noise", ["cc -Werror -c error_{}.c: 0 errors", "WARN retry {} failed, trying again"]
)
def test_a_line_that_looks_like_an_error_is_kept_with_its_number(line, noise):
    text, _ = fed(Excerpt(900), log_with(line, noise=noise), piece=777)
    assert f"\n501:{line}\n" in text


def test_lines_that_repeat_are_counted_and_crowd_nothing_out():
    repeats = [f"ERROR worker {number} timed out" for number in range(300)]
    text, _ = fed(Excerpt(1200), log_with(*repeats, "error: no field `x`", "  --> src/a.rs:7:1"))
    assert (
        "501:ERROR worker 0 timed out [and 299 like it]\n801:error: no field `x`\n802-  --> src/a.rs" in text
    )


@given(
    st.lists(
        st.sampled_from(["ok\n", "\n", 'é"\t' * 9, "ERROR x\n", "E  y\n", "\x01", "世" * 90]), max_size=300
    ),
    st.integers(500, 1500),
    st.integers(1, 500),
)
def test_an_excerpt_fits_its_budget_and_is_true(parts, budget, piece):
    whole = "".join(parts)
    text, omitted = fed(Excerpt(budget), whole, piece)
    assert size(text) <= budget and (text == whole) == (size(whole) <= budget) == (not omitted)
    for number, _, row in (each.partition(":") for each in text.split("\n")):
        if number.isdecimal():
            assert row.partition(" [and")[0].strip("…") in whole.split("\n")[int(number) - 1]


@pytest.mark.parametrize(
    ("grep", "context", "lines", "rows"),
    [
        ("[bc]", 1, None, "1-a 2:b 3:c 4-d"),
        ("a|e", 0, "2:", "5:e"),
        (None, 2, "2:3", "2:b 3:c"),
        (None, 0, "4", "4:d"),
        (None, 0, "-2:", "4:d 5:e"),
        (None, 0, "9:", ""),
    ],
)
def test_search(grep, context, lines, rows):
    found = []
    fed(search := Search(lambda _, row: found.append(row), grep, context, lines), "a\nb\nc\nd\ne", piece=3)
    assert ("".join(found).split(), search.total_lines) == (rows.split(), 5)


@pytest.mark.parametrize(
    ("grep", "lines"), [("(", None), (None, "5:2"), (None, "x"), (None, "-0:"), (None, "")]
)
def test_a_bad_search_is_refused(grep, lines):
    with pytest.raises(BadRequest):
        Search(print, grep, 0, lines)


def test_any_result_is_capped_once_it_is_encoded():
    result = {"state": "done", "a": '"' * 900, "b": list(range(900)), "c": {"d": "\x01" * 900}}
    cut = capped(result, 1000)
    assert 800 < size(cut) <= 1000 and list(cut)[:2] == ["truncated", "state"] and cut["state"] == "done"
