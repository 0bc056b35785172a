import pytest

from ttyhelm.api.errors import BadRequest
from ttyhelm.terminal.screen import Screen

REVERSE, BLUE, GREY, RED, PLAIN = "\x1b[7m", "\x1b[44m", "\x1b[47m", "\x1b[41m", "\x1b[0m"
ITEMS = ["keep database", "drop database", "cancel"]


def fed(text, cols=40, rows=10):
    screen = Screen(cols, rows)
    screen.feed(text.encode())
    return screen


def menu(chosen, choice, others, width=15):
    """Rows at the third column, drawn over whatever is there."""
    return "".join(
        f"\x1b[{row + 3};3H{choice if item == chosen else others}{item:{width}}{PLAIN}"
        for row, item in enumerate(ITEMS)
    )


def box(pen):
    return "".join(f"\x1b[{row};2H{pen}│{'Title' * (row == 2):17}│{PLAIN}" for row in range(2, 8))


@pytest.mark.parametrize("chosen", ITEMS)
@pytest.mark.parametrize(
    ("under", "choice", "others"),
    [
        ("", REVERSE, ""),
        ("", BLUE, ""),
        ("", "\x1b[48;2;1;2;3m", "\x1b[32m"),
        ("", RED, GREY),
        (f"{BLUE}\x1b[2J", RED, BLUE),
        (f"{BLUE}\x1b[2J", PLAIN, BLUE),
        (f"{BLUE}\x1b[2J{box(GREY)}", RED, GREY),
        (f"{BLUE}\x1b[2J{box(GREY)}", BLUE, GREY),
        (box(REVERSE), PLAIN, REVERSE),
    ],
    ids=lambda pen: ascii(pen[:12]),
)
def test_only_the_choice_of_a_menu_stands_out(chosen, under, choice, others):
    assert fed(under + PLAIN + menu(chosen, choice, others)).highlighted() == [chosen]


@pytest.mark.parametrize(
    ("drawn", "texts"),
    [
        ("plain \x1b[1;31mred\x1b[0m", []),
        (f"{REVERSE}   {PLAIN} x {BLUE}███{PLAIN}", []),
        (f"{REVERSE}top{PLAIN}\r\n\n{BLUE}a{PLAIN} b {RED}漢字{PLAIN}", ["top", "a", "漢字"]),
        (f"{REVERSE}one \x1b[31mchoice{PLAIN}", ["one choice"]),
        (f"{GREY}first\r\nsecond\r\nthird{PLAIN}", ["first", "second", "third"]),
        (f"{GREY}PID USER\x1b[K\r\n{BLUE}1 root\x1b[K{PLAIN}\r\n2 www", ["PID USER", "1 root"]),
        (f"{GREY}PID {BLUE}CPU{GREY}\x1b[K\r\n{BLUE}1 99\x1b[K{PLAIN}", ["PID", "CPU", "1 99"]),
        (f"{REVERSE}pin \x1b[8m1234{PLAIN}", ["pin"]),
    ],
)
def test_what_stands_out(drawn, texts):
    assert fed(drawn).highlighted() == texts


@pytest.mark.parametrize(
    ("modes", "sent"),
    [
        ("9", b"\x1b[M %#"),
        ("1000", b"\x1b[M %#\x1b[M#%#"),
        ("1002;1006", b"\x1b[<0;5;3M\x1b[<0;5;3m"),
        ("1003;1015", b"\x1b[32;5;3M\x1b[35;5;3M"),
        ("1000;1016", b"\x1b[<0;36;40M\x1b[<0;36;40m"),
    ],
)
def test_a_click_is_in_the_programs_own_mode(modes, sent):
    assert fed(f"\x1b[?{modes}h").click([4, 2]) == sent


@pytest.mark.parametrize(
    ("modes", "cell", "why"),
    [
        ("1006", [0, 0], "has not turned the mouse on"),
        ("1000", [250, 0], "that far out"),
        ("1000", [300, 0], "not on the screen"),
        ("1000", [0, -1], "not on the screen"),
        ("1000", [0], "not on the screen"),
    ],
)
def test_a_click_that_cannot_arrive_is_refused(modes, cell, why):
    with pytest.raises(BadRequest, match=why):
        fed(f"\x1b[?{modes}h", cols=300).click(cell)
