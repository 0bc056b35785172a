from hypothesis import given, settings
from hypothesis import strategies as st

from ttyhelm.shell.markers import Marker, MarkerScanner

TOKEN = "0a1b2c3d"
OPENING = f"\x1b]7770;{TOKEN};".encode()
MARKERS = [
    Marker("hello", ["bash"]),
    Marker("hello", [""]),
    Marker("ready", ["s1f2e", "4242", "rené", "db-1.example.com"]),
    Marker("start", ["s1f2e.7"]),
    Marker("start", ["s1f2e.7", "\r\n"]),
    Marker("start", ["s1f2e.7", "\n"]),
    Marker("end", ["s1f2e.7", "130"]),
    Marker("prompt", ["s1f2e", "0"]),
    Marker("exit", ["s1f2e", "7"]),
    Marker("line", []),
]
LOOK_ALIKES = [
    b"\x1b",
    b"\x1b]7770;",
    OPENING[:-1],
    OPENING + b"end;s1f2e.7;",
    OPENING + b"prompt;${__wt_shell-};$?\a",  # as `set` prints PS1
    OPENING + b"prompt;;0\a",  # a child shell that inherited PS1
    OPENING + b"x" * 1500,
    b"\x1b]7770;ffffffff;end;s1f2e.7;0\a",
    b"\x1b]133;D;0\a",
]

streams = st.lists(
    st.sampled_from(MARKERS) | st.sampled_from(LOOK_ALIKES) | st.binary(min_size=1, max_size=20)
)
seeded = settings(max_examples=200)


def encoded(piece):
    if isinstance(piece, Marker):
        return OPENING + ";".join([piece.kind, *piece.fields]).encode() + b"\a"
    return piece


def joined(pieces):
    merged = []
    for piece in pieces:
        if isinstance(piece, bytes) and merged and isinstance(merged[-1], bytes):
            merged[-1] += piece
        elif piece:
            merged.append(piece)
    return merged


def scan(*chunks):
    scanner = MarkerScanner(TOKEN)
    return joined([*(piece for chunk in chunks for piece in scanner.feed(chunk)), scanner.held])


@seeded
@given(streams)
def test_markers_are_found_and_all_else_is_output_wherever_the_stream_is_cut(pieces):
    data = b"".join(map(encoded, pieces))
    assert scan(*(data[index : index + 1] for index in range(len(data)))) == joined(pieces)
    for cut in range(len(data) + 1):
        assert scan(data[:cut], data[cut:]) == joined(pieces)


@seeded
@given(streams)
def test_nothing_is_held_back_after_a_marker(pieces):
    scanner = MarkerScanner(TOKEN)
    assert scanner.feed(b"".join(map(encoded, [*pieces, MARKERS[0]])))[-1] == MARKERS[0]
    assert scanner.held == b""


def test_an_unfinished_marker_is_given_up():
    scanner = MarkerScanner(TOKEN)
    data = OPENING + b"9" * 10_000
    assert scanner.feed(data) == [data]
