import pytest

from ttyhelm.api.errors import BadRequest
from ttyhelm.terminal.screen import Screen

REVERSE, BLUE, GREY, RED, PLAIN = "\x1b[7m", "\x1b[44m", "\x1b[47m", "\x1b[41m", "\x1b[0m"
GREEN, CYAN, BOLD, DIM = "\x1b[32m", "\x1b[36m", "\x1b[1m", "\x1b[2m"
FULL_SCREEN = "\x1b[?1049h"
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
        ("", GREEN, ""),
        ("", BOLD, ""),
        ("", "\x1b[4m", ""),
        ("", "", DIM),
        ("", "\x1b[38;2;250;250;250m", "\x1b[38;5;240m"),
        (f"{BLUE}\x1b[2J", BLUE + GREEN, BLUE),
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
    ("rows", "texts"),
    [
        (["$ ./menu", f"{BOLD}What now?", "keep", f"{GREEN}drop", "cancel", f"{DIM}arrows move"], ["drop"]),
        (["a", "b", f"{BOLD}Menu", "keep", f"{DIM}drop", f"{DIM}cancel"], ["Menu (bold)", "keep (plain)"]),
        ([f"{CYAN}keep", f"{GREEN}drop", f"{CYAN}cancel"], ["drop"]),
        (["  1) keep", f"{GREEN}> 2) 漢字", "Choice: "], ["> 2) 漢字"]),
        (["   keep it", "", f"{BOLD}drop database", "", "    cancel"], ["drop database"]),
        ([f"│ {BOLD}k{PLAIN}eep │", f"│ {BOLD}d{PLAIN}{GREEN}rop{PLAIN} │"], ["drop"]),
        ([f"Drop it? Yes / {GREEN}No"], ["No"]),
        ([f"{BOLD}[ Keep ]{PLAIN}  [ Drop ]"], ["[ Keep ]"]),
        (["$ ./menu", "starting", "keep", f"{DIM}drop"], ["keep"]),
        ([f"{CYAN}keep", f"{GREEN}drop"], ["keep (cyan)", "drop (green)"]),
        ([f"{BOLD}Menu", "keep", f"{GREEN}drop", "cancel"], ["Menu (bold)", "drop (green)"]),
        ([f"{BOLD}Menu", f"{BOLD}keep", "drop"], ["Menu (bold)", "keep (bold)"]),
        ([f"{FULL_SCREEN}keep", f"{GREEN}drop", *[""] * 6, f"{REVERSE}F1 help"], ["drop", "F1 help"]),
        (["> keep", "  drop", "  cancel", f"  {DIM}arrows move"], []),
        (["keep", f"{GREEN}drop", "", " since then", " much else", " has been", " printed"], []),
        ([f"a.py  {CYAN}bin{PLAIN}   c.py", f"{CYAN}doc{PLAIN}   e.py  f.py"], []),
        (["a", *(f"{CYAN}{name}" for name in "bcde"), *"fghi"], []),
        ([f"{FULL_SCREEN}run()", f"{CYAN}#why", "end()", "", *[f"  {GREEN}import{PLAIN} sys"] * 3], []),
    ],
)
def test_the_letters_of_a_choice_stand_out_but_not_other_colours(rows, texts):
    assert fed(f"{PLAIN}\r\n".join(rows)).highlighted() == texts


def test_at_a_shells_prompt_only_a_background_stands_out():
    screen = fed(f"a.py\r\n{CYAN}bin{PLAIN}\r\n$ {REVERSE}pasted")
    assert (screen.highlighted(), screen.highlighted(at_prompt=True)) == (["bin", "pasted"], ["pasted"])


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
