"""`wt wait`, `wt output` and `wt interrupt`: what follows a run or a keystroke."""

import click

from ttyhelm.cli import results
from ttyhelm.cli.connecting import open_session
from ttyhelm.cli.options import json_option, session_option
from ttyhelm.cli.printing import STILL_RUNNING, notify, report, wants_json


@click.command(short_help="Wait for a run to finish, for text, for quiet or for the end.")
@session_option
@click.option(
    "--done", is_flag=True, help="For the run that was left running: prints the rest, exits with its status."
)
@click.option("--text", metavar="REGEX", help="For a match in what has come since the last input.")
@click.option("--quiet", type=click.FloatRange(min=0), metavar="S", help="For S seconds with no output.")
@click.option("--exit", "exited", is_flag=True, help="For the session's own program to end.")
@results.timeout_option
@click.option("--run", type=int, metavar="N", help="With --done, this run rather than the latest.")
@results.until_input_option
@results.raw_option
@results.capture_option
@results.max_output_option
@json_option
def wait(
    name: str | None,
    done: bool,
    text: str | None,
    quiet: float | None,
    exited: bool,
    timeout: float,
    run: int | None,
    until_input: bool,
    raw: bool,
    capture: str | None,
    max_output: int,
) -> int:
    """Wait for one thing. The echo of what was typed never counts as text.

    \b
    Example:
      wt wait --text 'Listening on \\d+' --timeout 30
    """
    if [done, text is not None, quiet is not None, exited].count(True) != 1:
        raise click.UsageError("give one of --done, --text, --quiet and --exit")
    if not done and (run is not None or until_input or raw or capture):
        raise click.UsageError("--run, --until-input, --raw and --capture go with --done")
    session = open_session(name)
    if done:
        delivery = results.delivery(raw, max_output)
        return results.conclude(
            session.wait_done(run, timeout=timeout, until_input=until_input, capture=capture, **delivery)
        )
    if text is not None:
        waited = session.wait_text(text, timeout=timeout)
    elif quiet is not None:
        waited = session.wait_quiet(quiet, timeout=timeout)
    else:
        waited = session.wait_exit(timeout=timeout)
    report(waited.as_dict(), waited.match)
    if not waited.matched and not wants_json():
        notify(f"it did not happen in {timeout:g} s; `wt snapshot` shows the screen")
    return 0 if waited.matched else STILL_RUNNING


@click.command(short_help="Print all of an earlier run's output.")
@session_option
@results.raw_option
@json_option
@click.argument("run", type=int, required=False)
def output(name: str | None, raw: bool, run: int | None) -> None:
    """Print all that a run has printed, from the journal. RUN is its number in `wt log`; default: the last.

    \b
    Example:
      wt output 7 | grep -i error
    """
    results.conclude(open_session(name).output(run, **results.delivery(raw, max_output=0)))


@click.command(short_help="Press Ctrl-C.")
@session_option
@json_option
def interrupt(name: str | None) -> int:
    """Press Ctrl-C, and wait up to 2 s for the run to end. Exits 124 if it goes on.

    \b
    Example:
      wt interrupt -s build
    """
    outcome = open_session(name).interrupt()
    report(outcome.as_dict())
    if outcome.state == "running" and not wants_json():
        notify("it goes on; `wt snapshot` shows the screen, and `wt session stop` ends everything")
    return STILL_RUNNING if outcome.state == "running" else 0
