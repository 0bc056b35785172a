"""The script that ends a stopped job, on a far side with /proc and on one without."""

import subprocess

import pytest

from ttyhelm.shell.framing import one_line_script

REFUSED = "kill() { return 1; };"  # as for another user's process


@pytest.mark.needs("ps")
@pytest.mark.parametrize("proc", ["/proc", "/no-proc"])
def test_only_a_survivor_is_reported(proc):
    def status(pid):
        script = REFUSED + one_line_script("end_job").replace("/proc", proc)
        return subprocess.run(["sh", "-c", script, "sh", pid, pid], stdin=subprocess.DEVNULL).returncode

    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as survivor:
        assert status(str(survivor.pid)) == 1
    assert status(str(survivor.pid)) == 0
