"""The effect of one command, from what is known of its program."""

import re
import shlex
from collections.abc import Iterator, Sequence
from posixpath import basename

from ttyhelm.policy import credentials
from ttyhelm.policy.arguments import Arguments, forms
from ttyhelm.policy.catalog import Program, find_program, syntax_of
from ttyhelm.policy.commands import ELSEWHERE, HERE, PLAIN_EXPANSION, Command, Unknowable, Word
from ttyhelm.policy.effects import PRINTS_SECRET, PRINTS_SETTINGS, PRINTS_TREE, READS, Finding, Kind, worst
from ttyhelm.policy.languages import LANGUAGES, with_dash
from ttyhelm.policy.places import Place, as_written, is_anchored, is_scratch, join, normal, resolve

_SCRATCH = Finding("scratch", "it writes only under a temporary directory")
_REASONS: dict[Kind, str] = {
    "read": READS.reason,
    "state": "it changes only the shell's own state",
    "scratch": _SCRATCH.reason,
    "secret": PRINTS_SECRET.reason,
    "change": "it may change something",
    "unknown": "what it does cannot be told from its words",
}
_STREAMS = re.compile(r"/dev/(null|stdout|stderr|tty|fd/[12])")
_SYSTEM_FILES = re.compile(
    r"/|/(etc|boot|proc|sys|s?bin|lib\w*|usr/(s?bin|lib\w*)|var/lib)(/.*)?|(.*/)?\.ssh(/.*)?"
    r"|/dev/([shv]d|xvd|nvme|mmcblk|md|dm-|r?disk|mapper/|k?mem).*",
    re.S,
)


def classify(command: Command, place: Place) -> Finding:
    """The worst that a command does."""
    if not (program := _program_of(command)):
        return Finding("unknown", f"what {command.program or 'it'} does is not known")
    finding = worst(_findings(command, program, place))
    if command.is_system_program or finding.kind == "destroy":
        return finding
    return Finding("unknown", f"{command.words[0].text} may not be the system's {command.program}")


def prints_secret(command: Command, place: Place) -> bool:
    """Whether it shows credentials, though it may also do something worse."""
    program = _program_of(command)
    return program is not None and any(each.kind == "secret" for each in _findings(command, program, place))


def with_listers(found: list[Command | Unknowable]) -> list[Command | Unknowable]:
    """The commands of a line, where each that is handed words knows which of them list files.

    Names travel by pipes, variables and loops, so any such command is taken to get any list.
    """
    handed = {each for each in found if isinstance(each, Command) and any(map(_is_handed_in, each.args))}
    if not handed:
        return found
    listers = tuple(each for each in found if isinstance(each, Command) and _lists_files(each))
    return [
        each._replace(listers=listers) if isinstance(each, Command) and each in handed else each
        for each in found
    ]


def _lists_files(command: Command) -> bool:
    if not (program := find_program(command.program)) or not program.lists:
        return False
    arguments = Arguments(command.args, syntax_of(program))
    return _may_be(program.lists, arguments) and not _may_be(program.describes, arguments)


def _program_of(command: Command) -> Program | None:
    program = find_program(command.program)
    if program and program.sends:
        words = "".join(f"{shlex.quote(word.text)} " for word in command.args)
        return find_program(f"{command.program}-sender") if re.match(f"{program.sends} ", words) else program
    return program


