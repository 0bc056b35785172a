"""`wt run`."""

import os
import select
import stat
import sys
from contextlib import suppress

import click

from ttyhelm.api.results import RunResult
from ttyhelm.api.wire import MAX_COMMAND_BYTES
from ttyhelm.cli import results
from ttyhelm.cli.connection import first_of, is_fleet
from ttyhelm.cli.options import TakesCommand, command_argument, json_option, sessions_option
from ttyhelm.cli.output import notify, report
from ttyhelm.client.session import OnOutput, Session

_UNREAD_INPUT = (
    "the data on stdin does not go to the command, which reads the session's terminal: "
    "to pipe it in, use `wsh -s NAME -- COMMAND`; if it is not for the command, add </dev/null"
)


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
    stdin. The command itself reads the session's terminal; to pipe data into one, use wsh.

    \b
    Example:
      wt run --timeout 600 -- 'cd build && make test'
    """
    command = _read_command() if words == ("-",) else " ".join(words)
    several = is_fleet(sessions)
    was_told = _tell_of_unread_input()
    if background:
        if several or until_input or raw or capture:
            raise click.UsageError("--background takes one session, and no --until-input, --raw or --capture")
        job = first_of(sessions).run_background(command, adopt_shell=adopt_shell)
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
    result = run_in(first_of(sessions), delivery["on_output"])
    if not was_told:  # whatever feeds the pipe may have been slower to start than we were
        _tell_of_unread_input()
    return results.conclude(result)


def _tell_of_unread_input() -> bool:
    """Says so if data waits on stdin. None is read, since it may be for the loop that we are called in."""
    if os.isatty(0) or not select.select([0], [], [], 0)[0] or stat.S_ISCHR(os.fstat(0).st_mode):
        return False
    with suppress(OSError):
        if os.lseek(0, 0, os.SEEK_CUR):  # a file that our caller is reading
            return False
    import fcntl  # most calls need not pay for these
    import termios

    with suppress(OSError):
        if any(fcntl.ioctl(0, termios.FIONREAD, bytes(4))):
            notify(_UNREAD_INPUT)
            return True
    return False


def _read_command() -> str:
    # One byte more than the limit is enough for it to be refused.
    return sys.stdin.buffer.read(MAX_COMMAND_BYTES + 1).decode(errors="surrogateescape")
