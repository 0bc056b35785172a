import contextlib
import os
import subprocess

import pexpect
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from ttyhelm.shell import framing

awkward = st.sampled_from(
    ["'", "''", "\\", "\\c", "\\0", "!", "\n", "\t", "\r", "%s", "$x", "7", "é", "\udcff"]
)
characters = st.characters(min_codepoint=1, exclude_categories=["Cs"])
commands = st.lists(awkward | characters | st.just("x" * 299)).map("".join)

# Stands in for the helpers, so that the line's quoting is all that is tested.
PRINT_COMMAND = b"""__wt() { shift; if [ $# = 1 ]; then printf %s "$1"; else printf %b "$@"; fi; }\n"""


@pytest.mark.parametrize("shell", [["bash"], ["zsh", "-f", "-o", "rcquotes"], ["dash"], ["busybox", "ash"]])
@settings(max_examples=60)
@given(commands)
@example("'a''b'")
def test_a_shell_reads_back_the_command(shell, command):
    script = PRINT_COMMAND + framing.wrap("s1.1", command).replace(b"\r", b"\n")
    printed = subprocess.run(shell, input=script, capture_output=True, check=True).stdout
    assert printed == command.encode(errors="surrogateescape")


@given(commands)
@example("\x01" * 5000)
def test_only_short_printable_lines_are_typed(command):
    for line in framing.wrap("s1.1", command).split(b"\r"):
        assert len(line) < 900
        assert line.isascii() and line.decode().isprintable()


@pytest.mark.parametrize("dialect", framing.DIALECTS)
def test_the_greeting_fits_ashs_line(dialect):
    typed = framing.hello("0a1b2c3d") + framing.install("0a1b2c3d", "s1f2e", dialect)
    assert max(map(len, typed.split(b"\r"))) < 900


@pytest.mark.parametrize("shell", [["bash", "--norc"], ["zsh", "-f"], ["dash"], ["busybox", "ash"]])
@pytest.mark.parametrize("setting", [b":", b"set -e", b"set -u", b"exec 2>/dev/null"])
def test_a_shell_without_helpers_refuses_the_line_and_lives_on(shell, setting, tmp_path):
    env = {"PATH": os.defpath, "HOME": str(tmp_path), "HISTFILE": os.devnull, "PS1": "ready> "}
    with contextlib.closing(pexpect.spawn(shell[0], shell[1:], cwd=tmp_path, env=env)) as child:
        child.expect("ready> ")
        child.send(setting + b"\r" + framing.wrap("s1f2e.1", "touch ran") + b"touch alive; exit\r")
        said = child.read()
    assert framing.is_refusal(said, "s1f2e.1")
    assert not framing.is_refusal(said, "s1f2.1")
    assert [path.name for path in tmp_path.iterdir()] == ["alive"]


def test_the_echo_of_a_line_is_not_its_refusal():
    assert not framing.is_refusal(framing.wrap("s1f2e.1", "echo 127").replace(b"\r", b"\r\n"), "s1f2e.1")
    assert not framing.is_refusal(b"127s1f2e.11\r\n", "s1f2e.1")
