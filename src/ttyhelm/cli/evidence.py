"""`wt log`, `wt export` and `wt prune`."""

import sys
import time
from pathlib import Path

import click

from ttyhelm.api.errors import StorageFailed
from ttyhelm.api.requests import Prune
from ttyhelm.api.results import LogEntry
from ttyhelm.cli.connection import client, open_session
from ttyhelm.cli.options import json_option, session_option
from ttyhelm.cli.output import report, table

_COMMAND_WIDTH = 200


@click.command()
@session_option
@json_option
def log(name: str | None) -> None:
    """List a session's commands, also after it has ended.

    \b
    Example:
      wt log -s build
    """
    entries = open_session(name).log()
    heading = ["RUN", "TIME", "CALLER", "STATUS", "SECONDS", "COMMAND"]
    report({"commands": entries}, table([heading, *map(_row, entries)]))


@click.command()
@session_option
@click.option(
    "--format",
    "form",
    type=click.Choice(["cast", "html"]),
    help="cast plays in asciinema. html plays in a browser, and is the default for a FILE.html.",
)
@click.option("-o", "--output", "path", metavar="FILE", required=True, help="Where to write it; - is stdout.")
@json_option
def export(name: str | None, form: str | None, path: str) -> None:
    """Write a session's recording.

    \b
    Example:
      wt export --format cast -o incident.cast
    """
    form = form or ("html" if path.lower().endswith((".html", ".htm")) else "cast")
    session = open_session(name)
    write = session.export_html if form == "html" else session.export_cast
    if path == "-":
        return write(sys.stdout.buffer)
    final = Path(path)
    draft = final.with_name(f".{final.name}.part")  # a failure leaves an earlier file as it was
    try:
        final.parent.mkdir(parents=True, exist_ok=True)
        try:
            with draft.open("wb") as file:
                write(file)
            draft.replace(final)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise StorageFailed(f"cannot write {path}: {error.strerror}", "choose another path") from None
    return report({"path": path, "format": form})


@click.command()
@click.option("--all", "everything", is_flag=True, help="Those of all ended sessions, whatever the limits.")
@json_option
def prune(everything: bool) -> None:
    """Delete journals that are past the age and size limits.

    \b
    Example:
      wt prune --all
    """
    pruned = client().call(Prune(everything=everything))
    report(
        pruned.as_dict(), f"removed {pruned.removed} journals, and freed {pruned.freed_bytes / 1e6:.1f} MB"
    )


def _row(entry: LogEntry) -> list[str]:
    return [
        str(entry.run),
        time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(entry.started_at)),
        entry.caller,
        entry.state if entry.exit_code is None else str(entry.exit_code),
        "" if entry.duration_s is None else f"{entry.duration_s:.2f}",
        entry.command[:_COMMAND_WIDTH] + "…" * (len(entry.command) > _COMMAND_WIDTH),
    ]
