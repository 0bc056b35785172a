"""Keeps the workspace's `.env`, keys and the like from the model, until a person has let it see one.

A command cannot open such a file. Copies get past that, as on a terminal, so its secret
values are also taken out of whatever a tool returns.
"""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from ttyhelm.policy.credentials import is_secret_file
from ttyhelm.sandbox.boundary import Boundary, real
from ttyhelm.sandbox.protection import Inode, files_under, inode_of
from ttyhelm.sandbox.repositories import LIBRARIES, find_notable

MARKER = "[secret, hidden by ttyhelm]"

_FOLDERS = (".ssh", ".aws", ".gnupg", ".kube")
_MAX_BYTES = 1 << 18
_ASSIGNMENT = re.compile(r"""(?m)(?<![\w.-])([\w.-]+)["']?[ \t]*[=:][ \t]*["']?([^\s"']+)""")
_SECRET_NAME = re.compile(r"(?i)key|token|secret|pass|pwd|auth|credential|private|salt|dsn|webhook")
_PLAIN_ADDRESS = re.compile(r"https?://[\w.:-]+(/[a-z/-]*)?")  # as in AUTH_URL, which the code has too
_IN_ADDRESS = re.compile(r"://[^\s/@:]*:([^\s/@]+)@|://([^\s/@:]{20,})@")
_ENCODED = re.compile(r"(?m)^[\w+/-]{20,}=*(?=\r?$)")
_DIFF = re.compile(r"(?m)^(diff --(?:git|cc) (.*)\n)((?:(?!diff --|commit ).*\n?)*)")


class Version(NamedTuple):
    """A secret file as git has stored it."""

    top: Path  # of its repository
    name: Path  # from there
    blob: str
    text: str

    @property
    def path(self) -> Path:
        return self.top / self.name


class Credentials:
    """What one conversation may see."""

    def __init__(self) -> None:
        self._disclosed: dict[Path, str] = {}  # with the text that it had then
        self._known: dict[Path, tuple[Inode | None, str]] = {}
        self._stored: dict[Version, set[str]] = {}  # those that are withheld, with their values
        self._disclosed_versions: set[Version] = set()

    def withheld(self, boundary: Boundary) -> list[Path]:
        """The real paths of the files that the model may not see, under each of their names."""
        workspace = boundary.workspace
        named = {real(each) for path in find_notable(boundary) for each in _secrets_at(path, boundary)}
        files = (each for each in named if each.is_relative_to(workspace) and os.path.isfile(each))  # noqa: PTH113
        found = {each: _identity(each) for each in files}
        found |= {path: identity for path, identity in self._known.items() if _identity(path) == identity}
        # A command can rename the directory that gave one away, and a hard link may have any name.
        sought = {identity for path, identity in self._known.items() if path not in found}
        sought |= {identity for path, identity in found.items() if _has_links(path)}
        if inodes := {inode for inode, _ in sought}:
            others = {each: _identity(each) for each in files_under(workspace) if inode_of(each) in inodes}
            found |= {path: identity for path, identity in others.items() if identity in sought}
        self._known = found
        return sorted(path for path, (_, text) in found.items() if self._disclosed.get(path) != text)

    def disclose(self, paths: Iterable[Path]) -> None:
        """Until somebody else changes them."""
        self._disclosed |= {each: _text(each) for each in paths}

    def withheld_of(self, versions: set[Version]) -> set[Version]:
        """Those that the model may not see. From now on, their values are taken out of results too."""
        seen = self._seen_texts()
        withheld = {each for each in versions if each.text not in seen}
        self._stored |= {each: {*_values(each.text[:_MAX_BYTES])} for each in withheld - self._stored.keys()}
        return withheld

    def disclose_versions(self, versions: Iterable[Version]) -> None:
        self._disclosed_versions.update(versions)

    def _seen_texts(self) -> set[str]:
        return {*self._disclosed.values(), *(each.text for each in self._disclosed_versions)}

    def scrubbed(self, result: dict[str, Any], boundary: Boundary) -> dict[str, Any]:
        values = {value for each in self.withheld(boundary) for value in _values(_text(each))}
        values |= {*_passwords(_text(boundary.workspace / ".git/config"))}
        seen = self._seen_texts()
        stored = {value for each in self._stored.values() for value in each}
        values |= {value for value in stored if not any(value in text for text in seen)}
        disclosed = {*self._disclosed, *(boundary.workspace / each.name for each in self._disclosed_versions)}
        longest_first = sorted(values, key=len, reverse=True)

        def without_changes(diff: re.Match[str]) -> str:
            name = re.split(" b/" if " b/" in diff[2] else ' (?:"b/)?', diff[2])[-1].strip('"')
            is_hidden = is_secret_file(name) and boundary.workspace / name not in disclosed
            return f"{diff[1]}{MARKER}\n" if is_hidden else diff[0]

        def scrub(value: Any) -> Any:
            if isinstance(value, dict):
                return {key: scrub(each) for key, each in value.items()}
            if isinstance(value, list):
                return list(map(scrub, value))
            if isinstance(value, str):
                value = _DIFF.sub(without_changes, value)
                for secret in longest_first:
                    value = value.replace(secret, MARKER)
            return value

        return {key: scrub(each) for key, each in result.items()}


