"""`wt wait` and `wt interrupt`: what follows a run or a keystroke."""

import click

from ttyhelm.api.results import OperationInfo, RunResult
from ttyhelm.cli import results
from ttyhelm.cli.connection import first_of, fleet_names, is_fleet
from ttyhelm.cli.durations import parse_seconds
from ttyhelm.cli.options import json_option, sessions_option
from ttyhelm.cli.output import STILL_RUNNING, one_line, remark, report
from ttyhelm.client.session import OnOutput, Session


@click.command(short_help="Wait for a run, a job or an approval, for text, for quiet or for the end.")
@sessions_option
@click.option(
    "--done", is_flag=True, help="For the run that was left running: prints the rest, exits with its status."
)
@click.option("--text", metavar="REGEX", help="For a match in new output. Prints its line.")
@click.option("--quiet", type=parse_seconds, metavar="S", help="For S seconds with no output.")
@click.option("--exit", "exited", is_flag=True, help="For the session's own program to end.")
@results.timeout_option
@click.option("--run", type=int, metavar="N", help="With --done, this run rather than the latest.")
@results.until_input_option
@results.raw_option
@results.capture_option
@results.max_output_option
@json_option
@click.argument("ids", metavar="[ID]...", nargs=-1)
def wait(
    ids: tuple[str, ...],
    sessions: tuple[str, ...],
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
    """Wait for one thing. An ID is a run's number or id, a crew turn's id, a pane, a job, or a held request.
    With several, the first that ends or needs someone is reported, and its status is ours.

    Text that you have been given, or that is the echo of what was typed, is no match. If the command ends
    with no match, the exit status is 1.

    \b
    Example:
      wt wait --text 'Listening on \\d+' --timeout 30
    """
    if [bool(ids), done, text is not None, quiet is not None, exited].count(True) != 1:
        raise click.UsageError("give IDs, or one of --done, --text, --quiet and --exit")
    if not done and (run is not None or until_input or raw or capture):
        raise click.UsageError("--run, --until-input, --raw and --capture go with --done")
    if not done and len(set(sessions)) > 1:
        raise click.UsageError("only --done takes several sessions")
    session = first_of(sessions)
    if ids:
        return _conclude(session.wait_any(*ids, timeout=timeout))
    if done:
        delivery = results.delivery(raw, max_output)

        def rest_of(each: Session, on_output: OnOutput | None) -> RunResult:
            return each.wait_done(
                run,
                timeout=timeout,
                until_input=until_input,
                capture=capture if each is session else results.capture_for(capture, each.name),
                raw=raw,
                max_output=delivery["max_output"],
                on_output=on_output,
            )

        if is_fleet(sessions):
            from ttyhelm.cli.fan_out import run_on_all

            return run_on_all(sessions, rest_of)
        return results.conclude(rest_of(session, delivery["on_output"]))
    if text is not None:
        waited = session.wait_text(text, timeout=timeout)
    elif quiet is not None:
        waited = session.wait_quiet(quiet, timeout=timeout)
    else:
        waited = session.wait_exit(timeout=timeout)
    report(waited.as_dict(), waited.line)
    if waited.matched:
        return 0
    if waited.state == "done":
        status = "" if waited.exit_code is None else f", with status {waited.exit_code}"
        remark(f"the command ended first{status}; `wt wait --done` gives the rest of its output")
        return 1
    given = ", and output that you were already given is no match" * (text is not None)
    remark(f"it did not happen in {timeout:g} s{given}; `wt snapshot` shows the screen")
    return STILL_RUNNING


def _conclude(info: OperationInfo) -> int:
    status = "" if info.exit_code is None else f", exit {info.exit_code}"
    report(
        info.as_dict(),
        one_line(f"{info.id}: {info.state}{status}" + (f": {info.reason}" if info.reason else "")),
    )
    if info.state == "done":
        return info.exit_code or 0
    return 1 if info.state in ("failed", "killed", "lost", "denied", "withdrawn", "stale") else STILL_RUNNING


@click.command(short_help="Press Ctrl-C.")
@sessions_option
@click.option("--force", is_flag=True, help="End a program that ignores Ctrl-C, and the rest of its line.")
@json_option
def interrupt(sessions: tuple[str, ...], force: bool) -> int:
    """Press Ctrl-C, and wait up to 2 s for the run to end. Exits 124 if it goes on.

    \b
    Example:
      wt interrupt -s build
    """
    if is_fleet(sessions):
        from ttyhelm.cli.fleet import on_sessions, report_each

        outcomes = on_sessions(fleet_names(sessions), lambda each: each.interrupt(force=force))
        going_on = [name for name, each in outcomes.items() if getattr(each, "state", None) == "running"]
        if going_on:
            remark(f"it goes on in {', '.join(going_on)}; `wt interrupt --force` ends it")
        return report_each(outcomes) or STILL_RUNNING * bool(going_on)
    outcome = first_of(sessions).interrupt(force=force)
    report(outcome.as_dict())
    if outcome.state == "running":
        remark("it goes on; `wt snapshot` shows the screen, and `wt interrupt --force` ends it")
    return STILL_RUNNING if outcome.state == "running" else 0
