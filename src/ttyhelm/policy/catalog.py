"""What is known of programs. It is read from `programs/*.toml` when a command is first judged."""

from fnmatch import fnmatchcase
from functools import cache, lru_cache
from pathlib import Path
from typing import Literal

from msgspec import Struct

from ttyhelm.config import load_toml
from ttyhelm.policy.arguments import Syntax, forms
from ttyhelm.policy.effects import Kind

DATA = Path(__file__).with_name("programs")

Language = Literal[
    "awk", "sed", "gdb", "psql", "mysql", "sqlite", "redis", "tar", "dd", "openssl", "names", "variables",
    "echo", "env", "ps",
]  # fmt: skip


class Program(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """One table of the data, whose key lists the programs that it describes.

    Options are parted by spaces, and forms by commas: `arguments.py` gives their notation.
    """

    effect: Kind = "change"  # where no form fits
    why: str = "it destroys something, or disturbs what is running"

    valued: str = ""  # the options that take a value
    attached: str = ""  # those that take one only in the same word, as in `-i.bak`
    switches: str = ""
    only: bool = False  # any other option makes it `unknown`
    bundles: bool = True  # `-ab` is `-a -b`
    permutes: bool = True  # options may follow operands
    dashless: bool = False  # its first word holds options even with no dash, as in `tar tf a`
    sends: str = ""  # a regular expression for first arguments with which the table NAME-sender holds instead

    read: str = ""  # forms, of which the worst that fits counts
    state: str = ""
    secret: str = ""
    change: str = ""
    unknown: str = ""
    destroy: str = ""
    dry_run: str = ""  # forms that only read, even where one of `destroy` or `settings` fits
    settings: str = ""  # forms that print a whole configuration, which counts as `secret` unless filtered
    selects: str = ""  # the options whose value is such a filter

    writes: str = ""  # the options whose value is a file that it writes
    fills: Literal["all", "last", "second"] | None = None  # the operands that it writes to
    alters: Literal["all", "rest"] | None = None  # those that it makes, removes or changes as files
    prints: Literal["all", "rest", "none"] = "all"  # those whose contents it may show
    prints_in: str = "**"  # the forms in which it does
    prints_after: str = ""  # what stands before such a path, as `if=` does
    lists: str = ""  # forms in which it prints the paths of files, which another command may then open
    describes: str = ""  # forms in which its lines are no bare paths after all
    narrows: str = ""  # the options whose value is a glob for the names of those files
    widens: str = ""  # forms in which others are listed all the same
    descends: str = ""  # forms in which it shows or lists all that is below a directory, hidden files too
    starts_in: str = ""  # the options whose value is the directory that its operands are in
    copies: bool = False  # what it shows may go to a file, so no filter on its output helps
    searches: bool = False  # it shows only the lines that match its first operand, or `-e`
    language: Language | None = None  # arguments that forms cannot describe: see `languages.py`
    batch: str = ""  # forms in which it opens no prompt
    screen: Literal["pager", "top"] | None = None  # what takes the keys while it runs


@cache
def syntax_of(program: Program) -> Syntax:
    valued = {
        *program.valued.split(),
        *program.writes.split(),
        *program.selects.split(),
        *program.narrows.split(),
    }
    harmless = forms(program.read) + forms(program.dry_run) + forms(program.state)
    named = {name for form in harmless for wanted in form.options for name in wanted.names}
    attached = program.attached.split()
    switches = {*program.switches.split(), *attached, *named} - valued
    return Syntax(valued, attached, switches, program.bundles, program.permutes)


@lru_cache(maxsize=1024)
def find_program(name: str) -> Program | None:
    programs = _programs()
    globs = (program for key, program in programs.items() if "*" in key and fnmatchcase(name, key))
    return programs.get(name) or next(globs, None)


@cache
def _programs() -> dict[str, Program]:
    tables = (load_toml(path, dict[str, Program]) for path in sorted(DATA.glob("*.toml")))
    return {name: program for table in tables for key, program in table.items() for name in key.split()}
