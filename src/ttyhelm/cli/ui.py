"""`wt ui`, `wt ask-human` and `wt hand-back`."""

import os
import subprocess
import sys
from html import escape
from pathlib import Path

import click

from ttyhelm.api.viewers import ASK_TIMEOUT_S, ServePage
from ttyhelm.cli.connection import client, open_session
from ttyhelm.cli.durations import parse_seconds
from ttyhelm.cli.options import json_option, session_option
from ttyhelm.cli.output import STILL_RUNNING, notify, one_line, remark, report
from ttyhelm.display import can_show_window


@click.command(short_help="Watch every session in a browser, and take the keyboard.")
@click.option(
    "--port", type=click.IntRange(0, 65535), help="Default: 8760 if it is free. 0 picks a free one."
)
@click.option("--no-open", is_flag=True, help="Only print the address.")
@json_option
def ui(port: int | None, no_open: bool) -> None:
    """Print the page's address, open it, and return. Whoever has the address can type as you.

    \b
    Example:
      wt ui
    """
    caller = client()
    page = caller.call(ServePage(port=port, env=dict(os.environ)))
    report({"url": page.url}, page.url)
    if not no_open:
        _open_browser(page.url_for_once, caller.home.state / "open.html")


@click.command(short_help="Ask a human to do something at the keyboard, and wait.")
@session_option
@click.option(
    "--timeout",
    type=parse_seconds,
    default=ASK_TIMEOUT_S,
    metavar="S",
    help="Then withdraw it and exit 124. Default: 600. 0 is no limit.",
)
@json_option
@click.argument("message")
def ask_human(name: str | None, timeout: float, message: str) -> int:
    """Show MESSAGE in the page, wait until a human hands back, and print their note.

    If the command that is running ends before anybody comes, so does the ask, with exit status 1.

    \b
    Example:
      wt ask-human 'Please type your sudo password'
    """
    answer = open_session(name).ask_human(message, timeout=timeout)
    report(answer.as_dict(), one_line(answer.note) or None)
    remark(*answer.takeover_remarks)
    if answer.state == "done":
        return 0
    if answer.reason:
        notify(answer.reason)
        return 1
    notify(f"nobody handed back within {timeout:g} s, and the message was withdrawn")
    return STILL_RUNNING


@click.command(short_help="Give the keyboard back to the agent.")
@session_option
@json_option
@click.argument("note", default="")
def hand_back(name: str | None, note: str) -> None:
    """Give the keyboard back. An agent that waits in `wt ask-human` gets NOTE.

    \b
    Example:
      wt hand-back 'the password is in'
    """
    open_session(name).hand_back(note)
    report({})


def _open_browser(url: str, detour: Path) -> None:
    """By way of a private file, because other users can read a browser's command line."""
    if not (can_show_window(os.environ) or os.environ.get("BROWSER")):
        notify("there is no display here: open that address in a browser")
        return
    detour.touch(mode=0o600)
    detour.write_text(f'<!doctype html><meta http-equiv="refresh" content="0;url={escape(url)}">')
    # In a process of its own: `webbrowser` waits for some browsers, and lets them print.
    subprocess.Popen(
        [sys.executable, "-I", "-m", "webbrowser", "-t", detour.absolute().as_uri()],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
