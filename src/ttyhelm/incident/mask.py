"""Masks credentials in an export, wherever they stand.

A terminal breaks a secret up: it wraps it, colours a part, and sends it in pieces. So a mask first learns the
secrets from the text as a person would read it. It then looks for them with all blanks and escape sequences
left out, and puts a `*` in place of each character, which keeps the screen's layout.
"""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import accumulate, pairwise
from os.path import commonprefix

from ttyhelm.journal.journal import Journal
from ttyhelm.journal.replay import Frame
from ttyhelm.plain import PlainText

# The text inside a sequence that sets the title stays, as shells put the command there.
_ESCAPE = r"\x1b(?:\[[0-?]*[ -/]*[@-~]|[ -/]*[0-~])"
_ESCAPES = re.compile(_ESCAPE)
_UNSEEN = re.compile(rf"((?:{_ESCAPE}|[\0-\x1a\x1c- \x7f])+)")
_HEAD = 12  # so much of a secret's start gives it away, as when `ps` cuts the line
_SHORTEST = 3
_BATCH = 64 * 1024
_OVERLAP = 12 * 1024  # more than any one secret, with its colours


class Mask:
    """The credentials of one export. One that has learnt nothing changes nothing."""

    def __init__(self) -> None:
        self._by_head: defaultdict[str, dict[str, int]] = defaultdict(dict)  # each with how much is context
        self._head_lengths: defaultdict[str, set[int]] = defaultdict(set)  # by their first characters
        self._sorted: dict[str, list[str]] = {}

    def learn(self, text: str) -> None:
        from ttyhelm.incident.credentials import credentials_in  # slow to import

        for credential in credentials_in(text):
            before, value = (_UNSEEN.sub("", part) for part in credential)
            if value and len(head := before + value[:_HEAD]) >= _SHORTEST:
                self._by_head[head][before + value] = len(before)
                self._head_lengths[head[:_SHORTEST]].add(len(head))
                self._sorted.pop(head, None)

    def learn_output(self, journal: Journal) -> None:
        """Reads it both as it ended up and as it came, since a replay also shows what was drawn over."""
        rendered, shown, sent, offset = PlainText(), "", "", 0
        while offset < journal.output.size:
            offset, data = journal.output.read(offset, min(offset + 16 * _BATCH, journal.output.size))
            offset += len(data)
            shown = shown[-_OVERLAP:] + rendered.feed(data)
            self.learn(shown + rendered.pending)
            sent = sent[-_OVERLAP:] + data.decode(errors="replace")
            if "\x1b" in sent or "\r" in sent.replace("\r\n", ""):
                self.learn(_ESCAPES.sub("", sent).replace("\r", "\n"))

    def text(self, text: str) -> str:
        if not (self._by_head and (spans := list(self._secrets_in(_UNSEEN.sub("", text))))):
            return text
        pieces = _UNSEEN.split(text)
        seen = list("".join(pieces[::2]))
        for start, end in spans:
            seen[start:end] = "*" * (end - start)
        pieces[::2] = _cut("".join(seen), pieces[::2])
        return "".join(pieces)

    def frames(self, frames: Iterable[Frame]) -> Iterator[Frame]:
        """Masks a recording, in which a secret may lie across many frames."""
        if not self._by_head:
            yield from frames
            return
        held: list[Frame] = []
        context, size, line_start = "", 0, None
        for frame in frames:
            if frame.kind == "by_hand" and line_start is not None and self.text(frame.text) != frame.text:
                held[line_start:] = self._blotted(held[line_start:])
            if frame.kind in ("prompt", "by_hand", "command"):
                line_start = len(held) if frame.kind == "prompt" else None
            held.append(frame)
            size += len(frame.text)
            if size >= (_BATCH if line_start is None else 16 * _BATCH):
                given, size = len(held), 0
                while given and size < _OVERLAP:
                    given -= 1
                    size += len(held[given].text) * (held[given].kind == "output")
                yield from self._masked(context, held)[:given]
                context = (context + _output(held[:given]))[-_OVERLAP:]
                held, size, line_start = held[given:], 0, None
        yield from self._masked(context, held)

    def _masked(self, context: str, frames: list[Frame]) -> list[Frame]:
        masked = _with_output(frames, self.text(context + _output(frames))[len(context) :])
        return [
            each if each.kind in ("output", "resize") else each._replace(text=self.text(each.text))
            for each in masked
        ]

    def _blotted(self, frames: list[Frame]) -> list[Frame]:
        """A person's line is echoed key by key, with corrections, so no search would find a secret in it."""
        pieces = _UNSEEN.split(_output(frames))
        pieces[::2] = ["*" * len(piece) for piece in pieces[::2]]
        return _with_output(frames, "".join(pieces))

    def _secrets_in(self, seen: str) -> Iterator[tuple[int, int]]:
        lengths = self._head_lengths
        for at in (at for at in range(len(seen)) if seen[at : at + _SHORTEST] in lengths):
            for head in {seen[at : at + length] for length in lengths[seen[at : at + _SHORTEST]]}:
                if secrets := self._by_head.get(head):
                    ordered = self._sorted.get(head) or self._sorted.setdefault(head, sorted(secrets))
                    ahead = seen[at : at + _OVERLAP]
                    place = bisect_left(ordered, ahead)
                    for nearest in ordered[max(place - 1, 0) : place + 1]:
                        yield at + secrets[nearest], at + len(commonprefix([nearest, ahead]))  # noqa: RUF071


def _output(frames: list[Frame]) -> str:
    return "".join(frame.text for frame in frames if frame.kind == "output")


def _with_output(frames: list[Frame], output: str) -> list[Frame]:
    texts = iter(_cut(output, [frame.text for frame in frames if frame.kind == "output"]))
    return [frame._replace(text=next(texts)) if frame.kind == "output" else frame for frame in frames]


def _cut(text: str, like: list[str]) -> list[str]:
    return [text[start:end] for start, end in pairwise(accumulate(map(len, like), initial=0))]
