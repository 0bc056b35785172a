"""A real ttyd on a free loopback port."""

import contextlib
from dataclasses import dataclass

import psutil

from tests.support.programs import program
from tests.support.servers import running, wait_listening

# If a program and its terminal end together, ttyd now and then reports a failure before it knows the status.
BASH_WITH_A_SURE_STATUS = ("sh", "-c", "bash && exec sleep 0.5 <&- >&- 2>&-")


@dataclass(frozen=True)
class Ttyd:
    process: psutil.Popen
    port: int

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"


@contextlib.contextmanager
def serve_ttyd(*options, env, cwd, shell=("bash",), writable=True):
    """Its shells have FAR_SIDE=yes in their environment, to tell them from local ones."""
    program(shell[0])
    command = [program("ttyd"), "--interface", "127.0.0.1", "--port", "0", "--check-origin", *options]
    if writable:
        command.append("--writable")
    with running([*command, *shell], env=env | {"FAR_SIDE": "yes"}, cwd=cwd) as process:
        yield Ttyd(process, wait_listening(process))
