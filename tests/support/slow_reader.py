"""`python slow_reader.py PROGRAM...` takes input at once, and is always behind with the program's output."""

import contextlib
import os
import pty
import sys
import threading
import time
import tty


def pass_input(master):
    while data := os.read(0, 65536):
        while data:
            data = data[os.write(master, data) :]


if __name__ == "__main__":
    child, master = pty.fork()
    if not child:
        os.execvp(sys.argv[1], sys.argv[1:])
    tty.setraw(0)
    threading.Thread(target=pass_input, args=[master], daemon=True).start()
    with contextlib.suppress(OSError):
        while data := os.read(master, 1024):
            sys.stdout.buffer.write(data)
            sys.stdout.buffer.flush()
            time.sleep(0.01)
