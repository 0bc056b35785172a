"""What the tests of file transfer share."""

import hashlib
import os
import random
import subprocess
from pathlib import Path

import pytest

from tests.support.programs import program

MB = 1024 * 1024
NOISE = random.Random(0).randbytes(2 * MB + 12345)
LONG_NOISE = random.Random(1).randbytes(12 * MB + 1)

both_ways = pytest.mark.parametrize("way", ["upload", "download"])


def sha256(data):
    return hashlib.sha256(data).hexdigest()


def write(path, data=b"data"):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_bytes(data)
    return Path(path)


def contents(root):
    """Each file's bytes, and None for each directory."""
    paths = Path(root).rglob("*")
    return {str(path.relative_to(root)): None if path.is_dir() else path.read_bytes() for path in paths}


def leftovers(root="."):
    return list(Path(root).rglob("ttyhelm-*"))


def midway(action):
    """An `on_progress` that acts once, when a few blocks have arrived."""
    pending = [action]
    return lambda done, total: done >= 2 * MB and pending and pending.pop()()


def busybox_path(directory, without=()):
    """A PATH that holds only BusyBox's applets."""
    directory.mkdir()
    busybox = program("busybox")
    for applet in set(subprocess.check_output([busybox, "--list"], text=True).split()) - set(without):
        (directory / applet).symlink_to(busybox)
    return str(directory)


def put_first_on_path(term, directory, name, script):
    write(directory / name, f"#!/bin/sh\n{script}\n".encode()).chmod(0o755)
    term.run(f"PATH={directory}:$PATH")


def assert_shell_is_clean(term, modes):
    assert term.run("stty -g").output == modes
    shown = "\n".join(term.snapshot(scrollback=True).lines)
    assert "not found" not in shown and "No such file" not in shown and len(shown) < 2000, shown[-2000:]


def unprivileged(*command):
    """Root may read and write anything, unless it gives that right up."""
    return ["setpriv", "--bounding-set=-all", *command] if os.geteuid() == 0 else list(command)
