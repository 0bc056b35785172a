from itertools import islice, pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ttyhelm.plain import PlainText, plain, whole_prefix
from ttyhelm.plain.grid import Grid
from ttyhelm.plain.sequences import lasting_settings
from ttyhelm.terminal.screen import Screen

MEGABYTE = 1 << 20
PIECES = [
    *(
        "a",
        "word ",
        "é",
        "\u0301",
        "中",
        "\r",
        "\n",
        "\r\n",
        "\b",
        "\t",
        "\a",
        "\0",
        "\f",
        "\x9b",
        "\x1b",
        "[",
    ),
    *(
        f"\x1b[{code}"
        for code in ("", "3", "31m", "K", "1K", "2K", "J", "2D", "3C", "4G", "A", "H", "P", "@")
    ),
    *("\x1b[2X", "\x1b[2b", "\x1b[?25l", "\x1b7", "\x1b8", "\x1b(B", "\x1b]0;title", "\x1bP", "\x1b\\"),
    *(f"\x1b[{code}" for code in ("2A", "B", "E", "F", "2;2H", "2J", "L", "M", "?1049h", "?1049l")),
    *("\n\n\n", "\x1bM", "\x1bD", "\x1bc", "\x1b7\x1b[3H"),
    *(f"\x1b[{code}" for code in ("1;2r", "2;3r", "r", "S", "T", "?7l", "?7h", "4h", "4l", "?6h", "!p")),
]
pieces = st.sampled_from([piece.encode() for piece in PIECES]) | st.binary(min_size=1, max_size=2)
outputs = st.lists(pieces, max_size=40).map(b"".join)
seeded = settings(max_examples=400)


def rendered(chunks, cols=None, rows=0):
    text = PlainText(cols, rows)
    return "".join(map(text.feed, chunks)) + text.flush()


def sent(output):
    """The bytes that a terminal gets of output with ^ for ESC. A line feed with no CR is written as VT."""
    return output.replace("^", "\x1b").replace("\n", "\r\n").replace("\v", "\n").encode()


def in_chunks(data, size):
    return [data[start : start + size] for start in range(0, len(data), size)]


@pytest.mark.parametrize(
    ("output", "expected"),
    [
        ("a\r\nb\nc\r\r\nd", "a\nb\nc\nd"),
        ("a\tb  \r\n\r\n\r\n ", "a\tb  \n\n\n "),
        ("\x1b[1;38:5:1mred\x1b(B\x1b[m\x1b[?25l\x1b=", "red"),
        ("a\x1b]0;title\x07b\x1b]8;;http://x\x1b\\c\x1bP+q\x1b\\d\x1b_G\x1b\\e", "abcde"),
        ("a\x00\x07\x0e\x7f\x85b", "ab"),
        ("a\x1b]0;no end\nb", "a\nb"),
        ("a\x1b[3\x1b[mK", "aK"),
        (" 10%\r 50%\r100%\r\n", "100%\n"),
        ("long line\rab", "abng line"),
        ("long line\rab\x1b[K", "ab"),
        ("long line\x1b[2K\x1b[Gab", "ab"),
        ("abcd\x1b[2D\x1b[1K", "   d"),
        ("done\r", "done"),
        ("\x1b[01;31m\x1b[Kmatch\x1b[m\x1b[K rest", "match rest"),
        ("N\bNA\bA_\bM", "NAM"),
        ("\b\ba\x1b[3Cb\x1b[2Gc", "ac  b"),
        ("abcd\x1b[3D\x1b[P\x1b[2@x", "ax cd"),
        ("abcd\r\x1b[2X", "  cd"),
        ("-\x1b[4b", "-----"),
        ("get \x1b710%\x1b899%", "get 99%"),
        ("中文\b\b字", "中字"),
        ("中文\rx", "x 文"),
        ("e\u0301x\by", "e\u0301y"),
        ("a\tb\rxx", "xx      b"),
        ("a\tb\by", "a\ty"),
        ("x" * 500, "x" * 500),
    ],
)
def test_reads_as_on_a_terminal(output, expected):
    data = output.encode()
    assert plain(data) == rendered(in_chunks(data, 1)) == expected
    assert plain(b"first\r\n" + data + b"\r\nlast") == "first\n" + plain(data + b"\r\n") + "last"


def test_invalid_utf8_is_marked():
    assert plain(b"a\xffb\xc3\x00\xa9\xe4\xb8") == "a\ufffdb\ufffd\ufffd\ufffd"


def test_pending_and_flush():
    text = PlainText()
    assert (text.feed(b"one\r\n10%"), text.pending) == ("one\n", "10%")
    assert (text.feed(b"\r2\x1b[3"), text.pending) == ("", "20%")
    assert (text.flush(), text.pending, text.feed(b"next\n")) == ("20%", "", "next\n")


