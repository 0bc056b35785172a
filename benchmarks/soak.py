"""Keeps 50 mixed sessions at work, checks every result, and looks for growth in the daemon."""

import os
import random
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import cycle
from pathlib import Path
from threading import Event
from typing import NamedTuple

import click
import psutil

import ttyhelm
from benchmarks.harness import Row, WrongResult
from benchmarks.scratch import daemon_process, scratch_home
from tests.support.programs import SHELLS
from tests.support.sshd import serve_sshd
from tests.support.ttyd import serve_ttyd
from ttyhelm.api.requests import Attach
from ttyhelm.client.jobs import job_output
from ttyhelm.client.link import Client, Listener

SESSIONS = 50
WORKERS = 5
PAUSE_S = 0.5
PATIENCE_S = 60
SETTLE_S = 15  # quiet screens are compacted within this
SCROLLBACK = 1000  # each session fills it at once, so that filling it is not taken for growth
SETTINGS = f"scrollback = {SCROLLBACK}\njournal.max_session_mb = 4\n"


def expect(what: str, found: object, wanted: object) -> None:
    if found != wanted:
        raise WrongResult(f"{what} gave {found!r:.200}, not {wanted!r:.200}")


class Viewer(Listener):
    shown = b""

    def data(self, data: bytes) -> None:
        self.shown += data


class Seat:
    """One of the sessions, and what can be done to it. Every other seat keeps its first session."""

    def __init__(self, number: int, start: Callable[..., ttyhelm.Session]) -> None:
        self._name = f"soak-{number}"
        self._start = start
        self._lasts = number // 6 % 2 == 0
        self._random = random.Random(number)
        self._kept = ""  # what the shell's variable should hold
        self._open()

    def act(self) -> str:
        weights = {self.run: 10, self.flood: 2, self.answer: 2, self.interrupt: 1, self.job: 1}
        weights |= {self.view: 2, self.transfer: 2, self.renew: 0 if self._lasts else 2}
        (action,) = self._random.choices(list(weights), list(weights.values()))
        try:
            action()
        except (WrongResult, ttyhelm.Error, TimeoutError) as error:
            raise WrongResult(f"{self._name}, {action.__name__}: {error}") from error
        return action.__name__

    def run(self) -> None:
        word, status, before = self._word(), self._random.randrange(100), self._kept
        self._kept = word
        self._check(f'echo "$KEPT é {word}"; KEPT={word}; (exit {status})', f"{before} é {word}\n", status)

    def flood(self) -> None:
        count = self._random.randrange(2 * SCROLLBACK, 30 * SCROLLBACK)
        self._check(f"seq {count}", "".join(f"{number}\n" for number in range(1, count + 1)))

    def answer(self) -> None:
        word = self._word()
        run = self._leave_running('echo Name:; read -r name; echo "<$name>"', "^Name:$")
        self._term.send(word, enter=True)
        result = self._term.wait_done(run, timeout=PATIENCE_S)
        expect("an answer", (result.exit_code, result.output.splitlines()[-1:]), (0, [f"<{word}>"]))

    def interrupt(self) -> None:
        run = self._leave_running("sh -c 'echo asleep; exec sleep 600'", "^asleep$")
        self._term.interrupt()
        expect("Ctrl-C", self._term.wait_done(run, timeout=PATIENCE_S).exit_code, 130)

    def job(self) -> None:
        word = self._word()
        started = self._term.run_background(f"sleep 0.1; echo {word}; exit 3")
        ended = job_output(Client(), started.job, wait=PATIENCE_S)
        expect("a job", (ended.exit_code, ended.output), (3, f"{word}\n"))

    def view(self) -> None:
        """The viewer leaves without a word, as a closed window does."""
        word, viewer = self._word(), Viewer()
        with Client().exchange(Attach(session=self._name, cols=100, rows=30, read_only=True), viewer) as view:
            view.link.socket.settimeout(PATIENCE_S)
            self._check(f"printf '<%s>\\n' {word}", f"<{word}>\n")
            while f"<{word}>".encode() not in viewer.shown:
                view.link.receive()
                view.take_frames()
        expect("the screen", f"<{word}>" in self._term.snapshot().lines, True)

    def transfer(self) -> None:
        here, there, back = (Path(f"{self._name}.{suffix}") for suffix in ("here", "there", "back"))
        here.write_bytes(self._random.randbytes(self._random.randrange(300_000)))
        self._term.upload(here, there, force=True)
        self._term.download(there, back, force=True)
        expect("a transfer", (there.read_bytes(), back.read_bytes()), (here.read_bytes(),) * 2)

    def renew(self) -> None:
        if self._random.random() < 0.5:
            self._term.stop()
        else:
            self._check("exit 7 2>/dev/null", None, 7)
            self._term.wait_exit(timeout=PATIENCE_S)
        self._open()

    def _open(self) -> None:
        self._term = self._start(name=self._name, policy="open")
        self._kept = ""
        self.flood()

    def _check(self, command: str, output: str | None, status: int = 0) -> None:
        result = self._term.run(command, timeout=PATIENCE_S)
        expect(command, (result.exit_code, result.incomplete), (status, False))
        if output is not None:
            expect(command, result.output, output)

    def _leave_running(self, command: str, sign: str) -> int:
        result = self._term.run(command, timeout=0.1)
        expect(command, result.state, "running")
        expect(command, sign in result.output or self._term.wait_text(sign, timeout=PATIENCE_S).matched, True)
        return result.run

    def _word(self) -> str:
        return self._random.randbytes(6).hex()


