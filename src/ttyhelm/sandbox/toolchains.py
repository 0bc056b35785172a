"""Finds the toolchains on the user's PATH and behind the workspace's virtual environments.

A toolchain is known by its layout, and only its code is shown: settings and credentials lie beside that. A
command can rewrite a virtual environment, so where one leads counts only if that is a toolchain too.
"""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from ttyhelm.sandbox.boundary import Boundary, home_directories, is_within, outermost, real, route
from ttyhelm.sandbox.repositories import VENV_MARK, find_notable

SYSTEM = [Path(each) for each in ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64")]

# Python, conda, a virtual environment, Node, Go and a JDK.
_MARKS = (
    "lib/python3*/os.py",
    "conda-meta",
    VENV_MARK,
    "include/node",
    "lib/node_modules",
    "pkg/tool",
    "jmods",
)
_CODE = re.compile(r"bin|condabin|lib|lib64|libexec|include|share|ssl|pyvenv\.cfg|.*-conda.*-linux-gnu")
_GO = ("pkg", "src", "go.env", "VERSION")
_MANAGER = re.compile(r"bin|libexec|shims|plugins|versions?|\w+env\.d")  # pyenv, and its like
_SETTINGS = ("pip.conf", ".condarc", "condarc", ".mambarc", "etc/npmrc", "conda-meta/state")
_RUSTUP = ("toolchains", "settings.toml", "update-hashes", "downloads", "tmp")  # it would make the last three
_STANDALONE = ("uv", "uvx", "mamba", "micromamba")
_CHOICES = ("PYENV_VERSION", "NODENV_VERSION", "RBENV_VERSION", "RUSTUP_TOOLCHAIN", "UV_PYTHON")


@dataclass
class Toolchains:
    """What a command gets besides the system and the workspace."""

    readable: list[Path] = field(default_factory=list)
    links: dict[Path, Path] = field(default_factory=dict)  # on the way to those, with their targets
    versions: set[Path] = field(default_factory=set)  # shown whole, with an installation in each entry
    path: list[Path] = field(default_factory=list)
    variables: dict[str, str] = field(default_factory=dict)

    @property
    def hidden(self) -> list[Path]:
        """The files among those that may hold credentials."""
        settings = (f"{each}/{name}" for top in self.versions for each in top.glob("*") for name in _SETTINGS)
        return [real(Path(each)) for each in filter(os.path.isfile, settings)]

    def shows(self, path: Path) -> bool:
        return any(path.is_relative_to(each) for each in (*self.readable, *SYSTEM))


_latest: tuple[object, Toolchains] | None = None


def users_path(workspace: Path) -> list[Path]:
    """Without the workspace, where any program could be called `ls`."""
    entries = [real(Path(each)) for each in os.get_exec_path() if each.startswith("/")]
    return [each for each in dict.fromkeys(entries) if not each.is_relative_to(workspace)]


def project_path(workspace: Path, directory: Path) -> list[Path]:
    """The programs of the nearest virtual environment, or else the active one, and of node_modules."""
    above = [each for each in (directory, *directory.parents) if each.is_relative_to(workspace)]
    active = [Path(each) for each in os.environ.get("VIRTUAL_ENV", "").splitlines()]
    own = [each for each in active if real(each).is_relative_to(workspace)]
    venvs = [*own, *(each / name for each in above for name in (".venv", "venv", "env")), *active]
    found = [each / "bin" for each in venvs if os.path.isfile(each / VENV_MARK)][:1]  # noqa: PTH113
    return [*found, *filter(os.path.isdir, (each / "node_modules/.bin" for each in above))]


def find_toolchains(boundary: Boundary) -> Toolchains:
    """As they are now, with all else that the boundary lets a command read."""
    workspace = boundary.workspace
    entries = [Path(each) for each in dict.fromkeys(os.get_exec_path()) if each.startswith("/")]
    venvs = {each.parent for each in find_notable(boundary) if each.name == VENV_MARK}
    venvs |= {each.parent for each in project_path(workspace, workspace)}
    # Looking takes longer than most commands do, and installing something changes one of these.
    watched = (*entries, *(venv / name for venv in sorted(venvs) for name in (VENV_MARK, "bin")))
    state = workspace, boundary.readable, os.environ.copy(), [(each, _changed_at(each)) for each in watched]
    global _latest
    if not (latest := _latest) or latest[0] != state:
        latest = _latest = state, _search(boundary, entries, venvs)
    return latest[1]


def _changed_at(path: Path) -> tuple[int, int] | None:
    with suppress(OSError):
        found = path.stat()
        return found.st_ino, found.st_ctime_ns
    return None


def _search(boundary: Boundary, entries: Iterable[Path], venvs: Iterable[Path]) -> Toolchains:
    finder, workspace = _Finder(boundary), boundary.workspace
    for entry in entries:
        with suppress(OSError):
            finder.add_path_entry(entry)
    for venv in venvs:
        with suppress(OSError):
            finder.add_prefix(venv)
    found = finder.found
    found.readable = outermost([*found.readable, *boundary.readable])
    found.links = {link: target for link, target in found.links.items() if not found.shows(link)}
    shown = {each.parent for each in (*found.readable, *found.links)}
    found.path = [each for each in users_path(workspace) if found.shows(each) or each in shown]
    found.variables |= {name: os.environ[name] for name in _CHOICES if name in os.environ}
    return found


class _Finder:
    def __init__(self, boundary: Boundary) -> None:
        self.found = Toolchains()
        self._boundary = boundary
        self._general = {each / name for each in home_directories() for name in ("", ".local")} | {Path("/")}
        self._prefixes: dict[Path, bool] = {}

    def add_path_entry(self, entry: Path) -> None:
        directory = real(entry)
        root = directory.parent
        if not self._is_foreign(directory):
            return
        if (root / "shims").is_dir() and (root / "versions").is_dir():
            self._show_parts(root, _MANAGER)
            self.found.versions.add(root / "versions")
        elif (directory / "rustup").is_file():
            self._add_rust(directory)
        elif not self.add_prefix(root):  # such as ~/.local/bin, whose scripts may hold anything
            for program in directory.iterdir():
                if program.name in _STANDALONE:
                    self._add_standalone(program)
                elif program.is_symlink():
                    self._add_program(program)
        self._keep_links(entry)

    def add_prefix(self, given: Path) -> bool:
        """Whether it is an installation's own directory."""
        prefix = real(given)
        if prefix not in self._prefixes:
            is_one = prefix not in self._general and any(any(prefix.glob(mark)) for mark in _MARKS)
            self._prefixes[prefix] = is_one
            if is_one and self._is_foreign(prefix):
                self._show_parts(prefix, _CODE)
                self._show(prefix / name for name in _GO if (prefix / "pkg/tool").is_dir())
            if (prefix / VENV_MARK).is_file():
                self._add_interpreter(prefix)
        if self._prefixes[prefix]:
            self._keep_links(given)
        return self._prefixes[prefix]

    def _add_interpreter(self, venv: Path) -> None:
        self._add_program(venv / "bin/python")
        # One that was made with --copies names its origin only here.
        with (venv / VENV_MARK).open(errors="replace") as file:
            if home := re.search(r"(?m)^home *= *(/[^\0\n]*)", file.read(4096)):
                self.add_prefix(Path(home[1].strip()).parent)

    def _add_program(self, program: Path) -> None:
        end = real(program)
        prefix = next(
            (each.parent for each in end.parents[::-1] if each.name == "node_modules"), end.parent
        ).parent
        if prefix in self._general and re.fullmatch(r"python3\.\d+t?", end.name):
            self._show([end, prefix / "lib" / end.name, *prefix.glob(f"lib/lib{end.name}*")])
        elif not self.add_prefix(prefix):
            return
        self._keep_links(program)

    def _add_standalone(self, program: Path) -> None:
        self._show([program])
        data = Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share")
        pythons = Path(os.environ.get("UV_PYTHON_INSTALL_DIR") or data / "uv/python")
        if program.name == "uv" and self._show([pythons]):
            self.found.variables["UV_PYTHON_INSTALL_DIR"] = str(pythons)

    def _add_rust(self, directory: Path) -> None:
        cargo = Path(os.environ.get("CARGO_HOME") or Path.home() / ".cargo")
        rustup = Path(os.environ.get("RUSTUP_HOME") or Path.home() / ".rustup")
        self._show([directory, cargo / "registry", *(rustup / name for name in _RUSTUP)])
        self.found.variables |= {"CARGO_HOME": str(cargo), "RUSTUP_HOME": str(rustup)}

    def _show_parts(self, root: Path, names: re.Pattern[str]) -> None:
        parts = (each for each in root.iterdir() if names.fullmatch(each.name))
        self._show(each for each in parts if real(each).is_relative_to(root))

    def _show(self, paths: Iterable[Path]) -> bool:
        shown = [each for each in paths if each.exists() and self._is_foreign(real(each))]
        for path in shown:
            self.found.readable.append(real(path))
            self._keep_links(path)
        return bool(shown)

    def _keep_links(self, path: Path) -> None:
        self.found.links |= {each: each.readlink() for each in route(path)[:-1] if self._is_foreign(each)}

    def _is_foreign(self, path: Path) -> bool:
        """Whether it is ours to show: not there already, not private, and with no home directory in it."""
        boundary = self._boundary
        taken = (*SYSTEM, Path("/proc"), Path("/dev"), boundary.workspace, *boundary.private)
        holds_home = any(is_within(each, path) for each in self._general) and not path.is_symlink()
        return not holds_home and not any(is_within(path, each) for each in taken)
