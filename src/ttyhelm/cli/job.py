"""`wt job`."""

from typing import Any

import click

from ttyhelm.api.crew import change_remarks
from ttyhelm.api.jobs import JobInfo, ReadJob
from ttyhelm.api.results import caveats
from ttyhelm.cli import results
from ttyhelm.cli.connection import client
from ttyhelm.cli.options import json_option
from ttyhelm.cli.output import STILL_RUNNING, remark, report, table
from ttyhelm.client import jobs
from ttyhelm.client.output import Output


@click.group(short_help="List, read and kill background jobs.")
def job() -> None:
    """Jobs come from `wt run --background`.

    \b
    Example:
      wt job output "$(wt run --background -- make)" --wait
    """


@job.command("list")
@json_option
def list_jobs() -> None:
    """List your jobs in this workspace.

    \b
    Example:
      wt job list
    """
    found = jobs.list_jobs(client())
    rows = [[each.job, each.session, _state(each), each.command] for each in found]
    report({"jobs": list(map(_fields, found))}, table([["JOB", "SESSION", "STATE", "COMMAND"], *rows]))


@job.command()
@click.argument("job_id", metavar="ID")
@click.option("--wait", is_flag=True, help="Wait for its end.")
@click.option("--new", is_flag=True, help="Only what --new has not printed before.")
@results.timeout_option
@results.max_output_option
@json_option
@click.pass_context
def output(
    context: click.Context, job_id: str, wait: bool, new: bool, timeout: float, max_output: int
) -> int:
    """Print all of a job's output so far. Its state goes to stderr.

    Exits 1 for a crew member's turn that failed or was lost.

    \b
    Example:
      wt job output job-3f9a1c --wait
    """
    wait |= context.get_parameter_source("timeout") is click.core.ParameterSource.COMMANDLINE
    delivery = results.delivery(False, max_output)
    request = ReadJob(job=job_id, wait=timeout if wait else None, new=new)
    kept = Output(raw=False, limit=delivery["max_output"], on_output=delivery["on_output"])
    read = jobs.collect(client(), request, kept)
    report(_fields(read))
    changes = change_remarks(read.details or {})
    remark("; ".join([f"{job_id}: {_state(read)}", *caveats(read, streamed=True), *changes]))
    if read.state == "failed" or (read.kind, read.state) == ("turn", "lost"):
        return 1
    return STILL_RUNNING if wait and read.state == "running" else 0


@job.command()
@click.argument("job_id", metavar="ID")
@json_option
def kill(job_id: str) -> None:
    """End a job. Its session stays.

    \b
    Example:
      wt job kill job-3f9a1c
    """
    killed = jobs.kill_job(client(), job_id)
    report(_fields(killed), _state(killed))


def _fields(info: JobInfo) -> dict[str, Any]:
    fields = info.as_dict()
    fields.pop("stream_redrawn", None)  # with --json nothing is streamed
    del fields["matched"], fields["line"]
    return (fields.pop("details") or {}) | fields


def _state(info: JobInfo) -> str:
    status = "" if info.exit_code is None else f", exit {info.exit_code}"
    if info.waiting and info.terminal:
        how = "--secret --enter" if info.asks_secret else "--enter TEXT"
        return f"running, and asks {info.question!r}: answer with `wt send -s {info.job} {how}`"
    return f"{info.state}{status}" + (f": {info.reason}" if info.reason else "")