@pytest.mark.parametrize(
    ("output", "expected"),
    [
        ("$ echo abc \rdef", "$ echo abcdef"),
        ("$ echo abc \r\x1b[Kd\rdef", "$ echo abcdef"),
        ("0123456789\rab", "ab23456789"),
        ("0123456789abc\x1b[2Gx", "0123456789axc"),
        ("0123456789a\b\b\bx", "0123456789x"),
        ("%" + " " * 9 + "\r \r$ \x1b[K", "$ "),
    ],
)
def test_moves_stay_in_the_physical_row(output, expected):
    assert rendered([output.encode()], cols=10) == expected


def test_without_rows_a_vertical_move_takes_nothing_back():
    assert rendered([b"one\x1b[5;1Htwo\x1b[A\x1b[?1049hthree"]) == "one\ntwo\nthree"


@pytest.mark.parametrize(
    ("output", "expected"),
    [
        ("warn\n\n\n" + "".join(f"^[2A^[2Ka {n}\n^[2Kb {n}\n" for n in range(101)), "warn\na 100\nb 100\n"),
        ("a 1\nb 1\r^[2K^[1A^[2Kwarn\na 2\nb 2\n", "warn\na 2\nb 2\n"),
        ("\rout 1\n\rin 1^[A\n\r    ^[A\rout 2\n", "out 2\n    "),
        ("keep\na\nb\nc\n^[3F^[Jd\n", "keep\nd\n"),
        ("a\nb\n^[2Fc^[Ed^[E", "c\nd\n"),
        ("keep\n\n\n^[2A" + "".join(f"^7a {n}\nb {n}\n^8" for n in range(3)), "keep\na 2\nb 2\n"),
        ("^[H^7" + "".join(f"^8^[Ja {n}\nb {n}\n" for n in range(1, 3)), "a 2\nb 2\n"),
        ("^7a\n^8b\n^[A^7c\n^8d\n", "a\nd\n"),
        ("a\nb\n^[2Ac", "c\nb\n"),
        ("keep\n" + "x" * 25 + "\n^[3A^[Jy\n", "keep\ny\n"),
        ("keep\n" + "x" * 20 + "\n^[2A^[Jy\n", "keep\ny\n"),
        ("keep\n" + "中" * 6 + "\n^[2A^[Jy\n", "keep\ny\n"),
        ("a\n" + "x" * 25 + "\n^[4Ab^[4E", "b\n" + "x" * 25 + "\n"),
        ("1\n2\n3\n4\n5\n6\n7\n^[99Ax", "1\n2\nx\n4\n5\n6\n7\n"),
        ("keep\n" + "x" * 12 + "^[2K\n^[2F^[Jy\n", "keep\ny\n"),
        ("a\n^[3Ab\n", "b\na\n"),
        ("\rlong bar at 10%\rlong bar at 20%\r^[Kdone\n", "done\n"),
        ("long bar at 1\r^[2K^[A^[2Klong bar at 2\n", "long bar at 2\n"),
        ("keep\n^[H^[2Ja 1\nb 1\n^[H^[2Ja 2\n^[2;1Hb 2\n", "keep\na 2\nb 2\n"),
        ("a\n^7^[6;1H10%^8b\n^7^[6;1H20%^8c\n", "a\nb\nc\n20%\n"),
        ("a\n^[?1049h^[Hdrawn\n^[2J^[?1049lb\n^[?47hdrawn^[?47l", "a\nb\n"),
    ],
)
def test_redraws_resolve_to_their_last_frame(output, expected):
    data = sent(output)
    assert rendered([data], 10, 6) == rendered(in_chunks(data, 1), 10, 6) == expected


def read_at_any_cut(output):
    """The text of the output, which must not depend on where the output is cut and looked at."""
    data = sent(output)
    whole = rendered([data], 10, 6)
    assert rendered(in_chunks(data, 1), 10, 6) == whole
    for cut in range(len(data)):
        text = PlainText(10, 6)
        settled = text.feed(data[:cut])
        text.window.text()
        assert settled + text.feed(data[cut:]) + text.flush() == whole
    return whole


def times(count, template):
    return "".join(template.format(n=n) for n in range(1, count + 1))


LOG = times(9, "log {n}\n")


