"""The sandbox on Linux: new namespaces, with the system's programs and the workspace mounted in them."""

import json
import os
import platform
import resource
import shutil
import stat
import subprocess
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import BinaryIO

import psutil

from ttyhelm.config import SandboxSettings
from ttyhelm.sandbox import seccomp
from ttyhelm.sandbox.base import (
    SYSTEM_PATH,
    Input,
    Launch,
    Process,
    SandboxFailed,
    at_most,
    certificates,
    environment,
    spawn,
)
from ttyhelm.sandbox.boundary import Boundary, home_directories, outermost, real
from ttyhelm.sandbox.protection import Protection
from ttyhelm.sandbox.toolchains import SYSTEM, users_path
from ttyhelm.sandbox.unix_sockets import supervised

_ISOLATION = ["--unshare-all", "--die-with-parent", "--new-session", "--cap-drop", "ALL"]
# Not all of /etc: root owns the secrets in it, and needs no capability to read them.
_SETTINGS = [
    "/etc/alternatives",
    "/etc/ld.so.cache",
    "/etc/passwd",
    "/etc/group",
    "/etc/localtime",
    "/etc/hosts",
]
_NETWORK_SETTINGS = [
    *("/etc/resolv.conf", "/etc/nsswitch.conf", "/etc/services", "/etc/ssl/certs", "/etc/ssl/cert.pem"),
    *("/etc/pki/tls/certs", "/etc/pki/tls/cert.pem", "/etc/pki/ca-trust", "/etc/ca-certificates"),
]
_DYING_S = 10.0

Mount = tuple[Path, list[str]]  # where, and the options that come before that


class Bubblewrap:
    name = "bubblewrap"

    def __init__(self, workspace: Path) -> None:
        self._bwrap = _find("bwrap", "bubblewrap", os.pathsep.join(map(str, users_path(workspace))))
        self._prlimit = _find("prlimit", "util-linux", os.pathsep.join(SYSTEM_PATH))
        if platform.machine() not in seccomp.MACHINES:
            raise SandboxFailed(f"there is no system call filter for {platform.machine()}")
        self._calls = seccomp.MACHINES[platform.machine()]
        self._has_size = b"--size" in subprocess.run([self._bwrap, "--help"], capture_output=True).stdout
        self._is_setuid = bool(Path(self._bwrap).stat().st_mode & stat.S_ISUID)  # our filter would undo that
        self._system = list(_system_mounts())

    @contextmanager
    def start(self, launch: Launch, writable: Protection | None, stdin: Input) -> Iterator[Process]:
        has_sockets = launch.writes and not self._is_setuid
        with (
            supervised(self._calls, network=launch.network) if has_sockets else nullcontext() as thread,
            _pipe() as (filter_out, filter_in),
            _pipe() as (status_out, status_in),
        ):
            with filter_in:
                filter_in.write(seccomp.program(self._calls, unix_sockets=thread is not None))
            fds = [filter_out.fileno(), status_in.fileno()]
            line = [self._bwrap, *_ISOLATION, *["--share-net"] * launch.network]
            line += ["--seccomp", str(fds[0]), "--json-status-fd", str(fds[1])]
            line += [*self._mounts(launch, writable), "--chdir", str(launch.directory)]
            line += ["--", self._prlimit, *_rlimits(launch.limits), "--", *launch.argv]
            init = None
            try:
                with spawn(line, Path("/"), environment(launch, Path("/tmp")), stdin, fds, thread) as process:
                    status_in.close()
                    init = _init_of(status_out)
                    yield process
                    ended_by_itself = process.returncode is not None and process.returncode >= 0
            finally:
                _end(init, wait=writable is not None)
            # Its own failure and a command's both have status 1, but it reports only the command's.
            if ended_by_itself and b"exit-code" not in status_out.read():
                raise SandboxFailed("bubblewrap could not start", "`docs/sandbox.md` says what it needs")

    def _mounts(self, launch: Launch, writable: Protection | None) -> list[str]:
        workspace, toolchains = launch.boundary.workspace, launch.toolchains
        size = ["--size", str(launch.limits.memory_mb << 20)] if self._has_size else []
        shown = [*self._system, *map(_read_only, toolchains.readable)]
        if launch.network:
            wanted = outermost([*map(Path, _NETWORK_SETTINGS), *certificates()])
            shown += [
                _read_only(each)
                for each in wanted
                if not toolchains.shows(each) and workspace not in each.parents
            ]
        covered = _to_hide(launch.boundary, [place for place, _ in shown])
        mounts = [(Path("/tmp"), [*size, "--tmpfs"]), *shown]
        mounts += [(link, ["--symlink", str(target)]) for link, target in toolchains.links.items()]
        if writable:
            mounts += [(each, ["--bind", str(each)]) for each in (workspace, *writable.parents())]
            mounts += map(_read_only, writable.present())
        else:
            mounts.append(_read_only(workspace))
        mounts += [(each, ["--tmpfs"]) for each in covered]
        # A device cannot be opened there. An empty file would pass for the real one.
        mounts += [(each, ["--ro-bind", os.devnull]) for each in (*launch.hidden, *toolchains.hidden)]
        mounts.sort(key=lambda mount: len(mount[0].parts))  # a later one covers all that is below it
        words = [word for place, options in mounts for word in (*options, str(place))]
        return words + [word for each in (*covered, "/") for word in ("--remount-ro", str(each))]


