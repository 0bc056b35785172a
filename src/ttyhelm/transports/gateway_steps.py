"""The way through a gateway's menu: what to answer, and when the host has been reached. No I/O, no clock.

A gateway that cannot reach the host may fall back to a shell of its own. That is a failure, never an arrival:
commands would run on the wrong machine.
"""

import re
from typing import Literal, NamedTuple

from ttyhelm.config import Step
from ttyhelm.shell.prompts import QUESTIONS, is_menu, is_plainly_shell, is_prompt, may_be_prompt, prompt_kind
from ttyhelm.transports.addresses import HOST_SLOT
from ttyhelm.transports.relays import REMOTE_RELAYS

_PROMPT_S = 0.1  # each is a length of silence
_ODD_PROMPT_S = 1.0
_WRONG_PROMPT_S = 5.0
_SILENCE_S = 120.0  # someone may be signing in, in a browser
_EXEC = re.compile(r"(^|[;&|])\s*exec\s")  # the shell's own, and not that of `docker exec`
_CLOCK = re.compile(r"\b\d\d?:\d\d(:\d\d)?\b")
_THEN_EXIT = re.compile(r";\s*exit\s*$")


class Move(NamedTuple):
    """What to do next. `text` is the line to send, or the cause of a failure."""

    kind: Literal["send", "wait", "ask_person", "arrive", "fail"]
    text: str = ""


class Prompts(NamedTuple):
    """Those seen on the way, less any time of day in them."""

    departures: list[str]  # the ones that an answer was to lead away from
    arrival: str

    def is_gateways(self, line: str) -> bool:
        """A connection that is cut leaves no line end, so the gateway's prompt may follow the host's."""
        line = _CLOCK.sub("", line)
        rest = line.removeprefix(self.arrival)
        return rest in self.departures or (is_menu(rest) and is_prompt(rest))


class Steps:
    """The steps that are left of one connection."""

    def __init__(self, steps: list[Step], host: str) -> None:
        self._left = list(steps)
        self._host = host
        self._departures: list[str] = []
        self._line = ""

    @property
    def prompts(self) -> Prompts:
        return Prompts(self._departures, self._line)

    def next_move(self, text: str, quiet_for: float, *, hides_input: bool = False) -> Move:
        """`text` is what has been shown since the last answer, up to the cursor."""
        line = text.rpartition("\n")[2]
        self._line = _CLOCK.sub("", line)
        is_back = self._line in self._departures
        if hides_input or prompt_kind(line) == "password":
            if self._left and _answers_password(self._left[0], line):
                del self._left[0]
            return Move("ask_person")
        if is_back and is_plainly_shell(line):
            cause = "its own shell's prompt is back (if the host's is the same, end the step with `; exit`)"
            return Move("fail", cause) if quiet_for > _PROMPT_S else Move("wait")
        if self._left and re.search(self._left[0].expect, text):
            return self._answer(self._left.pop(0), line)
        if quiet_for < _PROMPT_S:
            return Move("wait")
        if prompt_kind(line) in QUESTIONS and not is_back:
            return Move("ask_person")
        if self._left:
            is_stuck = quiet_for > (_WRONG_PROMPT_S if is_prompt(line) else _SILENCE_S)
            return Move("fail", f"it did not show {self._left[0].expect!r}") if is_stuck else Move("wait")
        if is_back or (is_menu(line) and is_prompt(line)):
            return Move("fail", "it is still at its menu") if quiet_for > _ODD_PROMPT_S else Move("wait")
        if is_plainly_shell(line) or (may_be_prompt(line) and quiet_for > _ODD_PROMPT_S):
            return Move("arrive")
        return Move("fail", "no prompt came") if quiet_for > _SILENCE_S else Move("wait")

    def _answer(self, step: Step, line: str) -> Move:
        text, at_shell = step.send, is_plainly_shell(line)
        travels = HOST_SLOT in text or bool(REMOTE_RELAYS.intersection(text.split()))
        if at_shell and _EXEC.search(text) and not _THEN_EXIT.search(text):
            text = text.rstrip("; ") + "; exit"  # bash goes on after an `exec` that fails
        if line and (travels or not at_shell) and not _THEN_EXIT.search(text):
            self._departures.append(self._line)
        return Move("send", text.replace(HOST_SLOT, self._host))


def _answers_password(step: Step, line: str) -> bool:
    """Whether the step was written for this prompt. A pattern such as `: $` may be meant for a later one."""
    fits_any_words = re.search(step.expect, re.sub(r"\w", "_", line))
    return HOST_SLOT not in step.send and not fits_any_words and bool(re.search(step.expect, line))
