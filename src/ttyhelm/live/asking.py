"""What agents are asking a human to do at a session's keyboard."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from ttyhelm.live.console import Console


@dataclass(eq=False)
class Ask:
    message: str
    caller_id: str
    at: float = field(default_factory=time.time)
    taken_up: bool = False  # a human has begun to type, and may pause for as long as they like
    note: str | None = None  # None until they hand back


class Asks:
    def __init__(self, console: Console) -> None:
        self._console = console
        self.open: list[Ask] = []

    @property
    def taken_up(self) -> bool:
        return bool(self.open) and any(ask.taken_up for ask in self.open)

    @contextmanager
    def put(self, message: str, caller_id: str) -> Iterator[Ask]:
        """It is shown until it is answered, or until its caller stops waiting."""
        self.open.append(ask := Ask(message, caller_id))
        self._console.pulse.fire()
        try:
            yield ask
        finally:
            self.open = [each for each in self.open if each is not ask]
            self._console.pulse.fire()

    def take_up(self) -> None:
        for ask in self.open:
            ask.taken_up = True

    def answer(self, note: str) -> None:
        for ask in self.open:
            ask.note = note
        self.open = []
