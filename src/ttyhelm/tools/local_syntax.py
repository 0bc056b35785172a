"""Splits a line into a pipeline, as a shell would. Whatever else a shell would act on is refused."""

import re
import shlex

from ttyhelm.api.errors import BadRequest
from ttyhelm.sandbox.boundary import check_text
from ttyhelm.tools.tool import brief

_QUOTED = re.compile(r"""\\.|'[^']*'|"(?:\\.|[^"\\])*\"""", re.S)
_SUBSTITUTION = r"`|\$[\w({@*#?!$'\"-]"
_ONE_EACH = "joins commands", "make one call for each; `cwd` sets the directory"
_NO_VALUE = "is a variable or a substitution", "write out its value, or put it in single quotes"
_REFUSED = {
    r"\d*>&\d|\|&": ("joins stderr to stdout", "leave it out: both come back"),
    r"&&|\|\||;|\n": _ONE_EACH,
    _SUBSTITUTION: _NO_VALUE,
    r"&?[<>]+": ("is a redirection", "leave it out, and use file_write, `| tee FILE` or `cat FILE |`"),
    r"&": ("starts a background job", "nothing outlives its call: use a terminal for that"),
    r"[()]": ("starts a subshell", "put it in quotes if it is text"),
    r"[*?]|\[[^\s\]]+\]|\{\S*(,|\.\.)\S*\}": (
        "is a pattern of file names",
        "name the files, use find or `grep -r --include`, or quote it if the program takes patterns",
    ),
    r"(?<![^\s|])~": ("stands for a home directory", "give a path in the workspace"),
    r"(?<![^\s|])#": ("starts a comment", "leave it out, or put it in quotes"),
    r"(?:^|(?<=\|))\s*[A-Za-z_]\w*=": ("sets a variable", "put `env` before it"),
}
_OPERATOR = re.compile(r"\|\|?|&&|;|[\d&]?>>?(/dev/null)?|<|\d>&\d")


def pipeline(command: str | list[str]) -> list[list[str]]:
    """The arguments of each program. A list is one program."""
    stages = _split(command.strip()) if isinstance(command, str) else [_without_operators(command)]
    for argv in stages:
        if not argv or not argv[0] or argv[0].startswith("-"):
            raise BadRequest("the command names no program", "start it with one, as in `ls -l`")
        for word in argv:
            check_text(word)
    return stages


def _split(line: str) -> list[list[str]]:
    def blanked(quoted: re.Match[str]) -> str:
        inside = re.sub(r"\\.", "", quoted[0][1:-1], flags=re.S)
        if quoted[0][0] == '"' and (found := re.search(r"`|\$[\w({@*#?!$-]", inside)):
            raise _refusal(found[0], *_NO_VALUE)
        return "  " if quoted[0] == "\\\n" else "'" * len(quoted[0])

    bare = _QUOTED.sub(blanked, line)
    for pattern, (what, hint) in _REFUSED.items():
        if found := re.search(pattern, bare):
            raise _refusal(line[found.start() : found.end()], what, hint)
    pieces = (line[each.start() : each.end()] for each in re.finditer(r"(?:^|(?<=\|))[^|]*", bare))
    try:
        return [shlex.split(_QUOTED.sub(_for_shlex, piece)) for piece in pieces]
    except ValueError as error:
        raise BadRequest(f"cannot split the command: {error}", "give a list of arguments") from None


def _for_shlex(quoted: re.Match[str]) -> str:
    """shlex keeps a backslash before a newline, and within double quotes before `$` and a backquote."""
    if quoted[0][0] == "'":
        return quoted[0]
    dropped = {"\\\n": "", "\\$": "$", "\\`": "`"}
    return re.sub(r"\\.", lambda each: dropped.get(each[0], each[0]), quoted[0], flags=re.S)


def _without_operators(argv: list[str]) -> list[str]:
    for word in argv:
        if _OPERATOR.fullmatch(word) and not (word == ";" and "find" in argv):
            hint = "give the command as one line, where `|` joins programs and quotes make it text"
            raise _refusal(word, "in a list would be a plain argument", hint)
    return argv


def _refusal(text: str, what: str, hint: str) -> BadRequest:
    return BadRequest(f"no shell: {brief(text, 40)!r} {what}", hint)