@pytest.mark.parametrize(
    ("output", "expected"),
    [
        ("^[1;5r" + times(9, "^[5Hlog {n}\n^[6Hbar {n}") + "^[r^[6H\nend", LOG + "bar 9\nend"),
        ("a\n^[1;4r" + times(9, "^[5Hx {n}^[6Hy {n}^[4Hlog {n}\n"), "a\n" + LOG + "x 9\ny 9"),
        ("^[1;5r" + times(9, "^[5Hlog {n}^E^[6Hbar {n}"), LOG + "bar 9"),
        ("^[1;5r" + times(9, "^[5Hlog {n}^[S^[6Hbar {n}"), LOG + "bar 9"),
        (
            "^[1;5r" + times(4, "^[5Hlonger than a row {n}\n^[6H{n}"),
            times(4, "longer than a row {n}\n") + "4",
        ),
        ("^[1;5r" + times(9, "^[5Hlog {n}\n^[6Hlong bar at {n}\n"), LOG + "long bar at 9\n"),
        ("^[1;5r^[6Hbar^[H" + times(30, "{n}\n") + "^[6Hend", times(30, "{n}\n") + "end"),
        ("^[2;3r" + times(3, "^[Htop {n}^[3Hlog {n}\n"), "\nlog 1\nlog 2\ntop 3\nlog 3\n"),
        ("^[2;4r^[Htop^[4Hlonger than a row\na\n", "\n\nlonger than a row\ntop\na\n"),
        ("^[2;3r^[?6h" + times(9, "^[2Hlog {n}\n"), LOG),
        ("^7^[1;5r^8" + times(9, "^7^[5Hlog {n}\n^8"), LOG),
        ("^[1;5r^[6H" + LOG, LOG),
        ("^[1;5r^[6Hbar\r\n^[5dlog", "log\nbar\n"),
        ("^[1;5r^[5H" + LOG + "^[H^[2Jlog 10\n", LOG + "log 10\n"),
        ("^[1;5r^[!p" + times(9, "^[6Hlog {n}\n"), LOG),
        ("^[1;5r^[?1049h^[r^[?1049l" + times(9, "^[6Hlog {n}\n"), LOG),
        ("^[Ha\nb\nc^[1;2r^[9Bx", "a\nx\nc"),
        ("^[Ha\nb\nc^[1;2r^[Lx", "x\na\nc"),
        ("^[Ha\nb\nc^[1;2r^[M^[2Hx", "b\nx\nc"),
        (times(9, "log {n}^[S\r"), LOG),
        (times(9, "^[6Hlog {n}^[S"), LOG),
        ("a^7^[S^8\rb", "a\nb"),
        ("a^[T\rb", "b\na"),
        ("x\r^[Klonger than one\n^[T^[Kb", "\nlonger tha\nb\n"),
        ("^[Ha^[H^Mb^[H^[Tc", "c\nb\na"),
    ],
)
def test_lines_that_scroll_are_kept(output, expected):
    assert read_at_any_cut(output) == expected


def test_a_region_streams_what_leaves_it():
    text = PlainText(10, 6)
    settled = text.feed(sent("^[1;5r" + times(1000, "^[5Hlog {n}\n^[6Hbar {n}")))
    assert settled == times(996, "log {n}\n")


def test_a_new_height_ends_the_region():
    text = PlainText(10, 6)
    settled = text.feed(b"\x1b[1;5r")
    text.resize(10, 8)
    assert settled + text.feed(sent(times(9, "^[8Hlog {n}\n"))) + text.flush() == LOG


def test_the_region_outlasts_a_flush():
    text = PlainText(10, 6)
    text.feed(b"\x1b[1;5r")
    text.flush()
    assert text.feed(sent(times(9, "^[5Hlog {n}\n"))) + text.flush() == LOG


@pytest.mark.parametrize(
    ("output", "expected"),
    [
        (times(9, "log {n}\n^7^[4H^[Kcpu {n}\n^[Kmem {n}^8"), LOG + "cpu 9\nmem 9\n"),
        (times(9, "log {n}\n^7^[4Hcpu {n}^[B\rmem {n}^8"), LOG + "cpu 9\nmem 9\n"),
        (times(9, "log {n}\n^7^[6Hmem {n}^[Fcpu {n}^8"), LOG + "cpu 9\nmem 9\n"),
        (times(9, "log {n}\n^7^[6Hlong bar at {n}^8"), LOG + "long bar at 9\n"),
        ("^7^[1;5r^8" + times(9, "log {n}\n^7^[6Hlong bar at {n}^8"), LOG + "long bar at 9\n"),
        (times(2, "log {n}\n^7^[6Hbar {n}\n^8"), "log 1\nbar 1\nlog 2\nbar 2\n"),
        (times(2, "^7.^[6Hbar {n}^8log {n}\n"), ".\nbar 1\nlog 1\n.\nbar 2\nlog 2\n"),
        (times(3, "^7^[H^[2Ja {n}\nb {n}^8") + "end", "a 3\nb 3\nend"),
        ("^7^[1;5r^[6H" + LOG, LOG),
        ("a\n^7^[2H" + LOG, "a\n" + LOG),
        (LOG + "^7a\n^8b\n", LOG + "a\nb\n"),
    ],
)
def test_drawing_elsewhere_and_coming_back_overwrites_no_line(output, expected):
    assert read_at_any_cut(output) == expected


