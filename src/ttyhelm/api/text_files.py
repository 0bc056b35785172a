"""Requests and results about reading and changing a text file where it is, on a session's host."""

from ttyhelm.api.record import Record
from ttyhelm.api.requests import SessionRequest

MAX_TEXT_BYTES = 2 * 1024 * 1024  # of a file that is to be changed


class TextLines(Record):
    """Some lines of a file. Bytes that are no text in the session's encoding are lone surrogates."""

    path: str  # absolute, with links resolved
    content: str
    is_cut: bool  # the request's limit ended it
    total_lines: int | None  # not counted in a very large file
    digest: str | None  # of all the file, unless it is too large to be changed


class TextChanged(Record):
    """A change that is on the far side's disk, and verified there."""

    path: str
    bytes: int
    digest: str
    created: bool


class ReadText(SessionRequest[TextLines]):
    """Reads the lines from `first` to `last`, or else the last `from_end`, as far as `limit` bytes go."""

    path: str
    first: int = 1
    last: int | None = None
    from_end: int = 0
    limit: int


class ChangeText(SessionRequest[TextChanged]):
    """Puts `new` in place of the one `old` in a file, or with no `old`, in place of all of it.

    `seen` has the digest of each file as the caller last saw it, by its real path. One that has changed since
    is refused, and so is replacing all of one that is not listed.
    """

    path: str
    old: str | None = None
    new: str
    seen: dict[str, str]
