"""Jobs, of commands and of a crew's turns alike."""

from ttyhelm.api import jobs
from ttyhelm.api.jobs import JobInfo, JobOutput
from ttyhelm.client.link import Client
from ttyhelm.client.output import Output
from ttyhelm.client.session import OnOutput


def list_jobs(client: Client) -> list[JobInfo]:
    return client.call(jobs.ListJobs())


def finished_jobs(client: Client) -> list[JobInfo]:
    """The jobs whose end this caller has not yet been told."""
    return client.call(jobs.AnnounceJobs())


def job_output(
    client: Client,
    job: str,
    *,
    wait: float | None = None,
    max_output: int | None = None,
    on_output: OnOutput | None = None,
) -> JobOutput:
    """Reads all of a job's output so far. `wait` is how many seconds to wait for its end; 0 is for ever."""
    return collect(
        client, jobs.ReadJob(job=job, wait=wait), Output(raw=False, limit=max_output, on_output=on_output)
    )


def collect(client: Client, request: jobs.ReadJob, output: Output) -> JobOutput:
    try:
        info = client.call(request, output)
    finally:
        output.flush()
    text, omitted = output.text(f"wt job output {request.job}")
    fields = info.as_dict() | output.flags(info.incomplete, ended=info.state != "running")
    return JobOutput(**fields, output=text, truncated=bool(omitted), omitted_bytes=omitted)


def kill_job(client: Client, job: str) -> JobInfo:
    return client.call(jobs.KillJob(job=job))
