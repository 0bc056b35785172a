"""Stands for an ssh whose connection drops just as a command's lines arrive, and leaves them unread.

It does so at the first command after a file `doomed` has appeared.
"""

import os
import pty
import select
import termios
import tty
from pathlib import Path


def main():
    pid, far = pty.fork()
    if not pid:
        os.execvpe("bash", ["bash", "--norc"], os.environ | {"LEVEL": "inner", "PS1": "far$ "})
    modes, is_dying = termios.tcgetattr(0), False
    tty.setraw(0)
    while True:
        if far in select.select([0, far], [], [])[0]:
            output = os.read(far, 65536)
            is_dying |= b";reading;" in output and Path("doomed").exists()
            os.write(1, output)
        elif is_dying:
            termios.tcsetattr(0, termios.TCSANOW, modes)
            raise SystemExit(255)
        else:
            os.write(far, os.read(0, 1024))


if __name__ == "__main__":
    main()
