"""Work that goes on with nobody waiting for it."""

from typing import Any, Literal

from ttyhelm.api.record import Record, Request
from ttyhelm.api.requests import SessionRequest

JobState = Literal["running", "done", "failed", "killed", "lost"]


class JobInfo(Record):
    """Where a job stands."""

    job: str
    kind: str
    session: str
    command: str
    started_at: float
    state: JobState
    exit_code: int | None = None
    run: int | None = None  # a command's number in the log of `session`
    terminal: str | None = None  # the session that a command runs in
    waiting: bool = False  # it is `running`, but stands at a question or a dialog
    question: str | None = None
    asks_secret: bool = False
    matched: bool | None = None  # these two answer a read's `wait_for`
    line: str | None = None
    incomplete: bool = False
    redacted: bool = False
    human_typed: bool = False
    reason: str | None = None  # why it failed or was lost, or what a killed one left
    details: dict[str, Any] | None = None  # what is particular to its kind


class JobOutput(JobInfo):
    """Where a job stands, with its output so far."""

    output: str
    truncated: bool
    omitted_bytes: int
    replaced: bool = False  # these three are as in a run's result
    redrawn: bool = False
    stream_redrawn: bool = False


class StartJob(SessionRequest[JobInfo]):
    """Starts a command that nobody waits for."""

    command: str
    adopt_shell: bool = False


class ListJobs(Request[list[JobInfo]]):
    """Lists the jobs that the caller may see."""


class AnnounceJobs(Request[list[JobInfo]]):
    """Gives each finished job once."""

    running_too: bool = False


class ReadJob(Request[JobInfo]):
    """Streams a job's output as OUTPUT frames."""

    job: str
    wait: float | None = None  # seconds to wait for its end; 0 is for ever, and None not at all
    wait_for: str | None = None  # the waiting also ends at a match in new output
    until_input: bool = False  # and at a question
    new: bool = False  # only what this caller has not been given in this way


class KillJob(Request[JobInfo]):
    """Ends a job, and keeps its shell."""

    job: str
