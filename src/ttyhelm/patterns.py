"""A caller's regular expressions, with bounds on the time and memory that they may take."""

from collections.abc import Iterator

import regex

from ttyhelm.api.errors import BadRequest

_SEARCH_S = 0.25
_MAX_PATTERN_CHARACTERS = 20_000
_PATTERN_TOKEN = regex.compile(r"(?s)\\.|\[(?:\\.|[^]\\]){1,999}\]|\s?\{(\d{1,12})(?:,\d*)?\}|.")


def compile_pattern(pattern: str) -> regex.Pattern[str]:
    if _written_out(pattern) > _MAX_PATTERN_CHARACTERS:
        raise BadRequest("the pattern is too long, counting its repeats", "use * or + in place of {N}")
    try:
        return regex.compile(pattern, regex.MULTILINE)
    except (regex.error, RecursionError, OverflowError) as error:
        hint = "put a backslash before special characters such as ( [ * + ?"
        raise BadRequest(f"{pattern!r} is not a regular expression: {error}", hint) from None


def _written_out(pattern: str) -> int:
    """About how long it is with each `{N}` unrolled, as compiling does at any cost in time and memory."""
    groups, last = [0], 0
    for token in _PATTERN_TOKEN.finditer(pattern):
        if token[0] == "(":
            groups.append(0)
            last = 0
        elif token[0] == ")" and len(groups) > 1:
            last = groups.pop()
        else:
            last = last * max(1, int(token[1])) if token[1] else 1
        groups[-1] += last
        if groups[-1] > _MAX_PATTERN_CHARACTERS or len(groups) > _MAX_PATTERN_CHARACTERS:
            break
    return sum(groups) + len(groups)


def search(pattern: regex.Pattern[str], text: str) -> regex.Match[str] | None:
    return next(matches(pattern, text), None)


def matches(pattern: regex.Pattern[str], text: str) -> Iterator[regex.Match[str]]:
    try:
        yield from pattern.finditer(text, timeout=_SEARCH_S)
    except TimeoutError:
        hint = "avoid nested repeats such as (a+)+, and a leading .*"
        raise BadRequest(f"{pattern.pattern!r} takes too long to match", hint) from None
