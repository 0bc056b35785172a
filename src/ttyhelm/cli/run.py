"""`wt run`."""

import sys

import click

from ttyhelm.api.results import RunResult
from ttyhelm.api.wire import MAX_COMMAND_BYTES
from ttyhelm.cli import results
from ttyhelm.cli.connection import open_session
from ttyhelm.cli.options import TakesCommand, command_argument, json_option
from ttyhelm.cli.output import report
from ttyhelm.client.session import OnOutput, Session


@click.command(cls=TakesCommand, short_help="Run a command, with its exact output and status.")
@click.option(
    "-s",
    "--session",
    "sessions",
    multiple=True,
    envvar="WT_SESSION",
    metavar="NAME",
    help="Default: $WT_SESSION, else this workspace's. Give several to run side by side.",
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
    sessions = tuple(dict.fromkeys(sessions))
    if background:
        if len(sessions) > 1 or until_input or raw or capture:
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
            capture=_beside(capture, session.name) if capture and len(sessions) > 1 else capture,
            raw=raw,
            max_output=delivery["max_output"],
            on_output=on_output,
        )

    if len(sessions) > 1:
        from ttyhelm.cli.fan_out import run_on_all

        return run_on_all(sessions, run_in)
    return results.conclude(run_in(open_session(sessions[0] if sessions else None), delivery["on_output"]))


def _beside(capture: str, session: str | None) -> str:
    """X.raw.log becomes X.SESSION.raw.log."""
    return f"{capture.removesuffix('.log').removesuffix('.raw')}.{session}.raw.log"


def _read_command() -> str:
    # One byte more than the limit is enough for it to be refused.
    return sys.stdin.buffer.read(MAX_COMMAND_BYTES + 1).decode(errors="surrogateescape")
