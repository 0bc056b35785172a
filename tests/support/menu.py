"""A gateway's stand-in: `menu.py [--password] [--half-raw] [HOST]`.

Its menu leads to a bash on a terminal of its own, and comes back when that ends. The hosts are web1, web2 and
so on. `--half-raw` relays as AWS's plugin does: it turns off only lines and echo, and always exits with 0.
"""

import getpass
import os
import pty
import re
import select
import sys
import termios
import tty
from contextlib import suppress


def relay(host):
    pid, far = pty.fork()
    if not pid:
        os.execvpe("bash", ["bash"], os.environ | {"FAR_SIDE": "yes", "FAR_HOST": host})
    termios.tcsetwinsize(far, termios.tcgetwinsize(0))
    modes, unsent = termios.tcgetattr(0), b""
    if "--half-raw" in sys.argv:
        termios.tcsetattr(
            0, termios.TCSANOW, [*modes[:3], modes[3] & ~(termios.ICANON | termios.ECHO), *modes[4:]]
        )
    else:
        tty.setraw(0)
    os.set_blocking(far, False)
    with suppress(OSError):
        while True:
            readable, writable, _ = select.select([0, far], [far] if unsent else [], [])
            if 0 in readable:
                unsent += os.read(0, 65536)
            if writable:
                with suppress(BlockingIOError):
                    unsent = unsent[os.write(far, unsent) :]
            if far in readable:
                sys.stdout.buffer.write(os.read(far, 65536))
                sys.stdout.buffer.flush()
    os.close(far)
    os.waitpid(pid, 0)
    termios.tcsetattr(0, termios.TCSADRAIN, modes)


def ask_password(prompt):
    if "--password" in sys.argv and getpass.getpass(prompt) != "sesame":
        sys.exit("denied")


def menu():
    ask_password("Password: ")
    print("\x1b[32mWelcome.\x1b[0m Give a host's name.")
    prompt = "Opt> "
    while True:
        host, prompt = input(prompt), "[Host]> "
        if not re.fullmatch(r"web\d+", host):
            print("No such asset")
        elif input("1) app\n2) root\nID> ") == "1":
            ask_password(f"app@{host}'s password: ")
            relay(host)


if __name__ == "__main__":
    menu() if sys.argv[-1].startswith("-") or len(sys.argv) == 1 else relay(sys.argv[-1])
