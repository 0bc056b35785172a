"""Lets git work in a repository that has or had a secret file, without printing what the file holds.

git is told that such files are binary. A command that would print one all the same is found out beforehand,
so that a person can be asked.
"""

import os
import re
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from ttyhelm.policy.arguments import leading_options
from ttyhelm.policy.commands import Command
from ttyhelm.policy.wrappers import all_commands
from ttyhelm.sandbox.base import Launch, Sandbox
from ttyhelm.sandbox.boundary import real
from ttyhelm.sandbox.credentials import Credentials, Version, may_be_secret
from ttyhelm.sandbox.history import Git, History, Unreadable
from ttyhelm.sandbox.repositories import find_repositories

# Given `--no-index` or a path outside, `git diff` reads any file. The others print a binary file too.
_MAY_PRINT_ANY_FILE = re.compile(r"--(no-i|te|bi).*|-[A-Za-z]*a.*|/.*|(.*/)?\.\.(/.*)?", re.S)
_PRINTS_NO_FILE = re.compile(r"|(ls|rev|verify)-.*|branch|tag|describe|remote|merge-base|show-ref|version")
_LISTS = ("log", "status", "shortlog", "reflog")  # with only these options, they print no file either
_PLAIN_OPTION = re.compile(
    r"-(\d+|n\d*|[sb]+|-|-(oneline|graph|all|stat|short|branch|follow|reverse|no-merges|name-only|name-status"
    r"|(porcelain|decorate|format|pretty|date|since|until|author|grep|max-count)(=.*)?))",
    re.S,
)
_DUMPS = re.compile(r"archive|fast-export|rerere|format-patch|merge-tree|checkout-index")
_COMPARES = re.compile(r"diff.*|show|log|whatchanged|range-diff|grep|stash|reflog|cat-file")
# These print binary files, or objects that the arguments do not name. A long option can be abbreviated.
_PRINTS_ANYTHING = re.compile(r"--(te(xt?)?|bin.*|stdin|indexed-objects|batch(-com.*)?(=.*)?)|-\w*a\w*", re.S)
_VALUE_ATTACHED = re.compile(r"^(-\w*?[eSGLO]).*", re.S)  # the `a` of `-Sname` is no option
_ENTERS_SUBMODULES = re.compile(r"--(rec.*|submodule=diff)")
_VALUED = ("-C", "-c", "--git-dir", "--work-tree", "--namespace", "--attr-source", "--config-env")
_RUNS_CODE = ("-c", "--config-env", "--exec-path")
_SETTINGS = "'submodule.recurse=false' 'diff.submodule=short'"


class Stored(NamedTuple):
    """The secrets in git that one program could reach."""

    withheld: Collection[Version] = ()
    printed: Collection[Version] = ()  # those of them that it may print, though they count as binary
    doubt: str | None = None  # why it may print others


class _Call(NamedTuple):
    options: list[str]  # git's own, but for those that could run a program
    verb: str
    args: list[str]

    @classmethod
    def of(cls, git: Command) -> "_Call":
        leading, rest = leading_options(git.args, _VALUED)
        kept = (
            [name, value.text] if name in _VALUED else [name]
            for name, value in leading
            if name not in _RUNS_CODE
        )
        verb, *args = [word.text for word in rest] or [""]
        return cls([word for each in kept for word in each], verb, args)

    @property
    def may_print_files(self) -> bool:
        if self.verb in _LISTS:
            return not all(_PLAIN_OPTION.fullmatch(each) for each in self.args if each.startswith("-"))
        return not _PRINTS_NO_FILE.fullmatch(self.verb)

    @property
    def may_print_anything(self) -> bool:
        options = (_VALUE_ATTACHED.sub(r"\1", each) for each in self.args)
        is_told_to = _COMPARES.fullmatch(self.verb) and any(map(_PRINTS_ANYTHING.fullmatch, options))
        return bool(is_told_to or _DUMPS.fullmatch(self.verb))

    def names(self) -> set[str]:
        """All that may name an object, as in `A..B` or `--blob=A`."""
        whole = {each.partition("=")[2] if each.startswith("-") else each for each in self.args}
        ends = {end for each in whole for end in re.split(r"\.\.\.?", each, maxsplit=1)}
        bare = {re.sub(r"^\^|\^[!@-]\d*$", "", each) for each in ends}
        # cat-file dies of a reflog entry or an upstream that is missing, and a reflog is read anyway.
        names = (each for each in whole | bare if "@{" not in each or ":" in each)
        return {each for each in names if each and each.isprintable()}

    def paths(self, directory: Path) -> set[Path]:
        """All that may name a file, as in `-L1,5:FILE`."""
        texts = (each.rpartition(":")[2] if re.match(r"-L|[\d/^,:]", each) else each for each in self.args)
        return {Path(os.path.normpath(directory / each)) for each in {*self.args, *texts}}


