"""A person takes the keyboard, and gives it back."""

from benchmarks.soak.ledger import Entry
from benchmarks.soak.person import PATIENCE_S, Window, attached
from benchmarks.soak.seat import Seat, Steps, expect, refusal, wait_until
from ttyhelm.api.errors import HeldByHuman
from ttyhelm.api.viewers import HandBack, TakeKeyboard

_LAST_KEYS = "", "\x1b[D", "\x17"  # none, Left and Ctrl-W


def takeover(seat: Seat) -> Steps:
    """With the keyboard pinned, the person runs a command."""
    seat.is_taken_over = True
    seat.person.call(TakeKeyboard(session=seat.name))
    yield
    refusal(HeldByHuman, lambda: seat.check("true"))
    refusal(HeldByHuman, seat.term.hand_back)
    with attached(seat.person, seat.name) as window:
        entry = _type_command(seat, window)
        _enter(seat, window, entry)
    yield
    refusal(HeldByHuman, lambda: seat.check("true"))
    seat.person.call(HandBack(session=seat.name))
    _check_told(seat, entry)


def half_line(seat: Seat) -> Steps:
    """The person leaves a line unfinished, comes back later, and enters or clears it."""
    entry = leave_half_line(seat)
    if seat.random.random() < 0.5:
        seat.person.call(HandBack(session=seat.name))
    yield
    refusal(HeldByHuman, lambda: seat.check("true"))
    finish_half_line(seat, entry)


def leave_half_line(seat: Seat) -> Entry:
    """Half of the time it is typed while a run of the agent's goes on."""
    seat.is_taken_over, meanwhile = True, None
    if seat.random.random() < 0.5:
        meanwhile = seat.ledger.add("MARK; sleep 0.5")
        with seat.sending(meanwhile):
            number = seat.term.run(meanwhile.command, timeout=0.05).run
        seat.await_start(meanwhile)
    with attached(seat.person, seat.name) as window:
        entry = _type_command(seat, window)
        if key := seat.random.choice(_LAST_KEYS):
            window.type(key)
        window.detach()
    if meanwhile:
        seat.check_result(meanwhile, seat.term.wait_done(number, timeout=PATIENCE_S), None)
    return entry


def finish_half_line(seat: Seat, entry: Entry) -> None:
    is_entered = seat.random.random() < 0.5
    with attached(seat.person, seat.name) as window:
        if is_entered:
            _enter(seat, window, entry)
        else:
            window.type("\x03")
        window.detach()
    _check_told(seat, entry if is_entered else None)


def _type_command(seat: Seat, window: Window) -> Entry:
    """Its last words do nothing, so that a key may change them."""
    status, word = seat.random.randrange(100), seat.word()
    entry = seat.ledger.add(f"MARK; sh -c 'exit {status}' {word} spare", status)
    window.type(entry.command, until="spare")
    return entry


def _enter(seat: Seat, window: Window, entry: Entry) -> None:
    entry.times = "at most once"
    window.type("\r")
    seat.await_start(entry)
    wait_until(lambda: not seat.term.status().running, "the end of a person's command")


def _check_told(seat: Seat, entry: Entry | None) -> None:
    """The agent has the shell again, and learns what was run. A killed daemon may have missed that."""
    seat.is_taken_over = False
    told = seat.check_same_shell().human_commands
    found = [(entry is not None and entry.id in each.command, each.exit_code) for each in told]
    if found or not seat.met_kill:
        expect(f"what a person ran, {told},", found, [(True, entry.status)] if entry else [])
