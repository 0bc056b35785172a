"""The far side of `wsh -- COMMAND`, on a real terminal."""

import os
import subprocess
import sys

import pexpect
import pytest

from tests.support.programs import program
from tests.support.waiting import wait_until
from ttyhelm.shell import pipes

DATA = bytes(range(250)) * 9


def start_far_side(command, **options):
    lines = pipes.lines_for(command, pipes.piping_script())
    far = pexpect.spawn("/bin/sh", ["-c", pipes.command_line(command, lines)], timeout=20, **options)
    far.expect(pipes.CUE)
    far.send(lines.typed())
    far.expect_exact("<r0:>")
    return far


def test_its_lines_fit_ashs_and_macos_limit():
    command = "x" * 400
    lines = pipes.lines_for(command, pipes.piping_script())
    assert max(map(len, [pipes.command_line(command, lines), *lines.lines])) < 950


@pytest.mark.parametrize("lost_line", [None, 1, 2, 3])
def test_input_that_has_lost_a_line_is_not_passed_on(tmp_path, lost_line):
    lines = pipes.batch(DATA).split(b"\n")
    if lost_line:
        del lines[lost_line]
    with start_far_side("cat >got", cwd=tmp_path) as far:
        far.send(b"\n".join(lines) + pipes.END_OF_INPUT)
        far.expect(pexpect.EOF)
    outcome = b"<b0:>" in far.before, (tmp_path / "got").read_bytes()
    assert outcome == ((True, b"") if lost_line else (False, DATA))


@pytest.mark.parametrize("size", [1, 2, 5, 100])
def test_the_end_of_a_command_on_a_terminal_is_found_however_it_is_cut(size):
    reader, output = pipes.TerminalReader("key"), b"a\x1ek\x1e\x1eke b\x1e"
    data = output + b"\x1ekey042"
    assert b"".join(reader.feed(data[start : start + size]) for start in range(0, len(data), size)) == output
    assert reader.status == 42


SPLIT_WRITES = """
#include <sys/syscall.h>
#include <unistd.h>
ssize_t write(int to, const void *data, size_t size) {
    size_t piece = isatty(to) ? 100 : 512;
    if (size > piece) usleep(100);
    return syscall(SYS_write, to, data, size > piece ? piece : size);
}
"""


def test_streams_stay_apart_where_long_writes_are_split_as_on_macos(tmp_path):
    (tmp_path / "split.c").write_text(SPLIT_WRITES)
    subprocess.run(
        [program("gcc"), "-shared", "-fPIC", "-o", "split.so", "split.c"], cwd=tmp_path, check=True
    )
    (tmp_path / "uname").write_text("#!/bin/sh\necho Darwin\n")
    (tmp_path / "uname").chmod(0o755)
    (tmp_path / "sh").symlink_to(program("dash"))  # bash writes through stdio, past the stand-in
    (tmp_path / "data").write_bytes(data := DATA * 50)
    env = {"PATH": f"{tmp_path}:{os.defpath}", "LD_PRELOAD": str(tmp_path / "split.so")}
    with start_far_side("cat data & cat data >&2; wait", cwd=tmp_path, env=env) as far:
        far.send(pipes.END_OF_INPUT)
        far.expect(pexpect.EOF)
    frames = pipes.FrameReader().feed(far.before)
    assert [b"".join(each.data for each in frames if each.kind == kind) for kind in "oe"] == [data, data]


# Notes which signals had come by the end of its input.
EARLY_END = """
import os, signal, sys
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT, signal.SIGHUP])
os.write(1, b"up")
sys.stdin.read()
open("seen", "w").write(" ".join(each.name for each in signal.sigpending()) + ".")
"""


@pytest.mark.parametrize("shell", ["dash", "bash", "busybox"])
@pytest.mark.parametrize("ending", ["\x03", "\x1c", "hang-up"])
def test_a_command_that_is_cut_off_gets_a_signal_before_the_end_of_its_input(tmp_path, shell, ending):
    (tmp_path / "sh").symlink_to(program(shell))
    (tmp_path / "command.py").write_text(EARLY_END)
    env, seen = {"PATH": f"{tmp_path}:{os.defpath}"}, tmp_path / "seen"
    with start_far_side(f"exec {sys.executable} -IS command.py", cwd=tmp_path, env=env) as far:
        far.expect_exact("<o0:")
        if ending == "hang-up":
            far.ptyproc.fileobj.close()
        else:
            far.send(ending)
        wait_until(lambda: seen.exists() and seen.read_text(), "the command to end")
    assert seen.read_text().startswith("SIG")
