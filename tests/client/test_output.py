import pytest

from ttyhelm.client.output import Output


def text_of(output):
    output.flush()
    return output.text("there")[0]


def read(sent, *, raw, crlf=True, limit=None):
    output = Output(raw=raw, limit=limit, on_output=None)
    for line in sent.splitlines(keepends=True):
        output.output("1", 0, line, (100, 30), crlf)
    return text_of(output)


@pytest.mark.parametrize(
    ("reply", "expected"),
    [(b"head\nab\bc\n", "head\nac\n"), (b"head\n10%\r100%\nend\r\n", "head\n100%\nend\n")],
)
def test_in_text_from_no_terminal_an_lf_is_a_newline(reply, expected):
    output = Output(raw=False, limit=None, on_output=None)
    output.data(reply)
    assert text_of(output) == expected


@pytest.mark.parametrize("crlf", [True, False])
@pytest.mark.parametrize(
    ("sent", "expected"),
    [
        (b"error: abc\n\x1b[Aok\n\n", "error: abc\nok\n\n"),
        (b"error: abc\r\n\x1b[Aok\r\n", "okror: abc\n"),
        (b"one\r\r\ntwo\nkept\rlast\r\n", "one\ntwo\nkept\nlast\n"),
    ],
)
def test_a_raw_result_has_the_same_text_as_a_plain_one(sent, expected, crlf):
    assert read(sent, raw=True, crlf=crlf) == read(sent, raw=False, crlf=crlf) == expected


def test_a_raw_result_that_is_cut_tells_line_feeds_from_newlines_at_both_ends():
    end = b"one\nkept\rlast\r\ngone\rover\r\n"
    text = read(end + b"log\r\n" * 100 + end, raw=True, limit=80)
    head, _, tail = text.partition("left out")
    assert "one\nkept\nlast\nover\n" in head
    assert tail.endswith("one\nkept\nlast\nover\n")
