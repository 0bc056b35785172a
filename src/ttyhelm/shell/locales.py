"""Finds out whether UTF-8 that is typed at a prompt would mean another command to the shell.

In GBK, Big5 and Shift JIS a character's second byte may be a `|` or a `\\`. A shell in such a locale can take
the last byte of UTF-8 and the syntax after it for one character. Its line editor may drop the next but one.
"""

import re

from ttyhelm.api.errors import BadRequest

FIT = "fit"
# To a shell that swallows either backslash, the sample is more than one word, and another comes fourth.
PROBE_FORMAT, PROBE_WORDS = "%.0s%.0s%.0s%s", rf"中\ 丁\ x no no {FIT}"

_AT_RISK = re.compile(r"[^\x00-\x7f](?:[\\`]|.?[|;&<>])")


def unfit() -> BadRequest:
    cause = "the shell's locale has another encoding than this session, so the command did not run"
    return BadRequest(cause, "see what `locale charmap` prints, and start a session with that `encoding`")


def check_unasked(line: str) -> None:
    """For a shell that cannot be asked: refuses a line in which such a locale would lose an operator."""
    if found := _AT_RISK.search(line):
        cause = (
            f"a shell in a locale such as GBK would misread {found[0]!r}, and this one cannot be asked now"
        )
        raise BadRequest(f"{cause}, so nothing was typed", "send the whole line at an empty prompt")
