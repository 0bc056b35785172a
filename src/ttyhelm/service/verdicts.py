"""Verdicts on texts that are too long to judge on the event loop.

A permit may await nothing, so it raises `VerdictNeeded`. The gate then has the text judged in a thread, and
starts the request over. A verdict depends only on the policy, the text and the site, so it is still good.
"""

import asyncio
from typing import NamedTuple, Protocol

from ttyhelm.policy.policy import Verdict

_LONG_TEXT = 1000


class Judge(Protocol):
    """A method of one `Policy`."""

    def __call__(self, line: str, *, site: str | None) -> Verdict: ...


class Question(NamedTuple):
    judge: Judge
    text: str
    site: str | None


class VerdictNeeded(Exception):
    def __init__(self, question: Question) -> None:
        self.question = question


class Verdicts:
    """Those that one request has waited for."""

    def __init__(self) -> None:
        self._known: dict[Question, Verdict] = {}

    def of(self, judge: Judge, text: str, site: str | None) -> Verdict:
        if len(text) <= _LONG_TEXT:
            return judge(text, site=site)
        if (question := Question(judge, text, site)) not in self._known:
            raise VerdictNeeded(question)
        return self._known[question]

    async def work_out(self, question: Question) -> None:
        self._known[question] = await asyncio.to_thread(question.judge, question.text, site=question.site)
