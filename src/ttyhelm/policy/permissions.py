"""The narrowest standing permissions that let a line through.

There are no patterns. A permission holds a command's exact words, and a later line is covered if the same
function derives the same permissions from it. So a grant always matches the line that it came from.
"""

import re
import shlex
from collections.abc import Collection, Iterator, Sequence
from itertools import takewhile
from typing import NamedTuple

from ttyhelm.policy.catalog import find_program
from ttyhelm.policy.classify import classify
from ttyhelm.policy.commands import ASSIGN, READ, SHELLS, WRITE, Command, Word
from ttyhelm.policy.places import Place, as_written, is_scratch, join, normal, resolve
from ttyhelm.policy.policy import Part
from ttyhelm.policy.syntax import commands_in
from ttyhelm.policy.wrappers import CONTAINER_TOOLS, all_commands, is_wrapper

LONGEST_LINE = 1000  # a person has to read the rule, and it is derived on the event loop

_INTERPRETER = re.compile(
    r"(i?python|pypy|perl|ruby|irb|node(js)?|deno|bun|php|lua(jit)?|R(script)?|julia|tclsh|expect|pwsh"
    r"|jshell|mongo(sh)?|source|\.)[\d.]*"
)
_OBEYS_INPUT = re.compile(
    r"at|batch|crontab|cpio|patch|ed|ex|s?ftp(-server)?|nc|s?fdisk|parted|chpasswd|.*[-_]restore"
)
_NAMES_INPUT = re.compile(r"(.*[=@]|-\w)?-|.*/dev/(stdin|fd/0)|--stdin")
_GOES_BACK = re.compile(r"popd.*|pushd|(cd|pushd) (.* )?[-+]\d*")
_NEEDS_NO_DIRECTORY = ("systemctl", "service")  # their operands are the names of units
# Start-up files and hooks, what has those inside, and what is on PATH or on a schedule.
_RUNS_UNASKED = re.compile(r".*/\..*|/[^/]*|/(home|Users)/[^/]+|.*/s?bin(/.*)?|/(var/spool|run|dev)(/.*)?")
_UNIT_OR_VERB = re.compile(r"\w[\w@:.-]*")


class Permission(NamedTuple):
    """One command that may run, or one transfer."""

    text: str  # its exact words, with whatever wraps it, such as `sudo`
    directory: str | None  # None is any
    whole_line: bool = False  # `text` is a line, whose other commands give this one its meaning
    any_input: bool = False  # its caller feeds it, as `wsh` does
    is_transfer: bool = False  # `text` describes an upload or a download, and is no command
    any_arguments: bool = False  # `text` is a test runner in the sandbox, where its arguments limit nothing

    def __str__(self) -> str:
        if self.is_transfer:
            return self.text
        what = "the whole line" if self.whole_line else "exactly"
        where = f"in {self.directory}" if self.directory else "in any directory"
        if self.any_arguments:
            return f"`{self.text}` with any arguments {where}"
        return f"{what} `{self.text}` {where}{', with any input' * self.any_input}"

    def is_among(self, granted: Collection["Permission"]) -> bool:
        return self in granted or self._replace(any_input=True) in granted


class NoSafeGrant(Exception):
    """Any standing permission for the line would let through more than a person can see in it."""


def permissions_for(line: str, parts: Sequence[Part], place: Place) -> tuple[Permission, ...]:
    """Those for the `parts` of the line that ask, and for nothing else in it. Raises NoSafeGrant."""
    if len(line) > LONGEST_LINE:
        raise NoSafeGrant("the line is too long to be read as a rule")
    if not place.directory:
        raise NoSafeGrant("the shell's directory is not known")
    for part in parts:
        if part.decision != "ask" or not part.command:
            raise NoSafeGrant(part.reason)
    # A command is told by its words: here, only the line's own pipes count as input.
    asking = {part.command.words for part in parts if part.command}
    commands = [each for each in commands_in(line) if isinstance(each, Command)]
    found: list[Permission] = []
    unmet = set(asking)
    for command in commands:
        inner = _with_inner(command)
        if met := asking & {each.words for each in inner}:
            unmet -= met
            for each in inner:
                _check_command(each, place)
            found.append(_permission(command, line, commands, place))
    if unmet or not found:
        raise NoSafeGrant("what asks is not a command of the line")
    whole = [each for each in found if each.whole_line]
    return tuple(dict.fromkeys(whole or found))


def upload_permissions(paths: Sequence[str], *, replacing: bool) -> tuple[Permission, ...]:
    """Those for an upload to these real paths. Raises NoSafeGrant."""
    for path in paths:
        if not path.startswith("/") or not path.isprintable():
            raise NoSafeGrant("its destination is not known")
        if _RUNS_UNASKED.fullmatch(path) or classify(Command.of([WRITE, path]), Place()).kind == "destroy":
            raise NoSafeGrant(f"any contents would be allowed in {path}, where they may run or give access")
    how = ", replacing what is there" * replacing
    return tuple(
        Permission(f"uploading any contents as {shlex.quote(path)}{how}", None, is_transfer=True)
        for path in paths
    )