def _findings(command: Command, program: Program, place: Place) -> Iterator[Finding]:
    if command.args in ((Word("--help"),), (Word("--version"),)):
        return
    args = with_dash(command.args) if program.dashless else command.args
    arguments = Arguments(args, syntax_of(program))
    # After an abbreviation, the file cannot be told from an operand.
    written = [option.value or ELSEWHERE for option in arguments.given(*program.writes.split())]
    written = [word for word in written if word.text != "-"]
    written += _chosen(arguments.words, program.fills)
    altered = _chosen(arguments.words, program.alters)
    for found in LANGUAGES[program.language](arguments, command) if program.language else ():
        if isinstance(found, Word):
            written.append(found)
        else:
            yield found
    # Deleting a tree is scratch work only where the line itself says so: a checkout may lie in /tmp too.
    is_tidying = bool(altered) and all(
        is_scratch(path) for word in altered for path in as_written(word, command)
    )
    yield from _by_form(arguments, command, program, may_destroy=not is_tidying)
    yield from (
        _writing(word, command, place, fills=True) for word in written if not _STREAMS.fullmatch(word.text)
    )
    yield from (_writing(word, command, place, fills=False) for word in altered)
    if program.prints != "none" and _may_be(program.prints_in, arguments):
        yield from _by_files_shown(arguments, command, program, place)


def _by_files_shown(
    arguments: Arguments, command: Command, program: Program, place: Place
) -> Iterator[Finding]:
    shown = _files_named(arguments, program, program.prints)
    if program.prints_after:
        shown = [word._replace(text=word.text.removeprefix(program.prints_after)) for word in shown]
    else:
        shown += arguments.values("--from-file", "--to-file", "--include")
    if any(_holds_secret(word, command, place) for word in shown):
        yield PRINTS_SECRET
    is_environment = any(credentials.ENVIRONMENT_FILE.fullmatch(word.text) for word in shown)
    if is_environment and not (command.is_filtered or credentials.leaves_out_credentials(command.words)):
        yield PRINTS_SETTINGS
    descends = _may_be(program.descends, arguments)
    listers = command.listers if command.listers and any(map(_is_handed_in, shown)) else ()
    if not (descends or listers) or (command.is_filtered and not program.copies):
        return
    if program.searches and _is_narrow_search(arguments, program):
        return
    tops = shown[:-1] if program.fills == "last" else shown or [HERE]
    tops = [join(base, top) for base in arguments.values(*program.starts_in.split()) for top in tops] or tops
    if descends and any(_has_secrets_below(word, command, place) for word in tops):
        yield PRINTS_TREE
    for lister in listers:
        yield from _by_files_listed(lister, place)


def _by_files_listed(command: Command, place: Place) -> Iterator[Finding]:
    """What it means to print each file that this command lists."""
    program = find_program(command.program)
    assert program
    arguments = Arguments(command.args, syntax_of(program))
    tops = _files_named(arguments, program, "rest" if program.searches else "all")
    names = arguments.values(*program.narrows.split())
    if any(_holds_secret(word, command, place) for word in tops + names):
        yield PRINTS_SECRET
    if not _may_be(program.descends, arguments) or _has_plain_names(arguments, program):
        return
    if (
        program.searches
        and not arguments.given("-L", "--files", "--files-without*")
        and _seeks_plain_text(arguments)
    ):
        return
    if not tops or (not program.searches and arguments.operands[0].doubtful):
        tops.append(HERE)
    if any(_has_secrets_below(word, command, place) for word in tops):
        yield PRINTS_TREE


def _files_named(arguments: Arguments, program: Program, which: str) -> list[Word]:
    """The first operand is a pattern or a script, unless an option gives that."""
    if which == "rest":
        options = arguments.given("-e", "-f", "--regexp", "--file", "--expression", "--files")
        which = "all" if any(each.name not in program.attached.split() for each in options) else which
    return list(_chosen(arguments.words, which))


def _is_handed_in(word: Word) -> bool:
    """Whether it may be a path that another command gives: through `xargs`, `-exec` or a substitution."""
    return not word.known and bool(re.search(r"[$`]|\{\}", PLAIN_EXPANSION.sub("", word.text)))


def _is_narrow_search(arguments: Arguments, program: Program) -> bool:
    shows_no_lines = arguments.given("-l", "-c", "-q", "--files-with*", "--files", "--count", "--quiet")
    return bool(shows_no_lines) or _has_plain_names(arguments, program) or _seeks_plain_text(arguments)


