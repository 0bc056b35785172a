"""Sizes as a model gets them: in bytes of JSON, where a quote takes two and a control character six."""

import json
from bisect import bisect_right
from typing import Annotated, Any

from msgspec import Meta

DEFAULT_OUTPUT = 8000
MOST_OUTPUT = 30_000
MOST_RESULT = 36_000  # Gemini CLI cuts a result at 40,000 characters
LEFT_OUT = "\n[... the middle is left out ...]\n"

MaxOutput = Annotated[int, Meta(ge=1, description="Bytes")]


def encoded(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def size(value: object) -> int:
    """Of a text, without the quotes round it."""
    return len(encoded(value).encode(errors="replace")) - 2 * isinstance(value, str)


def start_of(text: str, room: int) -> str:
    """As much as fits. It ends with a line, if one ends in its second half."""
    fits = text[: bisect_right(range(1, min(len(text), room) + 1), room, key=lambda n: size(text[:n]))]
    return fits[: fits.rfind("\n", len(fits) // 2) + 1 or None]


def end_of(text: str, room: int) -> str:
    """As much as fits. It starts with a line, if one starts in its first half."""
    count = bisect_right(range(1, min(len(text), room) + 1), room, key=lambda n: size(text[-n:]))
    start = len(text) - count
    return text[text.find("\n", max(0, start - 1), start + count // 2) + 1 or start :]


def rest_from(first: int, last: int | None) -> str:
    return f"there is more: ask again with lines='{first}:{last or ''}'"


def capped(fields: dict[str, Any], room: int = MOST_RESULT) -> dict[str, Any]:
    """A result that fits. If it did not, its largest values are cut, and it starts with `truncated`."""
    if size(fields) <= room:
        return fields
    flag = {"truncated": True}
    return {**flag, **_cut(fields, room - size(flag)), **flag}


def _cut(value: Any, room: int) -> Any:
    if size(value) <= room:
        return value
    if isinstance(value, str):
        half = (room - size(LEFT_OUT)) // 2
        return start_of(value, half) + LEFT_OUT + end_of(value, half)
    if isinstance(value, list):
        return value[: bisect_right(range(1, len(value) + 1), room, key=lambda n: size(value[:n]))]
    if not isinstance(value, dict):
        return value
    cut, room = dict(value), room - size(dict.fromkeys(value, ""))
    for done, name in enumerate(sorted(value, key=lambda name: size(value[name]))):
        cut[name] = _cut(value[name], room // (len(value) - done))  # what a small one leaves goes to the rest
        room -= size(cut[name])
    return cut