def test_lines_are_given_from_a_status_that_is_never_left():
    text = PlainText(10, 6)
    assert (text.feed(sent("a\n^7^[2Hb\n\nc\nd")), text.window.text()) == ("", ("a\nb\n\nc\n", "d"))


@pytest.mark.parametrize(
    ("output", "expected"),
    [
        ("\n^7^[0;5r^8^[A" + times(9, "log {n}\n^7^[6;0f{n}0%^8") + "\n^7^[0;6r^8^[A^[Jend\n", LOG + "end\n"),
        ("^7^[1;4r^8" + LOG + "^7^[5Hx^[6Hy^[r^8^[J", LOG),
        ("a\n^7^[6Hbar^8^[J", "a\n"),
        ("a\n^7^[5Hx\ny^8^7^[5H^[J^8", "a\n"),
        ("a\n^7^[6Hbar^8^[6H^[K", "a\n"),
        ("a\n^7^[Hclock^8^[J", "a\nclock\n"),
    ],
)
def test_a_status_that_was_erased_is_gone(output, expected):
    assert read_at_any_cut(output) == expected


@pytest.mark.parametrize(
    ("output", "expected"),
    [
        ("^[2A^[J".join(f"^[?7llong line at {n}\nb {n}\n^[?7h" for n in range(3)), "long line at 2\nb 2\n"),
        ("keep\n^[?7llonger than a row\n^[?7h^[A^[Jx\n", "keep\nx\n"),
        ("keep\nlonger than a row\n^[?7l^[2A^[Jx\n", "keep\nx\n"),
        ("^[?25;7llonger than a row\rstill too long\n", "still too long\n"),
        ("^[?7l^[!plonger than a row\n^[A^[Kx", "longer tha\nx\n"),
        ("world\r^[4hhi ^[4lW\n", "hi World\n"),
        ("^[4ha\nb\rc\n^cd\re", "a\ncb\ne"),
    ],
)
def test_wrapping_can_be_turned_off_and_inserting_on(output, expected):
    assert read_at_any_cut(output) == expected


def test_endless_line_that_does_not_wrap_is_released():
    text = PlainText(80, 3)
    released = text.feed(b"\x1b[?7la\r" + b"x" * (MEGABYTE + 5))
    assert len(text.pending) < MEGABYTE // 8
    assert released + text.flush() == "x" * (MEGABYTE + 5)


@pytest.mark.parametrize(
    ("output", "is_lost"),
    [
        ("^[?1049hafter\n^[?1049hvim^[?1049l", True),
        ("^[?1049hafter\n^c", True),
        ("^[?47h^[H\a\n^[?1049hvim^[?1049l", False),
        ("^[?1049hless^[?1049l^[?1049hvim^[?1049l^c", False),
    ],
)
def test_text_on_a_full_screen_that_was_never_closed_is_owned_up_to(output, is_lost):
    data = sent(output)
    for chunks in [data], in_chunks(data, 1):
        text = PlainText(80, 24)
        for chunk in chunks:
            text.feed(chunk)
        assert text.may_have_hidden_text(ended=True) is is_lost


@pytest.mark.parametrize("clear", ["\x1b[H\x1b[2J\x1b[3J", "\x1b[2J\x1b[H", "\x1b[H\x1b[J", "\x1bc"])
@pytest.mark.parametrize(
    ("output", "expected"),
    [
        ("one\n|ERROR two\n|three\n", "one\nERROR two\nthree\n"),
        ("|ERROR||", "ERROR\n"),
        ("|41\n|done\n", "41\ndone\n"),
        ("|a wait 1\n|a wait 2\n|a up 3\n|a up 10\nb\n", "a wait 2\na up 10\nb\n"),
        ("|ERROR\n|" + "x\n" * 20, "ERROR\n" + "x\n" * 20),
        ("|x 1\n|" + "x 2\n" * 20, "x 2\n" * 20),
    ],
)
def test_a_cleared_page_is_dropped_only_for_a_new_frame_of_it(clear, output, expected):
    data = sent(output.replace("|", clear))
    assert rendered([data], 10, 6) == rendered(in_chunks(data, 1), 10, 6) == expected


