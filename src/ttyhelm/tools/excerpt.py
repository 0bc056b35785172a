"""What a model gets of a long output: the start, the end, and the lines between that look like errors."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from ttyhelm.client.link import Size
from ttyhelm.client.output import Output
from ttyhelm.client.search import around
from ttyhelm.tools.budget import MOST_OUTPUT, end_of, size, start_of

CUT = "the output is cut: give its `run`, and any `session`, to terminal_output to search or page it"

_OTHER_FIELDS = 300  # of a cut result, which then fits the budget as a whole
_MARKERS = 110
_MOST_HEAD = 3000  # Codex may cut the middle out of a large result, and the errors must come before that
_WIDTH = 300
_KINDS = 5000
_LONGEST_LINE = 64 * 1024  # a longer one is searched in pieces

# A first look, at lower case and for little more than words, so that a flood is scanned quickly.
_SUSPECT = re.compile(
    r"err(?<!\b0 err)(?<!-werr)(?!\w*=0\s)|fail(?<!\b0 fail)(?!\w*=0\s)|fatal|panic|exception|traceback|abort"
    "|assert|crit|severe|denied|refused|not found|no such|cannot|can't|could not|unable|undefined|killed"
    "|segmentation|core dumped|out of memory|timed out|not ok|✗|✘|×|\ne  ".encode()
)
_HARMLESS = re.compile(
    r"(?i)\b(?:0|no|zero|without) (?:errors?|fail\w*)|-W[\w=-]*error\S*"
    r"|\b(?:err|fail)\w*\"?[=:] ?(?:0|none|null|nil|false)\b(?!\.\d*[1-9])"
)
_SURE = re.compile(
    r"\b(?:ERROR|FATAL|FAIL(?:ED|URE)?|PANIC|CRITICAL|SEVERE)\b|ERR!|^E {2,}|^not ok|^Traceback|\*\*\* "
    r"|\w(?:Error|Exception)(?::|$)|(?i:\b(?:error|fatal|panic)(?:\[\w+\]| [A-Z]+\d+)?:|panicked at"
    r"|(?:level|severity)\W{1,4}(?:error|fatal)|segmentation fault|core dumped|undefined ref|out of memory)"
)
_LIKELY = re.compile(
    r"(?i)[✗✘×] |(?<![\w/.-])(?:err(?:ors?)?|fail(?:s|ed|ing|ures?)?|fatal|panic|exception|abort(?:ed|ing)?"
    r"|assertion|denied|refused|not found|no such|cannot|can't|could not|unable to|killed|timed out)"
    r"(?![\w/-]|\.\w)"
)
_VARYING = re.compile(r"[0-9a-f]*\d[0-9a-f]*")


@dataclass
class _Error:
    """The first line of one kind. Lines are of a kind if they differ only in their numbers."""

    number: int
    text: str
    is_sure: bool
    count: int = 1
    sequel: str = ""  # the next line if it is indented, as where a compiler gives the place


class Excerpt(Output):
    """Keeps what fits a budget of encoded bytes, in bounded memory."""

    def __init__(self, budget: int, on_output: Callable[[bytes], object] | None = None) -> None:
        super().__init__(raw=False, limit=None, on_output=on_output)
        self._budget = min(budget, MOST_OUTPUT)
        self._head, self._tail, self._unscanned = b"", b"", b""
        self._bytes = self._lines = 0
        self._errors: dict[str, _Error] = {}
        self._latest: _Error | None = None
        self._is_from_start = True  # else its lines' numbers in the run are not known

    def lead_in(self, earlier: bytes, size: Size) -> None:
        super().lead_in(earlier, size)
        self._is_from_start = False

    def keep(self, data: bytes) -> None:
        self._bytes += len(data)
        self._head += data[: self._budget - len(self._head)]
        self._tail = (self._tail + data[-self._budget :])[-self._budget :]
        data = self._unscanned + data
        end = data.rfind(b"\n") + 1
        end = len(data) if len(data) - end > _LONGEST_LINE else end
        self._scan(data[:end])
        self._unscanned = data[end:]

    def text(self, where: str) -> tuple[str, int]:
        head, tail = self._head.decode(errors="ignore"), self._tail.decode(errors="ignore")
        if self._bytes <= self._budget and size(head) <= self._budget:
            return head, 0
        self._scan(self._unscanned)
        room = max(self._budget - _OTHER_FIELDS - _MARKERS, self._budget // 3)
        head = start_of(head, min(room // 5, _MOST_HEAD))
        first = head.count("\n") + 1
        errors = self._choose(first, self._last_before(end_of(tail, room * 2 // 5)), room * 2 // 5)
        tail = end_of(tail, room - size(head) - sum(size(self._row(each)) for each in errors))
        last = self._last_before(tail)
        rows = "".join(self._row(each) for each in errors if each.number <= last)
        omitted = self._bytes - len(head.encode()) - len(tail.encode())
        what = f"lines {first}-{last}" if self._is_from_start and last > first else f"{omitted} bytes"
        gap = (
            f"[... {what} left out, but for these ...]\n{rows}[...]\n"
            if rows
            else f"[... {what} left out ...]\n"
        )
        return head + "\n" * (head[-1:] not in "\n") + gap + tail, omitted

    def _last_before(self, tail: str) -> int:
        """The number of the last line that is not whole in this tail."""
        starts_line = self._tail.removesuffix(tail.encode()).endswith(b"\n")
        return self._lines - tail.count("\n") + (not starts_line)

    def _choose(self, first: int, last: int, room: int) -> list[_Error]:
        """Sure ones come first, and rare ones before those that a log is full of."""
        chosen = []
        between = (each for each in self._errors.values() if first <= each.number <= last)
        for error in sorted(between, key=lambda each: (not each.is_sure, each.count.bit_length() // 3)):
            if (needed := size(self._row(error))) <= room:
                chosen.append(error)
                room -= needed
        return sorted(chosen, key=lambda each: each.number)

    def _row(self, error: _Error) -> str:
        more = f" [and {error.count - 1} like it]" * (error.count > 1)
        numbers = (f"{error.number}:", f"{error.number + 1}-") if self._is_from_start else ("", "")
        return f"{numbers[0]}{error.text}{more}\n" + f"{numbers[1]}{error.sequel}\n" * bool(error.sequel)

    def _scan(self, lines: bytes) -> None:
        lower, position = b"\n" + lines.lower(), 0  # so a match's last byte is at `end() - 2` in `lines`
        self._note_sequel(lines, 0)
        while found := _SUSPECT.search(lower, position):
            start = lines.rfind(b"\n", 0, found.end() - 1) + 1
            end = lines.find(b"\n", start) + 1 or len(lines)
            self._lines += lines.count(b"\n", position, start)
            self._note(lines[start:end].decode(errors="ignore").rstrip())
            self._lines += lines.endswith(b"\n", start, end)
            self._note_sequel(lines, end)
            if (position := end) == len(lines):
                return
        self._lines += lines.count(b"\n", position)

    def _note(self, line: str) -> None:
        judged = _HARMLESS.sub(lambda harmless: " " * len(harmless[0]), line)
        if not (found := _SURE.search(judged) or _LIKELY.search(judged)):
            return
        text, is_sure = around(line, found.start(), _WIDTH), found.re is _SURE
        if known := self._errors.get(kind := _VARYING.sub("0", text)):
            known.count += 1
        elif len(self._errors) < _KINDS * (1 + is_sure):
            self._latest = self._errors[kind] = _Error(self._lines + 1, text, is_sure)

    def _note_sequel(self, lines: bytes, start: int) -> None:
        if (error := self._latest) and error.number == self._lines and lines.startswith((b" ", b"\t"), start):
            line = lines[start : start + 4 * _WIDTH].partition(b"\n")[0].decode(errors="ignore").rstrip()
            if not (_SURE.search(line) or _LIKELY.search(line)):  # else it has a row of its own
                error.sequel = around(line, 0, _WIDTH)
