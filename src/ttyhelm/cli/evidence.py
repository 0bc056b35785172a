"""`wt log`, `wt output`, `wt export` and `wt prune`."""

import sys
import time
from pathlib import Path

import click

from ttyhelm.api.errors import StorageFailed
from ttyhelm.api.requests import Prune, ReadOutput
from ttyhelm.api.results import LogEntry
from ttyhelm.cli import results
from ttyhelm.cli.connection import client, open_session
from ttyhelm.cli.options import json_option, session_option
from ttyhelm.cli.output import report, table, wants_json, write
from ttyhelm.paths import Home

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


@click.command(short_help="Print or search an earlier run's output.")
@session_option
@click.option("--grep", metavar="REGEX", help="Only the lines that match, numbered. Exits 1 if none does.")
@click.option("--context", type=click.IntRange(min=0), metavar="N", help="Also N lines round each match.")
@click.option(
    "--lines", metavar="A:B", help="Only these lines, numbered from 1. Also A: and, for the last N, -N:"
)
@results.raw_option
@json_option
@click.argument("run", type=int, required=False)
def output(
    name: str | None, grep: str | None, context: int | None, lines: str | None, raw: bool, run: int | None
) -> int:
    """Print all that a run has printed, from the journal. RUN is its number in `wt log`; default: the last.

    \b
    Example:
      wt output 7 --grep '(?i)error' --context 3
    """
    if context is not None and grep is None:
        raise click.UsageError("--context goes with --grep")
    session = open_session(name)
    if grep is None and lines is None:
        results.conclude(session.output(run, **results.delivery(raw, max_output=0)))
        return 0
    if raw:
        raise click.UsageError("--grep and --lines count lines of plain text, so leave out --raw")
    from ttyhelm.client.search import Search  # slow to import

    rows: list[str] = []
    emit = rows.append if wants_json() else lambda row: write(row.encode())
    search = Search(lambda _, row: emit(row), grep, context or 0, lines)
    result = session.collect(ReadOutput(session=name, run=run), search)
    result.output = "".join(rows)
    results.conclude(result, total_lines=search.total_lines, matches=search.matches if grep else None)
    return int(grep is not None and not search.matches)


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
    export_to = session.export_html if form == "html" else session.export_cast
    if path == "-":
        return export_to(sys.stdout.buffer)
    final = Path(path)
    draft = final.with_name(f".{final.name}.part")  # a failure leaves an earlier file as it was
    try:
        final.parent.mkdir(parents=True, exist_ok=True)
        try:
            with draft.open("wb") as file:
                export_to(file)
            draft.replace(final)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise StorageFailed(f"cannot write {path}: {error.strerror}", "choose another path") from None
    return report({"path": path, "format": form})


@click.command()
@click.option("--all", "everything", is_flag=True, help="All that are not in use, whatever the limits.")
@json_option
def prune(everything: bool) -> None:
    """Delete journals and conversations that are past the age and size limits.

    \b
    Example:
      wt prune --all
    """
    from ttyhelm.agent import conversation
    from ttyhelm.config import SettingsFile

    journals, home = client().call(Prune(everything=everything)), Home.from_environment()
    limits = SettingsFile(home.config / "config.toml").current().journal
    talks = conversation.prune(home, limits, everything=everything)
    freed = journals.freed_bytes + talks.freed_bytes
    removed = f"removed {journals.removed} journals and {talks.removed} conversations"
    report(
        journals.as_dict() | {"conversations": talks.removed, "freed_bytes": freed},
        f"{removed}, and freed {freed / 1e6:.1f} MB",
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
