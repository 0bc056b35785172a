"""Stands for an ssh whose connection drops just as a command's lines arrive, and leaves them unread.

It does so at the first command after a file `doomed` has appeared. An argument says how many bytes it
still passes on.
"""

import os
import pty
import select
import sys
import termios
import tty
from pathlib import Path


def main():
    pid, far = pty.fork()
    if not pid:
        os.execvpe("bash", ["bash", "--norc"], os.environ | {"LEVEL": "inner", "PS1": "far$ "})
    modes, is_dying = termios.tcgetattr(0), False
    left = int(sys.argv[1]) if sys.argv[1:] else 0
    tty.setraw(0)
    while True:
        if far in select.select([0, far], [], [])[0]:
            output = os.read(far, 65536)
            is_dying |= b";reading;" in output and Path("doomed").exists()
            os.write(1, output)
        elif is_dying and left <= 0:
            termios.tcsetattr(0, termios.TCSANOW, modes)
            raise SystemExit(255)
        else:
            left -= os.write(far, os.read(0, 4096 if is_dying else 1024)) * is_dying


if __name__ == "__main__":
    main()
