"""What an agent does by itself: runs, jobs, interrupts, kills and transfers."""

from contextlib import suppress
from pathlib import Path

from benchmarks.soak.ledger import Entry
from benchmarks.soak.person import PATIENCE_S, attached
from benchmarks.soak.seat import Seat, Steps, expect, refusal
from ttyhelm.api.errors import Busy, NoSession, SessionEnded
from ttyhelm.api.jobs import JobInfo
from ttyhelm.client.jobs import job_output, kill_job

SCROLLBACK = 1000  # each session fills it at once, so that filling it is not taken for growth

_IGNORED_SIGNALS = "USR1", "INT", "INT TERM", "INT QUIT"


def run(seat: Seat) -> Steps:
    word, status, before = seat.word(), seat.random.randrange(100), seat.kept
    seat.kept = word
    output = None if before is None else f"{before} é {word}\n"
    seat.check(f'echo "$KEPT é {word}"; KEPT={word}; (exit {status})', output, status)
    yield


def slow_run(seat: Seat) -> Steps:
    """Long enough for the daemon to go in the middle of it."""
    word, status = seat.word(), seat.random.randrange(100)
    seat.check(f"echo {word}; sleep 0.3; echo {word}; (exit {status})", f"{word}\n" * 2, status)
    yield


def flood(seat: Seat) -> Steps:
    count = seat.random.randrange(2 * SCROLLBACK, 30 * SCROLLBACK)
    seat.check(f"seq {count}", "".join(f"{number}\n" for number in range(1, count + 1)))
    yield


def answer(seat: Seat) -> Steps:
    word, entry = seat.word(), seat.ledger.add('MARK; read -r name; echo "<$name>"', None)
    number = seat.leave_running(entry)
    yield
    seat.term.send(word, enter=True)
    result = seat.term.wait_done(number, timeout=PATIENCE_S)
    seat.is_occupied, entry.status = False, 0
    seat.check_result(entry, result, f"{word}\n<{word}>\n")


def interrupt(seat: Seat) -> Steps:
    entry = seat.ledger.add("sh -c 'MARK; exec sleep 600'", None)
    number = seat.leave_running(entry)
    yield
    refusal(Busy, lambda: seat.check("true"))
    seat.term.interrupt()
    result = seat.term.wait_done(number, timeout=PATIENCE_S)
    seat.is_occupied, entry.status = False, 130
    seat.check_result(entry, result, None)


def force(seat: Seat) -> Steps:
    seat.leave_running(_stubborn(seat))
    yield
    expect("a forced interrupt", seat.term.interrupt(force=True).state, "done")
    seat.is_occupied = False
    seat.check_same_shell()


def job(seat: Seat) -> Steps:
    word, status = seat.word(), seat.random.randrange(100)
    entry = seat.ledger.add(
        f"MARK; sleep {seat.random.uniform(0, 4):.1f}; echo {word}; exit {status}", status
    )
    with seat.sending(entry):
        started = seat.term.run_background(entry.command)
    yield
    _raise_if_lost(ended := job_output(seat.agent, started.job, wait=PATIENCE_S))
    expect(entry.command, (ended.state, ended.exit_code), ("done", status))
    entry.times = "once"
    seat.check_output(entry, ended.output, f"{word}\n", incomplete=ended.incomplete)


def job_kill(seat: Seat) -> Steps:
    entry, seat.is_occupied = _stubborn(seat), True
    with seat.sending(entry):
        started = seat.term.run_background(entry.command)
    seat.await_start(entry)
    yield
    _raise_if_lost(killed := kill_job(seat.agent, started.job))
    expect("a job's kill", (killed.state, killed.reason), ("killed", None))
    seat.is_occupied = False
    seat.check_same_shell()


def view(seat: Seat) -> Steps:
    word = seat.word()
    with attached(seat.person, seat.name, read_only=True) as window:
        result = seat.check(f"printf '<%s>\\n' {word}", f"<{word}>\n")
        window.wait_for(f"<{word}>")
    expect("the screen", result.incomplete or f"<{word}>" in seat.term.snapshot().lines, True)
    yield


def transfer(seat: Seat) -> Steps:
    here, there, back = (Path(f"{seat.name}.{suffix}").resolve() for suffix in ("here", "there", "back"))
    here.write_bytes(seat.random.randbytes(seat.random.randrange(300_000)))
    seat.term.upload(here, there, force=True)
    seat.term.download(there, back, force=True)
    expect("a transfer", (there.read_bytes(), back.read_bytes()), (here.read_bytes(),) * 2)
    yield


def renew(seat: Seat) -> Steps:
    seat.is_leaving = True
    if seat.random.random() < 0.5:
        seat.check("exit 7 2>/dev/null", None, 7)
        seat.term.wait_exit(timeout=PATIENCE_S)
    yield from reopen(seat)


def reopen(seat: Seat) -> Steps:
    seat.is_leaving = True
    with suppress(NoSession):
        seat.term.stop()
    seat.open()
    yield from flood(seat)


def _raise_if_lost(job: JobInfo) -> None:
    """A job has as its state what a run gives as an error."""
    if job.state == "lost":
        raise SessionEnded(f"the job was lost: {job.reason}")


def _stubborn(seat: Seat) -> Entry:
    """A program that ignores some signals, and then a command that must never run."""
    signals, more = seat.random.choice(_IGNORED_SIGNALS), seat.ledger.add("MARK")
    return seat.ledger.add(f"""sh -c 'trap "" {signals}; MARK; sleep 600'; {more.command}""", None)
