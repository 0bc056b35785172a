"""Chooses what each seat does next, and tells a fault from what an outage is allowed to cause."""

from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from threading import Event

import click

import ttyhelm
from benchmarks.harness import WrongResult
from benchmarks.soak import approvals, commands, takeovers
from benchmarks.soak.outages import Outages
from benchmarks.soak.seat import Seat, Steps
from ttyhelm.api.errors import DaemonLost, StatusUnknown

Action = Callable[[Seat], Steps]

WORKERS = 5
PAUSE_S = 0.2
WEIGHTS: dict[Action, int] = {
    commands.run: 8,
    commands.slow_run: 2,
    commands.flood: 2,
    commands.answer: 2,
    commands.interrupt: 1,
    commands.force: 2,
    commands.job: 2,
    commands.job_kill: 2,
    commands.view: 2,
    commands.transfer: 2,
    commands.renew: 2,
    takeovers.takeover: 2,
    takeovers.half_line: 3,
    approvals.approved: 3,
    approvals.approved_too_soon: 1,
    approvals.denied: 1,
    approvals.stale: 2,
}

_FAILURES = WrongResult, ttyhelm.Error, TimeoutError
_SHOWN_LINES = 8


def recover(seat: Seat) -> Steps:
    seat.recover()
    yield


def probe(seat: Seat) -> Steps:
    seat.check_same_shell()
    yield


class Driver:
    """Takes one seat through action after action, a step at a time. One that `lasts` keeps its session."""

    def __init__(self, seat: Seat, *, lasts: bool) -> None:
        self.seat = seat
        self.done: Counter[str] = Counter()
        self.cut_off = self.faults = self.second_terminals = 0
        self._weights = WEIGHTS | {commands.renew: 0} if lasts else WEIGHTS
        self._action: Action | None = None
        self._begin(commands.reopen)

    def step(self) -> None:
        seat = self.seat
        if not self._action:
            seat.action_began_at = seat.outages.over
            self._begin(seat.random.choices(list(self._weights), list(self._weights.values()))[0])
        assert self._action
        over = seat.outages.over
        try:
            if next(self._steps, StopIteration):
                self.done[self._action.__name__] += 1
                self._action = None
            seat.ledger.check()
        except _FAILURES as error:
            self._carry_on(error, met_outage=bool(seat.outages.since(over)))

    def come_to_rest(self) -> None:
        """Finishes the action, sees that the shell still takes commands, and checks the log."""
        self._finish()
        self._begin(probe)
        self._finish()
        try:
            self.seat.ledger.check_log(self.seat.term.log())
        except WrongResult as error:
            self._report(error)
        self.second_terminals += self.seat.close_job_terminals()
        self.seat.renew_clients()

    def _finish(self) -> None:
        while self._action:
            self.step()

    def _begin(self, action: Action) -> None:
        self._action, self._steps = action, action(self.seat)

    def _carry_on(self, error: Exception, *, met_outage: bool) -> None:
        seat = self.seat
        went_with_daemon = seat.kind == "ttyd" and bool(seat.outages.since(seat.opened_at))
        if (went_with_daemon and not isinstance(error, WrongResult)) or (
            met_outage and isinstance(error, DaemonLost | StatusUnknown)
        ):
            self.cut_off += 1
            self._begin(commands.reopen if went_with_daemon or seat.is_leaving else recover)
        else:
            self._report(error)
            if self._action is commands.reopen:
                raise WrongResult(f"{seat.name} cannot be started again") from error
            self._begin(commands.reopen)

    def _report(self, error: Exception) -> None:
        seat = self.seat
        self.faults += 1
        doing = self._action.__name__ if self._action else "at rest"
        outages = ", ".join(seat.outages.since(seat.action_began_at)) or "no outage"
        lines = [f"FAULT in {seat.name} ({seat.kind}; {doing}; {outages}): {type(error).__name__}: {error}"]
        with suppress(ttyhelm.Error):
            lines += [line for line in seat.term.snapshot().lines if line][-_SHOWN_LINES:]
            lines += [f"journal: {seat.term.status().journal}"]
        click.echo("\n    ".join(lines))


def work(drivers: list[Driver], seconds: float, outages: Outages | None = None) -> None:
    """Keeps all seats at work for that long, and then brings them to rest."""
    stop = Event()

    def go_round(own: list[Driver]) -> None:
        try:
            while not stop.is_set():
                for driver in own:
                    if not stop.wait(PAUSE_S):
                        driver.step()
        finally:
            stop.set()

    with ThreadPoolExecutor(WORKERS + 1) as pool:
        tasks = [pool.submit(go_round, drivers[first::WORKERS]) for first in range(WORKERS)]
        tasks += [pool.submit(outages.cause, stop)] if outages else []
        try:
            stop.wait(seconds)
        finally:
            stop.set()
        for task in tasks:
            task.result()
        list(pool.map(Driver.come_to_rest, drivers))
