"""`wt ls-files`, `wt upload` and `wt download`, and what `wcp` shares with them."""

import os
import stat
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import click

from ttyhelm.api.files import FileEntry, Transfer
from ttyhelm.cli.connection import open_session
from ttyhelm.cli.options import json_option, session_option
from ttyhelm.cli.output import one_line, report, table
from ttyhelm.client.types import OnProgress

_LETTERS = {"file": "-", "directory": "d", "symlink": "l", "other": "?"}


def transfer_options(command: Callable[..., Any]) -> Callable[..., Any]:
    for option in (
        json_option,
        click.option("-f", "--force", is_flag=True, help="Replace files that exist."),
        click.option("-p", "--preserve", is_flag=True, help="Keep modes and modification times."),
        click.option("-r", "--recursive", is_flag=True, help="Copy directories, following links."),
    ):
        command = option(command)
    return command


def _with_destination(ctx: click.Context, _: click.Parameter, paths: tuple[str, ...]) -> tuple[str, ...]:
    if len(paths) < 2 and not ctx.resilient_parsing:
        raise click.UsageError(
            "give what to copy and then where to put it, such as . for the current directory", ctx
        )
    return paths


@click.command()
@session_option
@json_option
@click.argument("path", default=".")
def ls_files(name: str | None, path: str) -> None:
    """List a directory on the session's machine, dotfiles too.

    \b
    Example:
      wt ls-files -s prod /var/crash
    """
    entries = open_session(name).ls_files(path)
    report({"files": entries}, table([_row(entry) for entry in entries]) if entries else None)


@click.command()
@session_option
@transfer_options
@click.argument("paths", nargs=-1, metavar="LOCAL... REMOTE", callback=_with_destination)
def upload(name: str | None, paths: tuple[str, ...], **options: bool) -> None:
    """Copy files to the session's machine, and verify them. Run it again to resume.

    \b
    Example:
      wt upload -s prod -r probes '~/tools'
    """
    copy(open_session(name).upload, paths[:-1], paths[-1], options)


@click.command()
@session_option
@transfer_options
@click.argument("paths", nargs=-1, metavar="REMOTE... LOCAL", callback=_with_destination)
def download(name: str | None, paths: tuple[str, ...], **options: bool) -> None:
    """Copy files from the session's machine, and verify them. Run it again to resume.

    \b
    Example:
      wt download -s prod /var/crash/core.1234 .
    """
    copy(open_session(name).download, paths[:-1], paths[-1], options)


def copy(
    transfer: Callable[..., Transfer], sources: Sequence[str], destination: str, options: dict[str, bool]
) -> None:
    with _progress_bar(os.path.basename(sources[0].rstrip("/"))) as on_progress:  # noqa: PTH119
        done = transfer(sources, destination, on_progress=on_progress, **options)
    count = "" if done.files == 1 else f"{done.files:,} files, "
    resumed = f", resumed from {done.resumed_from:,}" if done.resumed_from else ""
    summary = f"{one_line(done.path)}: {count}{done.bytes:,} bytes{resumed}, verified, sha256 {done.sha256}"
    report(done.as_dict(), summary)


@contextmanager
def _progress_bar(title: str) -> Iterator[OnProgress | None]:
    if not os.isatty(2):
        yield None
        return
    from rich import console, progress, table

    bar = progress.Progress(
        progress.TextColumn(
            "{task.description}", markup=False, table_column=table.Column(max_width=30, no_wrap=True)
        ),
        progress.BarColumn(),
        progress.DownloadColumn(),
        progress.TransferSpeedColumn(),
        progress.TimeRemainingColumn(),
        console=console.Console(stderr=True),
    )

    def show(done: int, total: int) -> None:
        if not bar.tasks:  # what was resumed is no part of the rate
            bar.add_task(one_line(title), completed=done, total=total)
            bar.start()
        bar.update(bar.task_ids[0], completed=done)

    try:
        yield show
    finally:
        if bar.tasks:
            bar.stop()


def _row(entry: FileEntry) -> list[str]:
    modified = time.strftime("%Y-%m-%d %H:%M", time.localtime(entry.modified_at))
    return [_LETTERS[entry.type] + stat.filemode(entry.mode)[1:], str(entry.size), modified, entry.name]
