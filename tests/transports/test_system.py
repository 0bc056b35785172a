"""What is asked of every process: the system's quick answers, and psutil's."""

import os
import subprocess

import pytest

from ttyhelm.transports.system import system
from ttyhelm.transports.system.base import System

pytestmark = pytest.mark.kernel


@pytest.mark.parametrize("asked", [system, System()], ids=["linux", "psutil"])
def test_a_process_is_told_by_its_pid(asked, tmp_path):
    (program := tmp_path / "a) S 1 (b").symlink_to("/bin/sh")
    env = {"FIRST": "one", "NOT_UNSET": "x", "ODD": "a=b\nUNSET=\udcff", "EMPTY": "", "LAST": "two"}
    pipes = dict.fromkeys(("stdin", "stdout"), subprocess.PIPE)
    with subprocess.Popen(["sh", "-c", "echo; read _"], executable=program, env=env, **pipes) as process:
        process.stdout.readline()
        assert {name: asked.variable_of(process.pid, name) for name in env} == env
        assert asked.variable_of(process.pid, "UNSET") == asked.variable_of(process.pid, "FIRS") == ""
        assert (asked.short_name_of(process.pid), asked.parent_of(process.pid)) == (program.name, os.getpid())
    assert not asked.variable_of(process.pid, "FIRST")
    assert (asked.short_name_of(process.pid), asked.parent_of(process.pid)) == ("?", None)
