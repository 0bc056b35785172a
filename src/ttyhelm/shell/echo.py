"""Tells a terminal's echo of typed text from what programs print."""

import re
from collections import deque
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ttyhelm.shell.prompts import SHELL_SIGNS, is_prompt

UNKNOWN_COMMAND = "# typed ahead, and its echo is mixed with output"

_MAX_COMPARED = 4096
_REMEMBERED_LINES = 200
_STARTS_WITH_PROMPT = re.compile(rf".*?[{SHELL_SIGNS}] |[^\s>]*> ")
_PROMPT_END = re.compile(rf"[{SHELL_SIGNS}] ")
_PROMPT = re.compile(rf"^.*?[{SHELL_SIGNS}>] ")


class TypedLine(NamedTuple):
    """A line that was entered, and whose echo is expected."""

    text: str
    after: str  # what stood left of the cursor when the typing began


class EchoFilter:
    """A filter that takes the echo of lately typed lines out of the output."""

    def __init__(self) -> None:
        self._entered: deque[TypedLine] = deque(maxlen=_REMEMBERED_LINES)
        self._draft = TypedLine("", "")
        self.before_cursor = ""  # at the last input
        self.in_line_editor = False  # the last input handed a line to a program that takes pastes

    def expect(self, entered: Sequence[str], draft: str, before_cursor: str) -> None:
        """Takes the lines that some keys entered, and what they left on the input line."""
        self.before_cursor = before_cursor
        after = self._draft.after if self._draft.text else before_cursor
        *finished, rest = "\n".join([*entered, draft]).split("\n")
        for line in finished[-_REMEMBERED_LINES - 1 :]:
            self._entered.append(TypedLine(line, after))
            after = ""
        self._draft = TypedLine(rest, after)

    def remove_echo(self, output: str, *, entered_only: bool = False) -> str:
        """Removes from plain text each echo of those lines, and an echo that is still arriving."""
        squeezed = "".join(output.split()) if self._entered or self._draft.text else ""
        for line in self._entered if entered_only else (*self._entered, self._draft):
            if line.text.strip():
                output = _without(output, line, squeezed)
        return output


def command_in(echo: str, prompt: str, typed: Sequence[str | None], ahead: str = "") -> str:
    """The command that a shell echoed after its prompt.

    `typed` has the text of each line that was entered, or None where it is not known. It is used only as
    far as the echo shows it, so that a password which some program read is never taken for the command.
    `ahead` is the echo of what was typed before the prompt. A line editor draws it again, but not dash.
    """
    if prompt.strip() and prompt in echo:
        shown = echo.rpartition(prompt)[2]
    else:
        rows = echo.rstrip("\n").split("\n")  # ash breaks a long line into several
        first = max((index for index, row in enumerate(rows) if _STARTS_WITH_PROMPT.match(row)), default=-1)
        shown = _PROMPT.sub("", "\n".join(rows[first:]))
    known, rest = [], "".join((ahead + shown).split())
    start = ahead.rpartition("\n")[2]
    if start.strip() and start.split()[0] not in shown:
        shown = start + shown
    for line in filter(None, typed):  # each needs an echo of its own: a later one may only be typed ahead
        if (squeezed := "".join(line.split())) in rest:
            known.append(line)
            rest = rest.partition(squeezed)[2] if squeezed else rest
    if known and None not in typed:
        return "\n".join(known).strip()
    is_mixed = ahead.endswith("\n") or (start.strip() and (any(typed) or count_prompts(shown)))
    return UNKNOWN_COMMAND if is_mixed else shown.replace("\n> ", "\n").strip()


def is_echoed_below(shown: str, line: str) -> bool:
    """Whether the line's echo begins after the prompt's row, which some other command then has."""
    below = "".join(shown.strip().partition("\n")[2].split())
    return bool(line.strip()) and "".join(line.split()) in below


def count_prompts(shown: str) -> int:
    return len(_PROMPT_END.findall(shown))


def _without(output: str, typed: TypedLine, squeezed: str) -> str:
    text = typed.text.strip()
    kept, position, echoed = [], 0, False
    for start, end in _occurrences(text, output, squeezed):
        before = output[output.rfind("\n", 0, start) + 1 : start]
        # Text typed ahead is echoed twice: by the terminal, then by the line editor after its prompt.
        # One word in the midst of a line, as in "got yes", is a program's answer.
        first = not echoed and (before.strip() in ("", typed.after.strip()) or " " in text)
        if first or is_prompt(before):
            kept.append(output[position:start])
            position, echoed = end, True
    output = "".join(kept) + output[position:]
    return output[: len(output) - _arriving(output, text, echoed)]


def _occurrences(text: str, output: str, squeezed: str) -> Iterator[tuple[int, int]]:
    """The spans in which the output shows the text. `squeezed` is the output without its white space.

    A pattern is slow to compile, so it is only for a text that is shown in a changed form.
    """
    head = text[:_MAX_COMPARED]
    if not (count := squeezed.count("".join(head.split()))):
        return
    if count != output.count(head):
        yield from (found.span() for found in _echo_pattern(text).finditer(output))
        return
    end = 0
    while (start := output.find(head, end)) >= 0:
        end = start + len(head)
        if head != text:
            end += len(output[end:].partition("\n")[0])
        yield start, end


def _echo_pattern(text: str) -> re.Pattern[str]:
    # Some line editors break the line at the margin, and a tab may come back as spaces.
    head = r"\n?".join(
        r"\s*" if key.isspace() else re.escape(key) for key in " ".join(text.split())[:_MAX_COMPARED]
    )
    return re.compile(head + (".*" if len(text) > _MAX_COMPARED else ""))


def _arriving(output: str, text: str, echoed: bool) -> int:
    """The length of the longest start of `text` with which the output ends, where an echo is due."""
    last_line = output[output.rfind("\n") + 1 :]
    start = last_line.find(text[0], max(0, len(last_line) - len(text)))
    while start >= 0:
        if text.startswith(last_line[start:]) and (not echoed or is_prompt(last_line[:start])):
            return len(last_line) - start
        start = last_line.find(text[0], start + 1)
    return 0