@lru_cache(maxsize=1 << 16)
def may_be_secret(path: str) -> bool:
    """Whether a file at this path in a repository is worth a look with `is_secret`."""
    *folders, name = path.casefold().split("/")
    is_named = name == ".envrc" or name.endswith(".pem") or is_secret_file("/".join([*folders[-1:], name]))
    return (is_named or any(each in _FOLDERS for each in folders)) and LIBRARIES.isdisjoint(folders)


def is_secret(path: Path, text: str) -> bool:
    """For a file whose name suggests that it is."""
    name = path.name.casefold()
    if name in (".npmrc", ".envrc"):  # most have only settings
        return any(_values(text))
    return not name.endswith(".pem") or is_secret_file(name) or "PRIVATE KEY" in text


def _secrets_at(path: Path, boundary: Boundary) -> Iterable[Path]:
    name = path.name.casefold()
    if LIBRARIES.intersection(path.relative_to(boundary.workspace).parts):  # their keys are test fixtures
        return []
    if name in _FOLDERS:
        return files_under(path) if real(path).is_relative_to(boundary.workspace) else []
    if name == ".docker":
        return [path / "config.json"]
    return [path] if may_be_secret(name) and is_secret(path, _text(path)) else []


def _values(text: str) -> Iterator[str]:
    """A value like `postgres` is an ordinary word too, so it counts only with its name."""
    for found in _ASSIGNMENT.finditer(text):
        name, value = found.groups()
        if not value.startswith(("$", "/")) and len(value) > 5 and not _PLAIN_ADDRESS.fullmatch(value):
            if _SECRET_NAME.search(name):
                yield value if _is_unusual(value) else found[0]
            elif _ENCODED.fullmatch(value) and re.search(r"\d", value):
                yield value
    yield from _passwords(text)
    yield from _ENCODED.findall(text)


def _passwords(text: str) -> Iterator[str]:
    for found in _IN_ADDRESS.finditer(text):
        yield value if _is_unusual(value := found[1] or found[2]) else found[0]


def _is_unusual(value: str) -> bool:
    return len(value) >= 16 or (len(value) >= 8 and not value.isalpha() and not value.isdigit())


def _identity(path: Path) -> tuple[Inode | None, str]:
    """With its text, since the number of a deleted file is used again."""
    return inode_of(path), _text(path)


def _has_links(path: Path) -> bool:
    with suppress(OSError):
        return path.stat().st_nlink > 1
    return False


def _text(path: Path) -> str:
    with suppress(OSError):
        if path.is_file():
            with os.fdopen(os.open(path, os.O_RDONLY | os.O_NONBLOCK), errors="replace") as file:
                return file.read(_MAX_BYTES)
    return ""
