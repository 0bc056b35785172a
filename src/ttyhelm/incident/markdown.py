"""Writes an incident as Markdown. What came from a user or a terminal is inside code, so it stays text."""

import re
import time
from collections.abc import Iterator

from ttyhelm.api.timeline import MASKING
from ttyhelm.incident.report import Entry

_TICKS = re.compile("`+")


def markdown(entries: list[Entry], *, is_masked: bool) -> Iterator[str]:
    yield "# Terminal record\n\n"
    if not entries:
        yield "Nothing happened in that time.\n"
        return
    first, last = (time.strftime("%Y-%m-%d %H:%M:%S %Z", time.localtime(entries[n].row.at)) for n in (0, -1))
    places = ", ".join(map(_code, dict.fromkeys(entry.row.place for entry in entries)))
    masking = MASKING if is_masked else "Credentials are **not** masked."
    yield f"From {first} to {last}, on {places}. {masking}\n"
    day = None
    for entry in entries:
        if day != (day := time.strftime("%Y-%m-%d", time.localtime(entry.row.at))):
            yield f"\n## {day}\n"
        yield _entry(entry)


def _entry(entry: Entry) -> str:
    row, run = entry.row, entry.row.run
    clock = time.strftime("%H:%M:%S", time.localtime(row.at))
    facts = [f"**{clock} {row.status}**", f"{_code(row.session)} on {_code(row.place)}"]
    facts += [f"by {_code(row.by)}"] * bool(row.by)
    if run:
        facts += [f"run {run.run}", *([f"{run.duration_s:.1f} s"] if run.duration_s is not None else [])]
    facts += [_code(row.remark)] * bool(row.remark)
    heading = f"\n{' · '.join(facts)}\n"
    if run:
        return heading + _block("console", "$ " + row.text.replace("\n", "\n> ") + "\n" + entry.output)
    return heading + (_block("text", row.text) if row.text else "")


def _code(text: str) -> str:
    ticks = _fence(text, 1)
    space = " " * ("`" in text)
    return f"{ticks}{space}{_visible(text, '')}{space}{ticks}"


def _block(language: str, text: str) -> str:
    fence, body = _fence(text, 3), _visible(text, "\n\t").rstrip("\n")
    return f"\n{fence}{language}\n{body}\n{fence}\n"


def _fence(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in _TICKS.findall(text))])


def _visible(text: str, kept: str) -> str:
    return "".join(each if each.isprintable() or each in kept else repr(each)[1:-1] for each in text)
