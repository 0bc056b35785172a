"""What any result tells of the agent's jobs: those that have ended, and those at a question."""

from contextlib import suppress
from typing import Any

from ttyhelm.api.errors import Error
from ttyhelm.api.jobs import AnnounceJobs, JobInfo
from ttyhelm.tools.context import Context


def job_news(context: Context) -> dict[str, Any]:
    """The fields to add to a result. Each end and each question is told once."""
    scope, found = context.scope, []
    with suppress(Error):  # the news keeps until the next call
        found = context.client.call(AnnounceJobs(running_too=True))
    for call in list(scope.call_jobs.values()):
        if not call.announced and (info := call.info()).state != "running":
            call.announced = True
            found.append(info)
    finished = [
        {"job": job.job, "state": job.state} | ({} if job.exit_code is None else {"exit_code": job.exit_code})
        for job in found
        if job.state != "running"
    ]
    waiting = [
        {"job": job.job, "question": job.question, "next": how_to_answer(job)}
        for job in found
        if scope.is_news(("question", job.job), job.question) and job.waiting
    ]
    return {name: jobs for name, jobs in (("finished_jobs", finished), ("waiting_jobs", waiting)) if jobs}


def how_to_answer(job: JobInfo) -> str:
    if job.kind == "turn":
        return f"a dialog is open: crew_answer(pane={job.session!r}) picks an option; if unsure, ask the user"
    if job.asks_secret:
        return f"it asks for a secret: have the user type it, with ask_human(session={job.job!r})"
    return f"it waits for input: answer with terminal_send(session={job.job!r})"
