"""An incident as other people get it: each row with its output, and with credentials masked."""

from typing import NamedTuple

from ttyhelm.api.timeline import Row, rows_of
from ttyhelm.incident.mask import Mask
from ttyhelm.incident.timeline import Incident
from ttyhelm.journal.journal import Journal
from ttyhelm.live.operations import Run
from ttyhelm.live.state import RAW_KINDS
from ttyhelm.plain import PlainText

_END_CHARACTERS = 10_000  # that are kept of each end of an output
_END_BYTES = 256 * 1024  # that are read for them


class Entry(NamedTuple):
    """A row, and what its command printed."""

    row: Row
    output: str


def learn_credentials(incident: Incident) -> Mask:
    mask = Mask()
    for journal in incident.journals:
        mask.learn_output(journal)
        mask.learn(journal.header.target)
    mask.learn("\n".join(f"{row.text}\n{row.remark}" for row in rows_of(incident.timeline)))
    return mask


def entries_of(incident: Incident, mask: Mask) -> list[Entry]:
    entries = []
    for row in rows_of(incident.timeline):
        output = _output(row.session, *incident.runs[row.run.id], mask) if row.run else ""
        entries.append(Entry(row._replace(text=mask.text(row.text), remark=mask.text(row.remark)), output))
    return entries


def _output(session: str, journal: Journal, run: Run, mask: Mask) -> str:
    if run.kind == "pipe":
        return "[... the output of wsh is not recorded ...]\n"
    if run.kind in RAW_KINDS or run.start is None:
        return ""
    start, end = run.start, journal.output.size if run.end is None else run.end
    if end > start and (end > journal.output.size or journal.output.read(start, start + 1)[0] > start):
        left = _rendered(journal, run, max(start, end - _END_BYTES), end)
        return "[... output was deleted here ...]\n" + _last_lines(mask.text(left))
    head = mask.text(_rendered(journal, run, start, min(end, start + _END_BYTES)))
    if end - start <= _END_BYTES and len(head) <= 2 * _END_CHARACTERS:
        return head + "[... some output may be missing ...]\n" * run.incomplete
    tail = mask.text(_rendered(journal, run, max(start, end - _END_BYTES), end))
    whole = f"wt output -s {session} {run.number}"
    kept = head[: head.rfind("\n", 0, _END_CHARACTERS) + 1] or head[:_END_CHARACTERS] + "\n"
    return f"{kept}[... the middle is left out; all of it: {whole} ...]\n{_last_lines(tail)}"


def _last_lines(text: str) -> str:
    """The first line may have lost its start, by which a secret in it is known."""
    return text[-_END_CHARACTERS:].partition("\n")[2]


def _rendered(journal: Journal, run: Run, start: int, end: int) -> str:
    text = PlainText(*run.size_before(start + 1))
    return text.feed(journal.output.read(start, end)[1]) + text.flush()
