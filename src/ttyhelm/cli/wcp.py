"""`wcp`: any target, with the habits of scp."""

import os
import re
from typing import NamedTuple, NoReturn

import click

from ttyhelm.api.requests import StartSession, TransportChoice
from ttyhelm.cli.connection import client
from ttyhelm.cli.files import copy, transfer_options
from ttyhelm.cli.machine import reach
from ttyhelm.cli.options import headless_option, parse_and_run, policy_option, site_option, transport_option
from ttyhelm.cli.output import exit_after
from ttyhelm.client.session import Session
from ttyhelm.version import VERSION

# As with scp, a slash before the first colon makes a path local. An address may hold [an IPv6 host].
_REMOTE = re.compile(r"(?:\[(?P<address>(?:[^][]|\[[^][]*\])+)\]|(?P<name>[^/:]+)):(?P<path>.*)", re.DOTALL)
_BARE_ADDRESS = re.compile(r"(https?|ssh|docker|k8s|site)://")


class Place(NamedTuple):
    machine: str | None  # None is this one
    path: str


def parse_place(word: str) -> Place:
    if _BARE_ADDRESS.match(word):
        raise click.UsageError("an address goes in brackets, as in [https://term.example.com]:/var/core")
    found = _REMOTE.fullmatch(word)
    return Place(found["address"] or found["name"], found["path"] or ".") if found else Place(None, word)


@click.command(context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(VERSION, message="ttyhelm %(version)s")
@transfer_options
@site_option
@transport_option
@headless_option
@policy_option
@click.argument("words", metavar="SOURCE... DEST", nargs=-1)
def wcp(
    site: str | None,
    transport: TransportChoice | None,
    headless: bool,
    policy: str | None,
    words: tuple[str, ...],
    **options: bool,
) -> None:
    """Copy files to or from another machine through its terminal, and verify them. Run it again to resume.

    A remote path is [USER@]X:PATH. X is a live session, else a site, else a host; or an [address].

    \b
    Example:
      wcp '[https://term.example.com]:/var/crash/core' .
      wcp 'db1:logs/*.log' .
    """
    if len(words) < 2:
        raise click.UsageError("give a SOURCE and a DEST")
    *sources, destination = map(parse_place, words)
    origin, *others = {source.machine for source in sources}
    if others or (origin is None) == (destination.machine is None):
        raise click.UsageError("either DEST is remote, as X:PATH, or every SOURCE is, on one machine")
    caller = client(policy)
    request = StartSession(
        target=origin or destination.machine,
        site=site,
        transport=transport,
        headless=headless,
        cwd=str(caller.directory),
        env=dict(os.environ),
    )
    with reach(caller, request) as status:
        session = Session(caller, status.name)
        transfer = session.download if origin else session.upload
        copy(transfer, [source.path for source in sources], destination.path, options)


def main() -> NoReturn:
    exit_after(lambda: parse_and_run(wcp))