def check_characters_against_the_screen(data):
    screen = Screen(10, 6)
    screen.feed(data)
    shown = "".join(screen.history() + screen.lines())
    screen.close()
    assert "".join(rendered([data], 10, 6).split()) == shown.replace(" ", "")


frames = st.lists(
    st.sampled_from(
        [
            *("ab", "0123456", "中", "x" * 12, "\r\n", "\r\n", "\b"),
            *(f"\x1b[{code}" for code in ("A", "2A", "9A", "B", "E", "2F", "G", "4G", "2K", "2C")),
            # Straight after a full row, a terminal would erase its last character, which we keep.
            *("\b\x1b[K", "\b\x1b[J", "\x1b[G\x1b[J"),
        ]
    ),
    max_size=30,
)


@seeded
@given(frames)
def test_has_the_characters_that_the_screen_has(frame):
    data = ("-\r\n" * 6 + "".join(frame)).encode()
    check_characters_against_the_screen(data)


region_frames = st.lists(
    st.sampled_from(
        [
            *("ab", "0123456", "中", "x" * 12, "\r\n", "\r\n", "\x1bM", "\x1bD", "\x1b7", "\x1b8"),
            *(f"\x1b[{code}" for code in ("A", "9A", "B", "9B", "H", "3H", "4;2H", "S", "2S", "T", "L", "M")),
            *("\x1b[G\x1b[K", "\x1b[4h", "\x1b[4l"),
        ]
    ),
    max_size=30,
)


@seeded
@given(region_frames)
def test_has_the_characters_that_a_screen_with_a_region_has(frame):
    # Each step back takes the cursor off the end of a full row, where terminals differ.
    data = ("\x1b[1;4r\x1b[6Hbar\x1b[H\x1b7" + "\x1b[D".join(frame)).encode()
    check_characters_against_the_screen(data)


def on_the_screen(data, start):
    """The characters that a terminal keeps, if the output starts that many rows down."""
    screen = Screen(10, 6)
    screen.feed(b"\r\n" * start + data)
    shown = "".join(screen.history() + screen.lines())
    screen.close()
    return set(shown) - {" "}


