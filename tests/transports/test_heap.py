"""The memory that a process's threads have freed goes back to the system."""

import subprocess
import sys

import pytest

WORK = """
import threading, psutil
from ttyhelm.transports.system import system

def work():
    held = b"x" * 4_000_000
    together.wait()

system.share_one_heap()
bytearray(8_000_000)  # once it is freed, glibc serves such sizes from its heaps
before, together = psutil.Process().memory_info().rss, threading.Barrier(6)
threads = [threading.Thread(target=work) for _ in range(6)]
for step in threading.Thread.start, threading.Thread.join:
    list(map(step, threads))
system.return_free_memory()
print(psutil.Process().memory_info().rss - before)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="it is about glibc")
def test_threads_leave_no_memory_behind():
    assert int(subprocess.check_output([sys.executable, "-c", WORK])) < 4_000_000
