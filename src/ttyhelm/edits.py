"""The rules for changing a text file, in the workspace or on a session's host.

A file's bytes that are no text in its encoding are lone surrogates here, so that they are written back.
"""

from ttyhelm.api.errors import BadRequest, NotFound

_REPLACEMENT = "\N{REPLACEMENT CHARACTER}"


def check_characters(text: str) -> None:
    """Refuses a caller's text if it has a lone surrogate, which would pass for such a byte."""
    try:
        text.encode()
    except UnicodeEncodeError:
        raise BadRequest("the text has half of a surrogate pair", "send whole characters") from None


def replace_text(text: str, old: str, new: str, *, everywhere: bool = False) -> tuple[str, int]:
    """The text with `new` in place of `old`, which must be there once unless `everywhere`, and how often.

    In a file whose lines all end in CRLF, a bare LF in `old` or `new` stands for that.
    """
    if 0 < text.count("\r\n") == text.count("\n") and "\r" not in old + new:
        old, new = old.replace("\n", "\r\n"), new.replace("\n", "\r\n")
    if old not in text:
        raise NotFound("`old` is not in the file", "read the file, and copy the text exactly")
    if not everywhere and text.find(old) != text.rfind(old):
        raise BadRequest("`old` is in the file more than once", "give more of the text round it")
    return text.replace(old, new), text.count(old)


def check_rewrite(path: str, before: str, after: str, encoding: str) -> None:
    """Refuses a whole new text that has the U+FFFD which its writer was shown for the file's odd bytes."""
    has_odd_bytes = before.encode(errors="ignore") != before.encode(errors="surrogateescape")
    if has_odd_bytes and _REPLACEMENT in after and _REPLACEMENT not in before:
        hint = "nothing was written; replace only the parts that are to change"
        raise BadRequest(f"{path} has bytes that are not {encoding}, which {_REPLACEMENT} would lose", hint)
