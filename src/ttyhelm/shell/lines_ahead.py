"""Finds the lines that a person entered ahead of the prompt of dash or ash, which run them with no sign.

The program that was running may have read such a line, and then it must stay unrecorded. Only a prompt that
nothing else accounts for shows that the shell got it.
"""

from collections.abc import Iterable
from typing import NamedTuple

from ttyhelm.shell.input_line import INTERRUPTED, InputLine

_MOST_LINES = 100


class Ran(NamedTuple):
    """A line that the shell has run. What cannot be told is None."""

    text: str | None  # as it was typed: a program may have read its start
    status: int | None


class LinesAhead:
    """The lines that were entered since the last command, and that no run stands for."""

    def __init__(self) -> None:
        self._lines: list[InputLine] = []
        self._prompts_due = 0  # for keys that run nothing, such as Enter alone at the prompt
        self._blank_ahead = 0  # after the last of `_lines`: a program would have read that one first
        self._is_in_order = True  # whether the next prompt is surely for one of `_lines`

    @property
    def are_over(self) -> bool:
        """Whether each line has surely had its prompt."""
        return self._is_in_order and not (self._lines or self._prompts_due or self._blank_ahead)

    def entered(self, lines: Iterable[InputLine]) -> None:
        for line in lines:
            if line.text.strip() or not line.exact:
                self._lines.append(line)
                self._is_in_order &= not self._blank_ahead
                self._blank_ahead = 0
            elif line.at_shell:
                self._prompts_due += 1
            else:
                self._blank_ahead += 1
        if len(self._lines) > _MOST_LINES:
            self.lose_track()

    def lose_track(self) -> None:
        """Call it when any of the next prompts may be for another line, such as somebody else's."""
        self._lines.clear()
        self._is_in_order = False

    def taken(self, command: str) -> None:
        """Call it when a line at the prompt has become a run. Programs have read those before it."""
        first = next((index for index, line in enumerate(self._lines) if line.at_shell), len(self._lines))
        del self._lines[: first + 1 + command.count("\n")]
        self._is_in_order = not self._prompts_due and "\n" not in command
        self._prompts_due = self._blank_ahead = 0

    def prompted(self, status: int) -> Ran | None:
        """Takes a new prompt that has ended no run, and gives the line that it has ended, if any."""
        if self._blank_ahead:
            self._blank_ahead -= 1
        elif self._prompts_due:
            self._prompts_due -= 1
        elif self._lines and status != INTERRUPTED:
            line = self._lines.pop(0)
            is_known = line.exact and self._is_in_order and not self._lines
            return Ran(line.text.strip() if is_known else None, status if self._is_in_order else None)
        self._is_in_order &= not self._lines
        return None
