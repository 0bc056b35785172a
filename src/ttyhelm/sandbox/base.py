"""What a sandbox is, and what stands in where there is none."""

import os
import re
import resource
import signal
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Executor
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import IO, Protocol

import psutil

from ttyhelm.api.errors import BadRequest, Error
from ttyhelm.config import SandboxSettings
from ttyhelm.sandbox.boundary import Boundary
from ttyhelm.sandbox.protection import Protection
from ttyhelm.sandbox.toolchains import Toolchains, users_path

Process = subprocess.Popen[bytes]
Input = IO[bytes] | None  # the output of the program before it in a pipeline

SYSTEM_PATH = ["/usr/local/bin", "/usr/bin", "/bin", "/usr/sbin", "/sbin"]
_PASSED_VARIABLES = ("LANG", "LC_ALL", "LC_CTYPE", "TZ")
_CERTIFICATES = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "NODE_EXTRA_CA_CERTS", "PIP_CERT")
_FOR_THE_NETWORK = re.compile(
    rf"(?i)(https?|all|no)_proxy|(pip|uv)_(index_url|default_index)|npm_config_registry|{'|'.join(_CERTIFICATES)}"
)
_FOR_THE_USER = re.compile(r"SSH_AUTH_SOCK|XDG_\w+|GIT_(AUTHOR|COMMITTER)_\w+|USER|LOGNAME")


class SandboxFailed(Error):
    """The sandbox could not be set up. Nothing has run."""


@dataclass
class Launch:
    """One program to start, and all that it may reach."""

    argv: list[str]
    boundary: Boundary
    limits: SandboxSettings
    directory: Path
    toolchains: Toolchains = field(default_factory=Toolchains)
    project_path: Sequence[Path] = ()  # directories of the workspace that come first on its PATH
    hidden: Sequence[Path] = ()  # files of the workspace that it cannot open
    writes: bool = False
    network: bool = False


class Sandbox(Protocol):
    name: str

    def start(
        self, launch: Launch, writable: Protection | None, stdin: Input
    ) -> AbstractContextManager[Process]:
        """The workspace is read-only, or writable but for what is protected. Leaving the block kills all."""


class Unconfined:
    """No sandbox: only the limits, and an environment without secrets."""

    name = "none"

    def start(
        self, launch: Launch, writable: Protection | None, stdin: Input
    ) -> AbstractContextManager[Process]:
        path = [*map(str, users_path(launch.boundary.workspace)), *SYSTEM_PATH]
        env = environment(replace(launch, network=True), Path.home()) | {"PATH": os.pathsep.join(path)}
        env |= {name: value for name, value in os.environ.items() if _FOR_THE_USER.fullmatch(name)}
        return spawn(with_ulimit(launch.argv, launch.limits), launch.directory, env, stdin)


def environment(launch: Launch, home: Path) -> dict[str, str]:
    passed = {name: os.environ[name] for name in _PASSED_VARIABLES if name in os.environ}
    if launch.network:  # an address with `@` may hold a password
        passed |= {
            key: each
            for key, each in os.environ.items()
            if _FOR_THE_NETWORK.fullmatch(key) and "@" not in each
        }
    path = dict.fromkeys(map(str, [*launch.project_path, *launch.toolchains.path, *SYSTEM_PATH]))
    return (
        passed
        | launch.toolchains.variables
        | {"HOME": str(home), "PATH": os.pathsep.join(path), "TERM": "dumb"}
    )


def certificates() -> list[Path]:
    """The files of trusted roots that the user's variables name."""
    return [Path(value) for name in _CERTIFICATES if (value := os.environ.get(name, "")).startswith("/")]


def at_most(kind: int, wanted: int) -> int:
    """A limit can only be lowered."""
    _, hard = resource.getrlimit(kind)
    return wanted if hard == resource.RLIM_INFINITY else min(wanted, hard)


def with_ulimit(argv: Sequence[str], limits: SandboxSettings) -> list[str]:
    """The shell sets the limit and is replaced. It never parses the command."""
    seconds = at_most(resource.RLIMIT_CPU, limits.cpu_seconds)
    return ["/bin/sh", "-c", f'ulimit -c 0 && ulimit -S -t {seconds} && exec "$0" "$@"', *argv]


@contextmanager
def spawn(
    argv: Sequence[str],
    cwd: Path,
    env: Mapping[str, str],
    stdin: Input,
    pass_fds: Sequence[int] = (),
    thread: Executor | None = None,
) -> Iterator[Process]:
    def start() -> Process:
        return subprocess.Popen(
            argv,
            cwd=cwd,
            env=env,
            stdin=stdin or subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            pass_fds=pass_fds,
            start_new_session=True,
        )

    try:
        process = thread.submit(start).result() if thread else start()
    except OSError as error:
        hint = "check that the workspace is still there, and that the command is not too long"
        raise BadRequest(f"cannot start the command: {error.strerror}", hint) from None
    with process:
        try:
            yield process
        finally:
            kill_tree(process)


def descendants(process: Process) -> list[psutil.Process]:
    with suppress(psutil.Error):
        if process.returncode is None:  # once it is reaped, its id may be another's
            return psutil.Process(process.pid).children(recursive=True)
    return []


def kill_tree(process: Process) -> None:
    found = descendants(process)  # first, while their parents still link them to it
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGKILL)
    for each in found:
        with suppress(psutil.Error):
            each.kill()
