"""Where a line runs, and which files its words name there. Links are not followed."""

import posixpath
import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from ttyhelm.policy.commands import ELSEWHERE, HERE, Command, Word

_HOME_VARIABLE = re.compile(r"^\$(HOME\b|\{HOME\})")
_A_HOME = re.compile(r"^(/home/[^/]+|/Users/[^/]+|/root)(?=/|$)")
_TEMPORARY = re.compile(r"(?:/private)?(?:/tmp|/var/tmp|/var/folders/[^/]+/[^/]+/T)(?:/([^/]+).*)?", re.S)
_IN_UNKNOWN_DIRECTORY = re.compile(r"(?:\$\(.*\)|`.*`|\$[^/]*)/(.*)", re.S)
# A glob stays where it is, unless it can match `..`.
_MAY_LEAVE = re.compile(r"[$`{]|(^|/)\.[*?\[]")


class Place(NamedTuple):
    """The surroundings of a line."""

    site: str | None = None
    directory: str | None = None
    user: str = ""
    workspace: str | None = None
    piped: bool = False  # the line's stdin is not the terminal
    can_ask: bool = False  # the directory is not known yet, but the shell could be asked for it
    is_lost: bool = False  # a real shell stands in a directory that cannot be learnt
    anywhere: bool = False  # an unknown directory is taken for whichever would be worst


class DirectoryNeeded(Exception):
    """The verdict depends on a directory that the shell can be asked for. Most verdicts do not."""


def join(directory: Word, word: Word) -> Word:
    """The path that a word names in a directory. `..` is kept, as a link may stand before it."""
    text = _HOME_VARIABLE.sub("~", word.text)
    if text.startswith(("/", "~")) or (not word.known and text.startswith(("$", "`"))) or directory == HERE:
        return Word(text, word.known)
    return Word(posixpath.join(directory.text, text), directory.known and word.known)


def as_written(word: Word, command: Command) -> list[Word]:
    """Each path that a word may name, after the `cd` commands of the line itself."""
    return [join(directory, word) for directory in command.directories]


def resolve(word: Word, command: Command, place: Place) -> list[Word]:
    """Like `as_written`, but from the shell's real directory."""
    paths = as_written(word, command)
    if place.can_ask and not all(map(is_anchored, paths)):
        raise DirectoryNeeded
    return [join(Word(place.directory) if place.directory else ELSEWHERE, path) for path in paths]


def is_anchored(path: Word) -> bool:
    return path.text.startswith(("/", "~") if path.known else ("/", "~", "$", "`"))


def may_be_within(path: Word, pattern: str) -> bool:
    """Whether a resolved path in an unknown directory would match in some directory."""
    if path.known or not (found := _IN_UNKNOWN_DIRECTORY.fullmatch(path.text)):
        return False
    tail = re.sub(r"^(\.\.?(/|$))+", "", normal(found[1] or "."))
    names = pattern.split("/")
    return not tail or any(is_within(f"/{tail}", "/".join(["", *names[n:]])) for n in range(len(names)))


def normal(path: str) -> str:
    return re.sub("^//", "/", posixpath.normpath(_HOME_VARIABLE.sub("~", path)))


def spellings(path: Word, place: Place) -> Iterator[str]:
    """The path, and what it probably is with `~` put in or taken out. Only for holding a command back."""
    text = normal(path.text)
    yield text
    yield _A_HOME.sub("~", text)
    if place.user and re.match("~(/|$)", path.text):
        homes = ["/root"] if place.user == "root" else [f"/home/{place.user}", f"/Users/{place.user}"]
        yield from (normal(home + path.text[1:]) for home in homes)


def is_scratch(path: Word, *, or_root: bool = False) -> bool:
    """Whether it is surely in a temporary directory. `/tmp/*` is not: that is everybody's files."""
    if ".." in path.text.split("/") or (not path.known and _MAY_LEAVE.search(path.text)):
        return False
    if not (found := _TEMPORARY.fullmatch(normal(path.text))):
        return False
    return or_root if found[1] is None else path.known or found[1][0] not in "*?["


def is_within(path: str, pattern: str) -> bool:
    return bool(_glob(pattern).fullmatch(path))


@cache
def _glob(pattern: str) -> re.Pattern[str]:
    """`*` stays within one name; `/**` is a directory and all below it."""
    meanings = {r"/\*\*": "(/.*)?", r"\*\*": ".*", r"\*": "[^/]*", r"\?": "[^/]"}
    escaped = re.escape(pattern.rstrip("/") or "/")
    return re.compile(
        re.sub("|".join(map(re.escape, meanings)), lambda glob: meanings[glob[0]], escaped), re.S
    )
