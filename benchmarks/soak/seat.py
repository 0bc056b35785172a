"""One of the soak's sessions, and the checked ways to run a command in it."""

import random
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import ttyhelm
from benchmarks.harness import WrongResult
from benchmarks.soak.ledger import Entry, Ledger
from benchmarks.soak.outages import Outages
from benchmarks.soak.person import COLS, PATIENCE_S, ROWS, attached
from ttyhelm.api import errors
from ttyhelm.api.viewers import HandBack
from ttyhelm.client.link import Client
from ttyhelm.policy.caller import job_terminal_name

Steps = Iterator[None]  # at each `yield` other seats have their turn, and the daemon may be replaced

_NOTHING_RAN = (errors.Busy, errors.Denied, errors.HeldByHuman, errors.NeedsApproval)
_LOOK_AGAIN_S = 0.05


def expect(what: str, found: object, wanted: object) -> None:
    if found != wanted:
        raise WrongResult(f"{what} gave {found!r:.200}, not {wanted!r:.200}")


def refusal(kind: type[errors.Error], attempt: Callable[[], object]) -> errors.Error:
    """The error of something that must be refused."""
    try:
        result = attempt()
    except kind as error:
        return error
    raise WrongResult(f"{result!r:.400} came in place of {kind.code}")


def wait_until(condition: Callable[[], object], what: str) -> None:
    give_up = time.monotonic() + PATIENCE_S
    while not condition():
        if time.monotonic() > give_up:
            raise WrongResult(f"waited {PATIENCE_S} s for {what}")
        time.sleep(_LOOK_AGAIN_S)


class Seat:
    """A session's name, which outlasts the sessions that have it."""

    def __init__(
        self, name: str, kind: str, start: Callable[..., ttyhelm.Session], outages: Outages, seed: int
    ) -> None:
        self.name = name
        self.kind = kind
        self.outages = outages
        self.random = random.Random(f"{seed} {name}")
        self.ledger = Ledger(Path(f"{name}.ran").resolve())
        self.renew_clients()
        self.opened_at = self.action_began_at = outages.over
        self.kept: str | None = None  # what the shell's variable holds, if that is known
        self.is_occupied = False  # by a command that never ends by itself
        self.is_taken_over = False
        self.is_leaving = True  # there is no shell that should last
        self._start = start
        self._pid: str | None = None

    def renew_clients(self) -> None:
        """The old ones' idle connections close, and so are not counted among the daemon's descriptors."""
        self.agent = Client()
        self.person = Client(caller="person", has_terminal=True)
        self.term = ttyhelm.Session(self.agent, self.name)

    def close_job_terminals(self) -> bool:
        """Ends the terminal that the session keeps for its next job, and says if it had a second.

        A job that an outage parted from its caller may go on beside the next one. Until the first outage a
        second terminal has no such cause, so it stays and counts as growth.
        """
        had_second = False
        for number in (1, 2) if self.outages.begun else (1,):
            with suppress(errors.NoSession, errors.SessionEnded):
                terminal = ttyhelm.Session(self.person, job_terminal_name(self.name, number))
                had_second = terminal.status().state == "live" and number == 2
                terminal.stop()
        return had_second

    def open(self) -> None:
        self.opened_at, self.kept, self._pid = self.outages.over, None, None
        self.is_occupied = self.is_taken_over = False
        self._start(name=self.name, policy="open", cols=COLS, rows=ROWS)
        self.check_same_shell()
        self.is_leaving = False

    def word(self) -> str:
        return self.random.randbytes(6).hex()

    @property
    def met_kill(self) -> bool:
        return "kill" in self.outages.since(self.action_began_at)

    @contextmanager
    def sending(self, entry: Entry) -> Iterator[None]:
        """Round a request that may start the command. A refusal says that it did not."""
        before = entry.times
        entry.times = "once" if before == "once" else "at most once"
        try:
            yield
        except _NOTHING_RAN:
            entry.times = before
            raise

    def run(self, entry: Entry, output: str | None, term: ttyhelm.Session | None = None) -> ttyhelm.RunResult:
        with self.sending(entry):
            result = (term or self.term).run(entry.command, timeout=PATIENCE_S)
        return self.check_result(entry, result, output)

    def check(self, command: str, output: str | None = "", status: int = 0) -> ttyhelm.RunResult:
        return self.run(self.ledger.add(f"MARK; {command}", status), output)

    def check_result(self, entry: Entry, result: ttyhelm.RunResult, output: str | None) -> ttyhelm.RunResult:
        if result.state == "running" and self.met_kill and self.kind == "dash":
            self.term.send("", enter=True)  # it cannot draw a lost prompt again: see docs/reliability.md
            result = self.term.wait_done(result.run, timeout=PATIENCE_S)
        expect(entry.command, (result.state, result.exit_code), ("done", entry.status))
        entry.times = "once"
        self.check_output(entry, result.output, output, incomplete=result.incomplete)
        return result

    def check_output(self, entry: Entry, found: str, wanted: str | None, *, incomplete: bool) -> None:
        """Only a killed daemon may lose output, and it must say so."""
        if not (incomplete and self.met_kill):
            expect(entry.command, (incomplete, found), (False, found if wanted is None else wanted))

    def leave_running(self, entry: Entry) -> int:
        """Starts a command that never ends by itself, and gives its number."""
        self.is_occupied = True
        with self.sending(entry):
            result = self.term.run(entry.command, timeout=0.1)
        expect(entry.command, result.state, "running")
        self.await_start(entry)
        return result.run

    def await_start(self, entry: Entry) -> None:
        wait_until(lambda: self.ledger.has_run(entry), f"the start of `{entry.command}`")
        entry.times = "once"

    def check_same_shell(self) -> ttyhelm.RunResult:
        result = self.check("echo $$", self._pid)
        self._pid = self._pid if result.incomplete else result.output
        return result

    def recover(self) -> None:
        """Ends what an action that was cut off has left. The shell must then take commands again."""
        self.kept = None
        if self.is_taken_over:
            with attached(self.person, self.name) as window:
                if self.term.status().keyboard == "human" and not self.term.status().running:
                    window.type("\x03")
                window.detach()
            self.person.call(HandBack(session=self.name))
            self.is_taken_over = False
        wait_until(self._takes_commands, "the shell to stop being busy")

    def _takes_commands(self) -> bool:
        with suppress(errors.Busy):
            if self.is_occupied:
                self.term.interrupt(force=True)
            self.check_same_shell()
            self.is_occupied = False
            return True
        if self.met_kill and self.kind == "dash" and self.term.status().running and not self.is_occupied:
            self.term.send("", enter=True)  # as in `check_result`
        return False
