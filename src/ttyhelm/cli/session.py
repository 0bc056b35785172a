"""`wt session` and `wt status`."""

import os
from pathlib import Path

import click

from ttyhelm.api.requests import ListSessions, StartSession, TransportChoice
from ttyhelm.api.results import Status
from ttyhelm.cli.connection import client, open_session, start_session
from ttyhelm.cli.options import (
    TakesProgram,
    headless_option,
    json_option,
    policy_option,
    session_option,
    site_option,
    transport_option,
)
from ttyhelm.cli.output import report, table


@click.group()
def session() -> None:
    """Start, list and stop sessions.

    \b
    Example:
      wt session start http://127.0.0.1:7681 -s lab
    """


@session.command(cls=TakesProgram, short_help="Start a session, or reuse the live one of that name.")
@click.argument("target", required=False, metavar="[TARGET] [-- PROGRAM ARG...]")
@session_option
@click.option("--target-ip", metavar="HOST", help="A host to reach through --site or default_site.")
@site_option
@transport_option
@headless_option
@click.option("--like", metavar="SESSION", help="Open a second shell on that session's target.")
@click.option("--cols", type=int, help="Default: 100.")
@click.option("--rows", type=int, help="Default: 30.")
@click.option(
    "--encoding", metavar="NAME", help="The far side's, such as gbk. Default: the site's, or UTF-8."
)
@click.option("--cwd", metavar="DIR", default="", help="Where a local session starts.")
@policy_option
@click.option("--record/--no-record", default=True, help="Keep its output after it ends (the default).")
@json_option
def start(
    target: str | None,
    name: str | None,
    target_ip: str | None,
    site: str | None,
    transport: TransportChoice | None,
    headless: bool,
    like: str | None,
    cols: int | None,
    rows: int | None,
    encoding: str | None,
    cwd: str,
    policy: str | None,
    record: bool,
    program: list[str],
) -> None:
    """Start a session on TARGET.

    That is `local`, a web terminal's address, a site, a host behind a site, or
    ssh://[USER@]HOST[:PORT], docker://CONTAINER or k8s://NAMESPACE/POD[/CONTAINER].
    site://SITE/HOST names a site and a host in one word.
    With none, a remote session that dropped is connected again, and a new name is local.

    \b
    Example:
      wt session start -s debug -- gdb ./app core
    """
    caller = client(policy)
    request = StartSession(
        session=name,
        target=target,
        host=target_ip,
        site=site,
        transport=transport,
        headless=headless,
        like=like,
        program=program or None,
        cwd=str(caller.directory / Path(cwd).expanduser()),
        env=dict(os.environ),
        cols=cols,
        rows=rows,
        encoding=encoding,
        record=record,
    )
    started = start_session(caller, request)
    report(started.as_dict(), started.name)


@session.command("list")
@click.option("--all", "ended", is_flag=True, help="Ended ones too.")
@json_option
def list_sessions(ended: bool) -> None:
    """List the live sessions.

    \b
    Example:
      wt session list --all
    """
    found = client().call(ListSessions(ended=ended))
    rows = [[each.name, each.target, each.transport, each.state, _activity(each)] for each in found]
    report({"sessions": found}, table([["NAME", "TARGET", "TRANSPORT", "STATE", "DOING"], *rows]))


@session.command()
@session_option
@json_option
def status(name: str | None) -> None:
    """Show a session's state.

    \b
    Example:
      wt status -s lab
    """
    fields = open_session(name).status().as_dict()
    shown = [[key, str(value)] for key, value in fields.items() if value is not None and key != "started_at"]
    report(fields, table(shown))


@session.command()
@session_option
@json_option
def stop(name: str | None) -> None:
    """End a session and all that it started.

    \b
    Example:
      wt session stop -s lab
    """
    report(open_session(name).stop().as_dict())


def _activity(status: Status) -> str:
    return (status.reason or status.running or "")[:60]
