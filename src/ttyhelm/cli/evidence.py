"""`wt log`, `wt output`, `wt export` and `wt prune`."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import click
from click.core import ParameterSource

from ttyhelm.api.errors import StorageFailed
from ttyhelm.api.record import Request
from ttyhelm.api.requests import ExportCast, Prune, ReadOutput
from ttyhelm.api.results import LogEntry
from ttyhelm.api.timeline import MASKING, ExportHtml, ExportMarkdown, ListTimeline, Row, rows_of
from ttyhelm.cli import results
from ttyhelm.cli.connection import client, open_session
from ttyhelm.cli.durations import parse_duration
from ttyhelm.cli.options import json_option, session_option
from ttyhelm.cli.output import local_time, notify, report, table, wants_json, write
from ttyhelm.client.link import Listener
from ttyhelm.client.session import FileWriter
from ttyhelm.paths import Home

_COMMAND_WIDTH = 200
_FORMATS = {".html": "html", ".htm": "html", ".md": "md", ".markdown": "md", ".cast": "cast"}


_all_option = click.option(
    "--all", "everything", is_flag=True, help="Every session and host, on one timeline."
)
_since_option = click.option(
    "--since", type=parse_duration, metavar="DURATION", help="Only so far back, such as 30m, 2h or 1d."
)


@click.command()
@session_option
@_all_option
@_since_option
@json_option
def log(name: str | None, everything: bool, since: float | None) -> None:
    """List a session's commands, also after it has ended. With --all, what happened in all sessions.

    \b
    Example:
      wt log --all --since 2h
    """
    timeline = client().call(ListTimeline(**_span(name, everything, since)))
    if everything:
        heading = ["TIME", "SESSION", "RUN", "HOST", "BY", "STATUS", "WHAT"]
        return report(timeline.as_dict(), table([heading, *map(_timeline_row, rows_of(timeline))]))
    heading = ["RUN", "TIME", "CALLER", "STATUS", "SECONDS", "COMMAND"]
    return report({"commands": timeline.commands}, table([heading, *map(_row, timeline.commands)]))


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
@_all_option
@_since_option
@click.option(
    "--format",
    "form",
    type=click.Choice(["cast", "html", "md"]),
    help="cast plays in asciinema, html in a browser, and md is Markdown. The default goes by FILE's ending.",
)
@click.option("--keep-secrets", is_flag=True, help="Do not mask what looks like a credential.")
@click.option(
    "-o", "--output", "path", metavar="FILE", help="Where to write it; - is stdout, as md has by default."
)
@json_option
def export(
    name: str | None,
    everything: bool,
    since: float | None,
    form: str | None,
    keep_secrets: bool,
    path: str | None,
) -> None:
    """Write a session's recording, or with --all one record of all sessions.

    \b
    Example:
      wt export --all --since 2h -o incident.html
    """
    ending = Path(path or "").suffix.lower()
    is_guess = not form and ending not in ("", *_FORMATS)
    form = form or _FORMATS.get(ending, "md" if everything else "cast")
    if everything and form == "cast":
        raise click.UsageError("a cast holds one session; with --all, give --format html or md")
    if path is None and form != "md":
        raise click.UsageError("say where to write it, with -o FILE")
    span = _span(name, everything, since)
    request: Request[None] = ExportCast(session=name, start=span["since"] or 0, masked=not keep_secrets)
    if form != "cast":
        request = (ExportHtml if form == "html" else ExportMarkdown)(**span, keep_secrets=keep_secrets)
    if path is None or path == "-":
        client().call(request, _Printer())
    else:
        with _replacing(path) as file:
            client().call(request, FileWriter(file))
        report({"path": path, "format": form})
    if not keep_secrets:
        notify(f"{MASKING} Read the export before you share it.")
    if is_guess:
        notify(f"{path} was written as {form}, since {ending} is not one of the formats: cast, html and md")


class _Printer(Listener):
    """Unlike a FileWriter on stdout, it leaves quietly when the reader does, as `head` will."""

    def data(self, data: bytes) -> None:
        write(data)


@contextmanager
def _replacing(path: str) -> Iterator[BinaryIO]:
    """A failure leaves an earlier file as it was. A link, a pipe and a device stay what they are."""
    try:
        if Path(path).exists() and not Path(path).is_file():
            with Path(path).open("wb") as file:
                yield file
        else:
            final = Path(os.path.realpath(path))
            draft = final.with_name(f".{final.name}.part")
            final.parent.mkdir(parents=True, exist_ok=True)
            try:
                with draft.open("wb") as file:
                    if final.exists():  # it may be private
                        draft.chmod(final.stat().st_mode)
                    yield file
                draft.replace(final)
            finally:
                draft.unlink(missing_ok=True)
    except OSError as error:
        raise StorageFailed(f"cannot write {path}: {error.strerror}", "choose another path") from None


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
    limits = SettingsFile(home.config_file).current().journal
    talks = conversation.prune(home, limits, everything=everything)
    freed = journals.freed_bytes + talks.freed_bytes
    removed = f"removed {journals.removed} journals and {talks.removed} conversations"
    report(
        journals.as_dict() | {"conversations": talks.removed, "freed_bytes": freed},
        f"{removed}, and freed {freed / 1e6:.1f} MB",
    )


def _span(name: str | None, everything: bool, since: float | None) -> dict[str, Any]:
    """The fields of a request that say which sessions and which time it is about."""
    if everything and click.get_current_context().get_parameter_source("name") is ParameterSource.COMMANDLINE:
        raise click.UsageError("--all is for every session, so leave out -s")
    start = None if since is None else max(time.time() - since, 0)
    return {"session": name, "all": everything, "since": start}


def _row(entry: LogEntry) -> list[str]:
    return [
        str(entry.run),
        local_time(entry.started_at),
        entry.caller,
        entry.state if entry.exit_code is None else str(entry.exit_code),
        "" if entry.duration_s is None else f"{entry.duration_s:.2f}",
        _brief(entry.command),
    ]


def _timeline_row(row: Row) -> list[str]:
    what = _brief(row.text) + f"  # {row.remark}" * bool(row.remark)
    return [
        local_time(row.at),
        row.session,
        str(row.run.run) if row.run else "",
        row.place,
        row.by,
        row.status,
        what,
    ]


def _brief(command: str) -> str:
    return command[:_COMMAND_WIDTH] + "…" * (len(command) > _COMMAND_WIDTH)