LINES_THAT_A_TERMINAL_KEEPS = {
    "the top stops a move up": ("aa^[F\nbb", 0, "aa\n\nbb"),
    "the top stops a move before an erase": ("aa^[9A^[J", 0, "aa\n"),
    "the top stops a move before rows are inserted": ("aa^[9A^[L", 0, "aa\n"),
    "the bottom stops a move down": ("aa^[E^[Fbb", 5, "aa\nbb"),
    "a move is stopped between a save and a restore": ("^7^[2Aaa\nbb\ncc^8dd", 0, "aa\nbb\ncc\ndd"),
    "the screen scrolls between a save and a restore": ("^7" + LOG + "^8^[J", 5, LOG),
    "a scroll takes rows out of reach": ("aa^[2S^[2Fbb", 0, "aa\nbb"),
    "inserted rows have no room": ("^[2Jaa\n^[9L^[9Abb", 1, "bb\naa\n"),
    "a clear leaves the cursor in its row": ("^[6H^[2Jaa^[Hbb", 0, "bb\naa"),
    "a clear leaves the cursor in an unknown row": ("^[2Jaa^[Hbb", 2, "aa\nbb"),
    "a clear leaves the cursor in its column": ("aa^[2Jbb\rcc", 0, "aa\nccbb"),
    "the screen goes to the scrollback": ("aa^[22J\rbb", 0, "aa\nbb"),
    "origin mode homes the cursor": ("\naa\r^[?6lbb", 0, "\naa\nbb"),
    "closing a full screen restores the cursor": ("^[3Haa\r^[?1049lbb", 0, "aa\nbb"),
    "an old full screen moves the cursor": ("aa\r^[?47h\n^[?47lbb", 0, "aa\nbb"),
    "a reset forgets the saved place": ("^[2H^7^c^8aa^[2Hbb", 0, "aa\nbb"),
    "the cursor is above the region": ("^[2;4r^8aa^[M", 0, "aa\n"),
    "the cursor is under the region": ("^[1;4r^[6H\naa\n^[Abb", 0, "aa\nbb"),
    "a move leaves the region": ("^[1;2r^[2Haa\r^[ebb", 0, "aa\nbb"),
    "the output scrolls the status": ("^7^[Haa^8\n^[H^[K", 5, "\naa\n"),
    "the status wraps": ("^7^[6Haaaaaaaaaab^[2K", 0, "aaaaaaaaaab\n"),
    "the status wraps before a newline": ("^7^[6Haaaaaaaaaab\r\n^[Acc", 0, "aaaaaaaaaab\ncc"),
    "the status wraps under a region": ("^[1;5r^[6Haaaaaaaaaab^[B^[J", 0, "aaaaaaaaaab\n"),
    "the bottom scrolls a saved place": ("^7aa\nbb\n^8^[Jcc\n", 5, "aa\nbb\ncc\n"),
    "a taller frame scrolls a saved place again": ("^7aa\n^8bb\ncc\n^8dd", 5, "aa\nbb\ncc\ndd"),
    "a long line scrolls a saved place": ("^7aaaaaaaaaab^8cc", 5, "aaaaaaaaaab\ncc"),
    "the bottom stops a move after a restore": ("^7\n^8aa^[E^[Fbb", 5, "aa\nbb"),
    "inserted rows make no room under a saved place": ("aa^[L^7bb\n^8cc", 5, "bb\naa\ncc"),
    "a CR follows a long line that is no bar": ("aaaaaaaaaabb\rcc", 0, "aaaaaaaaaabb\ncc"),
    "a long bar adds rows": ("aa\n\rbbbbbbbbbbbb\rbbbbbbbbbbbb\n^[3A^[K", 0, "aa\nbbbbbbbbbbbb\n"),
    "a restore leaves more rows above": (
        f"^7{'x' * 55}^8\naa^[2Abbbbbbbbbb",
        2,
        "x" * 55 + "\naa\n  bbbbbbbbbb",
    ),
    "a restore goes to a column out of reach": (
        "aa^7" + "\n" * 6 + "^8bb\rcc",
        0,
        "aa" + "\n" * 6 + "bb\ncc",
    ),
    "a line feed keeps the column": ("aa\vbb\rcc", 0, "aa\nbb\ncc"),
    "a form feed keeps the column": ("aa\fbb\rcc", 0, "aa\nbb\ncc"),
    "a line feed keeps the column for a move up": ("aa\v^[Abb", 0, "aa\nbb"),
    "a line feed makes a line wrap": ("aaaaaaa\vbbbbcc\r^[K", 0, "aaaaaaa\nbbbbcc\n"),
    "a line feed makes an earlier line wrap": ("aaaaaaa\vbbbbcc\r\n^[A^[K", 0, "aaaaaaa\nbbbbcc\n"),
    "line feeds make earlier lines wrap": ("aaaaaaa\vbbbbcc\v\v\r^[3A^[K", 0, "aaaaaaa\nbbbbcc\n\n"),
    "a line feed keeps the column on a page": ("^[Haa\vbb^[2Hcc", 0, "aa\nccbb"),
    "a line feed keeps the column under a region": ("^[1;5r^[6Haa\vbb\rcc", 0, "aa\nbb\ncc"),
    "an erase has an unknown parameter": ("aa\r^[3K", 0, "aa"),
    "a move has too many parameters": ("aa\n^[1;2Abb", 0, "aa\nbb"),
    "a move is by tab stops": ("^[2I^[Zaa\rbb", 0, "bb      aa"),
    "a move has its other name": ("aa\nbb^[k^[2j^[2Ccc", 0, "aacc\nbb"),
    "a restore has its other name": ("aa^[?1048h\r^[?1048lbb", 0, "aabb"),
    "a repeat follows a move": ("aa\r^[2bbb", 0, "aabb"),
}


@pytest.mark.parametrize("kind", LINES_THAT_A_TERMINAL_KEEPS)
def test_a_line_that_a_terminal_keeps_is_kept(kind):
    output, start, expected = LINES_THAT_A_TERMINAL_KEEPS[kind]
    assert read_at_any_cut(output) == expected
    assert on_the_screen(sent(output), start) <= set(expected)


line_moves = st.lists(
    st.sampled_from(
        [
            *("line", "line", "line", "line", "line", "\r\n", "\x1bM", "\x1bD", "\x1bc"),
            *(f"\x1b[{code}" for code in ("A", "9A", "B", "9B", "2F", "E", "H", "3H", "6H", "K", "J", "2J")),
            *(f"\x1b[{code}" for code in ("L", "2M", "S", "2S", "T", "1;4r", "3;6r", "r", "?6l", "?1049l")),
        ]
    ),
    max_size=26,
)


@seeded
@given(line_moves, st.integers(0, 5))
def test_loses_no_line_wherever_on_the_screen_the_output_starts(moves, start):
    named = (f"\r{chr(ord('a') + n)}\r\n" if move == "line" else move for n, move in enumerate(moves))
    data = "".join(named).encode()
    assert on_the_screen(data, start) <= set(rendered([data], 10, 6))