def download_permissions(paths: Sequence[str], place: Place, *, recursive: bool) -> tuple[Permission, ...]:
    """Those for a download of these paths. Raises NoSafeGrant."""
    found = [each for path in paths for each in resolve(Word(path), Command(()), place)]
    if not all(each.known and each.text.isprintable() for each in found):
        raise NoSafeGrant("the file that it names is not known")
    how = " and all below it" * recursive
    return tuple(
        Permission(f"downloading {shlex.quote(each.text)}{how}", None, is_transfer=True) for each in found
    )


def _permission(command: Command, line: str, commands: list[Command], place: Place) -> Permission:
    if not _depends_on_line(command, commands):
        directory = join(Word(place.directory or ""), command.directories[0]).text
        return Permission(
            str(command), None if _runs_anywhere(command) else normal(directory), any_input=place.piped
        )
    if re.search("[$`]", line):
        raise NoSafeGrant(
            "what it does depends on the rest of the line, which has a variable or a substitution"
        )
    for each in (inner for outer in commands for inner in _with_inner(outer)):
        _check_words(each)
        if place.piped and each.program in (WRITE, "tee"):
            raise NoSafeGrant("it could write whatever comes on its stdin")
    return Permission(line.strip(" "), place.directory, whole_line=True, any_input=place.piped)


def _depends_on_line(command: Command, commands: list[Command]) -> bool:
    """Whether the same words could mean something else in another line."""
    paths = [*command.words, *command.directories]
    return (
        command.program in (WRITE, READ)  # the words say neither what is written, nor `>` from `>>`
        or command.piped_into
        or any(each.program in (ASSIGN, "alias") for each in commands)
        or len(command.directories) != 1
        or not command.directories[0].known  # as after `source`
        or ".." in command.directories[0].text.split("/")  # `cd` takes it back through a link
        or any(re.search("(^|[=:])~", word.text) for word in paths)  # nor do they tell `~` from `'~'`
    )


def _runs_anywhere(command: Command) -> bool:
    words = [word.text for word in command.words]
    program, *rest = words[1:] if words[0] == "sudo" and words[1:] else words
    return program in _NEEDS_NO_DIRECTORY and all(map(_UNIT_OR_VERB.fullmatch, rest))


def _check_command(command: Command, place: Place) -> None:
    _check_words(command)
    program, args = command.program, [word.text for word in command.args]
    runs_code = program in SHELLS or bool(_INTERPRETER.fullmatch(program))
    if not command.wraps:
        options = list(takewhile(lambda each: each.startswith("-"), args))
        has_script = options != args and not {"-", "-i", "-s"} & {*options}
        if (runs_code and not has_script) or is_wrapper(program) or program in ("read", "alias"):
            raise NoSafeGrant(f"{program} would be allowed to run anything")
        if program in CONTAINER_TOOLS and args and args[-1].rpartition("/")[2] in SHELLS:
            raise NoSafeGrant("it opens a shell")
    is_fed = (command.piped_into and command.given is None) or (place.piped and not command.piped_into)
    if is_fed and _obeys_input(command, from_line=command.piped_into):
        raise NoSafeGrant(f"what {program} does depends on its input, which can change")
    if runs_code and not command.wraps and not {"-c", "-e", "-m"} & {*args}:
        script = next(word for word in command.args if not word.text.startswith("-"))
        if any(map(is_scratch, resolve(script, command, place))):
            raise NoSafeGrant(f"{script.text} is in a temporary directory, where it can be rewritten unasked")


def _obeys_input(command: Command, *, from_line: bool) -> bool:
    """A line's own pipe is there to be read. `wsh` gives every command one, and most ignore it."""
    if from_line:
        return not command.wraps and command.program != "tee"
    known = find_program(command.program)
    return bool(
        (known and known.language not in (None, "echo", "env", "ps"))
        or command.program in (WRITE, "tee")
        or _OBEYS_INPUT.fullmatch(command.program)
        or any(_NAMES_INPUT.fullmatch(word.text) for word in command.args)
    )


def _check_words(command: Command) -> None:
    for word in command.words:
        if not word.known:
            raise NoSafeGrant(f"{word.text} is only known when it runs")
    if _GOES_BACK.fullmatch(str(command)):
        raise NoSafeGrant(f"where `{command}` leads is only known when it runs")
    for path in _paths_read(command):
        if is_scratch(path):
            raise NoSafeGrant(f"{path.text} is in a temporary directory, where it can be rewritten unasked")


def _paths_read(command: Command) -> Iterator[Word]:
    """What the line itself names, and the command may take its meaning from. A checkout may lie in /tmp."""
    if command.program in (WRITE, "tee", "rm", "rmdir", "mkdir", "touch", "cd"):
        return
    texts = [word.text for word in command.words] + [command.given or ""] * (command.program == ASSIGN)
    for text in texts:
        for piece in filter(None, re.split("[=:@]", text)):
            yield from as_written(Word(piece), command)


def _with_inner(command: Command) -> list[Command]:
    return [each for each in all_commands(command) if isinstance(each, Command)]
