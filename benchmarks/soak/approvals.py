"""Requests that policy holds, and what a person says to them."""

from functools import partial
from pathlib import Path

import ttyhelm
from benchmarks.soak import commands, takeovers
from benchmarks.soak.seat import Seat, Steps, expect, refusal
from ttyhelm.api.approvals import Approve, Deny
from ttyhelm.api.errors import Denied, HeldByHuman, NeedsApproval, ShellChanged
from ttyhelm.client.link import Client

# None of these changes what a held request would do, so its approval must outlast them.
_MEANWHILE = commands.run, commands.force, commands.job_kill, takeovers.takeover, takeovers.half_line


class _Request:
    """A command from a caller whose policy asks about it."""

    def __init__(self, seat: Seat) -> None:
        self._seat = seat
        self._term = ttyhelm.Session(Client(policy="read-only"), seat.name)
        self._word, status = seat.word(), seat.random.randrange(100)
        seat.check(f"TARGET={self._word}")
        self.entry = seat.ledger.add(f"MARK; echo $TARGET; (exit {status})", status)
        self.id = self.held()

    def send(self) -> None:
        self._seat.run(self.entry, f"{self._word}\n", self._term)

    def held(self) -> str:
        """Sends it, and gives the id under which it waits."""
        return refusal(NeedsApproval, self.send).as_dict()["id"]

    def approve(self) -> None:
        with self._seat.sending(self.entry):
            self._seat.person.call(Approve(id=self.id))

    def deny(self) -> Steps:
        self._seat.person.call(Deny(id=self.id))
        yield
        refusal(Denied, self.send)


def approved(seat: Seat) -> Steps:
    """Sent again, it waits under the same id, then gives its one result, and then is held anew."""
    request = _Request(seat)
    yield from seat.random.choice(_MEANWHILE)(seat)
    expect("a request that was sent again", request.held(), request.id)
    request.approve()
    yield
    request.send()
    request.id = request.held()
    yield from request.deny()


def approved_too_soon(seat: Seat) -> Steps:
    """A half line is in the way, so the request stays held until it is approved again."""
    request = _Request(seat)
    half_line = takeovers.leave_half_line(seat)
    refusal(HeldByHuman, partial(seat.person.call, Approve(id=request.id)))
    yield
    takeovers.finish_half_line(seat, half_line)
    expect("a request that was sent again", request.held(), request.id)
    request.approve()
    yield
    request.send()


def denied(seat: Seat) -> Steps:
    request = _Request(seat)
    yield
    yield from request.deny()


def stale(seat: Seat) -> Steps:
    request, word = _Request(seat), seat.word()
    yield
    elsewhere = Path("elsewhere", word).resolve()
    changes = f"TARGET={word}", f"export SETTING={word}", f"mkdir -p {elsewhere}; cd {elsewhere}"
    seat.check(seat.random.choice(changes))
    yield
    refusal(ShellChanged, partial(seat.person.call, Approve(id=request.id)))
    seat.check_same_shell()
