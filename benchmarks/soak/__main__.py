"""The soak's command: four stretches with one daemon, and two in which it is restarted and killed."""

import os
import random
import shutil
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import cycle
from pathlib import Path

import click

import ttyhelm
from benchmarks.harness import WrongResult
from benchmarks.scratch import scratch_home
from benchmarks.soak.commands import SCROLLBACK
from benchmarks.soak.driver import Driver, work
from benchmarks.soak.outages import Outages
from benchmarks.soak.seat import Seat
from benchmarks.soak.usage import growth, measure
from tests.support.programs import SHELLS
from tests.support.sshd import serve_sshd
from tests.support.ttyd import serve_ttyd
from ttyhelm.paths import Home

SESSIONS = 50
STRETCHES, CALM_STRETCHES = 6, 4
SETTINGS = f"scrollback = {SCROLLBACK}\njournal.max_session_mb = 4\n"


@contextmanager
def mixed_seats(outages: Outages, seed: int) -> Iterator[list[Driver]]:
    """After a fault, the journals and the daemon's log are kept."""
    with scratch_home(), ExitStack() as servers:
        os.environ["PYTHONPATH"] = str(Path(ttyhelm.__file__).parents[1])  # the daemon is of the same copy
        Path(".zshrc").touch()  # without one, zsh asks questions
        Path("wt").mkdir()
        Path("wt/config.toml").write_text(SETTINGS)
        place = {"env": dict(os.environ), "cwd": Path.cwd()}
        ttyd, sshd = (servers.enter_context(serve(**place)) for serve in (serve_ttyd, serve_sshd))
        os.environ["PATH"] = sshd.path
        kinds = {name: partial(ttyhelm.start, program=shell) for name, shell in SHELLS.items()}
        kinds |= {"ttyd": partial(ttyhelm.start, ttyd.url), "ssh": partial(ttyhelm.start, sshd.url)}
        drivers = [
            Driver(Seat(f"soak-{number}", kind, kinds[kind], outages, seed), lasts=number // 6 % 2 == 0)
            for number, kind in zip(range(SESSIONS), cycle(kinds))
        ]
        try:
            yield drivers
        finally:
            if any(driver.faults for driver in drivers) or _daemon_complained():
                kept = tempfile.mkdtemp(prefix="ttyhelm-soak-")
                shutil.copytree("wt", kept, ignore=shutil.ignore_patterns("*.sock"), dirs_exist_ok=True)
                click.echo(f"The journals and the daemon's log are in {kept}")


def _daemon_complained() -> bool:
    return "Traceback" in Home.from_environment().daemon_log.read_text()


@click.command()
@click.option("--minutes", type=click.FloatRange(min=0, min_open=True), default=30, show_default=True)
@click.option("--seed", type=int, help="For the choice of actions; their timing still varies.")
def main(minutes: float, seed: int | None) -> None:
    """Exits with 1 on a fault, or on growth after the first sixth of the time, which is warming up."""
    seed = random.randrange(10_000) if seed is None else seed
    click.echo(f"Seed {seed}")
    outages, usages = Outages(seed), []
    try:
        with mixed_seats(outages, seed) as drivers:
            for stretch in range(1, STRETCHES + 1):
                work(drivers, minutes * 60 / STRETCHES, outages if stretch > CALM_STRETCHES else None)
                usages.append(usage := measure())
                done = sum((driver.done for driver in drivers), Counter[str]())
                figures = ", ".join(f"{value:.0f} {name}" for name, value in usage.figures.items())
                click.echo(f"{stretch * minutes / STRETCHES:5.1f} min: {done.total()} actions; {figures}")
                if usage.commands.total() > usages[0].commands.total():
                    click.echo("\n".join(f"    new: {each}" for each in usage.commands - usages[0].commands))
            complained = _daemon_complained()
    except WrongResult as error:
        raise click.ClickException(f"wrong result: {error}") from error
    faults = complained + sum(driver.faults for driver in drivers)
    click.echo(", ".join(f"{count} {name}" for name, count in done.most_common()))
    cut_off, begun = sum(driver.cut_off for driver in drivers), Counter(outages.begun)
    click.echo(f"{begun['restart']} restarts and {begun['kill']} kills cut off {cut_off} actions")
    click.echo(f"{sum(each.second_terminals for each in drivers)} sessions then had a second job terminal")
    click.echo(f"{faults} faults" + ", with a traceback in the daemon's log" * complained)
    rows = growth("one daemon", usages[0], usages[CALM_STRETCHES - 1])
    rows += growth("after the outages", usages[0], usages[-1], ("descriptors", "processes"))
    for row in rows:
        click.echo(row)
    sys.exit(bool(faults) or any(row.missed for row in rows))


if __name__ == "__main__":
    main(prog_name="python -m benchmarks.soak")
