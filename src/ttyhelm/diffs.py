"""The difference between two texts, for a person to judge."""

import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import takewhile

_CONTEXT = 3
_MAX_COMPARED_LINES = 2000  # difflib's time grows with the square
_LINE = re.compile(r"[^\n]*\n|[^\n]+")  # unlike `splitlines`, it lets no other character hide as a line's end


def shared_ends(old: Sequence[object], new: Sequence[object]) -> tuple[int, int]:
    """How many items are alike at the start, and how many of the rest at the end."""
    start = _count_alike(iter(old), iter(new))
    return start, _count_alike(reversed(old[start:]), reversed(new[start:]))


def unified_diff(before: str, after: str) -> list[str]:
    """The hunks that `diff -u` would print. A very large change is shown as all removed, then all added."""
    old, new = _LINE.findall(before), _LINE.findall(after)
    skipped, unchanged_end = (max(count - _CONTEXT, 0) for count in shared_ends(old, new))
    old, new = old[skipped : len(old) - unchanged_end], new[skipped : len(new) - unchanged_end]
    is_small = min(len(old), len(new)) <= _MAX_COMPARED_LINES
    whole = [[("replace", 0, len(old), 0, len(new))]]
    rows = []
    for hunk in SequenceMatcher(None, old, new).get_grouped_opcodes(_CONTEXT) if is_small else whole:
        (_, old_start, _, new_start, _), (_, _, old_end, _, new_end) = hunk[0], hunk[-1]
        rows.append(f"@@ -{_span(old_start, old_end, skipped)} +{_span(new_start, new_end, skipped)} @@")
        for kind, old_from, old_to, new_from, new_to in hunk:
            rows += _marked(" " if kind == "equal" else "-", old[old_from:old_to])
            rows += _marked("+", [] if kind == "equal" else new[new_from:new_to])
    return rows


def _count_alike(old: Iterator[object], new: Iterator[object]) -> int:
    return sum(takewhile(bool, (one == other for one, other in zip(old, new, strict=False))))


def _span(start: int, end: int, skipped: int) -> str:
    return f"{skipped + start + (end > start)},{end - start}"


def _marked(sign: str, lines: list[str]) -> Iterator[str]:
    for line in lines:
        yield sign + line.removesuffix("\n")
        if not line.endswith("\n"):
            yield "\\ No newline at end of file"
