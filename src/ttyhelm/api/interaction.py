"""Driving one program step by step. `wt interact` serves these over HTTP, and scripts use them directly."""

from typing import Any, Literal

from ttyhelm.api.record import Record
from ttyhelm.api.requests import SessionRequest

Waiting = Literal["pager", "question", "screen"]


class InteractionInfo(Record):
    session: str
    url: str | None = None


class Health(Record):
    alive: bool
    exit_code: int | None
    reason: str | None  # why a program that is gone has no status


class Step(Record):
    name: Literal["start", "command", "send", "drain", "close"]
    send: str | None = None
    keys: list[str] | None = None
    matched: bool  # the prompt, or what was waited for, has come
    timed_out: bool = False
    waiting: Waiting | None = None  # what the program shows in place of its prompt
    plain_output: str
    truncated: bool = False
    incomplete: bool = False  # these two hold for the program's output so far, not just this step's
    redacted: bool = False
    screen: str | None = None
    alive: bool
    exit_code: int | None


class Progress(Record):
    """Where a terminal stands after `Advance`."""

    session: str
    run: dict[str, Any] | None  # a RunOutcome, if a command goes on there or has just ended
    matched: bool | None
    line: str | None
    session_ended: bool


class Advance(SessionRequest[Progress]):
    """A model's step: types, waits, and streams what is new as OUTPUT frames. It need not type anything."""

    text: str = ""
    enter: bool = False
    keys: list[str] | None = None
    wait_for: str | None = None
    quiet: float = 0.0
    timeout: float


class StartInteraction(SessionRequest[InteractionInfo]):
    command: str
    prompt: str | None = None


class ServeInteraction(StartInteraction):
    port: int
    token: bool = True


class GetHealth(SessionRequest[Health]):
    pass


class ListSteps(SessionRequest[list[Step]]):
    pass


class StepCommand(SessionRequest[Step]):
    send: str
    prompt: str | None = None
    timeout: float = 30.0


class StepSend(SessionRequest[Step]):
    send: str | None = None
    keys: list[str] | None = None
    wait_for: str | None = None
    timeout: float = 10.0


class StepDrain(SessionRequest[Step]):
    pass


class StepClose(SessionRequest[Step]):
    pass