@pytest.mark.parametrize(
    ("output", "expected"),
    [
        (times(3, "^[2Ja {n}\nb {n}\n"), "a 3\nb 3\n"),
        (times(3, "^[H^[2Ja {n}^[3Hb {n}"), "a 3\n\nb 3"),
        (times(3, "^[2Aa {n}\nb {n}\n"), "a 3\nb 3\n"),
        ("keep\n" + times(3, "^[2Aa {n}\nb {n}\n"), "keep\na 3\nb 3\n"),
        (times(3, "long bar at {n}\r"), "long bar at 1\nlong bar at 3"),
        (times(9, "^7a {n}\nb {n}\n^8"), "a 1\nb 1\na 9\nb 9\n"),
        ("keep\n^7" + times(9, "^8^[Ja {n}\nb {n}\n"), "keep\na 1\nb 1\na 9\nb 9\n"),
        ("^7" + times(9, "^8long bar at {n}"), "long bar at 1\nlong bar at 9"),
        ("a^[?1049h^[?6l^[1;5r^[Hvim^[r^[?1049lb", "ab"),
    ],
)
def test_a_cursor_in_doubt_does_not_keep_every_frame(output, expected):
    assert read_at_any_cut(output) == expected


@pytest.mark.parametrize(
    ("output", "expected"),
    [
        (LOG.replace("\n", "\v"), LOG),
        ("\v\va\v\vb\v", "\n\na\n\nb\n"),
        ("a\vb\nc\v\n^[2Ad", "a\nb\nd\n"),
        ("a\nb^[K\vc^[K\vd\r\v^[Ae", "a\nb\nc\nd\ne"),
        ("a\v\r" + times(3, "bar {n}\r"), "a\nbar 3"),
        ("^[2A".join(f"a {n}\v\rb {n}\v\r" for n in range(3)), "a 2\nb 2\n"),
        ("a 0\nb 0" + times(3, "^[A\b{n}\v\b{n}"), "a 3\nb 3"),
    ],
)
def test_line_feeds_with_no_cr_leave_no_stairs_or_old_frames(output, expected):
    assert read_at_any_cut(output) == expected


@pytest.mark.parametrize("frame", ["line {n}\v", "\va {n}\r"])
def test_text_that_is_kept_for_doubt_streams(frame):
    text = PlainText(10, 6)
    assert " 990\n" in text.feed(sent(times(1000, frame)))
    assert len(text.pending) < 60


@pytest.mark.parametrize("lines", ["a\v", "a\vb\n", "a^[Kb\v", "a\r\n"])
def test_a_flood_is_not_laid_out_line_by_line(lines, monkeypatch):
    laid_out, write = [], Grid.write
    monkeypatch.setattr(Grid, "write", lambda grid, text: (laid_out.append(text), write(grid, text)))
    assert rendered([sent(lines * 1000)], 10, 6) == plain(sent(lines)) * 1000
    assert len(laid_out) < 10


def is_redrawn_as_if_it_fitted(edits):
    """Whether they may hold a wide bar or a second frame, whose earlier text only a small terminal keeps."""
    shape = "".join(each[:1] if isinstance(each, str) else "x" * each for each in edits)
    has_wide_bar = any(line.count("\r") > 1 and line.count("x") > 10 for line in shape.split("\n"))
    return has_wide_bar or edits.count("^8") > 1


line_edits = st.lists(
    st.sampled_from([3, 3, 6, 13, "\n", "\v", "\r", "\r", "^7", "^8", "\r^[K", "\r^[J"]), max_size=20
).filter(lambda edits: not is_redrawn_as_if_it_fitted(edits))


@seeded
@given(line_edits, st.integers(0, 5))
def test_loses_no_character_to_a_cr_a_line_feed_or_a_restore(edits, start):
    letters = map(chr, range(0x100, 0x300))
    data = sent("".join(each if isinstance(each, str) else "".join(islice(letters, each)) for each in edits))
    assert on_the_screen(data, start) <= set(rendered([data], 10, 6))


@pytest.mark.parametrize(
    ("output", "is_flagged"),
    [
        *((each, True) for each in ("^[?69h", "^[?1;45h", "^[?7r", "^V", "^#8", "^[4h^[!p")),
        ("^[3;6r^[?6h^[G", True),
        *((each, False) for each in ("^[?69l", "^[!p", "^[4h^c^[!p", "^[?1049h^[?69h^[?1049l", "^[?6h^[G")),
    ],
)
def test_a_setting_that_is_not_followed_is_owned_up_to(output, is_flagged):
    text = PlainText(10, 6)
    assert text.feed(sent(f"{output}a")) + text.flush() == "a"
    assert text.may_have_hidden_text(ended=False) is is_flagged


def test_settings_from_before_a_reset_do_not_last():
    assert lasting_settings(b"\x1b[4h\x1b[1;5r\x1bc\x1b[?7l") == b"\x1b[!p\x1b[?7l"


