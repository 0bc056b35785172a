"""To add a benchmark, write a function that returns rows and list it here. Its docstring is its heading."""

import os
import platform
import sys
from collections.abc import Callable
from functools import partial, update_wrapper
from pathlib import Path

import click

from benchmarks.against import against
from benchmarks.coding_job import coding_job
from benchmarks.correctness import cases
from benchmarks.debugger import gdb_step
from benchmarks.durable import durable, durable_pipe, durable_typing
from benchmarks.guard import sandbox, verdict
from benchmarks.harness import Row, WrongResult
from benchmarks.latency import api, cli, neighbour
from benchmarks.memory import memory
from benchmarks.page import page_echo, page_flood
from benchmarks.remote import jupyter, sign_on, ttyd
from benchmarks.scale import growth, idle
from benchmarks.scratch import scratch_home
from benchmarks.slow_link import slow_link
from benchmarks.throughput import short_lines, throughput
from benchmarks.transfer import transfer, transfer_memory

BENCHMARKS = {
    benchmark.__name__: benchmark
    for benchmark in (
        cases,
        api,
        cli,
        neighbour,
        throughput,
        short_lines,
        memory,
        idle,
        growth,
        ttyd,
        jupyter,
        sign_on,
        gdb_step,
        coding_job,
        transfer,
        transfer_memory,
        slow_link,
        durable,
        durable_pipe,
        durable_typing,
        verdict,
        sandbox,
        page_echo,
        page_flood,
    )
}
COMPARABLE: dict[str, Callable[[Path], list[Row]]] = {
    benchmark.__name__: benchmark for benchmark in (slow_link, durable_pipe, coding_job)
}


@click.command()
@click.argument("names", nargs=-1, type=click.Choice(list(BENCHMARKS)))
@click.option(
    "--against",
    "venv",
    type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path),
    metavar="VENV",
    help=f"Compare with the ttyhelm in this virtual environment: in {' or '.join(COMPARABLE)}, else in runs.",
)
def main(names: tuple[str, ...], venv: Path | None) -> None:
    """Run the named benchmarks, or all of them. Exits with 1 if a result is wrong or a target is missed."""
    chosen: dict[str, Callable[[], list[Row]]] = {name: BENCHMARKS[name] for name in names}
    if venv:
        if not (venv / "bin" / "wt").exists():
            raise click.BadParameter(f"{venv} has no bin/wt; install ttyhelm in it", param_hint="--against")
        for compared in [COMPARABLE[name] for name in names if name in COMPARABLE] or [against]:
            chosen[compared.__name__] = update_wrapper(partial(compared, venv), compared)
    machine = (
        f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}"
    )
    click.echo(f"{machine}, Python {platform.python_version()}")
    missed = False
    for name, benchmark in (chosen or BENCHMARKS).items():
        click.echo(f"\n{name}: {benchmark.__doc__}")
        try:
            with scratch_home():
                rows = benchmark()
        except WrongResult as error:
            raise click.ClickException(f"wrong result: {error}") from error
        for row in rows:
            click.echo(row)
            missed |= row.missed
    sys.exit(missed)


if __name__ == "__main__":
    main(prog_name="python -m benchmarks")
