"""A private home and daemon for each benchmark."""

import contextlib
import json
import os
import subprocess
import sysconfig
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Self
from unittest import mock

import psutil

from ttyhelm.client.daemon import stop_daemon
from ttyhelm.client.link import Client

WT = str(Path(sysconfig.get_path("scripts"), "wt"))


def output_of(*command: str, timeout: float | None = None, env: dict[str, str] | None = None) -> bytes:
    return subprocess.check_output(command, stdin=subprocess.DEVNULL, timeout=timeout, env=env)


def daemon_process() -> psutil.Process:
    return psutil.Process(json.loads(output_of(WT, "daemon", "status", "--json"))["pid"])


class Installed:
    """One checkout's `wt`, with a daemon of its own, which stops as the `with` block ends."""

    def __init__(self, name: str, venv: Path) -> None:
        self.name = name
        self.venv = venv
        self.env = os.environ | {"WT_HOME": str(Path(name).resolve())}

    def wt(self, *words: str) -> bytes:
        return output_of(str(self.venv / "bin" / "wt"), *words, env=self.env)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.wt("daemon", "stop")


@contextlib.contextmanager
def scratch_home() -> Iterator[None]:
    """An empty working directory that is also HOME, so that no contender reads the developer's rc files."""
    with tempfile.TemporaryDirectory(prefix="ttyhelm-bench-") as home, contextlib.chdir(home):
        env = {"HOME": home, "WT_HOME": f"{home}/wt", "PATH": os.environ["PATH"], "SHELL": "/bin/bash"}
        with mock.patch.dict(os.environ, env, clear=True, LANG="C.UTF-8", TERM="xterm-256color"):
            try:
                yield
            finally:
                stop_daemon(Client(has_terminal=True))  # as a person, so that no hold can refuse it
