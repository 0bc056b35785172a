import random
import re

import pytest

from tests.support.sampling import sample
from tests.terminal.recordings import NAMES, Recording
from ttyhelm.terminal.cells import Cell, Style
from ttyhelm.terminal.screen import Screen

PIECES = [
    *("a", "word ", "x" * 11, "é", "e\u0301", "中", "文字", "😀", " ", "\r", "\n", "\r\n", "\t", "\b"),
    *(f"\x1b[{code}m" for code in ("", 1, 7, "4:3", 31, 44, 103, "38;5;200", "48;2;1;2;3", "58;5;3")),
    *(f"\x1b[{code}" for code in ("H", "2;3H", "5;12H", "A", "2B", "3C", "D", "K", "1K", "J", "2J", "2X")),
    *(f"\x1b[{code}" for code in ("L", "M", "P", "2@", "S", "T", "2;4r", "r", "4h", "4l", "3g", "5 q")),
    *(f"\x1b[?{mode}{state}" for mode in (1, 6, 7, 25, 1002, 1006, 2004) for state in "hl"),
    # Ghostty fills the alternate screen with the pen it was last left with, which a repaint does not carry.
    *("\x1b[?1049h", "\x1b[m\x1b[?1049l"),
    *("\x1b7", "\x1b8", "\x1bM", "\x1bH", "\x1b=", "\x1b(0lqk\x1b(B", "\x1b]2;título\x07"),
    "\x1b]8;;http://example.com\x1b\\link\x1b]8;;\x1b\\",
]


def state(screen):
    terminal = screen._terminal
    return {
        "lines": screen.lines(),
        "cells": [[look(cell) for cell in terminal.cells(y)] for y in range(screen.size[1])],
        "cursor": (screen.cursor, screen.before_cursor()),
        "pen": terminal.state("scrolling_region", "keyboard", "style", "hyperlink"),
        "charsets": re.sub(r"\x1b.B", "", terminal.state("charsets")),  # ASCII acts as the default does
        "tabs": terminal.state("tabstops"),
        "modes": [terminal.mode(mode) for mode in (1, 6, 7, 25, 66, 69, 1000, 1002, 1004, 1006, 2004)],
        "rest": (screen.alt_screen, screen.title, terminal.changed_palette()),
    }


def look(cell):
    """A space with nothing but a background looks the same as a cell never written."""
    if cell.text and cell != Cell(" ", Style(background=cell.style.background)):
        return cell
    return None if cell.spacer else cell.style.background


def repainted(screen, **options):
    copy = Screen(*screen.size)
    assert copy.feed(screen.repaint(**options)) == b""
    return copy


def fed(data, cols=12, rows=5):
    screen = Screen(cols, rows)
    screen.feed(data)
    return screen


def assert_resumes(before, after, **size):
    screen = fed(before, **size)
    copy = repainted(screen)
    assert state(copy) == state(screen) == state(fed(before, **size))
    assert copy.feed(after) == screen.feed(after)
    assert state(copy) == state(screen) == state(fed(before + after, **size))


@pytest.mark.parametrize("name", sample(NAMES, every=3))
def test_any_cut_of_a_recording(name):
    recording = Recording(name)
    end = len(recording.data)
    final = state(recording.screen_at(end))
    for cut in [*random.Random(name).sample(range(end), 20), end]:
        screen = recording.screen_at(cut)
        copy = repainted(screen, history=True)
        assert (state(copy), copy.history()) == (state(screen), screen.history()), cut
        assert state(recording.play(copy, cut, end)) == final, cut
        assert state(recording.play(screen, cut, end)) == final, cut


@pytest.mark.parametrize("seed", range(10))
def test_any_cut_of_random_output(seed):
    generator = random.Random(seed)
    for _ in range(50):
        data = "".join(generator.choices(PIECES, k=40)).encode()
        cut = generator.randrange(len(data))
        assert_resumes(data[:cut], data[cut:])


@pytest.mark.parametrize(
    "output",
    [
        "a\x1b[1;31m中😀\x1b]2;title\x1b\\\x1bP$qm\x1b\\\x1b[6nb",
        "shell\r\n$ \x1b[?1049h\x1b[H\x1b[44mvim\x1b[K\x1b[?1049lback",
        "\x1b[?69h\x1b[3;8s\x1b[2;4r\x1b[?6h\x1b[2;2Habcdefghijklm",
        "\x1b[32m\x1b[2;3H\x1b7\x1b[m\x1b[Hx\x1b8saved",
        "\x1b[41m\x1b[?1049h\x1b[m\x1b[2J\x1b[?1049lred",
        "x" * 12 + "\x1b[Swraps",
        "\x1b(0q\x1b[3b\x1b(B",
        "-\x1b[5b\x1b)0\x0elqk\x0f",
        "\x1b]4;1;#102030\x07\x1b]11;#405060\x07\x1b[4 q\x1b]11;?\x07\x1bP$q q\x1b\\",
    ],
)
def test_every_cut(output):
    data = output.encode()
    for cut in range(len(data) + 1):
        assert_resumes(data[:cut], data[cut:])


def test_cut_inside_a_string_too_long_to_keep():
    assert_resumes(b"shell\x1b[?1049hvim\x1b]52;c;" + b"A" * 3_000_000, b"AAAA\x07!\x1b[?1049l")


def test_cut_inside_a_sequence_started_by_binary_output():
    assert_resumes(b"text\x1b\x9f\xd3\x9b", b"1mmore")


def test_large_screens_over_a_full_scrollback():
    row = b"".join(b"\x1b[38;5;%dm%c" % (n % 256, 65 + n % 26) for n in range(290)) + b"\r\n"
    assert_resumes(row * 1000 + b"\x1b[?1049h" + row * 90, b"\x1b[?1049l", cols=300, rows=100)


@pytest.mark.parametrize("enter", ["\x1b[?1049h\x1b[H", "\x1b[?1049h\x1b[H\x1bV", "\x1b[?7l\r\n"])
def test_narrowing_through_a_wide_character(enter):
    screen = fed(f"$ vi{enter}中文字中文字".encode())
    for cols in (9, 7, 10):
        screen.resize(cols, 5)
        copy = repainted(screen, history=True)
        assert (state(copy)["cells"], copy.cursor) == (state(screen)["cells"], screen.cursor)
    for each in (screen, copy):
        each.feed(b"\x1b[?1049l!")
    assert copy.lines() == screen.lines() == repainted(screen).lines()


def test_wrapped_lines_reflow_afterwards():
    copy = repainted(fed(b"y" * 20 + b"\r\n" * 5 + b"x" * 15 + b"\r\n"), history=True)
    copy.resize(30, 5)
    assert [line for line in copy.history() + copy.lines() if line] == ["y" * 20, "x" * 15]


@pytest.mark.parametrize("enter", [b"", b"\x1b[?1049hvim"])
def test_history_comes_only_when_asked_for(enter):
    screen = fed(b"".join(b"\x1b[31m%d\x1b[m\r\n\r\n" % n for n in range(2000)) + enter)
    with_history, without = repainted(screen, history=True), repainted(screen)
    for each in (screen, with_history, without):
        each.feed(b"\x1b[?1049l")
    assert len(screen.history()) == 3996
    assert (with_history.history(), without.history()) == (screen.history(), [])
    assert with_history.lines() == without.lines() == screen.lines()


def test_viewer_is_not_frozen_or_asked_for_reports():
    painted = fed(b"\x1b[?2026h\x1b[?2048h\x1b[?2031h").repaint()
    assert not any(mode in painted for mode in (b"2026", b"2048", b"2031"))