def _find(program: str, package: str, path: str) -> str:
    if found := shutil.which(program, path=path):
        return found
    raise SandboxFailed(f"{program} was not found", f"install the package {package}")


def _system_mounts() -> Iterator[Mount]:
    for place in SYSTEM:
        if place.is_symlink():
            yield place, ["--symlink", str(place.readlink())]
        elif place.exists():
            yield _read_only(place)
    yield from (_read_only(place) for place in map(Path, _SETTINGS) if place.exists())
    yield Path("/proc"), ["--proc"]
    yield Path("/dev"), ["--dev"]


def _read_only(place: Path) -> Mount:
    return place, ["--ro-bind-try", str(place)]


def _to_hide(boundary: Boundary, mounted: Sequence[Path]) -> list[Path]:
    """What would come into sight with a directory above it."""
    homes = {*home_directories(), real(boundary.home.config)}
    outside = [each for each in homes if each.is_dir() and not each.is_relative_to(boundary.workspace)]
    shown = {*mounted, boundary.workspace}
    return [each for each in (*outside, *boundary.private) if shown & {each, *each.parents}]


def _rlimits(limits: SandboxSettings) -> list[str]:
    """Set inside, where the count of processes starts anew. Data, not address space, or node would die."""
    seconds = at_most(resource.RLIMIT_CPU, limits.cpu_seconds + 1)
    return [
        f"--cpu={seconds - 1}:{seconds}",  # the soft limit's signal says why it ended
        f"--data={at_most(resource.RLIMIT_DATA, limits.memory_mb << 20)}",
        f"--nproc={at_most(resource.RLIMIT_NPROC, limits.processes)}",
        "--core=0",
    ]


@contextmanager
def _pipe() -> Iterator[tuple[BinaryIO, BinaryIO]]:
    out, into = os.pipe()
    with os.fdopen(out, "rb") as reader, os.fdopen(into, "wb") as writer:
        yield reader, writer


def _init_of(status: BinaryIO) -> psutil.Process | None:
    with suppress(ValueError, KeyError, psutil.Error):  # it failed, or is already done
        return psutil.Process(json.loads(status.readline())["child-pid"])
    return None


def _end(init: psutil.Process | None, *, wait: bool) -> None:
    """The first process of a namespace takes all others with it, and is the last to go."""
    deadline = time.monotonic() + _DYING_S
    with suppress(psutil.NoSuchProcess):
        if init:
            init.kill()
            while wait and init.status() != psutil.STATUS_ZOMBIE and time.monotonic() < deadline:
                time.sleep(0.001)
