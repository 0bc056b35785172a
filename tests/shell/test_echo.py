import pytest
from hypothesis import given
from hypothesis import strategies as st

from ttyhelm.shell.echo import EchoFilter
from ttyhelm.shell.input_line import InputLine


def seen(output, *keys, before=""):
    echo, line = EchoFilter(), InputLine()
    for each in keys:
        line, entered = line.after(each)
        echo.expect([done.text for done in entered], line.text, before)
    return echo.remove_echo(output)


@pytest.mark.parametrize(
    "output",
    [
        "$ sleep 2; echo READY\n",
        "sleep 2; echo READY\nme@host:~$ sleep 2; echo READY\n",  # typed ahead
        "$ sleep 2; ec\nho READY\n",  # broken at the margin
        "45% donesleep 2; echo READY\n",
    ],
)
def test_an_echo_is_removed(output):
    assert "READY" not in seen(output, "sleep 2; echo READY\r")
    assert "READY" in seen(output + "READY\n", "sleep 2; echo READY\r")


def test_an_echo_is_hidden_at_every_stage_of_its_arrival():
    echo = "$ echo READY; sleep 2"
    for length in range(2, len(echo) + 1):
        assert seen(echo[:length], "echo READY; sleep 2\r") == "$ "


def test_a_line_typed_in_parts_is_one_line():
    assert seen("$ echo READY\n", "echo RE", "ADY", "\r") == "$ \n"


@pytest.mark.parametrize(
    ("output", "rest"),
    [("yes\ngot yes\n", "\ngot yes\n"), ("got yes\n", "got yes\n"), ("yes\nyes\n", "\nyes\n")],
)
def test_a_program_may_repeat_what_was_typed(output, rest):
    assert seen(output, "yes\r") == rest


@given(st.lists(st.sampled_from(["a", "b c", "\t", "\r", "\n", "\x03", "\x05", "\x0f", "\x7f", "\x1b[A"])))
def test_keys_enter_the_same_lines_at_once_as_one_by_one(keys):
    line, entered = InputLine(), []
    for key in keys:
        line, more = line.after(key)
        entered += more
    assert InputLine().after("".join(keys)) == (line, entered)