class Usage(NamedTuple):
    megabytes: float
    descriptors: int
    processes: int


def measure() -> Usage:
    """Of the daemon at rest. Descriptors include the keeper's, and processes are all of this home's."""
    time.sleep(SETTLE_S)
    daemon = daemon_process()
    keeper = psutil.Process(ttyhelm.session("soak-0").status().pid).parent()
    assert keeper
    everyone = psutil.process_iter(["environ"])
    ours = [each for each in everyone if (each.info["environ"] or {}).get("HOME") == os.environ["HOME"]]
    zombies = [child for child in keeper.children() + daemon.children() if child not in ours]
    descriptors = daemon.num_fds() + keeper.num_fds()
    return Usage(daemon.memory_info().rss / 1e6, descriptors, len(ours + zombies))


def work(seats: list[Seat], seconds: float) -> Counter[str]:
    """How often each thing was done. The first wrong result ends it."""
    end, failed = time.monotonic() + seconds, Event()

    def go_round(own: list[Seat]) -> Counter[str]:
        done: Counter[str] = Counter()
        try:
            for seat in cycle(own):
                if failed.wait(PAUSE_S) or time.monotonic() > end:
                    break
                done[seat.act()] += 1
        except BaseException:
            failed.set()
            raise
        return done

    with ThreadPoolExecutor(WORKERS) as pool:
        return sum(pool.map(go_round, (seats[first::WORKERS] for first in range(WORKERS))), Counter())


@contextmanager
def mixed_seats() -> Iterator[list[Seat]]:
    with scratch_home(), ExitStack() as servers:
        os.environ["PYTHONPATH"] = str(Path(ttyhelm.__file__).parents[1])  # the daemon is of the same copy
        Path(".zshrc").touch()  # without one, zsh asks questions
        Path("wt").mkdir()
        Path("wt/config.toml").write_text(SETTINGS)
        place = {"env": dict(os.environ), "cwd": Path.cwd()}
        ttyd, sshd = (servers.enter_context(serve(**place)) for serve in (serve_ttyd, serve_sshd))
        os.environ["PATH"] = sshd.path
        kinds = [partial(ttyhelm.start, program=shell) for shell in SHELLS.values()]
        kinds += [partial(ttyhelm.start, server.url) for server in (ttyd, sshd)]
        yield [Seat(number, kinds[number % len(kinds)]) for number in range(SESSIONS)]


def growth(warm: Usage, last: Usage) -> list[Row]:
    rows = []
    for name, before, after in zip(Usage._fields, warm, last, strict=True):
        limit = 1.1 if name == "megabytes" else 1
        rows.append(Row(f"{name}: {before:.0f}, then {after:.0f}", after / before, "x", ("<=", limit)))
    return rows


@click.command()
@click.option("--minutes", type=click.FloatRange(min=0, min_open=True), default=30, show_default=True)
def main(minutes: float) -> None:
    """The first sixth of the time is warming up. Exits with 1 on a wrong result, or on growth after that."""
    usages, done = [], Counter[str]()
    try:
        with mixed_seats() as seats:
            for sixth in range(1, 7):
                done += work(seats, minutes * 10)
                usages.append(usage := measure())
                figures = ", ".join(f"{value:.0f} {name}" for name, value in usage._asdict().items())
                click.echo(f"{sixth * minutes / 6:5.1f} min: {done.total()} actions; {figures}")
    except WrongResult as error:
        raise click.ClickException(f"wrong result: {error}") from error
    click.echo("All were right: " + ", ".join(f"{count} {name}" for name, count in done.most_common()))
    rows = growth(usages[0], usages[-1])
    for row in rows:
        click.echo(row)
    sys.exit(any(row.missed for row in rows))


if __name__ == "__main__":
    main(prog_name="python -m benchmarks.soak")
