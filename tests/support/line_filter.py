"""A bastion that logs each typed line, and refuses those whose first word is `rm`.

Usage: line_filter.py HOW LOG SHELL...  HOW is what the shell gets in place of a refused line's Enter.
"""

import os
import pty
import sys
from pathlib import Path

REFUSALS = {"erase": b"\x05\x15\r", "interrupt": b"\x03", "nothing": b""}


def main(how, log_path, *shell):
    line = bytearray()

    def filtered(terminal):
        passed = bytearray()
        while not passed:
            if not (keys := os.read(terminal, 4096)):
                break
            for key in keys:
                passed += enter() if key == ord("\r") else bytes([key])
                line.append(key) if key != ord("\r") else line.clear()
        return bytes(passed)

    def enter():
        with Path(log_path).open("ab") as log:
            log.write(line + b"\n")
        if line.split()[:1] != [b"rm"]:
            return b"\r"
        os.write(1, b"\r\nCommand `%b` is forbidden\r\n" % bytes(line.strip()))
        return REFUSALS[how]

    pty.spawn(shell, stdin_read=filtered)


if __name__ == "__main__":
    main(*sys.argv[1:])