def _has_plain_names(arguments: Arguments, program: Program) -> bool:
    """Whether it takes only files whose names are not those of credentials. Each `-o` needs a name too."""
    names = arguments.values(*program.narrows.split())
    is_narrowed = len(names) > len(arguments.given("-o", "-or")) * bool(program.widens)
    is_plain = all(credentials.is_plain_name(each.text) for each in names)
    return is_narrowed and is_plain and not _may_be(program.widens, arguments)


def _seeks_plain_text(arguments: Arguments) -> bool:
    patterns = arguments.values("-e", "--regexp") or arguments.words[:1]
    is_widened = arguments.given("-v", "--invert-match", "-f", "--file", "-z", "--null-data", "--passthru")
    return bool(patterns) and not is_widened and all(map(credentials.is_narrow_pattern, patterns))


def _may_be(text: str, arguments: Arguments) -> bool:
    return any(form.may_fit(arguments) for form in forms(text))


def _by_form(
    arguments: Arguments, command: Command, program: Program, *, may_destroy: bool
) -> Iterator[Finding]:
    def surely(text: str) -> bool:
        return any(form.surely_fits(arguments, command.wraps) for form in forms(text))

    def finding(kind: Kind) -> Finding:
        return Finding(kind, _REASONS.get(kind, program.why))

    worse: dict[Kind, str] = {"secret": program.secret, "change": program.change, "unknown": program.unknown}
    if not surely(program.dry_run):
        worse["destroy"] = program.destroy if may_destroy else ""
        yield finding(
            "read" if surely(program.read) else "state" if surely(program.state) else program.effect
        )
        if not command.is_filtered and _may_be(program.settings, arguments):
            queries = arguments.values(*program.selects.split())
            if not (queries and all(map(credentials.picks_plain_fields, queries))):
                yield PRINTS_SETTINGS
    yield from (finding(kind) for kind, text in worse.items() if _may_be(text, arguments))
    if program.only:
        for option in arguments.options:
            if not arguments.syntax.knows(option.name):
                yield Finding("unknown", f"the option {option.name} is not known to be harmless")
    if arguments.unsure:
        is_open = any(
            form.may_fit(arguments, with_unsure=True) for text in worse.values() for form in forms(text)
        )
        if is_open or program.only or (program.writes and program.effect == "read"):
            yield Finding(
                "unknown", f"{arguments.unsure.text} is only known when it runs, and could be any option"
            )


def _chosen(operands: list[Word], which: str | None) -> Sequence[Word]:
    if which == "second" and any(not word.known for word in operands[:1]):  # it may become two
        return operands
    return {"all": operands, "rest": operands[1:], "second": operands[1:], "last": operands[-1:]}.get(
        which or "", []
    )


def _writing(word: Word, command: Command, place: Place, *, fills: bool) -> Finding:
    paths = resolve(word, command, place)
    if all(is_scratch(path, or_root=fills) for path in paths):
        return _SCRATCH
    if _may_be_anywhere(word, command, place) or any(
        _SYSTEM_FILES.fullmatch(normal(path.text)) for path in paths
    ):
        return Finding("destroy", "it changes the system's own files")
    return Finding("change", "it changes a file that is not known to be temporary")


def _may_be_anywhere(word: Word, command: Command, place: Place) -> bool:
    return place.anywhere and not all(map(is_anchored, as_written(word, command)))


def _has_secrets_below(word: Word, command: Command, place: Place) -> bool:
    is_here = not normal(word.text).strip("./*")
    if is_here and _may_be_anywhere(word, command, place):
        return True
    paths = resolve(word, command, place)
    return any(credentials.has_secrets_below(normal(path.text)) for path in paths)


def _holds_secret(word: Word, command: Command, place: Place) -> bool:
    is_telling = credentials.is_secret_somewhere(basename(word.text))
    if is_telling and _may_be_anywhere(word, command, place):
        return True
    paths = resolve(word, command, place) if is_telling else as_written(word, command)
    return any(credentials.is_secret_file(normal(path.text)) for path in paths)
