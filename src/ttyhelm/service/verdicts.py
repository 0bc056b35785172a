"""Verdicts on texts that are too long to judge on the event loop.

A permit may await nothing, so it raises `VerdictNeeded`. The gate then has the text judged in a thread, and
starts the request over. A verdict depends only on the policy, the text and the place, so it is still good.
"""

import asyncio
from typing import NamedTuple, Protocol

from ttyhelm.policy.places import DirectoryNeeded, Place
from ttyhelm.policy.policy import Verdict

LONG_TEXT = 1000


class Judge(Protocol):
    """A method of one `Policy`."""

    def __call__(self, line: str, place: Place) -> Verdict: ...


class Question(NamedTuple):
    judge: Judge
    text: str
    place: Place


class VerdictNeeded(Exception):
    def __init__(self, question: Question) -> None:
        self.question = question


class Verdicts:
    """Those that one request has waited for."""

    def __init__(self) -> None:
        self._known: dict[Question, Verdict | None] = {}  # None if it depends on the directory

    def of(self, judge: Judge, text: str, place: Place) -> Verdict:
        if len(text) <= LONG_TEXT:
            return judge(text, place)
        if (question := Question(judge, text, place)) not in self._known:
            raise VerdictNeeded(question)
        if not (verdict := self._known[question]):
            raise DirectoryNeeded
        return verdict

    async def work_out(self, question: Question) -> None:
        try:
            self._known[question] = await asyncio.to_thread(question.judge, question.text, question.place)
        except DirectoryNeeded:
            self._known[question] = None
