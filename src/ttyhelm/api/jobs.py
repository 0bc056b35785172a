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


class ReadJob(Request[JobInfo]):
    """Streams all of a job's output as OUTPUT frames."""

    job: str
    wait: float | None = None  # seconds to wait for its end; 0 is for ever, and None not at all


class KillJob(Request[JobInfo]):
    """Ends a job, and keeps its shell."""

    job: str
