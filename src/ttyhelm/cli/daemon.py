"""`wt daemon`."""

import click

from ttyhelm.api.results import DaemonInfo
from ttyhelm.cli.connection import client
from ttyhelm.cli.options import json_option
from ttyhelm.cli.output import report
from ttyhelm.client.daemon import daemon_status, restart_daemon, stop_daemon


@click.group(short_help="Look at, stop or restart the daemon.")
def daemon() -> None:
    """The daemon holds the sessions. It starts on first use, and leaves when it has been idle for a while.

    \b
    Example:
      wt daemon status
    """


@daemon.command()
@json_option
def status() -> None:
    """Say whether the daemon runs, without starting it.

    \b
    Example:
      wt daemon status --json
    """
    _describe(daemon_status(client()))


@daemon.command()
@json_option
def stop() -> None:
    """Stop the daemon and every session.

    \b
    Example:
      wt daemon stop
    """
    stopped = stop_daemon(client())
    report({"running": False, "pid": stopped and stopped.pid})


@daemon.command()
@json_option
def restart() -> None:
    """Replace the daemon, as after an upgrade. Local and ssh sessions go on.

    \b
    Example:
      wt daemon restart
    """
    _describe(restart_daemon(client()))


def _describe(info: DaemonInfo | None) -> None:
    if info:
        text = f"running: pid {info.pid}, version {info.version}, {info.sessions} live sessions"
        report({"running": True, **info.as_dict()}, text)
    else:
        report({"running": False, "pid": None}, "not running")
