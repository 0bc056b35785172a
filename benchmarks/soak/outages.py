"""Restarts and kills of the daemon, at random moments."""

import random
from threading import Event
from typing import Literal

from benchmarks.scratch import daemon_process
from tests.support.daemons import kill
from ttyhelm.client.daemon import restart_daemon
from ttyhelm.client.link import Client
from ttyhelm.client.sessions import sessions

Outage = Literal["restart", "kill"]

_BETWEEN_S = 2, 25


class Outages:
    """Causes them, and says which ones a stretch of work has met."""

    def __init__(self, seed: int) -> None:
        self._random = random.Random(seed)
        self.begun: list[Outage] = []
        self.over = 0

    def since(self, over: int) -> list[Outage]:
        """Those that were not yet over when `self.over` had that value."""
        return self.begun[over:]

    def cause(self, until: Event) -> None:
        while not until.wait(self._random.uniform(*_BETWEEN_S)):
            sessions()  # starts a daemon, if nobody has since the last kill
            if self._random.random() < 0.4:
                self.begun.append("restart")
                restart_daemon(Client(has_terminal=True))  # an agent may not end a ttyd that a person holds
            else:
                daemon = daemon_process()
                self.begun.append("kill")
                kill(daemon)
            self.over += 1
