"""How fast a large output comes through."""

import base64
import contextlib
import os
import pty
import random
import subprocess
from collections.abc import Callable
from pathlib import Path

import ttyhelm
from benchmarks.harness import Contender, Row, ratio, throughputs
from benchmarks.peers import tmux_server

COMMAND = "cat text"


def write_base64_text(size: int) -> bytes:
    """Fill the file that COMMAND prints with at least `size` bytes, in lines of 76 characters."""
    lines = -(-size // 77)
    text = base64.encodebytes(random.Random(0).randbytes(57 * lines))
    Path("text").write_bytes(text)
    return text


def throughput() -> list[Row]:
    """50 MB of base64 text. ttyhelm returns all of it; tmux keeps only its default history."""
    text = write_base64_text(50_000_000)
    with ttyhelm.start() as term, tmux_server(100, 30) as tmux:
        ours, bare, peer = throughputs(
            [
                Contender("ttyhelm", lambda: term.run(COMMAND).output, text.decode()),
                Contender("bare PTY read", _read_bare_pty, len(text) + text.count(b"\n")),
                _in_tmux(tmux, COMMAND, text[-77:]),
            ],
            rounds=15,
            size=len(text),
        )
    return [ours, bare, peer, ratio(ours, bare, (">=", 0.6)), ratio(ours, peer, (">", 1))]


def short_lines() -> list[Row]:
    """`seq 5000000`, where the cost is in scrolling."""
    text = "".join(f"{number}\n" for number in range(1, 5_000_001))
    with ttyhelm.start() as term, tmux_server(100, 30) as tmux:
        ours = Contender("ttyhelm", lambda: term.run("seq 5000000").output, text)
        rows = throughputs([ours, _in_tmux(tmux, "seq 5000000", b"5000000\n")], rounds=9, size=len(text))
    return [*rows, ratio(rows[0], rows[1], (">=", 0.8))]


def _in_tmux(tmux: Callable[..., bytes], command: str, last_line: bytes) -> Contender:
    def run() -> bool:
        tmux("send-keys", f"clear; {command}; tmux wait-for -S done", "Enter", ";", "wait-for", "done")
        return last_line in tmux("capture-pane", "-p")

    return Contender("tmux", run, True)


def _read_bare_pty() -> int:
    """Count the bytes and do nothing else with them."""
    master, slave = pty.openpty()
    total = 0
    with subprocess.Popen(COMMAND.split(), stdout=slave):
        os.close(slave)
        with contextlib.suppress(OSError):  # Linux reports the end of a PTY as EIO
            while chunk := os.read(master, 65536):
                total += len(chunk)
    os.close(master)
    return total
