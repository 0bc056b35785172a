"""What all commands share: options, the client, and how results and errors are printed."""

import json
import os
import signal
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NoReturn

import click

from ttyhelm.api.errors import BadRequest, Error
from ttyhelm.api.record import as_json
from ttyhelm.client.link import Client, Listener
from ttyhelm.client.session import Session

STILL_RUNNING = 124
FAILED = 255

_json_wanted = False  # not on click's context, which is gone by the time that an error is printed


def _remember_json(context: click.Context, option: click.Parameter, value: bool) -> None:
    global _json_wanted
    _json_wanted = value


json_option = click.option(
    "--json",
    is_flag=True,
    is_eager=True,
    expose_value=False,
    callback=_remember_json,
    help="Print one JSON object.",
)
session_option = click.option(
    "-s",
    "--session",
    "name",
    envvar="WT_SESSION",
    metavar="NAME",
    help="Default: $WT_SESSION, else this workspace's.",
)


def wants_json() -> bool:
    return _json_wanted


class _Notices(Listener):
    def notice(self, text: str) -> None:
        notify(text)


def client(policy: str | None = None, *, quiet: bool = False) -> Client:
    return Client(
        caller="cli", has_terminal=os.isatty(0), policy=policy, listener=None if quiet else _Notices()
    )


def open_session(name: str | None) -> Session:
    return Session(client(), name)


def report(fields: Mapping[str, Any], text: str | None = None) -> None:
    """Prints the result: `fields` with --json, else `text`."""
    if wants_json():
        text = json.dumps({"ok": True, **fields}, ensure_ascii=False, default=as_json)
    if text is not None:
        write(f"{text}\n".encode(errors="backslashreplace"))


def write(data: bytes) -> None:
    try:
        sys.stdout.buffer.write(data)
        sys.stdout.buffer.flush()
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Python flushes again as it exits
        if isinstance(error, BrokenPipeError):
            sys.exit(128 + signal.SIGPIPE)
        notify(f"cannot write the output: {error.strerror}")
        sys.exit(FAILED)


def notify(text: str) -> None:
    print(f"{Path(sys.argv[0]).name}: {one_line(text)}", file=sys.stderr, flush=True)


def one_line(text: str) -> str:
    """Text from a terminal or a user, made unable to act on the terminal that it is printed to."""
    return "".join(each if each.isprintable() else repr(each)[1:-1] for each in text)


def table(rows: list[list[str]]) -> str:
    cells = [[one_line(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)


def with_completion(command: click.Command) -> click.Command:
    if "COMP_WORDS" in os.environ:
        from ttyhelm.cli.completion import complete_names

        complete_names(command)
    return command


def run_program(program: click.Command) -> NoReturn:
    """Runs a command line to its exit status, with every failure as one line."""
    try:
        status = with_completion(program).main(standalone_mode=False) or 0
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        status = error.exit_code
    except click.UsageError as error:
        hint = f"see `{error.ctx.command_path} --help`" if error.ctx else "see --help"
        _fail(BadRequest(error.format_message().rstrip("."), hint))
        status = error.exit_code
    except click.Abort:
        status = 128 + signal.SIGINT
    except Error as error:
        _fail(error)
        status = FAILED
    sys.stdout.flush()
    os._exit(status)  # tearing the interpreter down would be a tenth of a whole `wt run`


def _fail(error: Error) -> None:
    if wants_json():
        write(json.dumps({"ok": False, "error": error.as_dict()}).encode() + b"\n")
    else:
        notify(f"{error.code}: {error}")