class Repositories:
    """What git has stored in a workspace, for one conversation."""

    def __init__(self, sandbox: Sandbox, credentials: Credentials) -> None:
        self._sandbox = sandbox
        self._credentials = credentials
        self._histories: dict[Path, History] = {}

    def reached_by(self, launch: Launch, tick: Callable[[], None]) -> Stored:
        """`tick` is called while git is at work, and may raise TimeoutError if that takes too long."""
        commands = [each for each in all_commands(Command.of(launch.argv)) if isinstance(each, Command)]
        gits = [each for each in commands if each.program == "git"]
        calls = [_Call.of(each) for each in gits]
        is_plain = all(word.known for each in gits for word in each.args)
        if is_plain and not any(each.may_print_files for each in calls):
            return Stored()
        try:
            if len(commands) == 1 and not any(map(_ENTERS_SUBMODULES.fullmatch, calls[0].args)):
                return self._in_one(Git(self._sandbox, launch, calls[0].options, tick), calls[0])
            # Behind `xargs` or `sh -c`, it may get any arguments, directory and environment.
            marks = (each for each in find_repositories(launch.boundary) if each.name in (".git", "HEAD"))
            everywhere = (Git(self._sandbox, launch, ["-C", str(each.parent)], tick) for each in marks)
            found = [each for git in everywhere for each in self._in_one(git, _Call([], "", [])).withheld]
            return Stored(found, found)
        except (Unreadable, TimeoutError) as error:
            return Stored(doubt=f"git's history could not be searched for secret files ({error})")

    def _in_one(self, git: Git, call: _Call) -> Stored:
        if not (place := _place_of(git)):
            return Stored()
        own, top, directory = place
        history, objects = self._histories.setdefault(top, History(top)), git.objects(call.names())
        commits = [name for name, kind in objects.items() if kind == "commit"]
        at_top = git._replace(options=["-C", str(top), f"--git-dir={own}"])
        withheld = self._credentials.withheld_of(history.secrets(at_top, commits))
        blobs = {name for name, kind in objects.items() if kind == "blob"}
        # Below the top of a tree, a file has another path than the one that is marked as binary.
        trees = [name for name, kind in objects.items() if kind == "tree" and call.verb != "cat-file"]
        inside = {each for tree in trees if call.verb != "show" for each in git.files_in(tree)}
        unplaced = blobs | {blob for blob, path in inside if may_be_secret(path)}
        doubt = None
        if nameless := unplaced - history.blobs:
            doubt = f"git has no name for {min(nameless)[:12]}, which may have been a secret file"
        if call.may_print_anything:
            return Stored(withheld, withheld, doubt)
        blobs |= {blob for blob, _ in inside}
        paths = call.paths(directory) | _not_binary(git, withheld, directory)
        return Stored(
            withheld, [each for each in withheld if each.blob in blobs or each.path in paths], doubt
        )


def _place_of(git: Git) -> tuple[Path, Path, Path] | None:
    """The git directory, the top of the files, and where the command runs. None outside a repository."""
    with suppress(Unreadable):
        asked = git.run("rev-parse", "--absolute-git-dir", "--is-inside-work-tree", "--show-prefix")
        own, has_files, prefix, *_ = os.fsdecode(asked).split("\n")
        top = os.fsdecode(git.run("rev-parse", "--show-toplevel"))[:-1] if has_files == "true" else own
        return Path(own), Path(top), Path(top, prefix)
    return None


def _not_binary(git: Git, versions: Collection[Version], directory: Path) -> set[Path]:
    """Those for which the repository's own attributes, which the model may edit, overrule ours."""
    if not versions:
        return set()
    names = {os.path.relpath(each.path, directory): each.path for each in versions}
    with _taking_for_binary(git.launch, [each.name for each in versions]) as launch:
        found = git._replace(launch=launch).fields(
            "check-attr", "-z", "--stdin", "diff", given=names, end="\0"
        )
    return {names[name] for name, value in zip(found[::3], found[2::3], strict=True) if value != "unset"}


@contextmanager
def discreet(launch: Launch, stored: Stored) -> Iterator[Launch]:
    """If it runs git, that takes the hidden files for binary, and the stored ones that it may not print."""
    if Path(launch.argv[0]).name != "git":
        yield launch
        return
    kept = {*stored.withheld} - {*stored.printed}
    with _taking_for_binary(launch, [*_tracked_as(launch), *(each.name for each in kept)]) as marked:
        # To compare a file, git must open it, and it gives up if it cannot.
        yield replace(marked, hidden=[] if _only_compares(launch) else launch.hidden)


@contextmanager
def _taking_for_binary(launch: Launch, paths: Collection[Path]) -> Iterator[Launch]:
    with TemporaryDirectory(prefix="ttyhelm-git-") as name:
        (config := real(Path(name))).joinpath("git").mkdir()
        patterns = {re.sub(rb"[^\w./-]", b"?", bytes(each)) for each in paths}
        (config / "git/attributes").write_bytes(b"".join(b"/%s -diff\n" % each for each in patterns))
        variables = {"XDG_CONFIG_HOME": str(config), "GIT_CONFIG_PARAMETERS": _SETTINGS}
        toolchains = replace(
            launch.toolchains,
            readable=[*launch.toolchains.readable, config],
            variables=launch.toolchains.variables | variables,
        )
        yield replace(launch, toolchains=toolchains)


def _tracked_as(launch: Launch) -> Iterator[Path]:
    """Each hidden file, from the top of each repository that it is in."""
    for path in launch.hidden:
        for top in path.parents:
            if top.is_relative_to(launch.boundary.workspace) and os.path.lexists(top / ".git"):
                yield path.relative_to(top)


def _only_compares(launch: Launch) -> bool:
    verb, *args = [each for each in launch.argv[1:] if each != "--no-pager"] or [""]
    is_safe = not launch.writes and not any(map(_MAY_PRINT_ANY_FILE.fullmatch, args))
    is_git = launch.argv[0] == "git" and (launch.boundary.workspace / ".git").exists()
    return verb in ("diff", "status") and is_safe and is_git
