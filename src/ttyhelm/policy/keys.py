"""The effect of keys that are typed into a pager, `top`, gdb or a database client."""

import re

from ttyhelm.policy.arguments import Arguments, forms
from ttyhelm.policy.catalog import find_program, syntax_of
from ttyhelm.policy.classify import classify
from ttyhelm.policy.commands import SHELLS, Command
from ttyhelm.policy.effects import READS, Finding
from ttyhelm.policy.languages import PROMPTS
from ttyhelm.policy.places import Place
from ttyhelm.policy.wrappers import nested_commands

UNJUDGED = Finding("unknown", "what is typed into a program that is not a shell cannot be judged")
_MAX_CHARACTERS = 4000  # keys are judged while the daemon waits
_PROMPTING = re.compile(r"sh\b|sql|mariadb|gdb|-cli")  # spares most lines a second parse
_MOVES = r"\x1b[\[O](?:[A-DHF]|[1456]~)"  # arrows, Home, End and the page keys
_SEARCH = r"[/?&][^\x00-\x1f\x7f]*+\r?"
_LEAVES = r"(?::?[qQ]\r?)"  # it must come last, as whatever follows goes to the shell
# No key here starts a command that takes more keys, other than a search. So each call can be judged alone.
_SCREENS = {
    "pager": re.compile(
        rf"(?>(?:[ \r\njkfbdugGnNpFhR<>=%\d\x02\x04\x06\x0c\x15]|{_MOVES}|{_SEARCH})*){_LEAVES}?"
    ),
    "top": re.compile(rf"(?>(?:[ 1MPTNHcI<>]|{_MOVES})*){_LEAVES}?"),
}
_GOES_ON_AFTER_LEAVING = re.compile(r"(\b(q|quit|exit)\b[^\r\n]*[\r\n]|\x04)\s*\S", re.I)
# Text, the keys that erase it, and Ctrl-D.
_PLAIN_TEXT = re.compile(r"[^\x00-\x03\x05-\x07\x09\x0b\x0c\x0e-\x14\x16\x18-\x1f]*")


def of_keys(running: str, keys: str, entered: str | None, *, paging: bool) -> Finding:
    """What keys do to the command line that is running.

    `entered` is the lines that they complete, or None if those were edited or recalled. `paging` says that
    the screen looks like a pager's, which many programs start by themselves.
    """
    if max(len(running), len(keys), len(entered or "")) > _MAX_CHARACTERS:
        return UNJUDGED
    found = nested_commands(running)
    commands = [each for each in found if isinstance(each, Command)]
    takers = {taker for each in commands if (taker := _taker_of(each))}
    if len(commands) < len(found) or not commands or len(takers) > 1 or "unknown" in takers:
        return UNJUDGED
    taker = takers.pop() if takers else None
    if paging and taker not in ("top", "gdb"):
        taker = "pager"
    elif taker == "pager":  # it may not have started, and then the shell gets the keys
        return READS if re.fullmatch(_LEAVES, keys) else UNJUDGED
    if taker in _SCREENS:
        return READS if _SCREENS[taker].fullmatch(keys) else UNJUDGED
    if not taker or entered is None or not _PLAIN_TEXT.fullmatch(keys):
        return UNJUDGED
    if _GOES_ON_AFTER_LEAVING.search(keys) or _GOES_ON_AFTER_LEAVING.search(entered):
        return UNJUDGED
    # The keys that left a client's pager still count as the start of the line. No SQL starts so.
    return PROMPTS[taker](entered if taker == "gdb" else re.sub(r"^[ jkbGg]*q(?!uit)", "", entered))


def opens_prompt(line: str) -> bool:
    """Whether a line may start a shell or a client that takes lines."""
    if len(line) > _MAX_CHARACTERS or not _PROMPTING.search(line):
        return False
    found = nested_commands(line)
    return any(isinstance(each, Command) and _taker_of(each) not in (None, *_SCREENS) for each in found)


def _taker_of(command: Command) -> str | None:
    """The kind of program that this command would hand keys to, if any."""
    program = find_program(command.program)
    opens_shell = not command.wraps and command.program in (*SHELLS, "ssh")
    if not program or opens_shell or classify(command, Place()).kind in ("change", "unknown", "destroy"):
        return "unknown"
    if program.language not in PROMPTS or command.piped_into:
        return program.screen
    arguments = Arguments(command.args, syntax_of(program))
    return None if any(form.may_fit(arguments) for form in forms(program.batch)) else program.language
