"""Arguments that forms cannot describe, such as scripts. Each function gives findings, and files written."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import islice

from ttyhelm.policy.arguments import Arguments
from ttyhelm.policy.catalog import Language, find_program
from ttyhelm.policy.commands import ASSIGN, PLAIN_NAME, Command, Word
from ttyhelm.policy.credentials import VARIABLE
from ttyhelm.policy.effects import PRINTS_SECRET, PRINTS_SETTINGS, Finding
from ttyhelm.policy.scripts import of_awk, of_gdb, of_redis, of_sed
from ttyhelm.policy.sql import of_sql

Found = Iterator[Finding | Word]

# For the programs that have a prompt: the effect of what is entered there.
PROMPTS: dict[str, Callable[[str], Finding]] = {
    "gdb": of_gdb,
    "redis": of_redis,
    "psql": partial(of_sql, dialect="postgres"),
    "mysql": partial(of_sql, dialect="mysql"),
    "sqlite": partial(of_sql, dialect="sqlite"),
}

_UNSEEN = Finding("unknown", "its script is only known when it runs")
# Variables through which a program that only reads comes to run or write something else.
_STEERING = re.compile(
    r"(?!(SRC|CMD|ARGS|CONF|CONFIG)$)"
    r"(\w*(PATH|PAGER|EDITOR|BROWSER|ASKPASS|COMMAND|CMD|SHELL|HOME|OPTS?|OPTIONS|FLAGS|ARGS|RC|KEYLOGFILE|HISTORY)"
    r"|\w*(CONFIG|CONF|PLUGIN|PRELOAD|DIFF|EXEC|PROG|HOOK|TRACE|DEBUG_)\w*|[cfm]?path|cdpath|\w+_functions|npm_\w+"
    r"|(LD|DYLD|GIT|BASH|SYSTEMD|TF|ANSIBLE|NODE|JAVA|XDG|SSH|SUDO|OPENSSL|RSYNC|GLIBC|CLOUDSDK_PYTHON|GCC)_?\w*"
    r"|(LESS|MORE|PYTHON|PERL|RUBY|PROMPT|HIST|ZDOT|GO(ROOT|ENV|TOOL))\w*"
    r"|ENV|IFS|VISUAL|R?PS\d|TMPDIR|(OLD)?PWD|TAPE|(UN)?ZIP|GZIP)"
)
_HARMLESS_SETTING = re.compile(r"\w*PAGER=(cat|less)?|KUBECONFIG=.*|PYTHONUNBUFFERED=.*", re.S)


def _scripts(judge: Callable[[str], Finding], scripts: Sequence[Word]) -> Found:
    for script in scripts:
        yield judge(script.text)
        if not script.known:
            yield _UNSEEN


def _stdin(judge: Callable[[str], Finding], command: Command) -> Found:
    if command.piped_into:
        yield _UNSEEN if command.given is None else judge(command.given)


def _awk(arguments: Arguments, command: Command) -> Found:
    return _scripts(of_awk, arguments.words[:1])


def _sed(arguments: Arguments, command: Command) -> Found:
    scripts, files = arguments.values("-e", "--expression"), arguments.words
    if not scripts:
        scripts, files = files[:1], files[1:]
    yield from _scripts(of_sed, scripts)
    if in_place := arguments.given("-i", "--in-place"):
        yield from files + [option.value for option in in_place if option.value and "/" in option.value.text]


def _gdb(arguments: Arguments, command: Command) -> Found:
    yield from _scripts(of_gdb, arguments.values("-ex", "--ex", "-eval-command", "--eval-command"))
    if not arguments.given("-batch", "--batch"):
        yield from _stdin(of_gdb, command)
    # The second operand is a core file or a process id.
    for index, word in enumerate(arguments.words):
        if index and re.search(r"(?i)^\d+$|^[$`].*(pid|pgrep)", word.text):
            yield Finding("destroy", "attaching a debugger stops the process")
        elif word.splits or (
            not word.known and not re.search("core" if index else r"^\$\{?(exe|bin|prog|app)|/", word.text)
        ):
            yield Finding("unknown", f"{word.text} is only known when it runs, and could name a process")
    for option in arguments.options:
        if re.match(r"--?p(id?)?($|[\d$])", option.name):
            yield Finding("destroy", "attaching a debugger stops the process")
        elif not arguments.syntax.knows(option.name) or (option.value and option.value.splits):
            yield Finding("unknown", f"the option {option.name} is not known to be harmless")


def _sql(client: str, options: str, arguments: Arguments, command: Command) -> Found:
    scripts = arguments.values(*options.split()) + (arguments.words[1:] if client == "sqlite" else [])
    yield from _scripts(PROMPTS[client], scripts)
    if not (arguments.words[1:] if client == "sqlite" else scripts):
        yield from _stdin(PROMPTS[client], command)


def _redis(arguments: Arguments, command: Command) -> Found:
    if not arguments.words:
        yield from _stdin(of_redis, command)
    yield of_redis(" ".join(word.text.replace("\n", " ") for word in arguments.words))


def with_dash(args: Sequence[Word]) -> Sequence[Word]:
    """tar's arguments, with the old style of `tar tf a` turned into options."""
    if args and re.fullmatch("[a-zA-Z]+", first := args[0].text):
        return [Word("-" + first.replace("f", "") + "f" * ("f" in first)), *args[1:]]
    return args


