import pytest

from ttyhelm.shell.echo import command_in, is_echoed_below
from ttyhelm.shell.input_line import InputLine

LEFT, UP = "\x1b[D", "\x1b[A"


def known(line):
    return line.text if line.exact else None


@pytest.mark.parametrize(
    ("keys", "entered", "left"),
    [
        ("ls\rpw", ["ls"], "pw"),
        ("lx\x7fs\n", ["ls"], ""),
        ("rm\x15ls", [], "ls"),
        ("ls\x0c\x1b[I", [], "ls"),  # a redraw, and a report of focus
        ("\x1b[200~a\rb\x1b[201~", [], "a\nb"),  # a paste enters nothing
        ("ls\t", [], None),
        ("ls x\x17", [], None),
        (f"{UP}\rls", [None], "ls"),
        (f"ab{LEFT}\x15", [], None),  # Ctrl-U leaves what is right of the cursor
        (f"ab{LEFT}\x03", [], ""),
        ("\x04", [], ""),
        ("ls\x04", [], None),
        ("ls\x0f", ["ls"], None),  # Ctrl-O enters the line, and recalls the next
        ("ls\x18\x05", [None], None),  # Ctrl-X Ctrl-E runs what an editor leaves
        pytest.param("x" * 10_000, [], None, id="too long to remember"),
    ],
)
def test_what_keys_enter_and_leave(keys, entered, left):
    line, lines = InputLine().after(keys)
    assert (list(map(known, lines)), known(line)) == (entered, left)


@pytest.mark.parametrize(
    ("echo", "prompt", "typed", "command"),
    [
        ("box$ make test\n", "box$ ", ["make test"], "make test"),
        ("box$ make te\nst\n", "box$ ", ["make test"], "make test"),  # broken at the margin
        ("box$ make test\n", "box$ ", [None], "make test"),  # completed or recalled
        ("news\nbox$ echo $ x\n", "", [], "echo $ x"),  # typed ahead, before any prompt was seen
        ("box$ make te\nst >> log\n", "", ["make test >> log"], "make test >> log"),  # and also broken
        ("box$ if true\n> then :; fi\n", "box$ ", ["if true", "then :; fi"], "if true\nthen :; fi"),
        ("box$ if true\n> then :; fi\n", "box$ ", ["if true", None], "if true\nthen :; fi"),
        ("box$ sudo id\n", "box$ ", ["sudo id", "hunter2"], "sudo id"),  # never echoed
        ("box$ make test\n", "box$ ", ["make test", "make"], "make test"),  # the second is typed ahead
    ],
)
def test_the_command_in_an_echo(echo, prompt, typed, command):
    assert command_in(echo, prompt, typed) == command


def test_an_echo_below_another_command_is_told_from_a_line_that_ash_wrapped():
    assert is_echoed_below("$ make\nbuilding\nls -l\n", "ls -l")
    for line in "echo one two", "":  # the text of a line that was edited is not known
        assert not is_echoed_below("$ echo one \ntwo\n", line)
