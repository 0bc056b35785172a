"""Tells when the sandbox is why a command failed, and which `access` would mend that."""

import os
import re
import shutil
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from ttyhelm.sandbox.base import Launch
from ttyhelm.sandbox.boundary import real
from ttyhelm.sandbox.repositories import VENV_MARK
from ttyhelm.sandbox.toolchains import users_path

_NO_NETWORK = re.compile(
    r"Network is unreachable|ENETUNREACH|EAI_AGAIN|ENOTFOUND|ECONNREFUSED|[Cc]onnection refused|resolve host"
    r"|name resolution|Name or service not known|dns error|dial (tcp|udp)|connect to (server|proxy)"
    r"|No matching distribution|fetch failed"
)
_READ_ONLY = re.compile(r"(?i:read-only file system)|EROFS|resource busy|EBUSY|n['o]t write?able")
_FORBIDDEN = re.compile(r"(?i:operation not permitted)|EPERM")
_MISSING = re.compile(
    r"(?im)^.*(?:No such file|not found|ENOENT|cannot (?:find|open|execute)|bad interpreter).*"
)
_PATH = re.compile(r"(?<![\w./~-])/[\w.@+/-]+")
_NOT_FOUND = re.compile(r"(?m)([\w.+-]+)['’]?: (?:command not found|not found|No such file)")
_NO_MODULE = re.compile(r"No module named '?(\w+)|Cannot find (?:module|package) '([\w@][\w./-]*)")
_UNSET = re.compile(
    r"(?i:\benviron\b|env(ironment)? var)|process\.env|KeyError: '[A-Z_]+'"
    r"|\b[A-Z]+_[A-Z_]+\b.{0,200}(not set|missing|required)"
)
_OUTSIDE = "to run it outside the sandbox, with the user's approval, call it again with access='outside'"


def diagnose(launch: Launch, output: str, hard_linked: Sequence[Path]) -> Iterator[str]:
    """For a command that has failed. Many programs print their errors on stdout, so `output` has both."""
    if not launch.network and _NO_NETWORK.search(output):
        yield (
            "sandbox: there is no network, and localhost is its own. To run it with the network, with the "
            "user's approval, call it again with access='network'"
        )
    if _READ_ONLY.search(output):
        writable = "only the workspace and /tmp, without .git and the like" if launch.writes else "only /tmp"
        yield f"sandbox: it can write {writable}; {_OUTSIDE}"
        if named := [each for each in hard_linked if each.name in output]:
            names = ", ".join(str(each.relative_to(launch.boundary.workspace)) for each in named[:5])
            yield (
                f"sandbox: hard links to files outside the workspace are read-only, as in {names}. "
                "file_edit can change such a file, and leaves the one outside as it is"
            )
    elif _FORBIDDEN.search(output):
        yield f"sandbox: it has no privileges, and reaches only the Unix sockets in its /tmp; {_OUTSIDE}"
    if missing := next(_out_of_sight(launch, output), None):
        lasting = "the user can list it in `readable` under [sandbox] in config.toml"
        yield f"sandbox: {missing} is not there, though it is on this machine; {_OUTSIDE}, or {lasting}"
    # A program that skips a file which it cannot open does not name it.
    named = [each for each in launch.hidden if re.search(rf"(?<!\w){re.escape(each.name)}\b", output)]
    if hidden := named or [each for each in launch.hidden if ".env" in each.name and _UNSET.search(output)]:
        names = ", ".join(str(each.relative_to(launch.boundary.workspace)) for each in hidden[:5])
        yield (
            f"sandbox: it cannot open {names}, which may hold secrets. If that is why it failed, call it "
            "again with access='secrets', for the user's approval"
        )


def _out_of_sight(launch: Launch, output: str) -> Iterator[Path]:
    """What the command missed, and the machine has."""
    complaints, modules = "\n".join(_MISSING.findall(output)), _missing_modules(launch, output)
    workspace, toolchains = launch.boundary.workspace, launch.toolchains
    search = os.pathsep.join(map(str, users_path(workspace)))
    programs = (shutil.which(name, path=search) for name in _NOT_FOUND.findall(complaints))
    own = [str(launch.directory / launch.argv[0])] * bool(complaints and "/" in launch.argv[0])
    for text in *own, *filter(None, programs), *_PATH.findall(complaints), *map(str, modules):
        path = real(Path(text))
        is_shown = path.is_relative_to(workspace) or toolchains.shows(path) or workspace.is_relative_to(path)
        if not is_shown and not text.startswith(("/dev/", "/proc/")) and os.path.lexists(path):
            yield path


def _missing_modules(launch: Launch, output: str) -> Iterator[Path]:
    """Where one would be after `pip install --user`, `pip install -e` or `npm link`."""
    venvs = [each.parent for each in launch.project_path if (each.parent / VENV_MARK).exists()]
    for python, node in set(_NO_MODULE.findall(output)):
        if node:
            yield from (
                each / "node_modules" / node for each in (launch.directory, launch.boundary.workspace)
            )
            continue
        places = [] if venvs else [*Path.home().glob(".local/lib/python*/site-packages")]
        for listing in (each for venv in venvs for each in venv.glob("lib/*/site-packages/*.pth")):
            with suppress(OSError):
                if listing.is_file():
                    places += map(Path, _PATH.findall(listing.read_text(errors="replace")))
        yield from (place / name for place in places for name in (python, f"{python}.py"))
