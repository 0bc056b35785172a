"""Driving one program step by step. `wt interact` serves these over HTTP, and scripts use them directly."""

from typing import Any, Literal

from ttyhelm.api.record import Record
from ttyhelm.api.requests import SessionRequest

Waiting = Literal["pager", "question", "screen"]


class InteractionInfo(Record):
    """An interaction's session, and the address at which it is served."""

    session: str
    url: str | None = None


class Health(Record):
    """Whether an interaction's program is still running, and if not, how it ended."""

    alive: bool
    exit_code: int | None
    reason: str | None  # why a program that is gone has no status


class Step(Record):
    """What one step of an interaction sent, and what came of it."""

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
    replaced: bool = False  # bytes that are no text became U+FFFD
    screen: str | None = None
    highlighted: list[str] | None = None  # on that screen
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
    click: list[int] | None = None
    wait_for: str | None = None
    quiet: float = 0.0
    timeout: float

    @property
    def types(self) -> bool:
        return bool(self.text or self.enter or self.keys or self.click)


class StartInteraction(SessionRequest[InteractionInfo]):
    """Starts a program that is to be driven step by step."""

    command: str
    prompt: str | None = None


class ServeInteraction(StartInteraction):
    """Starts such a program, and serves its steps over HTTP."""

    port: int
    token: bool = True


class GetHealth(SessionRequest[Health]):
    """Asks whether the driven program is still running."""


class ListSteps(SessionRequest[list[Step]]):
    """Lists the steps so far."""


class StepCommand(SessionRequest[Step]):
    """Sends a line, and waits for the prompt."""

    send: str
    prompt: str | None = None
    timeout: float = 30.0


class StepSend(SessionRequest[Step]):
    """Sends raw text or keys, and waits for the screen to settle."""

    send: str | None = None
    keys: list[str] | None = None
    wait_for: str | None = None
    timeout: float = 10.0


class StepDrain(SessionRequest[Step]):
    """Collects the output that no step has returned."""


class StepClose(SessionRequest[Step]):
    """Ends the driven program."""
