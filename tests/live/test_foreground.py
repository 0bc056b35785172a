import pytest

from tests.support.views import Look, job
from ttyhelm.live.foreground import judge

READS, WORKS = job("app"), job("app", reading=False)


@pytest.mark.parametrize(
    ("look", "activity", "inferred"),
    [
        (Look("Name: ", READS, quiet_for=0.01), "working", False),  # more output may be on its way
        (Look("Password: ", WORKS), "working", False),  # the kernel's word beats the screen's
        (Look("", READS, quiet_for=0.2), "reading", False),
        (Look(">>> ", READS, quiet_for=0.2), "repl", False),
        (Look("Password: ", quiet_for=0.2), "working", False),  # the screen alone needs a longer quiet
        (Look("Password: "), "password", True),
        (Look("Go on? [y/N] "), "confirmation", True),
        (Look("Compiling main.c: "), "working", False),
        (Look(""), "working", False),
        (Look("odd", paste_mode=True), "reading", True),
        (Look("", alt_screen=True), "screen", True),
        (Look("notes.txt", alt_screen=True, on_last_row=True), "pager", True),
    ],
)
def test_what_the_foreground_is_doing(look, activity, inferred):
    assert judge(look) == (activity, inferred)
