"""`python metered_daemon.py CONFIG STATE REPORT`: the daemon, with a count of the work on its event loop.

A step is one callback, during which nothing else is served. One that makes too many calls, or touches too
many files, has its stack added to REPORT. Work is counted and not timed, so a busy machine changes nothing.
"""

import asyncio
import importlib
import runpy
import sys
import threading
import traceback
from pathlib import Path

from ttyhelm.terminal.screen import Screen

MAX_CALLS = 100_000  # about 30 ms
MAX_FILES = 100

FILE_EVENTS = {"open", "os.listdir", "os.scandir", "os.remove"}
LOOP_CODE = asyncio.Runner.run.__code__
LOOP_THREAD = threading.get_ident()
calls = files = 0


def report(what, frame):
    with Path(sys.argv[3]).open("a") as file:
        file.write(f"One step {what}:\n{''.join(traceback.format_stack(frame)[7:])}\n")


def count_call(frame, event, _):
    global calls, files
    if event == "call" and frame.f_back and frame.f_back.f_code is LOOP_CODE:
        calls = files = 0
    elif event in ("call", "c_call"):
        calls += 1
        if calls == MAX_CALLS:
            report(f"made {calls} calls", frame)


def count_file(event, _):
    global files
    if event in FILE_EVENTS and threading.get_ident() == LOOP_THREAD:
        files += 1
        if files == MAX_FILES:
            report(f"touched {files} files", sys._getframe(1))


for late in "daemon.daemon", "web.dashboard", "web.interact", "transports.web":  # each is imported only once
    importlib.import_module(f"ttyhelm.{late}")
Screen(80, 24).repaint()  # the first use of the library works out its types
sys.addaudithook(count_file)
sys.setprofile(count_call)
runpy.run_module("ttyhelm.daemon", run_name="__main__")
