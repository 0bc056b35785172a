import contextlib
import os
import re
import subprocess

import pexpect
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from ttyhelm.shell import framing
from ttyhelm.shell.command_lines import CommandLines

OURS = ["~", "__wt+", " __wt_over 1", "\x03"]
awkward = st.sampled_from(
    ["'", "''", "\\", "\\c", "\\0", "!", "\n", "\t", "\r", "%s", "$x", "7", "é", "\udcff", *OURS]
)
characters = st.characters(min_codepoint=1, exclude_categories=["Cs"])
commands = st.lists(awkward | characters | st.just("x" * 299)).map("".join)

WRAPPER = framing.wrapper("s1f2e.1", CommandLines.of("true"))
# Stands in for the helpers that need a terminal.
READER = framing.script("wrapper") + "\n__wt_builtin=command __wt_serial=1; __wt_sane_modes() { :; }\n"


def read_back(shell, lines, size):
    script = READER + '[ -z $ZSH_VERSION ] || __wt_builtin=builtin; __wt_read_lines $1 && printf %s "$__wc"'
    typed = lines.typed(1).replace(b"\r", b"\n")
    return subprocess.run([*shell, "-c", script, "sh", size], input=typed, capture_output=True)


@pytest.mark.parametrize("shell", [["bash"], ["zsh", "-f", "-o", "rcquotes"], ["dash"], ["busybox", "ash"]])
@settings(max_examples=60)
@given(commands)
@example("'a''b'")
def test_a_shell_reads_back_the_command(shell, command):
    lines = CommandLines.of(command)
    read = read_back(shell, lines, lines.size)
    assert (read.returncode, read.stdout) == (0, command.rstrip("\n").encode(errors="surrogateescape"))


@pytest.mark.parametrize("arrived", [["a", "c"], ["a", "", "c"], ["a", "bc"], ["a", "B!", "c"]])
def test_a_shell_takes_no_lines_but_those_announced(arrived):
    assert read_back(["dash"], CommandLines(arrived), CommandLines.of("a\nb\nc").size).returncode == 1


@given(commands)
@example("\x01" * 5000)
@example("\U0001f600" * 5000)
def test_a_command_is_typed_as_short_lines_with_no_control_key(command):
    for line in CommandLines.of(command).lines:
        assert len(line.encode()) < 1000
        assert not re.search(r"[\x00-\x08\n-\x1f\x7f]|^~[^/]|__wt_over", line)


def test_the_helpers_are_typed_as_short_lines():
    assert max(map(len, framing.helpers("0a1b2c3d", "s1f2e").lines)) < 1000


def test_no_line_at_the_prompt_has_what_an_editor_would_pair():
    for line in (
        framing.hello("0a1b2c3d", "s1f2e"),
        framing.leave_shell("0a1b2c3d"),
        framing.wrapper("s1f2e.1", CommandLines.of("echo ('é')")),
        framing.ask_status("0a1b2c3d", 1),
        framing.ask_context(["HOME"], "1f"),
    ):
        assert re.fullmatch(rb" [^][(){}<>'\"`!\r]+\r", line)


@pytest.mark.parametrize("shell", [["bash", "--norc"], ["zsh", "-f"], ["dash"], ["busybox", "ash"]])
@pytest.mark.parametrize("setting", [b":", b"set -e", b"set -u", b"exec 2>/dev/null"])
def test_a_shell_without_helpers_refuses_the_line_and_lives_on(shell, setting, tmp_path):
    env = {"PATH": os.defpath, "HOME": str(tmp_path), "HISTFILE": os.devnull, "PS1": "ready> "}
    with contextlib.closing(pexpect.spawn(shell[0], shell[1:], cwd=tmp_path, env=env)) as child:
        child.expect("ready> ")
        child.send(setting + b"\r" + WRAPPER + b"touch alive; exit\r")
        said = child.read()
    assert framing.is_refusal(said, "s1f2e.1")
    assert not framing.is_refusal(said, "s1f2.1")
    assert (tmp_path / "alive").exists()


def test_the_echo_of_a_line_is_not_its_refusal():
    assert not framing.is_refusal(WRAPPER.replace(b"\r", b"\r\n"), "s1f2e.1")
    assert not framing.is_refusal(b"127.s1f2e.11\r\n", "s1f2e.1")


def test_a_long_command_is_fenced_in_pieces_that_a_terminal_holds():
    lines = CommandLines.of("\n".join("x" * size for size in range(0, 2000, 7)))
    fence, _, rest = lines.typed(12345, fenced_run="s1f2e.12345").partition(b"\r")
    pieces = rest.split(fence + b"\r")
    assert b"".join(pieces) == lines.typed(12345)
    assert len(fence) + max(map(len, pieces)) < 1000
