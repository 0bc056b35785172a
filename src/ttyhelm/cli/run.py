"""`wt run`."""

import sys

import click

from ttyhelm.api.results import RunResult
from ttyhelm.api.wire import MAX_COMMAND_BYTES
from ttyhelm.cli import results
from ttyhelm.cli.connection import is_fleet, open_session
from ttyhelm.cli.options import TakesCommand, command_argument, json_option, sessions_option
from ttyhelm.cli.output import report
from ttyhelm.client.session import OnOutput, Session


@click.command(cls=TakesCommand, short_help="Run a command, with its exact output and status.")
@sessions_option
@click.option(
    "--group/--stream",
    default=None,
    help="Print equal answers of sessions once (the default with a pattern), or each line as it comes.",
)
@results.timeout_option
@results.until_input_option
@click.option(
    "--adopt-shell", is_flag=True, help="What runs now (ssh, sudo -i, exec bash) is a shell: run there."
)
@click.option("--background", is_flag=True, help="Print a job's id at once; see `wt job`.")
@results.raw_option
@results.capture_option
@results.max_output_option
@json_option
@command_argument
def run(
    sessions: tuple[str, ...],
    group: bool | None,
    timeout: float,
    until_input: bool,
    adopt_shell: bool,
    background: bool,
    raw: bool,
    capture: str | None,
    max_output: int,
    words: tuple[str, ...],
) -> int:
    """Run a command in the session's shell, which keeps its state between calls, and exit with its status.

    Options go before the command. Its words are joined with spaces, as ssh does. A lone - reads it from
    stdin.

    \b
    Example:
      wt run --timeout 600 -- 'cd build && make test'
    """
    command = _read_command() if words == ("-",) else " ".join(words)
    several = is_fleet(sessions)
    if background:
        if several or until_input or raw or capture:
            raise click.UsageError("--background takes one session, and no --until-input, --raw or --capture")
        job = open_session(sessions[0] if sessions else None).run_background(command, adopt_shell=adopt_shell)
        report(job.as_dict(), job.job)
        return 0
    delivery = results.delivery(raw, max_output)

    def run_in(session: Session, on_output: OnOutput | None) -> RunResult:
        return session.run(
            command,
            timeout=timeout,
            until_input=until_input,
            adopt_shell=adopt_shell,
            capture=results.capture_for(capture, session.name) if several else capture,
            raw=raw,
            max_output=delivery["max_output"],
            on_output=on_output,
        )

    if several:
        from ttyhelm.cli.fan_out import run_on_all

        return run_on_all(sessions, run_in, group=group)
    return results.conclude(run_in(open_session(sessions[0] if sessions else None), delivery["on_output"]))


def _read_command() -> str:
    # One byte more than the limit is enough for it to be refused.
    return sys.stdin.buffer.read(MAX_COMMAND_BYTES + 1).decode(errors="surrogateescape")