@pytest.mark.parametrize("start", [b"]", b"k", b"P", b"_"])
@pytest.mark.parametrize(
    ("rest", "is_lost"),
    [(b"\nerror\n\x1b[m", True), (b"\nerror\x18", True), (b"x\ny\x1b\\", False), (b"x\x1b[m\n", False)],
)
def test_lines_that_a_stray_escape_swallows_are_owned_up_to(start, rest, is_lost):
    data = b"a\x1b" + start + rest + b"b"
    for chunks in [data], in_chunks(data, 1):
        text = PlainText(80, 24)
        for chunk in chunks:
            text.feed(chunk)
        assert text.may_have_hidden_text(ended=True) is is_lost


@pytest.mark.parametrize("start", [b"]52;c;", b"]1337;File=:", b"Pq", b"_G"])
def test_a_payload_of_any_size_is_left_out(start):
    data = b"a\x1b" + start + (b"x" * 75 + b"\r\n") * 20_000 + b"\x1b\\b"
    assert plain(data) == rendered(in_chunks(data, 999), 80, 24) == "ab"


@pytest.mark.parametrize(
    ("data", "encoding", "replaced"),
    [
        ("\ufffd中".encode(), "utf-8", False),
        ("\ufffd".encode() + b"\xff", "utf-8", True),
        (b"a\xe4\xb8", "utf-8", True),
        (b"\x1b]0;\xff\x07", "utf-8", False),
        ("中文".encode("gbk"), "gbk", False),
    ],
)
def test_says_whether_it_replaced_bytes(data, encoding, replaced):
    for chunks in [data], in_chunks(data, 1):
        text = PlainText(80, 24, encoding)
        read = "".join(map(text.feed, chunks)) + text.flush()
        assert (read, text.filter.replaced) == (plain(data, encoding), replaced)


@seeded
@given(outputs, st.lists(st.integers(0, 120)), st.sampled_from([None, 1, 7]), st.sampled_from([0, 1, 3]))
def test_same_however_split_and_whenever_looked_at(data, cuts, cols, rows):
    text, lines = PlainText(cols, rows), ""
    for start, end in pairwise([0, *sorted(cuts), None]):
        lines += text.feed(data[start:end])
        assert "\n" not in text.pending or rows
    assert lines + text.flush() == rendered([data], cols, rows) == rendered(in_chunks(data, 1), cols, rows)


def test_same_when_a_line_that_overflows_the_screen_is_split_at_its_cr():
    data = b"\x1b[Ha\x1b[2Kb\r\n\x1b[2b"
    assert rendered([data], 1, 1) == rendered(in_chunks(data, 1), 1, 1)


@seeded
@given(outputs)
def test_no_control_characters_remain(data):
    assert not [c for c in plain(data) if (c < " " and c not in "\t\n") or "\x7f" <= c <= "\x9f"]


def test_endless_line_is_released_and_nothing_lost():
    text, released = PlainText(), 0
    for _ in range(100):
        released += len(text.feed(b"x" * 50_000))
        assert len(text.pending) <= MEGABYTE
    assert released + len(text.flush()) == 5_000_000


def test_endless_progress_bar_stays_one_line():
    assert plain((b"\r" + b"#" * 200) * 10_000) == "#" * 200


def test_limits_fall_at_the_same_place_however_split():
    line = b"x" * (MEGABYTE + 5) + b"\ry"
    assert plain(line) == rendered(in_chunks(line, 9999)) == "x" * MEGABYTE + "yxxxx"


@pytest.mark.parametrize(
    ("whole", "rest"),
    [
        (b"", b""),
        (b"a\r\n\x1b[m\xc3\xa9", b""),
        (b"a\xff", b""),
        (b"a\x1b]0;title\x07", b""),
        (b"a", b"\r\r"),
        (b"a", b"\xf0\x9f\x98"),
        (b"a", b"\x1b"),
        (b"a", b"\x1b("),
        (b"a", b"\r\x1b[1;3"),
        (b"a", b"\x1b]0;title\x1b"),
        (b"\x1b]" + b"x" * 20_000, b""),
    ],
    ids=lambda data: repr(data[:20]),
)
def test_whole_prefix(whole, rest):
    assert whole_prefix(whole + rest) == len(whole)


def test_output_cut_at_the_whole_prefix_reads_the_same_in_two_parts():
    data = "é\x1b[31m中\x1b[m\r\n\x1b]0;t\x1b\\😀\x1b(Bz\r\n".encode()
    for end in range(len(data)):
        cut = whole_prefix(data[:end])
        assert plain(data[:cut]) + plain(data[cut:]) == plain(data)