def _tar(arguments: Arguments, command: Command) -> Found:
    if (
        command.args
        and re.fullmatch("[a-zA-Z]+", first := command.args[0].text)
        and re.search("[^ctxvzjJapf]", first)
    ):
        yield Finding("unknown", f"the options {first} are not known to be harmless")
    archives = [word for word in arguments.values("-f", "--file") if word.text != "-"]
    if any(":" in word.text for word in archives):
        yield Finding("unknown", "the archive may be on another host")
    if arguments.given("-c", "--create"):
        yield from archives
    elif arguments.given("-x", "--extract") and not arguments.given("-O", "--to-stdout"):
        yield from arguments.values("-C", "--directory") or [Word(".")]


def _dd(arguments: Arguments, command: Command) -> Found:
    for word in arguments.words:
        if word.may_be_anything:
            yield _UNSEEN
        elif word.text.startswith("of="):
            yield word._replace(text=word.text[3:])


def _openssl(arguments: Arguments, command: Command) -> Found:
    """`s_client` hands its input to the server, and the key tools print their key unless told otherwise."""
    is_key_tool = any(word.text in ("rsa", "ec", "pkey", "pkcs8") for word in arguments.words[:1])
    if is_key_tool and not arguments.given("-noout", "-pubout", "-pubin", "-out"):
        yield PRINTS_SECRET
    is_harmless = command.given is not None and re.fullmatch(
        r"(?i)\s*(q|quit|(get|head) .*)?\s*", command.given
    )
    if command.piped_into and arguments.words[:1] == [Word("s_client")] and not is_harmless:
        yield Finding("unknown", "it sends its input to the server")


def _echo(arguments: Arguments, command: Command) -> Found:
    expanded = (word.text for word in command.args if not word.known)
    names = (name for text in expanded for name in re.findall(r"\$\{?(\w{1,100})\b(?!:?\+)", text))
    if any(map(VARIABLE.fullmatch, names)) and not command.is_filtered:
        yield PRINTS_SECRET


def _env(arguments: Arguments, command: Command) -> Found:
    """With no name, these print the whole environment. `set -e` and `env -i` print none of it."""
    prints_none = arguments.options if command.program == "set" else arguments.given("-i")
    if not (arguments.words or prints_none or command.wraps or command.is_filtered):
        yield PRINTS_SETTINGS


def _ps(arguments: Arguments, command: Command) -> Found:
    """An `e` among the options without a dash, as in `ps eww`, adds each process's environment."""
    bare = (each.word.text for each in arguments.operands if not each.doubtful)
    if not command.is_filtered and any(
        re.fullmatch(r"[acfhjlmnrsuvwxHST]*e[a-zA-Z]*", each) for each in islice(bare, 1)
    ):
        yield PRINTS_SETTINGS


def _names(arguments: Arguments, command: Command) -> Found:
    """An alias or a function, which later lines would be judged without."""
    for word in arguments.words:
        name = word.text.partition("=")[0]
        if not word.known or "/" in name or find_program(name):
            yield Finding("unknown", f"it changes what {name} runs")


def _variables(arguments: Arguments, command: Command) -> Found:
    for word in command.args if command.program == ASSIGN else arguments.words:
        name = word.text.partition("[")[0]
        if command.given is not None and _HARMLESS_SETTING.fullmatch(f"{name}={command.given}"):
            continue
        is_option = PLAIN_NAME.fullmatch(name) and re.search(r"(^|\s)-", command.given or "")
        if not word.known or not re.fullmatch(r"\w{1,100}", name) or _STEERING.fullmatch(name) or is_option:
            yield Finding("unknown", f"{name} can change what other commands do")


LANGUAGES: dict[Language, Callable[[Arguments, Command], Found]] = {
    "awk": _awk,
    "sed": _sed,
    "gdb": _gdb,
    "psql": partial(_sql, "psql", "-c --command"),
    "mysql": partial(_sql, "mysql", "-e --execute"),
    "sqlite": partial(_sql, "sqlite", "-cmd"),
    "redis": _redis,
    "tar": _tar,
    "dd": _dd,
    "openssl": _openssl,
    "echo": _echo,
    "env": _env,
    "ps": _ps,
    "names": _names,
    "variables": _variables,
}
