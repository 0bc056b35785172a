"""Follows a run to its result, through Ctrl-C and through the loss of the daemon."""

import time
from contextlib import suppress

from ttyhelm.api import wire
from ttyhelm.api.errors import DaemonLost, Error
from ttyhelm.api.requests import ReadOutput, RunCommand, WaitDone
from ttyhelm.api.results import RunOutcome
from ttyhelm.client.link import Client, Listener, Size, time_left

_RESUMES = 3


class RunFollower(Listener):
    """A listener that follows one run to its result.

    Resumes by the run's id, since its name and number may have gone to another run meanwhile.
    """

    def __init__(self, client: Client, sinks: list[Listener]) -> None:
        self._client = client
        self._sinks = sinks
        self.position: tuple[str, int] | None = None  # the run's id and the offset reached, once it is typed

    def output(self, run: str, offset: int, output: bytes, size: Size, crlf: bool) -> None:
        self.position = run, offset
        for sink in self._sinks:
            sink.output(run, offset, output, size, crlf)

    def lead_in(self, earlier: bytes, size: Size) -> None:
        if not self.position:  # else it is resuming, and the sinks have seen that output themselves
            for sink in self._sinks:
                sink.lead_in(earlier, size)

    def due(self) -> float | None:
        return min((due for sink in self._sinks if (due := sink.due()) is not None), default=None)

    def wake(self) -> None:
        for sink in self._sinks:
            sink.wake()

    def follow(self, request: RunCommand | WaitDone | ReadOutput) -> RunOutcome:
        for _ in range(_RESUMES):
            began = time.monotonic()
            try:
                return self._ask(request)
            except DaemonLost:
                if not self.position or isinstance(request, ReadOutput):
                    raise
                request = WaitDone(
                    session=request.session,
                    id=self.position[0],
                    offset=self.position[1],
                    timeout=time_left(request.timeout, began),
                    until_input=request.until_input,
                )
        return self._ask(request)

    def _ask(self, request: RunCommand | WaitDone | ReadOutput) -> RunOutcome:
        with self._client.exchange(request, self) as exchange:
            try:
                return request.parse_result(exchange.finish())
            except KeyboardInterrupt:
                if not isinstance(request, ReadOutput):
                    exchange.link.send(wire.message(interrupt=True))
                    with suppress(Error):
                        exchange.finish()  # what the command prints as it stops
                raise
