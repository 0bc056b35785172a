import os
import subprocess
import termios

from ttyhelm.shell.line_mode import STTY_WORDS, in_line_mode


def test_the_daemon_and_stty_leave_a_terminal_alike():
    master, terminal = os.openpty()
    try:
        odd = "raw -echo inlcr igncr istrip iuclc extproc intr ^X susp ^Y erase x kill @"
        subprocess.run(f"stty {odd}", shell=True, stdin=terminal)
        left = termios.tcgetattr(terminal)
        subprocess.run(f"stty -iuclc -extproc {STTY_WORDS}", shell=True, stdin=terminal, check=True)
        mended, ours = termios.tcgetattr(terminal), in_line_mode(left)
    finally:
        os.close(master)
        os.close(terminal)
    for modes in mended, ours:  # Python gives these two as numbers or as bytes, by the mode
        modes[6][termios.VMIN] = modes[6][termios.VTIME] = None
    assert ours == mended != left
