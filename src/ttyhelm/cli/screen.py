"""`wt snapshot`, `send`, `keys`, `click`, `resize` and `attach`."""

import getpass
import sys

import click

from ttyhelm.api.wire import MAX_COMMAND_BYTES
from ttyhelm.cli.connection import client, open_session
from ttyhelm.cli.options import TakesText, json_option, session_option
from ttyhelm.cli.output import notify, report
from ttyhelm.client import attach as attaching


@click.command()
@session_option
@click.option("--scrollback", is_flag=True, help="Also the rows that have scrolled off the top.")
@json_option
def snapshot(name: str | None, scrollback: bool) -> None:
    """Print the screen.

    \b
    Example:
      wt snapshot --json
    """
    screen = open_session(name).snapshot(scrollback=scrollback)
    report(screen.as_dict(), "\n".join([*(screen.scrollback or ()), *screen.lines]).rstrip("\n"))
    if screen.highlighted:
        notify("highlighted: " + " | ".join(screen.highlighted))


@click.command(cls=TakesText)
@session_option
@click.option("--enter", is_flag=True, help="Press Enter after it.")
@click.option("--secret", is_flag=True, help="Read the text from stdin, and keep it out of every file.")
@json_option
@click.argument("text", required=False)
def send(name: str | None, enter: bool, secret: bool, text: str | None) -> None:
    """Type text.

    \b
    Example:
      wt send --enter 'print item.id'
    """
    if secret and text is not None:
        raise click.UsageError("a secret comes from stdin, as other users can see arguments")
    if not secret and text is None and not enter:
        raise click.UsageError("give the TEXT to type")
    open_session(name).send(_read_secret() if secret else text or "", enter=enter, secret=secret)
    report({})


@click.command()
@session_option
@json_option
@click.argument("names", metavar="KEY...", nargs=-1, required=True)
def keys(name: str | None, names: tuple[str, ...]) -> None:
    """Press keys: C-x, M-x, Enter, Up, F5, Escape, q.

    \b
    Example:
      wt keys C-x C-s
    """
    open_session(name).keys(*names)
    report({})


@click.command("click")
@session_option
@json_option
@click.argument("col", type=int)
@click.argument("row", type=int)
def click_cell(name: str | None, col: int, row: int) -> None:
    """Click the mouse on a cell, counted from 0.

    \b
    Example:
      wt click 12 3
    """
    open_session(name).click(col, row)
    report({})


@click.command()
@session_option
@json_option
@click.argument("cols", type=int)
@click.argument("rows", type=int)
def resize(name: str | None, cols: int, rows: int) -> None:
    """Change the terminal's size.

    \b
    Example:
      wt resize 160 50
    """
    open_session(name).resize(cols, rows)
    report({"cols": cols, "rows": rows})


@click.command(short_help="Make this terminal the session's.")
@session_option
@click.option("--read-only", is_flag=True, help="Only watch: no keys, and no change of size.")
def attach(name: str | None, read_only: bool) -> None:
    """Make this terminal the session's. Type ~. at the start of a line to detach.

    \b
    Example:
      wt attach -s build
    """
    left = attaching.attach(client(), name, read_only=read_only)
    notify(f"the session has ended: {left.reason}" if left.session_ended else "detached")


def _read_secret() -> str:
    if sys.stdin.isatty():
        return getpass.getpass("Secret: ")
    piped = sys.stdin.buffer.read(MAX_COMMAND_BYTES + 1).decode(errors="surrogateescape")
    return piped.removesuffix("\n").removesuffix("\r")  # the line's end is not part of it
