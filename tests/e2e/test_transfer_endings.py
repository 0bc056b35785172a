"""Whenever Ctrl-C comes in a transfer or a `wsh` command, the shell lives and gets its modes back."""

import itertools
import os
import signal
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import psutil
import pytest

import ttyhelm
from tests.files.support import LONG_NOISE, NOISE, put_first_on_path, write
from tests.support.cli import PROMPT, finish
from tests.support.processes import wait_gone
from tests.support.programs import SCRIPTS, SHELLS, program
from tests.support.sampling import slow
from tests.support.screens import wait_screen
from tests.support.waiting import wait_until


class CtrlC:
    """Stand-ins for the programs that handle the terminal. One start signals its job, as the key would."""

    def __init__(self, directory, sh):
        self.path, self._countdown = directory / "bin", directory / "countdown"
        for name in "sh", "stty", "grep", "cat":
            real = " ".join([program(sh[0]), *sh[1:]]) if name == "sh" else program(name)
            script = f"""#!/bin/sh
                if read left 2>/dev/null <{self._countdown}; then
                    echo $((left - 1)) >{self._countdown}
                    [ "$left" != 1 ] || kill -INT 0
                fi
                exec {real} "$@"
            """
            write(self.path / name, script.encode()).chmod(0o755)

    def at_start(self, number):
        self._countdown.write_text(f"{number}\n")

    def at_each_start(self, term, attempt):
        """Repeats `attempt(number)` with ever later moments, until it is over before its moment has come."""
        modes = term.run(f"PATH={self.path}:$PATH; stty -g").output
        for number in itertools.count(1):
            with suppress(ttyhelm.Error, KeyboardInterrupt):
                attempt(number)
            wait_screen(term, lambda lines: lines[-1].endswith(("#", "$", PROMPT)), "the prompt")
            left = int(self._countdown.read_text())
            self._countdown.unlink()
            assert term.run("stty -g").output == modes, f"at start {number}"
            if left > 0:
                break
        assert number > 3
        assert "not found" not in "".join(term.snapshot(scrollback=True).lines)


PLACES = [
    "dash local",
    *slow(
        "dash ssh", "dash ttyd", "ash local", "ash ssh", "ash ttyd", "bash local", "bash ttyd", "zsh local"
    ),
]


@pytest.fixture(params=PLACES)
def place(request, start, ttyd, wt, tmp_path):
    """A session, and a Ctrl-C for it. Its `sh` is the same as its shell, unless that is zsh."""
    shell, transport = request.param.split()
    if transport == "local":
        term = start(shell)
    elif transport == "ttyd":
        term = ttyhelm.start(ttyd(shell=SHELLS[shell]).url, policy="open")
    else:
        os.environ["PATH"] = (sshd := request.getfixturevalue("sshd")).path
        term = ttyhelm.start(sshd.url, program=SHELLS[shell], policy="open", durable=False)
        term.run(f"cd {wt.cwd}")
    return term, CtrlC(tmp_path, SHELLS["dash" if shell == "zsh" else shell])


def test_ctrl_c_at_any_moment_of_a_transfer(place):
    term, ctrl_c = place

    def attempt(number):
        ctrl_c.at_start(number)
        term.upload(write("source"), "to", force=True)

    ctrl_c.at_each_start(term, attempt)


def test_ctrl_c_at_any_moment_after_a_transfer_is_given_up(place):
    term, ctrl_c = place

    def attempt(number):
        def give_up(done, total):
            ctrl_c.at_start(number)
            raise KeyboardInterrupt

        term.upload("source", f"to{number}", on_progress=give_up)

    write("source", LONG_NOISE)
    ctrl_c.at_each_start(term, attempt)


def test_a_part_of_a_download_that_missed_the_ctrl_c_is_not_left_to_print(wt, place, tmp_path):
    """A shell that is just forking loses the signal."""
    term, _ = place
    misses_one = f"""
        [ "$1" = -w0 ] || exec {program("base64")} "$@"
        block=$({program("base64")} -w0)
        [ ${{#block}} -gt 10000 ] || exec printf %s "$block"
        trap '[ ! -e restoring ] || exit' INT
        echo $$ >pid; mv pid encoder
        while printf contents; do sleep 0.01; done
    """
    # Signals that come close together merge, so the first is told from the second by this file.
    notes_restoring = f'case $2 in m=*) : >restoring;; esac; exec {program("sh")} "$@"'
    put_first_on_path(term, tmp_path / "stand-ins", "sh", notes_restoring)
    put_first_on_path(term, tmp_path / "stand-ins", "base64", misses_one)
    client = wt.spawn("download", write("source", NOISE), "to")
    wait_until(Path("encoder").exists, "a block")
    encoder = psutil.Process(int(Path("encoder").read_text()))
    client.send_signal(signal.SIGINT)
    assert finish(client).status != 0
    wait_gone(encoder)
    assert term.run("true").output == ""
    assert "contents" not in "".join(term.snapshot(scrollback=True).lines)


@pytest.mark.slow
@pytest.mark.parametrize("place", ["dash local", "ash ttyd"], indirect=True)
@pytest.mark.parametrize("options", [[], ["-tt"]], ids=["pipes", "terminal"])
def test_ctrl_c_at_any_moment_of_a_wsh_command(wt, place, options):
    term, ctrl_c = place
    wsh = replace(wt, executable=SCRIPTS / "wsh")

    def attempt(number):
        ctrl_c.at_start(number)
        wsh(*options, term.status().name, "true")

    ctrl_c.at_each_start(term, attempt)
