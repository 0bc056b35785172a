"""Tells from a command line whether a shell may run more of it once one of its programs has failed."""

import re

LITERAL = re.compile(r"""\\.|'[^']*'|"(?:\\.|[^"\\])*\"""", re.DOTALL)  # escaped or quoted
_SEQUEL = re.compile(r"[;\n]\s*\S|\|\||! |\$\(|`")
_CONDITION = re.compile(r"\|\||&&.*[;\n]\s*\S|\b(if|elif|while|until)\s|! ", re.DOTALL)


def has_sequel(command: str) -> bool:
    """A pipeline has none, and nor has `a && b`."""
    return bool(_SEQUEL.search(LITERAL.sub("x", command)))


def has_condition(command: str) -> bool:
    """Whether the sequel may follow a failure that the ERR trap does not see."""
    return bool(_CONDITION.search(LITERAL.sub("x", command)))
