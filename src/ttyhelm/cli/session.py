"""`wt session` and `wt status`."""

import os
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from ttyhelm.api.requests import ListSessions, StartSession, TransportChoice
from ttyhelm.api.results import Status
from ttyhelm.cli.connection import client, first_of, fleet_names, is_fleet, start_session
from ttyhelm.cli.fleet import names_of, on_sessions, report_each, start_each
from ttyhelm.cli.options import (
    TakesProgram,
    durable_option,
    headless_option,
    json_option,
    policy_option,
    session_option,
    sessions_option,
    site_option,
    transport_option,
)
from ttyhelm.cli.output import local_time, report, table
from ttyhelm.client.session import Session


@click.group()
def session() -> None:
    """Start, list and stop sessions.

    \b
    Example:
      wt session start http://127.0.0.1:7681 -s lab
    """


@session.command(cls=TakesProgram, short_help="Start a session, or reuse the live one of that name.")
@click.argument("targets", nargs=-1, metavar="[TARGET] [-- PROGRAM ARG...]")
@session_option
@click.option("--each", is_flag=True, help="Start a session for each of several TARGETs, named for it.")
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
@durable_option
@policy_option
@click.option("--record/--no-record", default=True, help="Keep its output after it ends (the default).")
@json_option
def start(
    targets: tuple[str, ...],
    name: str | None,
    each: bool,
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
    durable: bool | None,
    program: list[str],
) -> int:
    """Start a session on TARGET.

    That is `local`, a web terminal's address, a site, a host behind a site, or
    ssh://[USER@]HOST[:PORT], docker://CONTAINER or k8s://NAMESPACE/POD[/CONTAINER].
    site://SITE/HOST names a site and a host in one word.
    With none, a remote session that dropped is connected again, and a new name is local.

    \b
    Example:
      wt session start -s debug -- gdb ./app core
      wt session start --each --site prod web1 web2 web3
    """
    is_named = click.get_current_context().get_parameter_source("name") is ParameterSource.COMMANDLINE
    if each and (not targets or is_named or like is not None or target_ip is not None):
        raise click.UsageError("--each takes TARGETs, and no -s, --like or --target-ip")
    caller = client(policy)
    request = StartSession(
        session=name,
        target=targets[0] if targets else None,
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
        durable=durable,
    )
    if each:
        return start_each(targets, request, policy)
    started = start_session(caller, request)
    report(started.as_dict(), started.name)
    return 0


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
    report({"sessions": found}, _listing(found))


@session.command()
@sessions_option
@json_option
def status(sessions: tuple[str, ...]) -> int:
    """Show a session's state.

    \b
    Example:
      wt status -s lab
    """
    if is_fleet(sessions):
        return report_each(on_sessions(fleet_names(sessions), Session.status), _listing)
    fields = first_of(sessions).status().as_dict()
    shown = [[key, _shown(key, value)] for key, value in fields.items() if value is not None]
    report(fields, table(shown))
    return 0


@session.command()
@sessions_option
@json_option
def stop(sessions: tuple[str, ...]) -> int:
    """End a session and all that it started.

    \b
    Example:
      wt session stop -s lab
    """
    if is_fleet(sessions):
        return report_each(on_sessions(fleet_names(sessions), Session.stop), names_of)
    report(first_of(sessions).stop().as_dict())
    return 0


def _shown(key: str, value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, list):
        return ", ".join(value)
    return local_time(value) if key.endswith("_at") else str(value)


def _listing(found: list[Status]) -> str:
    rows = [
        [each.name, each.target, each.transport, each.state, (each.reason or each.running or "")[:60]]
        for each in found
    ]
    return table([["NAME", "TARGET", "TRANSPORT", "STATE", "DOING"], *rows])
